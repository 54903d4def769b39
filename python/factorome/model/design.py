"""What each column of the sample table is in the study. It is resolved once, and saved."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import pandas as pd

from factorome.model.columns import coordinates_of, is_fixed_by, level_codes, ordered_levels
from factorome.model.roles import Role, assign_roles


@dataclass(frozen=True)
class Column:
    """A mode, or another column that has a role."""

    role: Role
    coordinates: Sequence[float] = ()  # of a time mode's levels, in order
    nested_in: Sequence[str] = ()  # the columns that are constant within each of its levels


@dataclass(frozen=True)
class Design:
    """The ``modes`` that a method was given, and the ``columns`` that have a part in the study."""

    modes: tuple[str, ...] = ()
    columns: Mapping[str, Column] = field(default_factory=dict)

    @classmethod
    def resolve(cls, samples: pd.DataFrame, modes: Sequence[str] = ()) -> Self:
        """Work the design out from a sample table."""
        table = samples.loc[:, [isinstance(name, str) for name in samples.columns]]
        table = table.loc[:, ~table.columns.duplicated(keep=False)]
        modes = tuple(mode for mode in modes if mode in table)
        columns = {}
        for name, role in assign_roles(table, modes).items():
            is_course = role == Role.TIME and name in modes
            columns[name] = Column(
                role,
                coordinates_of(ordered_levels(table[name])).tolist() if is_course else [],
                _traits(table, name) if role == Role.SUBJECT else [],
            )
        return cls(modes, columns)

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
        return "; ".join(
            f"{name}: {column.role}"
            + (f", within {', '.join(column.nested_in[:3])}" if column.nested_in else "")
            for name, column in self.columns.items()
        )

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


def _traits(table: pd.DataFrame, name: str) -> list[str]:
    """The coarser groupings, such as the species of each colony."""
    codes, levels = pd.factorize(table[name], use_na_sentinel=False)
    traits = []
    for other, column in table.items():
        if other != name and column.dtype.kind != "f":
            with suppress(TypeError):  # a column of lists
                values, groups = pd.factorize(column, use_na_sentinel=False)
                if 1 < len(groups) < len(levels) and is_fixed_by(values, codes):
                    traits.append(str(other))
    return traits
