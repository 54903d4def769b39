"""Regress every gene on the scores, and improve the scores from the genes that follow them."""

from typing import NamedTuple

import numpy as np
from scipy import optimize, special

from factorome.numerics.programmes.rank import floored
from factorome.numerics.programmes.small import FEWEST_GENES
from factorome.numerics.programmes.weighted import Components, Weighted

_CLEAR = 3.0  # standard errors


class Regression(NamedTuple):
    """Genes x factors: least-squares ``loadings``, and their ``z``, standard normal in noise."""

    loadings: np.ndarray
    z: np.ndarray
    span: Components  # of the scores

    @property
    def clear(self) -> np.ndarray:
        """Which loadings stand clear of their standard error."""
        return np.abs(self.z) > _CLEAR

    def sparse_loadings(self) -> np.ndarray:
        """Zero where a loading is not clear of its error. A factor with no genes is left dense."""
        clear = self.clear
        return self.loadings * (clear | (clear.sum(axis=0) < FEWEST_GENES))


def regress(
    weighted: Weighted, squares: np.ndarray, scores: np.ndarray, missing: np.ndarray | None
) -> Regression:
    """``squares`` are the genes' sums of squares. Missing values add no certainty."""
    basis, triangle = np.linalg.qr(scores)
    inverse = np.linalg.pinv(triangle)
    span = weighted.along(basis)
    loadings = span.genes @ inverse.T
    freedom = np.full(len(squares), float(weighted.freedom - span.rank))
    information = 1 / np.square(inverse).sum(axis=1)
    if missing is not None:
        freedom = np.maximum(freedom - missing.sum(axis=0), 0)
        shares = np.square(basis @ inverse.T) * information
        information = information * np.maximum(1 - missing.T @ shares, 0)
    residual = floored(squares - np.einsum("gk,gk->g", span.genes, span.genes))
    variances, freedom = _moderated(residual, freedom)
    t_squared = np.square(loadings) * information / variances[:, None]
    # Wallace's normal approximation to Student's t.
    freedom = np.maximum(freedom, 0.5)[:, None]
    z = np.sqrt((freedom - 0.5) * np.log1p(t_squared / freedom))
    return Regression(loadings, np.copysign(z, loadings), span)


def scores_on(weighted: Weighted, loadings: np.ndarray) -> np.ndarray:
    """Each sample's least-squares scores."""
    return weighted.times(loadings) @ np.linalg.pinv(loadings.T @ loadings, hermitian=True)


def _moderated(squares: np.ndarray, freedom: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Variances shrunk towards their common value, and their degrees of freedom (Smyth 2004)."""
    known = freedom >= 1
    if known.sum() < 2:
        return np.ones(len(squares)), np.zeros(len(squares))
    half = freedom[known] / 2
    logs = np.log(squares[known] / 2) - special.digamma(half)
    distinct, which = np.unique(half, return_inverse=True)
    excess = logs.var(ddof=1) - special.polygamma(1, distinct)[which].mean()
    # The prior counts for no more than a gene's own data, since the weights already level them.
    low, high = 1e-3, half.max()
    gap = lambda prior: special.polygamma(1, prior) - excess  # noqa: E731
    prior = high if gap(high) >= 0 else optimize.brentq(gap, low, high)
    prior_squares = 2 * np.exp(logs.mean() + special.digamma(prior))
    return (squares + prior_squares) / (freedom + 2 * prior), (freedom + 2 * prior) * known
