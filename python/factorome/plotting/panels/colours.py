"""Colours that stay apart for colour-blind readers, and their use for a column's values."""

from typing import Any

import numpy as np
import pandas as pd

from factorome.model.columns import level_codes
from factorome.plotting.panels.panel import Key, shorten

BLUE, ORANGE, RED, GREY = "#0072B2", "#E69F00", "#D55E00", "#BBBBBB"
PLAIN = "#44546A"  # whatever no key colours
# Okabe and Ito's palette, then the darker colours of Paul Tol's muted one.
GROUPS = ["#56B4E9", ORANGE, "#009E73", "#CC79A7", BLUE, RED, "#F0E442", "#332288", "#882255"]
# ColorBrewer's RdBu and Blues, and viridis.
SIGNED = ["#2166AC", "#67A9CF", "#D1E5F0", "#F7F7F7", "#FDDBC7", "#EF8A62", "#B2182B"]
STRENGTH = ["#F7FBFF", "#C6DBEF", "#6BAED6", "#2171B5", "#08306B"]
AMOUNT = ["#440154", "#3B528B", "#21918C", "#5EC962", "#FDE725"]

MISSING = "(missing)"
_MOST_KEY_ROWS = 22


def sign_key(title: str = "", *, shown: bool = False) -> Key:
    """The colours of the groups ``up`` and ``down``."""
    return Key(title, [SIGNED[-1], SIGNED[0]], ["up", "down"], shown=shown)


def is_number(column: pd.Series) -> bool:
    """Whether a column holds amounts, rather than the names of groups."""
    return column.dtype.kind in "iuf"


def colour_by(column: pd.Series | None, *, lump: bool = True) -> tuple[dict[str, Any], Key | None]:
    """The column that a layer needs in order to be coloured by these values, and its key.

    Past the palette's size the smallest groups are lumped together; or, without ``lump``, colours
    repeat and the groups are numbered, for the caller to write the numbers in place.
    """
    if column is None:
        return {}, None
    title = shorten(column.name, 24)
    if is_number(column):
        values = column.to_numpy(float, na_value=np.nan)
        values = np.where(np.isfinite(values), values, np.nan)
        if len(pd.unique(values[~np.isnan(values)])) > 2:
            limits = (float(np.nanmin(values)), float(np.nanmax(values)))
            return {"value": values}, Key(title, AMOUNT, limits=limits)
    levels, codes = level_codes(column)
    names = _distinct_names(levels)
    colours = [GROUPS[i % len(GROUPS)] for i in range(len(names))]
    crowded = len(names) > len(GROUPS)
    if crowded and lump:
        sizes = np.bincount(codes[codes >= 0])
        kept = np.sort(np.argsort(-sizes, kind="stable")[: len(GROUPS) - 1])
        place = np.full(len(names), len(kept))
        place[kept] = np.arange(len(kept))
        codes = np.where(codes < 0, -1, place[codes])
        names = [*(names[i] for i in kept), f"({len(names) - len(kept):,} others)"]
        colours = [*GROUPS[: len(kept)], "#777777"]
    elif crowded:
        names = [f"{number}: {name}" for number, name in enumerate(names, 1)]
    if (codes < 0).any():
        codes = np.where(codes < 0, len(names), codes)
        names, colours = [*names, MISSING], [*colours, GREY]
    key = Key(title, colours, names, columns=1 + (len(names) > _MOST_KEY_ROWS))
    return {"group": pd.Categorical.from_codes(codes, names)}, key


def _distinct_names(levels: pd.Index) -> list[str]:
    names = [shorten(level, 28) for level in levels]
    if len({*names, MISSING}) > len(names):
        return names
    return [f"{name} [{place}]" for place, name in enumerate(names, 1)]
