"""Over-representation of lists of genes in every set of a library."""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np
import pandas as pd

from factorome.genes.sets import Membership
from factorome.numerics.stats.fdr import benjamini_hochberg
from factorome.numerics.stats.set_tests import hypergeometric_tail


def over_represented(
    library: Membership, lists: Mapping[tuple[str, str], np.ndarray]
) -> pd.DataFrame:
    """Test each list against all of the library's genes.

    ``lists`` maps a factor and a direction to the positions of distinct genes. Every set counts
    towards a list's ``padj``; only those that hold one of its genes get a row.
    """
    parts = [_test(library, genes) for genes in lists.values()]
    if not parts:
        return pd.DataFrame()
    keys = np.array(list(lists), dtype=object).repeat([len(p["genes"]) for p in parts], axis=0)
    columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    return pd.DataFrame({"factor": keys[:, 0], "direction": keys[:, 1], **columns}, copy=False)


def _test(library: Membership, genes: np.ndarray) -> dict[str, np.ndarray]:
    hits = library.by_gene[genes].tocsc()
    overlaps, sizes, total = np.diff(hits.indptr), library.sizes, len(library.genes)
    pvalues = hypergeometric_tail(overlaps, sizes, len(genes), total)
    shown = np.flatnonzero(overlaps)
    names = library.genes.to_numpy()[genes][hits.indices].tolist()
    ends = [*hits.indptr[shown].tolist(), len(names)]
    return {
        "gene_set": library.sets.to_numpy()[shown],
        "set_size": sizes[shown],
        "overlap": overlaps[shown],
        "fold_enrichment": overlaps[shown] / len(genes) * total / sizes[shown],
        "pvalue": pvalues[shown],
        "padj": benjamini_hochberg(pvalues)[shown],
        "genes": np.array([";".join(names[a:b]) for a, b in pairwise(ends)], dtype=object),
    }
