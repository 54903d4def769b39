"""Which genes belong to a programme.

Two things are asked of a member. Its loading must not be noise, which the local FDR measures. And
the programme must be what the gene is about: in real data, thousands of genes follow any strong
programme a little.
"""

import numpy as np

from factorome.numerics.programmes.regression import Regression
from factorome.numerics.programmes.small import FEWEST_GENES
from factorome.numerics.programmes.weighted import unit_rows

DEFAULT_FDR = 0.01
_BIN = 0.05
_LARGEST_Z = 12.0
_SHIFTS = np.array([2.0, 3.0, 4.5, 6.5, 9.0, 12.0])
_EM_STEPS = 100
_NULL_GENES = 10.0  # a prior count, which keeps the share of null genes from being underestimated
_LEAST_AFFINITY = 0.5
_TEMPERING = 0.25


def local_fdr(z: np.ndarray) -> np.ndarray:
    """The probability that each loading is zero, by empirical Bayes within each factor.

    A factor's ``z`` are a mixture of the standard normal and of normals shifted to either side,
    whose shares are learned. Shifts under 2 count as null, which errs on the safe side.
    """
    grid = np.arange(-_LARGEST_Z, _LARGEST_Z + _BIN / 2, _BIN)
    bins = np.rint((np.clip(z, -_LARGEST_Z, _LARGEST_Z) + _LARGEST_Z) / _BIN).astype(np.intp)
    cells = bins + len(grid) * np.arange(z.shape[1])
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
    return (shares[:, :1] * densities[0] / (shares @ densities)).ravel()[cells]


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


def is_specific(found: Regression) -> np.ndarray:
    """Genes x factors: whether the gene resembles the programme's core, or is mostly made of it."""
    loadings = found.loadings / np.maximum(np.linalg.norm(found.loadings, axis=0), 1e-150)
    alike = affinity(found, loadings) * np.sign(loadings) > _LEAST_AFFINITY
    return found.clear & (alike | _dominates(loadings))


def affinity(found: Regression, loadings: np.ndarray) -> np.ndarray:
    """Each gene's correlation with each programme's core, with strong patterns toned down.

    Plain correlation is ruled by the few strongest patterns, under which all genes look alike.
    Here a principal component counts by a low power of its strength.
    """
    coordinates = found.span.genes
    squares, axes = np.linalg.eigh(coordinates.T @ coordinates)
    squares = np.maximum(squares, 1e-14 * squares.max(initial=0))
    profiles = unit_rows(coordinates @ (axes * squares ** ((_TEMPERING - 1) / 2)))
    purity = unit_rows(loadings) * found.clear
    core = np.abs(purity) * purity
    core *= np.abs(core)
    return profiles @ unit_rows(core.T @ profiles).T


def _dominates(loadings: np.ndarray) -> np.ndarray:
    """Whether a loading outweighs all the gene's smaller ones together, as do its larger ones."""
    order = np.argsort(-np.abs(loadings), axis=1)
    squares = np.square(np.take_along_axis(loadings, order, axis=1))
    smaller = squares.sum(axis=1, keepdims=True) - np.cumsum(squares, axis=1)
    dominates = np.empty(loadings.shape, bool)
    np.put_along_axis(dominates, order, np.logical_and.accumulate(squares > smaller, axis=1), 1)
    return dominates
