"""What many fits of the same samples agree on.

Which genes a component gets depends on the components that it competes with, and those change with
the rank and the start. So genes are tested against only the components that most fits share.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from factorome.numerics.validation.match import match_components, unit_rows
from factorome.numerics.validation.splits import Array

# A component that other fits split into two equal parts resembles each by 0.71.
LEAST_CONSENSUS = 0.85


class Partners(NamedTuple):
    """The counterpart, in one other fit, of each component."""

    scores: Array  # components x samples, of length 1 and with the component's sign
    match: Array  # components: the product of the cosines in genes and in scores


class Consensus(NamedTuple):
    """Of each component."""

    scores: Array  # components x samples, of length 1
    support: Array  # the median cosine of its scores with those of its counterparts


def find_partners(fit: tuple[Array, Array], other: tuple[Array, Array]) -> Partners:
    """Each fit is its loadings and its scores, with components in rows. ``other`` may have more."""
    partners, match = match_components(fit, other)
    scores = unit_rows(other[1][partners])
    return Partners(scores * np.sign((scores * fit[1]).sum(axis=1, keepdims=True)), match)


def pool_partners(scores: Array, others: Sequence[Partners]) -> Consensus:
    """Average the counterparts' scores, each weighted by how well it matches."""
    pooled = np.sum([other.scores * other.match[:, None] for other in others], axis=0)
    likeness = [(other.scores * unit_rows(scores)).sum(axis=1) for other in others]
    return Consensus(unit_rows(pooled), np.median(likeness, axis=0))
