"""The quick way through the commonest table: names on the left, then nothing but plain numbers.

NumPy parses such rows straight into the final array, so that the values are never held as text.
At the first surprise the attempt is given up, and the table is read cell by cell.
"""

import re
import warnings
from collections.abc import Iterator
from itertools import islice

import numpy as np
import pyarrow as pa

from factorome.io.tables.body import TextRows, is_padded, is_regular
from factorome.io.tables.header import Header, heads_names
from factorome.io.tables.names import gene_annotation
from factorome.io.tables.text import Row

_BLOCK_CELLS = 250_000
_MOST_TEXT_COLUMNS = 40
_PLAIN = re.compile(r"[-+.\deE]+")
_NO_THOUSANDS_POINT = re.compile(r"\.(\d{1,2}|\d{4,})\b|\b0\.")


def read_plain(
    lines: Iterator[str], head: list[Row], header: Header, separator: str, expected_rows: int
) -> tuple[TextRows, np.ndarray] | None:
    """The leading columns as text and the others as rows x columns floats, if they are plain."""
    width = len(header.names)
    rows = [r.cells for r in head if r.line >= header.first_data_line and len(r.cells) == width]
    lead = _text_columns(header.names, rows)
    if lead == width or not all(header.names[lead:]):
        return None
    types: list[type] = [np.uint32]
    if separator == "," or any(_NO_THOUSANDS_POINT.search(" ".join(r[lead:])) for r in rows):
        types.append(np.float64)

    values = np.empty((expected_rows * 3 // 2, width - lead))  # untouched rows take no memory
    texts, numbered, line, filled = [], [], header.first_data_line, 0
    while block := list(islice(lines, max(1, _BLOCK_CELLS // width))):
        kept = [i for i, text in enumerate(block) if text != "\n"]
        if kept:
            parsed = _parse([block[i] for i in kept], separator, lead, width, types)
            if parsed is None:
                return None
            values = _with_room(values, filled, len(kept))
            texts.append(parsed[0])
            values[filled : filled + len(kept)] = parsed[1]
            numbered.append(line + np.array(kept))
        line, filled = line + len(block), filled + len(kept)
    if not filled:
        return None
    return TextRows(pa.concat_tables(texts), np.concatenate(numbered)), values[:filled]


def _text_columns(names: list[str], rows: list[list[str]]) -> int:
    """How many columns on the left hold names or annotation, judged by the first rows."""
    headings = names[:_MOST_TEXT_COLUMNS]
    worded = [
        j
        for j, annotating in enumerate(gene_annotation(headings))
        if annotating or heads_names(names[j]) or not all(_PLAIN.fullmatch(r[j]) for r in rows)
    ]
    return max(worded, default=0) + 1


def _with_room(values: np.ndarray, filled: int, more: int) -> np.ndarray:
    if filled + more <= len(values):
        return values
    larger = np.empty((2 * (filled + more), values.shape[1]))
    larger[:filled] = values[:filled]
    return larger


def _parse(
    lines: list[str], separator: str, lead: int, width: int, types: list[type]
) -> tuple[pa.Table, np.ndarray] | None:
    """Try the first of ``types``, and drop it for good if it fails: whole numbers parse faster."""
    if any(is_padded(line, separator) for line in lines):
        return None
    while types:
        record = np.dtype([("text", object, (lead,)), ("values", types[0], (width - lead,))])
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("error")  # NumPy before 2.3 only warns as it cuts 1.5 to 1
                rows = np.loadtxt(
                    lines, record, comments=None, delimiter=separator, quotechar='"', ndmin=1
                )
        except (ValueError, Warning):
            del types[0]
            continue
        text = pa.table({str(j): pa.array(rows["text"][:, j], pa.string()) for j in range(lead)})
        return (text, rows["values"]) if is_regular(text, lines) else None
    return None
