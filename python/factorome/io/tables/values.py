"""Take a table's values out as numbers, and put them into an AnnData."""

import warnings
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from factorome.io.tables.cells import Cells
from factorome.io.tables.gaps import is_blank
from factorome.io.tables.numbers import is_number, to_numbers
from factorome.model.errors import InputError, name_some, warn
from factorome.model.mentions import Setting

if TYPE_CHECKING:
    from anndata import AnnData


def take_values(
    cells: Cells,
    columns: Sequence[int],
    decimal: str,
    gene_and_sample: Callable[[int, int], Sequence[str]],
) -> np.ndarray:
    """The numbers, as columns x rows."""
    if list(columns) == list(range(len(cells.columns), len(cells.names))):
        parts = np.array_split(cells.numbers, 64)  # so as to need no mask of the whole table
        blanks = sum(int(np.count_nonzero(is_blank(part))) for part in parts)
        warn_of_gaps(cells, blanks, "are empty")
        return cells.numbers.T
    values, blanks = np.empty((len(columns), len(cells.lines))), 0
    for at, column in enumerate(columns):
        values[at], unreadable, empty = to_numbers(cells, column, decimal)
        for row in unreadable[:1]:
            raise _text_in_values(cells, row, column, *gene_and_sample(row, column))
        blanks += empty
    warn_of_gaps(cells, blanks, "are empty")
    return values


def _text_in_values(cells: Cells, row: int, column: int, gene: str, sample: str) -> InputError:
    text = cells.text(column)[row]
    advice = (
        f"Correct it, write NA if it is missing, or list a column of notes in "
        f"{Setting('annotation')}"
    )
    if is_number(text):
        advice = f"Its decimal mark is not the table's: correct it, or give {Setting('decimal')}"
    elif row == 0:
        advice = (
            f"Correct it, remove a line of units, or give the names' line as {Setting('header')}"
        )
    return InputError(
        f"Gene {gene!r} has the text {text[:40]!r} in sample {sample!r} (line {cells.lines[row]} "
        f"of {cells.path.name}), where a number is needed. {advice}."
    )


def warn_of_gaps(cells: Cells, count: int, how: str) -> None:
    """Say that values which the file does not give are missing, since zeros may be meant."""
    if count:
        warn(
            f"Values in {cells.path.name} {how} ({count:,}) and are taken as missing, not as "
            "zero. If they are zeros, write them out."
        )


def annotated(values: Any, samples: pd.DataFrame, genes: pd.DataFrame, source: str) -> "AnnData":
    """An AnnData with text names. Samples must be unique; genes are kept as they are."""
    from anndata import AnnData

    if not samples.index.is_unique:
        twice = samples.index[samples.index.duplicated()].unique()
        raise InputError(
            f"Sample names occur more than once in {source}: {name_some(twice)}. "
            "Give each sample its own name."
        )
    samples, genes = (
        t.set_axis(pd.Index(t.index, dtype=str).rename(None)) for t in (samples, genes)
    )
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Variable names are not unique")
        return AnnData(values, obs=samples, var=genes)
