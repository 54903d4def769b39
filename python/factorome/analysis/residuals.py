"""What a fit's model leaves of its data."""

from typing import Any

import pandas as pd

from factorome.analysis.projection import prepared_as_in
from factorome.model.errors import InputError, name_some
from factorome.model.factorization import Factorization
from factorome.model.mentions import Function, Option
from factorome.numerics.parallel.progress import one_bar


@one_bar("Residuals")
def residuals(fit: Factorization, data: Any, *, layer: str | None = None) -> pd.DataFrame:
    """The preprocessed data less ``fit.fitted()``.

    Parameters
    ----------
    fit
        A fit of one input.
    data, layer
        The data that were fitted, which a fit does not hold.

    Returns
    -------
    pandas.DataFrame
        Samples x genes, like ``fit.fitted()``. Missing values stay NaN.

    Examples
    --------
    >>> import factorome as fo
    >>> flu = fo.datasets.influenza()
    >>> fo.residuals(fo.pca(flu, rank=3), flu).shape
    (252, 4147)
    """
    if not isinstance(fit, Factorization):
        raise InputError(f"{Option('fit')} must be a Factorization, not {type(fit).__name__}.")
    model = fit.fitted()
    prepared = prepared_as_in(fit, data, **fit.transfer.options(layer))
    absent = model.index.difference(prepared.samples.index)
    if len(absent):
        raise InputError(
            f"The data lack the fit's samples {name_some(absent)}. Pass the data that were fitted; "
            f"for new samples, use {Function('transfer')} first."
        )
    values = pd.DataFrame(prepared.matrix.to_dense(), prepared.samples.index, prepared.genes.index)
    return values.reindex_like(model) - model
