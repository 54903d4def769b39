"""Turn columns of text into numbers, whichever decimal mark they use."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from factorome.io.tables.cells import Cells
from factorome.io.tables.gaps import MISSING, is_blank
from factorome.io.tables.workbook import is_workbook
from factorome.model.errors import InputError
from factorome.model.mentions import Setting

_OTHER_MARK = {".": ",", ",": "."}
_NULL = pa.scalar(None, pa.string())
_SPACES = " \u00a0\u202f'\u2019"


class Numbers(NamedTuple):
    """The values (NaN if not given), the places of unreadable cells, and the count of blanks."""

    values: np.ndarray
    unreadable: np.ndarray = np.empty(0, dtype=np.intp)
    blanks: int = 0


def _number_pattern(decimal: str) -> str:
    mark, grouping = re.escape(decimal), f"[{_OTHER_MARK[decimal]}{_SPACES}]"
    ungrouped = rf"(\d+({mark}\d*)?|{mark}\d+)([eE][+-]?\d+)?"
    grouped = rf"[1-9]\d{{0,2}}({grouping}\d{{3}})+({mark}\d*)?"
    return rf"^[+-]?({ungrouped}|{grouped}|(?i:inf|infinity))$"


_ANY_NUMBER = f"{_number_pattern('.')}|{_number_pattern(',')}"


def is_number(cell: str) -> bool:
    """Whether a cell is a number, with either decimal mark."""
    return re.match(_ANY_NUMBER, cell, re.ASCII) is not None


def is_text(cells: Cells, column: int) -> bool:
    """Whether a column holds words and no number at all."""
    if column >= len(cells.columns) or is_number(cells.columns[column][0].as_py()):
        return False
    text = cells.stripped(column)
    if pc.all(pc.is_in(text, pa.array(MISSING))).as_py():
        return False
    return not any(_matches(part, _ANY_NUMBER).any() for part in (text[:256], text))


def _matches(cells: pa.ChunkedArray, pattern: str) -> np.ndarray:
    return pc.match_substring_regex(cells, pattern).to_numpy()


def _has_mark(column: pa.ChunkedArray) -> bool:
    """Look for a point or comma in the column's raw bytes, which is far quicker than by cell."""
    text = pa.concat_arrays(column.chunks).buffers()[2].to_pybytes()
    return b"." in text or b"," in text


def decimal_mark(cells: Cells, columns: Iterable[int], *, otherwise: str | None = None) -> str:
    """Find the decimal mark from the first numbers that can be read in one way only.

    Where all could be read in two ways (``1.234``), take ``otherwise``, or refuse.
    """
    if is_workbook(cells.path):  # its true numbers are written with points
        otherwise = otherwise or "."
    if (cells.numbers[:100] % 1 > 0).any():
        return cells.dialect.decimal
    doubt: tuple[int, int] | None = None
    marks: set[str] = set()
    whole = False
    for j in (j for j in columns if j < len(cells.columns) and _has_mark(cells.columns[j])):
        text = cells.stripped(j)
        point, comma = (_matches(text, _number_pattern(mark)) for mark in ".,")
        if (point != comma).any():
            return "." if point.sum() >= comma.sum() else ","
        marked = point & _matches(text, "[.,]")
        if marked.any():
            doubt = doubt or (j, int(marked.argmax()))
            marks.update(mark for mark in ".," if (marked & _matches(text, f"[{mark}]")).any())
            whole = whole or bool((point & ~marked).any())
    if doubt is None or otherwise is not None:
        return otherwise or "."
    # Points group thousands only where commas are decimal marks, and never in every value.
    separator = cells.dialect.separator
    if marks == {"."} and (separator == "," or (separator != ";" and not whole)):
        return "."
    j, i = doubt
    raise InputError(
        f"{cells.text(j)[i]!r} (line {cells.lines[i]} of {cells.path.name}, under "
        f"{cells.names[j]!r}) may have a decimal mark or a mark between thousands, and no other "
        f"value settles it. Give the decimal mark: {Setting('decimal', '.')} or "
        f"{Setting('decimal', ',')}."
    )


def to_numbers(cells: Cells, column: int, decimal: str) -> Numbers:
    """Read a column as float64."""
    if column >= len(cells.columns):
        numbers = cells.numbers[:, column - len(cells.columns)]
        return Numbers(numbers, blanks=int(is_blank(numbers).sum()))
    text = pa.chunked_array([pa.concat_arrays(cells.columns[column].chunks)])
    if decimal == "." and (values := _cast(text)) is not None:
        return Numbers(values)
    text = pc.utf8_trim_whitespace(text)
    missing = pc.is_in(text, pa.array(MISSING))
    blanks = pc.sum(pc.equal(text, ""), min_count=0).as_py()
    if decimal == "." and (values := _cast(pc.if_else(missing, _NULL, text))) is not None:
        return Numbers(values, blanks=blanks)
    readable = pc.match_substring_regex(text, _number_pattern(decimal))
    text = pc.if_else(readable, text, _NULL)
    text = pc.replace_substring(pc.replace_substring(text, _OTHER_MARK[decimal], ""), decimal, ".")
    if (values := _cast(text)) is None:
        text = pc.replace_substring_regex(text, f"[{_SPACES}]", "")
        values = pc.cast(text, pa.float64()).to_numpy()
    return Numbers(values, np.flatnonzero(~pc.or_(missing, readable).to_numpy()), blanks)


def _cast(text: pa.ChunkedArray) -> np.ndarray | None:
    try:
        pc.cast(text.slice(0, 64), pa.float64())  # a cast that fails is slow, so fail early
        return pc.cast(text, pa.float64()).to_numpy()
    except pa.ArrowInvalid:
        return None
