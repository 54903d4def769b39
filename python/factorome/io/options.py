"""The options of :func:`factorome.read`, as its readers take them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from factorome.io.tables.cells import Cells, parse
from factorome.io.tables.source import Source


class ReadOptions(NamedTuple):
    """Each default means that the user gave nothing."""

    layout: str | None = None
    id_column: str | None = None
    annotation: Sequence[str] = ()
    header: int | None = None
    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    strand: str | None = None
    transcripts: Any = None
    correct_length: bool = True
    raw: bool = False
    backed: bool = False

    def given(self) -> list[str]:
        """The names of the options that differ from their defaults."""
        defaults = self._field_defaults
        return [name for name, value in self._asdict().items() if value is not defaults[name]]

    def open(self, path: Path) -> Source:
        """Open a file of values."""
        return Source.open(path, self.encoding, self.sheet)

    def parse(self, source: Source, header: int | None = None) -> Cells:
        """Parse a table. ``header`` is the line that its format gives, unless the user gave one."""
        return parse(source, self.separator, self.header or header, True, self.decimal)
