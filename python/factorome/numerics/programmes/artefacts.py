"""Signs that a factor is technical, and how widely a factor is carried."""

import numpy as np

from factorome.numerics.programmes.fit import Solution
from factorome.numerics.programmes.weighted import robust_sd

_LEVEL_BINS = 20
_GENES_PER_BIN = 25
_LEAST_SIGNAL = 0.2  # of the loadings' squares, for a factor at the edge of noise
_NOISY = 2.0  # times the typical sample's noise SD
_OUTLYING = 3.0  # robust SDs of the logs of all samples' noise
_MOST_NOISY = 10


def follows_depth(solution: Solution, levels: np.ndarray, depth: np.ndarray) -> np.ndarray:
    """Which factors are depth, which moves all the genes of one expression level alike.

    A factor is depth if the genes' ``levels`` explain most of its loadings. It is too if a trend
    with level explains a quarter of them, and the samples' ``depth`` most of its scores. Scores
    alone would not do, since a cell type or a large programme can go with depth.
    """
    weighted, found = solution.weighted, solution.regression
    errors = np.sqrt(np.outer(found.noise, np.diag(np.linalg.pinv(found.scores.T @ found.scores))))
    t = (found.loadings + np.outer(weighted.gene_weights, found.shift)) / errors
    count = int(np.clip(len(levels) // _GENES_PER_BIN, 1, _LEVEL_BINS))
    bins = np.array_split(np.argsort(levels, kind="stable"), count)
    by_level = sum(len(genes) * t[genes].mean(axis=0) ** 2 for genes in bins) - count
    by_trend = by_level - len(t) * t.mean(axis=0) ** 2
    total = np.square(t).sum(axis=0)
    by_chance = (np.sqrt(len(t)) + np.sqrt(weighted.freedom)) ** 2
    signal = np.maximum(total - by_chance, _LEAST_SIGNAL * np.maximum(total, len(t)))

    curve = np.vander(depth - depth.mean(), 3)[:, :2] * weighted.sample_weights[:, None]
    curve -= weighted.removed @ (weighted.removed.T @ curve)
    fitted = curve @ np.linalg.lstsq(curve, found.scores)[0]
    with_depth = np.square(fitted).sum(axis=0) > np.square(found.scores).sum(axis=0) / 2
    return (by_level > signal / 2) | (with_depth & (by_trend > signal / 4))


def noisy_samples(noise: np.ndarray) -> np.ndarray:
    """The samples whose noise SD is far above the others', worst first."""
    logs = np.log(noise / np.median(noise))
    limit = max(np.log(_NOISY), _OUTLYING * float(robust_sd(logs)))
    worst = np.argsort(-logs, kind="stable")[:_MOST_NOISY]
    return worst[logs[worst] > limit]


def carriers(scores: np.ndarray, units: np.ndarray) -> np.ndarray:
    """How many units, such as subjects, carry each factor.

    This is the number of equal shares that would spread the factor's sum of squares as evenly: 3
    if three subjects hold all of it alike.
    """
    squares = np.zeros((units.max() + 1, scores.shape[1]))
    np.add.at(squares, units, np.square(scores - np.median(scores, axis=0)))
    shares = squares / np.maximum(squares.sum(axis=0), 1e-300)
    return np.rint(1 / np.maximum(np.square(shares).sum(axis=0), 1 / len(shares))).astype(np.int64)
