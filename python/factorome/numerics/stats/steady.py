"""Find the genes that no programme moves, which are the fair reference for a sample's depth.

Depth moves all genes alike, so it can be told from a programme only by the genes that stay put.
One sample cannot show which those are: the median of its ratios drifts with a programme that
rises in a third of the genes. All samples together can. Each gene's slopes on the leading patterns
are known far more precisely than any one ratio, and the steady genes are the dense core of those.
"""

import numpy as np

_MOST_PATTERNS = 10
_FEWEST_GENES = 40
_PATTERN_GENES = 2000
_STEPS = 4


def steady_genes(values: np.ndarray, basis: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A mask of the steady genes, and the patterns (samples x patterns) that move the others.

    ``values`` are samples x genes, on a log scale, with genes centred. The columns of ``basis``
    (genes x terms, a constant first) span what depth may do to a sample.
    """
    samples, genes = values.shape
    everything = np.ones(genes, bool), np.zeros((samples, 0))
    if genes < _FEWEST_GENES or samples < 4:
        return everything
    axes = np.linalg.qr(basis)[0].astype(values.dtype)
    curves = values @ axes
    some = slice(None, None, 1 + genes // _PATTERN_GENES)
    patterns = _patterns(values[:, some] - curves @ axes[some].T)
    count = patterns.shape[1]
    if not count:
        return everything
    slopes = (values.T @ patterns).astype(float)
    # What is left of each gene's sum of squares beyond the curves, and then beyond the patterns.
    overlap = 2 * (values.T @ curves) - axes @ (curves.T @ curves)
    squares = np.einsum("ij,ij->j", values, values) - (axes * overlap).sum(axis=1)
    noise = squares - np.square(slopes - axes @ (curves.T @ patterns)).sum(axis=1)
    # The chi-squared quantile of 0.9, by Wilson and Hilferty's approximation.
    quantile = count * (1 - 2 / (9 * count) + 1.28 * np.sqrt(2 / (9 * count))) ** 3
    by_chance = quantile * noise / (samples - 1 - count)

    centre, low, high = _dense_core(slopes[some], basis[some], by_chance[some])
    distance = _squares(slopes - np.clip(basis @ centre, low, high))
    return distance <= np.maximum(np.median(distance), by_chance), patterns


def _dense_core(
    slopes: np.ndarray, basis: np.ndarray, by_chance: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The curves through the densest half of the slopes, and their range on that half.

    This is least trimmed squares from the median: first a constant, then the curves, with the genes
    that are off only by chance. Curves must not swing out to meet genes where the core has none.
    """
    distance = _squares(slopes - np.median(slopes, axis=0))
    for _ in range(_STEPS):
        distance = _squares(slopes - slopes[distance <= np.median(distance)].mean(axis=0))
    for _ in range(_STEPS):
        core = distance <= np.maximum(np.median(distance), by_chance)
        used = basis[core]
        centre = np.linalg.lstsq(used.T @ used, used.T @ slopes[core], rcond=1e-8)[0]
        expected = basis @ centre
        low, high = expected[core].min(axis=0), expected[core].max(axis=0)
        distance = _squares(slopes - np.clip(expected, low, high))
    return centre, low, high


def _squares(rows: np.ndarray) -> np.ndarray:
    return np.asarray(np.einsum("ij,ij->i", rows, rows))


def _patterns(residuals: np.ndarray) -> np.ndarray:
    """The leading sample vectors of the standardised genes, as far as they rise above noise."""
    samples, genes = residuals.shape
    squares = np.einsum("ij,ij->j", residuals, residuals)
    scaled = residuals / np.sqrt(np.where(squares > 0, squares, np.inf))
    energies, vectors = np.linalg.eigh((scaled @ scaled.T).astype(float))
    energies, vectors = energies[::-1], vectors[:, ::-1]
    count = 0
    while count < min(_MOST_PATTERNS, (samples - 1) // 2):
        left = samples - 1 - count
        edge = energies[count:].sum() / left * (1 + np.sqrt(left / genes)) ** 2  # Marchenko-Pastur
        if energies[count] <= 1.15 * edge:
            break
        count += 1
    return vectors[:, :count].astype(residuals.dtype)
