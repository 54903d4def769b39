"""Panels on a page: at the size that suits them, or within a journal's column."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Real

import numpy as np

from factorome.model.errors import InputError
from factorome.model.mentions import Option
from factorome.plotting.panels.panel import Axis, Key, Panel, apart
from factorome.plotting.panels.text import (
    cut,
    first_words,
    on_two_lines,
    text_height,
    text_width,
    wrapped,
)

_MM_PER_INCH = 25.4
_WIDTHS_MM = (80, 1000)
_PRINT_POINTS = 6.0  # with titles of 7 and 8, as journals ask
_PAGE_INCHES = 8.4  # the height within the axes that leaves a figure on one page
_MOST_ACROSS = 4
_PADDING = 0.3
_SWATCH = 0.35
# Of a panel's width, the most that the names of its rows and its key may take.
_NAMES_SHARE, _KEY_SHARE = 0.42, 0.17
_LEAST_SHRINK = 0.45  # narrower than this, panels are stacked


@dataclass(frozen=True)
class Page:
    """Panels in rows. ``size`` is in inches; the rest are the relative sizes of the grid's axes."""

    panels: list[Panel]
    size: tuple[float, float]
    column_widths: list[float]
    row_heights: list[float]


def page_of(panels: Panel | Sequence[Panel], width: float | None = None) -> Page:
    """Arrange the panels. With a ``width`` in millimetres, their text is made to fit it."""
    listed = [panels] if isinstance(panels, Panel) else list(panels)
    if width is None:
        rows = _rows(listed, len(listed) if len(listed) <= _MOST_ACROSS else 3)
        return _page(rows, max(sum(map(_outer_width, row)) for row in rows))
    least, most = _WIDTHS_MM
    if not isinstance(width, Real) or not least <= width <= most:
        raise InputError(
            f"{Option('width')} is in millimetres, from {least} to {most}, not {width!r}. One "
            "column of a journal is about 89, and two are 183."
        )
    inches = width / _MM_PER_INCH
    small = [replace(panel, text_size=_PRINT_POINTS) for panel in listed]
    for across in range(min(len(small), _MOST_ACROSS), 0, -1):
        short = [_with_short_names(panel, inches / across) for panel in small]
        columns = [short[start::across] for start in range(across)]
        margins = sum(max(map(_left, each)) + max(map(_right, each)) for each in columns)
        wishes = np.array([column[0].size[0] for column in columns])
        stretch = (inches - margins - across * _PADDING) / wishes.sum()
        if stretch >= _LEAST_SHRINK:
            break
    fitted = [_within(panel, stretch * wishes[i % across]) for i, panel in enumerate(short)]
    return _page(_rows(fitted, across), inches)


def _rows(panels: list[Panel], across: int) -> list[list[Panel]]:
    return [panels[start : start + across] for start in range(0, len(panels), across)]


def _page(rows: list[list[Panel]], width: float) -> Page:
    heights = [max(map(_inner_height, row)) for row in rows]
    margins = sum(max(map(_above, row)) + max(map(_below, row)) + _PADDING for row in rows)
    return Page(
        [panel for row in rows for panel in row],
        (float(width), float(sum(heights) + margins)),
        [float(panel.size[0]) for panel in rows[0]],
        heights,
    )


def _longest(labels: Sequence[str] | None, points: float) -> float:
    """The widest label of an axis. Where the drawing library chooses them, a long number."""
    numbers = ["-0.0000"]
    return max((text_width(label, points) for label in labels or numbers), default=0.0)


def _left(panel: Panel) -> float:
    title = text_height(panel.y.title, panel.text_size + 1)
    return _longest(panel.y.labels, panel.text_size) + 1.5 * title


def _shown_keys(panel: Panel) -> list[Key]:
    return [key for key in (panel.key, panel.strip_key) if key and key.shown]


def _right(panel: Panel) -> float:
    widths = [0.05]
    for key in _shown_keys(panel):
        names = key.columns * (_SWATCH + _longest(key.names, panel.text_size))
        widths.append(max(names, 0.2 + text_width(key.title, panel.text_size, bold=True)))
    return max(widths)


def _above(panel: Panel) -> float:
    title = text_height(panel.title, panel.text_size + 2)
    return title + text_height(panel.note, panel.text_size) + 0.05


