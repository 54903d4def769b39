"""The evidence behind a chi-squared selection of genes."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from factorome.analysis.selection.select import select_genes
from factorome.model.contract import ByChiSquared
from factorome.model.errors import InputError
from factorome.model.factorization import Factorization
from factorome.plotting.panels.colours import GREY, RED
from factorome.plotting.panels.genes import gene_labels
from factorome.plotting.panels.panel import (
    Axis,
    Key,
    Panel,
    checked_fit,
    message,
    no_factors,
    point_size,
    shorten,
    unit_scale,
    visible_points,
)

_BINS = 50
_KEY = Key("", [GREY, RED], ["other", "selected"], shown=False)
_NOTHING = "No factor rises above noise or follows the covariate, so no gene was tested."


def pvalues(
    fit: Factorization,
    factors: str | Iterable[str] | None = None,
    *,
    by: str | None = None,
    fdr: float = 0.01,
    sigma: str = "auto",
) -> list[Panel]:
    """The histogram of the P-values of a chi-squared selection, for each view.

    Genes that are not selected should lie flat along the dashed line. A slope up to the right
    means that the test is conservative, as ``sigma="sd"`` is for a large programme.

    Parameters
    ----------
    fit
        A fit whose genes are selected by the chi-squared rule.
    factors
        The factors to test jointly. By default, the first two that rise above noise.
    by, fdr, sigma
        As in ``select_genes``.

    Examples
    --------
    >>> import factorome as fo
    >>> fit = fo.pca(fo.datasets.influenza(), rank=4)
    >>> [ax] = fo.pl.pvalues(fit, "F2")
    """
    if not checked_fit(fit).rank:
        return [no_factors(fit)]
    table = _selection(fit, factors, by, fdr, sigma)
    return pvalue_panels(table) if len(table) else [message(_NOTHING)]


def gene_embedding(
    fit: Factorization,
    factors: str | Iterable[str] | None = None,
    *,
    by: str | None = None,
    fdr: float = 0.01,
    sigma: str = "auto",
    gene_symbols: str | None = None,
) -> list[Panel]:
    """The genes on two factors, with a chi-squared selection marked, for each view.

    Parameters
    ----------
    fit
        A fit whose genes are selected by the chi-squared rule.
    factors
        The factors to test jointly. By default, the first two that rise above noise. The first
        two are the axes; a single one is drawn against its neighbour.
    by, fdr, sigma
        As in ``select_genes``.
    gene_symbols
        A column of the gene table to label genes with.

    Examples
    --------
    >>> import factorome as fo
    >>> fit = fo.pca(fo.datasets.influenza(), rank=4)
    >>> [ax] = fo.pl.gene_embedding(fit, ["F2", "F3"])
    """
    if not checked_fit(fit).rank:
        return [no_factors(fit)]
    table = _selection(fit, factors, by, fdr, sigma)
    if not len(table):
        return [message(_NOTHING)]
    tested = str(table["factor"].iloc[0]).split("+")
    start = fit.factors.index.get_loc(tested[0])
    pair = list(dict.fromkeys([*tested, *fit.factors.index[start:], *fit.factors.index]))[:2]
    return [_embedding(fit, pair, part, view, gene_symbols) for view, part in by_view(table)]


def above_noise(fit: Factorization) -> list[str]:
    """The factors that rise above noise; all of them if that was not tested."""
    above = fit.factors.get("above_noise", pd.Series(True, fit.factors.index))
    return list(above.index[above.to_numpy(bool)])


def selection_rows(fit: Factorization, table: pd.DataFrame) -> np.ndarray:
    """The row in the fit of each gene in a table of ``select_genes``."""
    names = table["view"] + ":" + table["gene"] if "view" in table else table["gene"]
    return fit.genes.index.get_indexer(names)


def pvalue_panels(table: pd.DataFrame) -> list[Panel]:
    """A histogram for each view of one test's table."""
    return [_histogram(part, view) for view, part in by_view(table)]


