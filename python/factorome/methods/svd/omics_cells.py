"""Read the views of a multi-omics fit, and match their cells by name."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from factorome.methods.svd import views as several
from factorome.methods.svd.omics import View, choose_scaling, scale_view, settle_kind, survey
from factorome.model.errors import InputError, name_some, warn
from factorome.model.expression import Expression, dropped_table
from factorome.model.mentions import Function, Option

_FEWEST_CELLS = 3


def read_omics(views: Any, layer: Any, mask_var: Any) -> tuple[dict[str, Expression], pd.DataFrame]:
    """The views, and a MuData's own cell table without its copies of the views' columns."""
    table = pd.DataFrame()
    if hasattr(views, "mod") and isinstance(views.mod, Mapping):
        copies = [f"{name}:{column}" for name, view in views.mod.items() for column in view.obs]
        table = views.obs.drop(columns=copies, errors="ignore")
        views = views.mod
    if not isinstance(views, Mapping) or len(views) < 2:
        raise InputError(
            f"{Option('views')} must be a MuData, or a mapping of two or more names to data sets, "
            f'such as {{"rna": a, "atac": b}}. For a single view, use {Function("pca")}.'
        )
    return several.read_views(views, layer, mask_var), table


def with_columns(samples: pd.DataFrame, table: pd.DataFrame) -> pd.DataFrame:
    """Add the columns of another cell table that are new."""
    new = table.loc[~table.index.duplicated(), ~table.columns.isin(samples.columns)]
    return samples.join(new) if new.shape[1] else samples


def matched_views(
    expressions: dict[str, Expression], kinds: Any, preprocess: Any
) -> tuple[dict[str, View], dict[str, str], pd.DataFrame, pd.DataFrame]:
    """The scaled views of the shared cells, their kinds, the cell table and the cells left out."""
    kinds = several.per_view(kinds, expressions, "kinds")
    options = several.per_view(preprocess, expressions, "preprocess", "auto")
    surveys, scalings, measured = {}, {}, {}
    for name, expression in expressions.items():
        with several.naming(name):
            seen = surveys[name] = survey(expression)
            if not seen.observed.any():
                raise InputError("Every cell is empty: all values are missing.")
            as_given = options[name] is None and kinds[name] is None
            kinds[name] = (
                "as given" if as_given else settle_kind(name, kinds[name], expression, seen)
            )
        own = isinstance(preprocess, Mapping)
        scalings[name] = choose_scaling(kinds[name], options[name], own=own)
        counts = seen.observed if scalings[name] == "methylation" else seen.non_zero
        measured[name] = expression.samples.index[counts > 0]
    cells, left_out = _shared_cells(expressions, measured)
    samples, scaled = pd.DataFrame(index=cells), {}
    for name, expression in expressions.items():
        samples = with_columns(samples, expression.samples)
        part = several.some_samples(expression, expression.samples.index.isin(cells))
        with several.naming(name):
            scaled[name] = scale_view(name, part, surveys[name], scalings[name])
    return scaled, kinds, samples, left_out


def _shared_cells(
    expressions: dict[str, Expression], measured: dict[str, pd.Index]
) -> tuple[pd.Index, pd.DataFrame]:
    first, *others = (expression.samples.index for expression in expressions.values())
    everyone = first.append(others).unique()
    lacking = pd.DataFrame({name: ~everyone.isin(cells) for name, cells in measured.items()})
    out = lacking.any(axis=1).to_numpy()
    if np.count_nonzero(~out) < _FEWEST_CELLS:
        examples = "; ".join(f"{name} has {name_some(c[:3])}" for name, c in measured.items())
        raise InputError(
            f"The views share {np.count_nonzero(~out)} cells, and {_FEWEST_CELLS} or more are "
            f"needed. Cells are matched by name: {examples}."
        )
    if out.mean() > 0.5:
        warn(
            f"Only {np.count_nonzero(~out):,} of {len(out):,} cells are in every view. The rest "
            "are listed in the table 'dropped'; check that the views name their cells alike."
        )
    views = np.array(list(measured))
    reasons = [
        f"absent or empty in a view: {', '.join(views[row])}" for row in lacking[out].to_numpy()
    ]
    return everyone[~out], dropped_table("sample", everyone[out], reasons)
