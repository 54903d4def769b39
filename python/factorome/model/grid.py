"""How samples are arranged along the modes of a tensor."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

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
    cells = pd.MultiIndex.from_product(axes[1:], names=names)
    values = np.asarray(tensor).reshape(len(axes[0]), -1).T
    present = ~pd.isna(values[:, 0])
    present[~present] = ~pd.isna(values[~present]).all(axis=1)
    values = np.ascontiguousarray(values if present.all() else values[present])
    table = pd.DataFrame(values, cells[present], axes[0], copy=False)
    expression = as_expression(table, layer=layer, mask_var=mask_var)
    ordered = {
        name: pd.Categorical(expression.samples[name], axis.unique())
        for name, axis in zip(names, axes[1:], strict=True)
        if not pd.api.types.is_numeric_dtype(axis)
    }
    absent = dropped_table("sample", ("_".join(map(str, c)) for c in cells[~present]), "absent")
    dropped = join_dropped([expression.dropped, absent])
    return replace(expression, samples=expression.samples.assign(**ordered), dropped=dropped), names