def _selection(
    fit: Factorization, factors: str | Iterable[str] | None, by: str | None, fdr: float, sigma: str
) -> pd.DataFrame:
    if not isinstance(fit.selection, ByChiSquared):
        raise InputError(
            "This plot shows the chi-squared rule, which does not hold for sparse or non-negative "
            "loadings such as this fit's. The plot of a factor shows its genes."
        )
    if factors is None and by is None:
        factors = above_noise(fit)[:2] or None
    return select_genes(fit, factors, by=by, fdr=fdr, sigma=sigma)


def by_view(table: pd.DataFrame) -> list[tuple[str, pd.DataFrame]]:
    """The rows of each view in a table of ``select_genes``."""
    if "view" not in table:
        return [("", table)]
    return [(str(view), part) for view, part in table.groupby("view", sort=False, observed=True)]


def _heading(part: pd.DataFrame, view: str, what: str) -> tuple[str, str]:
    test = shorten(part["factor"].iloc[0], 24)
    count = f"{part['selected'].sum():,} of {len(part):,} selected, in red"
    return f"{test}: {what}" + f" of {shorten(view, 24)}" * bool(view), count


def _histogram(part: pd.DataFrame, view: str) -> Panel:
    selected, pvalue = part["selected"].to_numpy(bool), part["pvalue"].to_numpy(float)
    other, chosen = (np.histogram(pvalue[rows], _BINS, (0, 1))[0] for rows in (~selected, selected))
    columns = pd.DataFrame(
        {
            "x": np.tile((np.arange(_BINS) + 0.5) / _BINS, 2),
            "width": 1 / _BINS,
            "start": np.concatenate([np.zeros(_BINS), other]),
            "y": np.concatenate([other, other + chosen]).astype(float),
            "group": np.repeat(["other", "selected"], _BINS),
        }
    )
    layers = {
        "columns": columns[columns["y"] > columns["start"]],
        "rules": pd.DataFrame({"x": [np.nan], "y": other.mean()}),
    }
    return Panel(
        layers, *_heading(part, view, "P-values"), Axis("P-value"), Axis("genes"), _KEY, (3.0, 2.2)
    )


def _embedding(
    fit: Factorization,
    pair: list[str],
    part: pd.DataFrame,
    view: str,
    gene_symbols: str | None,
) -> Panel:
    rows = selection_rows(fit, part)
    x, *y = (fit.loadings[name].to_numpy()[rows].astype(float) for name in pair)
    selected = part["selected"].to_numpy(bool)
    table = pd.DataFrame(
        {
            "row": rows,
            "x": x,
            "y": y[0] if y else -part["log10_pvalue"].to_numpy(float),
            "group": pd.Categorical.from_codes(selected.astype(int), _KEY.groups),
        }
    )
    points = pd.concat([visible_points(table[~selected]), visible_points(table[selected])])
    points["gene"] = gene_labels(fit, points.pop("row").to_numpy(), gene_symbols)
    points["scale"] = np.where(points["group"] == "selected", 1.7, 1.0)
    names = _spaced_names(table, np.flatnonzero(selected)[:200])
    labels = gene_labels(fit, names.pop("row").to_numpy(), gene_symbols)
    names["text"] = [f"  {shorten(label, 16)}  " for label in labels]
    return Panel(
        {"points": points.reset_index(drop=True), "names": names},
        *_heading(part, view, "genes"),
        Axis(f"loading on {pair[0]}"),
        Axis(f"loading on {pair[1]}" if y else "-log10 P"),
        _KEY,
        (3.4, 3.4),
        min(3.0, point_size(len(table)) * 1.5),
    )


def _spaced_names(table: pd.DataFrame, candidates: np.ndarray) -> pd.DataFrame:
    """The first few candidates whose names would not overlap, written towards the middle."""
    x, y = (unit_scale(table[name].to_numpy()) for name in "xy")
    leftwards = x > 0.7
    centre = x + np.where(leftwards, -0.1, 0.1)
    kept: list[int] = []
    for i in candidates:
        if all(abs(centre[i] - centre[j]) > 0.25 or abs(y[i] - y[j]) > 0.05 for j in kept):
            kept.append(i)
    kept = kept[:12]
    return table.iloc[kept][["row", "x", "y"]].assign(align=leftwards[kept].astype(float))
