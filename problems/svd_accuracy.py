"""How often the SVD methods are right, on simulations. The tests use fewer seeds."""

from itertools import combinations

import numpy as np
import pandas as pd

import factorome as fo
from problems import svd as svd_problems

RULES = ("auto", "sd", "null")


def paper_accuracy(shift: float, runs: int) -> float:
    """The share of the 10 largest outliers on the first component that are the planted genes."""
    rng = np.random.default_rng(0)
    recipe = fo.Preprocess(normalize=None, scale="samples")
    right = 0
    for _ in range(runs):
        data = svd_problems.paper_synthetic(shift, rng)
        fit = fo.pca(data, rank=1, preprocess=recipe, resamples=0)
        right += (fo.select_genes(fit, "F1", sigma="sd")["gene"][:10].astype(int) < 10).sum()
    return right / (10 * runs)


def quiet_runs(kind: str, samples: int, genes: int, runs: int) -> dict[str, float]:
    """The share of runs on noise that select no gene, by rule, without and with a covariate."""
    quiet = []
    for seed in range(runs):
        rng = np.random.default_rng(seed)
        values = svd_problems.noise(kind, samples, genes, rng)
        group = rng.permutation(np.resize(["a", "b"], samples))
        fit = fo.pca(svd_problems.labelled(values, group=group))
        quiet.append(
            {
                f"{rule}{', by=' * bool(by)}": not fo.select_genes(fit, by=by, sigma=rule)[
                    "selected"
                ].any()
                for by in (None, "group")
                for rule in RULES
            }
        )
    return pd.DataFrame(quiet).mean().to_dict()


def planted_recovery(genes: int, share: float, runs: int) -> dict[str, float]:
    """The share of planted genes that each rule finds, and of its genes that are false."""
    tally = {rule: np.zeros(3) for rule in RULES}
    for seed in range(runs):
        adata, count = svd_problems.planted(genes, share, np.random.default_rng(seed))
        fit = fo.pca(adata)
        for rule in RULES:
            chosen = fo.select_genes(fit, sigma=rule).query("selected")["gene"].drop_duplicates()
            tally[rule] += (chosen.str[1:].astype(int) < count).sum(), len(chosen), count
    found = {}
    for rule, (right, chosen, planted) in tally.items():
        found |= {
            f"{rule}: found": right / planted,
            f"{rule}: false": (chosen - right) / max(chosen, 1),
        }
    return found


def _centroid_accuracy(scores: pd.DataFrame, classes: pd.Series) -> float:
    """How often a cell is nearest to the mean of the other cells of its own class."""
    groups = scores.groupby(classes.to_numpy())
    means, codes = groups.mean().to_numpy(), groups.ngroup().to_numpy()
    distances = np.linalg.norm(scores.to_numpy()[:, None] - means, axis=2)
    sizes = np.bincount(codes)[codes]
    distances[np.arange(len(codes)), codes] *= sizes / (sizes - 1)
    return float(np.mean(distances.argmin(axis=1) == codes))


def view_accuracies(rng: np.random.Generator) -> dict[str, float]:
    """How well the cell vectors of each view, each pair and all three classify the cell types."""
    views = svd_problems.three_views(rng)
    accuracy = {}
    for size in (1, 2, 3):
        for names in combinations(views, size):
            # A view paired with itself gives just its own cell vectors.
            chosen = {
                f"{name} {i}": views[name] for i, name in enumerate(names * (1 + (size == 1)))
            }
            fit = fo.multiomics(chosen, resamples=0)
            accuracy[" + ".join(names)] = _centroid_accuracy(fit.scores, fit.samples["cell_type"])
    return accuracy
