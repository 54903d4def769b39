"""Split the rows below a header into columns, a block of lines at a time.

Arrow splits regular blocks. Any other goes through :mod:`csv`, which can say where a fault lies.
"""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from factorome.io.tables.header import Header, is_comment, trimmed
from factorome.io.tables.text import COMMENT_SIGNS, Row, split_lines
from factorome.model.errors import InputError
from factorome.model.mentions import Setting

_BLOCK_CHARACTERS = 4_000_000
_BLOCK_ROWS = 1024
_NAMELESS = rf"^[\s\pZ]*({'|'.join(COMMENT_SIGNS)}|$)"


class TextRows(NamedTuple):
    """Some rows, and the line on which each starts."""

    table: pa.Table
    lines: np.ndarray


def split_body(
    lines: Iterator[str], separator: str, header: Header, path: Path
) -> Iterator[TextRows]:
    """Yield the rows, with every cell as text."""
    line, count = header.first_data_line, _BLOCK_ROWS
    while block := list(islice(lines, count)):
        text = "".join(block)
        table = _split_with_arrow(text, separator, len(header.names))
        if table is not None and is_regular(table, block):
            taken = len(block)
            yield TextRows(table, np.arange(line, line + taken))
        else:
            rows, taken = _split_irregular(block, lines, separator, path, line)
            yield block_of(rows, header, path)
        line += taken
        count = max(_BLOCK_ROWS, len(block) * _BLOCK_CHARACTERS // len(text))


def is_padded(text: str, separator: str) -> bool:
    """Whether spaces after a separator would mislead a reader that does not skip them."""
    return " " in text and ("  " if separator == " " else f'{separator} "') in text


def is_regular(table: pa.Table, lines: list[str]) -> bool:
    """Whether each line became one row that starts with a name, and no quote is left open."""
    nameless = pc.any(pc.match_substring_regex(table.column(0), _NAMELESS)).as_py()
    return table.num_rows == len(lines) and not nameless and lines[-1].count('"') % 2 == 0


def _split_with_arrow(text: str, separator: str, width: int) -> pa.Table | None:
    if is_padded(text, separator):
        return None
    names, data = [str(j) for j in range(width)], text.encode()
    try:
        return arrow_csv.read_csv(
            pa.py_buffer(data),
            arrow_csv.ReadOptions(column_names=names, block_size=len(data) + 1, use_threads=False),
            arrow_csv.ParseOptions(delimiter=separator),
            arrow_csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()), check_utf8=False
            ),
        )
    except pa.ArrowInvalid:
        return None


def _split_irregular(
    block: list[str], rest: Iterator[str], separator: str, path: Path, line: int
) -> tuple[list[Row], int]:
    """Split a block, and as many more lines as its last record needs. Also count the lines."""
    taken = 0

    def counted() -> Iterator[str]:
        nonlocal taken
        for text in chain(block, rest):
            taken += 1
            yield text

    rows = []
    for row in split_lines(counted(), separator, path, first_line=line):
        rows.append(row)
        if taken >= len(block):
            break
    return rows, taken


def block_of(rows: Iterable[Row], header: Header, path: Path) -> TextRows:
    """Rows that are already split, without blank ones and comments. Refuse incomplete ones."""
    width = len(header.names)
    kept = []
    for row in rows:
        used = len(trimmed(row.cells))
        incomplete = len(row.cells) < header.needed
        if not used or (is_comment(row) and (incomplete or used == 1 < width)):
            continue
        if incomplete or used > width:
            raise _wrong_width(row, width, path)
        kept.append(Row(row.line, row.cells[:width] + [""] * (width - len(row.cells))))
    columns = zip(*(row.cells for row in kept), strict=True) if kept else [()] * width
    table = pa.table({str(j): pa.array(cells, pa.string()) for j, cells in enumerate(columns)})
    return TextRows(table, np.array([row.line for row in kept], dtype=np.int64))


def _wrong_width(row: Row, width: int, path: Path) -> InputError:
    advice = (
        "The file may be truncated; otherwise complete or remove that line"
        if len(row.cells) < width
        else "Put quotes around a value that holds the separator"
    )
    return InputError(
        f"Line {row.line} of {path.name}, which starts with {row.cells[0][:40]!r}, has "
        f"{len(row.cells)} cells where the table has {width}. {advice}, or give "
        f"{Setting('separator')} or {Setting('header')} if the table was misjudged."
    )
