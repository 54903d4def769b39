"""Bring amounts that are not plain counts to where the methods for counts apply."""

from dataclasses import replace

import numpy as np

from factorome.model.errors import InputError
from factorome.model.expression import GENE_FACTORS_LAYER, Expression
from factorome.numerics.matrix.blocks import BlockMatrix, RowSource, dense
from factorome.numerics.matrix.moments import Profile, typical_rows
from factorome.preprocess.given_sizes import GIVEN

_DEEPEST_MEAN = 5000  # counts a gene, in a very deep library


def unit_of(source: RowSource, seen: Profile) -> float:
    """The amount that plays the part of one count: ``log1p`` flattens whatever is smaller.

    For background-subtracted values it is the noise of the background. For shares of a total, and
    other amounts on a small scale, it is the least amount that a sample holds.
    """
    below = seen.lowest[seen.lowest < 0]
    if len(below) > max(len(seen.lowest) / 100, 5) and len(np.unique(below)) > 1:
        return float(-np.median(below))
    if seen.whole or seen.highest.max() > 100:
        return 1.0
    values = dense(source.take(typical_rows(seen, seen.sample_total > 0, 9)))
    least = np.median(np.min(values, axis=1, where=values > 0, initial=np.inf))
    return float(max(least, seen.sample_total.sum() / seen.sample_detected.sum() / _DEEPEST_MEAN))


def with_gene_factors(expression: Expression) -> Expression:
    """Split gene-wise normalisation factors into a size factor and a part that is divided out."""
    if expression.gene_factors is None or not expression.linear:
        return expression
    factors = BlockMatrix.of(expression.gene_factors).to_dense()
    if not (np.isfinite(factors) & (factors > 0)).all():
        raise InputError(
            f"The layer {GENE_FACTORS_LAYER!r} must hold a positive factor for every count. "
            "Correct it, or delete it."
        )
    sizes = np.exp(np.log(factors).mean(axis=1))
    counts = BlockMatrix.of(expression.values.stored).to_dense()
    counts *= sizes[:, None] / factors
    return replace(
        expression,
        values=RowSource(counts, expression.values.merge),
        samples=expression.samples.assign(**{GIVEN: sizes}),
        gene_factors=None,
    )
