"""Join a sample table to the data by name."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Any, TypeAlias
from unicodedata import normalize

import numpy as np
import pandas as pd

from factorome.io.losses import record_dropped
from factorome.io.tables.cells import Cells, read_cells
from factorome.io.tables.covariates import typed_columns
from factorome.io.tables.header import heads_names
from factorome.io.tables.names import sample_of_file
from factorome.io.tables.text import existing_path
from factorome.model.errors import InputError, name_some
from factorome.model.expression import dropped_table
from factorome.model.mentions import Option

TableSource: TypeAlias = str | PathLike[str] | pd.DataFrame
_INDEX = -1


def text_of(values: pd.Series | pd.Index) -> pd.Series:
    """Names from a DataFrame as text, by position: ``7.0`` is ``"7"``, and a missing one ``""``."""
    text = [
        f"{value:.0f}" if isinstance(value, float) and value.is_integer() else str(value)
        for value in values
    ]
    return pd.Series(text, dtype=object).mask(np.asarray(pd.isna(values)), "")


def _as_r_name(name: str) -> str:
    """The name as R's ``read.table`` rewrites it in a header: ``1-a`` becomes ``X1.a``."""
    return re.sub(r"[^\w.]", ".", name if re.match(r"[^\W\d_]|\.(?!\d)", name) else f"X{name}")


def _as_written(name: str) -> str:
    return normalize("NFC", name.strip())


# How a name in the sample table and a name in the data are spelt before they are compared.
_SPELLINGS: tuple[tuple[Callable[[str], str], Callable[[str], str]], ...] = (
    (_as_written, _as_written),
    (sample_of_file, sample_of_file),
    (_as_r_name, str),
    (str.casefold, str.casefold),
)


@dataclass(frozen=True)
class Match:
    """The table's column of sample names, and each sample's row in it (-1 if it has none)."""

    column: int
    rows: np.ndarray
    keys: pd.Series

    @property
    def share(self) -> float:
        """The fraction of the samples that have a row."""
        return float(np.mean(self.rows >= 0)) if len(self.rows) else 0.0


@dataclass(frozen=True)
class SampleTable:
    """A sample table as given. A file's columns get their types once its rows are chosen.

    ``among`` is a mask of the rows in which names are looked for; by default, all.
    """

    frame: pd.DataFrame
    cells: Cells | None = None
    decimal: str | None = None
    among: np.ndarray | None = None

    @classmethod
    def of(
        cls,
        source: "TableSource | SampleTable",
        *,
        encoding: str | None = None,
        sheet: str | None = None,
        decimal: str | None = None,
    ) -> "SampleTable":
        """Take a DataFrame, or read a text or spreadsheet file."""
        if isinstance(source, SampleTable):
            return source
        if isinstance(source, pd.DataFrame):
            return cls(source.reset_index() if isinstance(source.index, pd.MultiIndex) else source)
        if not isinstance(source, str | PathLike):
            raise InputError(
                f"{Option('samples')} must be a file or a DataFrame, not {type(source).__name__}."
            )
        path = existing_path(source)
        cells = read_cells(path, encoding=encoding, sheet=sheet, sheet_option="samples_sheet")
        return cls(cells.to_frame(), cells, decimal)

    @property
    def label(self) -> str:
        """How messages name the table."""
        return f"the sample table {self.cells.path.name}" if self.cells else "the sample table"

    def match(self, names: Sequence[str] | pd.Index) -> Match:
        """Find the column that holds most of these names."""
        columns = {column: self._text(column) for column in self._name_columns()}
        best = Match(_INDEX, np.full(len(names), -1), pd.Series([], dtype=object))
        for spell_key, spell_name in _SPELLINGS:
            wanted = pd.Index([spell_name(str(name)) for name in names], dtype=object)
            if wanted.nunique() < len(set(names)):
                continue
            for column, text in columns.items():
                keys = text if self.among is None else text[self.among]
                keys = keys.map({key: spell_key(key) for key in keys.unique()})
                first = keys[keys != ""].drop_duplicates()
                rows = np.append(first.index, -1)[pd.Index(first).get_indexer(wanted)]
                if (found := Match(column, rows, keys)).share > best.share:
                    best = found
                if best.share == 1:
                    return best
        return best

    def _name_columns(self) -> list[int]:
        """Where sample names might stand, the likeliest place first."""
        headings = [str(heading) for heading in self.frame.columns]
        columns = sorted(range(len(headings)), key=lambda j: not heads_names(headings[j]))
        index = self.frame.index
        if index.name is None and pd.api.types.is_integer_dtype(index):
            return columns
        return [_INDEX, *columns]

    def _text(self, column: int) -> pd.Series:
        return text_of(self.frame.index if column == _INDEX else self.frame.iloc[:, column])

    def require(self, match: Match, names: Sequence[str] | pd.Index, advice: str = "") -> None:
        """Refuse samples that have no row, or several rows that differ."""
        absent = [name for name, row in zip(names, match.rows, strict=True) if row < 0]
        if len(absent) == len(names):
            listed = [name_some(self._text(j), 3) for j in self._name_columns()[:1]]
            raise InputError(
                f"No sample of the data ({name_some(names, 3)}) is named in {self.label} "
                f"({''.join(listed)}). Spell the names alike in both."
            )
        if absent:
            raise InputError(
                f"These samples have no row in {self.label}: {name_some(absent)}. "
                f"Add them to it, or correct their spelling.{advice}"
            )
        keys = match.keys[match.keys.isin(match.keys[match.rows])]
        repeated = keys[keys.duplicated(keep=False)]
        differing = repeated[~self.frame.iloc[repeated.index].astype(str).duplicated().to_numpy()]
        if differing.duplicated().any():
            raise InputError(
                f"These samples have several rows that differ in {self.label}: "
                f"{name_some(differing[differing.duplicated()].unique())}. Keep one row for each."
            )

    def annotations(self, rows: np.ndarray, name_column: int) -> pd.DataFrame:
        """These rows, without the column of sample names."""
        columns = [j for j in range(self.frame.shape[1]) if j != name_column]
        if self.cells is None:
            return self.frame.iloc[rows, columns].rename(columns=str)
        columns = [j for j in columns if self.cells.names[j] or j > 0]
        cells = self.cells.rows(rows)
        return typed_columns(cells, columns, decimal=self.decimal, doubt_text=True)

    def unused(self, rows: np.ndarray, name_column: int) -> pd.DataFrame:
        """List the rows that name no sample of the data."""
        names = self._text(name_column)
        unused = names[~names.isin(names[rows]) & (names != "")]
        return dropped_table("sample table row", unused, "not in the data")


def attach_samples(data: Any, samples: TableSource | SampleTable) -> None:
    """Add a sample table's columns to ``data.obs`` in place, matching samples by name.

    The names may stand in the table's index or in any column. A sample with no row is refused;
    rows of other samples are listed as left out. A column replaces one of the same name.
    """
    table = SampleTable.of(samples)
    match = table.match(data.obs_names)
    table.require(match, data.obs_names)
    add_annotations(data, table.annotations(match.rows, match.column))
    record_dropped(data, table.unused(match.rows, match.column))


def add_annotations(data: Any, columns: pd.DataFrame) -> None:
    """Add columns that are in the order of the samples to ``data.obs``, in place."""
    table = data.obs.copy()
    for name, values in columns.items():
        table[name] = values.array
    data.obs = table
