"""The options and functions that a message names, kept as data for each front end to spell.

Write ``f"Lower {Option('rank')}, or use {Function('pca')}."``. In a string, a mention stands as its
fields between two marks. :func:`parts_of` takes it out again, so a gene or column that happens to
be called ``rank`` is never mistaken for one.
"""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

_MARK = "\ufdd0mention\ufdd0"  # Unicode reserves this character for use inside programs


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)


class _Mention:
    def __str__(self) -> str:
        return _MARK + json.dumps([type(self).__name__, vars(self)], default=_plain) + _MARK


@dataclass(frozen=True)
class Option(_Mention):
    """An option, by its name in Python."""

    name: str


@dataclass(frozen=True)
class Setting(_Mention):
    """An option with a value to give it. Without a value, the user is to supply one."""

    name: str
    value: Any = ""


@dataclass(frozen=True)
class Function(_Mention):
    """A public function, by its name in Python."""

    name: str


@dataclass(frozen=True)
class Phrase(_Mention):
    """Advice that differs between the front ends by more than a name."""

    python: str
    r: str
    shell: str


LOAD_INTO_MEMORY = Phrase(
    "Load them with `.to_memory()`", "Load them with `as.matrix()`", "Leave --backed out"
)
Mention = Option | Setting | Function | Phrase
_KINDS = {kind.__name__: kind for kind in (Option, Setting, Function, Phrase)}


def parts_of(text: str) -> list[str | Mention]:
    """The plain stretches of a message, and the mentions between them."""
    parts: list[Any] = text.split(_MARK)
    for place in range(1, len(parts) - 1, 2):
        kind, fields = json.loads(parts[place])
        parts[place] = _KINDS[kind](**fields)
    return parts


def spelled(text: str, spell: Callable[[Mention], str]) -> str:
    """The message, with each mention as one front end writes it."""
    return "".join(part if isinstance(part, str) else spell(part) for part in parts_of(text))


def in_python(mention: Mention) -> str:
    """``rank=5``, in backticks."""
    match mention:
        case Setting(name, value):
            return f"`{name}={'' if value == '' else repr(value)}`"
        case Phrase():
            return mention.python
    return f"`{mention.name}`"
