"""Which column of a sample table is the subject, the time, the species or the cell type.

Names are hints, and the structure of the table settles the rest. What only the expression values
can tell is added by :mod:`factorome.preprocess.baselines`.
"""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from enum import StrEnum

import numpy as np
import pandas as pd

from factorome.model.columns import is_fixed_by, ordered_levels


class Role(StrEnum):
    """The part that a column plays in a study."""

    SUBJECT = "subject"
    TIME = "time"
    SPECIES = "species"
    CELL_TYPE = "cell type"
    BASELINE = "baseline"  # groups of subjects that differ in most genes, as species do
    CONDITION = "condition"


def _with_word(words: str) -> str:
    return rf".*(?<![a-z])({words})s?(?![a-z]).*"


_NAME_HINTS = {
    Role.TIME: "z?t|"
    + _with_word("time|timepoint|tp|minute|hour|hr|day|week|month|year|date|stage|visit|[hd]p[if]"),
    Role.CELL_TYPE: r".*(cell.?type|cluster|leiden|louvain).*|(active.)?idents?|tissue|organ",
    Role.SUBJECT: r"(subject|donor|patient|individual|participant|volunteer|person|colony|animal"
    r"|mouse|rat)[ ._]?(id)?",
    Role.SPECIES: r"(species|organism|taxon)[ ._]?(name)?",
    Role.CONDITION: _with_word(
        "condition|treatment|drug|compound|stim|stimulus|stimulation|perturbation|infection|diet"
        "|genotype|strain|disease|diagnosis|sex|gender"
    ),
}
_TIME_UNITS = "t|tp|zt|time|min|h|hr|hour|d|day|w|wk|week|month|visit|[hd]p[if]"
_TIME_LEVEL = rf"({_TIME_UNITS})[ _]?-?[\d.]+|-?[\d.]+[ _]?({_TIME_UNITS})s?"
_REFERENCE_LEVEL = _with_word(
    "control|ctrl|untreated|vehicle|dmso|mock|placebo|wt|healthy|baseline|pre|before|early"
)
_FEWEST_REPLICATED_SUBJECTS = 5  # fewer levels with replicates are conditions, such as strains


def hinted_role(column: pd.Series, *, by_levels: bool = True) -> Role | None:
    """The role that a name such as ``timePoint`` speaks of, or levels such as ``6h`` or ``wt``."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(column.name)).lower()
    named = next((role for role, hint in _NAME_HINTS.items() if re.fullmatch(hint, words)), None)
    if named or not by_levels:
        return named
    levels = ordered_levels(column)
    if levels.dtype.kind in "mM":
        return Role.TIME
    labels = [str(level).lower() for level in levels]
    if all(re.fullmatch(_TIME_LEVEL, label) for label in labels):
        return Role.TIME
    references = sum(bool(re.fullmatch(_REFERENCE_LEVEL, label)) for label in labels)
    return Role.CONDITION if references == 1 else None


def assign_roles(
    table: pd.DataFrame, modes: Sequence[str], known: Mapping[str, Role]
) -> dict[str, Role]:
    """The role of each mode, and then of any other column that has one. ``known`` ones stay."""
    named = {name: hinted_role(table[name], by_levels=False) for name in modes} | dict(known)
    open_modes = [name for name in modes if not named[name]]
    hints = {name: hinted_role(table[name]) for name in open_modes}
    if open_modes and Role.SUBJECT not in named.values():
        # Subjects may be labelled like times (D1, D2), so levels count only if no time is named.
        timed = Role.TIME in named.values()
        free = [n for n in open_modes if not hints[n] or (timed and hints[n] == Role.TIME)]
        subject = max(free, key=lambda name: _likeness_to_subjects(table, name), default=None)
        if subject is not None and _holds_subjects(table, modes, subject):
            named[subject] = Role.SUBJECT
    roles = {
        name: named[name]
        or hints[name]
        or (Role.TIME if _measures(table[name]) else Role.CONDITION)
        for name in modes
    }
    for name in (name for name in table.columns if name not in modes):
        role = known.get(name) or hinted_role(table[name], by_levels=False)
        if role == Role.TIME or (role and role != Role.CONDITION and _has_groups(table[name])):
            roles[name] = role
    return roles


def traits_of(table: pd.DataFrame, name: str) -> list[str]:
    """The coarser groupings that a column is nested in, such as the species of each colony."""
    codes, levels = pd.factorize(table[name], use_na_sentinel=False)
    traits = []
    for other, column in table.items():
        if other != name and column.dtype.kind != "f":
            with suppress(TypeError):  # a column of lists
                values, groups = pd.factorize(column, use_na_sentinel=False)
                if 1 < len(groups) < len(levels) and is_fixed_by(values, codes):
                    traits.append(str(other))
    return traits


def _likeness_to_subjects(table: pd.DataFrame, name: str) -> tuple[bool, bool, bool]:
    """Subjects have names and not measurements, have traits, and are not counted from zero."""
    levels = ordered_levels(table[name])
    return not _measures(table[name]), bool(traits_of(table, name)), str(levels[0]) != "0"


def _holds_subjects(table: pd.DataFrame, modes: Sequence[str], name: str) -> bool:
    if table[name].nunique() >= _FEWEST_REPLICATED_SUBJECTS:
        return True
    return bool(table.groupby(list(modes), observed=True).size().median() < 2)


def _measures(column: pd.Series) -> bool:
    """Whether the levels are numbers that do more than count 1, 2, 3, as times and doses do."""
    levels = ordered_levels(column)
    return levels.dtype.kind in "iuf" and len(levels) > 1 and np.median(np.diff(levels)) != 1


def _has_groups(column: pd.Series) -> bool:
    with suppress(TypeError):  # a column of lists
        return 1 < column.nunique() < column.count()
    return False
