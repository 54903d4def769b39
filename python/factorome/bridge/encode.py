"""Python values to nodes for R: the writing side of the codec that ``R/codec.R`` describes."""

import dataclasses
import os
from collections.abc import Mapping
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype, is_scalar
from scipy import sparse

from factorome.bridge import objects

_R_INTEGER_MAX = np.iinfo(np.int32).max
_R_MODES = {
    "boolean": "logical",
    "integer": "integer",
    "floating": "double",
    "integer-na": "double",
    "mixed-integer-float": "double",
}


def encode(value: Any) -> dict[str, Any]:
    """Pack a value for R.

    Scalars and sequences of like scalars become vectors, mappings and dataclasses named lists,
    tables data frames. Every kind of missing value becomes ``NA``.
    """
    if value is None:
        return {"type": "null"}
    if described := _describe(value):
        kind, fields = described
        return {"type": "object", "kind": kind, "fields": {k: encode(v) for k, v in fields.items()}}
    if hasattr(value, "mod") and hasattr(value, "obs"):
        return encode(dict(value.mod))
    if isinstance(value, os.PathLike):
        return encode(os.fspath(value))
    if isinstance(value, np.ndarray | pd.Series | pd.Index | pd.api.extensions.ExtensionArray):
        return _vector(value)
    if dataclasses.is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, Mapping):
        return {**_list(list(value.values())), "names": _texts(list(value))}
    if isinstance(value, list | tuple):
        return _vector(np.array(value, dtype=object)) if _alike(value) else _list(value)
    if is_scalar(value):
        return _vector(np.array([value], dtype=object))
    raise TypeError(f"A Python {type(value).__name__} cannot be returned to R.")


def _describe(value: Any) -> tuple[str, dict[str, Any]] | None:
    if isinstance(value, pd.DataFrame):
        return "frame", _frame_fields(value)
    if isinstance(getattr(value, "dtype", None), pd.CategoricalDtype):
        factor = pd.Categorical(value)
        codes = factor.codes.astype(np.int32) + 1
        return "factor", {
            "codes": pd.arrays.IntegerArray(codes, codes == 0),
            "levels": _as_text(factor.categories),
            "values": factor.categories if factor.categories.dtype.kind in "biuf" else None,
            "ordered": bool(factor.ordered),
        }
    if sparse.issparse(value):
        matrix = value.tocsc()
        return "sparse", {
            "values": matrix.data.astype(float, copy=False),
            "rows": matrix.indices,
            "starts": matrix.indptr,
            "shape": matrix.shape,
        }
    return objects.describe(value)


def _frame_fields(frame: pd.DataFrame) -> dict[str, Any]:
    """Row labels become row names; a named index that cannot is kept as columns."""
    positional = frame.index.name is None and frame.index.dtype.kind == "i"
    if frame.index.nlevels > 1 or not (positional or frame.index.is_unique):
        frame, positional = frame.reset_index(), True
    return {
        "names": _as_text(frame.columns),
        "columns": [column for _, column in frame.items()],
        "index": None if positional else _as_text(frame.index),
        "rows": len(frame),
        "attrs": frame.attrs,
    }


def _as_text(labels: pd.Index) -> pd.Index:
    """Labels as R prints them: the level 5.0 is "5"."""
    if labels.dtype.kind == "f":
        return pd.Index([np.format_float_positional(label, trim="-") for label in labels])
    return labels.astype(str)


def _alike(items: list[Any] | tuple[Any, ...]) -> bool:
    kind = infer_dtype(items, skipna=False)
    return kind == "string" or kind in _R_MODES


def _list(items: list[Any] | tuple[Any, ...]) -> dict[str, Any]:
    """Lists of texts, such as thousands of gene sets, cross as one vector that R splits."""
    if items and all(isinstance(item, list) and item for item in items):
        texts = list(chain.from_iterable(items))
        if infer_dtype(texts, skipna=False) == "string":
            fields = {"texts": _texts(texts), "sizes": encode(list(map(len, items)))}
            return {"type": "object", "kind": "groups", "fields": fields}
    return {"type": "list", "items": [encode(item) for item in items]}


def _vector(values: Any) -> dict[str, Any]:
    shape = values.shape
    flat = values.ravel(order="F") if isinstance(values, np.ndarray) else values
    mode = _R_MODES.get(infer_dtype(flat, skipna=True))
    if mode is None:
        return {**_texts(flat), "shape": _bytes(np.array(shape, dtype=float))}
    missing = np.asarray(pd.isna(flat))
    if not isinstance(flat, np.ndarray) or flat.dtype == object:
        flat = pd.Series(flat).to_numpy(dtype=float, na_value=np.nan)
    if mode == "integer" and max(_extent(flat, missing)) > _R_INTEGER_MAX:
        mode = "double"
    if mode != "double" and missing.any():
        flat = np.where(missing, 0, flat)
    node = {
        "type": mode,
        "data": _bytes(flat.astype(float if mode == "double" else np.int32, copy=False)),
        "shape": _bytes(np.array(shape, dtype=float)),
    }
    return {**node, "missing": _bytes(missing)} if missing.any() else node


def _extent(values: np.ndarray, missing: np.ndarray) -> tuple[float, float]:
    present = values[~missing] if missing.any() else values
    return -float(present.min(initial=0)), float(present.max(initial=0))


def _texts(values: Any) -> dict[str, Any]:
    texts = [*map(str, values), ""]
    text = "\0".join(texts)
    if text.count("\0") > len(values):  # R's strings cannot hold that character
        text = "\0".join([each.replace("\0", "") for each in texts])
    return {
        "type": "character",
        "data": bytearray(text.encode(errors="backslashreplace")),
        "shape": _bytes(np.array([len(values)], dtype=float)),
        "missing": _bytes(pd.Series(values, dtype=object).isna().to_numpy()),
    }


def _bytes(array: np.ndarray) -> bytearray:
    return bytearray(np.ascontiguousarray(array).data)
