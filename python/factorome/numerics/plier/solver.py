"""PLIER's alternating solver.

With Y genes x samples and C the binary genes x sets prior, it minimises

    ||Y - ZB||^2 + L1 ||Z - CU||^2 + L2 ||B||^2 + penalty(U),    Z >= 0, U >= 0.

Plain alternation creeps along a shallow valley for hundreds of iterations. So each new B is carried
on in the direction in which it moved, which covers that way in about a third as many.

The loop is in single precision, but for B B', whose eigenvalues span the widest range.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy import sparse
from scipy.linalg import blas, lapack

from factorome.numerics.plier.prior import PriorRegression

TUNING_INTERVAL = 20
MOST_MOMENTUM = 0.9
_HALF_MOMENTUM_AFTER = 36
TOLERANCE = 1e-6


class Scores(Protocol):
    """B, in whatever form makes its products with the data cheapest."""

    covariance: np.ndarray  # B B'

    def gene_products(self, mixing: np.ndarray) -> np.ndarray:
        """Return ``Y @ B.T @ mixing``."""

    def update(self, loadings: np.ndarray, mixing: np.ndarray, momentum: float) -> float:
        """Solve for B, as ``mixing @ loadings.T @ Y``, and go beyond that solution.

        B is set to it plus ``momentum`` times its step from the last solution. Returns the squared
        distance of the solution from the B before, over the squared norm of B.
        """


@dataclass(frozen=True)
class PlierSolution:
    """Z (genes x factors), U (sets x factors), L3 and how the iteration ended."""

    loadings: np.ndarray
    coefficients: sparse.csc_array
    l3: float
    iterations: int
    converged: bool
    change: float  # of B in the last iteration: squared, over its squared norm


def ridge_inverse(gram: np.ndarray, ridge: float, dtype: type = np.float64) -> np.ndarray:
    """Return ``(gram + ridge I)^-1`` as ``dtype``.

    Only the Cholesky root needs the precision of ``gram``: its own values span a narrower range.
    """
    shifted = gram.copy()
    shifted.flat[:: len(gram) + 1] += ridge
    root, failed = lapack.get_lapack_funcs("potrf", (gram,))(shifted.T)
    if failed:  # rounding in a single-precision Gram matrix can outweigh a very small ridge
        return np.linalg.inv(shifted).astype(dtype)
    solve = blas.get_blas_funcs("trsm", dtype=dtype)  # twice as quick as trtri
    half = solve(1, root, np.eye(len(gram), dtype=dtype, order="F"), overwrite_b=True)
    return half @ half.T


def _momentum(with_prior: int) -> float:
    """It builds up slowly: the first iterations with the prior decide which factors form.

    An iteration goes as far as 1 / (1 - momentum) plain ones, so 100 cover the R package's 330.
    """
    extra = (max(with_prior, 0) / _HALF_MOMENTUM_AFTER) ** 2
    return min(extra / (1 + extra), MOST_MOMENTUM)


def solve_plier(
    scores: Scores,
    prior: sparse.csc_array,
    *,
    l1: float,
    l2: float,
    max_iter: int,
    on_iteration: Callable[[], object] = lambda: None,
) -> PlierSolution:
    """Alternate the U, Z and B steps from the start that ``scores`` holds."""
    regression = PriorRegression(prior, len(scores.covariance))
    loadings = gram = floor = np.zeros((prior.shape[0], len(scores.covariance)), np.float32)
    converged, change = False, np.inf
    iteration = 0
    while iteration < max_iter and not converged:
        iteration += 1
        with_prior = iteration - TUNING_INTERVAL
        if with_prior >= 0:
            regression.update(loadings, gram.diagonal(), retune=with_prior % TUNING_INTERVAL == 0)
        mixing = ridge_inverse(scores.covariance, l1, np.float32)
        loadings = scores.gene_products(mixing)
        regression.add_prediction(np.float32(l1) * mixing, loadings)
        np.maximum(loadings, floor, out=loadings)  # an array of zeros is faster than the number
        gram = loadings.T @ loadings
        change = scores.update(loadings, ridge_inverse(gram, l2, np.float32), _momentum(with_prior))
        # Scores that settle before the prior has had its turn are not a solution.
        converged = change < TOLERANCE and with_prior > 0
        on_iteration()
    return PlierSolution(
        loadings, regression.coefficients(), regression.penalty, iteration, converged, change
    )
