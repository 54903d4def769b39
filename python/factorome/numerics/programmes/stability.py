"""How well each programme recurs when the study is cut in two."""

import numpy as np

from factorome.numerics.programmes.fit import Solution, largest_rank, solve_weighted
from factorome.numerics.programmes.weighted import unit_rows

FEWEST_SUBJECTS = 4


def stability(
    solution: Solution,
    subjects: np.ndarray,
    strata: np.ndarray,
    splits: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """The cosine of each factor's loadings with their best match in a refit on half the subjects.

    Each split counts its worse half. The refits know nothing of the factors but their number.
    NaN if there are too few subjects to split.
    """
    loadings = unit_rows(solution.regression.sparse_loadings().T)
    if not splits or not len(loadings) or subjects.max() + 1 < FEWEST_SUBJECTS:
        return np.full(len(loadings), np.nan)
    total = np.zeros(len(loadings))
    for _ in range(splits):
        first = _half(subjects, strata, rng)
        matches = [_best_match(solution, loadings, half, rng) for half in (first, ~first)]
        total += np.minimum(*matches)
    return total / splits


def _half(subjects: np.ndarray, strata: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Shuffle the subjects within each stratum, and deal them out alternately."""
    homes = strata[np.unique(subjects, return_index=True)[1]]
    order = np.lexsort((rng.random(len(homes)), homes))
    return np.isin(subjects, order[::2])


def _best_match(
    solution: Solution, loadings: np.ndarray, half: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    study = solution.study.of_samples(half)
    if study.freedom < 2:
        return np.full(len(loadings), np.nan)
    most = min(largest_rank(study), len(loadings))
    weights = solution.weighted.sample_weights[half], solution.weighted.gene_weights
    refit = solve_weighted(study, weights, min(solution.strong, most), most, rng)
    others = unit_rows(refit.regression.sparse_loadings().T)
    return np.abs(loadings @ others.T).max(axis=1, initial=0)
