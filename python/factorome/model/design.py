"""What each column of the sample table is in the study. It is resolved once, and saved."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from factorome.model.columns import coordinates_of, level_codes, ordered_levels
from factorome.model.errors import name_some, warn
from factorome.model.roles import Role, assign_roles, traits_of


@dataclass(frozen=True)
class Column:
    """A mode, or another column that has a role."""

    role: Role
    coordinates: list[float] = field(default_factory=list)  # of a time mode's levels, in order
    nested_in: list[str] = field(default_factory=list)  # the groupings that subjects fall into
    grouped_from: int = 0  # how many distinct times there were, if near-equal ones were grouped

    def describe(self) -> str:
        """The role, and what else there is to say."""
        if self.grouped_from:
            return f"time, {self.grouped_from} near-equal times grouped as {len(self.coordinates)}"
        return (
            f"{self.role}, within {name_some(self.nested_in, 3)}" if self.nested_in else self.role
        )


@dataclass(frozen=True)
class Design:
    """The ``modes`` that a method was given, and the ``columns`` that have a part in the study."""

    modes: tuple[str, ...] = ()
    columns: Mapping[str, Column] = field(default_factory=dict)

    @classmethod
    def resolve(
        cls, samples: pd.DataFrame, modes: Sequence[str] = (), known: Mapping[str, Role] = {}
    ) -> Self:
        """Work the design out from a sample table, and from the roles that are ``known``."""
        usable = ~samples.columns.duplicated(keep=False)
        usable &= np.array([isinstance(name, str) for name in samples.columns], bool)
        table = samples if usable.all() else samples.loc[:, usable]
        modes = tuple(mode for mode in modes if mode in table)
        roles = assign_roles(table, modes, known)
        return cls(modes, {name: Column(role) for name, role in roles.items()}).on(table)

    def on(self, samples: pd.DataFrame) -> Self:
        """The same roles, with the coordinates and the nesting of these samples."""
        columns = dict(self.columns)
        for name in self.having(Role.TIME, among_modes=True):
            coordinates = coordinates_of(ordered_levels(samples[name])).tolist()
            columns[name] = replace(columns[name], coordinates=coordinates)
        for name in self.having(Role.SUBJECT):
            columns[name] = replace(columns[name], nested_in=traits_of(samples, name))
        return replace(self, columns=columns)

    def role(self, name: str) -> Role | None:
        """A column's role, if it has one."""
        return self.columns[name].role if name in self.columns else None

    def having(self, role: Role, *, among_modes: bool = False) -> list[str]:
        """The columns of one role, modes first."""
        names = self.modes if among_modes else self.columns
        return [name for name in names if self.role(name) == role]

    def first(self, role: Role) -> str | None:
        """The foremost column of one role."""
        return next(iter(self.having(role)), None)

    def times(self, samples: pd.DataFrame, mode: str) -> np.ndarray:
        """Each sample's coordinate on a time mode."""
        return np.asarray(self.columns[mode].coordinates)[level_codes(samples[mode])[1]]

    def describe(self) -> str:
        """Such as ``colony: subject, within species; day: time``."""
        return "; ".join(f"{name}: {column.describe()}" for name, column in self.columns.items())

    def store(self, info: dict[str, Any], support: dict[str, pd.DataFrame]) -> None:
        """File the design in a fit."""
        columns = {name: vars(column) for name, column in self.columns.items()}
        info["design"] = {"modes": self.modes, "columns": columns}

    @classmethod
    def read(cls, stored: Mapping[str, Any]) -> Self:
        """The inverse of :meth:`store`."""
        columns = {
            name: Column(**{**fields, "role": Role(fields["role"])})
            for name, fields in stored["columns"].items()
        }
        return cls(tuple(stored["modes"]), columns)


def warn_of_near_duplicates(samples: pd.DataFrame, design: Design) -> None:
    """Levels that differ only in case or spacing are nearly always one level, mistyped."""
    for name in design.columns:
        if samples[name].dtype.kind == "O":
            with suppress(TypeError):  # a column of lists
                levels = pd.Index(samples[name].dropna().unique()).astype(str)
                alike = levels[levels.str.casefold().str.strip().duplicated(keep=False)]
                if len(alike):
                    warn(
                        f"{name!r} has levels that differ only in case or spacing, and are taken "
                        f"as different: {name_some(map(repr, alike))}. Spell them alike if they "
                        "are the same."
                    )
