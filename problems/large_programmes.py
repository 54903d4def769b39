"""One rising programme that holds a given share of the genes, for every method that selects."""

import anndata
import numpy as np
import pandas as pd

import factorome as fo
from problems.svd import labelled

METHODS = ("pca", "hosvd", "cross_svd", "multiomics", "plier")


def rising(
    share: float,
    rng: np.random.Generator,
    *,
    counts: bool,
    genes: int = 1000,
    subjects: int = 8,
    times: int = 6,
    baseline_spread: float = 2.0,
    log2_rise: tuple[float, float] = (1.5, 3.0),
    copies: int = 1,
) -> list[anndata.AnnData]:
    """Independent data sets of the same genes, whose first ``share`` rise evenly over time.

    Counts are negative binomial and of unequal depth; log2 values have a noise level for each
    gene. ``var["rise"]`` is the planted log2 fold change from the first time to the last.
    """
    baseline = rng.normal(7, baseline_spread, genes)
    rise = np.where(np.arange(genes) < round(share * genes), rng.uniform(*log2_rise, genes), 0)
    subject, time = np.divmod(np.arange(subjects * times), times)
    level = baseline + np.outer(time / (times - 1), rise)
    noise = rng.lognormal(np.log(0.4), 0.3, genes)
    made = []
    for _ in range(copies):
        if counts:
            means, dispersion = 2**level * rng.lognormal(0, 0.3, (len(time), 1)), noise**2 / 2
            values = rng.negative_binomial(1 / dispersion, 1 / (1 + dispersion * means))
        else:
            values = rng.normal(level, noise)
        adata = labelled(values.astype(float), subject=[f"p{i}" for i in subject], time=time)
        adata.var["rise"] = rise
        made.append(adata)
    return made


def fit_by(method: str, one: anndata.AnnData, other: anndata.AnnData) -> fo.Factorization:
    """The method with its defaults. PLIER's prior holds up to 60 planted genes, and random sets."""
    if method == "pca":
        return fo.pca(one)
    if method == "hosvd":
        return fo.hosvd(one, ["subject", "time"])
    if method == "cross_svd":
        return fo.cross_svd({"one": one, "other": other})
    if method == "multiomics":
        return fo.multiomics({"rna": one, "nuclear_rna": other})
    rng, names = np.random.default_rng(0), one.var_names
    sets = {f"random {i}": list(rng.choice(names, 40, replace=False)) for i in range(30)}
    planted = list(names[one.var.get("rise", pd.Series(0, names)) != 0][:60])
    return fo.plier(one, sets | ({"planted": planted} if planted else {}))


def gene_f1(table: pd.DataFrame, planted: pd.Index) -> float:
    """F1 of all the lists of ``select_genes`` together, in the worst view."""
    scores = []
    for _, view in table.groupby(table.get("view", np.zeros(len(table)))):
        chosen = set(view["gene"][view["selected"]])
        scores.append(2 * len(chosen & set(planted)) / (len(chosen) + len(planted)))
    return min(scores, default=0.0)


def rising_f1(method: str, share: float, counts: bool, runs: int, **options) -> float:
    """The lowest gene F1 of a method's defaults over these seeds."""
    scores = []
    for seed in range(runs):
        one, other = rising(share, np.random.default_rng(seed), counts=counts, copies=2, **options)
        table = fo.select_genes(fit_by(method, one, other))
        scores.append(gene_f1(table, one.var_names[one.var["rise"] != 0]))
    return min(scores)
