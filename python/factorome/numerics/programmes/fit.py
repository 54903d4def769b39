"""From a study to its programmes: weigh, count, rotate, refine."""

from typing import NamedTuple

import numpy as np
import scipy.linalg

from factorome.numerics.programmes.gene_weights import gene_weights
from factorome.numerics.programmes.membership import member_loadings
from factorome.numerics.programmes.rank import find_signal
from factorome.numerics.programmes.regression import Regression, regress, scoring_weights
from factorome.numerics.programmes.rotation import sparse_rotation
from factorome.numerics.programmes.small import small_programmes
from factorome.numerics.programmes.study import Study
from factorome.numerics.programmes.untangle import untangled
from factorome.numerics.programmes.weighted import Components, Weighted, single
from factorome.numerics.validation.match import unit_rows

MOST_FACTORS = 200
_GENES_PER_FACTOR = 5
_REFINEMENTS = 2
_MOST_SEARCHES = 2
_NOTABLE_GAIN = 0.1  # in the number of factors: a search that adds less is the last
_FILLINGS = 10
_ROUNDING = 1e-5  # a component of this relative size is no pattern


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
    """Fit ``strong`` factors, and any small programmes. A ``rank`` is filled up with noise.

    The ``final`` fit, unlike a refit, searches more than once and has errors fit for gene lists.
    """
    weighted = study.weighted(*weights)
    found = weighted.leading(strong, near)
    for _ in range(0 if study.missing is None or not strong else _FILLINGS):
        study = study.filled(weighted, found)
        weighted = study.weighted(*weights)
        found = weighted.leading(strong, found)
    room = rank or 2 * weighted.freedom // 3
    small = small_programmes(weighted.without(found), room - found.rank)
    regression = regress(weighted, _rotated(_widened(weighted, found, small)), study.missing)

    vouched = None if rank else found.rank  # a rank keeps all factors
    if final and regression.span.rank:
        regression = _searched_again(weighted, regression, study.missing, vouched, room)
    for remaining in reversed(range(_REFINEMENTS if regression.span.rank else 0)):
        last = final and not remaining
        regression = _refined(weighted, regression, study.missing, vouched, final=last)
    real = regression.span.rank
    if rank and real < rank:
        rest = weighted.without(regression.span).leading(rank - real)
        floor = _ROUNDING * np.sqrt(weighted.gene_squares.sum())
        rest = rest.first(int(np.count_nonzero(rest.strengths > floor)))
        padded = np.hstack([regression.sparse_loadings(), _rotated(rest)])
        regression = regress(weighted, scoring_weights(padded), study.missing, final=final)
    above_noise = np.arange(regression.span.rank) < real
    return Solution(study, weighted, regression, above_noise, found.rank)


def _refined(
    weighted: Weighted,
    found: Regression,
    missing: np.ndarray | None,
    strong: int | None,
    *,
    final: bool = False,
) -> Regression:
    """Score the samples from each factor's genes, and regress the genes on those scores."""
    scoring = scoring_weights(member_loadings(untangled(found), strong))
    return regress(weighted, scoring, missing, final=final)


def _searched_again(
    weighted: Weighted, found: Regression, missing: np.ndarray | None, strong: int | None, most: int
) -> Regression:
    """Add the small programmes that noisy components and stronger groups hid at first."""
    for _ in range(_MOST_SEARCHES):
        found = _refined(weighted, found, missing, strong)
        span = found.span
        small = small_programmes(weighted.without(span), most - span.rank, found)
        if small.shape[1]:
            near = single(unit_rows(np.hstack([found.loadings, small]).T).T)
            found = regress(weighted, _rotated(_widened(weighted, span, small), near), missing)
        if small.shape[1] <= _NOTABLE_GAIN * span.rank:
            break
    return found


def _widened(weighted: Weighted, span: Components, groups: np.ndarray) -> Components:
    """The principal components within the span and the scores of these groups of genes."""
    if not groups.shape[1]:
        return span
    basis = scipy.linalg.orth(np.hstack([span.samples, weighted.times(groups)]))
    return weighted.along(basis).principal()


def _rotated(found: Components, near: np.ndarray | None = None) -> np.ndarray:
    vectors = found.genes / found.strengths
    return vectors @ sparse_rotation(vectors, near)
