"""Join a sample table to the data by name."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from os import PathLike
from pathlib import PureWindowsPath
from typing import Any, TypeAlias
from unicodedata import normalize

import numpy as np
import pandas as pd

from factorome.io.losses import record_dropped
from factorome.io.tables.cells import Cells, parse
from factorome.io.tables.covariates import typed_columns
from factorome.io.tables.names import (
    heads_names,
    heads_samples,
    is_file_name,
    plain,
    sample_of_file,
)
from factorome.io.tables.source import Source
from factorome.model.errors import InputError, name_some
from factorome.model.expression import dropped_table, join_dropped
from factorome.model.mentions import Option, Phrase, Setting

TableSource: TypeAlias = str | PathLike[str] | pd.DataFrame
_INDEX = -1
_TRANSPOSE = Phrase(
    "Transpose the data with `.T`, so that samples are rows",
    r="Transpose the data with `t()`, so that genes are rows",
    shell="Transpose the data, and save them again",
)
_OF_A_LANE = re.compile(r"(lane|run|flowcell|fastq|md5)\w*")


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


def _leading_name(file: str, keys: set[str]) -> str:
    """The longest key that a file's name starts with: ``12`` for ``12_S3_L001.bam``."""
    name = PureWindowsPath(file).name if is_file_name(file) else ""
    starts = (name[: mark.start()] for mark in re.finditer(r"[._-]", name))
    return max(keys.intersection(starts), key=len, default=file)


def _as_written(name: str) -> str:
    return normalize("NFC", name.strip())


