"""A two-dimensional map of the samples."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from factorome.model.errors import InputError, whole_number
from factorome.model.factorization import Factorization
from factorome.model.mentions import Function, Option
from factorome.model.seeds import as_seed


def embed(
    fit: Factorization,
    *,
    factors: str | Iterable[str] | None = None,
    n_neighbors: int = 15,
    min_dist: float = 0.5,
    n_components: int = 2,
    rng: int | np.random.Generator | None = 0,
) -> pd.DataFrame:
    """Lay out the samples by UMAP of their scores. Needs the ``umap`` extra.

    Parameters
    ----------
    fit
        The result of any method.
    factors
        The factors to use; all by default.
    n_neighbors, min_dist, n_components
        As in umap-learn. ``n_neighbors`` is lowered where there are too few samples.
    rng
        The seed.

    Returns
    -------
    DataFrame
        Samples x ``UMAP1``, ``UMAP2``, ...

    Examples
    --------
    >>> import factorome as fo
    >>> fit = fo.pca(fo.datasets.influenza(), rank=4)
    >>> places = fo.embed(fit)  # doctest: +SKIP
    """
    if not isinstance(fit, Factorization):
        raise InputError(f"{Option('fit')} must be a Factorization, not {type(fit).__name__}.")
    scores = fit.scores[fit.resolve_factors(factors)]
    n_components = whole_number(n_components, "n_components")
    n_neighbors = whole_number(n_neighbors, "n_neighbors", least=2)
    if not isinstance(min_dist, int | float) or not 0 <= min_dist <= 1:
        raise InputError(f"{Option('min_dist')} must lie between 0 and 1, not {min_dist!r}.")
    if not scores.shape[1]:
        raise InputError("There are no factors, so there is nothing to embed.")
    if len(scores) < n_components + 2:
        raise InputError(
            f"UMAP needs at least {n_components + 2} samples, and the fit has {len(scores)}. "
            "Plot the scores themselves."
        )
    try:
        from umap import UMAP
    except ImportError as error:
        raise ImportError(
            f"{Function('embed')} needs umap-learn: install it, or factorome's extra `umap`."
        ) from error
    reducer = UMAP(
        n_neighbors=min(n_neighbors, len(scores) - 1),
        min_dist=float(min_dist),
        n_components=n_components,
        random_state=as_seed(rng) % 2**32,
        n_jobs=1,  # umap-learn is reproducible on one thread only
    )
    if "compatibility_layout" in reducer.get_params():
        reducer.set_params(compatibility_layout=True)  # the same map from every umap-learn
    coordinates = reducer.fit_transform(scores.to_numpy(np.float32, copy=True))
    columns = [f"UMAP{i + 1}" for i in range(n_components)]
    return pd.DataFrame(coordinates.astype(float), scores.index, columns)
