"""Read a text or spreadsheet file as a table of text with named columns."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice
from os import PathLike
from pathlib import Path
from typing import TextIO
from unicodedata import normalize

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from factorome.io.tables.body import TextRows, block_of, split_body
from factorome.io.tables.header import Header, find_header
from factorome.io.tables.plain_numbers import read_plain
from factorome.io.tables.text import (
    Row,
    existing_path,
    find_separator,
    head_lines,
    open_text,
    split_lines,
    text_size,
)
from factorome.io.tables.workbook import is_workbook, sheet_rows
from factorome.model.errors import InputError
from factorome.model.limits import require_memory
from factorome.model.mentions import Setting

_HEAD_ROWS = 60
_BYTES_PER_CELL = 12  # an offset while it is text, and then a float


@dataclass(frozen=True)
class Cells:
    """A table as written: row ``i`` starts on line ``lines[i]`` of the file.

    ``columns`` hold text. The columns to their right, if any, were plain numbers and are in
    ``numbers`` (rows x columns).
    """

    path: Path
    names: list[str]
    columns: list[pa.ChunkedArray]
    numbers: np.ndarray
    lines: np.ndarray
    header_line: int
    separator: str | None

    def is_plain(self, column: int) -> bool:
        """Whether a column is already held as numbers."""
        return column >= len(self.columns)

    def stripped(self, column: int) -> pa.ChunkedArray:
        """One column as text, without the spaces around its cells."""
        if self.is_plain(column):
            return pa.chunked_array([self.numbers[:, column - len(self.columns)]]).cast(pa.string())
        return pc.utf8_trim_whitespace(self.columns[column])

    def text(self, column: int) -> np.ndarray:
        """One column as an array of str, stripped, and with accents in their composed form."""
        cells = self.stripped(column)
        if pc.all(pc.string_is_ascii(cells)).as_py():
            return cells.to_numpy()
        return np.array([normalize("NFC", cell) for cell in cells.to_pylist()], dtype=object)

    def filled(self, row: int) -> int:
        """How many cells of a row hold anything."""
        return self.numbers.shape[1] + sum(bool(c[row].as_py().strip()) for c in self.columns)

    def rows(self, positions: np.ndarray) -> "Cells":
        """The rows at these positions, in their order."""
        if np.array_equal(positions, np.arange(len(self.lines))):
            return self
        columns = [column.take(positions) for column in self.columns]
        return replace(
            self, columns=columns, numbers=self.numbers[positions], lines=self.lines[positions]
        )

    def to_frame(self) -> pd.DataFrame:
        """The table as a DataFrame of str."""
        frame = pd.DataFrame({j: self.text(j) for j in range(len(self.names))}, dtype=object)
        return frame.set_axis(self.names, axis="columns")


def read_table(
    path: str | PathLike[str],
    *,
    separator: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    header: int | None = None,
) -> pd.DataFrame:
    """Read a table without interpreting any cell.

    Parameters
    ----------
    path
        A text file, which may be gzipped, or a spreadsheet.
    separator
        The character between cells; found from the first lines by default.
    encoding
        The encoding of a text file; UTF-8 by default.
    sheet
        The sheet of a workbook that has several.
    header
        The line that holds the column names, counted from 1, or 0 if there is none. By default
        it is the first line that is no title or comment.

    Returns
    -------
    pandas.DataFrame
        Rows x columns of str, with ``""`` for an empty cell or a missing column name. Rows and
        unnamed columns that hold nothing are left out.
    """
    return read_cells(
        existing_path(path), separator=separator, encoding=encoding, sheet=sheet, header=header
    ).to_frame()


def read_cells(
    path: Path,
    *,
    separator: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    header: int | None = None,
    sheet_option: str = "sheet",
    numbers: bool = False,
) -> Cells:
    """Read a table as :func:`read_table` does, keeping line numbers and compact columns.

    With ``numbers``, columns of plain numbers may be held as numbers instead of text.
    """
    if is_workbook(path):
        rows = [row for row in sheet_rows(path, sheet, sheet_option) if any(row.cells)]
        found = find_header(rows[: _HEAD_ROWS + (header or 0)], path, header)
        body = (row for row in rows if row.line >= found.first_data_line)
        return _assemble([block_of(body, found, path)], found, path, None)
    with open_text(path, encoding) as handle:
        head = list(islice(handle, max((header or 0) - 1, 0)))
        skipped = len(head)
        head += head_lines(handle, path, encoding)
        separator = find_separator(head[skipped:], path, separator)
        rows = _head_rows(head, handle, separator, path)
        found = find_header(rows, path, header)
        below, size = head[found.first_data_line - 1 :], text_size(path)
        expected = _expected_rows(size, below, len(found.names))
        n_values = expected * len(found.names)
        _require_room(path, n_values, 8 * n_values)
        if numbers and (
            plain := read_plain(chain(below, handle), rows, found, separator, expected)
        ):
            return _assemble([plain[0]], found, path, separator, plain[1])
    _require_room(path, n_values, size + _BYTES_PER_CELL * n_values)
    with open_text(path, encoding) as handle:
        lines = islice(handle, found.first_data_line - 1, None)
        blocks = list(split_body(lines, separator, found, path))
    return _assemble(blocks, found, path, separator)


def _head_rows(head: list[str], handle: TextIO, separator: str, path: Path) -> list[Row]:
    """Split ``head``, extending it if its last record runs on. Comments may hold stray quotes."""
    count = len(head)

    def lines() -> Iterator[str]:
        for line in head[:count]:
            yield line.replace('"', "") if line.startswith("#") else line
        for line in handle:
            head.append(line)
            yield line

    return list(islice(split_lines(lines(), separator, path), count))


def _expected_rows(size: int, lines: list[str], width: int) -> int:
    lengths = [len(line) for line in lines if len(line) >= width]
    return size * len(lengths) // max(sum(lengths), 1)


def _require_room(path: Path, n_values: int, n_bytes: int) -> None:
    require_memory(
        n_bytes,
        f"Reading the roughly {n_values:,} values of {path.name}",
        "Split the table, or store it as a sparse .h5ad file and read that with "
        f"{Setting('backed', True)}.",
    )


def _assemble(
    blocks: list[TextRows],
    header: Header,
    path: Path,
    separator: str | None,
    numbers: np.ndarray | None = None,
) -> Cells:
    if not any(len(block.lines) for block in blocks):
        raise InputError(f"{path.name} has no rows below its header. It may be truncated.")
    columns = pa.concat_tables([block.table for block in blocks]).columns
    lines = np.concatenate([block.lines for block in blocks])
    void = {
        j
        for j, column in enumerate(columns)
        if not header.names[j] and pc.all(pc.equal(pc.utf8_trim_whitespace(column), "")).as_py()
    }
    return Cells(
        path=path,
        names=[normalize("NFC", name) for j, name in enumerate(header.names) if j not in void],
        columns=[column for j, column in enumerate(columns) if j not in void],
        numbers=np.empty((len(lines), 0)) if numbers is None else numbers,
        lines=lines,
        header_line=header.line,
        separator=separator,
    )
