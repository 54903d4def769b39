"""Refit a model on half-samples, to see which components and which genes recur."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from factorome.numerics.validation.match import Components, cosines, match_components
from factorome.numerics.validation.splits import Array, Half

STABLE_FMS = 0.6  # the least stability of a stable component
LEAST_FREQUENCY = 0.8  # of the refits, for a gene to be selected


class Recurrence(NamedTuple):
    """Means over the refits."""

    stability: Array  # components: the FMS with a refit from independent starts
    agreement: Array  # components: the cosine between the loadings in complementary halves
    frequency: Array  # components x genes: non-zero, with the model's sign


def refit_split(
    whole: Components,
    pair: tuple[Half, Half],
    afresh: Callable[[Half], Components],
    onward: Callable[[Half], Array],
) -> Recurrence:
    """Refit both halves of a split twice, and compare them with the fit of the ``whole``.

    ``afresh`` fits a half from starts of its own, which shows whether a component is found again.
    ``onward`` fits it from the whole, so it cannot lose a component to a poor start. It returns the
    loadings in the whole's order and signs, with 0 for genes that do not belong.
    """
    stability = [match_components(whole, afresh(half))[1] for half in pair]
    loadings = [onward(half) for half in pair]
    votes = np.array([genes * whole[0] > 0 for genes in loadings], np.float32).mean(axis=0)
    return Recurrence(np.mean(stability, axis=0), np.diag(cosines(*loadings)), votes)


def pool_refits(splits: Sequence[Recurrence]) -> Recurrence:
    """Average the splits. No gene recurs in a component that does not.

    A half shares its noise with the whole, so a component of pure noise would win some votes; but
    its two halves, which share none, do not resemble each other.
    """
    stability, agreement, frequency = (
        sum(parts, np.zeros(1)) / len(splits) for parts in zip(*splits, strict=True)
    )
    chance = np.clip(4 / np.sqrt(frequency.shape[1]), 0.1, 0.4)  # twice the most seen in noise
    frequency[agreement < chance] = 0
    return Recurrence(stability, agreement, frequency)
