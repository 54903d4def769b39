"""Size factors and variance-stabilising transforms of counts."""

import numpy as np

from factorome.numerics.matrix.blocks import Matrix, dense, take_columns


def size_factors(
    counts: Matrix, means: np.ndarray, log_means: np.ndarray, counted: np.ndarray | None = None
) -> np.ndarray:
    """Each sample's depth against a reference, from that sample alone.

    It is the median ratio to ``exp(log_means)`` over the genes where that is not NaN (Anders and
    Huber 2010). Without such genes it is the library size over that of ``means``, both over the
    genes that ``counted`` marks, or all.
    """
    if counted is not None and not counted.all():
        columns = np.flatnonzero(counted)
        return size_factors(take_columns(counts, columns), means[columns], log_means[columns])
    if not isinstance(counts, np.ndarray) and np.isnan(counts.data).any():
        counts = dense(counts)
    if isinstance(counts, np.ndarray):
        observed = ~np.isnan(counts)
        totals = counts.sum(axis=1, where=observed, dtype=float)
        expected = means.sum() if observed.all() else observed @ means
    else:
        totals, expected = counts @ np.ones(counts.shape[1]), means.sum()
    sizes = np.divide(totals, expected, out=np.ones(len(totals)), where=totals * expected > 0)
    anchors = np.flatnonzero(~np.isnan(log_means))
    if len(anchors):
        values = dense(counts[:, anchors])
        ratios = np.sort(np.where(values > 0, values * np.exp(-log_means[anchors]), np.inf))
        usable = np.count_nonzero(values > 0, axis=1)
        rows = np.flatnonzero(usable)
        middle = ratios[rows, (usable[rows] - 1) // 2] * ratios[rows, usable[rows] // 2]
        sizes[rows] = np.sqrt(middle)
    return sizes


def dispersion_trend(means: np.ndarray, dispersions: np.ndarray) -> tuple[float, float]:
    """Fit ``dispersion = a + b / mean`` with gamma weights, leaving out outlying genes."""
    terms = np.column_stack([np.ones(len(means)), 1 / means])
    trend = np.array([0.1, 1.0])
    for _ in range(30):
        fitted = terms @ trend
        ratios = dispersions / fitted
        usual = ratios < 15
        solved = np.linalg.lstsq(terms[usual] / fitted[usual, None], ratios[usual], rcond=None)[0]
        trend = np.sqrt(trend * np.maximum(solved, 1e-4))
    return float(trend[0]), float(trend[1])


def stabilise_variance(normalised: np.ndarray, a: float, b: float) -> np.ndarray:
    """The transform that gives counts with dispersion ``a + b / mean`` an even variance.

    It is 0 at 0, so sparse values stay sparse. Adding :func:`stabilised_zero` makes it approach
    log2 for large counts.
    """
    return np.arcsinh(np.sqrt(normalised * (a / (1 + b)))) * (2 / np.log(2))


def stabilised_zero(a: float, b: float) -> float:
    """The value of a zero count on the log2-like scale."""
    return float(np.log2((1 + b) / (4 * a)))


def pearson_residuals(
    counts: np.ndarray, expected: np.ndarray, dispersion: float, limit: float
) -> np.ndarray:
    """Negative-binomial residuals, clipped to ``limit`` on either side."""
    spread = np.sqrt(expected * (1 + dispersion * expected))
    return np.clip((counts - expected) / np.maximum(spread, 1e-12), -limit, limit)
