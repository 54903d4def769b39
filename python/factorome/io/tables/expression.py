"""Turn a parsed table, of any layout, into samples-by-genes values."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from factorome.io.losses import record_dropped, record_reading
from factorome.io.options import ReadOptions
from factorome.io.tables.cells import Cells
from factorome.io.tables.layout import Layout, find_layout
from factorome.io.tables.long_table import from_long
from factorome.io.tables.names import heads_samples, plain
from factorome.io.tables.sample_table import SampleTable
from factorome.io.tables.wide_table import TOTALS, from_wide
from factorome.io.tables.workbook import is_workbook
from factorome.model.errors import InputError, name_some, warn
from factorome.model.expression import dropped_table
from factorome.model.mentions import Setting

if TYPE_CHECKING:
    from anndata import AnnData

# HTSeq's and STAR's, which stay in a table that was pasted together from their files.
_SUMMARY = (
    r"(__)?(no_feature|ambiguous|too_low_aQual|not_aligned|alignment_not_unique)"
    r"|N_(unmapped|multimapping|noFeature|ambiguous)"
)
_DATE = r"(?i)\d{1,2}-(feb|mar|apr|sep|oct|nov|dec)(-\d+)?|\d{4}-\d\d-\d\d"


def from_cells(
    cells: Cells, samples: SampleTable | None, options: ReadOptions, what: str = "a table"
) -> "AnnData":
    """Build the AnnData. ``samples`` helps to understand the table but is not joined."""
    layout = find_layout(cells, samples, options)
    cells, dropped = _without_summary_rows(cells, layout, samples)
    if layout.kind == "long":
        data, mark = from_long(cells, layout, options.decimal)
    else:
        data, mark = from_wide(cells, layout, samples, options)
    record_dropped(data, dropped)
    corner = cells.names[layout.names]
    written = f"{cells.dialect}, {mark!r} as the decimal mark"
    if is_workbook(cells.path):
        written = f"the header in row {cells.dialect.header}"
    names = f"names under {corner!r}" if corner else "names in the unnamed column"
    record_reading(data, f"{what} ({layout.kind.replace('_', ' ')}): {written}, {names}")
    if options.layout is None and samples is None and heads_samples(corner):
        warn(
            f"The rows of {cells.path.name} are taken as genes, though they stand under "
            f"{corner!r}. If they are samples, give a sample table or "
            f"{Setting('layout', 'genes_in_columns')}."
        )
    if len(dates := data.var_names[data.var_names.str.fullmatch(_DATE)]):
        warn(
            f"Some gene names in {cells.path.name} are dates ({name_some(dates)}), as when a "
            "spreadsheet rewrites SEPT1 or MARCH1. Restore them if you need these genes by name."
        )
    return data


def _without_summary_rows(
    cells: Cells, layout: Layout, samples: SampleTable | None
) -> tuple[Cells, pd.DataFrame]:
    names = pd.Series(cells.text(layout.names), dtype="string[pyarrow]")
    reasons = np.full(len(names), "", dtype=object)
    reasons[names.str.fullmatch(f"({_SUMMARY})").to_numpy(bool)] = "a counter's summary, not a gene"
    for i in range(len(names) - 1, 0, -1):
        if layout.kind == "genes_in_columns" and samples and samples.match([names[i]]).share:
            break
        if plain(names[i]) in (*TOTALS, "mean", "average"):
            reasons[i] = "a summary of the other rows"
        elif " " in names[i] and (cells.rows([i]).to_frame() != "").to_numpy().sum() == 1:
            reasons[i] = "a note below the table"
        else:
            break
    reasons[(names == "").to_numpy(bool)] = "no name"
    out = reasons != ""
    if out.all():
        raise InputError(
            f"{cells.path.name} has no names under {cells.names[layout.names]!r}. Add them, "
            f"or name the column that holds them with {Setting('id_column')}."
        )
    shown = [name or f"line {n}" for name, n in zip(names[out], cells.lines[out], strict=True)]
    return cells.rows(np.flatnonzero(~out)), dropped_table("row", shown, reasons[out].tolist())
