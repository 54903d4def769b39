"""A whole figure: title, axes, layers and key. The key stands below, so the figure stays narrow."""

from dataclasses import dataclass
from xml.etree.ElementTree import Element, tostring

import numpy as np

from factorome.plotting.panels.panel import Axis, Key, Panel
from factorome.reporting.svg.canvas import (
    FAINT,
    FONT,
    INK,
    PIXELS_PER_INCH,
    Scale,
    add,
    text_width,
    write,
    write_upright,
)
from factorome.reporting.svg.layers import LAYERS, Area, extent, picture

_TITLE_FONT = 13
_LINE = 17
_EDGE = 4
_TICK = 3
_GAP = 7  # between an axis and its labels
_RAMP_WIDTH = 110


@dataclass(frozen=True)
class _Ruler:
    """An axis whose limits and ticks are all chosen."""

    limits: tuple[float, float]
    ticks: list[float]
    labels: list[str]

    @property
    def widest(self) -> float:
        return max(map(text_width, self.labels), default=0)


def as_svg(panel: Panel) -> str:
    """The panel as an ``svg`` element, which serves in a page and as a file of its own."""
    width, height = (round(PIXELS_PER_INCH * inches) for inches in panel.size)
    across, down = _ruler(panel, "x", width // 55), _ruler(panel, "y", height // 40)
    left = round(_EDGE + _LINE * bool(panel.y.title) + down.widest + _GAP)
    top = _EDGE + _LINE * (1 + bool(panel.note)) + _GAP
    x, y = Scale(*across.limits, left, left + width), Scale(*down.limits, top + height, top)

    root = Element("svg")
    write(root, panel.title, _EDGE, _EDGE + _TITLE_FONT, font_size=_TITLE_FONT, font_weight="bold")
    if panel.note:
        write(root, panel.note, _EDGE, _EDGE + _TITLE_FONT + _LINE, fill=FAINT)
    for name, table in panel.layers.items():
        if len(table):
            LAYERS[name](Area(root, panel, x, y), table)
    _draw_frame(root, panel, x, y, across, down)
    _draw_y_labels(root, panel.y, down, x, y)
    right, bottom = _draw_x_labels(root, panel.x, across, x, y)
    right = max(right, text_width(panel.title, _TITLE_FONT, bold=True), text_width(panel.note))
    if panel.key and panel.key.shown:
        draw_key = _draw_groups if panel.key.groups else _draw_ramp
        right, bottom = draw_key(root, panel.key, right, bottom + _LINE)
    if panel.strip_key:
        right, bottom = _draw_groups(root, panel.strip_key, right, bottom + _LINE)
    return _finished(root, panel.title, round(right + 2 * _EDGE), round(bottom + 2 * _EDGE))


def _ruler(panel: Panel, name: str, steps: int) -> _Ruler:
    from matplotlib.ticker import MaxNLocator

    axis: Axis = getattr(panel, name)
    low, high = axis.limits or _limits(panel, name)
    if axis.ticks is not None:
        return _Ruler((low, high), axis.ticks, axis.labels or [""] * len(axis.ticks))
    ticks = MaxNLocator(max(steps, 2), steps=[1, 2, 5, 10]).tick_values(low, high)
    slack = 1e-9 * (high - low)
    shown = [0.0 if abs(tick) < slack else tick for tick in ticks if low <= tick <= high + slack]
    return _Ruler((low, high), shown, [f"{tick:g}" for tick in shown])


def _limits(panel: Panel, axis: str) -> tuple[float, float]:
    """Room for every layer, with a margin. Bars and columns stand on the axis."""
    places = np.concatenate([extent(name, table, axis) for name, table in panel.layers.items()])
    low, high = (float(places.min()), float(places.max())) if len(places) else (0.0, 1.0)
    margin = 0.05 * ((high - low) or abs(high) or 1.0)
    standing = low == 0 and {"x": "bars", "y": "columns"}[axis] in panel.layers
    return low - margin * (not standing), high + margin


def _draw_frame(
    root: Element, panel: Panel, x: Scale, y: Scale, across: _Ruler, down: _Ruler
) -> None:
    boxed = "tiles" in panel.layers or "frames" in panel.layers
    outline = "" if boxed else f"M{x.start} {y.end}V{y.start}H{x.end}"
    outline += "".join(f"M{place:.1f} {y.start}v{_TICK}" for place in x(across.ticks))
    outline += "".join(f"M{x.start} {place:.1f}h-{_TICK}" for place in y(down.ticks))
    add(root, "path", d=outline, fill="none", stroke=FAINT)


def _draw_y_labels(root: Element, axis: Axis, ruler: _Ruler, x: Scale, y: Scale) -> None:
    labels = add(root, "g", text_anchor="end", **{"class": "rows"})
    for label, place in zip(ruler.labels, y(ruler.ticks), strict=True):
        write(labels, label, x.start - _GAP, place + FONT / 3)
    if axis.title:
        write_upright(root, axis.title, _EDGE + FONT, (y.start + y.end) / 2, "middle")


def _draw_x_labels(
    root: Element, axis: Axis, ruler: _Ruler, x: Scale, y: Scale
) -> tuple[float, float]:
    """Returns how far the figure now reaches, to the right and down."""
    places, right = x(ruler.ticks), x.end + FONT / 2
    halves = np.array([text_width(label) / 2 for label in ruler.labels])
    overlapping = (np.abs(np.diff(places)) < halves[1:] + halves[:-1]).any()
    upright = axis.upright or overlapping or (places < halves).any()
    labels = add(root, "g", text_anchor="middle")
    for label, place, half in zip(ruler.labels, places, halves, strict=True):
        if upright:
            write_upright(labels, label, place + FONT / 3, y.start + _GAP, "end")
        else:
            write(labels, label, place, y.start + _LINE)
            right = max(right, place + half)
    bottom = y.start + (_GAP + ruler.widest if upright else _LINE)
    if axis.title:
        half, bottom = text_width(axis.title) / 2, bottom + _LINE
        middle = max((x.start + x.end) / 2, half)
        write(root, axis.title, middle, bottom, text_anchor="middle")
        right = max(right, middle + half)
    return right, bottom


def _draw_key_title(root: Element, key: Key, baseline: float) -> float:
    if not key.title:
        return _EDGE
    write(root, key.title, _EDGE, baseline, font_weight="bold")
    return _EDGE + text_width(key.title, bold=True) + _GAP


def _draw_groups(root: Element, key: Key, right: float, baseline: float) -> tuple[float, float]:
    place = _draw_key_title(root, key, baseline)
    right = max(right, place)
    for group, colour in zip(key.names, key.colours, strict=True):
        needed = FONT + 2 + text_width(group)
        if place > _EDGE and place + needed > right:
            place, baseline = _EDGE, baseline + _LINE
        add(root, "rect", x=float(place), y=baseline - 9.0, width=10, height=10, fill=colour)
        write(root, group, place + FONT + 2, baseline)
        right, place = max(right, place + needed), place + needed + _GAP
    return right, baseline


def _draw_ramp(root: Element, key: Key, right: float, baseline: float) -> tuple[float, float]:
    limits = key.limits or (0.0, 1.0)
    low, high = (f"{limit:.4g}" for limit in limits)
    start = _draw_key_title(root, key, baseline) + text_width(low) + _TICK
    write(root, low, start - _TICK, baseline, text_anchor="end")
    picture(
        root, np.linspace(*limits, _RAMP_WIDTH)[None], key, (start, baseline - 9, _RAMP_WIDTH, 10)
    )
    write(root, high, start + _RAMP_WIDTH + _TICK, baseline)
    return max(right, start + _RAMP_WIDTH + _TICK + text_width(high)), baseline


def _finished(root: Element, title: str, width: int, height: int) -> str:
    root.insert(0, Element("rect", width="100%", height="100%", fill="white"))
    root.attrib |= {
        "xmlns": "http://www.w3.org/2000/svg",
        "xmlns:xlink": "http://www.w3.org/1999/xlink",
        "width": str(width),
        "height": str(height),
        "viewBox": f"0 0 {width} {height}",
        "font-family": "Arial, Helvetica, sans-serif",
        "font-size": str(FONT),
        "fill": INK,
        "role": "img",
        "aria-label": "".join(filter(str.isprintable, title)),
    }
    return tostring(root, encoding="unicode")
