"""Each factor's share of the variation about the genes' means."""

import numpy as np
import pandas as pd

from factorome.model.factorization import Factorization


def variance_about_means(fit: Factorization) -> pd.Series:
    """``factors["variance"]``, with the genes' means taken out of each factor and of the total.

    Where genes were not centred, as in PCA, nearly all of the sum of squares is their means. A
    factor models them by the mean of its scores, so the fit alone tells how much that is. A fit of
    centred genes has scores of mean 0, and keeps its shares.
    """
    shares = fit.factors["variance"].to_numpy(float)
    in_means = np.zeros(fit.rank)
    of_means = 0.0
    scores = fit.scores.to_numpy(float)
    parts = _parts(fit)
    for samples, genes in parts:
        own, loadings = scores[samples], fit.loadings.to_numpy()[genes]
        # The cosine of each factor's scores with a constant, and of its loadings with the others'.
        level = own.mean(axis=0) / np.maximum(np.sqrt(np.square(own).mean(axis=0)), 1e-300)
        products = np.einsum("gf,gk->fk", loadings, loadings, dtype=float)
        lengths = np.maximum(np.sqrt(np.diag(products)), 1e-150)
        sizes = level * np.sqrt(np.maximum(shares, 0) / len(parts))
        in_means += sizes**2
        of_means += (sizes / lengths) @ products @ (sizes / lengths)
    about_means = shares - in_means
    total = max(1 - of_means, min(about_means.sum(), 1), 1e-300)
    return pd.Series(about_means / total, fit.factors.index)


def _parts(fit: Factorization) -> list[tuple[slice | np.ndarray, slice | np.ndarray]]:
    """The samples and genes of each table that has means of its own."""
    if fit.views.share != "genes":
        return [(slice(None), slice(None))]
    return [
        ((fit.samples["view"] == view).to_numpy(), rows) for view, rows in fit.view_rows().items()
    ]
