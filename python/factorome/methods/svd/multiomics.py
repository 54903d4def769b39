"""Feature extraction from several views of the same cells."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from factorome.methods.svd import views as several
from factorome.methods.svd.common import (
    SvdOptions,
    choose_rank,
    core_table,
    fit_record,
    judge_factors,
    real_rank,
    response_table,
)
from factorome.methods.svd.omics import View
from factorome.methods.svd.omics_cells import matched_views, read_omics, with_columns
from factorome.model.contract import ByChiSquared, Projection, Views
from factorome.model.expression import dropped_table, join_dropped
from factorome.model.factorization import Factorization, build_fit, factor_names
from factorome.model.limits import require_memory
from factorome.model.mentions import Option
from factorome.numerics.matrix.products import held
from factorome.numerics.matrix.squares import total_squares
from factorome.numerics.parallel.progress import one_bar
from factorome.numerics.parallel.threads import blas_threads
from factorome.numerics.svd.decompose import decompose
from factorome.numerics.svd.noise import Factors, NoiseFloor
from factorome.numerics.svd.tensor import unfolding_vectors

_CITATION = "Taguchi and Turki (2021), doi:10.3390/genes12091442"
_NO_PROJECTION = Projection(
    refusal="A multi-omics fit scores only the cells that it was made from. Add the new cells to "
    "the views and fit again, or use PCA on one view."
)
_NEGLIGIBLE = 1e-6
_SINGLE_PRECISION_FROM = 10_000_000


@dataclass(frozen=True)
class _Reduced:
    """A view's leading feature vectors, and the cells' coordinates on them."""

    genes: pd.DataFrame
    dropped: pd.DataFrame
    features: np.ndarray  # features x rank
    cells: np.ndarray  # rank x cells
    norm: float
    floor: NoiseFloor | None
    converged: bool
    used: np.ndarray  # which of the view's features are in ``genes``


@one_bar("Multi-omics")
def multiomics(
    views: Any,
    *,
    rank: int | None = None,
    kinds: Mapping[str, str] | None = None,
    resamples: int = 49,
    layer: Any = None,
    mask_var: Any = None,
    preprocess: Any = "auto",
    rng: int | np.random.Generator | None = 0,
    n_jobs: int | None = None,
) -> Factorization:
    """Integrate views of the same cells, with no feature filter, imputation or view weights.

    Each view is reduced by SVD, and the rank x cells x views tensor is decomposed by the
    higher-order SVD (Taguchi and Turki 2021). Cells are matched by name.

    Parameters
    ----------
    views
        A MuData, or a mapping of two or more names to AnnData or cells-by-features DataFrames.
        Backed and Dask-backed views are read block by block. NaN is missing. In sparse
        methylation an absent entry is missing too, and a stored 0 is unmethylated.
    rank
        Vectors kept of each view: 10, or as many as the data allow.
    kinds
        A view's kind: ``"expression"``, ``"methylation"`` or ``"accessibility"``. By default it
        is inferred from the view's name and values, and refused where they leave it open.
    preprocess
        ``"auto"`` scales each view as its kind needs, and ``None`` takes all values as given. A
        ``Preprocess`` applies to the expression views. A mapping sets single views.
    layer, mask_var
        As for :func:`pca`; each may be a mapping from a view's name to its own value.
    resamples, rng, n_jobs
        As for :func:`pca`.

    Returns
    -------
    Factorization
        ``scores`` (cells x factors) are the orthonormal cell vectors, rank x views of them.
        ``loadings`` has a row for each feature of each view; within a view, a column's sum of
        squares is the share of that view which the factor explains. ``info["kinds"]`` records
        the kinds, and ``tables["dropped"]`` the cells that some view lacks.

    Examples
    --------
    >>> import factorome as fo
    >>> data = fo.datasets.simulate(n_genes=300, n_species=2, n_colonies=6)
    >>> fit = fo.multiomics({"rna": data[:, :200], "protein": data[:, 200:]}, rank=2)
    >>> list(fit.view_rows())
    ['rna', 'protein']
    """
    settings = SvdOptions.of(resamples, rng, n_jobs)
    expressions, shared_table = read_omics(views, layer, mask_var)
    layers = {name: expression.layer for name, expression in expressions.items()}
    scaled, kinds, samples, left_out = matched_views(expressions, kinds, preprocess)
    smallest = min(scaled, key=lambda name: len(scaled[name].genes))
    wanted = choose_rank(rank, *scaled[smallest].matrix.shape, f"the data of {smallest!r}")
    entries = sum(len(view.genes) for view in scaled.values()) * wanted * len(scaled)
    dtype = np.float32 if entries >= _SINGLE_PRECISION_FROM else np.float64
    require_memory(8 * entries, "The loadings", f"Lower {Option('rank')}, or use fewer features.")
    reduced = {}
    for name, view in scaled.items():
        with several.naming(name):
            reduced[name] = _reduce(view, samples.index, wanted, dtype, settings)
    with blas_threads(1):
        scores, factors, core, view_variance, selection = _integrate(reduced)
        loadings = _loadings(reduced, scores, dtype)
    responses = _responses(scaled, reduced, samples.index, scores, selection, n_jobs)
    selection = replace(selection, responses=responses)
    info = _info(
        scaled, kinds, layers, wanted, all(r.converged for r in reduced.values()), settings, factors
    )
    dropped = several.stack_dropped({name: view.dropped for name, view in reduced.items()})
    genes = {name: view.genes for name, view in reduced.items()}
    del reduced  # the feature vectors are as large as the gene table that is built next
    return build_fit(
        None,
        loadings,
        scores,
        factors=factors,
        info=info,
        tables={"core": core, "dropped": join_dropped([left_out, dropped])},
        records=[Views(tuple(kinds), "samples"), selection, _NO_PROJECTION],
        support={"view_variance": view_variance},
        axes=(several.stack_genes(genes), with_columns(samples, shared_table)),
    )


def _reduce(view: View, cells: pd.Index, rank: int, dtype: Any, settings: SvdOptions) -> _Reduced:
    matrix = held(view.matrix, n_jobs=settings.n_jobs)
    found = decompose(matrix, rank, settings.generator(), n_jobs=settings.n_jobs)
    real_rank(found.values, None)
    floor = settings.floor(
        matrix, view.prepared, Factors.of_svd(found.columns, found.rows * found.values)
    )
    order = view.samples.get_indexer(cells)
    used = np.asarray(found.columns.any(axis=1))
    reduced = _Reduced(
        view.genes,
        view.dropped,
        found.columns.astype(dtype, copy=False),
        (found.rows * found.values)[order].T,
        np.sqrt(total_squares(matrix, n_jobs=settings.n_jobs)),
        None if floor is None else floor.within(found.columns, order),
        found.converged,
        used,
    )
    if used.all():
        return reduced
    empty = dropped_table("gene", view.genes.index[~used], "zero or missing in every cell")
    return replace(
        reduced,
        genes=view.genes[used],
        features=reduced.features[used],
        dropped=join_dropped([view.dropped, empty]),
    )


def _slice_of(view: _Reduced, scores: np.ndarray) -> np.ndarray:
    """Rank x factors: the view in units of its own norm, with rounding error set to zero."""
    part = view.cells @ scores / view.norm
    return part * (np.linalg.norm(part, axis=0) > _NEGLIGIBLE)


def _integrate(
    reduced: dict[str, _Reduced],
) -> tuple[np.ndarray, dict[str, Any], pd.DataFrame, pd.DataFrame, ByChiSquared]:
    """The views' HOSVD: scores, the factor table, the core, each view's shares, the rule."""
    tensor = np.stack([view.cells for view in reduced.values()], axis=2)
    (first, _), (scores, values), (last, _) = (unfolding_vectors(tensor, axis) for axis in range(3))
    scores = scores[:, values > 1e-13 * values[0]]
    core = np.einsum("ajk,jf,al,kv->flv", tensor, scores, first, last, optimize=True)
    slices = {name: _slice_of(view, scores) for name, view in reduced.items()}
    verdicts = {}
    for name, view in reduced.items():
        unit = slices[name] / np.maximum(np.linalg.norm(slices[name], axis=0), _NEGLIGIBLE)
        verdicts[name] = judge_factors(view.floor, Factors(unit, view.cells.T @ unit, scores))
    columns, above_noise = several.join_verdicts(verdicts)
    names = factor_names(scores.shape[1])
    shares = [np.square(part).sum(axis=0) for part in slices.values()]
    view_variance = pd.DataFrame(shares, pd.Index(list(slices), dtype=str), names)
    cores = {name: first.T @ part for name, part in slices.items()}
    view_core = pd.DataFrame(np.concatenate(list(cores.values())), columns=names)
    view_core.insert(0, "view", several.view_column(cores))
    factors = {"variance": np.mean(shares, axis=0), **columns}
    selection = ByChiSquared(above_noise, view_core)
    return scores, factors, core_table(core, ("feature", "view")), view_variance, selection


def _loadings(reduced: dict[str, _Reduced], scores: np.ndarray, dtype: Any) -> np.ndarray:
    ends = np.cumsum([len(view.genes) for view in reduced.values()])
    loadings = np.empty((ends[-1], scores.shape[1]), dtype)
    for view, rows in zip(reduced.values(), np.split(loadings, ends[:-1]), strict=True):
        np.matmul(view.features, _slice_of(view, scores).astype(dtype), out=rows)
    return loadings


def _responses(
    scaled: dict[str, View],
    reduced: dict[str, _Reduced],
    cells: pd.Index,
    scores: np.ndarray,
    rule: ByChiSquared,
    n_jobs: int | None,
) -> pd.DataFrame | None:
    """The features' responses to the factors above noise; to all they would double the fit."""
    if rule.above_noise is None or not rule.above_noise.any(axis=None):
        return None
    tables = []
    for name, view in scaled.items():
        table = response_table(
            view.prepared or view.matrix,
            scores[cells.get_indexer(view.samples)],
            {"above_noise": rule.above_noise.loc[name].to_numpy(), "label": np.array("")},
            n_jobs,
            kept=rule.above_noise.any().to_numpy(),
        )
        tables.append(table[reduced[name].used])
    return pd.concat(tables, ignore_index=True)


def _info(
    scaled: dict[str, View],
    kinds: dict[str, str],
    layers: dict[str, str | None],
    rank: int,
    converged: bool,
    settings: SvdOptions,
    factors: dict[str, Any],
) -> dict[str, Any]:
    listed = ", ".join(f"{name} ({kind})" for name, kind in kinds.items())
    description = (
        f"The views {listed} were each reduced to {rank} singular vectors, and the resulting "
        "tensor was decomposed by the higher-order SVD (Taguchi and Turki 2021)."
    )
    steps = {f"{name} ({kinds[name]})": view.steps for name, view in scaled.items()}
    return {
        "method": "multiomics",
        "title": "Multi-omics HOSVD",
        **fit_record(
            settings, factors, {"rank": rank}, description=description, converged=converged
        ),
        "loss": max(1 - float(np.sum(factors["variance"])), 0.0),
        "kinds": kinds,
        "preprocess": several.preprocess_record(steps, layers),
        "citations": [_CITATION],
    }
