"""The probability that a loading is noise, and the false discovery rate of a list."""

import numpy as np

FEWEST_GENES = 3
DEFAULT_FDR = 0.01
_BIN = 0.1
_LARGEST_Z = 12.0
_SHIFTS = np.array([2.0, 3.0, 4.5, 6.5, 9.0, 12.0])
_EM_STEPS = 50
_LEAST_GENES = 0.01  # of each shift, so that a lone gene can still prove itself
_NULL_GENES = 10.0  # a prior count, which keeps the share of null genes from being underestimated


def local_fdr(z: np.ndarray) -> np.ndarray:
    """The probability that each loading is zero, by empirical Bayes within each factor.

    A factor's ``z`` are a mixture of the standard normal and of normals shifted to either side,
    whose shares are learned. Shifts under 2 count as null, which errs on the safe side.
    """
    grid = np.arange(-_LARGEST_Z, _LARGEST_Z + _BIN / 2, _BIN)
    places = np.clip(z, -_LARGEST_Z, _LARGEST_Z) / _BIN + len(grid) / 2
    cells = places.astype(np.intp)
    cells += len(grid) * np.arange(z.shape[1])
    counts = np.bincount(cells.ravel(), minlength=len(grid) * z.shape[1]).reshape(-1, len(grid))
    means = np.concatenate([[0], _SHIFTS, -_SHIFTS])[:, None]
    spreads = np.hypot(1, means / 6)  # wide enough to meet the next shift
    densities = np.exp(-0.5 * ((grid - means) / spreads) ** 2) / spreads
    shares = np.ones((z.shape[1], len(means)))
    shares[:, 0] = len(z)
    for _ in range(_EM_STEPS):
        shares *= (counts / (shares @ densities)) @ densities.T
        shares[:, 0] += _NULL_GENES
        shares += 1e-12
    # A gene must not vouch for its own kind, so it is judged by the shares among the other genes.
    total = shares @ densities
    null = shares[:, :1] * densities[0] * (1 - densities[0] / total)
    real = shares[:, 1:] @ densities[1:] - shares[:, 1:] @ np.square(densities[1:]) / total
    null, real = np.maximum(null, 0), np.maximum(real, 0) + _LEAST_GENES * densities[1:].sum(axis=0)
    return (null / (null + real)).astype(np.float32).take(cells)


def list_fdr(chances: np.ndarray, specific: np.ndarray) -> np.ndarray:
    """The least false discovery rate at which each gene is on its factor's list; 1 for never.

    A list takes the specific genes that are likelier real than not, in order of their local FDR,
    and its rate is the mean of those. One or two genes make no list.
    """
    rates = np.ones(chances.shape)
    for k, column in enumerate(chances.T):
        genes = np.flatnonzero(specific[:, k] & (column < 0.5))
        if len(genes) >= FEWEST_GENES:
            rising = np.sort(column[genes]).astype(float)
            means = np.cumsum(rising) / np.arange(1, len(genes) + 1)
            sizes = np.searchsorted(rising, column[genes], side="right")
            rates[genes, k] = means[np.maximum(sizes, FEWEST_GENES) - 1]
    return rates
