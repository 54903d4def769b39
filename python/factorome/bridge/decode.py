"""Nodes from R to Python values: the reading side of the codec that ``R/codec.R`` describes."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from factorome.bridge import objects
from factorome.model.errors import InputError, name_some

Node = Mapping[str, Any]

R_INTEGER_NA = np.iinfo(np.int32).min
_DTYPES = {"logical": np.int32, "integer": np.int32, "double": np.float64}


def decode(node: Node, buffers: Mapping[str, bytearray] | None = None) -> Any:
    """Rebuild the value that R packed.

    A plain vector becomes what a Python user would type: a scalar if it has one element, a dict
    if it has names, else a list, with whole numbers as ``int`` and ``NA`` as ``None``.

    Parameters
    ----------
    node
        The packed value.
    buffers
        The bytes of long vectors, which nodes name by key. Arrays share their memory.
    """
    kind = node["type"]
    if kind == "null":
        return None
    if kind == "object":
        fields = {name: decode(part, buffers) for name, part in dict(node["fields"]).items()}
        return _BUILDERS[node["kind"]](**fields)
    if kind == "list":
        items = [decode(item, buffers) for item in node["items"]]
    else:
        vector = _vector(node, buffers or {})
        if "shape" in node:
            return _shaped(vector, np.frombuffer(node["shape"]).astype(int))
        items = [_scalar(item) for item in vector.tolist()]
    if "names" in node:
        return _named(_strings(node["names"]).tolist(), items)
    return items[0] if kind != "list" and len(items) == 1 and "boxed" not in node else items


def _vector(node: Node, buffers: Mapping[str, bytearray]) -> Any:
    if node["type"] == "character":
        return _strings(node)
    data = node["data"]
    values = np.frombuffer(buffers[data] if isinstance(data, str) else data, _DTYPES[node["type"]])
    if node["type"] == "double":
        # R's NA is a signalling NaN, on which numpy's arithmetic warns.
        absent = np.isnan(values)
        return np.where(absent, np.nan, values) if absent.any() else values
    missing = values == R_INTEGER_NA if values.min(initial=0) == R_INTEGER_NA else None
    if node["type"] == "logical":
        return values != 0 if missing is None else pd.arrays.BooleanArray(values != 0, missing)
    return values if missing is None else pd.arrays.IntegerArray(values, missing)


def _strings(node: Node) -> np.ndarray:
    text = bytes(node["data"]).decode(errors="backslashreplace")
    strings = np.array(text.split("\0")[:-1], dtype=object)
    strings[np.frombuffer(node["missing"], dtype=bool)] = None
    return strings


def _shaped(vector: Any, shape: np.ndarray) -> Any:
    if len(shape) == 1:
        return vector
    if not isinstance(vector, np.ndarray):
        vector = vector.to_numpy(dtype=float, na_value=np.nan)
    return vector.reshape(shape, order="F")


def _scalar(value: Any) -> Any:
    if pd.isna(value):
        return None
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _named(names: list[str], items: list[Any]) -> dict[str, Any]:
    if not all(names) or len(set(names)) < len(names):
        raise InputError(
            f"Each element needs a name of its own, but the names are {name_some(names)}."
        )
    return dict(zip(names, items, strict=True))


def _factor(codes: Any, levels: np.ndarray, ordered: bool) -> pd.Categorical:
    # addNA() makes NA a level, which pandas has no place for.
    named = pd.notna(levels)
    position = np.concatenate([[-1], np.where(named, np.cumsum(named) - 1, -1)])
    from_one = pd.array(codes).to_numpy(dtype=int, na_value=0)
    return pd.Categorical.from_codes(position[from_one], levels[named].tolist(), ordered=ordered)


def _frame(names: np.ndarray, columns: list[Any], index: Any, rows: int) -> pd.DataFrame:
    frame = pd.DataFrame(dict(enumerate(columns)), index=pd.RangeIndex(rows))
    frame.columns = pd.Index(names.tolist())
    if index is not None:
        frame.index = pd.Index(index)
    return frame


def _sparse(values: np.ndarray, rows: np.ndarray, starts: np.ndarray, shape: list[int]) -> Any:
    from scipy.sparse import csc_matrix

    return csc_matrix((values, rows, starts), shape=tuple(shape), copy=False)


_BUILDERS: dict[str, Callable[..., Any]] = {
    "factor": _factor,
    "frame": _frame,
    "sparse": _sparse,
    **objects.BUILDERS,
}
