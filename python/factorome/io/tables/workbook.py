"""Read one sheet of a spreadsheet file as lines of tab-separated text."""

from datetime import datetime, time
from pathlib import Path

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from factorome.io.tables.text import joined
from factorome.model.errors import InputError, name_some
from factorome.model.limits import require_memory
from factorome.model.mentions import Setting

_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".ods")
_XLS_SIGNATURE = b"\xd0\xcf\x11\xe0"
_MEMORY_PER_STORED_BYTE = 40


def is_workbook(path: Path) -> bool:
    """Whether the file is a spreadsheet. Sequencing services often give text tables ``.xls``."""
    if path.suffix.lower() == ".xls" and path.is_file():
        with path.open("rb") as handle:
            return handle.read(4) == _XLS_SIGNATURE
    return path.suffix.lower() in _SUFFIXES


def sheet_lines(path: Path, sheet: str | None, option: str) -> list[str]:
    """Return the rows of the named sheet, or of the only one that holds a table."""
    require_memory(
        path.stat().st_size * _MEMORY_PER_STORED_BYTE,
        f"Reading {path.name}",
        "Save the sheet as CSV, which takes far less.",
    )
    merged = path.suffix.lower() != ".ods"
    try:
        with CalamineWorkbook.from_path(path) as book:
            shown = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
            names = shown if sheet is None else [n for n in book.sheet_names if n == str(sheet)]
            sheets = [book.get_sheet_by_name(name, load_merged_cells=merged) for name in names]
    except (CalamineError, OSError) as error:
        raise InputError(
            f"{path.name} is truncated, locked or not a spreadsheet ({error}). Save it again."
        ) from None
    filled = [s for s in sheets if s.height]
    tables = [s for s in filled if min(s.height, s.width) > 1] or filled
    if len(tables) > 1 or not names:
        fault = "has several sheets" if sheet is None else f"has no sheet {sheet!r}"
        raise InputError(
            f"{path.name} {fault}. Give {Setting(option)} as one of: {name_some(shown, 20)}."
        )
    return _lines(tables[0], merged) if tables else []


def _lines(sheet: CalamineSheet, merged: bool) -> list[str]:
    """A cell that is merged down a column gives its value to each of those rows."""
    values = sheet.to_python(skip_empty_area=False)
    for (top, left), (bottom, right) in sheet.merged_cell_ranges if merged else ():
        if left == right and top < len(values) and left < len(values[top]):
            for row in values[top + 1 : bottom + 1]:
                row[left] = values[top][left]
    margin = sheet.start[1] if sheet.start else 0
    return [joined([_as_text(value) for value in row[margin:]], "\t") for row in values]


def _as_text(value: object) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    return str(value).strip()
