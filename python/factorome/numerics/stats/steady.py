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


def steady_genes(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A mask of the steady genes, and the patterns (samples x patterns) that move the others.

    ``values`` are samples x genes, on a log scale, with genes centred.
    """
    samples, genes = values.shape
    everything = np.ones(genes, bool), np.zeros((samples, 0))
    if genes < _FEWEST_GENES or samples < 4:
        return everything
    residuals = values - values.mean(axis=1, keepdims=True)
    some = slice(None, None, 1 + genes // _PATTERN_GENES)
    patterns = _patterns(residuals[:, some])
    count = patterns.shape[1]
    if not count:
        return everything
    slopes = (residuals.T @ patterns).astype(float)
    noise = (_squares(residuals.T) - _squares(slopes)) / (samples - 1 - count)
    # The chi-squared quantile of 0.9, by Wilson and Hilferty's approximation.
    by_chance = noise * count * (1 - 2 / (9 * count) + 1.28 * np.sqrt(2 / (9 * count))) ** 3

    # Least trimmed squares from the median; later joined by the genes that are off only by chance.
    centre = np.median(slopes[some], axis=0)
    for allowance in [0.0] * _STEPS + [by_chance[some]] * _STEPS:
        centre = slopes[some][_near(slopes[some] - centre, allowance)].mean(axis=0)
    return _near(slopes - centre, by_chance), patterns


def _near(offsets: np.ndarray, allowance: np.ndarray | float) -> np.ndarray:
    """The nearest half of the rows, and all whose squared length is within the allowance."""
    distance = _squares(offsets)
    return np.asarray(distance <= np.maximum(np.median(distance), allowance))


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
