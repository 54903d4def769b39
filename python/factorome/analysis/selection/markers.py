"""The marker genes of factors with non-negative loadings."""

import numpy as np
import pandas as pd
from scipy.special import ndtr

from factorome.analysis.selection.effects import log2_effects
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
    at most 1 + sqrt(samples / genes), the edge of the Marchenko-Pastur law. A factor has no markers
    unless its best gene passes at that width, corrected for the number of factors. If it does, the
    width is measured on the genes that go against the scores, which are none of its markers.
    """
    loadings = fit.loadings[factors].to_numpy(float)
    spread = fit.fitted_scores.std(ddof=0)
    largest = (fit.loadings.to_numpy() * spread.to_numpy()).max(axis=1, keepdims=True, initial=0)
    specificity = loadings * spread[factors].to_numpy() / np.where(largest > 0, largest, 1)
    correlation = rule.correlations[factors].to_numpy(float)
    n_samples, n_fitted = (
        len(fit.fitted_scores),
        fit.prior.in_model.sum() if fit.prior else len(fit.genes),
    )
    widest = 1 + np.sqrt(n_samples / n_fitted)
    deviates = np.arctanh(np.clip(correlation, -1 + 1e-12, 1 - 1e-12)) * np.sqrt(n_samples - 3)
    has_markers = _adjusted(ndtr(-deviates / widest)).min(axis=0) * fit.rank < fdr
    spreads = np.where(has_markers, np.clip(_spreads_below_zero(deviates), 1, widest), widest)
    pvalues = ndtr(-deviates / spreads)
    padj = _adjusted(pvalues)
    selected = has_markers & (padj < fdr) & (specificity >= LEAST_SPECIFICITY)
    order = np.lexsort((-loadings, ~selected), axis=0)
    evidence = {
        "selected": selected,
        "loading": loadings,
        "effect": log2_effects(fit, factors, _slopes(fit, factors, correlation)),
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


def _adjusted(pvalues: np.ndarray) -> np.ndarray:
    padj = np.empty_like(pvalues)
    for column in range(pvalues.shape[1]):
        padj[:, column] = benjamini_hochberg(pvalues[:, column])
    return padj


def _spreads_below_zero(deviates: np.ndarray) -> np.ndarray:
    """The root mean square of each column's negative values; infinite if it has none."""
    counts, squares = (deviates < 0).sum(axis=0), np.square(np.minimum(deviates, 0)).sum(axis=0)
    return np.sqrt(np.divide(squares, counts, out=np.full(len(counts), np.inf), where=counts > 0))


def _slopes(fit: Factorization, factors: list[str], correlation: np.ndarray) -> np.ndarray | None:
    """A standardised gene's slope follows from its correlation, which no penalty has shrunk."""
    if fit.info.get("preprocess", {}).get("scale") != "genes":
        return None
    spread = fit.fitted_scores[factors].std().to_numpy()
    return np.asarray(correlation / np.where(spread > 0, spread, np.inf))
