"""Select the genes that are specific to a programme, and whose loadings are not noise."""

import numpy as np
import pandas as pd

from factorome.analysis.selection.effects import log2_effects
from factorome.model.contract import ByLocalFdr
from factorome.model.factorization import Factorization
from factorome.numerics.programmes.local_fdr import list_fdr


def select_by_local_fdr(
    fit: Factorization, rule: ByLocalFdr, names: list[str], *, fdr: float
) -> pd.DataFrame:
    """A row for each factor and gene: the selected first, then by the size of the loading."""
    chances = rule.local_fdr[names].to_numpy(float)
    specific = rule.specific[names].to_numpy(bool)
    columns = {
        "selected": list_fdr(chances, specific) <= fdr,
        "loading": fit.loadings[names].to_numpy(float),
        "effect": log2_effects(fit, names),
        "local_fdr": chances,
        "specific": specific,
    }
    order = np.lexsort((-np.abs(columns["loading"].T), ~columns["selected"].T), axis=-1)
    return pd.DataFrame(
        {
            "factor": pd.Index(names, dtype=str).repeat(len(fit.genes)),
            "gene": fit.gene_names[order.ravel()],
            **{
                name: np.take_along_axis(values.T, order, axis=1).ravel()
                for name, values in columns.items()
            },
        },
        copy=False,
    )
