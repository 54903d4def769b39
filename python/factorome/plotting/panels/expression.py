"""The expression of each factor's genes, as a heatmap."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from factorome.analysis.projection import fitted_layer, named_as_in, prepared_as_in
from factorome.model.columns import level_codes
from factorome.model.errors import InputError, name_some, whole_number
from factorome.model.expression import Expression, as_expression
from factorome.model.factorization import Factorization
from factorome.model.grid import as_tensor_input
from factorome.model.mentions import Option
from factorome.numerics.matrix.blocks import Block, BlockMatrix
from factorome.plotting.panels import annotations
from factorome.plotting.panels.colours import AMOUNT, MISSING, SIGNED, is_number
from factorome.plotting.panels.genes import gene_labels, strongest
from factorome.plotting.panels.panel import (
    MOST_NAMES,
    Axis,
    Key,
    Panel,
    apart,
    checked_fit,
    message,
    named_columns,
    named_rows,
    no_factors,
    rows_height,
    shorten,
    some_factors,
)
from factorome.plotting.panels.strips import strips
from factorome.preprocess.prepare import Preprocess, prepare

_MOST_SAMPLES = 5000
_MOST_COLUMNS = 300
_MOST_GROUPS = 20
_MOST_NAMED_SAMPLES = 30
_Z_LIMIT = 3.0


@dataclass(frozen=True)
class GeneValues:
    """Samples x genes, labelled by their rows in the fit, and the genes chosen for each factor."""

    table: pd.DataFrame
    chosen: Mapping[str, np.ndarray]
    raw: bool
    note: str


def heatmap(
    fit: Factorization,
    data: Any,
    factors: str | Iterable[str] | None = None,
    *,
    values: str = "zscore",
    by: str | None = None,
    annotate: str | Iterable[str] | None = None,
    top: int | None = None,
    view: str | None = None,
    layer: str | None = None,
    gene_symbols: str | None = None,
) -> Panel:
    """The expression of each factor's strongest genes, in every sample.

    Past 300 samples, neighbours are averaged; past 5,000, a seeded random 5,000 are drawn.

    Parameters
    ----------
    fit
        The result of any method.
    data
        The data that were fitted.
    factors
        Names such as ``"F1"``; all by default.
    values
        ``"zscore"`` standardises each gene after the fit's preprocessing; ``"raw"`` shows the
        values as given.
    by
        A column of the sample table to arrange the samples by. By default, the grouping that the
        first factor follows best. Within its groups, samples stand in order of time.
    annotate
        Columns of the sample table to show as coloured bars. By default ``by`` and time; an
        empty list gives none.
    top
        The number of genes of each factor. By default, as many as there is room for.
    view
        Which input of a fit of several; by default the first.
    layer
        The layer of ``data`` that was fitted.
    gene_symbols
        A column of the gene table to label genes with.

    Examples
    --------
    >>> import factorome as fo
    >>> flu = fo.datasets.influenza()
    >>> fit = fo.pca(flu, rank=4)
    >>> ax = fo.pl.heatmap(fit, flu, "F2", by="symptoms", annotate=["symptoms", "hour", "sex"])
    """
    if values not in ("zscore", "raw"):
        raise InputError(f'{Option("values")} must be "zscore" or "raw", not {values!r}.')
    if not checked_fit(fit).rank:
        return no_factors(fit)
    names = some_factors(fit, factors)
    each = int(np.clip(MOST_NAMES // len(names), 1, 25)) if top is None else top
    found = gene_values(fit, data, names, whole_number(each, "top"), values == "raw", view, layer)
    tested = annotations.quiet_associations(fit)
    return heatmap_panel(fit, found, names, tested, by, gene_symbols, annotate)


def gene_values(
    fit: Factorization,
    data: Any,
    factors: list[str],
    top: int,
    raw: bool = False,
    view: str | None = None,
    layer: str | None = None,
) -> GeneValues:
    """Read the strongest genes of these factors from the data, in one pass."""
    views = fit.view_rows()
    view = next(iter(views)) if view is None else view
    if view not in views:
        known = name_some(filter(None, views)) or "none"
        raise InputError(f"The fit has no view {view!r}. Its views: {known}.")
    expression = _expression(fit, data, view, layer or fit.transfer.layer)
    if fit.transfer:
        expression = named_as_in(fit, expression, fit.transfer.gene_symbols)
    chosen = {name: strongest(fit, name, views[view], top) for name in factors}
    rows = np.unique(np.concatenate(list(chosen.values())))
    genes = fit.gene_names[rows]
    _check_names(fit, expression, genes, view)
    matrix, known, samples = _matrix(fit, expression, raw)
    places = _sample_rows(fit, samples, view)
    kept = np.flatnonzero(places >= 0)
    if len(kept) > _MOST_SAMPLES:
        kept = np.sort(np.random.default_rng(0).choice(kept, _MOST_SAMPLES, replace=False))
    columns = known.get_indexer(genes)
    table = pd.DataFrame(_read(matrix, kept, columns), places[kept], rows)
    table.loc[:, columns < 0] = np.nan  # constant in these samples, or absent from them
    if not raw:
        table = (table - table.mean()) / table.std().replace(0, 1)
    counted = f"{len(kept):,} of " * (len(kept) < len(samples)) + f"{len(samples):,} samples"
    return GeneValues(table, chosen, raw, f"{view}: {counted}" if view else counted)


def _expression(fit: Factorization, data: Any, view: str, layer: Any) -> Expression:
    """The view's data, from any of the forms that the fitters take."""
    inputs = getattr(data, "mod", data)
    if isinstance(inputs, Mapping):
        if view not in inputs:
            needed = view or "one table"
            raise InputError(f"{Option('data')} holds {name_some(inputs)}; the fit needs {needed}.")
        data, layer = inputs[view], layer.get(view) if isinstance(layer, Mapping) else layer
    if fit.modes and getattr(data, "ndim", 2) > 2:
        return as_tensor_input(data, None)[0]
    if isinstance(data, pd.DataFrame):
        data = data.drop(columns=list(fit.modes), errors="ignore")
    return as_expression(data, layer=layer or fitted_layer(fit, data, view))


