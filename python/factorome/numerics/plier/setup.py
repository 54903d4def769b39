"""What PLIER settles before it iterates: the rank, and which sets of a large prior to use."""

import numpy as np
from scipy import sparse
from scipy.special import chdtrc

from factorome.numerics.stats.fdr import benjamini_hochberg

SPECTRUM_LENGTH = 500
SCREENING_FDR = 0.01
FEWEST_SCREENED = 200


def elbow(singular_values: np.ndarray) -> int:
    """One past the first place where the smoothed curvature of the spectrum falls to its median."""
    curvature = np.abs(np.diff(singular_values, 2))
    if len(curvature) < 3:
        return len(singular_values)
    smooth = _tukey_smooth(curvature)
    smooth = smooth + _tukey_smooth(curvature - smooth)
    return int(np.argmax(smooth <= np.median(smooth))) + 2


def _tukey_smooth(values: np.ndarray) -> np.ndarray:
    """Tukey's 3RS3R: running medians, then flat peaks and dips of two split, then medians again."""
    x = _repeated_medians(values)
    split = x.copy()
    for i in range(2, len(x) - 3):
        if x[i] == x[i + 1] and (x[i - 1] - x[i]) * (x[i + 2] - x[i]) > 0:
            split[i] = sorted([x[i], x[i - 1], 3 * x[i - 1] - 2 * x[i - 2]])[1]
            split[i + 1] = sorted([x[i], x[i + 2], 3 * x[i + 2] - 2 * x[i + 3]])[1]
    return _repeated_medians(split)


def _repeated_medians(values: np.ndarray) -> np.ndarray:
    while True:
        smooth = values.copy()
        smooth[1:-1] = np.sort([values[:-2], values[1:-1], values[2:]], axis=0)[1]
        if np.array_equal(smooth, values):
            return smooth
        values = smooth


def numerical_rank(singular_values: np.ndarray) -> int:
    """The number of singular values that single precision tells from zero."""
    return int(np.count_nonzero(singular_values > 1e-3 * singular_values[0]))


def above_noise(singular_values: np.ndarray, n_samples: int, n_genes: int) -> int:
    """The number of singular values past the Marchenko-Pastur edge, if their median is noise."""
    aspect = min(n_samples, n_genes) / max(n_samples, n_genes)
    edge = np.median(singular_values) * (1 + np.sqrt(aspect)) / np.sqrt(1 - aspect / 3)
    return int(np.count_nonzero(singular_values > edge))


def automatic_rank(singular_values: np.ndarray, n_samples: int, n_genes: int) -> int:
    """Twice the elbow, and at most nine tenths of the samples or genes.

    Evenly spaced singular values can fake an early elbow, so it is put no earlier than the last
    that rises above noise.
    """
    patterns = max(elbow(singular_values), above_noise(singular_values, n_samples, n_genes))
    limit = min(int(0.9 * min(n_samples, n_genes)), numerical_rank(singular_values))
    return max(1, min(2 * patterns, limit))


def coherent_sets(prior: sparse.csc_array, vectors: np.ndarray) -> np.ndarray:
    """Mark the sets whose genes are co-expressed, or failing enough of those the nearest to it.

    Each gene is a direction in the space of the leading gene vectors. Once those are whitened,
    the squared sum of a random set's directions, over its size, is chi-squared (Rayleigh's test).
    """
    n_genes, rank = vectors.shape
    directions = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
    white = np.linalg.qr(directions - directions.mean(axis=0))[0] * np.sqrt(n_genes)
    sizes = np.diff(prior.indptr)
    variance = np.maximum(sizes * (1 - sizes / n_genes), 1e-3)
    statistic = ((prior.T @ white.astype(np.float32)) ** 2).sum(axis=1) / variance
    keep = benjamini_hochberg(chdtrc(rank, statistic)) < SCREENING_FDR
    keep[np.argsort(-statistic, kind="stable")[:FEWEST_SCREENED]] = True
    return keep
