"""Read lists of genes: a set in each row (GMT) or each column (GMX), described or not."""

import re
from collections.abc import Iterable, Iterator
from itertools import dropwhile, pairwise, zip_longest
from pathlib import Path

from factorome.io.tables.gaps import MISSING
from factorome.io.tables.names import pattern_of
from factorome.model.errors import InputError, name_some, warn
from factorome.model.mentions import Setting

_ENRICHR_WEIGHT = re.compile(r",\d+\.\d+$")
_JUDGED_SETS = 100
Rows = list[list[str]]


def entries(rows: Rows, path: Path, *, in_columns: bool) -> Iterator[tuple[str, list[str]]]:
    """Each set's name and genes."""
    rows = _transposed(rows) if in_columns else rows
    if all(len(row) < 3 for row in rows):
        raise InputError(
            f"No line of {path.name} has genes after a name and a description, as GMT needs. "
            "If it is a table of sets and genes, name it .tsv."
        )
    first = 2 if _is_described(rows, usually=not in_columns or ".gmx" in path.name.lower()) else 1
    if first == 1 and ".gmt" in path.name.lower():
        warn(
            f"{path.name} has no descriptions after the sets' names, so what stands there "
            f"({name_some((row[1] for row in rows if row[1:]), 3)}) is kept as genes."
        )
    for row in rows:
        if len(row) == 1 and row[0].count(" ") > 1 and row is not rows[-1]:
            raise InputError(
                f"The line {row[0][:40]!r} of {path.name} has no tabs. In GMT, tabs part the "
                "name, the description and each gene."
            )
        yield row[0], [_ENRICHR_WEIGHT.sub("", g) if "," in g else g for g in row[first:]]


def _transposed(rows: Rows) -> Rows:
    """The columns that hold anything, without the NA with which R pads the shorter ones."""
    columns = (
        dropwhile(("", "NA").__contains__, c[::-1]) for c in zip_longest(*rows, fillvalue="")
    )
    return [column for cells in columns if (column := [*cells][::-1])]


def is_transposed(rows: Rows, path: Path) -> bool:
    """Whether a file that is not named for its format has its sets in columns."""
    if len(rows) < 2 or (_is_described(rows) and len(rows[0]) < max(map(len, rows))):
        return False
    # Lists of different lengths leave gaps in the rows only if they run down the columns.
    gaps = any("" in row[2:] or not row[0] for row in rows[1:])
    grows = any(len(above) < len(row) for above, row in pairwise(rows))
    if grows and not gaps:
        return False
    inner = [cell for row in rows[1:_JUDGED_SETS] for cell in row[1:] if cell]
    across = _share_like(rows[0][1:], inner)
    down = _share_like([row[0] for row in rows[1:] if row[0]], inner)
    if down > across or (gaps and down == across):
        return True
    if down < across or _is_described(rows):
        return False
    raise InputError(
        f"The sets of {path.name} could be its rows ({name_some((r[0] for r in rows), 3)}) or its "
        f"columns ({name_some(rows[0], 3)}). Give {Setting('layout', 'sets_in_rows')} or "
        f"{Setting('layout', 'sets_in_columns')}."
    )


def _without_digits(name: str) -> str:
    return re.sub(r"\d", "", name)


def _share_like(names: list[str], genes: Iterable[str]) -> float:
    """The share of the names that are built as some of the genes are."""
    patterns = {pattern_of(_without_digits(gene)) for gene in genes}
    return sum(pattern_of(_without_digits(name)) in patterns for name in names) / max(len(names), 1)


def _is_described(rows: Rows, *, usually: bool = True) -> bool:
    """Whether the second cells are descriptions, rather than each set's first gene."""
    rows = [row for row in rows if len(row) > 1][:_JUDGED_SETS]
    seconds, genes = [row[1] for row in rows], {gene for row in rows for gene in row[2:]}
    if any(second in (*MISSING, "na") for second in seconds):
        return True
    if 2 * sum(row[1].casefold() in row[0].casefold() for row in rows) > len(rows):
        return True
    if 2 * sum(second in genes for second in seconds) > len(rows):
        return False
    if _share_like(seconds, genes) < 0.5:
        return True
    stems = {*map(_without_digits, seconds)}
    if (
        usually and len(stems) == 1 and not (len(rows) == 1 and seconds[0].isupper())
    ):  # such as WP12, WP47
        return stems.isdisjoint(map(_without_digits, genes))
    return usually and 2 * len({*seconds}) <= len(seconds)
