"""The marker genes of factors with non-negative loadings."""

import numpy as np
import pandas as pd
from scipy.special import ndtr

from factorome.model.contract import ByMarkers
from factorome.model.factorization import Factorization
from factorome.numerics.stats.fdr import benjamini_hochberg

LEAST_SPECIFICITY = 0.5


def select_markers(
    fit: Factorization, rule: ByMarkers, factors: list[str], *, fdr: float
) -> pd.DataFrame:
    """Select the genes that follow a factor's scores, and owe much of their variation to it.

    ``specificity`` is the factor's part in the gene over the largest part that any factor has.
    The P-value is one-sided, from Fisher's transform of the gene's correlation with the scores.
    The scores were fitted to the genes, so in noise those correlations spread wider than usual, by
    at most 1 + sqrt(samples / genes), the edge of the Marchenko-Pastur law; the test allows for it.
    A factor has no markers unless its best ``padj`` survives correction for the number of factors.
    """
    loadings = fit.loadings[factors].to_numpy(float)
    spread = fit.scores.std(ddof=0)
    largest = (fit.loadings.to_numpy() * spread.to_numpy()).max(axis=1, keepdims=True, initial=0)
    specificity = loadings * spread[factors].to_numpy() / np.where(largest > 0, largest, 1)
    correlation = rule.correlations[factors].to_numpy(float)
    n_samples, n_fitted = (
        len(fit.samples),
        fit.prior.in_model.sum() if fit.prior else len(fit.genes),
    )
    null_spread = (1 + np.sqrt(n_samples / n_fitted)) / np.sqrt(n_samples - 3)
    pvalues = ndtr(-np.arctanh(np.clip(correlation, -1 + 1e-12, 1 - 1e-12)) / null_spread)
    padj = np.empty_like(pvalues)
    for column in range(len(factors)):
        padj[:, column] = benjamini_hochberg(pvalues[:, column])
    has_markers = padj.min(axis=0) * fit.rank < fdr
    selected = has_markers & (padj < fdr) & (specificity >= LEAST_SPECIFICITY)
    order = np.lexsort((-loadings, ~selected), axis=0)
    evidence = {
        "selected": selected,
        "loading": loadings,
        "specificity": specificity,
        "correlation": correlation,
        "pvalue": pvalues,
        "padj": padj,
    }
    return pd.DataFrame(
        {
            "factor": pd.Index(factors, dtype=str).repeat(len(loadings)),
            "gene": fit.gene_names[order.T.ravel()],
            **{name: np.take_along_axis(v, order, 0).T.ravel() for name, v in evidence.items()},
        }
    )
