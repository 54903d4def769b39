"""Columns of the sample table, coded for a linear model, and the terms that they form."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cached_property, reduce
from itertools import product
from math import prod
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.interpolate import CubicSpline

from factorome.model.columns import is_fixed_by, level_codes
from factorome.model.errors import InputError, name_some
from factorome.numerics.stats.anova import indicators

MOST_LEVELS = 2000
CURVE_DF = 4


class UntestableError(InputError):
    """A covariate leaves nothing to test."""


class Reading(Enum):
    """How a column enters a model."""

    LEVELS = auto()
    LINE = auto()
    CURVE = auto()


@dataclass(frozen=True, eq=False)
class Variable:
    """Numbers, or the codes of ``levels``, with NaN or -1 where a value is missing.

    With ``curve_df`` the numbers enter as a natural cubic spline.
    """

    name: Any
    values: np.ndarray
    levels: pd.Index | None = None
    curve_df: int = 0

    @classmethod
    def of(cls, column: pd.Series, reading: Reading = Reading.LEVELS) -> Self:
        """Code a column. Dates and durations count in days."""
        column = column.infer_objects()
        if reading == Reading.LEVELS:
            try:
                levels, codes = level_codes(column)
            except TypeError as error:
                raise UntestableError(f"{column.name!r} holds lists, not values.") from error
            return cls(column.name, codes, levels)
        if column.dtype.kind in "mM":
            column = (column - column.min()) / pd.Timedelta(days=1)
        if column.dtype.kind not in "iuf":
            raise UntestableError(f"{column.name!r} holds no numbers, so it has no slope or curve.")
        values = column.to_numpy(float, na_value=np.nan)
        if np.isinf(values).any():
            raise UntestableError(
                f"{column.name!r} is infinite for samples "
                f"{name_some(column.index[np.isinf(values)])}. Correct it, or set it to missing."
            )
        return cls(column.name, values, curve_df=CURVE_DF * (reading == Reading.CURVE))

    @property
    def numeric(self) -> bool:
        """Whether it enters as a line or a curve."""
        return self.levels is None

    @property
    def present(self) -> np.ndarray:
        """Which samples have a value."""
        return ~np.isnan(self.values) if self.numeric else self.values >= 0

    @cached_property
    def codes(self) -> np.ndarray:
        """Equal for equal values, and -1 for missing ones."""
        return pd.factorize(self.values)[0] if self.numeric else self.values

    @cached_property
    def n_levels(self) -> int:
        """The number of distinct values."""
        return int(self.codes.max(initial=-1)) + 1

    def take(self, rows: np.ndarray | slice) -> Self:
        """Some samples. Levels that none of them has are dropped."""
        if isinstance(rows, slice):
            return self
        values = self.values[rows]
        if self.levels is None:
            return replace(self, values=values)
        used = np.bincount(values[values >= 0], minlength=len(self.levels)) > 0
        codes = np.r_[np.cumsum(used) - 1, -1][values]
        return replace(self, values=codes, levels=self.levels[used])

    def fixed_by(self, codes: np.ndarray) -> bool:
        """Whether samples with the same code always have the same value, where both are known."""
        for rows in (slice(None, None, len(codes) // 1000 + 1), slice(None)):  # a quick look first
            own, other = self.codes[rows], codes[rows]
            known = (own >= 0) & (other >= 0)
            if known.any() and not is_fixed_by(own[known], other[known]):
                return False
        return True

    def columns(self, *, centred: bool = True) -> sparse.csr_array:
        """Its part of a design: an indicator of each level, a weight of each knot, or a slope."""
        if not self.numeric:
            return indicators(self.values)
        if len(self._knots) > 2:
            spline = CubicSpline(self._knots, np.eye(len(self._knots)), bc_type="natural")
            return sparse.csr_array(spline(self.values))
        return sparse.csr_array(
            (self.values - centred * self.values.mean())[:, None] / self._spread
        )

    def differences(self) -> tuple[list[str], np.ndarray]:
        """Names and weights of each level or knot less the first, or else of the slope."""
        if self.levels is not None:
            names = [str(level) for level in self.levels]
        elif len(self._knots) > 2:
            names = [f"{knot:.4g}" for knot in self._knots]
        else:
            return ["slope"], np.array([[1 / self._spread]])
        weights = np.eye(len(names))
        return [f"{name} - {names[0]}" for name in names[1:]], weights[1:] - weights[0]

    @property
    def _spread(self) -> float:
        return self.values.std() if np.ptp(self.values) else np.inf

    @cached_property
    def _knots(self) -> np.ndarray:
        return np.unique(np.quantile(self.values, np.linspace(0, 1, self.curve_df + 1)))


@dataclass(frozen=True, eq=False)
class Term:
    """A variable, or the interaction of several."""

    variables: tuple[Variable, ...]

    @property
    def name(self) -> Any:
        """The column's own name, or such as ``a:b``."""
        names = [variable.name for variable in self.variables]
        return names[0] if len(names) == 1 else ":".join(map(str, names))

    @property
    def names(self) -> frozenset[Any]:
        """Those of its variables."""
        return frozenset(variable.name for variable in self.variables)

    def take(self, rows: np.ndarray | slice) -> "Term":
        """Some samples."""
        return Term(tuple(variable.take(rows) for variable in self.variables))

    def columns(self, model: Collection[frozenset[Any]]) -> sparse.csr_array:
        """Products of its variables' columns, in a model with terms of these names."""
        count = prod(variable.n_levels for variable in self.variables if not variable.numeric)
        if count > MOST_LEVELS:
            raise UntestableError(
                f"{self.name!r} has {count:,} levels, and the limit is {MOST_LEVELS:,}. "
                "Merge rare levels, or if it holds numbers, store them as numbers."
            )
        # Centring a number changes the model, unless the model also has the term without it.
        parts = [
            variable.columns(centred=self.names - {variable.name} in {*model, frozenset()})
            for variable in self.variables
        ]
        return reduce(_row_products, parts)

    def differences(self) -> tuple[list[str], np.ndarray]:
        """Those of its variables, or for an interaction the differences of differences."""
        names, weights = zip(*(variable.differences() for variable in self.variables), strict=True)
        if len(names) == 1:
            return names[0], weights[0]
        joined = [":".join(f"({name})" for name in parts) for parts in product(*names)]
        return joined, reduce(np.kron, weights)


def _row_products(left: sparse.csr_array, right: sparse.csr_array) -> sparse.csr_array:
    """Each column of ``left`` times each column of ``right``."""
    ones = [np.ones((1, part.shape[1])) for part in (left, right)]
    return sparse.csr_array(sparse.kron(left, ones[1]).multiply(sparse.kron(ones[0], right)))


def complete_rows(variables: Collection[Variable]) -> np.ndarray | slice:
    """The samples that have a value for all of them."""
    present = np.logical_and.reduce([variable.present for variable in variables])
    if not present.any():
        raise UntestableError(f"No sample has a value for {name_some(v.name for v in variables)}.")
    return slice(None) if present.all() else present


def joint_codes(variables: Collection[Variable]) -> np.ndarray:
    """Equal for the samples that agree in all of them."""
    codes = 0
    for variable in variables:
        codes = pd.factorize(codes * (variable.n_levels + 1) + variable.codes)[0]
    return np.asarray(codes)
