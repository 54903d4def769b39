"""Keep with the data how they were read and what was left out, so that a fit can report it."""

from typing import Any

import pandas as pd

from factorome.model.expression import DROPPED_KEY, dropped_table, join_dropped

READING_KEY = "factorome_read"


def dropped_of(data: Any) -> pd.DataFrame:
    """What has been left out of an AnnData or MuData so far."""
    listed = data.uns.get(DROPPED_KEY)
    return dropped_table() if listed is None else pd.DataFrame(listed).astype(str)


def record_dropped(data: Any, *tables: pd.DataFrame) -> None:
    """Add to the list, in place."""
    data.uns[DROPPED_KEY] = join_dropped([dropped_of(data), *tables])


def record_reading(data: Any, how: str) -> None:
    """Note what a file was taken for, in words that can follow "Read it as"."""
    data.uns[READING_KEY] = how