# How a name in the sample table and a name in the data are spelt before they are compared.
# None stands for the longest name in the table with which the data's name starts.
_SPELLINGS: tuple[tuple[Callable[[str], str], Callable[[str], str] | None], ...] = (
    (_as_written, _as_written),
    (sample_of_file, sample_of_file),
    (_as_r_name, str),
    (str.casefold, str.casefold),
    (_as_written, None),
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

    ``among`` is a mask of the rows in which names are looked for, and ``name_column`` the heading
    of their column; by default, any.
    """

    frame: pd.DataFrame
    cells: Cells | None = None
    decimal: str | None = None
    name_column: str | None = None
    among: np.ndarray | None = None

    @classmethod
    def of(
        cls,
        source: "TableSource | SampleTable",
        *,
        encoding: str | None = None,
        sheet: str | None = None,
        decimal: str | None = None,
        name_column: str | None = None,
    ) -> "SampleTable":
        """Take a DataFrame, or read a text or spreadsheet file."""
        if isinstance(source, SampleTable):
            return source
        if isinstance(source, pd.DataFrame):
            frame = source.reset_index() if isinstance(source.index, pd.MultiIndex) else source
            return cls(frame, name_column=name_column)
        if not isinstance(source, str | PathLike):
            raise InputError(
                f"{Option('samples')} must be a file or a DataFrame, not {type(source).__name__}."
            )
        cells = parse(Source.open(source, encoding, sheet, "samples_sheet"))
        return cls(cells.to_frame(), cells, decimal, name_column)

    @property
    def label(self) -> str:
        """How messages name the table."""
        return f"the sample table {self.cells.path.name}" if self.cells else "the sample table"

    def match(self, names: Sequence[str] | pd.Index) -> Match:
        """Find the column that holds most of these names, spelt alike if possible."""
        best = Match(_INDEX, np.full(len(names), -1), pd.Series([], dtype=object))
        for found in self._matches(names, self._name_columns()):
            best = max(best, found, key=lambda match: match.share)
            if best.share == 1:
                break
        return best

    def is_used_up_by(self, names: Sequence[str]) -> bool:
        """Whether the table lists no sample besides these."""
        match = self.match(names)
        return bool(match.keys.isin(["", *match.keys[match.rows]]).all())

    def _matches(
        self, names: Sequence[str] | pd.Index, columns: list[int], spellings: Any = _SPELLINGS
    ) -> Iterator[Match]:
        """Each column's match in each spelling that keeps the samples apart."""
        given, text = [str(name) for name in names], cache(self._text)
        for spell_key, spell_name in spellings:
            if spell_name is None and not any(map(is_file_name, given)):
                continue
            wanted = pd.Index([*map(spell_name or str, given)], dtype=object)
            for column in columns:
                keys = text(column) if self.among is None else text(column)[self.among]
                keys = keys.map({key: spell_key(key) for key in keys.unique()})
                first = keys[keys != ""].drop_duplicates()
                if spell_name is None:
                    wanted = pd.Index(map(partial(_leading_name, keys={*first}), given))
                if wanted.is_unique or wanted.nunique() == len({*given}):
                    rows = np.append(first.index, -1)[pd.Index(first).get_indexer(wanted)]
                    yield Match(column, rows, keys)

    def _name_columns(self) -> list[int]:
        """Where sample names might stand, the likeliest place first."""
        index, headings = self.frame.index, [str(heading) for heading in self.frame.columns]
        numbered = index.name is None and pd.api.types.is_integer_dtype(index)
        if self.name_column is None:
            return sorted(range(_INDEX + numbered, len(headings)), key=self._claim, reverse=True)
        if str(self.name_column) in headings:
            return [headings.index(str(self.name_column))]
        if str(self.name_column) == str(index.name or ""):
            return [_INDEX]
        raise InputError(
            f"There is no column {self.name_column!r} in {self.label} for "
            f"{Setting('samples_column')}. Its columns: {name_some(headings, 12)}."
        )

    def _claim(self, column: int) -> tuple[bool, ...]:
        """The signs that a column names the samples. Numbers that come first may count rows."""
        heading = self._heading(column)
        leads = column <= 0 and not all(map(str.isdigit, self._text(column, slice(100))))
        headed = heads_samples(heading) and plain(heading).startswith("sample")
        return leads and column == _INDEX, headed, heads_names(heading), leads

    def _heading(self, column: int) -> str:
        heading = str(self.frame.index.name or "" if column < 0 else self.frame.columns[column])
        return "" if heading in ("X", "...1", "Unnamed: 0") else heading

    def _text(self, column: int, rows: slice = slice(None)) -> pd.Series:
        return text_of(self.frame.index[rows] if column < 0 else self.frame.iloc[rows, column])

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
        self._refuse_rival(match, names)
        for column, samples in self._differences(match).items():
            if not self._is_of_a_lane(column):
                raise InputError(
                    f"These samples have several rows that differ in {self._heading(column)!r} "
                    f"in {self.label}: {name_some(samples)}. Keep one row for each."
                )

    def _refuse_rival(self, match: Match, names: Sequence[str] | pd.Index) -> None:
        """Refuse if another column, as likely to name the samples, would join them otherwise."""
        claim = self._claim(match.column)
        rivals = [j for j in self._name_columns() if j != match.column and self._claim(j) >= claim]
        for other in self._matches(names, rivals, _SPELLINGS[:1]):
            differs = ((other.rows >= 0) & (other.rows != match.rows)).any()
            if differs and other.share > 0.5 and other.keys.is_unique:
                headings = [self._heading(found.column) for found in (match, other)]
                both = [repr(heading) if heading else "the unnamed one" for heading in headings]
                raise InputError(
                    f"Two columns of {self.label}, {' and '.join(both)}, could name the samples "
                    f"({name_some(names, 3)}), and they disagree. Head the right one 'sample', or "
                    f"name it with {Setting('samples_column')}."
                )

    def _differences(self, match: Match) -> dict[int, pd.Index]:
        """For each column in which the rows of one sample differ: those samples."""
        keys = match.keys[match.keys.isin(match.keys[match.rows])]
        keys = keys[keys.duplicated(keep=False)]
        columns = [j for j in range(self.frame.shape[1]) if j != match.column and len(keys)]
        counts = {j: self._text(j)[keys.index].groupby(keys).nunique() for j in columns}
        return {j: count.index[count > 1] for j, count in counts.items() if count.max() > 1}

    def _is_of_a_lane(self, column: int) -> bool:
        """Whether a column describes one sequencing run or file, of which a sample has several."""
        text, heading = self._text(column), self._heading(column)
        numbers_rows = not heading and text.str.isdigit().all()
        of_files = all(map(is_file_name, text[text != ""]))
        return bool(numbers_rows or of_files or _OF_A_LANE.fullmatch(plain(heading)))

    def annotations(self, matches: Sequence[Match]) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The matched rows without their names, and the list of what the join leaves out."""
        rows, names = np.concatenate([m.rows for m in matches]), self._text(matches[0].column)
        lanes = sorted({column for match in matches for column in self._differences(match)})
        columns = [j for j in range(self.frame.shape[1]) if j not in (matches[0].column, *lanes)]
        unused = names[~names.isin(names[rows]) & (names != "")]
        dropped = [
            dropped_table("sample table row", unused, "not in the data"),
            dropped_table("sample table column", map(self._heading, lanes), "differs by lane"),
        ]
        if self.cells is None:
            return self.frame.iloc[rows, columns].rename(columns=str), join_dropped(dropped)
        columns = [j for j in columns if self.cells.names[j] or j > 0]
        table = typed_columns(self.cells.rows(rows), columns, decimal=self.decimal, doubt_text=True)
        return table, join_dropped(dropped)


def attach_samples(data: Any, samples: TableSource | SampleTable) -> None:
    """Add a sample table's columns to ``data.obs`` in place, matching samples by name.

    The names may stand in the table's index or in any column. A sample with no row is refused;
    rows of other samples are listed as left out. A column replaces one of the same name.
    """
    table = SampleTable.of(samples)
    match = table.match(data.obs_names)
    if match.share < 1 and table.match(data.var_names).share > max(match.share, 0.5):
        raise InputError(
            f"The samples of {table.label} are where the data's genes should be "
            f"({name_some(data.var_names, 3)}). {_TRANSPOSE}."
        )
    table.require(match, data.obs_names)
    columns, dropped = table.annotations([match])
    add_annotations(data, columns)
    record_dropped(data, dropped)


def add_annotations(data: Any, columns: pd.DataFrame) -> None:
    """Add columns that are in the order of the samples to ``data.obs``, in place."""
    table = data.obs.copy()
    for name, values in columns.items():
        table[name] = values.array
    data.obs = table
