"""Draw a panel with matplotlib."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from factorome.plotting.panels.colours import GREY, PLAIN
from factorome.plotting.panels.panel import Axis, Key, Panel

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_INK, _FAINT = "#222222", "#666666"
_SMALL, _NORMAL = 8, 9
_LETTER_INCHES = 0.062
_MOST_ACROSS = 4
_MOST_VECTOR_MARKS = 500


def new_axes(panels: Sequence[Panel], make_figure: Callable[..., "Figure"]) -> list["Axes"]:
    """Axes on a new figure that is large enough for the panels and their labels."""
    across = len(panels) if len(panels) <= _MOST_ACROSS else 3
    down = -(-len(panels) // across)
    sizes = np.array([_outer_size(panel) for panel in panels])
    width = max(sizes[start : start + across, 0].sum() for start in range(0, len(panels), across))
    figure = make_figure(figsize=(width, down * sizes[:, 1].max()))
    figure.set_layout_engine("constrained", w_pad=0.07, h_pad=0.07)
    ratios = [panel.size[0] for panel in panels[:across]]
    grid = figure.add_gridspec(down, across, width_ratios=ratios, wspace=0.05)
    return [figure.add_subplot(grid[i]) for i in range(len(panels))]


def _outer_size(panel: Panel) -> tuple[float, float]:
    def longest(labels: Sequence[str] | None) -> float:
        return _LETTER_INCHES * max(map(len, labels or ["0.000"]))

    left = 0.25 + longest(panel.y.labels) + 0.25 * bool(panel.y.title)
    below = (longest(panel.x.labels) if panel.x.upright else 0.2) + 0.25 * bool(panel.x.title)
    key = panel.key
    right = 0.1
    if key and key.shown:
        right = _key_columns(key) * (0.6 + longest([key.title, *(key.groups or ())]))
    heading = max(0.085 * len(panel.title), longest([panel.note]) * bool(panel.layers))
    width = left + max(panel.size[0] + right, heading + 0.25)
    listed = 0.19 * min(len(key.groups or ()), 22) if key and key.shown else 0
    return width, max(panel.size[1], listed, 1.0) + below + 0.5 + 0.15 * bool(panel.note)


def draw(panel: Panel, ax: "Axes") -> None:
    """Draw the panel's layers, axes and key."""
    if not panel.layers:
        ax.set_axis_off()
        ax.text(0.5, 0.5, _plain(panel.note), ha="center", va="center", transform=ax.transAxes)
        return
    for name, table in panel.layers.items():
        if len(table):
            _LAYERS[name](ax, table, panel)
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set(color=_FAINT, visible="tiles" not in panel.layers)
    ax.grid(False)
    _set_axis(ax.xaxis, panel.x, ax.set_xlim, 4 if "bars" in panel.layers else 6)
    _set_axis(ax.yaxis, panel.y, ax.set_ylim, 6)
    style: dict[str, Any] = {"fontsize": 10, "fontweight": "bold", "color": _INK, "y": 1}
    ax.set_title(_plain(panel.title), loc="left", pad=17 if panel.note else 6, **style)
    if panel.note:
        place: dict[str, Any] = {"xycoords": "axes fraction", "textcoords": "offset points"}
        ax.annotate(_plain(panel.note), (0, 1), (0, 5), fontsize=_SMALL, color=_FAINT, **place)
    if panel.key and panel.key.shown:
        (_legend if panel.key.groups else _colour_bar)(ax, panel.key, panel)


def _plain(text: str) -> str:
    """Keep matplotlib from reading a name with dollar signs as a formula."""
    return text.replace("$", r"\$")


def _set_axis(axis: Any, spec: Axis, set_limits: Callable[..., object], steps: int) -> None:
    axis.set_label_text(_plain(spec.title), fontsize=_NORMAL, color=_INK)
    axis.set_tick_params(labelsize=_SMALL, length=2, color=_FAINT, labelcolor=_INK)
    if spec.ticks is not None:
        labels = [_plain(label) for label in spec.labels or ()]
        axis.set_ticks(spec.ticks, labels, rotation=90 if spec.upright else 0)
    else:
        axis.get_major_locator().set_params(nbins=steps, steps=[1, 2, 5, 10])
        axis.get_offset_text().set_fontsize(_SMALL)
    if spec.limits:
        set_limits(spec.limits)


def _ramp(key: Key) -> Any:
    from matplotlib.cm import ScalarMappable
    from matplotlib.colors import LinearSegmentedColormap, Normalize

    colours = LinearSegmentedColormap.from_list("ramp", key.colours).with_extremes(bad=GREY)
    return ScalarMappable(Normalize(*(key.limits or ())), colours)


def _colours(table: pd.DataFrame, key: Key | None) -> Any:
    from matplotlib.colors import to_rgba_array

    if key and key.groups and "group" in table:
        return to_rgba_array(key.colours)[pd.Index(key.groups).get_indexer(table["group"])]
    if key and key.limits and "value" in table:
        return _ramp(key).to_rgba(table["value"].to_numpy(float))
    return PLAIN


def _key_columns(key: Key) -> int:
    return 1 + (len(key.groups or ()) > 22)


