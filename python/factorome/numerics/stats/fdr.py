"""False discovery rates."""

import numpy as np
from numpy.typing import ArrayLike


def benjamini_hochberg(pvalues: ArrayLike) -> np.ndarray:
    """Adjust all the P-values as one family. NaN is kept, and does not count as a test.

    scipy's version refuses NaN, and importing ``scipy.stats`` would slow every shell command.
    """
    given = np.asarray(pvalues, dtype=float)
    flat = given.ravel()
    tested = np.flatnonzero(~np.isnan(flat))
    falling = tested[np.argsort(flat[tested])[::-1]]
    scaled = flat[falling] * len(tested) / np.arange(len(tested), 0, -1)
    adjusted = np.full(flat.shape, np.nan)
    adjusted[falling] = np.minimum(np.minimum.accumulate(scaled), 1.0)
    return adjusted.reshape(given.shape)
