"""Leading eigenpairs of a positive semi-definite matrix, or of one known by its products."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import scipy.linalg

TOLERANCE = 1e-7
ROUNDING = 1e-14
MOST_STEPS = 300
_BLOCKS_BEFORE_RESTART = 12


class Eigenpairs(NamedTuple):
    """Falling eigenvalues, their vectors as columns, and whether they reached ``TOLERANCE``."""

    values: np.ndarray
    vectors: np.ndarray
    converged: bool = True


def gram_eigenpairs(gram: np.ndarray, rank: int, rng: np.random.Generator) -> Eigenpairs:
    """By LAPACK, unless a few are wanted of many."""
    size = len(gram)
    if size > 1500 and 100 * rank <= size:
        return krylov_eigenpairs(gram.__matmul__, size, rank, rng)
    if 4 * rank > size:
        values, vectors = np.linalg.eigh(gram)
    else:
        values, vectors = scipy.linalg.eigh(
            gram, subset_by_index=(size - rank, size - 1), check_finite=False
        )
    return Eigenpairs(values[::-1][:rank], vectors[:, ::-1][:, :rank])


def krylov_eigenpairs(
    product: Callable[[np.ndarray], np.ndarray],
    size: int,
    rank: int,
    rng: np.random.Generator,
    *,
    spare: int = 6,
) -> Eigenpairs:
    """Block Lanczos with full orthogonalisation and thick restarts.

    It stops once every wanted pair has ``|G v - w v| <= TOLERANCE * w``, or is as close as
    rounding allows. Each step calls ``product`` once, on ``rank + spare`` vectors at most: more
    spare vectors mean fewer steps.
    """
    width = min(rank + spare, size)
    room = min(_BLOCKS_BEFORE_RESTART * width, size + width)
    basis, images = np.empty((room, size)), np.empty((room, size))
    projected = np.zeros((room, room))
    fresh, used = _new_directions(rng.standard_normal((width, size)), basis[:0]), 0
    for _ in range(MOST_STEPS):
        new = slice(used, used + len(fresh))
        basis[new], images[new], used = fresh, product(fresh.T).T, new.stop
        projected[new, :used] = images[new] @ basis[:used].T
        values, mix = np.linalg.eigh(projected[:used, :used])
        values, mix = values[::-1], mix.T[::-1].copy()
        vectors = mix[:width] @ basis[:used]
        residuals = mix[:width] @ images[:used] - values[:width, None] * vectors
        allowed = TOLERANCE * values[:width] + 10 * ROUNDING * values[0]
        unsettled = np.linalg.norm(residuals, axis=1) > allowed
        fresh = _new_directions(residuals[unsettled], basis[:used])
        if not unsettled[:rank].any() or not len(fresh):
            return Eigenpairs(values[:rank], vectors[:rank].T)
        if used + len(fresh) > room:
            keep = mix[: room // 3]
            basis[: len(keep)], images[: len(keep)] = keep @ basis[:used], keep @ images[:used]
            used = len(keep)
            projected[:used, :used] = np.diag(values[:used])
    return Eigenpairs(values[:rank], vectors[:rank].T, converged=False)


def _new_directions(candidates: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """Orthonormal rows that span what the candidates add to the rows of the basis."""
    candidates = candidates / np.linalg.norm(candidates, axis=1, keepdims=True)
    for _ in range(2):
        candidates -= (candidates @ basis.T) @ basis
        weights, mix = np.linalg.eigh(candidates @ candidates.T)
        real = weights > 1e-12
        candidates = (mix[:, real] / np.sqrt(weights[real])).T @ candidates
    return candidates
