"""All factors at once: their size, their stability, their species, and how they were tuned."""

from dataclasses import replace

import numpy as np
import pandas as pd

from factorome.model.errors import InputError
from factorome.model.factorization import Factorization
from factorome.model.mentions import Function
from factorome.model.printout import factor_flags
from factorome.model.tuning import Tuning
from factorome.plotting.panels.colours import GREY, ORANGE, PLAIN, colour_by
from factorome.plotting.panels.panel import (
    Axis,
    Key,
    Panel,
    bar_panel,
    checked_fit,
    named_rows,
    no_factors,
    rows_height,
    shorten,
)

_MEASURES = {"error": "held-out error", "fms": "match between halves"}


def variance(fit: Factorization) -> Panel:
    """The share of the variance that each factor explains.

    Parameters
    ----------
    fit
        The result of any method.

    Examples
    --------
    >>> import factorome as fo
    >>> fit = fo.pca(fo.datasets.influenza(), rank=4)
    >>> ax = fo.pl.variance(fit)
    """
    if not checked_fit(fit).rank:
        return no_factors(fit)
    return _factor_bars(fit, 100 * fit.factors["variance"], Axis("% of variance"), "Variance")


def stability(fit: Factorization) -> Panel:
    """How well each factor recurs in refits on half of the samples.

    Parameters
    ----------
    fit
        A fit that was resampled, as those of ``programmes`` and sparse CP are by default.

    Examples
    --------
    >>> import factorome as fo
    >>> data = fo.datasets.simulate(n_genes=300, n_species=2, n_colonies=6)
    >>> ax = fo.pl.stability(fo.programmes(data))
    """
    if not checked_fit(fit).rank:
        return no_factors(fit)
    if fit.factors["stability"].isna().all():
        raise InputError(
            "This fit has no stability to plot: that comes from the refits that "
            f"{Function('programmes')} and {Function('sparse_cp')} make by default."
        )
    axis = Axis("match with the refits (1 is the same)", limits=(0.0, 1.0))
    return _factor_bars(fit, fit.factors["stability"], axis, "Stability")


def _factor_bars(fit: Factorization, values: pd.Series, axis: Axis, title: str) -> Panel:
    flags = factor_flags(fit.factors)
    groups = np.where(flags == "", "no flag", "flagged")
    table = pd.DataFrame({"factor": values.index, "x": values, "flags": flags, "group": groups})
    key = Key("", [PLAIN, GREY], ["no flag", "flagged"], shown=bool((flags != "").any()))
    names = [
        f"{shorten(label, 36)}  {name}".strip() for name, label in fit.factors["label"].items()
    ]
    return bar_panel(table, names, axis, title=title, key=key, width=3.0)


def shares(fit: Factorization) -> Panel:
    """Each factor's share in each species, or other group of subjects.

    Parameters
    ----------
    fit
        A fit with the table ``shares``.

    Examples
    --------
    >>> import factorome as fo
    >>> data = fo.datasets.simulate(n_genes=300, n_species=2, n_colonies=6)
    >>> fit = fo.programmes(data, ["colony", "time"])
    >>> ax = fo.pl.shares(fit)
    """
    if not checked_fit(fit).rank:
        return no_factors(fit)
    if "shares" not in fit.tables:
        raise InputError(
            f"This fit has no table of shares. {Function('programmes')} and "
            f"{Function('sparse_cp')} make one where the subjects fall into groups, such as "
            "species."
        )
    table = fit.tables["shares"]
    rows, names = pd.factorize(table["factor"])
    colouring, key = colour_by(table["group"].rename(""))
    end = table["share"].groupby(rows).cumsum()
    bars = table.assign(y=-rows.astype(float), start=end - table["share"], x=end, **colouring)
    patterns = table["pattern"].groupby(rows).first()
    labels = [
        f"{shorten(pattern, 36)}  {name}" for pattern, name in zip(patterns, names, strict=True)
    ]
    return Panel(
        {"bars": bars},
        "Share of each group",
        x=Axis("share of the factor", limits=(0.0, 1.0)),
        y=named_rows(labels),
        key=key,
        size=(3.0, rows_height(len(names))),
    )


def tuning(fit: Factorization | Tuning) -> list[Panel]:
    """The cross-validation curves of the rank and the sparsity, with the choice marked.

    Error bars are one standard error. There is a panel for each curve that was measured.

    Parameters
    ----------
    fit
        The result of ``tune_cp``, or a fit that was tuned.

    Examples
    --------
    >>> import factorome as fo
    >>> data = fo.datasets.simulate(n_genes=300, n_species=2, n_colonies=6)
    >>> axes = fo.pl.tuning(fo.tune_cp(data, ["colony", "time"], ranks=[2, 4, 8], splits=3))
    """
    table = fit.table if isinstance(fit, Tuning) else checked_fit(fit).tables.get("tuning")
    if table is None or not len(table):
        raise InputError(
            f"This fit was not tuned. {Function('sparse_cp')} tunes the rank and the sparsity "
            f"where they are left out, and {Function('tune_cp')} gives the curves alone."
        )
    curves = [("rank", "error"), ("rank", "fms"), ("sparsity", "fms")]
    return [
        _curve(rows, step, measure)
        for step, measure in curves
        if len(rows := table[(table["step"] == step) & table[measure].notna()])
    ]


def _curve(rows: pd.DataFrame, step: str, measure: str) -> Panel:
    rows = rows.sort_values(step).reset_index(drop=True)
    x, y, error = rows[step].astype(float), rows[measure], rows[f"{measure}_se"].fillna(0)
    chosen = rows["chosen"].to_numpy(bool)
    layers = {
        "lines": pd.DataFrame({"x": x, "y": y}),
        "segments": pd.DataFrame({"x": x, "xend": x, "y": y - error, "yend": y + error}),
        "points": pd.DataFrame({"x": x, "y": y, "group": np.where(chosen, "chosen", "other")}),
    }
    axis = Axis(step)
    if step == "rank" and x.max() <= 12:
        axis = replace(axis, ticks=x.tolist(), labels=[f"{rank:g}" for rank in x])
    title = f"{step.capitalize()}: none chosen"
    if chosen.any():
        layers = {"rules": pd.DataFrame({"x": x[chosen], "y": np.nan}), **layers}
        title = f"{step.capitalize()}: {x[chosen].iloc[0]:.3g} chosen"
    key = Key("", [PLAIN, ORANGE], ["other", "chosen"], shown=False)
    note = "lower is better" if measure == "error" else "higher is better"
    return Panel(layers, title, note, axis, Axis(_MEASURES[measure]), key, (2.6, 2.2), 5.5)
