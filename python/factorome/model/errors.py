"""The error and the warning that users see."""

import sys
import warnings
from collections.abc import Iterable
from itertools import islice
from types import FrameType

import numpy as np

from factorome.model.mentions import Mention, Option, in_python, parts_of, spelled


class _Message(Exception):
    """``str()`` is in Python's terms. ``text`` keeps the mentions, for R and the shell to spell."""

    def __init__(self, text: str) -> None:
        super().__init__(spelled(text, in_python))
        self.text = text

    @property
    def mentions(self) -> list[Mention]:
        """The options and functions that the message names."""
        return [part for part in parts_of(self.text) if not isinstance(part, str)]


class InputError(_Message, ValueError):
    """The data or an option cannot be used. The message gives the cause and the remedy."""


class FactoromeWarning(_Message, UserWarning):
    """Something that the user may want to act on."""


def text_of_error(error: object) -> str:
    """The text of any error or warning, with the mentions that ours hold."""
    return error.text if isinstance(error, _Message) else str(error)


def warn(message: str) -> None:
    """Raise a warning that points at the user's own call."""
    level = 1
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_globals.get("__name__", "").startswith("factorome."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, FactoromeWarning, stacklevel=level)


def name_some(items: Iterable[object], most: int = 5) -> str:
    """List the first few items for a message: ``a, b, c and 7 more``."""
    rest = iter(items)
    shown = ", ".join(str(item) for item in islice(rest, most))
    hidden = sum(1 for _ in rest)
    return f"{shown} and {hidden:,} more" if hidden else shown


def whole_number(value: object, name: str, *, least: int = 1) -> int:
    """Check an option that counts something. ``5.0`` passes, since R's numbers are doubles."""
    if (
        isinstance(value, int | float | np.integer | np.floating)
        and not isinstance(value, bool)
        and float(value).is_integer()
        and value >= least
    ):
        return int(value)
    raise InputError(f"{Option(name)} must be a whole number of at least {least}, not {value!r}.")
