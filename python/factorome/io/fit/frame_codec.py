"""Data frames as a JSON description and plain arrays, so that they come back exactly.

AnnData's own encoding changes text to categories, refuses dates and mixed columns, and reads a
slash in a name as a path. docs/file-format.md specifies this one.
"""

import datetime as dt
import json
from collections.abc import Callable, Mapping
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from factorome.model.errors import warn

Spec = dict[str, Any]

# Values that JSON lacks are written as {tag: text}. A subclass stands before its base.
_TEXT_FORMS: dict[str, tuple[type, Callable[[str], Any]]] = {
    "NA": (type(pd.NA), lambda _: pd.NA),
    "NaT": (type(pd.NaT), lambda _: pd.NaT),
    "timestamp": (pd.Timestamp, pd.Timestamp),
    "timedelta": (pd.Timedelta, pd.Timedelta),
    "datetime": (dt.datetime, dt.datetime.fromisoformat),
    "date": (dt.date, dt.date.fromisoformat),
    "time": (dt.time, dt.time.fromisoformat),
    "decimal": (Decimal, Decimal),
    "period": (pd.Period, str),  # the column's dtype parses it
}


class FrameWriter:
    """Describes frames, and gathers the arrays that the descriptions name."""

    def __init__(self) -> None:
        self.arrays: dict[str, np.ndarray] = {}

    def frame(self, frame: pd.DataFrame) -> Spec:
        """Describe a frame column by column."""
        return self.axes(frame) | {"values": [self._vector(c) for _, c in frame.items()]}

    def axes(self, frame: pd.DataFrame) -> Spec:
        """Describe a frame's labels alone."""
        return {"index": self._index(frame.index), "columns": self._index(frame.columns)}

    def _index(self, index: pd.Index) -> Spec:
        if isinstance(index, pd.RangeIndex):
            return {"names": [_pack(index.name)], "range": [index.start, index.stop, index.step]}
        levels = [self._vector(index.get_level_values(i)) for i in range(index.nlevels)]
        return {"names": [_pack(name) for name in index.names], "levels": levels}

    def _vector(self, values: pd.Series | pd.Index) -> Spec:
        dtype = values.dtype
        if isinstance(dtype, pd.CategoricalDtype):
            return {
                "dtype": "category",
                "array": self._keep(values.array.codes),
                "categories": self._index(dtype.categories),
                "ordered": bool(dtype.ordered),
            }
        if isinstance(dtype, np.dtype) and dtype.kind in "biufcmM":
            array = values.to_numpy()
            stored = array.view(np.int64) if dtype.kind in "mM" else array
            return {"dtype": str(dtype), "array": self._keep(stored)}
        items = [v if type(v) is str else _pack(v) for v in values.tolist()]
        text = np.frombuffer(json.dumps(items).encode("ascii"), np.uint8)
        return {"dtype": str(dtype), "json": self._keep(text)}

    def _keep(self, array: np.ndarray) -> str:
        key = str(len(self.arrays))
        self.arrays[key] = np.ascontiguousarray(array)
        return key


def read_frame(spec: Spec, arrays: Mapping[str, Any], values: Any = None) -> pd.DataFrame:
    """Rebuild a frame. One described by its labels alone takes ``values``, a matrix."""
    index, columns = _read_index(spec["index"], arrays), _read_index(spec["columns"], arrays)
    if "values" not in spec:
        return pd.DataFrame(values[()], index, columns, copy=False)
    vectors = {i: _read_vector(column, arrays) for i, column in enumerate(spec["values"])}
    frame = pd.DataFrame(vectors, pd.RangeIndex(len(index)))
    frame.index, frame.columns = index, columns
    return frame


def _read_index(spec: Spec, arrays: Mapping[str, Any]) -> pd.Index:
    names = [_unpack(name) for name in spec["names"]]
    if "range" in spec:
        return pd.RangeIndex(*spec["range"], name=names[0])
    vectors = [_read_vector(level, arrays) for level in spec["levels"]]
    levels = [pd.Index(vector, dtype=vector.dtype, tupleize_cols=False) for vector in vectors]
    if len(levels) > 1:
        return pd.MultiIndex.from_arrays(levels, names=names)
    return levels[0].rename(names[0])


def _read_vector(spec: Spec, arrays: Mapping[str, Any]) -> pd.Series:
    if "json" in spec:
        items = json.loads(arrays[spec["json"]][()].tobytes())
        values = pd.Series([v if type(v) is str else _unpack(v) for v in items], dtype=object)
        text = spec["dtype"] == "str"  # pandas 3's default text type, which pandas 2 spells out
        return values.astype(pd.StringDtype(na_value=np.nan) if text else spec["dtype"])
    array = arrays[spec["array"]][()]
    if spec["dtype"] == "category":
        categories = _read_index(spec["categories"], arrays)
        return pd.Series(pd.Categorical.from_codes(array, categories, spec["ordered"]))
    return pd.Series(array.astype(spec["dtype"], copy=False))


def _pack(value: Any) -> Any:
    if isinstance(value, np.number | np.bool_ | np.str_ | np.ndarray):
        value = value.tolist()
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, list):
        return [_pack(item) for item in value]
    if isinstance(value, tuple):
        return {"tuple": _pack(list(value))}
    if isinstance(value, pd.Interval):
        return {"interval": _pack([value.left, value.right, value.closed])}
    for tag, (kind, _) in _TEXT_FORMS.items():
        if isinstance(value, kind):
            return {tag: str(value)}
    warn(f"Annotations of type {type(value).__name__} are saved as text.")
    return str(value)


def _unpack(value: Any) -> Any:
    if isinstance(value, list):
        return [_unpack(item) for item in value]
    if not isinstance(value, dict):
        return value
    [(tag, content)] = value.items()
    if tag == "tuple":
        return tuple(_unpack(content))
    if tag == "interval":
        return pd.Interval(*_unpack(content))
    return _TEXT_FORMS[tag][1](content)
