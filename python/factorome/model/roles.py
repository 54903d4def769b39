"""Which column of a sample table is the subject, the time, the species or the cell type."""

import re
from collections.abc import Sequence
from enum import StrEnum

import numpy as np
import pandas as pd

from factorome.model.columns import ordered_levels


class Role(StrEnum):
    """The part that a column plays in a study."""

    SUBJECT = "subject"
    TIME = "time"
    SPECIES = "species"
    CELL_TYPE = "cell type"
    CONDITION = "condition"


_HINTS = {
    Role.TIME: r".*(?<![a-z])(time|timepoint|tp|minute|hour|hr|day|week|month|year|date|stage|visit"
    r"|[hd]p[if])s?(?![a-z]).*",
    Role.CELL_TYPE: r".*(cell.?type|cluster|leiden|louvain).*",
    Role.SUBJECT: r"(subject|donor|patient|individual|participant|colony)[ ._]?(id)?",
    Role.SPECIES: r"species",
}


def hinted_role(name: str) -> Role | None:
    """The role that a name such as ``timePoint`` or ``donor_id`` speaks of."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()
    return next((role for role, hint in _HINTS.items() if re.fullmatch(hint, words)), None)


def assign_roles(table: pd.DataFrame, modes: Sequence[str]) -> dict[str, Role]:
    """The role of each mode, and then of any other column that has one."""
    roles = {}
    for place, name in enumerate(modes):
        unhinted = Role.TIME if _measures(table[name]) else Role.CONDITION
        roles[name] = hinted_role(name) or (unhinted if place else Role.SUBJECT)
    for name in table.columns.difference(modes, sort=False):
        if (role := hinted_role(name)) and (role != Role.SPECIES or _has_groups(table[name])):
            roles[name] = role
    return roles


def _measures(column: pd.Series) -> bool:
    """Whether the levels are numbers that do more than count 1, 2, 3, as times and doses do."""
    levels = ordered_levels(column)
    return levels.dtype.kind in "iuf" and len(levels) > 1 and np.median(np.diff(levels)) != 1


def _has_groups(column: pd.Series) -> bool:
    sizes = column.astype(str).value_counts()
    return not column.hasnans and len(sizes) > 1 and sizes.min() > 1
