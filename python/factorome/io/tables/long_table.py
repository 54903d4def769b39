"""Read a long table: one row for each gene in each sample."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from factorome.io.losses import record_dropped
from factorome.io.tables.cells import Cells
from factorome.io.tables.covariates import typed_columns
from factorome.io.tables.layout import Layout
from factorome.io.tables.numbers import decimal_mark
from factorome.io.tables.values import annotated, take_values, warn_of_gaps
from factorome.model.errors import InputError, name_some
from factorome.model.expression import dropped_table
from factorome.model.limits import require_memory
from factorome.model.mentions import Setting

if TYPE_CHECKING:
    from anndata import AnnData


def from_long(cells: Cells, layout: Layout, decimal: str | None) -> tuple["AnnData", str]:
    """Pivot the table, and give its decimal mark. What is constant becomes annotation."""
    genes, samples = cells.text(layout.names), cells.text(layout.samples)
    gene_codes, sample_codes = pd.factorize(genes)[0], pd.factorize(samples)[0]
    for i in np.flatnonzero(samples == "")[:1]:
        raise InputError(f"Line {cells.lines[i]} of {cells.path.name} names no sample. Fill it in.")
    for i in np.flatnonzero(pd.Index(sample_codes * len(genes) + gene_codes).duplicated())[:1]:
        raise InputError(
            f"Gene {genes[i]!r} has a second row for sample {samples[i]!r} on line "
            f"{cells.lines[i]} of {cells.path.name}. Keep one, or give {Setting('layout')} and "
            f"{Setting('id_column')} if this is no long table of those genes."
        )
    varying, tables = layout.others, []
    for names, codes in ((samples, sample_codes), (genes, gene_codes)):
        first = np.unique(codes, return_index=True)[1]
        searched = varying if len(layout.others) > 1 and len(first) < len(codes) else []
        constant = [j for j in searched if (cells.text(j)[first][codes] == cells.text(j)).all()]
        table = typed_columns(cells.rows(first), constant, decimal=decimal)
        tables.append(table.set_axis(names[first]))
        varying = [j for j in varying if j not in constant]
    numeric = [j for j in varying if j not in layout.notes]
    if len(numeric) != 1:
        raise InputError(
            f"{cells.path.name} is read as a long table, which needs one column of values; it has "
            f"{name_some(cells.names[j] for j in numeric) or 'none'}. List the other columns of "
            f"numbers in {Setting('annotation')}, or give {Setting('layout')}."
        )
    n_samples, n_genes = map(len, tables)
    require_memory(
        8 * n_samples * n_genes,
        f"A table of {n_genes:,} genes in {n_samples:,} samples",
        "Store the data as a sparse .h5ad file.",
    )
    values, mark = np.full((n_samples, n_genes), np.nan), decimal or decimal_mark(cells, numeric)
    values[sample_codes, gene_codes] = take_values(
        cells, numeric, mark, lambda row, _: (genes[row], samples[row])
    )
    warn_of_gaps(cells, values.size - len(cells.lines), "are absent")
    data = annotated(values, tables[0], tables[1], cells.path.name)
    unused = [cells.names[j] for j in varying if j not in numeric]
    record_dropped(data, dropped_table("column", unused, "varies within genes and samples"))
    return data, mark
