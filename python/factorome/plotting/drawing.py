"""Draw a panel with matplotlib."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from factorome.plotting.panels.colours import GREY, PLAIN
from factorome.plotting.panels.page import Page
from factorome.plotting.panels.panel import Axis, Key, Panel
from factorome.plotting.panels.text import text_height

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_INK, _FAINT, _PALE = "#222222", "#666666", "#F2F2F2"
_MOST_VECTOR_MARKS = 500
_BAR_INCHES = 0.9
_MOST_NUMBERS = 6


def new_axes(page: Page, make_figure: Callable[..., "Figure"]) -> list["Axes"]:
    """Axes for the page's panels, on a new figure of its size."""
    figure = make_figure(figsize=page.size)
    figure.set_layout_engine("constrained", w_pad=0.05, h_pad=0.05)
    widths, heights = page.column_widths, page.row_heights
    grid = figure.add_gridspec(
        len(heights), len(widths), width_ratios=widths, height_ratios=heights
    )
    return [figure.add_subplot(grid[i]) for i in range(len(page.panels))]


def draw(panel: Panel, ax: "Axes") -> None:
    """Draw the panel's layers, axes and key."""
    if not panel.layers:
        ax.set_axis_off()
        ax.text(
            0.5,
            0.5,
            _plain(panel.note),
            size=panel.text_size + 1,
            ha="center",
            va="center",
            transform=ax.transAxes,
        )
        return
    for name, table in panel.layers.items():
        if len(table):
            _LAYERS[name](ax, table, panel)
    ax.spines[["top", "right"]].set_visible(False)
    boxed = "tiles" in panel.layers or "frames" in panel.layers
    ax.spines[["left", "bottom"]].set(color=_FAINT, visible=not boxed)
    ax.grid(False)
    size = panel.text_size
    room = int(72 * panel.size[0] / (4.5 * size))  # for numbers of about six letters
    _set_axis(ax.xaxis, panel.x, ax.set_xlim, np.clip(room, 2, _MOST_NUMBERS), size)
    _set_axis(ax.yaxis, panel.y, ax.set_ylim, _MOST_NUMBERS, size)
    style: dict[str, Any] = {"fontsize": size + 2, "fontweight": "bold", "color": _INK, "y": 1}
    ax.set_title(
        _plain(panel.title), loc="left", pad=6 + 72 * text_height(panel.note, size), **style
    )
    if panel.note:
        place: dict[str, Any] = {"xycoords": "axes fraction", "textcoords": "offset points"}
        note = ax.annotate(_plain(panel.note), (0, 1), (0, 5), size=size, color=_FAINT, **place)
        note.set_in_layout(False)  # the title has made room for it, and it may run over the key
    if panel.key and panel.key.shown:
        (_legend if panel.key.groups else _colour_bar)(ax, panel.key, panel)
    if panel.strip_key:
        _legend(ax, panel.strip_key, panel, _BAR_INCHES + 0.1)


def _plain(text: str) -> str:
    """Keep matplotlib from reading a name with dollar signs as a formula."""
    return text.replace("$", r"\$")


def _set_axis(
    axis: Any, spec: Axis, set_limits: Callable[..., object], steps: int, size: float
) -> None:
    axis.set_label_text(_plain(spec.title), fontsize=size + 1, color=_INK)
    axis.set_tick_params(labelsize=size, length=2, color=_FAINT, labelcolor=_INK)
    if spec.ticks is not None:
        labels = [_plain(label) for label in spec.labels or ()]
        axis.set_ticks(spec.ticks, labels, rotation=90 if spec.upright else 0)
    else:
        axis.get_major_locator().set_params(nbins=steps, steps=[1, 2, 5, 10])
        axis.get_offset_text().set_fontsize(size)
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


def _beside(ax: Any) -> Any:
    """Inches from the top right corner of the axes."""
    from matplotlib.transforms import ScaledTranslation

    return ax.figure.dpi_scale_trans + ScaledTranslation(1, 1, ax.transAxes)


