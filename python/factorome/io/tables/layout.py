"""Work out where an expression table keeps its genes and its samples."""

from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from factorome.io.tables.cells import Cells
from factorome.io.tables.header import heads_names, plain
from factorome.io.tables.names import (
    gene_annotation,
    heads_genes,
    heads_samples,
    samples_of_headings,
)
from factorome.io.tables.numbers import is_number, is_text
from factorome.io.tables.sample_table import SampleTable
from factorome.model.errors import InputError, name_some
from factorome.model.mentions import Setting

LAYOUTS = ("genes_in_rows", "genes_in_columns", "long")
_WIDEST_LONG_TABLE = 40


@dataclass(frozen=True)
class TableLayout:
    """``name_column`` names the rows, or a long table's genes. ``ignored`` are row numbers."""

    kind: str
    name_column: int
    sample_column: int | None = None
    ignored: tuple[int, ...] = ()


def column_named(cells: Cells, name: str, option: str) -> int:
    """The position of the column that an option names."""
    if str(name) not in cells.names:
        raise InputError(
            f"{cells.path.name} has no column {name!r} for {option}=. "
            f"Its columns: {name_some(cells.names, 12)}."
        )
    return cells.names.index(str(name))


def find_layout(
    cells: Cells, samples: SampleTable | None, kind: str | None, id_column: str | None
) -> TableLayout:
    """Let the sample table tell the layouts apart; without one, go by the headings."""
    if len(cells.names) < 2:
        raise InputError(
            f"{cells.path.name} has one column, so it is no table of genes and samples. If its "
            f"cells are separated in an unusual way, give {Setting('separator')}."
        )
    ignored = (0,) if _numbers_rows(cells) else ()
    columns = [j for j in range(len(cells.names)) if j not in ignored]
    chosen = None if id_column is None else column_named(cells, id_column, "id_column")
    in_header = samples.match(samples_of_headings(cells.names[1:])).share if samples else 0.0
    may_be_long = kind == "long" or (kind is None and in_header < 0.5)
    if may_be_long and (long := _long_layout(cells, columns, chosen, samples, certain=bool(kind))):
        return TableLayout("long", *long, ignored)
    if samples and kind != "genes_in_rows" and (kind or in_header < 0.5):
        candidates = [chosen] if chosen is not None else _name_columns(cells, columns)
        shares = [samples.match(cells.text(j).tolist()).share for j in candidates]
        if max(shares) > (0 if kind else max(in_header, 0.1)):
            return TableLayout(
                "genes_in_columns", candidates[int(np.argmax(shares))], None, ignored
            )
    name_column = _name_column(cells, columns) if chosen is None else chosen
    return TableLayout(kind or "genes_in_rows", name_column, None, ignored)


def _numbers_rows(cells: Cells) -> bool:
    """Whether the first column holds the row numbers that R and pandas write by default."""
    if plain(cells.names[0]) not in ("", "x", "unnamed0", "1") or len(cells.names) < 3:
        return False
    if not pc.all(pc.ascii_is_decimal(cells.stripped(0))).as_py():
        return False
    numbers = cells.text(0).astype(float)
    counting = numbers[0] <= 1 and bool((np.diff(numbers) == 1).all())
    second = cells.names[1]
    names_follow = heads_names(second) and not plain(second).endswith(("symbol", "name"))
    return names_follow or (counting and (heads_names(second) or is_text(cells, 1)))


def _name_columns(cells: Cells, columns: list[int]) -> list[int]:
    """The first column, and any other that may hold the rows' names."""
    ends = dict.fromkeys(columns[1:_WIDEST_LONG_TABLE] + columns[-_WIDEST_LONG_TABLE:])
    named = [j for j in ends if heads_names(cells.names[j]) or is_text(cells, j)]
    return list(dict.fromkeys([columns[0], *named]))


