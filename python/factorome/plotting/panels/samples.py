"""Where a factor is active: its modes and its scores."""

from dataclasses import replace

import numpy as np
import pandas as pd

from factorome.model.columns import level_codes
from factorome.model.errors import InputError, name_some, whole_number
from factorome.model.factorization import Factorization
from factorome.model.mentions import Setting
from factorome.model.roles import Role
from factorome.plotting.panels import annotations
from factorome.plotting.panels.colours import GROUPS, colour_by, is_number
from factorome.plotting.panels.genes import gene_panels
from factorome.plotting.panels.panel import (
    MOST_NAMES,
    SIGNIFICANT,
    Axis,
    Key,
    Panel,
    apart,
    bar_panel,
    checked_fit,
    named_rows,
    no_factors,
    one_factor,
    point_size,
    rows_height,
    shorten,
    visible_points,
)

_MOST_BARS = 40
_MOST_TIMES = 50
_INTERVALS = "with 95% intervals"


def factor(
    fit: Factorization,
    factor: str = "F1",
    *,
    color: str | None = None,
    time: str | None = None,
    top: int = 20,
    gene_symbols: str | None = None,
) -> list[Panel]:
    """A factor's genes, subjects and time course, side by side.

    Each view has a panel of genes and each mode one of weights. A fit without modes shows the
    samples' scores instead.

    Parameters
    ----------
    fit
        The result of any method.
    factor
        The factor's name.
    color
        A column of the sample table. By default, the trait that the factor follows best.
    time
        The mode to draw as a curve. By default, those whose names or levels look like times.
    top
        The number of genes.
    gene_symbols
        A column of the gene table to label genes with.

    Examples
    --------
    >>> import factorome as fo
    >>> data = fo.datasets.simulate(n_genes=300, n_species=2, n_colonies=6)
    >>> fit = fo.programmes(data, ["colony", "time"])
    >>> genes, colonies, course = fo.pl.factor(fit, "F1", color="species")
    """
    if not checked_fit(fit).rank:
        return [no_factors(fit)]
    name = one_factor(fit, factor)
    genes = gene_panels(fit, name, whole_number(top, "top"), gene_symbols)
    courses = annotations.course_modes(fit, time)
    tested = annotations.quiet_associations(fit)
    if not fit.modes:
        return [*genes, score_panel(fit, name, tested, None, color)]
    return [*genes, *mode_panels(fit, name, tested, courses, color)]


def scores(
    fit: Factorization, factor: str = "F1", *, by: str | None = None, color: str | None = None
) -> Panel:
    """Each sample's score on a factor, against a sample annotation.

    The scores are free of a tensor model's modes, so they show how well a time course holds.
    Lines join means; strokes give medians and quartiles.

    Parameters
    ----------
    fit
        The result of any method.
    factor
        The factor's name.
    by, color
        Columns of the sample table. By default time, and what the factor follows best.

    Examples
    --------
    >>> import factorome as fo
    >>> fit = fo.pca(fo.datasets.influenza(), rank=4)
    >>> ax = fo.pl.scores(fit, "F2", by="hour", color="symptoms")
    """
    if not checked_fit(fit).rank:
        return no_factors(fit)
    return score_panel(fit, one_factor(fit, factor), annotations.quiet_associations(fit), by, color)


def mode_panels(
    fit: Factorization,
    factor: str,
    tested: pd.DataFrame,
    courses: list[str],
    color: str | None = None,
) -> list[Panel]:
    """A curve for each mode in ``courses``, and bars for the others."""
    among = [name for name in annotations.groupings(fit) if name not in fit.modes]
    if color is not None:
        among = [annotations.annotation(fit, color, "color").name]
    panels, coloured = [], False
    for mode, table in fit.modes.items():
        if mode in courses:
            panels.append(_course(table[factor], mode, _intervals(fit, factor, mode)))
            continue
        traits = {name: annotations.mode_trait(fit, mode, name) for name in among}
        fixed = [name for name, trait in traits.items() if trait is not None]
        chosen = color or annotations.leading_covariate(tested, factor, fixed)
        coloured |= bool(fixed)
        trait = traits[chosen] if chosen else None
        panels.append(_weights(table[factor], mode, trait, _intervals(fit, factor, mode)))
    if color is not None and not coloured:
        others = name_some([mode for mode in fit.modes if mode not in courses]) or "any bars"
        raise InputError(
            f"{color!r} has no single value for each level of {others}, so it cannot colour them. "
            "The plot of the samples' scores can show it."
        )
    return panels


def _intervals(fit: Factorization, factor: str, mode: str) -> pd.DataFrame | None:
    """The ``lower`` and ``upper`` end for each level, where the fit has them."""
    table = fit.tables.get("profiles")
    if table is None:
        return None
    return table[(table["factor"] == factor) & (table["mode"] == mode)].reset_index(drop=True)


def _course(weights: pd.Series, mode: str, intervals: pd.DataFrame | None) -> Panel:
    places, axis = annotations.time_axis(weights.index, mode)
    table = pd.DataFrame({"level": weights.index.astype(str), "x": places, "y": weights.to_numpy()})
    table = table.sort_values("x").reset_index(drop=True)
    layers = {"lines": table, "points": table, "rules": pd.DataFrame({"x": [np.nan], "y": 0.0})}
    note, measure = "", "weight"
    if intervals is not None:
        strokes = {"x": places, "xend": places, "y": intervals["lower"], "yend": intervals["upper"]}
        shown = apart(places, np.ptp(places) / _MOST_TIMES)
        layers = {"segments": pd.DataFrame(strokes).iloc[shown].dropna(), **layers}
        note, measure = _INTERVALS, "mean score"
    title = f"Course over {shorten(mode, 24)}"
    return Panel(layers, title, note, axis, Axis(measure), point_size=point_size(len(table)))


