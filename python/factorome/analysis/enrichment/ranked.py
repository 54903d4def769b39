"""Ranked gene-set enrichment (GSEA) of whole columns of loadings, through gseapy."""

from typing import Any

import numpy as np
import pandas as pd

from factorome.bridge.requirements import require
from factorome.genes.sets import Membership
from factorome.model.seeds import as_seed
from factorome.numerics.parallel.progress import progress
from factorome.numerics.parallel.threads import thread_count
from factorome.numerics.stats.fdr import benjamini_hochberg

SMALLEST_PVALUE = 1e-10
_FLOOR = 1e-4


def ranked_enrichment(
    library: Membership, loadings: np.ndarray, factors: list[str], *, rng: Any, n_jobs: int | None
) -> list[pd.DataFrame]:
    """Return a table for each column of ``loadings``, whose rows are the library's genes."""
    seed = as_seed(rng)
    library = library.keep_sets(library.sizes < len(loadings))
    tables = []
    with progress(len(factors), "GSEA of factors", share=0.9) as bar:
        for factor, column in zip(factors, loadings.T, strict=True):
            if np.ptp(column) > 0 and len(library.sets):
                tables.append(_test(library, column, seed, n_jobs).assign(factor=factor))
            bar.update()
    return tables


def _ranking(loadings: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Loadings as gseapy can take them: of both signs, with no ties and none next to zero.

    It aborts on a set whose weights all round to zero, and would break ties by the genes' order.
    """
    if loadings.min() >= 0 or loadings.max() <= 0:
        loadings = loadings - loadings.mean()
    scaled = loadings / np.abs(loadings).max()
    signs = np.where(scaled != 0, np.sign(scaled), rng.choice([-1, 1], len(scaled)))
    return scaled + signs * _FLOOR + rng.uniform(-1e-9, 1e-9, len(scaled))


def _test(library: Membership, loadings: np.ndarray, seed: int, n_jobs: int | None) -> pd.DataFrame:
    import gseapy

    require("gseapy")  # older ones take the same call, and give P = 0
    # Positions stand in for names, which gseapy would change to capitals and split at semicolons.
    codes = np.array([f"G{position}" for position in range(len(loadings))], dtype=object)
    found = gseapy.prerank(
        pd.Series(_ranking(loadings, np.random.default_rng(seed)), codes),
        {f"S{i}": list(codes[library.members(i)]) for i in range(len(library.sets))},
        method="multilevel",
        eps=SMALLEST_PVALUE,
        min_size=1,
        max_size=len(loadings),
        threads=thread_count(n_jobs),
        seed=seed,
        no_plot=True,
    ).res2d
    positions = found["Term"].str[1:].to_numpy(int)
    signs = np.sign(found["ES"].to_numpy(float))
    edges = [np.array(edge.replace(";", "").split("G")[1:], int) for edge in found["Lead_genes"]]
    edges = [edge[loadings[edge] * sign > 0] for edge, sign in zip(edges, signs, strict=True)]
    pvalues = np.nan_to_num(found["NOM p-val"].to_numpy(float), nan=1.0)
    names = library.genes.to_numpy()
    table = pd.DataFrame(
        {
            "direction": np.where(signs > 0, "up", "down"),
            "gene_set": library.sets[positions],
            "set_size": library.sizes[positions],
            "overlap": [len(edge) for edge in edges],
            "nes": found["NES"].to_numpy(float),
            "pvalue": pvalues,
            "padj": benjamini_hochberg(pvalues),
            "genes": [";".join(names[edge]) for edge in edges],
        }
    )
    table = table.iloc[np.lexsort((positions, -table["nes"].abs()))]
    return table[table["overlap"] > 0]
