"""Tests of whether a set of genes stands out: hypergeometric and rank-sum."""

from functools import reduce

import numpy as np
from scipy.optimize import brentq
from scipy.special import gammaln, ndtr

_FEW_CASES = 10
_GRADES = 100
_STEEPEST_TILT = 50  # every value below the mean then weighs next to nothing


def hypergeometric_tail(
    overlaps: np.ndarray, sizes: np.ndarray, n_drawn: int, n_total: int
) -> np.ndarray:
    """Return Pr[X >= overlap] for each set, when ``n_drawn`` of ``n_total`` genes are drawn.

    The distribution is tabulated once for each distinct set size and summed from its far end, so
    that small P-values keep their relative accuracy.
    """
    distinct, row = np.unique(sizes, return_inverse=True)
    log_factorial = gammaln(np.arange(n_total + 1) + 1.0)

    def log_choose(n: np.ndarray, k: np.ndarray) -> np.ndarray:
        possible = (k >= 0) & (k <= n)
        k = np.where(possible, k, 0)
        value = log_factorial[n] - log_factorial[k] - log_factorial[n - k]
        return np.where(possible, value, -np.inf)

    size = distinct[:, None]
    # Each term past twice the mean is at most half the one before, so 60 more reach rounding.
    reach = max(overlaps.max(), 2 * n_drawn * distinct[-1] // n_total) + 60
    inside = np.arange(min(n_drawn, distinct[-1], reach) + 1)
    log_mass = log_choose(size, inside) + log_choose(n_total - size, n_drawn - inside)
    log_mass -= log_choose(np.array(n_total), np.array(n_drawn))
    tail = np.cumsum(np.exp(log_mass)[:, ::-1], axis=1)[:, ::-1]
    return np.where(overlaps > 0, np.minimum(tail[row, overlaps], 1.0), 1.0)


def rank_sum_test(cases: np.ndarray, controls: np.ndarray) -> tuple[float, float]:
    """Return the AUC, and the one-sided Wilcoxon P that cases exceed controls.

    The usual normal approximation does not serve here. Ties at zero skew the rank sum, which makes
    its small P-values too small; yet for three cases it cannot go below 0.001, however high they
    rank. So the tail is computed for a few cases, and is a saddlepoint approximation otherwise.
    Both results are NaN if either group is empty.
    """
    m, n = len(cases), len(controls)
    if not m or not n:
        return np.nan, np.nan
    distinct, ties = np.unique(np.concatenate([cases, controls]), return_counts=True)
    if len(distinct) == 1:
        return 0.5, 1.0
    ranks, shares = np.cumsum(ties) - (ties - 1) / 2, ties / (m + n)
    levels = np.searchsorted(distinct, cases)
    rank_sum = ranks[levels].sum()
    if m < _FEW_CASES:
        pvalue = _graded_tail((ranks * _GRADES / (m + n + 1)).astype(int), shares, levels)
    else:
        deviate = _saddlepoint_deviate(ranks / (m + n), shares, (rank_sum - 0.5) / m / (m + n), m)
        pvalue = ndtr(-deviate * np.sqrt((m + n - 1) / n))  # ranks are drawn without replacement
    return float((rank_sum - m * (m + 1) / 2) / (m * n)), float(pvalue)


def _graded_tail(grades: np.ndarray, shares: np.ndarray, cases: np.ndarray) -> float:
    """The chance that as many genes drawn at random have percentiles that sum as high."""
    sums = reduce(np.convolve, [np.bincount(grades, shares)] * len(cases))
    return min(float(sums[grades[cases].sum() :].sum()), 1.0)


def _saddlepoint_deviate(values: np.ndarray, shares: np.ndarray, mean: float, count: int) -> float:
    """The normal deviate with the same upper tail as this mean of ``count`` random values."""
    gaps = values - mean
    plain = -(shares @ gaps) * np.sqrt(count / (shares @ gaps**2 - (shares @ gaps) ** 2))
    if plain < 0.5:
        return float(plain)

    def tilted(tilt: float) -> np.ndarray:
        return shares * np.exp(tilt * (gaps - gaps[-1]))

    # The saddlepoint is the tilt that moves the mean of the values to the one observed.
    tilt = brentq(lambda tilt: tilted(tilt) @ gaps, 0, _STEEPEST_TILT / gaps[-1])
    weights = tilted(tilt)
    total = weights.sum()
    curvature = weights @ gaps**2 / total
    root = np.sqrt(-2 * count * (np.log(total) + tilt * gaps[-1]))
    return float(root + np.log(tilt * np.sqrt(count * curvature) / root) / root)
