"""Turn a subspace so that each axis points at one group of genes."""

import numpy as np

from factorome.numerics.parallel.threads import stop_if_abandoned
from factorome.numerics.programmes.weighted import fixed_generator

_MOST_STEPS = 100
_TOLERANCE = 1e-4  # on the mean of 1 - cosine between an axis and its last position
_MOST_STARTS = 6
_AXES_OF_ALL_STARTS = 80


def sparse_rotation(vectors: np.ndarray) -> np.ndarray:
    """The rotation of orthonormal gene vectors that gives each a long positive tail.

    It maximises the sum of the cubes of the positive loadings. This is varimax made one-sided,
    since most genes of a programme move the same way. It starts from the vectors themselves. With
    few of them, where a poor optimum spoils most factors and a start costs little, it tries more.
    """
    genes, rank = vectors.shape
    if rank < 2:
        return np.eye(rank)
    white = (vectors * np.sqrt(genes)).astype(np.float32)
    others = np.clip(_AXES_OF_ALL_STARTS // rank, 1, _MOST_STARTS) - 1
    turns = np.linalg.qr(fixed_generator().standard_normal((others, rank, rank)))[0]
    climbs = [_climb(white, start.astype(np.float32)) for start in (np.eye(rank), *turns)]
    return max(climbs, key=lambda climb: climb[0])[1].astype(float)


def _climb(white: np.ndarray, rotation: np.ndarray) -> tuple[float, np.ndarray]:
    """The objective at the nearest optimum, and its rotation.

    FastICA's steps are quick, but overshoot where programmes are so large as to exclude one
    another. Plain gradient steps, which never go downhill, finish the climb.
    """
    loadings = white @ rotation
    rotation[:, np.einsum("gk,gk,gk->k", loadings, loadings, loadings) < 0] *= -1
    for is_quick in (True, False):
        for _ in range(_MOST_STEPS):
            stop_if_abandoned()
            tails = np.maximum(white @ rotation, 0)
            slope = 2 * tails.mean(axis=0) * is_quick
            tails *= tails
            gradient = white.T @ tails / len(white)
            left, _, right = np.linalg.svd(gradient - slope * rotation)
            previous, rotation = rotation, left @ right
            if 1 - np.abs((previous * rotation).sum(axis=0)).mean() < _TOLERANCE:
                break
    return float((gradient * previous).sum()), rotation
