"""The names under which a fit's genes are shown. Its tables keep the user's own."""

from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from factorome.nomenclature.recognition import with_symbols

if TYPE_CHECKING:
    from factorome.model.factorization import Factorization

_LABELS: "WeakKeyDictionary[Factorization, pd.Index]" = WeakKeyDictionary()


def labels_of(fit: "Factorization") -> pd.Index:
    """A label for each row of the loadings: the symbol for an ID, and otherwise the name.

    Each view is judged whole, since a few numbers cannot be told from Entrez IDs.
    """
    if fit not in _LABELS:
        names = fit.gene_names
        labels = np.empty(len(names), object)
        for rows in fit.view_rows().values():
            labels[rows] = with_symbols(names[rows])
        _LABELS[fit] = pd.Index(labels, dtype=object)
    return _LABELS[fit]
