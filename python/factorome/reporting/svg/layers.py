"""Each kind of layer that a ``Panel`` can have. Marks of one colour share a path, to stay small."""

import base64
import io
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np
import pandas as pd

from factorome.plotting.panels.colours import GREY, PLAIN
from factorome.plotting.panels.panel import Key, Panel
from factorome.plotting.panels.text import first_words
from factorome.reporting.svg.canvas import (
    FAINT,
    INK,
    PIXELS_PER_INCH,
    POINTS_PER_INCH,
    Scale,
    add,
    colours_of,
    ramp,
    write,
)

_PIXELS_PER_POINT = PIXELS_PER_INCH / POINTS_PER_INCH
_NAME_FONT = 11
_PALE = "#F2F2F2"
_BAR_HEIGHT = 0.74
_SHADES = 63  # odd, so that the middle of a signed ramp is one of them
_MIXING_ROUNDS = 4


@dataclass(frozen=True)
class Area:
    """Where a panel's layers are drawn."""

    parent: Element
    panel: Panel
    x: Scale
    y: Scale


def extent(name: str, table: pd.DataFrame, axis: str) -> np.ndarray:
    """The places on the axis ``x`` or ``y`` that a layer must have room for."""
    along = (name, axis) in (("bars", "x"), ("columns", "y"))
    columns = [axis, f"{axis}end", *(["start"] if along else [])]
    places = np.concatenate(
        [table[column].to_numpy(float) for column in columns if column in table]
    )
    return places[np.isfinite(places)]


def _path(template: str, *coordinates: np.ndarray) -> str:
    rows = np.column_stack(coordinates).round(1)
    return "".join(template % tuple(row) for row in rows[np.isfinite(rows).all(axis=1)].tolist())


def _boxes(area: Area, colours: np.ndarray, x: Any, xend: Any, y: Any, yend: Any) -> None:
    edges = np.array([area.x(x), area.y(y), area.x(xend), area.y(yend)])
    for colour in pd.unique(colours):
        own = edges[:, colours == colour]
        add(area.parent, "path", d=_path("M%g %gH%gV%gH%gz", *own, own[0]), fill=colour)


def _bars(area: Area, table: pd.DataFrame) -> None:
    heights = table["y"] - _BAR_HEIGHT / 2, table["y"] + _BAR_HEIGHT / 2
    _boxes(area, colours_of(table, area.panel.key), table["start"], table["x"], *heights)


def _columns(area: Area, table: pd.DataFrame) -> None:
    sides = table["x"] - table["width"] / 2, table["x"] + table["width"] / 2
    _boxes(area, colours_of(table, area.panel.key), *sides, table["start"], table["y"])


def _strips(area: Area, table: pd.DataFrame) -> None:
    heights = table["y"] - table["height"] / 2, table["y"] + table["height"] / 2
    _boxes(area, table["colour"].to_numpy(), table["x"], table["xend"], *heights)


def _frames(area: Area, table: pd.DataFrame) -> None:
    _boxes(area, np.full(len(table), _PALE), table["x"], table["xend"], table["y"], table["yend"])
    zero = _path("M%g %gH%g", area.x(table["x"]), area.y(table["zero"]), area.x(table["xend"]))
    add(area.parent, "path", d=zero, stroke=GREY)


def _curves(area: Area, table: pd.DataFrame) -> Iterator[tuple[np.ndarray, str]]:
    """The rows and the colour of each series, or else of each group."""
    by = [name for name in ("series", "group") if name in table]
    parts = table.groupby(by, observed=True).indices.values() if by else [np.arange(len(table))]
    colours = colours_of(table, area.panel.key)
    return ((np.asarray(rows), colours[rows[0]]) for rows in parts)


def _lines(area: Area, table: pd.DataFrame) -> None:
    x, y = area.x(table["x"]), area.y(table["y"])
    parent = add(area.parent, "g", fill="none", stroke_width=1.8, stroke_linejoin="round")
    for rows, colour in _curves(area, table):
        add(parent, "polyline", points=_path("%g,%g ", x[rows], y[rows]), stroke=colour)


def _bands(area: Area, table: pd.DataFrame) -> None:
    x, lower, upper = area.x(table["x"]), area.y(table["y"]), area.y(table["yend"])
    for rows, colour in _curves(area, table):
        back = rows[::-1]
        points = _path("%g,%g ", np.r_[x[rows], x[back]], np.r_[lower[rows], upper[back]])
        add(area.parent, "polygon", points=points, fill=colour, fill_opacity=0.3)


def _dots(parent: Element, x: np.ndarray, y: np.ndarray, colour: str, width: float) -> Element:
    """A line of no length, with round ends, is a dot."""
    outline = _path("M%g %gh0", x, y)
    return add(parent, "path", d=outline, stroke=colour, stroke_width=width, stroke_linecap="round")


