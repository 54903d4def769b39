"""How much room text takes, and how to make it take less.

Widths are those of DejaVu Sans, which matplotlib ships. It is wider than Helvetica and Arial, so
what fits here also fits in R.
"""

import re
from functools import cache
from pathlib import Path
from typing import Any

from factorome.plotting.panels.panel import shorten

_REFERENCE_POINTS = 100
_LEADING = 1.2


@cache
def _font(bold: bool) -> Any:
    from matplotlib import get_data_path
    from matplotlib.ft2font import FT2Font

    font = FT2Font(str(Path(get_data_path(), "fonts/ttf", f"DejaVuSans{'-Bold' * bold}.ttf")))
    font.set_size(_REFERENCE_POINTS, 72)
    return font


@cache
def _ems(letter: str, bold: bool) -> float:
    font = _font(bold)
    if not font.get_char_index(ord(letter)):
        return 1.2
    return float(font.load_char(ord(letter)).linearHoriAdvance) / 2**16 / _REFERENCE_POINTS


def text_width(text: str, points: float, bold: bool = False) -> float:
    """The inches of the longest line."""
    lines = text.split("\n")
    return max(sum(_ems(letter, bold) for letter in line) for line in lines) * points / 72


def text_height(text: str, points: float) -> float:
    """The inches of all lines; none for no text."""
    return (text.count("\n") + 1) * _LEADING * points / 72 if text else 0.0


def cut(text: str, inches: float, points: float) -> str:
    """The text, less as much of its middle as does not fit.

    What follows two spaces, such as a factor's name after its label, stays whole.
    """
    name, gap, tag = text.rpartition("  ")
    if not gap or text_width(tag, points) > 0.7 * inches:
        name, gap, tag = text, "", ""
    shown, most = text, len(name)
    while text_width(shown, points) > inches and most > 4:
        most -= 1
        shown = shorten(name, most) + gap + tag
    return shown


def first_words(text: str, inches: float, points: float) -> str:
    """As many whole words as fit, and the first in any case."""
    words = text.split()
    while len(words) > 1 and text_width(" ".join(words), points) > inches:
        words.pop()
    return " ".join(words)


def wrapped(text: str, inches: float, points: float, bold: bool = False) -> str:
    """The text on as many lines as it needs. A word that is longer than a line is broken."""
    if text_width(text, points, bold) <= inches:
        return text
    lines: list[str] = []
    for word in text.split():
        if lines and text_width(f"{lines[-1]} {word}", points, bold) <= inches:
            lines[-1] += f" {word}"
            continue
        lines.append("")
        for letter in word:
            if lines[-1] and text_width(lines[-1] + letter, points, bold) > inches:
                lines.append("")
            lines[-1] += letter
    return "\n".join(lines)


def on_two_lines(text: str, inches: float, points: float) -> str:
    """The text on two lines at most, less the middle of the second if need be."""
    if text_width(text, points) <= inches:
        return text
    first = wrapped(text, inches, points).split("\n")[0]
    end = re.match(r"\s*" + r"\s+".join(map(re.escape, first.split())), text)
    rest = text[end.end() :].strip() if end else ""
    return f"{first}\n{cut(rest, inches, points)}".strip()
