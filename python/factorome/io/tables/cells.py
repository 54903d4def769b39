"""Parse a table, once its dialect is settled. NumPy does it, a block of rows at a time.

The numbers of a large table are first offered to the scanner, which is quicker.
"""

import re
import warnings
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from unicodedata import normalize

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from factorome.io.tables.dialect import SEPARATORS, Dialect, find_dialect
from factorome.io.tables.gaps import is_blank
from factorome.io.tables.source import Source
from factorome.io.tables.text import COMMENT_SIGNS, Lines, joined, records, split, trimmed
from factorome.model.errors import InputError
from factorome.model.limits import require_memory
from factorome.model.mentions import Setting

_BLOCK_CELLS, _BLOCK_ROWS = 250_000, 128
_WORTH_COMPILED_CODE = 20e6  # characters; a smaller table is read before that code has loaded


@dataclass(frozen=True)
class Cells:
    """A table as written, whose row ``i`` starts on line ``lines[i]``.

    ``columns`` hold text. Any columns to their right are plain numbers, and are in ``numbers``.
    """

    path: Path
    names: list[str]
    columns: list[pa.ChunkedArray]
    numbers: np.ndarray
    lines: np.ndarray
    dialect: Dialect

    def stripped(self, column: int) -> pa.ChunkedArray:
        """One column as text, without the spaces around its cells."""
        if column < len(self.columns):
            return pc.utf8_trim_whitespace(self.columns[column])
        return _as_text(self.numbers[:, column - len(self.columns)], self.dialect)

    def text(self, column: int) -> np.ndarray:
        """One column as an array of str, stripped, and with accents in their composed form."""
        cells = self.stripped(column)
        if pc.all(pc.string_is_ascii(cells)).as_py():
            return cells.to_numpy()
        return np.array([normalize("NFC", cell) for cell in cells.to_pylist()], dtype=object)

    def rows(self, positions: np.ndarray | list[int]) -> "Cells":
        """The rows at these positions, in their order."""
        if np.array_equal(positions, np.arange(len(self.lines))):
            return self
        columns = [column.take(np.asarray(positions, int)) for column in self.columns]
        return replace(
            self, columns=columns, numbers=self.numbers[positions], lines=self.lines[positions]
        )

    def to_frame(self) -> pd.DataFrame:
        """The table as a DataFrame of str."""
        frame = pd.DataFrame({j: self.text(j) for j in range(len(self.names))}, dtype=object)
        return frame.set_axis(self.names, axis="columns")


