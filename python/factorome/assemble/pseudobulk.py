"""Combine single cells into one profile for each donor and cell type."""

import logging
from collections.abc import Sequence
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from factorome.io.losses import record_dropped
from factorome.io.tables.values import annotated
from factorome.model.columns import level_codes
from factorome.model.errors import InputError, name_some, warn, whole_number
from factorome.model.expression import NORMALIZED_KEY, Expression, as_expression, dropped_table
from factorome.model.limits import require_memory
from factorome.model.mentions import Option, Setting
from factorome.model.value_scale import refuse_mixed_scales
from factorome.numerics.matrix.group_sums import group_sums
from factorome.numerics.parallel.progress import one_bar
from factorome.preprocess.given_sizes import GIVEN

if TYPE_CHECKING:
    from anndata import AnnData

logger = logging.getLogger(__name__)


@one_bar("Pseudobulk")
def pseudobulk(
    data: Any,
    by: str | Sequence[str],
    *,
    layer: str | None = None,
    min_cells: int = 10,
    how: str = "auto",
) -> "AnnData":
    """Combine the cells of each group, such as a donor's cells of one type, into one sample.

    The values are read once, a block of cells at a time, so they may be on disk.

    Parameters
    ----------
    data
        An AnnData of cells x genes: dense or sparse, in memory, backed or Dask-backed.
    by
        Columns of the cell table, the donor first: ``["donor", "cell_type"]``.
    layer
        The layer to use instead of ``X``.
    min_cells
        A group with fewer cells is absent from the result, and is listed. Its donor keeps its
        other groups. If a donor would be left with none, the call is refused.
    how
        ``"sum"`` or ``"mean"``. ``"auto"`` sums counts and averages normalised values. A mean
        skips NaN; a sum that would include one is NaN.

    Returns
    -------
    AnnData
        Groups x genes, dense. ``obs`` has the columns ``by``, ``n_cells``, and every column that
        is constant within each group. ``uns["factorome_dropped"]`` lists what was left out.

    Examples
    --------
    >>> import factorome as fo
    >>> data = fo.datasets.simulate(n_genes=50)
    >>> fo.pseudobulk(data, ["colony"], min_cells=1).shape
    (30, 50)
    """
    if how not in ("auto", "sum", "mean"):
        raise InputError(f"{Option('how')} must be 'auto', 'sum' or 'mean', not {how!r}.")
    min_cells = whole_number(min_cells, "min_cells")
    expression, cells = _values_and_cells(data, layer)
    by = _checked_columns(by, cells)
    if how == "auto" and not expression.normalized:
        refuse_mixed_scales(expression.values, cells.index, f"{Setting('how')}")

    codes, unlabelled = _group_codes(cells, by)
    members = np.flatnonzero(codes >= 0)
    sizes = np.bincount(codes[members])
    example = np.empty(len(sizes), dtype=np.intp)
    example[codes[members]] = members
    groups = cells.iloc[example][by].set_axis(_group_names(cells.iloc[example][by]))
    kept = sizes >= min_cells
    _check_levels(groups, sizes, min_cells)

    # Cells that are left out go to one more group, which is not returned.
    places = np.append(np.where(kept, np.cumsum(kept) - 1, kept.sum()), kept.sum())[codes]
    values, how = _combine(expression, places, sizes[kept], how)
    # The cells' size factors are not those of their sums.
    constant = _constant_columns(
        cells.drop(columns=by).drop(columns=GIVEN, errors="ignore"), places, example[kept]
    )
    table = cells.iloc[example[kept]][by + constant].set_axis(groups.index[kept])
    result = annotated(values, _tidied(table, by, sizes[kept]), expression.genes, "the groups")
    result.uns["factorome_pseudobulk"] = {"by": by, "how": how, "min_cells": min_cells}
    if expression.normalized:
        result.uns[NORMALIZED_KEY] = expression.normalized
    thin = [f"too few cells: {size} of the {min_cells} needed" for size in sizes[~kept]]
    record_dropped(
        result, expression.dropped, unlabelled, dropped_table("sample", groups.index[~kept], thin)
    )
    logger.info("Took the %s of %d groups of cells; %d had too few.", how, kept.sum(), len(thin))
    return result


def _values_and_cells(data: Any, layer: str | None) -> tuple[Expression, pd.DataFrame]:
    """Cells' names are not checked: they play no part, and barcodes recur between donors."""
    if not hasattr(data, "layers") or hasattr(data, "mod"):
        expression = as_expression(data, layer=layer)
        return expression, expression.samples
    cells = data.obs.to_memory() if hasattr(data.obs, "to_memory") else data.obs
    slots = {slot: getattr(data, slot) for slot in ("X", "layers", "var", "uns", "raw")}
    expression = as_expression(SimpleNamespace(obs=cells[:1], **slots), layer=layer)
    return expression, cells


