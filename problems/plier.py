"""Data and scores that PLIER's benchmarks and tests share."""

from pathlib import Path

import numpy as np
import pandas as pd

import factorome as fo


def read_frame(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, index_col=0, keep_default_na=False, na_values=[""])


def blood(folder: Path) -> tuple[pd.DataFrame, dict]:
    """Samples x genes, and the prior."""
    values = read_frame(folder / "blood/expression.csv.gz").T
    return values, fo.read_gene_sets(folder / "blood/prior.gmt")


def cell_fraction_score(scores: pd.DataFrame, folder: Path) -> float:
    """The mean over cell types of the best Spearman correlation with a factor."""
    measured = read_frame(folder / "blood/cell_fractions.csv")
    ranks = scores.loc[measured.index].rank()
    return float(np.mean([ranks.corrwith(column.rank()).max() for _, column in measured.items()]))


def matched_correlations(ours: pd.DataFrame, theirs: pd.DataFrame) -> np.ndarray:
    """Pearson correlations of optimally paired columns, on the genes in common."""
    from scipy.optimize import linear_sum_assignment

    ours, theirs = ours.align(theirs, join="inner", axis=0)
    correlations = np.corrcoef(ours.T, theirs.T)[: ours.shape[1], ours.shape[1] :]
    return correlations[linear_sum_assignment(-correlations)]


def named_factors(fit: fo.Factorization) -> int:
    """The number of factors with a set of AUC above 0.7 at an FDR under 0.05."""
    return fit.tables["pathways"].query("auc > 0.7 and padj < 0.05")["factor"].nunique()


def shuffled(sets: dict, seed: int) -> dict:
    """The same sets and overlaps, with the gene names permuted."""
    genes = sorted(set().union(*sets.values()))
    renamed = dict(zip(genes, np.random.default_rng(seed).permutation(genes).tolist(), strict=True))
    return {name: [renamed[gene] for gene in members] for name, members in sets.items()}


def random_sets(genes, count: int, sizes, seed: int) -> dict:
    """Sets named "random 0", ..., whose sizes are drawn from ``sizes``."""
    rng, genes = np.random.default_rng(seed), np.asarray(genes, dtype=object)
    return {
        f"random {i}": genes[rng.choice(len(genes), size, replace=False)].tolist()
        for i, size in enumerate(rng.choice(sizes, count))
    }


def planted(n_samples: int, n_genes: int, sizes, *, decoys: int = 60, seed: int = 0):
    """Unit noise plus programmes of these sizes, as strong as the noise, on disjoint genes.

    Returns the single-precision data, the true sets (P1, ...) among random ones, and true scores.
    """
    rng = np.random.default_rng(seed)
    genes = np.array([f"g{i}" for i in range(n_genes)], dtype=object)
    values = rng.standard_normal((n_samples, n_genes), dtype=np.float32)
    scores = rng.standard_normal((n_samples, len(sizes)), dtype=np.float32)
    sets, start = {}, 0
    for j, size in enumerate(sizes):
        members = slice(start, start + size)
        values[:, members] += np.outer(scores[:, j], rng.uniform(0.7, 1.3, size))
        sets[f"P{j + 1}"], start = genes[members].tolist(), start + size
    data = pd.DataFrame(values, [f"s{i}" for i in range(n_samples)], genes, copy=False)
    truth = pd.DataFrame(scores, data.index, list(sets))
    return data, sets | random_sets(genes, decoys, np.arange(15, 150), seed + 1), truth
