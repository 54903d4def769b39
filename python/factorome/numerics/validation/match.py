"""The factor match score (FMS) between two models."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment

# Components in rows: the genes' loadings, then any other part that two fits have in common.
Components = Sequence[np.ndarray]


def unit_rows(rows: np.ndarray) -> np.ndarray:
    """Each row at length 1; a row of zeros stays so."""
    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    return np.asarray(rows / np.where(lengths > 0, lengths, 1))


def cosines(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The cosine of each row of ``a`` with each row of ``b``; 0 for a row of zeros."""
    lengths = np.outer(np.linalg.norm(a, axis=1), np.linalg.norm(b, axis=1))
    return np.clip(a @ b.T / np.where(lengths > 0, lengths, 1), -1, 1).astype(float)


def match_components(a: Components, b: Components) -> tuple[np.ndarray, np.ndarray]:
    """Pair the components of two models.

    Returns, for each component of ``a``, its partner in ``b`` and their score: the product of the
    absolute cosines in each part. ``b`` needs at least as many components.
    """
    scores = np.prod([np.abs(cosines(x, y)) for x, y in zip(a, b, strict=True)], axis=0)
    rows, partners = linear_sum_assignment(scores, maximize=True)
    return partners, scores[rows, partners]
