"""Signs that a factor is technical, and how widely a factor is carried."""

import numpy as np
import scipy.linalg

from factorome.numerics.programmes.fit import Solution
from factorome.numerics.programmes.weighted import robust_sd
from factorome.numerics.validation.match import unit_rows

_LEVEL_BINS = 20
_GENES_PER_BIN = 25
_LEAST_SIGNAL = 0.2  # of the loadings' squares, for a factor at the edge of noise
_LEVEL_SPREAD = 3.0
_NOISY = 2.0  # times the typical sample's noise SD
_OUTLYING = 3.0  # robust SDs of the logs of all samples' noise
_MOST_NOISY = 10


def follows_depth(solution: Solution, levels: np.ndarray, depth: np.ndarray) -> np.ndarray:
    """Which factors are depth, which moves genes according to how highly they are expressed.

    A factor is depth if the genes' ``levels`` explain most of its loadings; or a quarter of them,
    if the samples' ``depth`` also explains most of its scores. Scores alone would not do, since a
    cell type or a large programme can go with depth.
    """
    weighted, found = solution.weighted, solution.regression
    z = found.z - found.z.mean(axis=0)
    count = int(np.clip(len(levels) // _GENES_PER_BIN, 1, _LEVEL_BINS))
    bins = np.array_split(np.argsort(levels, kind="stable"), count)
    explained = sum(len(genes) * z[genes].mean(axis=0) ** 2 for genes in bins) - count
    total = np.square(z).sum(axis=0)
    by_level = explained / np.maximum(total - len(z), _LEAST_SIGNAL * len(z))

    curve = np.vander(depth - depth.mean(), 4)[:, :3] * weighted.sample_weights[:, None]
    curve = scipy.linalg.orth(curve - weighted.removed @ (weighted.removed.T @ curve))
    by_depth = np.square(unit_rows(found.scores.T) @ curve).sum(axis=1)

    # Where the genes have no baselines of their own, a programme's genes make the extreme levels.
    changes = (found.loadings / weighted.gene_weights[:, None]).std(axis=0) * found.scores.std(
        axis=0
    )
    has_levels = levels.std() > _LEVEL_SPREAD * changes
    return has_levels & ((by_level > 1 / 2) | ((by_level > 1 / 4) & (by_depth > 1 / 2)))


def shifts_all_genes(solution: Solution) -> np.ndarray:
    """Which factors move all genes alike by more than they move them apart."""
    weights, found = solution.weighted.gene_weights, solution.regression
    return found.shift**2 * (weights @ weights) > np.square(found.loadings).sum(axis=0)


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
