"""Turn a subspace so that each axis points at one group of genes."""

import numpy as np
import scipy.linalg

from factorome.numerics.parallel.threads import stop_if_abandoned
from factorome.numerics.programmes.weighted import fixed_generator, single

_MOST_STEPS = 100
_TOLERANCE = 5e-4  # on the mean of 1 - cosine between an axis and its last position
_MOST_STARTS = 6
_AXES_OF_ALL_STARTS = 80
_CANDIDATES_PER_AXIS = 8


def sparse_rotation(vectors: np.ndarray, near: np.ndarray | None = None) -> np.ndarray:
    """The rotation of orthonormal gene vectors that gives each a long positive tail.

    It maximises the sum of the cubes of the positive loadings. This is varimax made one-sided,
    since most genes of a programme move the same way. It starts ``near`` some loadings, or else
    with each axis on one outlying gene. With few vectors, where a poor optimum spoils most factors
    and a start costs little, it tries more starts.
    """
    genes, rank = vectors.shape
    if rank < 2:
        return np.eye(rank, dtype=np.float32)
    first = _outlying_genes(vectors).T if near is None else vectors.T @ near[:, :rank]
    others = np.clip(_AXES_OF_ALL_STARTS // rank, 1, _MOST_STARTS) - 1
    starts = first, *fixed_generator().standard_normal((others, rank, rank))
    white = vectors * genes**0.5
    climbs = [_climb(white, _nearest_rotation(single(start))) for start in starts]
    return max(climbs, key=lambda climb: climb[0])[1]


def _outlying_genes(vectors: np.ndarray) -> np.ndarray:
    """A row for each axis: each time, the gene that lies furthest from the span of those before."""
    rank = vectors.shape[1]
    longest = np.argsort(-np.einsum("gk,gk->g", vectors, vectors), kind="stable")
    candidates = vectors[longest[: _CANDIDATES_PER_AXIS * rank]]
    return candidates[scipy.linalg.qr(candidates.T, mode="r", pivoting=True)[1][:rank]]


def _climb(white: np.ndarray, rotation: np.ndarray) -> tuple[float, np.ndarray]:
    """The objective at the nearest optimum, and its rotation.

    FastICA's steps are quick, but overshoot where programmes are so large as to exclude one
    another. Plain gradient steps, which never go downhill, finish the climb.
    """
    tails, mean = white @ rotation, np.full(len(white), 1 / len(white), np.float32)
    rotation[:, np.einsum("gk,gk->k", np.square(tails), tails) < 0] *= -1
    for is_quick in (True, False):
        for _ in range(_MOST_STEPS):
            stop_if_abandoned()
            np.maximum(np.matmul(white, rotation, out=tails), 0, out=tails)
            slope = 2 * is_quick * mean @ tails
            tails *= tails
            gradient = white.T @ tails / len(white)
            previous, rotation = rotation, _nearest_rotation(gradient - slope * rotation)
            if 1 - np.abs((previous * rotation).sum(axis=0)).mean() < _TOLERANCE:
                break
    return float((gradient * previous).sum()), rotation


def _nearest_rotation(matrix: np.ndarray) -> np.ndarray:
    left, _, right = scipy.linalg.svd(matrix, check_finite=False)  # numpy's is double precision
    return left @ right
