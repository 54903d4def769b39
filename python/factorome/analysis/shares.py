"""How each component is shared among groups of samples, such as species."""

import numpy as np
import pandas as pd

from factorome.model.columns import level_codes
from factorome.model.factorization import factor_names

_PRESENT = 0.25  # of an even share


def group_shares(energy: np.ndarray, groups: pd.Series) -> pd.DataFrame:
    """Each factor's share in each group, from factors x samples sums of squares.

    Shares compare means over samples, so a group does not gain by being larger. The ``pattern`` is
    ``conserved`` where every group has at least a quarter of an even share, ``specific to ...``
    where one has, and ``shared by ...`` otherwise.
    """
    levels, codes = level_codes(groups)
    names = np.array([str(level) for level in levels], dtype=object)
    means = energy @ np.eye(len(levels))[codes] / np.bincount(codes)
    shares = means / np.maximum(means.sum(axis=1, keepdims=True), 1e-300)
    patterns = [_pattern(list(names[row >= _PRESENT / len(names)]), len(names)) for row in shares]
    return pd.DataFrame(
        {
            "factor": factor_names(len(shares)).repeat(len(names)),
            "group": pd.Index(np.tile(names, len(shares)), dtype=str),
            "share": shares.ravel(),
            "pattern": pd.Index(patterns, dtype=str).repeat(len(names)),
        }
    )


def _pattern(present: list[str], groups: int) -> str:
    if len(present) == groups:
        return "conserved"
    return f"specific to {present[0]}" if len(present) == 1 else f"shared by {', '.join(present)}"
