"""Refit a model on half-samples, to see which components and which genes recur."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from factorome.numerics.validation.match import Components, cosines, match_components
from factorome.numerics.validation.splits import Array, Half

STABLE_FMS = 0.6  # the least stability of a stable component
LEAST_FREQUENCY = 0.8  # of the halves, for a gene to be selected
_CLEAR = 2  # standard errors


def split_stability(
    whole: Components, pair: tuple[Half, Half], afresh: Callable[[Half], Components]
) -> Array:
    """Each component's FMS with the halves of a split, which ``afresh`` fits from new starts."""
    return np.asarray(np.mean([match_components(whole, afresh(half))[1] for half in pair], axis=0))


def split_agreement(pair: tuple[Half, Half], onward: Callable[[Half], Array]) -> Array:
    """Each component's cosine between its loadings in the two halves of a split.

    ``onward`` fits a half from the whole's fit, so it cannot lose a component to a poor start. It
    returns the loadings, in the whole's order and signs.
    """
    return np.diag(cosines(*map(onward, pair)))


def beyond_chance(lots: Iterable[Sequence[Array]], genes: int) -> Array:
    """Which components are more than noise, from lots of :func:`split_agreement`.

    A half shares its noise with the whole, so genes would recur even in a component of pure noise;
    but its two halves, which share none, do not resemble each other. Further lots are taken only
    while the luck of the splits could turn a verdict.
    """
    chance = np.clip(4 / np.sqrt(genes), 0.1, 0.4)  # twice the most seen in noise
    agreements: list[Array] = []
    for lot in lots:
        agreements.extend(lot)
        margin = np.mean(agreements, axis=0) - chance
        luck = _CLEAR * np.std(agreements, axis=0) / np.sqrt(max(len(agreements) - 1, 1))
        if (np.abs(margin) >= luck).all():
            break
    return np.asarray(margin >= 0)


def gene_frequency(whole: Array, halves: Iterable[Array]) -> Array:
    """The share of the halves in which each loading is non-zero, with the sign of the whole's."""
    signs, votes, count = np.sign(whole).astype(np.float32), np.zeros(whole.shape, np.int32), 0
    for loadings in halves:
        votes += loadings * signs > 0
        count += 1
    return votes / count
