"""One column of a sample table: its levels, their order, and their places in time."""

import re

import numpy as np
import pandas as pd
from natsort import index_natsorted

from factorome.model.errors import InputError, name_some
from factorome.model.mentions import Option

_NUMBER_IN_TEXT = r"^(\D*?)((?:(?<![\w])-)?\d+(?:\.\d+)?)(\D*)$"
_QUANTITY = re.compile(
    r"(?<![a-z])(age|time|timepoint|tp|zt|ct|sec|second|min|minute|h|hr|hour|day|week|month|year"
    r"|[hd]p[if]|dose|dosage|conc|concentration|temp|temperature|ph|weight|mass|height|length|size"
    r"|bmi|rin|pmi|score|count|depth|reads|percent|pct|n(?=[ ._]))s?(?![a-z])"
)
_LABEL = re.compile(
    r"(?<![a-z])(id|batch|run|lane|plate|chip|slide|flowcell|pool|site|group|cluster|rep|replicate"
    r"|subject|donor|patient|individual|mouse|animal|litter|cage|species|type"
    r"|leiden|louvain)(?![a-z])"
)
_FEW_LEVELS = 12


def ordered_levels(values: pd.Series) -> pd.Index:
    """The levels in use: in a factor's own order, else by value, else in natural order."""
    return level_codes(values)[0]


def sample_column(samples: pd.DataFrame, name: str, role: str) -> pd.Series:
    """A column of the sample table with a value for every sample. ``role`` names the option."""
    if name not in samples.columns:
        raise InputError(
            f"{Option(role)} names {name!r}, which is not a column of the sample table. Its "
            f"columns: {name_some(samples.columns, 30) or 'none'}."
        )
    column = samples[name]
    if pd.isna(column.array).any():
        raise InputError(
            f"{name!r} is missing for samples {name_some(samples.index[column.isna()])}. "
            "Fill it in, or leave those samples out."
        )
    return column


def level_codes(column: pd.Series) -> tuple[pd.Index, np.ndarray]:
    """The ordered levels of a column, and each sample's position among them; -1 if missing."""
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "iu":  # none can be missing
        numbers, codes = np.unique(column.to_numpy(), return_inverse=True)
        return pd.Index(numbers, name=column.name), codes
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes, levels = column.array.codes, column.dtype.categories
        order = np.flatnonzero(np.bincount(codes[codes >= 0], minlength=len(levels)))
    else:
        codes, levels = pd.factorize(column)
        levels = levels.infer_objects()
        numbers = pd.to_numeric(levels, errors="coerce")
        order = (
            np.array(index_natsorted(levels, key=str), np.int64)
            if numbers.hasnans
            else np.argsort(numbers, kind="stable")
        )
    places = np.full(len(levels) + 1, -1)
    places[order] = np.arange(len(order))
    return levels[order].rename(column.name), places[codes]


def coordinates_of(levels: pd.Index) -> np.ndarray:
    """Each level's place in time. Dates count days, and text such as ``6h`` stands at its number.

    Other text stands in order.
    """
    plain = pd.Index(levels.to_numpy())
    if plain.dtype.kind in "iuf":
        return plain.to_numpy(float)
    if plain.dtype.kind in "mM":
        return ((plain - plain.min()) / pd.Timedelta(days=1)).to_numpy(float)
    parts = plain.astype(str).str.extract(_NUMBER_IN_TEXT)
    places = parts[1].astype(float)
    if places.hasnans or not places.is_unique or (parts[[0, 2]].nunique() > 1).any():
        return np.arange(len(plain), dtype=float)
    return places.to_numpy()


def is_fixed_by(values: np.ndarray, codes: np.ndarray) -> bool:
    """Whether samples with the same code always have the same value."""
    value_of = np.empty(codes.max() + 1, values.dtype)
    value_of[codes] = values
    return bool((value_of[codes] == values).all())


def is_quantity(column: pd.Series) -> bool:
    """Whether a column measures something, as an age does, and does not label groups.

    Whole numbers that repeat are labels if they are few, like batch 1, 2, 3, or if the column is
    named as a label. They are a quantity if it is named as one. Dates that repeat are labels.
    """
    values = column.dropna().infer_objects()
    kind = values.dtype.kind
    if kind not in "iufmM":
        return False
    distinct = values.nunique()
    repeated = 2 * distinct <= len(values) + 1
    if kind in "mM":
        return kind == "m" or not repeated
    if (values.to_numpy(float) != np.floor(values.to_numpy(float))).any():
        return True
    words = re.sub(r"(?<=[a-z])(?=[A-Z][a-z]|ID)", " ", str(column.name)).lower()
    if _QUANTITY.search(words):  # as in mouse_age
        return True
    if _LABEL.search(words):
        return distinct == len(values)
    return not repeated or distinct > _FEW_LEVELS
