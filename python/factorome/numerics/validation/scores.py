"""Score a model's settings by how well the halves predict and resemble each other.

Tables of scores are splits x grid points. Standard errors are those of differences paired by split,
since the splits differ from one another far more than neighbouring grid points do.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from factorome.numerics.validation.match import Components, match_components
from factorome.numerics.validation.splits import Array

Fitted = TypeVar("Fitted")
Side = TypeVar("Side")  # a half, in the form that the caller fits

_BEYOND_CHANCE = 2.0  # standard errors


class SplitScore(NamedTuple):
    """Of one split at one grid point."""

    error: float  # in predicting the other half, as a share of the error of predicting zero
    fms: float  # the mean factor match score between the halves


def score_split(
    pair: Sequence[Side],
    fit: Callable[[Side], Fitted],
    components: Callable[[Fitted], Components],
    misfit: Callable[[Fitted, Side], tuple[float, float]],
) -> SplitScore:
    """Fit both halves. ``misfit`` gives the squared error on an unseen half, and that of zero."""
    a, b = map(fit, pair)
    error, total = np.add(misfit(a, pair[1]), misfit(b, pair[0]))
    _, matches = match_components(components(a), components(b))
    return SplitScore(float(error / max(total, 1e-300)), float(matches.mean()))


def held_out_amplitude(predicted: Array, observed: Array, offsets: int) -> float:
    """The multiple of a samples x genes prediction, at most 1, by which to judge it.

    A fit takes in what is peculiar to its own samples. Where that outweighs what replicates share,
    a prediction that points the right way is so much too large that it does worse than zero.
    But scaled to fit, any lucky likeness would beat zero, so the likeness must be beyond chance.
    That is judged across samples, as genes vary together and splits share their luck. ``offsets``
    is the number of means that were taken out of each gene.
    """
    products = np.einsum("ij,ij->i", predicted, observed).astype(float)
    samples = len(products)
    chance = np.sqrt(products @ products * samples / max(samples - offsets, 1))
    if products.sum() <= _BEYOND_CHANCE * chance:
        return 1.0
    squares = np.einsum("ij,ij->i", predicted, predicted).sum(dtype=float)
    return min(1.0, float(products.sum() / squares))


def standard_errors(scores: Array, best: int | None = None) -> Array:
    """Of each grid point's mean, or of its difference from the grid point ``best``."""
    values = scores if best is None else scores - scores[:, [best]]
    return np.asarray(values.std(axis=0, ddof=1) / np.sqrt(len(values)))


def near_best(scores: Array) -> Array:
    """Which grid points are within one standard error of the highest mean."""
    means = scores.mean(axis=0)
    best = int(means.argmax())
    return np.asarray(means >= means[best] - standard_errors(scores, best))
