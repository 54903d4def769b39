"""Which genes are specific to a programme, and which factors are one programme.

In real data, thousands of genes follow any strong programme a little, and significantly. So a
member must also resemble the programme's core, stand out among its loadings, or be mostly made of
it. The first serves most programmes, the second strong ones whose genes also do other things, and
the third broad and overlapping ones.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from factorome.numerics.programmes.local_fdr import FEWEST_GENES
from factorome.numerics.programmes.regression import Regression
from factorome.numerics.programmes.weighted import gram, single
from factorome.numerics.validation.match import unit_rows

_ALIKE = 0.5  # a correlation of profiles
_SOMEWHAT_ALIKE = 0.3
_CHANCE_SDS = 2.0
_OUTSTANDING_SDS = 6.0
_OUTSTANDING_SHARE = 0.4  # of the programme's largest loadings
_GAP = 4.0  # between a gene's programmes and the rest of its loadings, in variance
_BYSTANDER = 0.25  # what a gene that is no member counts for in the scores
_TEMPERING = 0.25  # the power of its singular value by which a component counts in a profile


class _Geometry(NamedTuple):
    purity: np.ndarray  # genes x factors: the cosine between a gene's loadings and one factor
    profiles: np.ndarray  # of the genes, of length 1
    cores: np.ndarray  # of the factors: the mean profile of their purest genes, of length 1


def is_specific(found: Regression) -> np.ndarray:
    """Genes x factors: the likely loadings that make a gene a member."""
    return _specific(found, _geometry(found))


def member_loadings(found: Regression, strong: int | None) -> np.ndarray:
    """The loadings from which to score the samples again.

    Genes that follow many programmes a little would blur them, so they count for less than members.
    Factors that are alike are joined. The spectrum vouches for ``strong`` factors, and any more
    must have genes. With None, all factors are kept.
    """
    geometry = _geometry(found)
    shares = np.maximum(_specific(found, geometry), np.float32(_BYSTANDER))
    shares[:, (shares == 1).sum(axis=0) < FEWEST_GENES] = 1
    loadings = found.sparse_loadings() * shares * single(np.linalg.norm(found.scores, axis=0))
    if strong is None:
        return loadings
    kept = np.ones(len(geometry.cores), bool)
    for first, second, sign in _twins(geometry.cores):
        loadings[:, first] += sign * loadings[:, second]
        kept[second] = False
    empty = np.flatnonzero(kept & (found.likely.sum(axis=0) < FEWEST_GENES))
    weakest_first = empty[np.argsort(np.square(loadings[:, empty]).sum(axis=0))]
    kept[weakest_first[: max(kept.sum() - strong, 0)]] = False
    return loadings.compress(kept, axis=1)


def _twins(cores: np.ndarray) -> Iterator[tuple[int, int, int]]:
    """Pairs of factors whose cores would belong to each other, and the sign of their likeness."""
    likeness = np.triu(cores @ cores.T, 1)
    pairs = np.argwhere(np.abs(likeness) > _least_likeness(len(cores)))
    paired = np.zeros(len(cores), bool)
    for first, second in pairs[np.argsort(-np.abs(likeness[tuple(pairs.T)]), kind="stable")]:
        if not paired[[first, second]].any():
            paired[[first, second]] = True
            yield first, second, int(np.sign(likeness[first, second]))


def _specific(found: Regression, geometry: _Geometry) -> np.ndarray:
    purity, profiles, cores = geometry
    likeness = (profiles @ cores.T) * np.sign(purity)
    alike = likeness > _least_likeness(len(cores))
    sizes = np.abs(found.loadings)
    by_factor = np.sort(np.ascontiguousarray(sizes.T), axis=1)
    largest = by_factor[:, -FEWEST_GENES:].mean(axis=1)
    spread = 1.4826 * by_factor[:, len(sizes) // 2]
    outstanding = sizes > np.maximum(_OUTSTANDING_SDS * spread, _OUTSTANDING_SHARE * largest)
    outstanding &= likeness > _SOMEWHAT_ALIKE
    dominant = _dominates(sizes * single(np.linalg.norm(found.scores, axis=0)))
    return found.likely & (alike | outstanding | dominant)


def _least_likeness(rank: int) -> float:
    """Among few factors, any two profiles are alike by chance: the SD of that is 1 / sqrt(rank)."""
    return max(_ALIKE, _CHANCE_SDS / max(rank, 1) ** 0.5)


def _geometry(found: Regression) -> _Geometry:
    """A profile is a gene's fitted values, with the strong principal components toned down.

    Plain correlation is ruled by the few strongest patterns, under which all genes look alike.
    """
    coordinates = found.span.genes
    squares, axes = np.linalg.eigh(gram(coordinates))
    gains = np.maximum(squares, 1e-14 * squares.max(initial=0)) ** ((_TEMPERING - 1) / 2)
    profiles = unit_rows(coordinates @ single(axes * gains))
    purity = unit_rows(unit_rows(found.loadings.T).T)
    weights = purity * np.abs(purity) * found.likely
    weights *= np.abs(weights)  # the signed fourth power
    return _Geometry(purity, profiles, unit_rows(weights.T @ profiles))


def _dominates(loadings: np.ndarray) -> np.ndarray:
    """Whether a loading outweighs all the gene's smaller ones together, as do its larger ones.

    A gene in several programmes alike fails that. So its loadings also count if they lie above a
    wide gap, with at least half of them below it.
    """
    squares = np.square(loadings)
    rising = np.sort(squares, axis=1)
    smaller = np.cumsum(rising, axis=1) - rising
    outweighed = (rising * (rising <= smaller)).max(axis=1, keepdims=True, initial=0)
    upper = np.s_[:, (rising.shape[1] + 1) // 2 :]
    gaps = np.where(rising[upper] > _GAP * smaller[upper], rising[upper], np.inf)
    return (squares > outweighed) | (squares >= gaps.min(axis=1, keepdims=True, initial=np.inf))
