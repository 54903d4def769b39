"""Score samples by the mean of each factor's strongest genes."""

import numpy as np
import pandas as pd

from factorome.model.errors import InputError
from factorome.model.factorization import Factorization
from factorome.model.mentions import Option
from factorome.preprocess.prepare import Prepared

_FEWEST_TO_STANDARDISE = 3


def marker_scores(fit: Factorization, prepared: Prepared, count: int) -> np.ndarray:
    """Samples x factors. Each gene is standardised, and taken with the sign of its loading."""
    rows = fit.genes.index.get_indexer(prepared.genes.index)
    signs = np.zeros((len(rows), fit.rank))
    for place, factor in enumerate(fit.factors.index):
        sizes = pd.Series(fit.prominence(factor)[rows]).nlargest(count)
        best = sizes.index[sizes > 0]
        signs[best, place] = np.sign(fit.loadings[factor].to_numpy()[rows[best]])
    used = np.flatnonzero(signs.any(axis=1))
    values = prepared.matrix.to_dense(columns=used)
    if prepared.record["scale"] != "genes":
        if len(values) < _FEWEST_TO_STANDARDISE:
            raise InputError(
                f"This fit did not standardise its genes, so {Option('markers')} needs "
                f"{_FEWEST_TO_STANDARDISE} or more samples to do so; the data have {len(values)}."
            )
        table = pd.DataFrame(values)
        values = ((table - table.mean()) / table.std().replace(0, np.nan)).to_numpy()
    observed = ~np.isnan(values) @ np.abs(signs[used])
    sums = np.nan_to_num(values) @ signs[used]
    return np.divide(sums, observed, out=np.full(sums.shape, np.nan), where=observed > 0)