def _below(panel: Panel) -> float:
    points = panel.text_size
    labels = _longest(panel.x.labels, points) if panel.x.upright else text_height("0", points)
    return labels + 1.5 * text_height(panel.x.title, points + 1)


def _outer_width(panel: Panel) -> float:
    note = text_width(panel.note, panel.text_size) * bool(panel.layers)
    heading = max(text_width(panel.title, panel.text_size + 2, bold=True), note)
    return _left(panel) + max(panel.size[0] + _right(panel), heading + 0.1) + _PADDING


def _inner_height(panel: Panel) -> float:
    """The height within the axes, which the keys beside them must not outgrow."""
    keys = 0.0
    for key in _shown_keys(panel):
        entries = sum(text_height(name, panel.text_size) + 0.055 for name in key.names)
        keys += text_height(key.title, panel.text_size) + 0.2 + (entries / key.columns or 1.0)
    return max(panel.size[1], keys, 1.0)


def _with_short_names(panel: Panel, inches: float) -> Panel:
    """The panel with row names and keys that leave room for the data in this width."""
    points, labels = panel.text_size, panel.y.labels
    y = panel.y
    if labels:
        room = _NAMES_SHARE * inches
        tall = len(labels) * text_height("two\nlines", points) > _PAGE_INCHES
        fit = cut if tall else on_two_lines
        y = replace(y, labels=[fit(label, room, points) for label in labels])

    def narrow(key: Key | None) -> Key | None:
        if key is None:
            return None
        room = max(_KEY_SHARE * inches, 0.7)
        names = [wrapped(name, room, points) for name in key.names]
        title = wrapped(key.title, room, points, bold=True)
        return replace(key, title=title, labels=names or None, columns=1)

    return replace(panel, y=y, key=narrow(panel.key), strip_key=narrow(panel.strip_key))


def _within(panel: Panel, inches: float) -> Panel:
    """The panel with this width within its axes, and text that stays within it."""
    points = panel.text_size
    if not panel.layers:
        return replace(panel, note=wrapped(panel.note, inches, points + 1), size=(inches, 1.0))
    height = panel.size[1] * points / Panel.text_size
    if panel.y.labels and panel.y.limits:
        line = max(text_height(label, points) for label in panel.y.labels)
        needed = line * np.ptp(panel.y.limits) / _least_gap(panel.y.ticks or [])
        height = max(min(height, _PAGE_INCHES), needed)
    layers = dict(panel.layers)
    if "room" in layers.get("names", ()):
        names, scale = layers["names"], inches / np.ptp(panel.x.limits or ())
        texts = [first_words(row.text, row.room * scale, points - 1) for row in names.itertuples()]
        layers["names"] = names.assign(text=texts)
    heading = inches + 0.7 * _right(panel)
    return replace(
        panel,
        layers=layers,
        title=wrapped(panel.title, heading, points + 2, bold=True),
        note=wrapped(panel.note, heading, points),
        x=_uncrowded(panel.x, inches, points),
        y=replace(panel.y, title=wrapped(panel.y.title, max(height, 1.0), points + 1)),
        size=(inches, float(height)),
        point_size=panel.point_size * points / Panel.text_size,
    )


def _least_gap(ticks: Sequence[float]) -> float:
    return float(np.diff(np.sort(ticks)).min(initial=np.inf))


def _uncrowded(axis: Axis, inches: float, points: float) -> Axis:
    """Labels lie flat where they have room, else upright; and then only those that have room."""
    axis = replace(axis, title=wrapped(axis.title, inches, points + 1))
    if not axis.ticks or not axis.labels:
        return axis
    # Without limits, the drawing libraries add a twentieth on each side.
    span = np.ptp(axis.limits) if axis.limits else 1.1 * np.ptp(axis.ticks) or 1.0
    places = np.array(axis.ticks) * inches / span
    flat = _longest(axis.labels, points) + 0.04 <= min(_least_gap(places.tolist()), inches / 2)
    if flat:
        return replace(axis, upright=False)
    kept = apart(places, 1.1 * points / 72)
    return replace(
        axis,
        ticks=[axis.ticks[i] for i in kept],
        labels=[axis.labels[i] for i in kept],
        upright=True,
    )
