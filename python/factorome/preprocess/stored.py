"""Read the arrays of a fit's preprocessing table, without loading the code that applies them."""

import numpy as np
import pandas as pd


def stored_rows(state: pd.DataFrame, name: str) -> np.ndarray:
    """The columns ``name_0``, ``name_1``, ... as the rows of an array over all the genes."""
    return np.asarray(state.filter(regex=rf"^{name}_\d+$").to_numpy(float).T)


def stored_spread(state: pd.DataFrame) -> np.ndarray | None:
    """What each fitted gene was divided by, or None if genes were not scaled."""
    rows = stored_rows(state, "spread")
    return rows[0, np.flatnonzero(state["used"])] if len(rows) else None
