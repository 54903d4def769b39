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
_RIDGE = 0.01  # of the samples: keeps a gene that few of them have from wild slopes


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


def completed(values: np.ndarray) -> np.ndarray:
    """Samples x genes, with each NaN replaced by what the sample and the leading patterns predict.

    A gene's mean would not do: it hides part of the gene's slopes, and another part in each gene.
    """
    observed = ~np.isnan(values)
    if observed.all():
        return values

    def mean(some: np.ndarray, axis: int) -> np.ndarray:
        counts = np.maximum(observed.sum(axis=axis, keepdims=True), 1)
        return np.asarray(some.sum(axis=axis, where=observed, keepdims=True) / counts)

    levels = mean(values, 0)
    for _ in range(_STEPS):
        shifts = mean(values - levels, 1)
        levels = mean(values - shifts, 0)
    residuals = np.where(observed, values - levels - shifts, 0)
    patterns = _patterns(residuals[:, :: 1 + values.shape[1] // _PATTERN_GENES])
    terms = np.column_stack([np.full(len(values), len(values) ** -0.5), patterns])
    count = terms.shape[1]
    pairs = (terms[:, :, None] * terms[:, None, :]).reshape(len(terms), -1)
    grams = (observed.T @ pairs).reshape(-1, count, count) + _RIDGE * np.eye(count)
    slopes = np.linalg.solve(grams, (residuals.T @ terms)[:, :, None])[:, :, 0]
    return np.where(observed, values, levels + shifts + terms @ slopes.T).astype(values.dtype)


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
