"""Which genes are specific to a programme, and which factors are one programme.

In real data, thousands of genes follow any strong programme a little, and significantly. So a
member must also resemble the programme's core, stand out among its loadings, or be mostly made of
it. The first serves most programmes, the second strong ones whose genes also do other things, and
the third broad and overlapping ones.
"""

from typing import NamedTuple

import numpy as np

from factorome.numerics.programmes.local_fdr import FEWEST_GENES
from factorome.numerics.programmes.regression import Regression
from factorome.numerics.programmes.weighted import robust_sd
from factorome.numerics.validation.match import unit_rows

_ALIKE = 0.5  # a correlation of profiles
_SOMEWHAT_ALIKE = 0.3
_CHANCE_SDS = 2.0
_OUTSTANDING_SDS = 6.0
_OUTSTANDING_SHARE = 0.4  # of the programme's largest loadings
_TEMPERING = 0.25  # the power of its singular value by which a component counts in a profile


class _Geometry(NamedTuple):
    purity: np.ndarray  # genes x factors: the cosine between a gene's loadings and one factor
    profiles: np.ndarray  # of the genes, of length 1
    cores: np.ndarray  # of the factors: the mean profile of their purest genes, of length 1


def is_specific(found: Regression) -> np.ndarray:
    """Genes x factors: the likely loadings that make a gene a member."""
    purity, profiles, cores = _geometry(found)
    likeness = (profiles @ cores.T) * np.sign(purity)
    outstanding = _stands_out(found.loadings) & (likeness > _SOMEWHAT_ALIKE)
    dominant = _dominates(found.loadings * np.linalg.norm(found.scores, axis=0))
    # Among few factors, a gene resembles any core by chance: the SD of that is 1 / sqrt(rank).
    alike = likeness > max(_ALIKE, _CHANCE_SDS / np.sqrt(max(len(cores), 1)))
    return found.likely & (alike | outstanding | dominant)


def merged_loadings(found: Regression) -> np.ndarray:
    """The sparse loadings, with two factors joined if each one's core would belong to the other."""
    loadings = found.sparse_loadings() * np.linalg.norm(found.scores, axis=0)
    cores = _geometry(found).cores
    likeness = np.triu(cores @ cores.T, 1)
    pairs = np.argwhere(np.abs(likeness) > _ALIKE)
    joined, kept = np.zeros(len(cores), bool), np.ones(len(cores), bool)
    for first, second in pairs[np.argsort(-np.abs(likeness[tuple(pairs.T)]), kind="stable")]:
        if not joined[[first, second]].any():
            loadings[:, first] += np.sign(likeness[first, second]) * loadings[:, second]
            joined[[first, second]], kept[second] = True, False
    return loadings[:, kept]


def _geometry(found: Regression) -> _Geometry:
    """A profile is a gene's fitted values, with the strong principal components toned down.

    Plain correlation is ruled by the few strongest patterns, under which all genes look alike.
    """
    coordinates = found.span.genes
    squares, axes = np.linalg.eigh(coordinates.T @ coordinates)
    gains = np.maximum(squares, 1e-14 * squares.max(initial=0)) ** ((_TEMPERING - 1) / 2)
    profiles = unit_rows(coordinates @ (axes * gains))
    purity = unit_rows(unit_rows(found.loadings.T).T)
    weights = purity * np.abs(purity) * found.likely
    weights *= np.abs(weights)  # the signed fourth power
    return _Geometry(purity, profiles, unit_rows(weights.T @ profiles))


def _stands_out(loadings: np.ndarray) -> np.ndarray:
    sizes = np.abs(loadings)
    largest = np.partition(sizes, -FEWEST_GENES, axis=0)[-FEWEST_GENES:].mean(axis=0)
    return sizes > np.maximum(_OUTSTANDING_SDS * robust_sd(sizes), _OUTSTANDING_SHARE * largest)


def _dominates(loadings: np.ndarray) -> np.ndarray:
    """Whether a loading outweighs all the gene's smaller ones together, as do its larger ones."""
    order = np.argsort(-np.abs(loadings), axis=1)
    squares = np.square(np.take_along_axis(loadings, order, axis=1))
    smaller = squares.sum(axis=1, keepdims=True) - np.cumsum(squares, axis=1)
    dominates = np.empty(loadings.shape, bool)
    np.put_along_axis(dominates, order, np.logical_and.accumulate(squares > smaller, axis=1), 1)
    return dominates
