"""A column of the sample table, coded for a linear model."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from factorome.model.columns import is_fixed_by
from factorome.model.errors import InputError, name_some
from factorome.numerics.stats.anova import indicators

MOST_LEVELS = 2000


class UntestableError(InputError):
    """A covariate leaves nothing to test."""


@dataclass(frozen=True)
class Variable:
    """Numbers, or the codes of levels, with NaN or -1 where a value is missing."""

    name: Any
    values: np.ndarray

    @classmethod
    def of(cls, column: pd.Series, *, as_levels: bool = False) -> "Variable":
        """Numbers and dates are numeric; text, factors and logical values are levels."""
        column = column.infer_objects()
        if column.dtype.kind in "mM":
            column = (column - column.min()).dt.total_seconds()
        if as_levels or column.dtype.kind not in "iuf":
            try:
                return cls(column.name, pd.factorize(column)[0])
            except TypeError as error:
                raise UntestableError(f"{column.name!r} holds lists, not values.") from error
        values = column.to_numpy(float, na_value=np.nan)
        if np.isinf(values).any():
            raise UntestableError(
                f"{column.name!r} is infinite for samples "
                f"{name_some(column.index[np.isinf(values)])}. Correct it, or set it to missing."
            )
        return cls(column.name, values)

    @property
    def numeric(self) -> bool:
        """Whether it is tested by regression."""
        return self.values.dtype.kind == "f"

    @property
    def present(self) -> np.ndarray:
        """Which samples have a value."""
        return ~np.isnan(self.values) if self.numeric else self.values >= 0

    @property
    def n_levels(self) -> int:
        """The number of levels, if it is not numeric."""
        return int(self.values.max()) + 1

    def take(self, rows: np.ndarray | slice) -> "Variable":
        """Some samples, all with a value. Levels are numbered anew, without gaps."""
        values = self.values[rows]
        if self.numeric or isinstance(rows, slice):
            return replace(self, values=values)
        return replace(self, values=pd.factorize(values)[0])

    def fixed_by(self, codes: np.ndarray) -> bool:
        """Whether samples with the same code always have the same value."""
        return is_fixed_by(self.values, codes)

    def columns(self) -> sparse.csr_array:
        """Its part of a design matrix: standardised numbers, or an indicator for each level."""
        if self.numeric:
            spread = self.values.std() if np.ptp(self.values) else np.inf
            return sparse.csr_array((self.values - self.values.mean())[:, None] / spread)
        if self.n_levels > MOST_LEVELS:
            raise UntestableError(
                f"{self.name!r} has {self.n_levels:,} levels, and the limit is {MOST_LEVELS:,}. "
                "Merge rare levels, or if it holds numbers, store them as numbers."
            )
        return indicators(self.values)
