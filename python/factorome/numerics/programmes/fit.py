"""From a study to its programmes: weigh, count, rotate, refine."""

from typing import NamedTuple

import numpy as np
import scipy.linalg

from factorome.numerics.programmes.gene_weights import gene_weights
from factorome.numerics.programmes.membership import merged_loadings
from factorome.numerics.programmes.rank import find_signal
from factorome.numerics.programmes.regression import Regression, regress, scoring_weights
from factorome.numerics.programmes.rotation import sparse_rotation
from factorome.numerics.programmes.small import small_programmes
from factorome.numerics.programmes.study import Study
from factorome.numerics.programmes.weighted import Components, Weighted

MOST_FACTORS = 200
_GENES_PER_FACTOR = 5
_REFINEMENTS = 3
_FILLINGS = 10
_ROUNDING = 1e-7  # a component of this relative size is no pattern


class Solution(NamedTuple):
    """The model of ``weighted`` is the ``regression`` of its genes on the scores."""

    study: Study  # with its missing values filled in
    weighted: Weighted
    regression: Regression
    above_noise: np.ndarray
    strong: int  # how many factors came from the spectrum

    def residuals(self, samples: np.ndarray) -> np.ndarray:
        """Genes x samples: what the factors leave of these samples."""
        indicators = np.zeros((self.study.matrix.shape[0], len(samples)))
        indicators[samples, np.arange(len(samples))] = 1
        span = self.regression.span.samples
        return self.weighted.along(indicators - span @ span[samples].T).genes


def solve(study: Study, rank: int | None) -> tuple[Solution, np.ndarray]:
    """Fit ``rank`` factors, or as many as rise above noise. Also gives each sample's noise SD."""
    most = rank or largest_rank(study)
    signal = find_signal(study, most)
    noise = np.median(signal.sample_weights) / signal.sample_weights
    # No sample counts for more than the typical one: a quiet sample is no more informative.
    sample_weights = 1 / np.maximum(noise, 1)
    weights = sample_weights, gene_weights(study, sample_weights, signal.components)
    solution = solve_weighted(
        study, weights, signal.components.rank, near=signal.components, rank=rank, final=True
    )
    return solution, noise


def largest_rank(study: Study) -> int:
    """Half the degrees of freedom, which leaves the other half to measure each gene's noise."""
    samples, genes = study.matrix.shape
    freedom = study.freedom - (0 if study.missing is None else samples * study.missing.mean())
    return max(1, min(int(freedom // 2), genes // _GENES_PER_FACTOR, MOST_FACTORS))


def solve_weighted(
    study: Study,
    weights: tuple[np.ndarray, np.ndarray],
    strong: int,
    *,
    near: Components | None = None,
    rank: int | None = None,
    final: bool = False,
) -> Solution:
    """Fit ``strong`` factors, and any small programmes. A ``rank`` is filled up with noise."""
    weighted = study.weighted(*weights)
    found = weighted.leading(strong, near)
    for _ in range(0 if study.missing is None or not strong else _FILLINGS):
        study = study.filled(weighted, found)
        weighted = study.weighted(*weights)
        found = weighted.leading(strong, found)
    room = (rank or 2 * weighted.freedom // 3) - found.rank
    small = small_programmes(weighted.without(found), room)
    span = found
    if small.shape[1]:
        basis = scipy.linalg.orth(np.hstack([found.samples, weighted.times(small)]))
        span = weighted.along(basis).principal()
    regression = regress(weighted, _rotated(span), study.missing)
    for remaining in reversed(range(_REFINEMENTS if regression.span.rank else 0)):
        loadings = regression.sparse_loadings() if rank else merged_loadings(regression)
        scoring = scoring_weights(loadings)
        regression = regress(weighted, scoring, study.missing, final=final and not remaining)
    real = regression.span.rank
    if rank and real < rank:
        rest = weighted.without(regression.span).leading(rank - real)
        floor = _ROUNDING * np.sqrt(weighted.gene_squares.sum())
        rest = rest.first(int(np.count_nonzero(rest.strengths > floor)))
        padded = np.hstack([regression.sparse_loadings(), _rotated(rest)])
        regression = regress(weighted, scoring_weights(padded), study.missing, final=final)
    above_noise = np.arange(regression.span.rank) < real
    return Solution(study, weighted, regression, above_noise, found.rank)


def _rotated(found: Components) -> np.ndarray:
    vectors = found.genes / found.strengths
    return vectors @ sparse_rotation(vectors)