def _legend(ax: "Axes", key: Key, panel: Panel, inches_down: float = 0.0) -> None:
    from matplotlib.patches import Patch

    legend = ax.legend(
        [Patch(color=colour) for colour in key.colours],
        # A leading "_" would hide a name.
        [" " + _plain(name).replace("\n", "\n ") for name in key.names],
        title=_plain(key.title),
        loc="upper left",
        bbox_to_anchor=(0, -inches_down),
        bbox_transform=_beside(ax),
        ncols=key.columns,
        frameon=False,
        fontsize=panel.text_size,
        title_fontsize=panel.text_size,
        alignment="left",
        handlelength=0.8,
        handletextpad=0.2,
    )
    legend.get_title().set_fontweight("bold")


def _colour_bar(ax: "Axes", key: Key, panel: Panel) -> None:
    inset = ax.inset_axes((0.1, -_BAR_INCHES, 0.09, _BAR_INCHES - 0.04), transform=_beside(ax))
    bar: Any = ax.figure.colorbar(_ramp(key), cax=inset)
    bar.set_label(_plain(key.title), fontsize=panel.text_size)
    bar.outline.set_visible(False)
    inset.tick_params(labelsize=panel.text_size, length=2)
    inset.yaxis.get_offset_text().set(size=panel.text_size, ha="left")


def _boxes(ax: "Axes", x: Any, xend: Any, y: Any, yend: Any, **style: Any) -> Any:
    from matplotlib.collections import PolyCollection

    corners = np.transpose([(x, y), (x, yend), (xend, yend), (xend, y)], (2, 0, 1))
    return ax.add_collection(PolyCollection(list(corners), **style))


def _frames(ax: "Axes", table: pd.DataFrame, panel: Panel) -> None:
    x, xend = table["x"], table["xend"]
    _boxes(ax, x, xend, table["y"], table["yend"], facecolors=_PALE, linewidths=0)
    ax.hlines(table["zero"], x, xend, color=GREY, linewidth=0.5, zorder=1)


def _strips(ax: "Axes", table: pd.DataFrame, panel: Panel) -> None:
    bottom, top = table["y"] - table["height"] / 2, table["y"] + table["height"] / 2
    style = {"facecolors": list(table["colour"]), "linewidths": 0, "antialiased": False}
    _boxes(ax, table["x"], table["xend"], bottom, top, **style)


def _bands(ax: "Axes", table: pd.DataFrame, panel: Panel) -> None:
    for _, part in table.groupby("series"):
        colour = _colours(part.head(1), panel.key)
        ax.fill_between(part["x"], part["y"], part["yend"], color=colour, alpha=0.3, linewidth=0)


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
    left, right = table["x"] - table["width"] / 2, table["x"] + table["width"] / 2
    shapes = _boxes(ax, left, right, table["start"], table["y"], linewidths=0.3)
    shapes.set_color(_colours(table, panel.key))
    shapes.sticky_edges.y.append(0)
    ax.autoscale_view()


def _lines(ax: "Axes", table: pd.DataFrame, panel: Panel) -> None:
    by = [name for name in ("series", "group") if name in table]
    thickness = 0.8 if "frames" in panel.layers else 1.6
    for _, part in table.groupby(by, observed=True) if by else [("", table)]:
        colour = _colours(part.head(1), panel.key)
        ax.plot(part["x"], part["y"], color=colour, linewidth=thickness, zorder=2)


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
    cell = 72 * panel.size[0] / np.ptp(panel.x.limits or (0, 1))
    ax.scatter(
        table["x"],
        table["y"],
        s=min(14, (0.6 * cell) ** 2),
        color="white",
        edgecolors=_INK,
        linewidths=0.6,
    )


def _names(ax: "Axes", table: pd.DataFrame, panel: Panel) -> None:
    box = {"facecolor": "white", "alpha": 0.6, "linewidth": 0, "pad": 0.5}
    for row in table.itertuples():
        align = {0: "left", 0.5: "center", 1: "right"}[row.align]
        text = ax.text(
            row.x,
            row.y,
            _plain(row.text),
            size=panel.text_size - 1,
            color=_INK,
            ha=align,
            va="center",
        )
        text.set_bbox(box if align == "center" else None)


_LAYERS: dict[str, Callable[["Axes", pd.DataFrame, Panel], None]] = {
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