def _legend(ax: "Axes", key: Key, panel: Panel) -> None:
    from matplotlib.patches import Patch

    legend = ax.legend(
        [Patch(color=colour) for colour in key.colours],
        [f" {_plain(group)}" for group in key.groups or ()],  # a leading "_" would hide it
        title=_plain(key.title),
        loc="upper left",
        bbox_to_anchor=(1, 1),
        ncols=_key_columns(key),
        frameon=False,
        fontsize=_SMALL,
        title_fontsize=_SMALL,
        alignment="left",
        handlelength=0.8,
        handletextpad=0.2,
    )
    legend.get_title().set_fontweight("bold")


def _colour_bar(ax: "Axes", key: Key, panel: Panel) -> None:
    width, height = panel.size
    share = min(1.0, 1.3 / height)
    place: dict[str, Any] = {"shrink": share, "anchor": (0, 1), "pad": 0.1 / width, "aspect": 11}
    bar: Any = ax.figure.colorbar(_ramp(key), ax=ax, **place)
    bar.set_label(_plain(key.title), fontsize=_SMALL)
    bar.outline.set_visible(False)
    bar.ax.tick_params(labelsize=_SMALL, length=2)


def _tiles(ax: "Axes", table: pd.DataFrame, panel: Panel) -> None:
    grid = table.pivot(index="y", columns="x", values="value")
    ramp = _ramp(panel.key or Key("", [PLAIN, PLAIN]))
    x, y = (np.append(axis - 0.5, axis[-1] + 0.5) for axis in (grid.columns, grid.index))
    ruled = "marks" in panel.layers and grid.size <= 4000
    ax.pcolormesh(
        x,
        y,
        grid.to_numpy(float),
        cmap=ramp.cmap,
        norm=ramp.norm,
        edgecolors="white" if ruled else "none",
        linewidth=0.5,
        rasterized=not ruled,
    )


def _bars(ax: "Axes", table: pd.DataFrame, panel: Panel) -> None:
    length, colours = table["x"] - table["start"], _colours(table, panel.key)
    ax.barh(table["y"], length, 0.74, table["start"], color=colours)


def _columns(ax: "Axes", table: pd.DataFrame, panel: Panel) -> None:
    from matplotlib.collections import PolyCollection

    left, right = table["x"] - table["width"] / 2, table["x"] + table["width"] / 2
    corners = [
        (left, table["start"]),
        (left, table["y"]),
        (right, table["y"]),
        (right, table["start"]),
    ]
    shapes = PolyCollection(list(np.transpose(corners, (2, 0, 1))), linewidths=0.3)
    shapes.set_color(_colours(table, panel.key))
    shapes.sticky_edges.y.append(0)
    ax.add_collection(shapes)
    ax.autoscale_view()


def _lines(ax: "Axes", table: pd.DataFrame, panel: Panel) -> None:
    parts = table.groupby("group", observed=True) if "group" in table else [("", table)]
    for _, part in parts:
        colour = _colours(part.head(1), panel.key)
        ax.plot(part["x"], part["y"], color=colour, linewidth=1.6, zorder=2)


def _points(ax: "Axes", table: pd.DataFrame, panel: Panel) -> None:
    ax.scatter(
        table["x"],
        table["y"],
        s=(panel.point_size * table.get("scale", 1)) ** 2,
        color=_colours(table, panel.key),
        linewidths=0,
        alpha=0.7 if len(table) > 60 else 1,
        rasterized=len(table) > _MOST_VECTOR_MARKS,
        zorder=2,
    )


def _segments(ax: "Axes", table: pd.DataFrame, panel: Panel) -> None:
    from matplotlib.collections import LineCollection

    ends = table[["x", "y", "xend", "yend"]].to_numpy(float).reshape(-1, 2, 2)
    ax.add_collection(LineCollection(list(ends), colors=_INK, linewidths=1, zorder=2))
    ax.autoscale_view()


def _rules(ax: "Axes", table: pd.DataFrame, panel: Panel) -> None:
    for name, rule in (("x", ax.axvline), ("y", ax.axhline)):
        for place in table[name].dropna():
            rule(place, color=_FAINT, linewidth=0.8, linestyle=(0, (4, 3)), zorder=1.5)


def _marks(ax: "Axes", table: pd.DataFrame, panel: Panel) -> None:
    ax.scatter(table["x"], table["y"], s=14, color="white", edgecolors=_INK, linewidths=0.6)


def _names(ax: "Axes", table: pd.DataFrame, panel: Panel) -> None:
    box = {"facecolor": "white", "alpha": 0.6, "linewidth": 0, "pad": 0.5}
    for row in table.itertuples():
        align = {0: "left", 0.5: "center", 1: "right"}[row.align]
        text = ax.text(row.x, row.y, _plain(row.text), size=7, color=_INK, ha=align, va="center")
        text.set_bbox(box if align == "center" else None)


_LAYERS: dict[str, Callable[["Axes", pd.DataFrame, Panel], None]] = {
    "tiles": _tiles,
    "bars": _bars,
    "columns": _columns,
    "lines": _lines,
    "points": _points,
    "segments": _segments,
    "rules": _rules,
    "marks": _marks,
    "names": _names,
}
