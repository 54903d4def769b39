"""The map of the samples."""

from typing import Any

import numpy as np
import pandas as pd

from factorome.model.errors import InputError, name_some
from factorome.model.factorization import Factorization
from factorome.model.mentions import Function, Option
from factorome.plotting.panels import annotations
from factorome.plotting.panels.colours import MISSING, colour_by
from factorome.plotting.panels.panel import (
    Axis,
    Panel,
    checked_fit,
    no_factors,
    point_size,
    visible_points,
)

_MOST_GROUPS = 40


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
    """
    if not checked_fit(fit).rank:
        return no_factors(fit)
    if color is None:
        among = annotations.groupings(fit, _MOST_GROUPS)
        color = annotations.leading_covariate(annotations.quiet_associations(fit), None, among)
    if color in list(fit.factors.index) and color not in fit.samples:
        column = fit.scores[color]
    else:
        column = None if color is None else annotations.annotation(fit, color, "color")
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