def _checked_columns(by: str | Sequence[str], cells: pd.DataFrame) -> list[str]:
    names = [by] if isinstance(by, str) else list(by)
    if not names or len(set(names)) < len(names) or not set(names) <= set(cells.columns):
        raise InputError(
            f"{Option('by')} must name different columns of the cell table, not {names}. Its "
            f"columns: {name_some(cells.columns, 30) or 'none'}."
        )
    return names


def _group_codes(cells: pd.DataFrame, by: list[str]) -> tuple[np.ndarray, pd.DataFrame]:
    """Number the groups in the order of their levels; -1 marks a cell that lacks a label."""
    labelled = cells[by].notna().all(axis="columns").to_numpy()
    if not labelled.any():
        raise InputError(f"No cell has a value for {' and '.join(by)}. Annotate the cells first.")
    codes = np.zeros(labelled.sum(), dtype=np.int64)
    for name in by:
        labels, distinct = pd.factorize(cells[name][labelled])
        levels, order = level_codes(pd.Series(distinct))
        codes, _ = pd.factorize(codes * len(levels) + order[labels], sort=True)
    lacking = " or ".join(name for name in by if cells[name].hasnans)
    counted = [f"{(~labelled).sum():,} cells"] if lacking else []
    if lacking:
        warn(f"{counted[0]} have no {lacking}, and are left out.")
    everywhere = np.full(len(cells), -1)
    everywhere[labelled] = codes
    return everywhere, dropped_table("cells", counted, f"no {lacking}")


def _group_names(groups: pd.DataFrame) -> pd.Index:
    from anndata.utils import make_index_unique

    names = ["_".join(map(str, levels)) for levels in groups.itertuples(index=False)]
    return make_index_unique(pd.Index(names, dtype=object))


def _check_levels(groups: pd.DataFrame, sizes: np.ndarray, min_cells: int) -> None:
    """Refuse to lose a donor, and warn of any other level that is left with no group."""
    for position, (name, levels) in enumerate(groups.items()):
        largest = pd.Series(sizes).groupby(levels.to_numpy(), sort=False).max()
        lost = largest[largest < min_cells]
        if not len(lost):
            continue
        fault = f"No group of {name} {name_some(lost.index)} has {min_cells} cells or more"
        if position == 0:
            raise InputError(
                f"{fault}, so it would be lost. Give {Setting('min_cells', lost.min())} to keep "
                f"every {name}, or remove those cells first."
            )
        warn(f"{fault}, so it is absent from the result. Lower {Option('min_cells')} to keep it.")


def _combine(
    expression: Expression, places: np.ndarray, sizes: np.ndarray, how: str
) -> tuple[np.ndarray, str]:
    genes = expression.genes.index
    require_memory(
        32 * (len(sizes) + 1) * len(genes),
        f"Combining {len(genes):,} genes in {len(sizes):,} groups of cells",
        "Group by fewer or coarser columns, raise min_cells, or keep fewer genes.",
    )
    summary = group_sums(expression.values, places)
    total, missing = summary.total[: len(sizes)], summary.missing[: len(sizes)]
    if len(infinite := genes[~np.isfinite(total).all(axis=0)]):
        raise InputError(f"Genes {name_some(infinite)} have infinite values. Correct them first.")
    if how == "auto":
        how = "sum" if expression.linear else "mean"
    if how == "sum":
        return (np.where(missing > 0, np.nan, total) if missing.any() else total), how
    with np.errstate(invalid="ignore"):
        return total / (sizes[:, None] - missing), how


def _constant_columns(cells: pd.DataFrame, places: np.ndarray, example: np.ndarray) -> list[str]:
    """The columns in which every cell agrees with one example cell of its group."""
    members = np.flatnonzero(places < len(example))
    partners = example[places[members]]

    def agree(column: pd.Series, count: int | None) -> bool:
        own, others = (column.iloc[rows[:count]] for rows in (members, partners))
        return bool(own.reset_index(drop=True).equals(others.reset_index(drop=True)))

    return [name for name, column in cells.items() if agree(column, 1000) and agree(column, None)]


def _tidied(table: pd.DataFrame, by: list[str], sizes: np.ndarray) -> pd.DataFrame:
    for name, column in table.select_dtypes("category").items():
        table[name] = column.cat.remove_unused_categories()
    table["group_size" if "n_cells" in by else "n_cells"] = sizes
    return table
