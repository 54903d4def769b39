"""Gene sets by name, and their members among the genes of a data set."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from factorome.genes.identity import align_genes, as_name
from factorome.model.errors import InputError, whole_number
from factorome.model.mentions import Function, Option, Setting

GeneSets = dict[str, list[str]]

MIN_SHARED_GENES = 10
MIN_SHARED_FRACTION = 0.01


def name_sets(entries: Iterable[tuple[Any, Any]]) -> GeneSets:
    """Collect (name, genes) pairs. A repeated name becomes "name (2)", "name (3)" and so on."""
    pairs = [(as_name(name), genes) for name, genes in entries]
    taken = {name for name, _ in pairs}
    copies: dict[str, int] = {}
    sets: GeneSets = {}
    for name, genes in pairs:
        if not name:
            raise InputError(f"Gene set number {len(sets) + 1} has no name. Name every set.")
        unique = name
        while unique in sets or (unique != name and unique in taken):
            copies[name] = copies.get(name, 1) + 1
            unique = f"{name} ({copies[name]})"
        sets[unique] = _members(name, genes)
    return sets


def _members(name: str, genes: Any) -> list[str]:
    if genes is None or pd.api.types.is_scalar(genes):
        genes = [genes]
    if isinstance(genes, Mapping | pd.DataFrame) or not isinstance(genes, Iterable):
        raise InputError(
            f"The gene set {name!r} is a {type(genes).__name__}, not a list of genes. "
            "To combine libraries, pass them as a list."
        )
    if isinstance(genes, set | frozenset):
        genes = sorted(genes, key=str)
    genes = list(genes)
    try:
        members = dict.fromkeys(map(str.strip, genes))
    except TypeError:
        members = dict.fromkeys(map(as_name, genes))
    members.pop("", None)
    return list(members)


@dataclass(frozen=True)
class Membership:
    """Which of these distinct genes are in which sets: ``matrix`` is binary, genes x sets."""

    matrix: sparse.csc_array
    genes: pd.Index
    sets: pd.Index

    @property
    def sizes(self) -> np.ndarray:
        """The number of genes in each set."""
        return np.diff(self.matrix.indptr)

    @cached_property
    def by_gene(self) -> sparse.csr_array:
        """The matrix, stored for picking genes."""
        return self.matrix.tocsr()

    def keep_sets(self, keep: np.ndarray) -> "Membership":
        """Restrict to the sets that a mask or a list of positions picks."""
        columns = np.arange(len(self.sets))[keep]
        return Membership(self.matrix[:, columns], self.genes, self.sets[columns])

    def members(self, position: int) -> np.ndarray:
        """The positions of one set's genes."""
        return self.matrix.indices[self.matrix.indptr[position] : self.matrix.indptr[position + 1]]

    def fingerprints(self) -> np.ndarray:
        """Return a text for each set that is equal for sets of the same genes, in any order."""
        codes = pd.util.hash_array(self.genes.to_numpy(dtype=object))
        totals = self.matrix.T.astype(np.uint64) @ codes
        return np.array([f"{total:016x}" for total in totals], dtype=object)


def match_gene_sets(
    sets: GeneSets,
    genes: pd.DataFrame,
    symbols: pd.Index,
    *,
    min_size: int,
    max_size: int | None = None,
) -> Membership:
    """Find the members of each set among the distinct ``symbols``, and keep sets of usable size.

    ``genes`` is the gene table, used only to word a refusal.
    """
    min_size = whole_number(min_size, "min_size")
    if max_size is not None:
        max_size = whole_number(max_size, "max_size", least=min_size)
    universe = symbols.unique()
    codes, distinct = pd.factorize(np.array(list(chain.from_iterable(sets.values())), dtype=object))
    listed = pd.Index(distinct, dtype=object)
    position = align_genes(listed, universe, one_to_one=False).positions
    shared = np.unique(position[position >= 0]).size
    smaller = min(len(listed), len(universe))
    if shared < max(1, min(MIN_SHARED_GENES, smaller // 2), MIN_SHARED_FRACTION * smaller):
        raise InputError(_few_genes_message(shared, sets, listed, genes, universe))
    rows = position[codes]
    columns = np.repeat(np.arange(len(sets)), [len(members) for members in sets.values()])
    found = rows >= 0
    matrix = sparse.csc_array(
        (np.ones(found.sum(), dtype=bool), (rows[found], columns[found])),
        shape=(len(universe), len(sets)),
    ).astype(np.float32)
    everything = Membership(matrix, universe, pd.Index(list(sets), dtype=object))
    sizes = everything.sizes
    usable = (sizes >= min_size) & (sizes <= (max_size or len(universe)))
    if not usable.any():
        limit = f"{min_size} to {max_size}" if max_size else f"at least {min_size}"
        raise InputError(
            f"None of the {len(sets):,} gene sets has {limit} genes in the data: they share "
            f"{shared:,} genes with it, and the largest set has {sizes.max()} of them. "
            f"Use a library that covers these genes, or lower {Option('min_size')}."
        )
    return everything.keep_sets(usable)


def _few_genes_message(
    shared: int, sets: GeneSets, listed: pd.Index, genes: pd.DataFrame, universe: pd.Index
) -> str:
    problem = (
        f"Only {shared:,} of the data's {len(universe):,} genes are among the {len(listed):,} "
        f"genes of the {len(sets):,} gene sets. The data's genes look like "
        f"{', '.join(universe[:3])}; the sets' genes look like {', '.join(listed[:3])}. "
    )
    if universe.isin(list(sets)).sum() > max(shared, MIN_SHARED_GENES):
        return problem + (
            "The sets are named like the data's genes, so genes and sets seem to be swapped: "
            "a binary matrix needs a row for each gene, and a table the columns gene_set and gene."
        )
    capitals = set(listed.str.upper())
    hits = {
        str(column): len(capitals & set(genes[column].astype(str).str.upper()))
        for column in genes.columns
    }
    best = max(hits, key=lambda column: hits[column], default=None)
    if best is not None and hits[best] > shared:
        return (
            problem
            + f"Pass {Setting('gene_symbols', best)}: that column matches {hits[best]:,} genes."
        )
    return problem + (
        "Add the sets' kind of identifier as a column of the gene table and name it in "
        f"{Setting('gene_symbols')}, or use gene sets made for this species and these identifiers. "
        "Only human and mouse symbols, Ensembl gene IDs and Entrez IDs are translated. If a few "
        f"numbers are Entrez IDs, turn them into symbols with {Function('translate_genes')}."
    )