def _points(area: Area, table: pd.DataFrame) -> None:
    x, y, colours = area.x(table["x"]), area.y(table["y"]), colours_of(table, area.panel.key)
    scales = table["scale"].to_numpy(float) if "scale" in table else np.ones(len(table))
    crowded = len(table) > 60
    parent = add(area.parent, "g", stroke_opacity=0.7 if crowded else 1)
    # The colours take turns, so that no group lies wholly on top of another.
    turns = np.arange(len(table)) * (_MIXING_ROUNDS if crowded else 1) // len(table)
    for turn, colour, scale in dict.fromkeys(zip(turns, colours, scales, strict=True)):
        own = (turns == turn) & (colours == colour) & (scales == scale)
        _dots(parent, x[own], y[own], colour, area.panel.point_size * scale * _PIXELS_PER_POINT)


def _marks(area: Area, table: pd.DataFrame) -> None:
    for colour, width in ((INK, 6), ("white", 4)):
        _dots(area.parent, area.x(table["x"]), area.y(table["y"]), colour, width)


def _segments(area: Area, table: pd.DataFrame) -> None:
    ends = area.x(table["x"]), area.y(table["y"]), area.x(table["xend"]), area.y(table["yend"])
    add(area.parent, "path", d=_path("M%g %gL%g %g", *ends), stroke=INK)


def _rules(area: Area, table: pd.DataFrame) -> None:
    outline = _path(f"M%g {area.y.start:g}V{area.y.end:g}", area.x(table["x"]))
    outline += _path(f"M{area.x.start:g} %gH{area.x.end:g}", area.y(table["y"]))
    add(area.parent, "path", d=outline, stroke=FAINT, stroke_dasharray="4 3")


def _names(area: Area, table: pd.DataFrame) -> None:
    for row in table.itertuples():
        text, anchor = row.text, {0: "start", 0.5: "middle", 1: "end"}[row.align]
        if "room" in table:
            inches = float(area.x(row.room) - area.x(0)) / PIXELS_PER_INCH
            text = first_words(text, inches, _NAME_FONT / _PIXELS_PER_POINT)
        place = float(area.x(row.x)), float(area.y(row.y)) + _NAME_FONT / 3
        name = write(area.parent, text, *place, text_anchor=anchor, font_size=_NAME_FONT)
        name.set("xml:space", "preserve")  # spaces keep a name clear of its point


def _tiles(area: Area, table: pd.DataFrame) -> None:
    x, y = table["x"].to_numpy(float), table["y"].to_numpy(float)
    rows, columns = np.rint(y.max() - y).astype(int), np.rint(x - x.min()).astype(int)
    grid = np.full((rows.max() + 1, columns.max() + 1), np.nan)
    grid[rows, columns] = table["value"].to_numpy(float)
    left, right = area.x([x.min() - 0.5, x.max() + 0.5])
    top, bottom = area.y([y.max() + 0.5, y.min() - 0.5])
    key = area.panel.key or Key("", [PLAIN, PLAIN])
    picture(area.parent, grid, key, (left, top, right - left, bottom - top))


def picture(parent: Element, grid: np.ndarray, key: Key, box: tuple[float, ...]) -> None:
    """A grid of values in the key's colours, stretched over a box: left, top, width and height."""
    from PIL import Image

    low, high = key.limits or (0.0, 1.0)
    shades = np.rint(np.clip((grid - low) / (high - low), 0, 1) * (_SHADES - 1))
    left, top, width, height = map(float, box)
    # A pixel for each one shown: editors that open a saved figure blur what they enlarge.
    repeats = np.maximum(np.ceil(np.array([height, width]) / grid.shape).astype(int), 1)
    pixels = np.nan_to_num(shades, nan=_SHADES).astype(np.uint8)
    image = Image.fromarray(pixels.repeat(repeats[0], axis=0).repeat(repeats[1], axis=1))
    image.putpalette(ramp(key, np.append(np.linspace(low, high, _SHADES), np.nan)).tobytes())
    buffer = io.BytesIO()
    image.save(buffer, "png")
    node = add(parent, "image", x=left, y=top, width=width, height=height)
    node.set("preserveAspectRatio", "none")
    node.set("style", "image-rendering:pixelated")
    node.set("xlink:href", "data:image/png;base64," + base64.b64encode(buffer.getvalue()).decode())


LAYERS: dict[str, Callable[[Area, pd.DataFrame], None]] = {
    "frames": _frames,
    "tiles": _tiles,
    "strips": _strips,
    "bands": _bands,
    "bars": _bars,
    "columns": _columns,
    "lines": _lines,
    "points": _points,
    "segments": _segments,
    "rules": _rules,
    "marks": _marks,
    "names": _names,
}
