"""Panels and tables as parts of a page, from which the reader can save them."""

import base64
import gzip
import io
from dataclasses import replace

import numpy as np
import pandas as pd

from factorome.io.export import stream_table
from factorome.plotting.panels.panel import Panel, unit_scale
from factorome.reporting.courses import Course
from factorome.reporting.svg.figure import as_svg

_LEAST_SPARKLINE_SDS = 2.0


def as_figure(panel: Panel, factor: str = "") -> dict[str, str]:
    """What the template needs in order to show a panel. A factor's own figures all name it."""
    if not panel.layers:
        return {"svg": "", "text": panel.note}
    if factor:
        title = panel.title.removeprefix(f"{factor}: ")
        panel = replace(panel, title=f"{factor}: {title[:1].lower()}{title[1:]}")
    return {"svg": as_svg(panel), "text": panel.title}


def packed_csv(table: pd.DataFrame) -> str:
    """The table as the shell writes it, with no formulas; gzipped, and in base 64."""
    buffer = io.BytesIO()
    stream_table(table, buffer)
    return base64.b64encode(gzip.compress(buffer.getvalue(), 6, mtime=0)).decode()


def sparkline(course: Course) -> str:
    """A course in a box of 100 by 24, for an SVG polyline. One that hardly moves looks flat."""
    heights = course.heights
    middle, span = (heights.min() + heights.max()) / 2, max(np.ptp(heights), _LEAST_SPARKLINE_SDS)
    across, up = unit_scale(course.places), 0.5 + (heights - middle) / span
    return " ".join(f"{2 + 96 * a:.0f},{22 - 20 * b:.1f}" for a, b in zip(across, up, strict=True))
