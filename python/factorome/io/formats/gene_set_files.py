"""Read gene sets from whatever holds them."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import dropwhile
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from factorome.genes.set_tables import (
    lists_sets_in_columns,
    names_a_column,
    names_both_columns,
    sets_from_table,
)
from factorome.genes.sets import GeneSets, name_sets
from factorome.io.formats.enrichr import cached_library, names_a_library
from factorome.model.errors import InputError
from factorome.model.mentions import Option, Setting

_MARK = re.compile(r"(?P<member>1([.,]0*)?(e\+?0+)?|true)|0([.,]0*)?(e\+?0+)?|false", re.IGNORECASE)
_LAYOUTS = ("sets_in_rows", "sets_in_columns")

Rows = list[list[str]]


def read_gene_sets(
    source: Any,
    *,
    organism: str = "human",
    layout: str | None = None,
    separator: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> GeneSets:
    r"""Read one library of gene sets, or several.

    Parameters
    ----------
    source
        A file (GMT, GMX, a table with a row for each set and gene or a column for each set, a table
        of cluster markers, or a binary genes x sets matrix; plain, gzipped or a spreadsheet), such
        a table or matrix as a DataFrame, a mapping of name to genes, the name of an Enrichr
        library, or a list of any of these. An Enrichr library is downloaded once and cached;
        nothing else uses the network.
    organism
        Whose Enrichr libraries to use: human, mouse, fly, yeast, worm or fish.
    layout
        ``"sets_in_rows"`` or ``"sets_in_columns"``, for a file of gene lists that could be either.
    separator, encoding, sheet
        For a file: the character between cells if it is misjudged, the encoding if it is not
        UTF-8, and the sheet of a workbook that has several.

    Returns
    -------
    dict
        Each set's name and its distinct genes, in the order given. The second set of one name
        becomes ``"name (2)"``.

    Examples
    --------
    >>> import factorome as fo
    >>> from pathlib import Path
    >>> _ = Path("sets.gmt").write_text("interferon\t\tRSAD2\tIFIT1\tMX1")
    >>> list(fo.read_gene_sets("sets.gmt")["interferon"])
    ['RSAD2', 'IFIT1', 'MX1']
    """
    if layout not in (None, *_LAYOUTS):
        raise InputError(f"{Option('layout')} must be {' or '.join(_LAYOUTS)}, not {layout!r}.")
    options = {"layout": layout, "separator": separator, "encoding": encoding, "sheet": sheet}
    sets = name_sets(_entries(source, organism, options))
    if not any(sets.values()):
        raise InputError("The gene sets hold no genes.")
    return sets


def _entries(source: Any, organism: str, options: dict[str, Any]) -> Iterator[tuple[Any, Any]]:
    if isinstance(source, Mapping):
        yield from source.items()
    elif isinstance(source, pd.DataFrame):
        yield from sets_from_table(source).items()
    elif isinstance(source, str) and names_a_library(source):
        yield from _file_entries(cached_library(source, organism))
    elif isinstance(source, str | PathLike):
        yield from _file_entries(Path(source), **options)
    elif isinstance(source, list | tuple):
        if len(source) > 1 and all(isinstance(item, str) and item.isalnum() for item in source):
            _refuse_bare_genes(source)
        for library in source:
            yield from _entries(library, organism, options)
    else:
        raise InputError(
            "Gene sets must be a file, a mapping of name to genes, a DataFrame, the name of an "
            f"Enrichr library or a list of these, not {type(source).__name__}."
        )


def _refuse_bare_genes(words: list[str] | tuple[str, ...]) -> None:
    if not all(Path(word).is_file() for word in words):
        raise InputError(
            f"{words[0]}, {words[1]}, ... look like genes, not libraries. Give the set a name, as "
            "in {'my set': genes}; read Enrichr libraries with one-word names one at a time."
        )


def _file_entries(
    path: Path, *, layout: str | None = None, **options: Any
) -> Iterable[tuple[str, list[str]]]:
    from factorome.io.formats import gmt

    rows = _rows(path, **options)
    if layout is None and ".gmt" in path.name.lower():
        layout = "sets_in_rows"
    elif layout is None and ".gmx" in path.name.lower():
        layout = "sets_in_columns"
    if layout is not None:
        return gmt.entries(rows, path, in_columns=layout == "sets_in_columns")
    if (table := _as_table(rows, path)) is not None:
        return sets_from_table(table).items()
    too_short_for_gmt = max(map(len, rows)) == 2
    return gmt.entries(rows, path, in_columns=too_short_for_gmt or gmt.is_transposed(rows, path))


def _rows(path: Path, separator: str | None = None, **options: Any) -> Rows:
    """The file's rows, without comments, titles and the row numbers of ``write.csv``."""
    from factorome.io.tables.dialect import find_separator
    from factorome.io.tables.source import Source

    source = Source.open(path, **options)
    tabbed = ["\t" in text for text in source.content()]
    if separator is None and 2 * sum(tabbed) > len(tabbed):
        separator = "\t"
    rows = source.rows(find_separator(source, separator))
    rows = [row for row in rows if not row[0].startswith(("#", "```"))]
    rows = list(dropwhile(lambda row: len(row) < 2, rows))
    if not rows:
        raise InputError(
            f"{path.name} holds no gene sets. Each line needs a set's name, a description and its "
            "genes (GMT), or a set and a gene."
        )
    counting = all(row[0] == str(n) for n, row in enumerate(rows[1:], 1))
    if counting and not rows[0][0] and not _holds_marks(rows[1:], len(rows[0])):
        return [row[1:] or [""] for row in rows]
    return rows


