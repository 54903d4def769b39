"""Turn a subspace so that each axis points at one group of genes."""

import numpy as np

from factorome.numerics.parallel.threads import stop_if_abandoned

_MOST_STEPS = 100
_TOLERANCE = 1e-4  # on the mean of 1 - cosine between an axis and its last position


def sparse_rotation(vectors: np.ndarray) -> np.ndarray:
    """The rotation of orthonormal gene vectors that gives each a long positive tail.

    It maximises the sum of the cubes of the positive loadings, by FastICA's fixed-point step. This
    is varimax made one-sided, since most genes of a programme move the same way. It starts from
    the vectors themselves, so it needs no seed.
    """
    genes, rank = vectors.shape
    white = (vectors * np.sqrt(genes)).astype(np.float32)
    rotation = np.eye(rank, dtype=np.float32)
    rotation *= np.where(np.einsum("gk,gk,gk->k", white, white, white) < 0, -1, 1)
    for _ in range(_MOST_STEPS if rank > 1 else 0):
        stop_if_abandoned()
        tails = np.maximum(white @ rotation, 0)
        slope = 2 * tails.mean(axis=0)
        tails *= tails
        left, _, right = np.linalg.svd(white.T @ tails / genes - slope * rotation)
        previous, rotation = rotation, left @ right
        if 1 - np.abs((previous * rotation).sum(axis=0)).mean() < _TOLERANCE:
            break
    return rotation.astype(float)
