"""A factor's genes by how much they change."""

import numpy as np
import pandas as pd

from factorome.analysis.selection.select import select_genes
from factorome.model.errors import InputError, whole_number
from factorome.model.factorization import Factorization
from factorome.plotting.panels.colours import sign_key
from factorome.plotting.panels.genes import gene_labels
from factorome.plotting.panels.panel import (
    Axis,
    Panel,
    bar_panel,
    checked_fit,
    message,
    no_factors,
    one_factor,
    shorten,
)
from factorome.plotting.panels.selection import by_view, selection_rows


def top_genes(
    fit: Factorization,
    factor: str = "F1",
    *,
    top: int = 20,
    fdr: float = 0.01,
    gene_symbols: str | None = None,
) -> list[Panel]:
    """A factor's selected genes with the largest effects, for each view.

    The effect is the log2 fold change between the factor's high and low samples.

    Parameters
    ----------
    fit
        The result of any method.
    factor
        The factor's name.
    top
        The number of genes.
    fdr
        As in ``select_genes``.
    gene_symbols
        A column of the gene table to label genes with.

    Examples
    --------
    >>> import factorome as fo
    >>> fit = fo.pca(fo.datasets.influenza(), rank=4)
    >>> [ax] = fo.pl.top_genes(fit, "F2", top=10)
    """
    if not checked_fit(fit).rank:
        return [no_factors(fit)]
    name, most = one_factor(fit, factor), whole_number(top, "top")
    table = select_genes(fit, name, fdr=fdr)
    if len(table) and table["effect"].isna().all():
        raise InputError(
            "This fit's genes have no fold changes, which need logarithms of expression on one "
            "scale. The plot of a factor shows their loadings."
        )
    panels = [
        effect_panel(fit, name, part, most, gene_symbols, view) for view, part in by_view(table)
    ]
    return panels or [message(f"{name} selects no gene.")]


def effect_panel(
    fit: Factorization,
    factor: str,
    selection: pd.DataFrame,
    top: int,
    gene_symbols: str | None = None,
    view: str = "",
) -> Panel:
    """Bars for one factor's rows of ``select_genes``."""
    where = f" of {shorten(view, 24)}" * bool(view)
    selected = selection[selection["selected"].to_numpy(bool)]
    if not len(selected):
        return message(f"{factor} selects no gene{where}.")
    known = selected.dropna(subset="effect")
    if not len(known):
        return message(f"The values{where} give no fold changes.")
    best = known.sort_values("effect", key=np.abs, ascending=False, kind="stable").head(top)
    best = best.sort_values("effect", ascending=False, kind="stable")
    effect = best["effect"].to_numpy(float)
    genes = gene_labels(fit, selection_rows(fit, best), gene_symbols)
    return bar_panel(
        pd.DataFrame({"gene": genes, "x": effect, "group": np.where(effect > 0, "up", "down")}),
        [shorten(gene, 28) for gene in genes],
        Axis("log2 fold change"),
        title=f"{factor}: largest effects{where}",
        key=sign_key(),
        note=f"{len(best):,} of {len(selected):,} selected genes",
    )
