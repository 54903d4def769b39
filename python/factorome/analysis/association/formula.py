"""Read a model formula. Formulaic expands the operators, and nothing is ever evaluated."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from factorome.model.errors import InputError, name_some

FUNCTIONS = ("factor", "linear", "s", "log", "log2", "log10")
_SYNONYMS = {"C": "factor", "as.factor": "factor", "I": "linear"}
_OPERATORS = re.compile(r"[~+*:/^|()`]|\s-\s|%in%")
# Columns stand in the text as _0_, _1_, ..., so that no name can be read as syntax.
_RANDOM_INTERCEPT = re.compile(r"\(\s*1\s*\|\s*_(\d+)_\s*\)")
_CALL = re.compile(r"([\w.]+)\(_(\d+)_(?:, (?:df=)?(\d+))?\)")


@dataclass(frozen=True)
class Part:
    """A column, and the function that the formula wraps it in."""

    column: Any
    function: str = ""
    df: int = 0


@dataclass(frozen=True)
class Formula:
    """Terms, each a product of parts, and the ``units`` that were written as ``(1 | unit)``."""

    terms: list[tuple[Part, ...]]
    units: list[Any]


def is_formula(text: Any, columns: Sequence[Any]) -> bool:
    """Whether it has operators, and is not the name of a column."""
    return isinstance(text, str) and text not in columns and bool(_OPERATORS.search(text))


def read_formula(text: str, names: pd.Index) -> Formula:
    """Parse the right-hand side of a formula over these columns."""
    import formulaic

    columns = list(names.drop_duplicates(keep=False))

    def refusal(cause: str) -> InputError:
        return InputError(
            f"In the formula {text!r}, {cause}. The columns of the sample table: "
            f"{name_some(columns, 30) or 'none'}."
        )

    masked = _masked(text, columns).strip().removeprefix("~")
    units = [columns[int(place)] for place in _RANDOM_INTERCEPT.findall(masked)]
    masked = _RANDOM_INTERCEPT.sub("1", masked)
    if "~" in masked:
        raise refusal("nothing may stand left of ~, since the factors are the response")
    if "|" in masked:
        raise refusal(
            "the only random effect may be (1 | column); effects that differ between those units "
            "are allowed for without being written"
        )
    try:
        parsed = [[factor.expr for factor in term.factors] for term in formulaic.Formula(masked)]
    except (formulaic.errors.FormulaicError, SyntaxError, ValueError) as error:
        raise refusal("something cannot be read: join columns with +, * or :") from error
    if ["1"] not in parsed:
        raise refusal("the intercept must stay")
    terms = []
    for factors in filter(lambda factors: factors != ["1"], parsed):
        parts = {factor: _part(factor, columns) for factor in factors}
        if unknown := [factor for factor, part in parts.items() if part is None]:
            shown = re.sub(r"\b_(\d+)_\b", lambda match: str(columns[int(match[1])]), unknown[0])
            raise refusal(
                f"{shown!r} is neither a column nor one of the functions {name_some(FUNCTIONS, 9)} "
                "of a column"
            )
        terms.append(tuple(filter(None, parts.values())))
    if not terms:
        raise refusal("there is no term to test")
    return Formula(terms, units)


def _masked(text: str, columns: Sequence[Any]) -> str:
    """The text with a placeholder for each column, whether or not it stands in backticks."""
    places = {str(name): place for place, name in enumerate(columns)}
    spellings = {f"`{name}`": place for name, place in places.items()}
    spellings |= {n: place for n, place in places.items() if re.search(r"[^\W\d]", n)}
    names = "|".join(map(re.escape, sorted(spellings, key=len, reverse=True)))

    def mask(match: re.Match[str]) -> str:
        return f"_{spellings[match[1]]}_" if match[1] else match[0].replace("_", "__")

    # Text that merely looks like a placeholder is changed, so that it is unknown.
    return re.sub(rf"(?<![\w.`])({names or '(?!)'})(?![\w.`(]|\s*=)|_\d+_", mask, text)


def _part(factor: str, columns: Sequence[Any]) -> Part | None:
    if plain := re.fullmatch(r"_(\d+)_", factor):
        return Part(columns[int(plain[1])])
    if call := _CALL.fullmatch(factor):
        function = _SYNONYMS.get(call[1], call[1])
        if function in FUNCTIONS and (function == "s" or not call[3]):
            return Part(columns[int(call[2])], function, int(call[3] or 0))
    return None
