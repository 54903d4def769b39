"""Read a text or spreadsheet file as rows of text, with no header and no fixed width."""

from itertools import chain
from os import PathLike
from unicodedata import normalize

from factorome.io.tables.header import trimmed
from factorome.io.tables.text import (
    existing_path,
    find_separator,
    head_lines,
    open_text,
    split_lines,
)
from factorome.io.tables.workbook import is_workbook, sheet_rows


def read_rows(
    path: str | PathLike[str],
    *,
    separator: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> list[list[str]]:
    """Read every row that holds anything. The options are those of ``tables.read_table``.

    Cells are as written, without the spaces around them or the empty cells that end a row.
    """
    file = existing_path(path)
    if is_workbook(file):
        rows = sheet_rows(file, sheet)
    else:
        with open_text(file, encoding) as handle:
            head = head_lines(handle, file, encoding)
            separator = find_separator(head, file, separator)
            rows = list(split_lines(chain(head, handle), separator, file))
    return [
        [normalize("NFC", cell) for cell in trimmed(row.cells)] for row in rows if any(row.cells)
    ]
