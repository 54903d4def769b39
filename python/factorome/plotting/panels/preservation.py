"""Which factors hold in other data."""

from typing import Any

import numpy as np
import pandas as pd

from factorome.analysis import preservation as analysis
from factorome.model.errors import InputError
from factorome.model.factorization import Factorization
from factorome.model.mentions import Option
from factorome.plotting.panels.colours import GREY, PLAIN
from factorome.plotting.panels.panel import Axis, Key, Panel, message, named_rows, rows_height
from factorome.plotting.panels.results import table_of


def preservation(
    fit: Factorization | pd.DataFrame,
    data: Any = None,
    *,
    gene_symbols: str | None = None,
    layer: str | None = None,
) -> Panel:
    """How closely each factor's genes move together in other data, against random genes.

    A stroke runs from what random genes give to what the factor's genes do.

    Parameters
    ----------
    fit
        The result of ``preservation``, or a fit.
    data, gene_symbols, layer
        For a fit, the other data and the options of ``preservation``.

    Examples
    --------
    >>> import factorome as fo
    >>> data = fo.datasets.simulate(n_genes=300, n_species=2, n_colonies=6)
    >>> first = (data.obs["species"] == "sp1").to_numpy()
    >>> ax = fo.pl.preservation(fo.programmes(data[first]), data[~first])
    """
    if isinstance(fit, Factorization) and data is None:
        raise InputError(f"Preservation is tested in other data: give them as {Option('data')}.")
    needed = ["factor", "preserved", "coherence", "expected"]
    options = {"data": data, "gene_symbols": gene_symbols, "layer": layer}
    table = table_of(fit, analysis.preservation, needed, **options).dropna(subset="coherence")
    if not len(table):
        return message("No factor has genes that could be tested in these data.")
    table = table.sort_values(["preserved", "coherence"], ascending=False, ignore_index=True)
    rows, groups = -np.arange(len(table), dtype=float), ["preserved", "not preserved"]
    points = table.assign(x=table["coherence"], y=rows, group=np.where(table["preserved"], *groups))
    strokes = {"x": table["expected"], "xend": table["coherence"], "y": rows, "yend": rows}
    return Panel(
        {
            "rules": pd.DataFrame({"x": [0.0], "y": np.nan}),
            "segments": pd.DataFrame(strokes),
            "points": points,
        },
        f"Preserved: {table['preserved'].sum()} of {len(table)} tested",
        "strokes start at what random genes give",
        Axis("mean correlation between the genes"),
        named_rows(table["factor"]),
        Key("", [PLAIN, GREY], groups),
        (3.0, rows_height(len(table))),
        6.0,
    )