def parse(
    source: Source,
    separator: str | None = None,
    header: int | None = None,
    numbers: bool = False,
    decimal: str | None = None,
) -> Cells:
    """Read every cell as text, except, with ``numbers``, a last run of columns of plain numbers.

    If they seem to have another mark than ``decimal``, they stay text.
    """
    path, dialect = source.path, find_dialect(source, separator, header)
    width, types = len(dialect.names), _number_types(dialect, decimal) if numbers else []
    texts: list[list[pa.Array]] = [[] for _ in range(dialect.n_text if types else width)]
    expected = _require_room(source, dialect, as_text=not types)
    values = np.empty((expected * 3 // 2, width - len(texts)))  # unused rows take no memory
    rows = _whole_rows(source.lines(dialect.first_row), dialect, path)
    lines: list[int] = []
    scanning = source.size >= _WORTH_COMPILED_CODE and dialect.separator in SEPARATORS
    while block := dict(islice(rows, max(_BLOCK_ROWS, _BLOCK_CELLS // width))):
        start, end = len(lines), len(lines) + len(block)
        if end > len(values):
            values = np.concatenate([values[:start], np.empty((2 * end, values.shape[1]))])
        written = [*block.values()]
        text = _scan_block(written, dialect, values[start:end]) if scanning and types else None
        scanning = text is not None  # what it cannot read, such as quoted numbers, will recur
        while text is None:
            if (parsed := _parse_block(written, dialect, len(texts), types)) is not None:
                text, values[start:end] = parsed["text"], parsed["values"]
            elif not (types := types[1:]):  # no plain numbers after all, so they join the text
                texts += [_as_text(column[:start], dialect).chunks for column in values.T]
                values = values[:, :0].copy()
        by_column = np.arange(text.size).reshape(len(block), -1).T.ravel()
        cells = pa.array(text.ravel(), pa.string()).take(by_column)
        for j, chunks in enumerate(texts):
            chunks.append(cells.slice(j * len(block), len(block)))
        lines += block
    if not lines:
        raise InputError(f"{path.name} has no rows below its header. It may be truncated.")
    columns = [pa.chunked_array(chunks) for chunks in texts]
    void = {j for j, name in enumerate(dialect.names) if not name and _is_blank(columns[j])}
    names = [name for j, name in enumerate(dialect.names) if j not in void]
    columns = [column for j, column in enumerate(columns) if j not in void]
    return Cells(path, names, columns, values[: len(lines)], np.array(lines), dialect)


def _number_types(dialect: Dialect, decimal: str | None) -> list[type]:
    """The types that NumPy may try in turn. It knows no decimal commas."""
    if not 0 < dialect.n_text < len(dialect.names) or decimal not in (None, dialect.decimal or "."):
        return []
    return [np.uint32, np.float64] if dialect.decimal == "." else [np.uint32]


def _scan_block(rows: list[str], dialect: Dialect, numbers: np.ndarray) -> np.ndarray | None:
    """Fill ``numbers`` and return the cells of text, or None if the scanner gives up."""
    from factorome.io.tables.scanner import scan

    texts = scan(rows, dialect.separator, dialect.decimal, dialect.n_text, numbers)
    if texts is None:
        return None
    columns = range(dialect.n_text)
    return np.loadtxt(
        texts, object, None, dialect.separator, quotechar='"', ndmin=2, usecols=columns
    )


def _parse_block(
    rows: list[str], dialect: Dialect, n_text: int, types: list[type]
) -> np.ndarray | None:
    """Parse the rows, or give None if their numbers are not of the first of ``types``."""
    numbers = (types[0] if types else float, (len(dialect.names) - n_text,))
    record = np.dtype([("text", object, (n_text,)), ("values", *numbers)])
    try:
        with warnings.catch_warnings(action="error"):  # NumPy before 2.3 warns as it cuts 1.5 to 1
            return np.loadtxt(rows, record, None, dialect.separator, quotechar='"', ndmin=1)
    except (ValueError, Warning):
        if types:
            return None
        raise


def _as_text(numbers: np.ndarray, dialect: Dialect) -> pa.ChunkedArray:
    text = pa.array(numbers, mask=is_blank(numbers), from_pandas=False).cast(pa.string())
    if dialect.decimal == ",":
        text = pc.replace_substring(text, ".", ",")
    return pa.chunked_array([text.fill_null("")])


def _is_blank(column: pa.ChunkedArray) -> bool:
    return bool(pc.all(pc.equal(pc.utf8_trim_whitespace(column), "")).as_py())


def _whole_rows(lines: Lines, dialect: Dialect, path: Path) -> Lines:
    """Pass on the rows of the table's width. Skip blanks and comments, and refuse the rest."""
    separator, width = dialect.separator, len(dialect.names)
    needed = len(trimmed(dialect.names)) or width
    nameless = re.compile(rf'[\s"]*($|{"|".join(map(re.escape, (*COMMENT_SIGNS, separator)))})')
    quoted = re.compile(rf'"(?<![^{re.escape(separator)}]")(?:[^"]++|"")*+"')
    for line, text in records(lines, separator, path):
        bare = quoted.sub("_", text) if '"' in text else text
        if bare.count(separator) == width - 1 and '"' not in bare and not nameless.match(text):
            yield line, text
            continue
        cells = split(text, separator)
        used, short = len(trimmed(cells)), len(cells) < needed
        if not used or (cells[0].startswith(COMMENT_SIGNS) and (short or used == 1 < width)):
            continue
        if short or used > width:
            advice = "Put quotes around a value that holds the separator"
            if short:
                advice = "The file may be truncated; otherwise complete or remove that line"
            raise InputError(
                f"Line {line} of {path.name}, which starts with {cells[0][:40]!r}, has "
                f"{len(cells)} cells where the table has {width} ({dialect}). {advice}, or give "
                f"{Setting('separator')} or {Setting('header')} if the table was misjudged."
            )
        yield line, joined((cells + [""] * width)[:width], separator)


def _require_room(source: Source, dialect: Dialect, *, as_text: bool) -> int:
    """Estimate the rows. A cell takes 8 bytes as a number, and as text 4 more than its length."""
    width = len(dialect.names)
    lengths = [len(text) + 1 for _, text in source.head(dialect.first_row) if len(text) >= width]
    n_values = width * (source.size * len(lengths) // max(sum(lengths), 1))
    require_memory(
        8 * n_values + (source.size + 4 * n_values) * as_text,
        f"Reading the roughly {n_values:,} values of {source.path.name}",
        "Split the table, or store it as a sparse .h5ad file and read that with "
        f"{Setting('backed', True)}.",
    )
    return n_values // width
