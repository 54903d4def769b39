"""Work out where an expression table keeps its genes and its samples."""

from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from factorome.io.options import ReadOptions
from factorome.io.tables.cells import Cells
from factorome.io.tables.names import (
    gene_annotation,
    heads_genes,
    heads_names,
    heads_samples,
    plain,
    samples_of_headings,
)
from factorome.io.tables.numbers import is_number, is_text
from factorome.io.tables.sample_table import SampleTable
from factorome.model.errors import InputError, name_some
from factorome.model.mentions import Setting

LAYOUTS = ("genes_in_rows", "genes_in_columns", "long")


class Layout(NamedTuple):
    """``names`` is the column that names the rows, or a long table's genes.

    ``others`` are the remaining columns, without row numbers, and ``notes`` those among them
    that hold only words or that the user calls annotation.
    """

    kind: str
    names: int
    others: list[int]
    notes: set[int]
    samples: int = -1


def find_layout(cells: Cells, samples: SampleTable | None, options: ReadOptions) -> Layout:
    """Let the sample table tell the layouts apart; without one, go by the headings."""
    if len(cells.names) < 2:
        raise InputError(
            f"{cells.path.name} has one column, so it is no table of genes and samples. If its "
            f"cells are separated in an unusual way, give {Setting('separator')}."
        )
    kind, columns = options.layout, list(range(_numbers_rows(cells), len(cells.names)))
    chosen = [] if options.id_column is None else [_named(cells, options.id_column, "id_column")]
    worded = {j for j in columns if is_text(cells, j)}
    notes = worded | {_named(cells, name, "annotation") for name in options.annotation}
    labels = [j for j in columns if j == columns[0] or j in worded or heads_names(cells.names[j])]

    def layout(kind: str, names: int, samples: int = -1) -> Layout:
        return Layout(
            kind, names, [j for j in columns if j not in (names, samples)], notes, samples
        )

    in_header = samples.match(samples_of_headings(cells.names[1:])).share if samples else 0.0
    undecided = kind is None and in_header < 0.5
    may_be_long = kind == "long" or (undecided and len(columns) > 2)
    if may_be_long and (long := _long_columns(cells, columns, labels, chosen, samples, bool(kind))):
        return layout("long", *long)
    if samples and (undecided or kind == "genes_in_columns"):
        shares = {j: samples.match(cells.text(j).tolist()).share for j in chosen or labels}
        if max(shares.values()) > (0 if kind else max(in_header, 0.1)):
            return layout("genes_in_columns", max(shares, key=shares.__getitem__))
    names = chosen[0] if chosen else _name_column(cells, labels, worded)
    if undecided:
        _refuse_long_table(cells, names, [j for j in columns if j != names], notes)
    return layout(kind or "genes_in_rows", names)


def _named(cells: Cells, name: str, option: str) -> int:
    if str(name) not in cells.names:
        raise InputError(
            f"{cells.path.name} has no column {name!r} for {Setting(option)}. "
            f"Its columns: {name_some(cells.names, 12)}."
        )
    return cells.names.index(str(name))


def _distinct(cells: Cells, column: int) -> int:
    return int(pc.count_distinct(cells.stripped(column)).as_py())


def _repeats(cells: Cells, column: int) -> bool:
    return _distinct(cells, column) <= 0.6 * len(cells.lines)


def _numbers_rows(cells: Cells) -> bool:
    """Whether the first column holds the row numbers that R and pandas write by default."""
    if plain(cells.names[0]) not in ("", "x", "unnamed0", "1") or len(cells.names) < 3:
        return False
    if not pc.all(pc.ascii_is_decimal(cells.stripped(0))).as_py():
        return False
    numbers, second = cells.text(0).astype(float), cells.names[1]
    counting = numbers[0] <= 1 and bool((np.diff(numbers) == 1).all())
    names_follow = heads_names(second) and not plain(second).endswith(("symbol", "name"))
    return names_follow or (counting and (heads_names(second) or is_text(cells, 1)))


def _name_column(cells: Cells, labels: list[int], worded: set[int]) -> int:
    """The first column, unless it holds something else and another is headed as names."""
    first, heading = labels[0], cells.names[labels[0]]
    if not heading or heads_names(heading) or plain(heading).endswith(("id", "entrez")):
        return first
    annotating = gene_annotation([heading])[0]
    headed = [j for j in labels if heads_names(cells.names[j])]
    if headed and (annotating or first not in worded or _repeats(cells, first)):
        return min(headed, key=lambda j: plain(cells.names[j]).endswith(("symbol", "name")))
    if annotating or all(map(is_number, cells.text(first))):
        raise InputError(
            f"The first column of {cells.path.name}, {heading!r}, holds values such as "
            f"{name_some(cells.text(first)[:3])}, so the gene names seem to be missing. Add them, "
            f"or name the column that holds them with {Setting('id_column')}."
        )
    return first


def _long_columns(
    cells: Cells,
    columns: list[int],
    labels: list[int],
    chosen: list[int],
    samples: SampleTable | None,
    certain: bool,
) -> tuple[int, int] | None:
    """The columns of genes and of samples, if each row holds one value."""
    shared = [j for j in columns if samples and cells.names[j] in samples.frame.columns]
    free = [j for j in dict.fromkeys(labels + shared) if j not in chosen]
    free = [j for j in free if certain or _repeats(cells, j)]
    melted = ("name", "variable") if "value" in map(plain, cells.names) else ()
    found = [j for j in free if heads_samples(cells.names[j])]
    found += [j for j in free if plain(cells.names[j]) in melted]
    if samples:
        free.sort(key=lambda j: -_distinct(cells, j))  # samples before their groups
        shares = {j: samples.match(pc.unique(cells.stripped(j)).to_pylist()).share for j in free}
        found = sorted((j for j in free if shares[j] >= 0.5), key=lambda j: -shares[j]) + found
    genes = chosen or [j for j in labels if j not in found[:1]]
    genes = sorted(genes, key=lambda j: not heads_genes(cells.names[j]))
    if certain and not genes:
        raise InputError(
            f"A long table needs columns of genes, samples and values, and {cells.path.name} has "
            f"{name_some(cells.names)}. Name the column of genes with {Setting('id_column')}."
        )
    if certain:
        return genes[0], (found or [j for j in columns if j != genes[0]])[0]
    if not (found and genes):
        return None
    once_each = _distinct(cells, genes[0]) == len(cells.lines)
    return None if once_each and len(columns) > 3 + len(labels) else (genes[0], found[0])


def _refuse_long_table(cells: Cells, names: int, others: list[int], notes: set[int]) -> None:
    """Refuse if names recur beside one column of values, or each time with other labels."""
    if len(others) < 2 or not _repeats(cells, names):
        return
    most = min(2 / _distinct(cells, names), 0.6) * len(cells.lines)
    labels = [j for j in others if _distinct(cells, j) <= most]
    combinations = set(zip(*map(cells.text, [names, *labels]), strict=True))
    if len(combinations) == len(cells.lines) or len({*others} - notes) == 1:
        raise InputError(
            f"{cells.path.name} looks like a long table, since each {cells.names[names]!r} has "
            "several rows, but no column clearly names the samples. Add one if there is none, and "
            f"head it 'sample' or give a sample table. If each row is a gene, give "
            f"{Setting('layout', 'genes_in_rows')}."
        )
