"""What kind of names a list holds, judged by their spelling alone, which needs no table."""

import re
from collections import Counter
from enum import Enum

import pandas as pd

_SAMPLE = 200
_VERSIONED = re.compile(r"(ENS[A-Z]*\d{11})\.\d+")


class Style(Enum):
    """Each style's pattern. A name has the first that fits."""

    HUMAN_ENSEMBL = r"ENSG\d{11}(\.\d+)?"
    MOUSE_ENSEMBL = r"ENSMUSG\d{11}(\.\d+)?"
    OTHER_ENSEMBL = r"ENS[A-Z]*\d{11}(\.\d+)?"
    NUMBER = r"[1-9][0-9]{0,9}"
    CAPITALS = r"[A-Z]([A-Z0-9.-]|orf)*"  # as human symbols are
    CAPITALISED = r"([A-Z]|mt-|\d+[A-Z])[A-Za-z0-9.-]*"  # as mouse symbols are
    OTHER = r"(?s:.*)"


ENSEMBL = (Style.HUMAN_ENSEMBL, Style.MOUSE_ENSEMBL, Style.OTHER_ENSEMBL)
IDENTIFIERS = (Style.HUMAN_ENSEMBL, Style.MOUSE_ENSEMBL, Style.NUMBER)
_ANY_STYLE = re.compile("|".join(f"(?P<{style.name}>{style.value})" for style in Style))


def _sample(names: pd.Index) -> list[str]:
    return list(map(str, names[:: 1 + len(names) // _SAMPLE].tolist()))


def style_of(names: pd.Index) -> Style:
    """The commonest style among names taken evenly from the list."""
    matches = filter(None, map(_ANY_STYLE.fullmatch, _sample(names)))
    counts = Counter(Style[str(match.lastgroup)] for match in matches)
    return max(counts, key=counts.__getitem__, default=Style.OTHER)


def has_versions(names: pd.Index) -> bool:
    """Whether these are Ensembl IDs with versions, of any species."""
    return any(map(_VERSIONED.fullmatch, _sample(names)))


def without_versions(names: pd.Index) -> pd.Index:
    """``ENSG00000141510.17`` becomes ``ENSG00000141510``. Other names stay as they are."""
    plain = [m[1] if (m := _VERSIONED.fullmatch(name)) else name for name in names.tolist()]
    return pd.Index(plain, dtype=object)
