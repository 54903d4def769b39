"""The report's section on which factors hold in other data."""

from typing import Any

import pandas as pd

from factorome.analysis.preservation import LEAST_FOLLOWING, LEVEL, preservation
from factorome.model.errors import InputError
from factorome.model.factorization import Factorization
from factorome.model.mentions import Option
from factorome.plotting.panels import preservation as panels
from factorome.reporting.figures import as_figure, packed_csv


def replication_section(fit: Factorization, given: Any) -> dict[str, Any] | None:
    """``given`` is the table of ``preservation``, or the other data."""
    if given is None or not fit.rank:
        return None
    is_table = isinstance(given, pd.DataFrame) and "preserved" in given
    table = given if is_table else preservation(fit, given)
    if not table["factor"].isin(fit.factors.index).all():
        raise InputError(f"The table in {Option('preservation')} is not of this fit's factors.")
    tested = table.dropna(subset="pvalue")
    return {
        "rows": tested.to_dict("records"),
        "preserved": int(tested["preserved"].sum()),
        "figure": as_figure(panels.preservation(table)),
        "csv": packed_csv(table),
        "level": LEVEL,
        "following": LEAST_FOLLOWING,
    }
