"""A fit in the slots of an AnnData, in forms that every anndata release can write."""

import json
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from factorome.model.factorization import Factorization

DEFAULT_KEY = "factorome"


def slot_names(key: str) -> tuple[str, str]:
    """Where the scores go in ``obsm``, and the loadings in ``varm``."""
    return f"X_{key}", f"{key}_loadings"


def summary(fit: Factorization) -> dict[str, Any]:
    """What goes into ``uns``. It sorts keys, so the modes' order is stored too."""
    names = _keys(fit.modes)
    return {
        "factors": writable(fit.factors),
        "mode_order": np.array(names, object),
        "modes": dict(zip(names, map(writable, fit.modes.values()), strict=True)),
        "tables": {name: writable(table) for name, table in fit.tables.items()},
        "info": json.dumps(fit.info),
    }


def writable(frame: pd.DataFrame) -> pd.DataFrame:
    """A copy with text labels, and with numbers or categories of text in every column."""
    columns = [_column(column) for _, column in frame.items()]
    return pd.DataFrame(dict(zip(_keys(frame.columns), columns, strict=True)), _text(frame.index))


def _keys(names: Iterable[Any]) -> list[str]:
    """Distinct names that HDF5 accepts."""
    keys = {"_index": None, ".": None, "": None}
    for name in names:
        key = str(name).replace("/", "_")
        while key in keys:
            key += "_"
        keys[key] = None
    return list(keys)[3:]


def _text(values: Iterable[Any]) -> pd.Index:
    return pd.Index([str(value).replace("\0", "") for value in np.asarray(values)], dtype=object)


def _column(column: pd.Series) -> Any:
    dtype = column.dtype
    if dtype.kind in "biuf":
        return (
            column.to_numpy()
            if isinstance(dtype, np.dtype)
            else column.to_numpy(float, na_value=np.nan)
        )
    if isinstance(dtype, pd.CategoricalDtype):
        codes, levels, ordered = column.array.codes, dtype.categories, dtype.ordered
    else:
        codes, levels = pd.factorize(column.astype(str).where(column.notna()))
        ordered = False
    merged, names = pd.factorize(_text(levels))
    return pd.Categorical.from_codes(np.append(merged, -1)[codes], names.astype(object), ordered)
