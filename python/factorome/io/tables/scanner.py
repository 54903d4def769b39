"""Read the numbers of a large table in one compiled pass over its bytes.

A number of up to 15 digits is a whole number over a power of ten. A double holds both exactly, so
one division rounds it correctly. All other cells, such as 1e-5, NA and longer numbers, go to Arrow.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from factorome.io.tables.gaps import BLANK, MISSING
from factorome.numerics.parallel.compiler import kernel

_MOST_DIGITS = 15
_POWERS_OF_TEN = np.array([float(10**power) for power in range(_MOST_DIGITS + 1)])
_QUOTE, _MINUS, _POINT, _ZERO = b'"-.0'
_NO_BYTE = 256


def scan(
    rows: list[str], separator: str, decimal: str, n_text: int, out: np.ndarray
) -> list[str] | None:
    """Fill ``out`` with the numbers after each row's ``n_text`` cells, and return those cells.

    Gives None if a cell is neither a plain number nor missing. With no ``decimal`` mark, numbers
    must be whole. The separator must be one that no number holds, and ends each returned text.
    """
    encoded = [row.encode() for row in rows]
    starts = np.cumsum([0, *(len(row) + 1 for row in encoded)])
    joined = separator.encode().join([*encoded, b""])
    text, values = np.frombuffer(joined, np.uint8), out.reshape(-1)
    cuts, others = np.empty(len(rows), np.int64), np.empty((out.size, 3), np.int64)
    mark = ord(decimal) if decimal else _NO_BYTE
    n_others = _scan(text, starts, ord(separator), mark, n_text, cuts, values, others)
    if n_others < 0:
        return None
    if n_others:
        buffers = map(pa.py_buffer, _gather(text, others[:n_others], mark))
        found = _converted(pa.LargeStringArray.from_buffers(n_others, *buffers), decimal)
        if found is None:
            return None
        values[others[:n_others, 0]] = found
    return [joined[start:cut].decode() for start, cut in zip(starts, cuts, strict=False)]


def _converted(cells: pa.Array, decimal: str) -> np.ndarray | None:
    lengths = pc.binary_length(cells).to_numpy()
    if has_gaps := lengths.min() <= max(map(len, MISSING)):
        cells = pc.if_else(pc.is_in(cells, pa.array(MISSING, cells.type)), None, cells)
    if not decimal and cells.null_count < len(cells):
        return None
    try:
        numbers = cells.cast(pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None
    return np.where(lengths, numbers, BLANK) if has_gaps else numbers


@kernel
def _scan(
    text: np.ndarray,
    starts: np.ndarray,
    separator: int,
    mark: int,
    n_text: int,
    cuts: np.ndarray,
    values: np.ndarray,
    others: np.ndarray,
) -> int:
    """List the other cells by their place, start and end, and count them. -1 for a short row.

    Each row ends with a separator, which stops the loops over a cell. They are written out here,
    since passing ``text`` to a function would take longer than reading a number.
    """
    width, n_others = len(values) // len(cuts), 0
    for row in range(len(cuts)):
        at, end, passed, quoted = starts[row], starts[row + 1], 0, False
        while passed < n_text and at < end:
            quoted ^= text[at] == _QUOTE
            passed += text[at] == separator and not quoted
            at += 1
        cuts[row] = at
        for cell in range(row * width, (row + 1) * width):
            if at == end:
                return -1
            first, negative = at, text[at] == _MINUS
            at, whole, point = at + negative, 0, -1
            while True:
                byte = text[np.uint64(at)]  # unsigned, so not tested for counting from the end
                if _ZERO <= byte <= _ZERO + 9:
                    whole = 10 * whole + byte - _ZERO
                elif byte == mark and point < 0:
                    point = at
                else:
                    break
                at += 1
            digits = at - first - negative - (point >= 0)
            if byte == separator and 0 < digits <= _MOST_DIGITS:
                scale = _POWERS_OF_TEN[at - point - 1 if point >= 0 else 0]
                values[cell] = (1 - 2 * negative) * whole / scale
            else:
                while text[at] != separator:
                    at += 1
                others[n_others, 0], others[n_others, 1], others[n_others, 2] = cell, first, at
                n_others += 1
            at += 1
    return n_others


@kernel
def _gather(text: np.ndarray, others: np.ndarray, mark: int) -> tuple[np.ndarray, np.ndarray]:
    """These cells as Arrow stores text. Points and marks change places, as it reads only points."""
    offsets, cells = np.empty(len(others) + 1, np.int64), np.empty(len(text), np.uint8)
    offsets[0] = end = 0
    for cell in range(len(others)):
        written = text[others[cell, 1] : others[cell, 2]]
        copy = cells[end : end + len(written)]
        for at in range(len(written)):
            byte = written[at]
            copy[at] = _POINT if byte == mark else mark if byte == _POINT else byte
        end += len(written)
        offsets[cell + 1] = end
    return offsets, cells
