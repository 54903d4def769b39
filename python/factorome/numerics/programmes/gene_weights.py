"""How much each gene counts in the search for programmes.

Without weights, noisy genes make factors. With every gene standardised, one induced 70-fold counts
no more than one that barely changes. So a gene is divided by its noise, not by its whole variation.
"""

import numpy as np
from scipy import special

from factorome.numerics.programmes.rank import floored
from factorome.numerics.programmes.study import Study
from factorome.numerics.programmes.weighted import Components, Weighted
from factorome.numerics.validation.match import unit_rows

_LEAST_NOISE = 1e-6  # of a gene's variance
_NOISIEST = 100
_LEVEL = 0.01  # the chance that any two of them pass for partners


def gene_weights(study: Study, sample_weights: np.ndarray, signal: Components) -> np.ndarray:
    """One over each gene's noise SD, with the typical noise added so that no gene dominates.

    Noise is what the leading components leave. These are found with each gene divided by the
    square root of its SD, which is halfway between the two bad choices.
    """
    plain = study.weighted(sample_weights, np.ones(study.matrix.shape[1]))
    variances = floored(plain.gene_squares) / plain.freedom
    found = study.weighted(sample_weights, variances**-0.25).leading(signal.rank, signal)
    explained = np.square(found.genes).sum(axis=1) * np.sqrt(variances)
    noise = (plain.gene_squares - explained) / max(plain.freedom - found.rank, 1)
    # A gene that makes a component by itself has explained nothing.
    leverage = np.square(found.genes / found.strengths).sum(axis=1)
    noise = np.clip(
        noise / np.maximum(1 - leverage, 1e-6) ** 2, _LEAST_NOISE * variances, variances
    )
    noisiest = np.sort(np.argsort(-noise, kind="stable")[:_NOISIEST])
    by_partner = variances[noisiest] * _left_by_partner(plain, noisiest)
    noise[noisiest] = np.minimum(noise[noisiest], by_partner)
    return (noise + np.median(noise)) ** -0.5


def _left_by_partner(plain: Weighted, genes: np.ndarray) -> np.ndarray:
    """The share of each gene's variance that its closest partner leaves; 1 if it has none.

    A few genes that change a lot together, as the sex genes do, may make no leading component.
    Their change is still no noise.
    """
    values = unit_rows(plain.matrix.to_dense(columns=genes).T)
    shared = np.square(values @ values.T)
    np.fill_diagonal(shared, 0)
    left = np.maximum(1 - shared.max(axis=1), _LEAST_NOISE)
    pairs = len(genes) * (len(genes) - 1) / 2
    return np.where(special.betainc((plain.freedom - 1) / 2, 0.5, left) * pairs < _LEVEL, left, 1)
