"""Read a long table: one row for each gene in each sample."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from factorome.io.losses import record_dropped
from factorome.io.tables.cells import Cells
from factorome.io.tables.covariates import typed_columns
from factorome.io.tables.layout import TableLayout
from factorome.io.tables.numbers import decimal_mark, is_text, to_numbers
from factorome.io.tables.values import annotated, text_in_values, warn_of_gaps
from factorome.model.errors import InputError, name_some
from factorome.model.expression import dropped_table
from factorome.model.limits import require_memory
from factorome.model.mentions import Setting

if TYPE_CHECKING:
    from anndata import AnnData


class _Axis:
    """The genes or the samples: their names, each row's code, and each name's first row."""

    def __init__(self, cells: Cells, column: int) -> None:
        self.cells = cells
        self.codes, self.names = pd.factorize(cells.text(column))
        self.first = np.unique(self.codes, return_index=True)[1]

    def determines(self, column: int) -> bool:
        """Whether a column has one value for each name."""
        codes, _ = pd.factorize(self.cells.text(column))
        return len(self.names) < len(codes) and bool((codes[self.first][self.codes] == codes).all())

    def table(self, columns: list[int], decimal: str | None) -> pd.DataFrame:
        """The annotation in these columns."""
        rows = self.cells.rows(self.first)
        return typed_columns(rows, columns, decimal=decimal).set_axis(self.names)


def from_long(
    cells: Cells, layout: TableLayout, annotation: set[int], decimal: str | None
) -> "AnnData":
    """Pivot the table. Columns with one value a sample, or a gene, become their annotation."""
    assert layout.sample_column is not None
    genes, samples = _Axis(cells, layout.name_column), _Axis(cells, layout.sample_column)
    _check_pairs(cells, genes, samples)
    used = (layout.name_column, layout.sample_column, *layout.ignored)
    others = [j for j in range(len(cells.names)) if j not in used]
    of_samples = [j for j in others if len(others) > 1 and samples.determines(j)]
    of_genes = [
        j for j in others if len(others) > 1 and j not in of_samples and genes.determines(j)
    ]
    varying = [j for j in others if j not in of_samples + of_genes]
    column = _value_column(cells, [j for j in varying if j not in annotation])

    numbers = to_numbers(cells, column, decimal or decimal_mark(cells, [column]))
    if len(numbers.unreadable):
        i = numbers.unreadable[0]
        gene, sample = genes.names[genes.codes[i]], samples.names[samples.codes[i]]
        raise text_in_values(cells, i, column, gene, sample)
    shape = (len(samples.names), len(genes.names))
    require_memory(
        8 * shape[0] * shape[1],
        f"A table of {shape[1]:,} genes in {shape[0]:,} samples",
        "Store the data as a sparse .h5ad file.",
    )
    values = np.full(shape, np.nan)
    values[samples.codes, genes.codes] = numbers.values
    warn_of_gaps(cells, values.size - len(cells.lines) + numbers.blanks, "are absent or empty")
    data = annotated(
        values, samples.table(of_samples, decimal), genes.table(of_genes, decimal), cells.path.name
    )
    unused = [cells.names[j] for j in varying if j != column]
    record_dropped(data, dropped_table("column", unused, "varies within genes and samples"))
    return data


def _check_pairs(cells: Cells, genes: _Axis, samples: _Axis) -> None:
    if "" in samples.names:
        line = cells.lines[samples.first[list(samples.names).index("")]]
        raise InputError(f"Line {line} of {cells.path.name} names no sample. Fill it in.")
    again = pd.Index(samples.codes * len(genes.names) + genes.codes).duplicated()
    if again.any():
        i = again.argmax()
        raise InputError(
            f"Gene {genes.names[genes.codes[i]]!r} has a second row for sample "
            f"{samples.names[samples.codes[i]]!r} on line {cells.lines[i]} of {cells.path.name}. "
            f"Keep one, or give {Setting('layout')} and {Setting('id_column')} if this is no long "
            "table of those genes."
        )


def _value_column(cells: Cells, columns: list[int]) -> int:
    numeric = [j for j in columns if not is_text(cells, j)]
    if len(numeric) != 1:
        found = name_some(cells.names[j] for j in numeric) or "none"
        raise InputError(
            f"{cells.path.name} is read as a long table, which needs one column of values; it has "
            f"{found}. List the other columns of numbers in {Setting('annotation')}, or give "
            f"{Setting('layout')}."
        )
    return numeric[0]
