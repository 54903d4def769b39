"""Give annotation columns their type: numbers where every value is one, text otherwise."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from factorome.io.tables.cells import Cells
from factorome.io.tables.gaps import MISSING
from factorome.io.tables.names import heads_names
from factorome.io.tables.numbers import decimal_mark, is_number, to_numbers
from factorome.model.errors import warn


def typed_columns(
    cells: Cells, columns: Sequence[int], *, decimal: str | None, doubt_text: bool = False
) -> pd.DataFrame:
    """The given columns as a table with a row for each row of ``cells``.

    With ``doubt_text``, warn where a few words keep a column of numbers from being numeric.
    """
    numeric = [j for j in columns if not heads_names(cells.names[j])]
    mark = decimal_mark(cells, numeric, otherwise=decimal)
    table = pd.DataFrame(index=pd.RangeIndex(len(cells.lines)))
    for j in columns:
        name = cells.names[j] or f"column_{j + 1}"
        while name in table:
            name += "_again"
        table[name] = _typed(cells, j, mark, doubt_text) if j in numeric else cells.text(j)
    return table


def typed_frame(frame: pd.DataFrame, origin: Cells) -> pd.DataFrame:
    """Give types to a table of text that a format keeps outside the columns of ``origin``."""
    columns = [pa.chunked_array([column], pa.string()) for _, column in frame.items()]
    blank = origin.rows([0] * len(frame))
    cells = replace(blank, names=list(frame), columns=columns, numbers=blank.numbers[:, :0])
    return typed_columns(cells, range(len(columns)), decimal=".").set_axis(frame.index)


def _typed(cells: Cells, column: int, decimal: str, doubt_text: bool) -> np.ndarray:
    text = pd.Series(cells.text(column), dtype=object)
    values, unreadable, _ = to_numbers(cells, column, decimal)
    known = ~np.isnan(values)
    doubt = None
    if len(unreadable):
        if len(unreadable) <= known.sum() or is_number(text[unreadable[0]]):
            doubt = f"line {cells.lines[unreadable[0]]} has {text[unreadable[0]]!r}"
    elif twins := _one_number_twice(text[known], values[known]):
        doubt = f"{twins[0]!r} and {twins[1]!r} would be one number"
    elif not text.str.match(r"0\d").any():
        serial = "date" in cells.names[column].casefold().replace("_", " ").split()
        if doubt_text and serial and known.any() and (abs(values[known] - 45_000) < 15_000).all():
            warn(
                f"{cells.names[column]!r} in {cells.path.name} is read as numbers, such as "
                f"{text[known].iloc[0]}. If they are Excel's dates, format them as dates there."
            )
        whole = known.all() and (np.abs(values) < 2**53).all() and (values % 1 == 0).all()
        return values.astype(np.int64) if whole else values
    if doubt and doubt_text:
        warn(
            f"{cells.names[column]!r} in {cells.path.name} is read as text, because {doubt}. "
            "If it should hold numbers, correct that."
        )
    return text.mask(text.isin(MISSING)).to_numpy()


def _one_number_twice(text: pd.Series, values: np.ndarray) -> list[str]:
    """Two labels such as ``1.1`` and ``1.10``, which reading them as numbers would merge."""
    numbers = pd.Series(values, index=text.to_numpy())
    numbers = numbers[~numbers.index.duplicated() & (numbers != numbers.round())]
    twins = numbers[numbers.duplicated(keep=False)].sort_values(kind="stable")
    return twins.index[:2].tolist()
