"""Take out of a short programme what it has borrowed from the others.

The rotation keeps the loadings of different factors at right angles, which those of programmes that
share genes are not. Among hundreds of genes the difference is slight. Among a few, it can put a
whole programme into its neighbour's list, and regression has no reason to take it out again.
"""

import numpy as np

from factorome.numerics.programmes.regression import Regression

_STEPS = 10
_DAMPING = 0.5  # all factors move at once, and might overshoot
_LEAST_Z = 2.0


def untangled(found: Regression) -> Regression:
    """Subtract from each short factor the mix of the others that leaves its loadings sparsest.

    This is a regression by least absolute deviations, solved by reweighting. Its likely genes that
    are left with no loading stop being likely.
    """
    short = np.flatnonzero(found.short)
    if not len(short):
        return found
    genes = np.flatnonzero(found.likely[:, short].any(axis=1))
    others, cells = found.loadings[genes] * found.likely[genes], np.ix_(genes, short)
    own, errors = found.loadings[cells], found.errors[cells]
    for _ in range(_STEPS):
        weights = 1 / (errors * np.hypot(own, errors))
        step = others.T @ (weights * own) / np.maximum(np.square(others).T @ weights, 1e-30)
        step[short, np.arange(len(short))] = 0
        own -= _DAMPING * others @ step
    loadings, local_fdr = found.loadings.copy(), found.local_fdr.copy()
    loadings[cells] = own
    local_fdr[cells] = np.where(np.abs(own) > _LEAST_Z * errors, local_fdr[cells], 1)
    return found._replace(loadings=loadings, local_fdr=local_fdr)
