"""Refit a model on half-samples, to see which components and which genes recur."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from factorome.numerics.validation.match import Components, cosines, match_components
from factorome.numerics.validation.splits import Array, Half

STABLE_FMS = 0.6  # the least stability of a stable component
LEAST_FREQUENCY = 0.8  # of the halves, for a gene to be selected


class Recurrence(NamedTuple):
    """Of each component."""

    stability: Array  # the FMS with a refit from independent starts
    agreement: Array  # the cosine between the loadings in complementary halves

    def beyond_chance(self, genes: int) -> Array:
        """Which components are more than noise.

        A half shares its noise with the whole, so genes would recur even in a component of pure
        noise; but its two halves, which share none, do not resemble each other.
        """
        chance = np.clip(4 / np.sqrt(genes), 0.1, 0.4)  # twice the most seen in noise
        return np.asarray(self.agreement >= chance)


def refit_split(
    whole: Components,
    pair: tuple[Half, Half],
    afresh: Callable[[Half], Components],
    onward: Callable[[Half], Array],
) -> Recurrence:
    """Refit both halves of a split twice, and compare them with the fit of the ``whole``.

    ``afresh`` fits a half from starts of its own, which shows whether a component is found again.
    ``onward`` fits it from the whole, so it cannot lose a component to a poor start. It returns the
    loadings, in the whole's order and signs.
    """
    stability = [match_components(whole, afresh(half))[1] for half in pair]
    return Recurrence(np.mean(stability, axis=0), np.diag(cosines(*map(onward, pair))))


def pool_refits(splits: Sequence[Recurrence]) -> Recurrence:
    """Average the splits."""
    return Recurrence(*np.mean(splits, axis=0))


def gene_frequency(whole: Array, halves: Iterable[Array]) -> Array:
    """The share of the halves in which each loading is non-zero, with the sign of the whole's."""
    signs, votes, count = np.sign(whole).astype(np.float32), np.zeros(whole.shape, np.int32), 0
    for loadings in halves:
        votes += loadings * signs > 0
        count += 1
    return votes / count
