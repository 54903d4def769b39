"""Maps of the samples: on two factors, or a UMAP of all."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from factorome.model.errors import InputError, name_some
from factorome.model.factorization import Factorization
from factorome.model.mentions import Function, Option
from factorome.model.printout import factor_flags
from factorome.plotting.panels import annotations
from factorome.plotting.panels.colours import GROUPS, MISSING, colour_by
from factorome.plotting.panels.panel import (
    Axis,
    Panel,
    checked_fit,
    no_factors,
    point_size,
    shorten,
    visible_points,
)
from factorome.plotting.panels.selection import above_noise

_MOST_GROUPS = 40


def scatter(
    fit: Factorization, factors: Iterable[str] | None = None, *, color: str | None = None
) -> Panel:
    """The samples' scores on one factor against those on another.

    Parameters
    ----------
    fit
        The result of any method.
    factors
        The factors across and up, such as ``["F1", "F3"]``. By default the first two, with those
        that are flagged or do not rise above noise last.
    color
        A column of the sample table, or a factor's name. By default, the grouping that the first
        factor follows best.

    Examples
    --------
    >>> import factorome as fo
    >>> fit = fo.pca(fo.datasets.influenza(), rank=4)
    >>> ax = fo.pl.scatter(fit, ["F2", "F3"], color="hour")
    """
    if not checked_fit(fit).rank:
        return no_factors(fit)
    names = fit.resolve_factors(factors)
    if factors is None:
        flags, above = factor_flags(fit.factors), above_noise(fit)
        names = sorted(names, key=lambda name: name not in above or flags[name] != "")[:2]
    if len(names) != 2:
        raise InputError(
            f"This plot needs two different {Option('factors')}, and has {name_some(names) or 0}. "
            "The plot of the samples' scores shows a single one."
        )
    colouring, key = colour_by(_colouring_column(fit, color, names[0], len(GROUPS)))
    x, y = fit.scores[names].to_numpy(float).T
    table = pd.DataFrame({"sample": fit.samples.index, "x": x, "y": y, **colouring})
    across, up = (
        Axis(f"{name} {shorten(fit.factors['label'][name], 36)}".strip()) for name in names
    )
    return Panel(
        {"points": visible_points(table)},
        f"{names[1]} against {names[0]}",
        f"scores of {len(table):,} samples",
        across,
        up,
        key,
        (3.2, 3.2),
        point_size(len(table)),
    )


def umap(
    fit: Factorization, embedding: pd.DataFrame | None = None, *, color: str | None = None
) -> Panel:
    """A UMAP of the samples' scores.

    Parameters
    ----------
    fit
        The result of any method.
    embedding
        The result of ``embed``, which is computed if it is left out.
    color
        A column of the sample table, or a factor's name. By default, the grouping that the
        factors follow best.

    Examples
    --------
    >>> import factorome as fo
    >>> fit = fo.pca(fo.datasets.influenza(), rank=4)
    >>> ax = fo.pl.umap(fit, color="symptoms")  # doctest: +SKIP
    """
    if not checked_fit(fit).rank:
        return no_factors(fit)
    column = _colouring_column(fit, color, None, _MOST_GROUPS)
    embedding = _embedding(fit, embedding)
    shown = None if column is None else column.loc[embedding.index]
    colouring, key = colour_by(shown, lump=shown is None or shown.nunique() > _MOST_GROUPS)
    x, y = embedding.to_numpy(float)[:, :2].T
    table = pd.DataFrame({"sample": embedding.index, "x": x, "y": y, **colouring})
    layers = {"points": visible_points(table)}
    if key and key.groups and len(set(key.colours)) < len(key.colours):
        known = table[table["group"] != MISSING]
        centres = known.groupby("group", observed=True)[["x", "y"]].median()
        numbers = [str(code + 1) for code in centres.index.codes]
        layers["names"] = centres.assign(text=numbers, align=0.5).reset_index(drop=True)
    across, up = (Axis(str(name), [], []) for name in embedding.columns[:2])
    title = f"{len(table):,} samples"
    return Panel(layers, title, "", across, up, key, (4.2, 4.2), point_size(len(table)))


def _colouring_column(
    fit: Factorization, color: str | None, factor: str | None, most_groups: int
) -> pd.Series | None:
    """A column or a factor's scores; by default the grouping that ``factor``, or any, follows."""
    if color is None:
        among = annotations.groupings(fit, most_groups)
        color = annotations.leading_covariate(annotations.quiet_associations(fit), factor, among)
    if color in list(fit.factors.index) and color not in fit.samples:
        return fit.scores[color]
    return None if color is None else annotations.annotation(fit, color, "color")


def _embedding(fit: Factorization, embedding: Any) -> pd.DataFrame:
    if embedding is None:
        from factorome.analysis.embedding import embed

        return embed(fit)
    if isinstance(embedding, np.ndarray) and embedding.ndim == 2:
        rows = fit.samples.index if len(embedding) == len(fit.samples) else None
        embedding = pd.DataFrame(embedding, rows).rename(columns=lambda i: f"UMAP{i + 1}")
    if (
        not isinstance(embedding, pd.DataFrame)
        or min(embedding.shape[0] + 1, embedding.shape[1]) < 2
        or not embedding.index.isin(fit.samples.index).all()
        or not np.isfinite(embedding.iloc[:, :2].apply(pd.to_numeric, errors="coerce")).all(
            axis=None
        )
    ):
        raise InputError(
            f"{Option('embedding')} must hold two columns of numbers, with rows named like the "
            f"fit's samples ({name_some(fit.samples.index[:3])}), as {Function('embed')} gives."
        )
    return embedding.iloc[:, :2]
