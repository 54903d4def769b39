"""Over-representation of lists of genes in every set of a library."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from factorome.genes.sets import Membership
from factorome.numerics.stats.fdr import benjamini_hochberg
from factorome.numerics.stats.set_tests import hypergeometric_tail

LONG_LIST = 300
CUTS = (30, 100, 300, 1000, 3000)


def over_represented(
    library: Membership, lists: Mapping[tuple[str, str], np.ndarray], *, cut: bool
) -> pd.DataFrame:
    """Test each list against all of the library's genes.

    ``lists`` maps a factor and a direction to the positions of distinct genes, strongest first.
    Every set counts towards a list's ``padj``; only those that hold one of its genes get a row.
    With ``cut``, a long list is tested at its top too, where a small set would else be drowned.
    """
    parts = [_test(library, genes, _cuts(len(genes)) if cut else []) for genes in lists.values()]
    if not parts:
        return pd.DataFrame()
    keys = np.array(list(lists), dtype=object).repeat([len(p["genes"]) for p in parts], axis=0)
    columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    return pd.DataFrame({"factor": keys[:, 0], "direction": keys[:, 1], **columns}, copy=False)


def _cuts(length: int) -> list[int]:
    return [cut for cut in CUTS if 2 * cut <= length] if length > LONG_LIST else []


def _test(library: Membership, genes: np.ndarray, cuts: list[int]) -> dict[str, np.ndarray]:
    """Each set where it does best. The whole list has half of the level, and the cuts the rest."""
    hits = library.by_gene[genes].tocsc()
    hits.sort_indices()
    sizes, total = library.sizes, len(library.genes)
    lengths = np.array([len(genes), *cuts])
    costs = np.array([2, *[2 * len(cuts)] * len(cuts)] if cuts else [1])
    counts = np.array([np.diff(hits[:length].indptr) for length in lengths])
    tails = [hypergeometric_tail(k, sizes, n, total) for k, n in zip(counts, lengths, strict=True)]
    corrected = np.minimum(costs[:, None] * tails, 1)
    best, pvalues = corrected.argmin(axis=0), corrected.min(axis=0)
    shown = np.flatnonzero(counts[0])
    overlaps, list_sizes = counts[best[shown], shown], lengths[best[shown]]
    names = library.genes.to_numpy()[genes][hits.indices].tolist()
    spans = zip(hits.indptr[shown].tolist(), overlaps.tolist(), strict=True)
    return {
        "gene_set": library.sets.to_numpy()[shown],
        "set_size": sizes[shown],
        "list_size": list_sizes,
        "overlap": overlaps,
        "fold_enrichment": overlaps / list_sizes * total / sizes[shown],
        "pvalue": pvalues[shown],
        "padj": benjamini_hochberg(pvalues)[shown],
        "genes": np.array([";".join(names[a : a + n]) for a, n in spans], dtype=object),
    }