def _check_names(fit: Factorization, expression: Expression, genes: pd.Index, view: str) -> None:
    absent = genes[~genes.isin(expression.genes.index)]
    if len(absent) and not fit.transfer:
        raise InputError(
            f"The data lack the fit's genes {name_some(absent)}; theirs are named like "
            f"{name_some(expression.genes.index[:3])}. Pass the data that were fitted."
        )
    if (_sample_rows(fit, expression.samples.index, view) >= 0).sum() < 2:
        raise InputError(
            f"The fit's samples are named like {name_some(fit.samples.index[:3])}, the data's like "
            f"{name_some(expression.samples.index[:3])}. Pass the data that were fitted."
        )


def _sample_rows(fit: Factorization, samples: pd.Index, view: str) -> np.ndarray:
    """Each sample's row in the fit, or -1. Views with samples of their own may prefix them."""
    prefixed = fit.samples.index.get_indexer(f"{view}:" + samples)
    rows = np.where(prefixed >= 0, prefixed, fit.samples.index.get_indexer(samples))
    if fit.views.share == "genes":
        rows[(fit.samples["view"] != view).to_numpy()[rows]] = -1
    return rows


def _matrix(
    fit: Factorization, expression: Expression, raw: bool
) -> tuple[BlockMatrix, pd.Index, pd.Index]:
    if raw:
        return BlockMatrix.of(expression.values), expression.genes.index, expression.samples.index
    if not fit.projection.refusal:
        lacking = fit.samples.columns.difference(expression.samples.columns)
        annotated = replace(expression, samples=expression.samples.join(fit.samples[lacking]))
        ready = prepared_as_in(fit, annotated, rescale=fit.transfer.rescale)
    else:
        ready = prepare(expression, Preprocess(scale=None), scale=None, allow_missing=True)
    return ready.matrix, ready.genes.index, ready.samples.index


def _read(matrix: BlockMatrix, samples: np.ndarray, columns: np.ndarray) -> np.ndarray:
    parts = []
    for rows, (values, left, right) in matrix:
        inside = samples[(samples >= rows.start) & (samples < rows.stop)] - rows.start
        parts.append(Block(values[inside][:, columns], left[inside], right[:, columns]).to_dense())
    return np.concatenate(parts).astype(float)


def heatmap_panel(
    fit: Factorization,
    found: GeneValues,
    factors: list[str],
    tested: pd.DataFrame,
    by: str | None = None,
    gene_symbols: str | None = None,
    annotate: str | Iterable[str] | None = (),
) -> Panel:
    """A block of genes for each factor, against the samples in groups, under any bars."""
    blocks = [
        found.chosen[name][np.argsort(-fit.loadings[name].to_numpy()[found.chosen[name]])]
        for name in factors
    ]
    rows, sizes = np.concatenate(blocks), [len(block) for block in blocks]
    if not len(rows):
        return message(f"No gene of this view loads on {name_some(factors)}.")
    samples, courses = found.table.index.to_numpy(), annotations.time_columns(fit)
    if by is None:
        among = annotations.groupings(fit) or annotations.groupings(fit, _MOST_GROUPS)
        varied = fit.samples[among].iloc[samples].nunique() > 1
        among = [name for name in among if varied[name] and name not in courses]
        by = annotations.leading_covariate(tested, factors[0], among)
    order, column, axis, borders = _arrange(fit, samples, factors[0], by)
    grid = found.table[rows].groupby(column).mean().to_numpy().T
    genes, owners = gene_labels(fit, rows, gene_symbols), np.repeat(factors, sizes)
    y, x = np.divmod(np.arange(grid.size), grid.shape[1])
    key = _key(grid, found.raw)
    tiles = {"factor": owners[y], "gene": genes[y], "x": x * 1.0, "y": y * -1.0}
    tiles["value"] = np.clip(grid.ravel(), *(key.limits or ()))
    breaks = 0.5 - np.cumsum(sizes)[:-1] if max(sizes) > 1 else []
    strokes = [(place, 0.5, place, 0.5 - len(rows)) for place in borders]
    strokes += [(-0.5, place, grid.shape[1] - 0.5, place) for place in breaks]
    segments = pd.DataFrame(strokes, columns=["x", "y", "xend", "yend"], dtype=float)
    names = [
        shorten(gene, 28) + (f"  {owner}" if len(factors) > 1 else "")
        for gene, owner in zip(genes, owners, strict=True)
    ]
    panel = Panel(
        {"tiles": pd.DataFrame(tiles), "segments": segments},
        f"Top genes of {factors[0] if len(factors) == 1 else 'each factor'}",
        found.note + (", neighbours averaged" if grid.shape[1] < len(column) else ""),
        axis,
        named_rows(names),
        key,
        (6.0, 0.8 * rows_height(len(rows))),
    )
    if annotate is None:
        usual = dict.fromkeys([by, *courses[:1]])
        annotate = [name for name in usual if name and fit.samples[name].notna().any()]
    elif isinstance(annotate, str) or not isinstance(annotate, Iterable):
        annotate = [annotate]
    shown = [
        annotations.annotation(fit, name, "annotate").iloc[samples[order]] for name in annotate
    ]
    return _with_strips(panel, shown, column[order]) if shown else panel