def _weights(
    weights: pd.Series, mode: str, trait: pd.Series | None, intervals: pd.DataFrame | None
) -> Panel:
    colouring, key = colour_by(trait)
    table = pd.DataFrame({"level": weights.index.astype(str), "x": weights.to_numpy(), **colouring})
    title = f"Weight of each {shorten(mode, 24)}"
    if len(table) > _MOST_BARS:
        panel = _ranked(table.rename(columns={"x": "y"}), shorten(mode, 24), "weight")
        return replace(panel, title=title, key=key)
    if colouring:
        table = table.sort_values(next(iter(colouring)), kind="stable")
    names = [shorten(level, 28) for level in table["level"]]
    panel = bar_panel(table, names, Axis("weight"), title=title, key=key)
    if intervals is None:
        return panel
    ends = intervals.set_index("level").loc[table["level"]].reset_index(drop=True)
    rows = panel.layers["bars"]["y"]
    strokes = pd.DataFrame({"x": ends["lower"], "xend": ends["upper"], "y": rows, "yend": rows})
    layers = {**panel.layers, "segments": strokes.dropna()}
    return replace(panel, layers=layers, note=_INTERVALS, x=Axis("mean score"))


def _ranked(table: pd.DataFrame, what: str, measure: str) -> Panel:
    ranked = table.assign(x=table["y"].rank(ascending=False, method="first"))
    return Panel(
        {"points": visible_points(ranked)},
        x=Axis(f"{what}, ranked ({len(table):,})"),
        y=Axis(measure),
        point_size=max(2.5, point_size(len(table))),
    )


def score_panel(
    fit: Factorization, factor: str, tested: pd.DataFrame, by: str | None, color: str | None
) -> Panel:
    """The samples' scores against ``by``; what is left out is chosen from ``tested``."""
    courses = annotations.course_modes(fit)
    if by is None:
        by = courses[0] if courses else _default_by(fit, factor, tested)
    if color is None and by is not None:
        among = [name for name in annotations.groupings(fit) if name != by]
        own = tested if fit.design.role(by) == Role.TIME else tested[tested["factor"] == factor]
        color = annotations.leading_covariate(own[own["padj"] < SIGNIFICANT], factor, among)
    colouring, key = colour_by(annotations.annotation(fit, color, "color") if color else None)
    if key is None:  # pale, so that the strokes show
        colouring, key = {"group": "all"}, Key("", GROUPS[:1], ["all"], shown=False)
    values = fit.scores[factor].to_numpy(float)
    table = pd.DataFrame({"y": values, **colouring})
    if by is None and len(table) <= _MOST_BARS:
        bars = table.assign(level=fit.samples.index, x=values)
        names = [shorten(sample, 28) for sample in fit.samples.index]
        panel = bar_panel(bars, names, Axis("score"), title="")
    elif by is None:
        panel = _ranked(table, "sample", "score")
    else:
        column = annotations.annotation(fit, by, "by")
        known = column.notna().to_numpy()
        as_course = fit.design.role(by) == Role.TIME
        numeric = is_number(column) and by not in fit.modes
        draw = _along if as_course or numeric else _in_groups
        panel = draw(table[known], column[known])
        if not known.all():
            panel = replace(panel, note=f"{(~known).sum():,} samples have no {shorten(by, 24)}")
    return replace(panel, title=f"{factor}: score of each sample", key=key)


def _default_by(fit: Factorization, factor: str, tested: pd.DataFrame) -> str | None:
    numbers = [name for name, column in fit.samples.items() if is_number(column)]
    among = [*annotations.groupings(fit, _MOST_BARS), *numbers]
    followed = tested["covariate"][(tested["factor"] == factor) & (tested["padj"] < SIGNIFICANT)]
    times = [name for name in followed if name in among and fit.design.role(name) == Role.TIME]
    return annotations.leading_covariate(tested, factor, times or among)


def _along(table: pd.DataFrame, column: pd.Series) -> Panel:
    levels, codes = level_codes(column)
    places, axis = annotations.time_axis(levels, str(column.name))
    table = table.assign(x=places[codes])[np.isfinite(places[codes])]
    layers = {"points": visible_points(table)}
    if len(levels) <= min(_MOST_TIMES, len(table) / 2):
        keys = ["group", "x"] if "group" in table else ["x"]
        layers["lines"] = table.groupby(keys, observed=True)["y"].mean().reset_index()
    return Panel(layers, x=axis, y=Axis("score"), point_size=min(3.0, point_size(len(table))))


def _in_groups(table: pd.DataFrame, column: pd.Series) -> Panel:
    levels, codes = level_codes(column)
    if len(levels) > MOST_NAMES:
        raise InputError(
            f"{Setting('by', column.name)} has {len(levels):,} groups, and a plot has room for "
            f"{MOST_NAMES}. Choose a column with fewer."
        )
    jitter = np.random.default_rng(0).uniform(-0.28, 0.28, len(table))
    points = table.assign(x=table["y"], y=jitter - codes)
    low, median, high = points["x"].groupby(codes).quantile([0.25, 0.5, 0.75]).unstack().T.values
    rows = -np.arange(len(levels), dtype=float)
    strokes = {
        "x": [*low, *median],
        "xend": [*high, *median],
        "y": [*rows, *(rows - 0.3)],
        "yend": [*rows, *(rows + 0.3)],
    }
    return Panel(
        {"points": visible_points(points), "segments": pd.DataFrame(strokes)},
        x=Axis("score"),
        y=named_rows(levels, shorten(column.name, 24), 28),
        size=(3.0, max(2.2, rows_height(len(levels)))),
        point_size=point_size(len(table)),
    )
