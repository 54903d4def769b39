"""Read featureCounts' table: the command, six columns of position, attributes, then the counts."""

import re
from typing import TYPE_CHECKING

from factorome.io.options import ReadOptions
from factorome.io.tables.expression import from_cells
from factorome.io.tables.names import is_alignment_file
from factorome.io.tables.sample_table import SampleTable
from factorome.io.tables.source import Source

if TYPE_CHECKING:
    from anndata import AnnData

_HEADER = re.compile(r"\W*Geneid\W+Chr\W+Start\W+End\W+Strand\W+Length\b")
_ATTRIBUTES = re.compile(r"--extraAttributes\W+([\w.,]+)")


def recognises(source: Source) -> bool:
    """Whether featureCounts' header is among the first lines, whatever stands above it."""
    return any(_HEADER.match(text) for _, text in source.head())


def read(source: Source, samples: SampleTable | None, options: ReadOptions) -> "AnnData":
    """The attributes are those that the command lists, or that precede the first BAM file."""
    head = source.head()
    header = next(line for line, text in head if _HEADER.match(text))
    listed = _ATTRIBUTES.findall(" ".join(text for line, text in head if line < header))
    cells = options.parse(source, header)
    first_file = next((j for j, name in enumerate(cells.names) if is_alignment_file(name)), 0)
    notes = {*",".join(listed).split(","), *cells.names[1:first_file]} & {*cells.names} - {""}
    options = options._replace(
        layout=options.layout or "genes_in_rows", annotation=(*options.annotation, *notes)
    )
    return from_cells(cells, samples, options, "featureCounts' table")
