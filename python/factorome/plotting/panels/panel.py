"""One panel of a plot, as plain data."""

import textwrap
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from factorome.model.errors import InputError
from factorome.model.factorization import Factorization
from factorome.model.mentions import Option

SIGNIFICANT = 0.05
MOST_NAMES = 60  # of the rows that a plot picks for itself
MOST_LABELS = 100  # on an axis, so that every factor of a large fit is named
ROW_INCHES = 0.17
_GRID = 300


@dataclass(frozen=True)
class Axis:
    """An axis. Without ``ticks`` or ``limits`` the drawing library chooses them."""

    title: str = ""
    ticks: list[float] | None = None
    labels: list[str] | None = None
    limits: tuple[float, float] | None = None
    upright: bool = False  # labels turned by a right angle


@dataclass(frozen=True)
class Key:
    """The colours of ``groups``, or a ramp of colours for the values between ``limits``."""

    title: str
    colours: list[str]
    groups: list[str] | None = None
    limits: tuple[float, float] | None = None
    shown: bool = True
    labels: list[str] | None = None  # to write in place of the groups' names
    columns: int = 1

    @property
    def names(self) -> list[str]:
        """What is written beside each group's colour."""
        return self.labels or self.groups or []


@dataclass(frozen=True)
class Panel:
    """Tables to draw, in order, on one pair of axes.

    A layer's name says how it is drawn, and which columns it has:

    ========  =====================  ==========================================
    frames    x, y, xend, yend       pale boxes, with a line across at ``zero``
    tiles     x, y                   unit squares
    strips    x, xend, y, colour     bars of a ``height``, named in ``strip_key``
    bars      y, start, x            horizontal bars
    columns   x, width, start, y     vertical bars
    bands     x, y, yend, series     a pale band for each series
    lines     x, y                   a line for each series, or else each group
    points    x, y                   dots, ``point_size`` (times any scale) wide
    segments  x, y, xend, yend       dark strokes, such as error bars
    rules     x, y                   a dashed line at whichever is not missing
    marks     x, y                   white dots that show on any colour
    names     x, y, text, align      text; 0 aligns it left and 1 right
    ========  =====================  ==========================================

    The ``key`` colours a layer that has a column ``group`` or ``value``. ``size`` is that of the
    area within the axes, in inches. A panel without layers shows its ``note`` alone.
    Labels are ``text_size`` points high, the axes' titles one more, and the title two more.
    """

    layers: Mapping[str, pd.DataFrame]
    title: str = ""
    note: str = ""
    x: Axis = field(default_factory=Axis)
    y: Axis = field(default_factory=Axis)
    key: Key | None = None
    size: tuple[float, float] = (3.0, 2.6)
    point_size: float = 4.5
    text_size: float = 8.0
    strip_key: Key | None = None


def message(text: str) -> Panel:
    """A panel that says why there is nothing to draw."""
    return Panel({}, note=textwrap.fill(text, 60), size=(4.5, 1.5))


def no_factors(fit: Factorization) -> Panel:
    """The message for a fit that found nothing."""
    return message(f"The fit has no factors. {fit.info.get('reason') or ''}")


def checked_fit(fit: object) -> Factorization:
    """Refuse anything but a fit."""
    if not isinstance(fit, Factorization):
        raise InputError(f"{Option('fit')} must be a Factorization, not {type(fit).__name__}.")
    return fit


def one_factor(fit: Factorization, factor: str) -> str:
    """Check the name of a single factor."""
    names = fit.resolve_factors(factor)
    if len(names) != 1:
        raise InputError(f'This plot shows one factor, such as "F1", not {len(names)}.')
    return names[0]


def some_factors(fit: Factorization, factors: str | Iterable[str] | None) -> list[str]:
    """Check the names of one or more factors; all by default."""
    names = fit.resolve_factors(factors)
    if not names:
        raise InputError(
            f"{Option('factors')} is empty. Name a factor, or leave it out for all of them."
        )
    return names


def shorten(name: object, most: int = 48) -> str:
    """A name on one line. A long one loses its middle, since names often differ at their ends."""
    text = "".join(letter if letter.isprintable() else " " for letter in str(name))
    if len(text) <= most:
        return text
    tail = most // 4
    return f"{text[: most - tail - 3]}...{text[-tail:]}"


def named_rows(names: Iterable[object], title: str = "", most: int = 48) -> Axis:
    """An axis with a name at 0, -1, -2, ..., so that the first is on top."""
    ticks, labels, count = _spaced(names, most)
    return Axis(title, [-tick for tick in ticks], labels, (0.4 - count, 0.6))


def named_columns(names: Iterable[object], title: str = "") -> Axis:
    """An axis with a name at 0, 1, 2, ..."""
    ticks, labels, count = _spaced(names, 32)
    crowded = len(labels) > 12 or max(map(len, labels)) > 3
    return Axis(title, ticks, labels, (-0.6, count - 0.4), crowded)


def _spaced(names: Iterable[object], most: int) -> tuple[list[float], list[str], int]:
    listed = list(names)
    kept = range(0, len(listed), -(-len(listed) // MOST_LABELS))
    return [float(i) for i in kept], [shorten(listed[i], most) for i in kept], len(listed)


def rows_height(count: int) -> float:
    """The inches that this many named rows need."""
    return max(0.8, ROW_INCHES * min(count, MOST_LABELS))


def bar_panel(
    table: pd.DataFrame,
    names: Iterable[object],
    x: Axis,
    *,
    title: str,
    key: Key | None = None,
    note: str = "",
    width: float = 2.2,
) -> Panel:
    """A bar from 0 to ``x`` for each row of the table."""
    bars = table.assign(y=-np.arange(len(table), dtype=float), start=0.0).reset_index(drop=True)
    size = (width, rows_height(len(table)))
    return Panel({"bars": bars}, title, note, x, named_rows(names, most=64), key, size)


def visible_points(table: pd.DataFrame) -> pd.DataFrame:
    """The points in a seeded random order, less those that would lie on top of another.

    One point stays in each cell of a fine grid, so every outlier is still drawn.
    """
    if len(table) <= 20_000:
        return table.sample(frac=1, random_state=0).reset_index(drop=True)
    order = np.random.default_rng(0).permutation(len(table))
    x, y = (np.rint(_GRID * unit_scale(table[name].to_numpy(float)[order])) for name in "xy")
    _, first = np.unique(x * (_GRID + 1) + y, return_index=True)
    return table.iloc[order[np.sort(first)]].reset_index(drop=True)


def unit_scale(values: np.ndarray) -> np.ndarray:
    """The values, moved and stretched to run from 0 to 1."""
    return (values - values.min()) / (np.ptp(values) or 1.0)


def point_size(count: int) -> float:
    """The diameter, in points, that suits this many dots."""
    return float(np.clip(60 / max(count, 1) ** 0.45, 1.3, 4.5))


def apart(places: np.ndarray, gap: float) -> list[int]:
    """The positions of those places that have room for a label, in order."""
    kept: list[int] = []
    for i in np.argsort(places):
        if not kept or places[i] - places[kept[-1]] >= gap:
            kept.append(int(i))
    return kept