def _with_strips(panel: Panel, shown: list[pd.Series], columns: np.ndarray) -> Panel:
    """Add a bar for each annotation. Samples that are averaged into a column share its width."""
    place = pd.Series(columns).groupby(columns).cumcount().to_numpy()
    edges = np.r_[columns + place / np.bincount(columns)[columns], columns[-1] + 1] - 0.5
    table, key = strips(shown, edges)
    rows = panel.y
    ticks, labels, span = rows.ticks or [], rows.labels or [], rows.limits or (0.0, 1.0)
    # Where not every gene is named, a bar is as high as the rows between two names.
    step = -ticks[1] if len(ticks) > 1 else 1.0
    table = table.assign(y=0.5 + step * (table["y"] - 0.5), height=0.9 * step)
    bars = table.drop_duplicates("y")
    limits = (span[0], bars["y"].max() + step / 2)
    return replace(
        panel,
        layers={**panel.layers, "strips": table},
        y=Axis("", [*bars["y"], *ticks], [*bars["column"], *labels], limits),
        size=(panel.size[0], panel.size[1] * np.ptp(limits) / np.ptp(span)),
        strip_key=key,
    )


def _key(grid: np.ndarray, raw: bool) -> Key:
    if not raw:
        return Key("z-score", SIGNED, limits=(-_Z_LIMIT, _Z_LIMIT))
    finite = grid[np.isfinite(grid)]
    low, high = (float(finite.min()), float(finite.max())) if finite.size else (0.0, 1.0)
    return Key("value", AMOUNT, limits=(low, high if high > low else low + 1))


def _arrange(
    fit: Factorization, samples: np.ndarray, factor: str, by: str | None
) -> tuple[np.ndarray, np.ndarray, Axis, np.ndarray]:
    """The samples' order, each one's column, the axis, and the borders between groups."""
    inner = [name for name in (*annotations.time_columns(fit), *fit.modes) if name != by]
    keys = [level_codes(fit.samples[name])[1][samples] for name in inner]
    keys.append(fit.scores[factor].to_numpy()[samples])
    names, group = [""], np.zeros(len(samples), int)
    if by is not None:
        column = annotations.annotation(fit, by, "by").iloc[samples]
        levels, codes = level_codes(column)
        codes = np.where(codes < 0, len(levels), codes)
        if is_number(column) and len(levels) > _MOST_GROUPS:
            keys.insert(0, codes)
        else:
            names, group = [*(shorten(level, 24) for level in levels), MISSING], codes
    order = np.lexsort([*keys[::-1], group])
    slot = np.arange(len(samples)) // -(-len(samples) // _MOST_COLUMNS)
    columns = np.empty(len(samples), int)
    columns[order] = np.cumsum(np.r_[False, (np.diff(slot) > 0) | (np.diff(group[order]) > 0)])
    spans = pd.Series(columns).groupby(group).agg(["min", "max"])
    centres = spans.mean(axis=1)
    centres = centres.iloc[apart(centres.to_numpy(), (columns.max() + 1) / 45)]
    labels = [names[code] for code in centres.index]
    room = np.diff(centres).min(initial=columns.max() + 1) / (columns.max() + 1)
    sorting = ", then ".join(map(shorten, filter(None, [by, inner[0] if inner else factor])))
    title = f"samples by {sorting}"
    if by is None and len(samples) <= _MOST_NAMED_SAMPLES:
        named = named_columns(fit.samples.index[samples[order]], title)
        return order, columns, named, np.zeros(0)
    axis = Axis(
        title,
        centres.tolist(),
        labels,
        (-0.5, columns.max() + 0.5),
        max(map(len, labels)) > 70 * room,
    )
    borders = spans["max"].to_numpy()[:-1] + 0.5
    return order, columns, axis, borders if len(spans) <= MOST_NAMES else borders[:0]
