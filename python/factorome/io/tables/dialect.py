"""Settle from a table's first lines how it is written: its separator and its header."""

import re
from collections import Counter
from itertools import islice
from statistics import median_low
from typing import NamedTuple

import numpy as np

from factorome.io.tables.gaps import MISSING
from factorome.io.tables.names import gene_annotation, heads_names
from factorome.io.tables.source import Source, is_content
from factorome.io.tables.text import COMMENT_SIGNS, records, split, trimmed
from factorome.model.errors import InputError
from factorome.model.mentions import Setting

SEPARATORS = {",": "commas", "\t": "tabs", ";": "semicolons", "|": "bars", " ": "spaces"}
_DETECTED_CHARACTERS = 16_000
Rows = list[list[str]]


class Dialect(NamedTuple):
    """``names`` has an entry, perhaps empty, for each cell of a row. ``header`` is 0 for none.

    After ``n_text`` columns the first rows hold plain numbers, whose mark is ``decimal``. Where
    that is empty the mark is in doubt, and only whole numbers are plain.
    ``n_text`` is 0 if unknown.
    """

    separator: str
    names: list[str]
    header: int
    first_row: int
    n_text: int = 0
    decimal: str = ""

    def __str__(self) -> str:
        between = SEPARATORS.get(self.separator, repr(self.separator))
        header = f"the header on line {self.header}" if self.header else "no header"
        return f"{between} between cells, {header}"


def find_separator(source: Source, given: str | None, start: int = 0) -> str:
    """Check the separator that the user gave, or let CleverCSV find it."""
    if source.is_sheet or given in ("\\t", "tab"):
        return "\t"
    if given is not None:
        if len(given) != 1 or not given.isascii() or given in '"\r\n':
            raise InputError(
                f"{Setting('separator')} must be one character such as ';', not {given!r}."
            )
        return given

    from clevercsv import Detector

    sample = [text for _, text in source.head(start) if is_content(text)]
    while len(sample) > 4 and sum(map(len, sample[:-1])) > _DETECTED_CHARACTERS:
        sample.pop()
    found = Detector().detect("\n".join(sample) + "\n", delimiters=list(SEPARATORS))
    if found is None or found.delimiter not in (*SEPARATORS, ""):
        raise InputError(
            f"The separator between the cells of {source.path.name} is unclear. If it is a table, "
            f"give {Setting('separator')} (such as ',', ';' or 'tab')."
        )
    return found.delimiter or "\t"


def find_dialect(source: Source, separator: str | None, header: int | None) -> Dialect:
    """``header`` is the header's line. With 0, a row is one only if it starts like ``gene_id``."""
    separator = find_separator(source, separator, header or 0)
    head = islice(
        records(source.peek(header or 0), separator, source.path), len(source.head(header or 0))
    )
    found = {line: cells for line, text in head if any(cells := split(text, separator))}
    if not found:
        where = f" from line {header} on" if header else ""
        raise InputError(f"{source.path.name} is empty{where}. Check the step that wrote it.")
    lines, rows = list(found), list(found.values())
    content = [row for row in rows if not row[0].startswith(COMMENT_SIGNS)] or rows
    body = content[len(content) // 2 :]
    width = Counter(map(len, body)).most_common(1)[0][0]
    body = [trimmed(row) for row in body if len(row) == width]

    at = 0
    while not header and at < len(rows) - 1:
        below = rows[at + 1] if lines[at + 1] == lines[at] + 1 else None
        if not _is_title(rows[at], below, rows[at + 1][0], body):
            break
        at += 1
    names = [rows[at][0].lstrip("# "), *rows[at][1:]]
    if header == 0 and names[0] and not heads_names(names[0]):
        return Dialect(separator, [""] * width, 0, lines[at])
    if len(names) == max(map(len, body)) - 1 and names[0] and not _lost_last_name(names, body):
        names.insert(0, "")
    names = trimmed(names)
    first_row = lines[at + 1] if at + 1 < len(lines) else lines[at] + 1
    names += [""] * (width - len(names))
    whole = [row for row in rows[at + 1 :] if len(row) == len(names)]
    return Dialect(separator, names, lines[at], first_row, *_numbers(names, whole, separator))


def _numbers(names: list[str], rows: Rows, separator: str) -> tuple[int, str]:
    """Where the plain numbers start, and their mark, if it is surely a decimal one."""
    marks = "." if separator == "," else ".,"
    starts = {mark: _first_plain_column(names, rows, mark) for mark in marks}
    for mark in sorted(marks, key=starts.__getitem__):
        sure = re.compile(rf"[{mark}](\d{{1,2}}|\d{{4,}})\b|\b0[{mark}]")
        if separator == "," or any(sure.search(" ".join(row[starts[mark] :])) for row in rows):
            return starts[mark], mark
    return starts["."], ""


def _first_plain_column(names: list[str], rows: Rows, mark: str) -> int:
    """From here on each column holds plain numbers, perhaps with gaps among them."""
    textual = np.array(gene_annotation(names)) | [not name or heads_names(name) for name in names]
    is_plain = re.compile(rf"[-+{mark}\deE]+").fullmatch
    for j in reversed(range(1, len(names))):
        given = {row[j] for row in rows}.difference(MISSING)
        if textual[j] or (rows and not given) or not all(map(is_plain, given)):
            return j + 1
    return 1


def _is_title(row: list[str], adjoining: list[str] | None, next_name: str, body: Rows) -> bool:
    """Whether a row is prose above the table: it fills few of the columns that the body fills."""
    width, named = max(map(len, body)), 1 + sum(map(bool, row[1:]))
    if row[0].startswith(COMMENT_SIGNS):  # but a header may start so, as in #gene
        label = re.fullmatch(r"#[^\s:]*", row[0]) or heads_names(row[0])
        last = not next_name.startswith(COMMENT_SIGNS) and not heads_names(next_name)
        return not (label and last and named == width > 1)
    if row[0].casefold().startswith("sep="):
        return True
    if named == len(row) == width - 1:  # write.table leaves out the heading of the row names
        if adjoining is None or len(adjoining) < width or (named == 1 and " " in row[0]):
            return True
        words = all(adjoining[1:]) and not _has_number(adjoining[1:])
        return not next_name or heads_names(next_name) or (words and _has_number(body[-1][1:]))
    filled = max(median_low(sum(map(bool, cells)) for cells in body), min(width, 2))
    few = named < filled and named <= max(2, filled // 2 + (not row[0]))
    return few and (named == 1 or not heads_names(row[0]))


def _lost_last_name(names: list[str], body: Rows) -> bool:
    """Whether a short header, once shifted, would put a heading such as ``gene`` over numbers."""
    numbered = all(row[0].isdigit() for row in body)
    return heads_names(names[0]) and _has_number(body[-1][1:2]) and not numbered


def _has_number(cells: list[str]) -> bool:
    return any(re.fullmatch(r"[-+\d.,]+([eE][-+]?\d+)?|NA|NaN", cell) for cell in cells)
