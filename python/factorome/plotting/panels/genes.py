"""A factor's strongest genes, and the names that plots give them."""

import numpy as np
import pandas as pd

from factorome.genes.identity import symbols_of
from factorome.model.factorization import Factorization
from factorome.model.gene_labels import labels_of
from factorome.plotting.panels.colours import sign_key
from factorome.plotting.panels.panel import Axis, Panel, bar_panel, message, shorten


def gene_labels(fit: Factorization, rows: np.ndarray, gene_symbols: str | None) -> pd.Index:
    """The symbols of the genes at these rows, or their own names where they have none."""
    return symbols_of(fit.genes.iloc[rows], labels_of(fit)[rows], gene_symbols or fit.gene_symbols)


def strongest(fit: Factorization, factor: str, rows: np.ndarray, most: int) -> np.ndarray:
    """Those of the rows that are most prominent in the factor, the strongest first."""
    sizes = fit.prominence(factor)[rows]
    best = np.argpartition(-sizes, most)[:most] if most < len(rows) else np.arange(len(rows))
    best = best[np.lexsort((best, -sizes[best]))]
    return rows[best[sizes[best] > 0]]


def gene_panels(fit: Factorization, factor: str, top: int, gene_symbols: str | None) -> list[Panel]:
    """The strongest genes of each view, as bars."""
    panels = []
    for view, rows in fit.view_rows().items():
        best = strongest(fit, factor, rows, top)
        if not len(best):
            panels.append(message(f"No gene of {view or 'the fit'} loads on {factor}."))
            continue
        loading = fit.loadings[factor].to_numpy()[best].astype(float)
        table = pd.DataFrame(
            {
                "gene": gene_labels(fit, best, gene_symbols),
                "x": loading,
                "group": np.where(loading > 0, "up", "down"),
            }
        ).sort_values("x", ascending=False, kind="stable")
        names = [shorten(gene, 28) for gene in table["gene"]]
        title = f"{factor}: top genes" + f" of {shorten(view, 24)}" * bool(view)
        panels.append(bar_panel(table, names, Axis("loading"), title=title, key=sign_key()))
    return panels
