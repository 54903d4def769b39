"""Select the genes that recur in refits on half-samples."""

import numpy as np
import pandas as pd

from factorome.analysis.selection.effects import log2_effects
from factorome.model.contract import ByStability
from factorome.model.errors import InputError
from factorome.model.factorization import Factorization
from factorome.model.mentions import Setting
from factorome.numerics.validation.stability import LEAST_FREQUENCY


def select_by_stability(fit: Factorization, rule: ByStability, names: list[str]) -> pd.DataFrame:
    """A row for each factor and gene: the selected first, then by the size of the loading."""
    if names and rule.frequency is None:
        raise InputError(
            "Genes are selected by how often they recur in refits, and this fit has none. Fit "
            f"again without {Setting('resamples', 0)}."
        )
    loadings = fit.loadings[names].to_numpy(float).T
    frequency = loadings if rule.frequency is None else rule.frequency[names].to_numpy().T
    selected = frequency >= LEAST_FREQUENCY
    order = np.lexsort((-np.abs(loadings), ~selected), axis=-1)
    effects = np.full(loadings.T.shape, np.nan)
    if rule.slopes is not None:
        effects = log2_effects(fit, names, rule.slopes[names].to_numpy())

    def ordered(values: np.ndarray) -> np.ndarray:
        return np.take_along_axis(values, order, axis=1).ravel()

    return pd.DataFrame(
        {
            "factor": pd.Index(names, dtype=str).repeat(len(fit.genes)),
            "gene": fit.gene_names[order.ravel()],
            "selected": ordered(selected),
            "loading": ordered(loadings),
            "effect": ordered(effects.T),
            "frequency": ordered(frequency),
        }
    )
