"""Put a fit into the user's own AnnData."""

from typing import Any

import numpy as np
import pandas as pd

from factorome.io.fit.anndata_slots import DEFAULT_KEY, slot_names, summary
from factorome.model.errors import InputError, name_some, warn
from factorome.model.factorization import Factorization
from factorome.model.mentions import Function, Option


def annotate(
    adata: Any, fit: Factorization, *, key_added: str = DEFAULT_KEY, view: str | None = None
) -> Any:
    """Store a fit's scores and loadings in an AnnData or MuData, in place, matched by name.

    Parameters
    ----------
    adata
        The container to change. Each modality of a MuData gets its view's loadings.
    fit
        Any fit.
    key_added
        The name of the slots. Slots of that name are replaced.
    view
        For a fit of several inputs, the one that ``adata`` holds. Needed only if the names of its
        samples and genes do not tell.

    Returns
    -------
    AnnData or MuData
        ``adata`` itself, with (for the default key):

        - ``obsm["X_factorome"]``, samples x factors, and ``varm["factorome_loadings"]``, genes x
          factors. Samples and genes that the fit lacks are NaN.
        - ``uns["factorome"]``: the ``factors``, ``modes`` and ``tables``, and ``info`` as JSON.

    Examples
    --------
    >>> import factorome as fo
    >>> flu = fo.datasets.influenza()
    >>> fo.annotate(flu, fo.pca(flu, rank=4)).obsm["X_factorome"].shape
    (252, 4)
    """
    if not hasattr(adata, "obsm") or not isinstance(fit, Factorization):
        raise InputError(
            f"annotate takes an AnnData and then a fit, not a {type(adata).__name__} "
            f"and a {type(fit).__name__}."
        )
    if not isinstance(key_added, str) or not key_added or "/" in key_added:
        raise InputError(
            f"{Option('key_added')} must be a name without a slash, not {key_added!r}."
        )
    parts: list[tuple[Any, str | None]]
    if hasattr(adata, "mod"):
        parts = [(adata.mod[name], name) for name in fit.views.names if name in adata.mod]
    else:
        view = _choose_view(adata, fit, view)
        parts = [(adata, view)]

    scores = _aligned(_samples_of(fit, view), adata.obs_names, "samples")
    loadings = [_aligned(_genes_of(fit, name), part.var_names, "genes") for part, name in parts]
    scores_slot, loadings_slot = slot_names(key_added)
    adata.obsm[scores_slot] = scores
    adata.uns[key_added] = summary(fit)
    for (part, _), matrix in zip(parts, loadings, strict=True):
        part.varm[loadings_slot] = matrix
    if fit.rank and (absent := np.isnan(scores[:, 0])).any():
        warn(
            f"The fit lacks samples {name_some(adata.obs_names[absent])}, so their scores are NaN. "
            f"{Function('project')} scores new samples."
        )
    return adata


def _samples_of(fit: Factorization, view: str | None) -> pd.DataFrame:
    """A view's scores, under the user's own sample names."""
    if view is None or fit.views.share != "genes":
        return fit.scores
    names = fit.samples.get("sample", fit.samples.index)
    return fit.scores.set_axis(pd.Index(names))[(fit.samples["view"] == view).to_numpy()]


def _genes_of(fit: Factorization, view: str | None) -> pd.DataFrame:
    if view is None:
        return fit.loadings
    return fit.loadings.set_axis(fit.gene_names)[(fit.genes["view"] == view).to_numpy()]


def _choose_view(adata: Any, fit: Factorization, view: str | None) -> str | None:
    views = fit.views.names
    if view in views or (view is None and not views):
        return view
    fitting = [
        name
        for name in views
        if adata.obs_names.isin(_samples_of(fit, name).index).any()
        and adata.var_names.isin(_genes_of(fit, name).index).any()
    ]
    if view is None and len(fitting) == 1:
        return fitting[0]
    raise InputError(
        f"Say with {Option('view')} which of the fit's inputs these data are: {name_some(views)}."
        if views
        else f"This fit has one input: leave {Option('view')} out."
    )


def _aligned(matrix: pd.DataFrame, names: pd.Index, kind: str) -> np.ndarray:
    from anndata.utils import make_index_unique

    # Duplicate genes were fitted under the names that anndata gives them.
    rows = matrix.index.get_indexer(names if names.is_unique else make_index_unique(names))
    if (rows < 0).all():
        raise InputError(
            f"The data and the fit share no {kind}. The data have {name_some(names, 3)}; "
            f"the fit has {name_some(matrix.index, 3)}. Give the data that were fitted."
        )
    values = matrix.to_numpy(None if matrix.shape[1] else float)[rows]
    return np.where((rows < 0)[:, None], np.nan, values)
