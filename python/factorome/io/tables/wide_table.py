"""Read a wide table: a row for each gene and a column for each sample, or the reverse."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from factorome.io.losses import record_dropped
from factorome.io.options import ReadOptions
from factorome.io.tables.cells import Cells
from factorome.io.tables.covariates import typed_columns
from factorome.io.tables.gaps import MISSING
from factorome.io.tables.layout import Layout
from factorome.io.tables.names import (
    gene_annotation,
    heads_names,
    pattern_of,
    plain,
    samples_of_headings,
)
from factorome.io.tables.numbers import decimal_mark, is_number, to_numbers
from factorome.io.tables.sample_table import SampleTable
from factorome.io.tables.values import annotated, take_values
from factorome.model.errors import InputError, name_some, warn
from factorome.model.expression import dropped_table
from factorome.model.mentions import Setting

if TYPE_CHECKING:
    from anndata import AnnData

TOTALS = ("total", "totals", "grandtotal")


def from_wide(
    cells: Cells, layout: Layout, samples: SampleTable | None, options: ReadOptions
) -> tuple["AnnData", str]:
    """Build the AnnData, and give the table's decimal mark."""
    genes_in_rows, names = layout.kind == "genes_in_rows", cells.text(layout.names)
    columns = _value_columns(cells, layout, samples, options)
    headings = [cells.names[j] for j in columns]
    if options.header is None and samples is None:
        _check_header(cells, cells.names[layout.names], headings, names[0])
    noted = sorted({*layout.others} - {*columns})
    rows = typed_columns(cells, noted, decimal=options.decimal or ".").set_axis(names)
    mark, order = options.decimal or decimal_mark(cells, columns), 1 if genes_in_rows else -1
    values = take_values(cells, columns, mark, lambda i, j: (names[i], cells.names[j])[::order])

    kept_as = f"no expression values: kept in the {'gene' if genes_in_rows else 'sample'} table"
    lost = [dropped_table("column", rows.columns, kept_as)]
    if _ends_in_total(values.T, names[-1], samples):
        lost.append(dropped_table("row", names[-1:], "a total of the other rows"))
        values, rows = values[:, :-1], rows.iloc[:-1]
    if _ends_in_total(values, headings[-1], samples):
        lost.append(dropped_table("column", headings[-1:], "a total of the other columns"))
        values, headings = values[:-1], headings[:-1]
    if genes_in_rows:
        headings = samples_of_headings(headings)
        if samples:
            advice = f" If they are no samples, list them in {Setting('annotation')}."
            samples.require(samples.match(headings), headings, advice)
        data = annotated(values, pd.DataFrame(index=headings), rows, cells.path.name)
    else:
        data = annotated(values.T, rows, pd.DataFrame(index=headings), cells.path.name)
    record_dropped(data, *lost)
    return data, mark


def _value_columns(
    cells: Cells, layout: Layout, samples: SampleTable | None, options: ReadOptions
) -> list[int]:
    """Leave out annotation: what the sample table, the heading or the cells show to be such."""
    columns = [j for j in layout.others if cells.names[j] not in map(str, options.annotation)]
    headings = [cells.names[j] for j in columns]
    listed: set[int] = set()
    if layout.kind == "genes_in_rows":
        noted = gene_annotation(headings)
        listed = {*np.compress(samples.match(headings).rows >= 0, columns)} if samples else listed
    else:
        noted = pd.Index(headings).isin(samples.frame.columns.map(str) if samples else []).tolist()
    notes = (layout.notes | {*np.compress(noted, columns)}) - listed
    columns = [j for j in columns if j not in notes]
    if not columns:
        raise InputError(
            f"{cells.path.name} has no column of expression values, only {name_some(cells.names)} "
            f"({cells.dialect}). Check that it is the right file, or give {Setting('separator')} "
            f"or {Setting('header')} if it was misjudged."
        )
    for j in (j for j in columns if not cells.names[j]):
        raise InputError(
            f"Column {j + 1} of {cells.path.name} has numbers but no name. Name each column and "
            f"check that no name has shifted, or give the names' line as {Setting('header')}."
        )
    if samples and listed and samples.is_used_up_by([cells.names[j] for j in listed]):
        return _without_unlisted(cells, columns, listed, samples)
    return columns


def _without_unlisted(
    cells: Cells, columns: list[int], listed: set[int], samples: SampleTable
) -> list[int]:
    """Set aside the unlisted columns, unless they may be samples that the table has forgotten.

    Those would be named like the listed samples, or would all hold values of their size.
    """
    patterns = {pattern_of(cells.names[j]) for j in listed}
    unlike = [j for j in columns if pattern_of(cells.names[j]) not in patterns]

    def size(column: int) -> float:
        numbers = to_numbers(cells, column, decimal_mark(cells, [column], otherwise="."))
        return np.inf if len(numbers.unreadable) else float(np.nansum(abs(numbers.values)))

    sizes = [size(j) for j in listed if unlike]
    if all(min(sizes) / 10 <= size(j) <= 10 * max(sizes) for j in unlike):
        return columns
    warn(
        f"{name_some(cells.names[j] for j in unlike)} in {cells.path.name}: taken as gene "
        f"annotation, since {samples.label} has no such samples. Add a row for any that is one."
    )
    return sorted({*columns} - {*unlike})


def _check_header(cells: Cells, corner: str, headings: list[str], first_name: str) -> None:
    numeric = all(is_number(heading) or heading in MISSING for heading in headings)
    if numeric and corner and not heads_names(corner):
        raise InputError(
            f"{cells.path.name} seems to have no header: line {cells.dialect.header} holds "
            f"{name_some(cells.names, 4)}. If those are names, give "
            f"{Setting('header', cells.dialect.header)} or a sample table. For one file per "
            "sample, as from HTSeq, give their folder."
        )
    if heads_names(first_name) and plain(first_name).startswith("gene"):
        raise InputError(
            f"Line {cells.lines[0]} of {cells.path.name} starts with {first_name!r}, like a second "
            "header. Give the line that names the samples, as in "
            f"{Setting('header', cells.lines[0])}."
        )


def _ends_in_total(values: np.ndarray, name: str, samples: SampleTable | None) -> bool:
    """A small table can add up by chance, so there the name must say so too."""
    telling = min(values.shape) > 2 and values.size >= 100 and values[-1].sum() > values.size
    if len(values) < 3 or not (telling or plain(name) in (*TOTALS, "sum")):
        return False
    return not (samples and samples.match([name]).share) and all(
        np.allclose(np.nansum(part[:-1], axis=0), part[-1], rtol=1e-6, atol=0)
        for part in (values[:, :8], values)
    )