def _as_table(rows: Rows, path: Path) -> pd.DataFrame | None:
    """The rows as a binary matrix or a long table; None if they are lists of genes."""
    width = max(map(len, rows))
    below = rows[1:]
    named = names_a_column(rows[0])
    if not names_both_columns(rows[0]) and _holds_marks(below, width):
        return _matrix(rows, width, path)
    if not below and names_a_column(rows[0][:1]):
        raise InputError(f"{path.name} has nothing below its header. It may be truncated.")
    if width > 2 and not (named and len(rows[0]) >= width - 1 and _repeats(below)):
        _check_gmt_layout(rows, path)
        return None
    table = pd.DataFrame([row + [""] * (width - len(row)) for row in rows[named:]], dtype=object)
    if named and len(table):
        table.columns = [""] * (width - len(rows[0])) + rows[0]
    elif lists_sets_in_columns(table):
        return None
    return table


@lru_cache(maxsize=64)
def _mark(cell: str) -> bool | None:
    """Whether a matrix's cell marks a member; None if it is neither 0 nor 1."""
    match = _MARK.fullmatch(cell)
    return None if match is None else match["member"] is not None


def _holds_marks(rows: Rows, width: int) -> bool:
    """Whether rows start as a matrix does. Numbers that are not 0 or 1 may be Entrez IDs."""
    cells = [_mark(cell) for row in rows[:20] for cell in row[1:]]
    if width == 2:
        return bool(cells) and None not in cells
    return 2 * sum(cell is not None for cell in cells) > len(cells)


def _repeats(rows: Rows) -> bool:
    """Whether some column names the same thing twice, as the sets of a long table do."""
    return any(len(set(column)) < len(column) for column in zip(*rows, strict=False))


def _check_gmt_layout(rows: Rows, path: Path) -> None:
    """A long table without usual headings would pass for GMT with a gene or two in each set."""
    same_width = len({len(row) for row in rows}) == 1
    is_long = same_width and len(rows) > max(10, len(rows[0])) and len(rows[0]) < 7
    if is_long and not lists_sets_in_columns(pd.DataFrame(rows)):
        raise InputError(
            f"Cannot tell which of the {len(rows[0])} columns of {path.name} hold the sets and "
            "the genes. Head them gene_set and gene, or give "
            f"{Setting('layout', 'sets_in_rows')} if it is GMT."
        )


def _matrix(rows: Rows, width: int, path: Path) -> pd.DataFrame:
    sets = rows[0][len(rows[0]) - width + 1 :]
    if all(_mark(row[0]) is not None for row in rows[1:]):
        raise InputError(f"The first column of the matrix {path.name} must name the genes.")
    values = []
    for row in rows[1:]:
        marks = [_mark(cell) for cell in row[1:]]
        if len(marks) != len(sets) or None in marks:
            raise InputError(
                f"{path.name} looks like a matrix of {len(sets)} gene sets, but the gene {row[0]} "
                "does not have 0 or 1 for each of them. Mark members with 1 and others with 0."
            )
        values.append(marks)
    return pd.DataFrame(values, [row[0] for row in rows[1:]], sets, dtype="int8")
