"""Read GCT 1.2 and 1.3, whose second line counts the rows and columns of values and annotation."""

import re
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from factorome.io.options import ReadOptions
from factorome.io.tables.cells import parse
from factorome.io.tables.covariates import typed_frame
from factorome.io.tables.expression import from_cells
from factorome.io.tables.sample_table import SampleTable
from factorome.io.tables.source import Source
from factorome.model.errors import InputError, warn

if TYPE_CHECKING:
    from anndata import AnnData

_SIGNATURE = re.compile(r"\W*#1\.[23]\W*\n\W*(\d+)\W+(\d+)(?:\W+(\d+)\W+(\d+))?\W*")
_NOT_GIVEN = ("na", "-666")


def _first_lines(source: Source) -> list[tuple[int, str]]:
    return [(line, text) for line, text in source.head()[:8] if re.search(r"\d", text)][:2]


def _sizes(source: Source) -> re.Match[str] | None:
    return _SIGNATURE.fullmatch("\n".join(text for _, text in _first_lines(source)))


def recognises(source: Source) -> bool:
    """Whether the file starts with a version and the sizes."""
    return _sizes(source) is not None


def read(source: Source, samples: SampleTable | None, options: ReadOptions) -> "AnnData":
    """The rows below the header annotate the samples, and the first columns the genes."""
    sizes = _sizes(source)
    assert sizes is not None
    n_genes, n_samples = int(sizes[1]), int(sizes[2])
    n_gene_notes, n_sample_notes = int(sizes[3] or 1), int(sizes[4] or 0)
    header = _first_lines(source)[1][0] + 1
    cells = parse(source, options.separator, header, not n_sample_notes and not options.decimal)
    found = (len(cells.lines) - n_sample_notes, len(cells.names) - 1 - n_gene_notes)
    if found != (n_genes, n_samples):
        mismatch = (
            f"{source.path.name} announces {n_genes:,} genes in {n_samples:,} samples, but holds "
            f"{found[0]:,} in {found[1]:,}. Unless you edited it, it may be truncated."
        )
        if n_sample_notes:
            raise InputError(f"{mismatch} Otherwise correct the sizes on its second line.")
        warn(mismatch)
    rows = cells.rows(np.arange(n_sample_notes)).to_frame().to_numpy().tolist()
    notes = pd.DataFrame({row[0]: row[1:] for row in rows}, cells.names[1:])[n_gene_notes:]
    options = options._replace(
        layout=options.layout or "genes_in_rows",
        header=cells.dialect.header,
        annotation=(*options.annotation, *cells.names[1 : 1 + n_gene_notes]),
    )
    genes = cells.rows(np.arange(n_sample_notes, len(cells.lines)))
    data = from_cells(genes, samples, options, "a GCT table")
    if rows:
        notes = notes.mask(notes.isin(_NOT_GIVEN), "").reindex(data.obs_names, fill_value="")
        data.obs = typed_frame(notes, cells)
    return data
