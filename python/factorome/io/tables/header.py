"""Find a table's header among the titles and comments that may stand above it."""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from statistics import median_low
from typing import NamedTuple

from factorome.io.tables.text import COMMENT_SIGNS, Row
from factorome.model.errors import InputError

_NAME_HEADING = re.compile(
    r"((ensembl|entrez|hgnc|mgi|external|ncbi)?"
    r"(gene|feature|probe|probeset|transcript|target|tracking|locus|otu|orthogroup|protein|peak"
    r"|sample|cell|barcode|library|run|row)?(id|idref|name|symbol|tag)?s?)"
)


@dataclass(frozen=True)
class Header:
    """Column names, and where the rows below them start.

    ``names`` has an entry, perhaps empty, for every cell of a usual row. A row with fewer than
    ``needed`` cells is incomplete.
    """

    names: list[str]
    needed: int
    line: int
    first_data_line: int


class _UsualRow(NamedTuple):
    used: int  # cells up to the last column that holds anything
    filled: int  # cells that hold anything
    example: list[str]


def plain(heading: str) -> str:
    """A heading without case, spaces or punctuation: ``Gene ID`` and ``gene_id`` are one."""
    return re.sub(r"[\W_]", "", heading.casefold())


def heads_names(heading: str) -> bool:
    """Whether a heading such as ``gene_id`` or ``Sample`` announces a column of names."""
    return len(plain(heading)) > 1 and _NAME_HEADING.fullmatch(plain(heading)) is not None


def trimmed(cells: list[str]) -> list[str]:
    """The cells up to the last that holds anything."""
    end = len(cells)
    while end and not cells[end - 1]:
        end -= 1
    return cells[:end]


def is_comment(row: Row) -> bool:
    """Whether a row that holds anything starts with a comment sign or a code fence."""
    return row.cells[0].startswith(COMMENT_SIGNS)


def find_header(head: list[Row], path: Path, line: int | None) -> Header:
    """Find the header in a file's first rows, or take it from ``line`` (0: there is none)."""
    rows = [row for row in head if any(row.cells) and row.line >= (line or 0)]
    if not rows:
        where = f" from line {line} on" if line else ""
        raise InputError(f"{path.name} is empty{where}. Check the step that wrote it.")
    content = [row for row in rows if not is_comment(row)] or rows
    body = content[len(content) // 2 :]
    width = Counter(len(row.cells) for row in body).most_common(1)[0][0]
    used = max(len(trimmed(row.cells)) for row in body if len(row.cells) == width)
    filled = median_low(sum(map(bool, row.cells)) for row in body)
    usual = _UsualRow(used, filled, body[-1].cells)

    at = 0
    while not line and at < len(rows) - 1 and _is_title(rows[at], rows[at + 1], usual, line):
        at += 1
    row = rows[at]
    if line == 0:
        return Header([""] * width, used, 0, row.line)
    names = [row.cells[0].lstrip("# "), *row.cells[1:]]
    if len(names) == used - 1 and names[0] and not _lost_last_name(names, body):
        names.insert(0, "")
    names = trimmed(names)
    below = next((other.line for other in head if other.line > row.line), row.line + 1)
    return Header(names + [""] * (width - len(names)), len(names), row.line, below)


def _has_number(cells: list[str]) -> bool:
    return any(re.fullmatch(r"[-+\d.,]+([eE][-+]?\d+)?|NA|NaN", cell) for cell in cells)


def _is_header_like(cells: list[str], example: list[str]) -> bool:
    over_numbers = all(cells[1:]) and _has_number(example[1:]) and not _has_number(cells[1:])
    return not cells[0] or heads_names(cells[0]) or over_numbers


def _lost_last_name(names: list[str], body: list[Row]) -> bool:
    """Whether a short header, once shifted, would put a heading such as ``gene`` over numbers."""
    cells = body[-1].cells
    over_number = _has_number(cells[1:2])
    numbered = all(row.cells[0].isdigit() for row in body)
    return heads_names(names[0]) and over_number and not numbered


def _is_title(row: Row, below: Row, usual: _UsualRow, line: int | None) -> bool:
    """Whether a row is prose above the table."""
    used, filled, example = usual
    first = row.cells[0]
    named = sum(map(bool, row.cells[1:])) + 1
    if is_comment(row):
        # A header may start with the comment sign, as in ``#gene``.
        label = re.fullmatch(r"#[^\s:]*", first) or heads_names(first)
        last = not is_comment(below) and not heads_names(below.cells[0])
        return line == 0 or not (label and last and named == used > 1)
    if first.casefold().startswith("sep="):
        return True
    if line != 0 and named == len(row.cells) == used - 1:
        # write.table leaves out the heading of the row names.
        adjoins = below.line == row.line + 1 and len(below.cells) >= used
        prose = named == 1 and " " in first
        return prose or not adjoins or _is_header_like(below.cells, example)
    if named == 1 or not first:
        return named < min(used, max(filled, 2)) and named <= max(2, filled // 2 + 1)
    return named < filled and named <= max(2, filled // 2) and not heads_names(first)
