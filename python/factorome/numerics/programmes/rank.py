"""How many patterns rise above noise.

The largest singular value of a matrix of independent noise is close to the length of its longest
row plus that of its longest column. A component counts if it exceeds that edge, measured on what
the stronger components leave. The edge is lowest, and the test keenest, when every sample and
every gene has the same noise, so the data are reweighted by their residuals and tested again.
"""

from typing import NamedTuple

import numpy as np

from factorome.numerics.programmes.study import Study
from factorome.numerics.programmes.weighted import Components, Weighted

_MOST_ROUNDS = 5
_BALANCING_STEPS = 3
_FIRST_LOOK = 50  # components; each later round looks at up to three times the last count
_LEAST_FREEDOM = 0.05  # a sample with less is all but fitted, and its residual says nothing
_ROUNDING = 1e-10


class Signal(NamedTuple):
    """The components above noise, and the weights that make the samples' noise equal."""

    components: Components
    sample_weights: np.ndarray


def find_signal(study: Study, most: int) -> Signal:
    """Up to ``most`` components."""
    weighted = study.unweighted()
    for _ in range(_BALANCING_STEPS):
        weighted = study.weighted(*_equalising(weighted))
    best, found, look = None, None, _FIRST_LOOK
    for remaining in reversed(range(_MOST_ROUNDS)):
        found = weighted.leading(min(look, most), found)
        above = found.first(_count_above_edge(weighted, found))
        gain = above.rank - (0 if best is None else best.components.rank)
        if gain >= 0:
            best = Signal(above, weighted.sample_weights)
        if not remaining or gain <= 0:
            break
        weighted = study.weighted(*_equalising(weighted.without(above)))
        look = max(_FIRST_LOOK, 3 * above.rank)
    assert best is not None
    return best


def floored(squares: np.ndarray) -> np.ndarray:
    """Sums of squares that are safe to divide by."""
    return np.maximum(squares, max(_ROUNDING * squares.mean(), np.finfo(float).tiny ** 0.25))


def _equalising(noise: Weighted) -> tuple[np.ndarray, np.ndarray]:
    """New weights for samples and genes, under which this noise is level."""
    by_gene = 1 / floored(noise.gene_squares)
    freedom = noise.sample_freedom
    variances = floored(noise.sample_squares(by_gene) / np.maximum(freedom, _LEAST_FREEDOM))
    variances = np.where(freedom < _LEAST_FREEDOM, 1, variances / np.median(variances))
    return noise.sample_weights / np.sqrt(variances), noise.gene_weights * np.sqrt(by_gene)


def _count_above_edge(weighted: Weighted, found: Components) -> int:
    genes = weighted.matrix.shape[1]
    columns, rows = weighted.gene_squares, weighted.sample_squares(np.ones(genes))
    freedom = weighted.sample_freedom
    for k, strength in enumerate(found.strengths):
        longest_row = np.max(rows / np.maximum(freedom, _LEAST_FREEDOM), initial=0) / (
            1 - k / genes
        )
        edge = np.sqrt(longest_row) + np.sqrt(columns.max(initial=0))
        if strength <= edge * (1 + _margin(weighted.freedom - k, genes - k)):
            return k
        columns = columns - found.genes[:, k] ** 2
        rows = rows - (strength * found.samples[:, k]) ** 2
        freedom = freedom - found.samples[:, k] ** 2
    return found.rank


def _margin(samples: int, genes: int) -> float:
    """The share by which noise exceeds the edge once in 100 times (Tracy-Widom)."""
    return (samples**-0.5 + genes**-0.5) ** (1 / 3) / (samples**0.5 + genes**0.5)
