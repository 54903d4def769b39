"""An open text file or sheet, whose first lines show its format and its dialect."""

from itertools import dropwhile, tee
from os import PathLike
from pathlib import Path

from factorome.io.tables.text import (
    COMMENT_SIGNS,
    Lines,
    existing_path,
    not_text,
    read_lines,
    records,
    split,
    text_size,
    trimmed,
)
from factorome.io.tables.workbook import is_workbook, sheet_lines

_HEAD_LINES, _HEAD_CHARACTERS = 60, 400_000


class Source:
    """Numbered lines, to be read once. ``size`` is roughly their number of characters."""

    def __init__(self, path: Path, lines: Lines, size: int = 0) -> None:
        self.path, self.size, self.is_sheet = path, size, is_workbook(path)
        self._lines = lines

    @classmethod
    def open(
        cls,
        path: str | PathLike[str],
        encoding: str | None = None,
        sheet: str | None = None,
        sheet_option: str = "sheet",
    ) -> "Source":
        """Open a text file, which may be gzipped, or a sheet of a workbook."""
        file = existing_path(path)
        if is_workbook(file):
            return cls(file, enumerate(sheet_lines(file, sheet, sheet_option), 1))
        source = cls(file, enumerate(read_lines(file, encoding), 1))
        if any("\0" in text for _, text in source.head()):
            raise not_text(file, encoding)
        source.size = text_size(file)
        return source

    def peek(self, start: int = 0) -> Lines:
        """The lines from ``start`` on, which can be read again."""
        self._lines, ahead = tee(self._lines)
        return dropwhile(lambda line: line[0] < start, ahead)

    def head(self, start: int = 0) -> list[tuple[int, str]]:
        """The lines from ``start`` on, until enough of them are neither blank nor comments."""
        head, content, size = [], 0, 0
        for line, text in self.peek(start):
            head.append((line, text))
            if is_content(text):
                content, size = content + 1, size + len(text)
            if content == _HEAD_LINES or (content > 8 and size > _HEAD_CHARACTERS):
                break
        return head

    def content(self) -> list[str]:
        """The first lines that are neither blank nor comments."""
        return [text for _, text in self.head() if is_content(text)]

    def lines(self, start: int = 0) -> Lines:
        """The lines from ``start`` on, for the last time."""
        return dropwhile(lambda line: line[0] < start, self._lines)

    def rows(self, separator: str) -> list[list[str]]:
        """The cells of each record that holds any, for files whose rows differ in length."""
        found = records(self.peek(), separator, self.path)
        return [cells for _, text in found if (cells := trimmed(split(text, separator)))]


def is_content(text: str) -> bool:
    """Whether a line is neither blank nor a comment."""
    return bool(text.strip()) and not text.lstrip('"').startswith(COMMENT_SIGNS)
