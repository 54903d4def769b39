"""A file as numbered lines of text, and a line as cells."""

import codecs
import csv
import gzip
import io
import re
import zlib
from collections.abc import Iterator
from functools import partial
from os import PathLike
from pathlib import Path
from unicodedata import normalize

import webencodings

from factorome.model.errors import InputError
from factorome.model.mentions import Setting

COMMENT_SIGNS = ("#", "!", "```")
Lines = Iterator[tuple[int, str]]
_CHUNK_BYTES = 2**18


def existing_path(path: str | PathLike[str]) -> Path:
    """Return the path, or refuse it if nothing is there."""
    found = Path(path).expanduser()
    if not found.exists():
        raise InputError(f"{found} does not exist. Check the spelling and the working folder.")
    return found


def read_lines(path: Path, encoding: str | None) -> Iterator[str]:
    """The lines of a plain or gzipped file. A byte-order mark overrides ``encoding``."""
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    line_ends, rest = io.IncrementalNewlineDecoder(None, translate=True), ""
    try:
        codec = webencodings.Encoding(encoding, codecs.lookup(encoding or "utf-8"))
        with opener(path, "rb") as file:
            chunks = iter(partial(file.read, _CHUNK_BYTES), b"")
            for text in webencodings.iter_decode(chunks, codec, errors="strict")[0]:
                *lines, rest = (rest + line_ends.decode(text)).split("\n")
                yield from lines
        yield rest
    except LookupError:
        raise InputError(f"{Setting('encoding', encoding)} is unknown. Try 'cp1252'.") from None
    except UnicodeError:
        raise not_text(path, encoding) from None
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(
            f"{path.name} is truncated or is not gzip data ({error}). Copy or download it again."
        ) from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None


def not_text(path: Path, encoding: str | None) -> InputError:
    """The refusal of bytes that are not text in this encoding."""
    return InputError(
        f"{path.name} is not {encoding or 'UTF-8'} text. If it is a table, save it as UTF-8 or "
        f"give {Setting('encoding')} ('cp1252' for Excel's CSV on Windows)."
    )


def text_size(path: Path) -> int:
    """The file's size as text. That of a gzipped file is estimated from how its start expands."""
    if path.suffix.lower() != ".gz":
        return path.stat().st_size
    with path.open("rb") as raw:
        start = raw.read(_CHUNK_BYTES)
    expanded = zlib.decompressobj(wbits=31).decompress(start)
    return path.stat().st_size * len(expanded) // len(start)


def split(text: str, separator: str, *, strict: bool = False) -> list[str]:
    """A record's cells, without the spaces around them."""
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    reader = csv.reader(
        [normalize("NFC", text)], delimiter=separator, skipinitialspace=True, strict=strict
    )
    return [cell.strip() for cell in next(reader)] or [""]


def joined(cells: list[str], separator: str) -> str:
    """The record that :func:`split` turns into these cells."""
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator="\r\n").writerow(cells)
    return text.getvalue().removesuffix("\r\n")


def trimmed(cells: list[str]) -> list[str]:
    """The cells up to the last that holds anything."""
    return cells[: next((end for end in range(len(cells), 0, -1) if cells[end - 1]), 0)]


def records(lines: Lines, separator: str, path: Path) -> Lines:
    """Join the lines that a quoted cell runs over. A stray quote would swallow the rows below."""
    left_open = re.compile(rf'(^|{re.escape(separator)}) *"([^"]|"")*$')
    for line, text in lines:
        if '"' in text and text.count('"') % 2 and text[0] != "#" and left_open.search(text):
            parts = [text]
            for _, more in lines:
                parts.append(more)
                if more.count('"') % 2:
                    break
            try:
                split(text := "\n".join(parts), separator, strict=True)
            except csv.Error:
                raise InputError(
                    f"Line {line} of {path.name} opens a quote that is never closed. "
                    "Remove or close it."
                ) from None
        yield line, text