def _name_column(cells: Cells, columns: list[int]) -> int:
    """The first column, unless it holds something else and another is headed as names."""
    first = columns[0]
    heading = cells.names[first]
    if not heading or heads_names(heading) or plain(heading).endswith(("id", "entrez")):
        return first
    worded = is_text(cells, first)
    annotating = gene_annotation(cells.names[first : first + 1])[0]
    if worded and not annotating and not _repeats(cells, first):
        return first
    headed = [j for j in columns if heads_names(cells.names[j])]
    if headed:
        return min(headed, key=lambda j: plain(cells.names[j]).endswith(("symbol", "name")))
    if not annotating and not all(map(is_number, cells.text(first)[:1000])):
        return first
    raise InputError(
        f"The first column of {cells.path.name}, {heading!r}, holds values such as "
        f"{name_some(cells.text(first)[:3])}, so the gene names seem to be missing. Add them, or "
        f"name the column that holds them with {Setting('id_column')}."
    )


def _repeats(cells: Cells, column: int) -> bool:
    return _distinct(cells, column) <= 0.6 * len(cells.lines)


def _distinct(cells: Cells, column: int) -> int:
    return int(pc.count_distinct(cells.stripped(column)).as_py())


def _long_layout(
    cells: Cells,
    columns: list[int],
    gene_column: int | None,
    samples: SampleTable | None,
    *,
    certain: bool,
) -> tuple[int, int] | None:
    """The columns of genes and of samples, if each row holds one value."""
    if not certain and not 3 <= len(columns) <= _WIDEST_LONG_TABLE:
        return None
    named = _name_columns(cells, columns)
    shared = [j for j in columns if samples and cells.names[j] in samples.frame.columns]
    repeating = [
        j
        for j in dict.fromkeys(named + shared)
        if j != gene_column and (certain or _repeats(cells, j))
    ]
    sample_column = _sample_column(cells, repeating, samples)
    if sample_column is None and not certain:
        _refuse_unlabelled_long_table(cells, named[0] if gene_column is None else gene_column)
        return None
    if gene_column is None:
        others = [j for j in named if j != sample_column]
        gene_column = min(others, key=lambda j: not heads_genes(cells.names[j]), default=None)
    if sample_column is None:
        sample_column = next((j for j in columns if j != gene_column), None)
    if gene_column is not None and sample_column is not None:
        return gene_column, sample_column
    if certain:
        raise InputError(
            f"A long table needs columns of genes, samples and values, and {cells.path.name} has "
            f"{name_some(cells.names)}. Name the column of genes with {Setting('id_column')}."
        )
    return None


def _sample_column(cells: Cells, columns: list[int], samples: SampleTable | None) -> int | None:
    if samples and columns:
        columns = sorted(columns, key=lambda j: -_distinct(cells, j))  # samples before their groups
        shares = [samples.match(pc.unique(cells.stripped(j)).to_pylist()).share for j in columns]
        if max(shares) >= 0.5:
            return columns[int(np.argmax(shares))]
    melted = ("name", "variable") if "value" in map(plain, cells.names) else ()
    headed = [j for j in columns if heads_samples(cells.names[j])]
    return next(iter(headed + [j for j in columns if plain(cells.names[j]) in melted]), None)


def _refuse_unlabelled_long_table(cells: Cells, column: int) -> None:
    """Refuse if names recur, each time with another combination of a few recurring labels."""
    if not _repeats(cells, column):
        return
    most = min(2 / _distinct(cells, column), 0.6) * len(cells.lines)
    labels = [j for j in range(len(cells.names)) if j != column and _distinct(cells, j) <= most]
    if len(set(zip(*map(cells.text, [column, *labels]), strict=True))) == len(cells.lines):
        raise InputError(
            f"{cells.path.name} looks like a long table, since each {cells.names[column]!r} has "
            "several rows, but which column names the samples is unclear. Call that column "
            f"'sample', or give a sample table, or give {Setting('layout', 'genes_in_rows')}."
        )
