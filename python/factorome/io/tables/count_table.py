"""Turn a table of text into samples-by-genes values with their annotations."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from factorome.io.losses import record_dropped
from factorome.io.tables.cells import Cells, read_cells
from factorome.io.tables.covariates import typed_columns
from factorome.io.tables.header import heads_names, plain
from factorome.io.tables.layout import TableLayout, column_named, find_layout
from factorome.io.tables.long_table import from_long
from factorome.io.tables.names import gene_annotation, heads_samples, samples_of_headings
from factorome.io.tables.numbers import MISSING, decimal_mark, is_number, is_text, to_numbers
from factorome.io.tables.sample_table import SampleTable
from factorome.io.tables.values import annotated, text_in_values, warn_of_gaps
from factorome.model.errors import InputError, name_some, warn
from factorome.model.expression import dropped_table, join_dropped
from factorome.model.mentions import Setting

if TYPE_CHECKING:
    from anndata import AnnData

_HTSEQ_SUMMARIES = (
    "no_feature",
    "ambiguous",
    "too_low_aQual",
    "not_aligned",
    "alignment_not_unique",
)
_COUNTER_SUMMARIES = (
    *_HTSEQ_SUMMARIES,
    *(f"__{name}" for name in _HTSEQ_SUMMARIES),
    *(f"N_{name}" for name in ("unmapped", "multimapping", "noFeature", "ambiguous")),
)
_TOTALS = ("total", "totals", "grandtotal")
_DATE = r"(?i)\d{1,2}-(feb|mar|apr|sep|oct|nov|dec)(-\d+)?|\d{4}-\d\d-\d\d"


class TableOptions(NamedTuple):
    """The options of :func:`factorome.read` that settle how a table is understood."""

    layout: str | None = None
    id_column: str | None = None
    annotation: Sequence[str] = ()
    header: int | None = None
    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    sheet: str | None = None

    def read_cells(self, path: Path, header: int | None) -> Cells:
        """Split a file in the dialect that the options give."""
        return read_cells(
            path,
            separator=self.separator,
            encoding=self.encoding,
            sheet=self.sheet,
            header=header,
            numbers=self.decimal != ",",
        )


def from_cells(cells: Cells, samples: SampleTable | None, options: TableOptions) -> "AnnData":
    """Build the AnnData. ``samples`` helps to understand the table but is not joined."""
    layout = find_layout(cells, samples, options.layout, options.id_column)
    annotation = {column_named(cells, name, "annotation") for name in options.annotation}
    cells, dropped = _without_summary_rows(cells, layout)
    if layout.kind == "long":
        data = from_long(cells, layout, annotation, options.decimal)
    else:
        data = _from_wide(cells, layout, annotation, samples, options)
    record_dropped(data, dropped)
    corner = cells.names[layout.name_column]
    if options.layout is None and samples is None and heads_samples(corner):
        warn(
            f"The rows of {cells.path.name} are taken as genes, though they stand under "
            f"{corner!r}. If they are samples, give a sample table or "
            f"{Setting('layout', 'genes_in_columns')}."
        )
    dates = data.var_names[data.var_names.str.fullmatch(_DATE)]
    if len(dates):
        warn(
            f"Some gene names in {cells.path.name} are dates ({name_some(dates)}), as when a "
            "spreadsheet rewrites SEPT1 or MARCH1. Restore them if you need these genes by name."
        )
    return data


def _without_summary_rows(cells: Cells, layout: TableLayout) -> tuple[Cells, pd.DataFrame]:
    names = pd.Series(cells.text(layout.name_column), dtype=str)
    reasons = pd.Series("", index=names.index)
    reasons[names.isin(_COUNTER_SUMMARIES)] = "a counter's summary, not a gene"
    for i in range(len(names) - 1, 0, -1):
        if plain(names[i]) in (*_TOTALS, "mean", "average"):
            reasons[i] = "a summary of the other rows"
        elif " " in names[i] and cells.filled(i) == 1:
            reasons[i] = "a note below the table"
        else:
            break
    reasons[names == ""] = "no name"
    out = (reasons != "").to_numpy()
    if out.all():
        raise InputError(
            f"{cells.path.name} has no names under {cells.names[layout.name_column]!r}. Add them, "
            f"or name the column that holds them with {Setting('id_column')}."
        )
    shown = [name or f"line {n}" for name, n in zip(names[out], cells.lines[out], strict=True)]
    return cells.rows(np.flatnonzero(~out)), dropped_table("row", shown, reasons[out].tolist())


def _from_wide(
    cells: Cells,
    layout: TableLayout,
    annotation: set[int],
    samples: SampleTable | None,
    options: TableOptions,
) -> "AnnData":
    genes_in_rows = layout.kind == "genes_in_rows"
    others = [j for j in range(len(cells.names)) if j not in (layout.name_column, *layout.ignored)]
    columns = _value_columns(cells, [j for j in others if j not in annotation], layout, samples)
    names = cells.text(layout.name_column)
    headings = [cells.names[j] for j in columns]
    if options.header is None and samples is None:
        _check_header(cells, layout, headings, names[0])
    values = _values(cells, columns, names, options.decimal, genes_in_rows)
    notes = typed_columns(cells, sorted({*others} - {*columns}), decimal=options.decimal or ".")
    rows = notes.set_axis(names)
    values, rows, headings, totals = _without_totals(values, rows, headings, samples)
    if not genes_in_rows:
        data = annotated(
            np.ascontiguousarray(values.T), rows, pd.DataFrame(index=headings), cells.path.name
        )
    else:
        headings = samples_of_headings(headings)
        if samples:
            advice = f" If they are no samples, list them in {Setting('annotation')}."
            samples.require(samples.match(headings), headings, advice)
        data = annotated(values, pd.DataFrame(index=headings), rows, cells.path.name)
    kept_as = f"no expression values: kept in the {'gene' if genes_in_rows else 'sample'} table"
    record_dropped(data, dropped_table("column", notes.columns, kept_as), totals)
    return data


def _value_columns(
    cells: Cells, columns: list[int], layout: TableLayout, samples: SampleTable | None
) -> list[int]:
    """Leave out annotation: columns of words, and those whose heading says what they are."""
    headings = [cells.names[j] for j in columns]
    listed = np.zeros(len(columns), dtype=bool)
    if layout.kind == "genes_in_rows":
        by_heading = gene_annotation(headings)
        listed = samples.match(headings).rows >= 0 if samples else listed
    else:
        covariates = set(map(str, samples.frame.columns)) if samples else set()
        by_heading = [heading in covariates for heading in headings]
    kept = [
        j
        for j, is_sample, is_annotation in zip(columns, listed, by_heading, strict=True)
        if is_sample or not (is_annotation or is_text(cells, j))
    ]
    if not kept:
        raise InputError(
            f"{cells.path.name} has no column of expression values, only {name_some(cells.names)}. "
            f"Check that it is the right file, or give {Setting('separator')} or "
            f"{Setting('header')} if it was misjudged."
        )
    if unnamed := [j for j in kept if not cells.names[j]]:
        raise InputError(
            f"Column {unnamed[0] + 1} of {cells.path.name} has numbers but no name. Name each "
            "column and check that no name has shifted, or give the names' line as "
            f"{Setting('header')}."
        )
    return kept


def _check_header(cells: Cells, layout: TableLayout, headings: list[str], first_name: str) -> None:
    corner = cells.names[layout.name_column]
    numeric = all(is_number(heading) or heading in MISSING for heading in headings)
    if numeric and corner and not heads_names(corner):
        raise InputError(
            f"{cells.path.name} seems to have no header: line {cells.header_line} holds "
            f"{name_some(cells.names, 4)}. If those are names, give "
            f"{Setting('header', cells.header_line)} or a sample table. For one file per sample, "
            "as from HTSeq, give their folder."
        )
    if heads_names(first_name) and plain(first_name).startswith("gene"):
        raise InputError(
            f"Line {cells.lines[0]} of {cells.path.name} starts with {first_name!r}, like a second "
            "header. Give the line that names the samples, as in "
            f"{Setting('header', cells.lines[0])}."
        )


def _values(
    cells: Cells, columns: list[int], names: np.ndarray, decimal: str | None, genes_in_rows: bool
) -> np.ndarray:
    """The numbers, as columns x rows."""
    if columns == list(range(len(cells.columns), len(cells.names))):
        return cells.numbers.T
    mark = decimal or decimal_mark(cells, columns)
    values = np.empty((len(columns), len(names)))
    gaps = 0
    for at, j in enumerate(columns):
        numbers = to_numbers(cells, j, mark)
        if len(numbers.unreadable):
            i = numbers.unreadable[0]
            pair = (names[i], cells.names[j])
            raise text_in_values(cells, i, j, *(pair if genes_in_rows else pair[::-1]))
        values[at] = numbers.values
        gaps += numbers.blanks
    warn_of_gaps(cells, gaps, "are empty")
    return values


def _without_totals(
    values: np.ndarray, rows: pd.DataFrame, headings: list[str], samples: SampleTable | None
) -> tuple[np.ndarray, pd.DataFrame, list[str], pd.DataFrame]:
    """Remove a last row or column that is the sum of the others, unless it is a listed sample."""

    def unlisted(name: str) -> bool:
        return samples is None or not samples.match([name]).share

    lost = []
    if _ends_in_sum(values.T, rows.index[-1]) and unlisted(rows.index[-1]):
        lost.append(dropped_table("row", rows.index[-1:], "a total of the other rows"))
        values, rows = values[:, :-1], rows.iloc[:-1]
    if _ends_in_sum(values, headings[-1]) and unlisted(headings[-1]):
        lost.append(dropped_table("column", headings[-1:], "a total of the other columns"))
        values, headings = values[:-1], headings[:-1]
    return values, rows, headings, join_dropped(lost)


def _ends_in_sum(values: np.ndarray, name: str) -> bool:
    """A small table can add up by chance, so there the name must say so too."""
    telling = min(values.shape) > 2 and values.size >= 100 and values[-1].sum() > values.size
    if len(values) < 3 or not (telling or plain(name) in (*_TOTALS, "sum")):
        return False
    return all(
        np.allclose(np.nansum(part[:-1], axis=0), part[-1], rtol=1e-6, atol=0)
        for part in (values[:, :8], values)
    )
