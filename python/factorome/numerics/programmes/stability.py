"""How well each programme recurs when the study is cut in two."""

import numpy as np

from factorome.numerics.programmes.fit import Solution, largest_rank, solve_weighted
from factorome.numerics.validation.match import cosines
from factorome.numerics.validation.splits import Half, Halves

_LEAST_FREEDOM = 2


def stability(solution: Solution, halves: Halves) -> np.ndarray:
    """The mean cosine of each factor's loadings with their best match in a refit on each half.

    The refits know nothing of the factors but their number. NaN if the halves are too small.
    """
    loadings = solution.regression.sparse_loadings().T
    if not len(halves) or not len(loadings):
        return np.full(len(loadings), np.nan)
    sides = [half for split in range(len(halves)) for half in halves[split]]
    return np.mean([_best_match(solution, loadings, half) for half in sides], axis=0)


def _best_match(solution: Solution, loadings: np.ndarray, half: Half) -> np.ndarray:
    study = solution.study.of_samples(half.rows)
    if study.freedom < _LEAST_FREEDOM:
        return np.full(len(loadings), np.nan)
    weights = solution.weighted.sample_weights[half.rows], solution.weighted.gene_weights
    refit = solve_weighted(study, weights, min(solution.strong, largest_rank(study)))
    return np.abs(cosines(loadings, refit.regression.sparse_loadings().T)).max(axis=1, initial=0)
