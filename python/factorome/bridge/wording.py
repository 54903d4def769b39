"""How R spells the options and functions that a message names."""

import json
from typing import Any

from factorome.model.mentions import Function, Mention, Option, Phrase, Setting
from factorome.public import PUBLIC_NAMES

_OPTIONS = {"rng": "seed", "mask_var": "subset.row", "layer": "assay.type"}


def in_r(mention: Mention) -> str:
    """``Setting("rng", None)`` reads ``seed=NULL``."""
    match mention:
        case Option(name):
            return f"`{_OPTIONS.get(name, name)}`"
        case Setting(name, value):
            return f"`{_OPTIONS.get(name, name)}={'' if value == '' else _literal(value)}`"
        case Function(name):
            return f"`{PUBLIC_NAMES[name].r or name}`"
        case Phrase():
            return mention.r


def _literal(value: Any) -> str:
    if isinstance(value, dict):
        items = ", ".join(f"{_literal(name)} = {_literal(item)}" for name, item in value.items())
        return f"list({items})"
    if isinstance(value, bool):
        return str(value).upper()
    return "NULL" if value is None else json.dumps(value, ensure_ascii=False)
