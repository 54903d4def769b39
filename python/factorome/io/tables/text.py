"""Open text files and split their lines into cells."""

import csv
import gzip
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import NamedTuple, TextIO

from factorome.model.errors import InputError
from factorome.model.mentions import Setting

SEPARATORS = (",", "\t", ";", "|", " ")
COMMENT_SIGNS = ("#", "!", "```")
_HEAD_LINES = 60
_DIALECT_CHARACTERS = 16_000
_GZIP_SAMPLE = 8_000_000
_LONGEST_CELL = 2**30


class Row(NamedTuple):
    """The cells of one record, and the line of the file where it starts."""

    line: int
    cells: list[str]


def existing_path(path: str | PathLike[str]) -> Path:
    """Return the path, or refuse it if nothing is there."""
    found = Path(path).expanduser()
    if not found.exists():
        raise InputError(f"{found} does not exist. Check the spelling and the working folder.")
    return found


@contextmanager
def open_text(path: Path, encoding: str | None = None) -> Iterator[TextIO]:
    """Open a plain or gzipped text file, and report a fault in reading it as an InputError."""
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        "".encode(encoding or "utf-8")
    except LookupError:
        raise InputError(
            f"{Setting('encoding', encoding)} is unknown. Try 'cp1252' or 'utf-16'."
        ) from None
    try:
        with opener(path, "rt", encoding=encoding or "utf-8-sig") as handle:
            yield handle
    except UnicodeError:
        raise _not_text(path, encoding) from None
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(
            f"{path.name} is truncated or is not gzip data ({error}). Copy or download it again."
        ) from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None


def text_size(path: Path) -> int:
    """The file's size as text. That of a gzipped file is estimated from how its start expands."""
    size = path.stat().st_size
    if path.suffix.lower() != ".gz":
        return size
    with path.open("rb") as raw, gzip.open(raw) as text:
        return size * len(text.read(_GZIP_SAMPLE)) // max(raw.tell(), 1)


def _not_text(path: Path, encoding: str | None) -> InputError:
    return InputError(
        f"{path.name} is not {encoding or 'UTF-8'} text. If it is a table, save it as UTF-8 or "
        f"give {Setting('encoding')} ('cp1252' for Excel's CSV on Windows, 'utf-16' for its "
        "Unicode Text)."
    )


def head_lines(handle: TextIO, path: Path, encoding: str | None) -> list[str]:
    """Take the first lines of a file: enough to see its dialect and its header."""
    lines = list(islice(handle, _HEAD_LINES))
    while not any(map(_is_content, lines[-_HEAD_LINES // 2 :])) and (
        more := list(islice(handle, _HEAD_LINES))
    ):
        lines += more
    if any("\0" in line for line in lines):
        raise _not_text(path, encoding)
    return [line.lstrip("\ufeff") for line in lines]


def _is_content(line: str) -> bool:
    return bool(line.strip()) and not line.lstrip('"').startswith(COMMENT_SIGNS)


def find_separator(lines: list[str], path: Path, separator: str | None) -> str:
    """Check the separator that the user gave, or let CleverCSV find it from the first lines."""
    if separator is not None:
        separator = {"\\t": "\t", "tab": "\t"}.get(separator, separator)
        if len(separator) != 1 or not separator.isascii() or separator in '"\r\n':
            raise InputError(
                f"{Setting('separator')} must be one character such as ';', not {separator!r}."
            )
        return separator

    from clevercsv import Detector

    sample: list[str] = []
    for line in filter(_is_content, lines):
        if len(sample) >= 4 and sum(map(len, sample)) > _DIALECT_CHARACTERS:
            break
        sample.append(line)
    dialect = Detector().detect("".join(sample), delimiters=list(SEPARATORS))
    if dialect is None or dialect.delimiter not in (*SEPARATORS, ""):
        raise InputError(
            f"The separator between the cells of {path.name} is unclear. If it is a table, give "
            f"{Setting('separator')} (such as ',', ';' or 'tab')."
        )
    return dialect.delimiter or "\t"


def split_lines(
    lines: Iterable[str], separator: str, path: Path, *, first_line: int = 1
) -> Iterator[Row]:
    """Yield every record, blank ones too, with its cells stripped of spaces.

    Only the lines of the records asked for are taken from ``lines``.
    """
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))
    taken: list[str] = []

    def remembered() -> Iterator[str]:
        for text in lines:
            taken.append(text)
            yield text

    line = first_line
    for cells in csv.reader(remembered(), delimiter=separator, skipinitialspace=True):
        if len(taken) > 1:
            _check_quotes(taken, separator, path, line)
        yield Row(line, [cell.strip() for cell in cells])
        line += len(taken)
        taken.clear()


def _check_quotes(record: list[str], separator: str, path: Path, line: int) -> None:
    """Tell a cell with a line break from a stray quote that would swallow the rows below it."""
    try:
        next(csv.reader(record, delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error:
        raise InputError(
            f"Line {line} of {path.name} opens a quote that is never closed. Remove or close it."
        ) from None
