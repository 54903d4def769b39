"""How lists, ranges and mappings are written on a command line. The library checks the values."""

from collections.abc import Collection, Mapping
from typing import Any

from typer import BadParameter

_LONGEST_RANGE = 10_000


def names(text: str) -> list[str]:
    """``a,b``"""
    return [name.strip() for name in text.split(",") if name.strip()]


def names_or_none(text: str) -> list[str]:
    """``a,b`` or ``none``"""
    return [] if text == "none" else names(text)


def number(text: str) -> int | float:
    """``5`` or ``0.5``"""
    try:
        value = float(text)
    except ValueError:
        raise BadParameter(f"{text!r} is not a number.") from None
    return int(value) if value.is_integer() else value


def numbers(text: str) -> list[int | float]:
    """``2,4,8``, where an item may be a range: ``2:10``, or ``5:40:5`` in steps of 5"""
    return [value for item in names(text) for value in (_range(item) or [number(item)])]


def _range(text: str) -> range | None:
    parts = text.split(":")
    if len(parts) == 1:
        return None
    if len(parts) <= 3 and all(part.isdecimal() for part in parts):
        first, last, step = [*map(int, parts), 1][:3]
        if step and first <= last <= first + step * _LONGEST_RANGE:
            return range(first, last + 1, step)
    raise BadParameter(f"{text!r} is not a range of whole numbers such as 2:10 or 5:40:5.")


def pairs(text: str) -> dict[str, str]:
    """``a=x,b=y``"""
    items = [item.rpartition("=") for item in names(text)]
    found = {name.strip(): value.strip() for name, _, value in items}
    if "" in found or len(found) < len(items):
        raise BadParameter(f"{text!r} is not a list of NAME=VALUE that has each name once.")
    return found


def number_or_pairs(text: str) -> int | float | dict[str, int | float]:
    """``2`` or ``genes=2,time=0.1``"""
    if "=" not in text:
        return number(text)
    return {name: number(value) for name, value in pairs(text).items()}


def _step(text: str) -> str | None:
    return None if text == "none" else text


_FOR_EACH_INPUT: dict[str, Any] = {
    "annotation": names,
    "header": number,
    "normalize": _step,
    "remove": names,
    "keep": names,
    "scale": _step,
    "top_genes": number,
    "within": _step,
}


def for_input(options: Mapping[str, Any], name: str, inputs: Collection[str]) -> dict[str, Any]:
    """One input's values of options that are written ``VALUE`` or ``INPUT=VALUE``."""
    chosen = {}
    for option, texts in options.items():
        values: dict[str | None, str] = {}
        for text in texts:
            prefix, equals, rest = text.partition("=")
            owner, value = (prefix, rest) if equals and prefix in inputs else (None, text)
            if owner in values:
                raise BadParameter(
                    f"it is given twice. The inputs that can be named: {', '.join(inputs)}.",
                    param_hint=f"--{option.replace('_', '-')}",
                )
            values[owner] = value
        if (found := values.get(name, values.get(None))) is not None:
            chosen[option] = _FOR_EACH_INPUT.get(option, str)(found)
    return chosen
