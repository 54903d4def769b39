"""Sample annotations as coloured bars above a heatmap."""

from collections.abc import Sequence
from itertools import cycle

import numpy as np
import pandas as pd

from factorome.plotting.panels.colours import GROUPS, MISSING, colour_by
from factorome.plotting.panels.panel import Key, shorten

# From pale to dark, one for each column of numbers in turn: grey, green and purple.
_RAMPS = (("#E8E8E8", "#111111"), ("#E5F5E0", "#00441B"), ("#EFEDF5", "#3F007D"))
_NO_NUMBER = "#FFFFFF"  # grey would pass for a value


def strips(columns: Sequence[pd.Series], edges: np.ndarray) -> tuple[pd.DataFrame, Key]:
    """A bar for each column, at y = 1.5, 2.5, ... with the first on top, and one key for all.

    The columns' values are in the order drawn, and the value at ``i`` runs from ``edges[i]`` to
    ``edges[i + 1]``. Neighbours of one colour are joined.
    """
    tables = []
    entries: dict[str, str] = {}
    ramps, unused = cycle(_RAMPS), cycle(GROUPS)
    for place, column in enumerate(columns):
        colouring, key = colour_by(column)
        assert key is not None
        if key.groups:
            named = {
                group: next(unused) if colour in GROUPS else colour
                for group, colour in zip(key.groups, key.colours, strict=True)
            }
            colours = np.array(list(named.values()))[colouring["group"].codes]
        else:
            colours, named = _shades(colouring["value"], next(ramps))
        entries |= {f"{key.title}: {name}": colour for name, colour in named.items()}
        starts = np.flatnonzero(np.r_[True, colours[1:] != colours[:-1]])
        runs = {
            "column": shorten(column.name, 28),
            "x": edges[starts],
            "xend": edges[np.r_[starts[1:], len(colours)]],
            "y": len(columns) - place + 0.5,
            "colour": colours[starts],
        }
        tables.append(pd.DataFrame(runs))
    return pd.concat(tables, ignore_index=True), Key("", list(entries.values()), list(entries))


def _shades(values: np.ndarray, ramp: tuple[str, str]) -> tuple[np.ndarray, dict[str, str]]:
    """Each value's colour, and the colours of the lowest, the middle and the highest."""
    pale, dark = (np.frombuffer(bytes.fromhex(end[1:]), np.uint8).astype(float) for end in ramp)
    known = np.unique(values[~np.isnan(values)])

    def shade(value: float) -> str:
        if np.isnan(value):
            return _NO_NUMBER
        mixed = pale + (dark - pale) * (value - known[0]) / np.ptp(known)
        return "#" + np.rint(mixed).astype(np.uint8).tobytes().hex().upper()

    named = {f"{value:g}": shade(value) for value in known[[0, len(known) // 2, -1]]}
    if np.isnan(values).any():
        named[MISSING] = _NO_NUMBER
    return np.array([shade(value) for value in values]), named
