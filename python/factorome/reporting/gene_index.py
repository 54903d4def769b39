"""The genes that the report's search box and gene lists know."""

from typing import Any

import numpy as np
import pandas as pd

from factorome.nomenclature.recognition import with_symbols
from factorome.plotting.panels.genes import gene_labels, strongest
from factorome.reporting.findings import Findings, Selected

TOP_RANKS = 100
_MOST_NAMES = 80_000
_MOST_ENTRIES = 150_000


def gene_index(found: Findings) -> dict[str, Any]:
    """Each factor's selected and strongest genes, and the names of the others if they are few.

    The limits keep the page small for fits of millions of features.
    """
    fit = found.fit
    everything = np.arange(len(fit.genes))
    most = max(TOP_RANKS, min(_MOST_ENTRIES // max(fit.rank, 1), 20_000))
    listed, chosen = {}, {}
    for factor in fit.factors.index:
        chosen[factor] = found.selected.get(factor, Selected(everything[:0], pd.DataFrame()))
        selected = chosen[factor].rows[:most]
        others = strongest(fit, factor, everything, TOP_RANKS)
        listed[factor] = np.concatenate([selected, others[~np.isin(others, selected)]])
    dropped = fit.tables.get("dropped", pd.DataFrame(columns=["kind", "name", "reason"]))
    dropped = dropped[dropped["kind"] == "gene"]
    complete = len(everything) + len(dropped) <= _MOST_NAMES
    rows = everything if complete else np.unique(np.concatenate([everything[:0], *listed.values()]))
    names, own = gene_labels(fit, rows, found.gene_symbols), fit.gene_names[rows]
    return {
        "complete": complete,
        "top": TOP_RANKS,
        "names": names.tolist(),
        "ids": None if names.tolist() == own.tolist() else own.tolist(),
        "views": fit.genes["view"].iloc[rows].astype(str).tolist() if fit.views else None,
        "dropped": _dropped_genes(dropped, fit.gene_names) if complete else [],
        "factors": [
            {
                "name": factor,
                "selected": min(len(chosen[factor].rows), most),
                "total": len(chosen[factor].rows),
                "genes": np.searchsorted(rows, genes).tolist(),
                "loadings": [float(f"{x:.3g}") for x in fit.loadings[factor].to_numpy()[genes]],
                "effects": [
                    round(x, 2) if np.isfinite(x) else None
                    for x in chosen[factor].effects[:most].tolist()
                ],
            }
            for factor, genes in listed.items()
        ],
    }


def _dropped_genes(dropped: pd.DataFrame, kept: pd.Index) -> list[list[Any]]:
    """Each reason, with its genes' labels, and their own names if those differ."""
    own = pd.Index(dropped["name"].astype(str), dtype=object)
    # With the kept genes, since a few numbers cannot be told from Entrez IDs.
    labels = with_symbols(own.append(kept))[: len(own)]
    return [
        [reason, labels[rows].tolist(), None if labels.equals(own) else own[rows].tolist()]
        for reason, rows in dropped.groupby("reason", observed=True).indices.items()
    ]
