"""How samples are arranged along the modes of a tensor."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from factorome.model.columns import level_codes, sample_column
from factorome.model.errors import InputError, name_some
from factorome.model.expression import Expression, as_expression, dropped_table, join_dropped
from factorome.model.mentions import Function, Option

GENES = "genes"


@dataclass(frozen=True)
class Grid:
    """Each sample's level in each mode. A cell may be empty, or hold replicates."""

    names: tuple[str, ...]
    levels: tuple[pd.Index, ...]
    codes: np.ndarray  # samples x modes

    @classmethod
    def of(cls, samples: pd.DataFrame, modes: Sequence[str]) -> "Grid":
        """Read the grid from the columns ``modes`` of a sample table."""
        names = (modes,) if isinstance(modes, str) else tuple(modes)
        if len(set(names)) < max(2, len(names)) or GENES in names:
            raise InputError(
                f"{Option('modes')} must name two or more different columns of the sample table, "
                f"besides the genes, not {list(names)}. Its columns: "
                f"{name_some(samples.columns, 30) or 'none'}. For one mode, use {Function('pca')} "
                f"or {Function('plier')}."
            )
        levels, codes = zip(
            *(level_codes(sample_column(samples, name, "modes")) for name in names), strict=True
        )
        for name, found in zip(names, levels, strict=True):
            if len(found) < 2:
                raise InputError(
                    f"Mode {name!r} has one level ({found[0]}), and needs two or more. "
                    f"Columns of the sample table: {name_some(samples.columns, 30)}."
                )
        return cls(names, levels, np.column_stack(codes))

    @property
    def shape(self) -> tuple[int, ...]:
        """The number of levels of each mode."""
        return tuple(len(levels) for levels in self.levels)


def as_tensor_input(
    data: Any, modes: Sequence[str] | None, *, layer: str | None = None, mask_var: Any = None
) -> tuple[Expression, list[str]]:
    """Like ``as_expression``, but also take a genes-first array or DataArray, without ``modes``.

    A DataFrame holds its modes as columns or as levels of its index.
    """
    if isinstance(data, np.ndarray) or hasattr(data, "dims"):
        if modes is not None:
            raise InputError(f"An array's own axes are its modes: leave {Option('modes')} out.")
        return _unfold(data, layer, mask_var)
    expression, names = with_modes(data, modes, layer=layer, mask_var=mask_var)
    Grid.of(expression.samples, names)  # a misspelt mode is refused before any work is done
    return expression, names


def with_modes(
    data: Any, modes: Sequence[str] | None, *, layer: str | None = None, mask_var: Any = None
) -> tuple[Expression, list[str]]:
    """Like ``as_expression``, but move a DataFrame's columns ``modes`` to the sample table."""
    names = [modes] if isinstance(modes, str) else list(modes if modes is not None else ())
    inside = [name for name in names if name in data] if isinstance(data, pd.DataFrame) else []
    values = data.drop(columns=inside) if inside else data
    expression = as_expression(values, layer=layer, mask_var=mask_var)
    samples = expression.samples.assign(**{name: data[name].array for name in inside})
    return replace(expression, samples=samples), names


def _unfold(tensor: Any, layer: str | None, mask_var: Any) -> tuple[Expression, list[str]]:
    if tensor.ndim < 3:
        raise InputError(
            "An array needs genes first and two or more further axes; this one has shape "
            f"{tensor.shape}. Pass a table as an AnnData, with {Option('modes')}."
        )
    if isinstance(tensor, np.ndarray):
        names = [f"mode{axis}" for axis in range(1, tensor.ndim)]
        axes = [pd.RangeIndex(size) for size in tensor.shape]
        if np.ma.isMaskedArray(tensor):
            tensor = np.ma.filled(tensor.astype(float), np.nan)
    else:
        names = [str(dim) for dim in tensor.dims[1:]]
        axes = [tensor.get_index(dim) for dim in tensor.dims]
    cells = _cell_table(names, axes[1:])
    values = np.asarray(tensor).reshape(len(axes[0]), -1).T
    present = ~pd.isna(values[:, 0])
    present[~present] = ~pd.isna(values[~present]).all(axis=1)
    values = np.ascontiguousarray(values if present.all() else values[present])
    table = SimpleNamespace(
        X=values, obs=cells[present], var=pd.DataFrame(index=axes[0]), layers={}, uns={}
    )
    expression = as_expression(table, layer=layer, mask_var=mask_var)
    absent = dropped_table("sample", cells.index[~present], "absent")
    return replace(expression, dropped=join_dropped([expression.dropped, absent])), names


def _cell_table(names: Sequence[str], axes: Sequence[pd.Index]) -> pd.DataFrame:
    """A row for each combination of levels. Levels that are not numbers keep their axis's order."""
    codes = np.indices([len(axis) for axis in axes]).reshape(len(axes), -1)
    columns = {
        name: axis[at] if is_numeric_dtype(axis) else pd.Categorical(axis[at], axis.unique())
        for name, axis, at in zip(names, axes, codes, strict=True)
    }
    labels = product(*([str(level) for level in axis] for axis in axes))
    return pd.DataFrame(columns, pd.Index(["_".join(cell) for cell in labels], dtype=str))
