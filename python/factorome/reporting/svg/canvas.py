"""SVG elements, scales and colours. Text enters as text nodes only, so it is never markup."""

from dataclasses import dataclass
from typing import Any
from xml.etree.ElementTree import Element, SubElement

import numpy as np
import pandas as pd

from factorome.plotting.panels.colours import GREY, PLAIN
from factorome.plotting.panels.panel import Key
from factorome.plotting.panels.text import text_width as inches_of

INK, FAINT = "#222222", "#666666"
FONT = 12
PIXELS_PER_INCH, POINTS_PER_INCH = 96, 72


@dataclass(frozen=True)
class Scale:
    """From values between ``low`` and ``high`` to pixels between ``start`` and ``end``."""

    low: float
    high: float
    start: float
    end: float

    def __call__(self, values: Any) -> np.ndarray:
        share = (np.asarray(values, float) - self.low) / (self.high - self.low)
        return np.asarray(self.start + share * (self.end - self.start))


def add(parent: Element, tag: str, **attributes: Any) -> Element:
    """A child element. An underscore in an attribute's name stands for a hyphen."""
    return SubElement(
        parent,
        tag,
        {
            name.replace("_", "-"): f"{round(value, 1):g}"
            if isinstance(value, float)
            else str(value)
            for name, value in attributes.items()
        },
    )


def write(parent: Element, text: str, x: float, y: float, **attributes: Any) -> Element:
    """A line of text. Control characters, which XML cannot hold, become spaces."""
    node = add(parent, "text", x=float(x), y=float(y), **attributes)
    node.text = "".join(letter if letter.isprintable() else " " for letter in text)
    return node


def write_upright(parent: Element, text: str, x: float, y: float, anchor: str) -> None:
    """A line of text that reads upwards."""
    write(parent, text, -y, x, transform="rotate(-90)", text_anchor=anchor)


def text_width(text: str, size: float = FONT, *, bold: bool = False) -> float:
    """The pixels that a line needs at most, since the reader's browser chooses the font."""
    return inches_of(text.replace("\n", " "), size, bold) * POINTS_PER_INCH


def ramp(key: Key, values: np.ndarray) -> np.ndarray:
    """The red, green and blue of each value, from 0 to 255, along a new last axis."""
    *stops, missing = np.array([list(bytes.fromhex(c[1:])) for c in (*key.colours, GREY)])
    low, high = key.limits or (0.0, 1.0)
    places = np.linspace(low, high, len(stops))
    mixed = np.stack([np.interp(values, places, channel) for channel in np.transpose(stops)], -1)
    return np.where(np.isnan(mixed), missing, np.rint(mixed)).astype(np.uint8)


def colours_of(table: pd.DataFrame, key: Key | None) -> np.ndarray:
    """The colour of each row of a layer."""
    if key and key.groups and "group" in table:
        return np.array(key.colours)[pd.Index(key.groups).get_indexer(table["group"])]
    if key and key.limits and "value" in table:
        return np.array(
            [f"#{bytes(rgb).hex()}" for rgb in ramp(key, table["value"].to_numpy(float))]
        )
    return np.full(len(table), PLAIN)
