"""Panels as parts of a page: genes and weights as HTML, which can be searched; others as SVG."""

import base64
import io
import warnings
from dataclasses import replace
from typing import Any

import numpy as np

from factorome.plotting.files import figure_of
from factorome.plotting.panels.colours import PLAIN
from factorome.plotting.panels.panel import Key, Panel

_PIXELS_PER_INCH = 100
# The reader's browser sets the text, and the salt makes the file the same on every run.
_SVG = {"svg.fonttype": "none", "svg.hashsalt": "factorome", "svg.image_inline": True}


def as_figure(panel: Panel) -> dict[str, Any]:
    """What the template needs in order to show this panel."""
    if not panel.layers:
        return {"kind": "note", "text": panel.note}
    columns = set(panel.layers.get("bars", ()))
    key = panel.key
    legend: dict[str, Any] = {
        "key": _group_colours(key) if key and key.shown else {},
        "key_title": "",
    }
    if key and legend["key"]:  # as text, which wraps below the figure
        legend["key_title"] = key.title
        panel = replace(panel, key=replace(key, shown=False))
    as_text = columns & {"gene", "level"} and "value" not in columns
    return (_bars(panel) if as_text else _image(panel)) | legend


def _group_colours(key: Key | None) -> dict[str, str]:
    return dict(zip(key.groups, key.colours, strict=True)) if key and key.groups else {}


def _bars(panel: Panel) -> dict[str, Any]:
    table, key = panel.layers["bars"], panel.key
    values = np.nan_to_num(table["x"].to_numpy(float))
    low, high = panel.x.limits or (min(values.min(), 0), max(values.max(), 0))
    span = (high - low) or 1.0
    colours = _group_colours(key)
    groups = table["group"] if "group" in table else [""] * len(table)
    whole = table["gene" if "gene" in table else "level"]
    rows = [
        {
            "name": name,
            "whole": text,
            "value": value,
            "left": 100 * (min(value, 0) - low) / span,
            "width": 100 * abs(value) / span,
            "colour": colours.get(group, PLAIN),
            "group": group,
        }
        for name, text, value, group in zip(
            panel.y.labels or (), whole, values, groups, strict=True
        )
    ]
    return {
        "kind": "bars",
        "title": panel.title,
        "measure": panel.x.title,
        "genes": "gene" in table,
        "precision": f".{max(0, 1 - int(np.floor(np.log10(span / 2))))}f",
        "rows": rows,
    }


def _image(panel: Panel) -> dict[str, Any]:
    import matplotlib.style

    buffer = io.BytesIO()
    with matplotlib.style.context(["default", _SVG]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure: Any = figure_of([panel])
        # Laid out here, because savefig would draw the whole figure a second time to do it.
        figure.get_layout_engine().execute(figure)
        figure.set_layout_engine(None)
        figure.savefig(buffer, format="svg", dpi=130, metadata={"Date": None, "Creator": None})
    width, height = np.rint(figure.get_size_inches() * _PIXELS_PER_INCH).astype(int)
    return {
        "kind": "image",
        "title": panel.title,
        "source": "data:image/svg+xml;base64," + base64.b64encode(buffer.getvalue()).decode(),
        "width": width,
        "height": height,
    }


def sparkline(panel: Panel) -> str:
    """The points of a time course in a box of 100 by 24, for an SVG polyline."""
    x, y = (panel.layers["lines"][name].to_numpy(float) for name in "xy")
    low, high = min(y.min(), 0), max(y.max(), 0)
    across, up = (x - x[0]) / (np.ptp(x) or 1), (y - low) / ((high - low) or 1)
    return " ".join(f"{2 + 96 * a:.1f},{22 - 20 * b:.1f}" for a, b in zip(across, up, strict=True))
