"""Tensor-decomposition-based unsupervised feature extraction, by the higher-order SVD."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from factorome.methods.svd.common import (
    DEFAULT_RANK,
    PCA_CITATION,
    SvdOptions,
    choose_rank,
    core_table,
    fit_record,
    real_rank,
    require_in_memory,
    response_table,
)
from factorome.model.contract import ByChiSquared, Projection
from factorome.model.crossing import crossed
from factorome.model.design import Design
from factorome.model.errors import InputError, name_some, whole_number
from factorome.model.factorization import Factorization, build_fit
from factorome.model.grid import GENES, Grid, as_tensor_input
from factorome.model.limits import require_memory
from factorome.model.mentions import Function, Option
from factorome.numerics.matrix.blocks import BlockMatrix
from factorome.numerics.matrix.products import held, times
from factorome.numerics.matrix.squares import total_squares
from factorome.numerics.parallel.progress import one_bar
from factorome.numerics.svd.noise import Factors
from factorome.numerics.svd.tensor import MOST_ROUNDS, Tucker, design_hosvd, impute_entries
from factorome.preprocess.prepare import Prepared, Preprocess, prepare

_MOST_CELLS = 20_000


@one_bar("HOSVD")
def hosvd(
    data: Any,
    modes: Sequence[str] | None = None,
    *,
    rank: int | Mapping[str, int] | None = None,
    resamples: int = 49,
    layer: str | None = None,
    mask_var: Any = None,
    preprocess: Preprocess | str | None = "auto",
    rng: int | np.random.Generator | None = 0,
    n_jobs: int | None = None,
) -> Factorization:
    """Decompose genes x modes by the singular vectors of each unfolding, and their core.

    Replicates are averaged. Absent cells of the design, and NaN, are imputed by the model.

    Parameters
    ----------
    data
        An AnnData or a samples-by-genes DataFrame, in memory; or a genes-first array.
    modes
        Two or more columns of the sample table, such as ``["subject", "hour"]``. Not for an array.
    rank
        The number of gene vectors, which are the factors: 10, or as many as the data allow. Each
        mode keeps as many vectors, up to its number of levels. A mapping sets them one by one:
        ``{"genes": 8, "hour": 3}``.
    resamples, layer, mask_var, preprocess, rng, n_jobs
        As for :func:`pca`.

    Returns
    -------
    Factorization
        Orthonormal ``loadings`` (genes x factors), and ``scores`` (samples x factors), which are
        the preprocessed data times the loadings. ``modes[name]`` (levels x factors) holds the
        vector that each factor's largest core entry names. ``support["vectors_<name>"]`` holds
        all of a mode's vectors, and ``tables["core"]`` the core.

    Examples
    --------
    >>> import factorome as fo
    >>> fit = fo.hosvd(fo.datasets.simulate(n_genes=300), ["colony", "time"], rank=3)
    >>> list(fit.modes)
    ['colony', 'time']
    """
    settings = SvdOptions.of(resamples, rng, n_jobs)
    expression, names = as_tensor_input(data, modes, layer=layer, mask_var=mask_var)
    require_in_memory(expression, "hosvd")
    expression, design = crossed(expression, Design.resolve(expression.samples, names))
    _check_size(Grid.of(expression.samples, names))
    prepared = prepare(expression, preprocess, scale="samples", allow_missing=True)
    grid = Grid.of(prepared.samples, names)
    asked, ranks = _ranks(rank, grid, len(prepared.genes))
    plain, matrix, settled = _without_gaps(prepared, ranks[0], settings)
    found = design_hosvd(matrix, grid.codes, grid.shape, ranks, settings.generator(), n_jobs=n_jobs)
    count = real_rank(found.values, asked)
    found = found._replace(
        genes=found.genes[:, :count],
        values=found.values[:count],
        core=found.core[:count],
        converged=found.converged and settled,
    )
    scores = times(matrix, found.genes, n_jobs=n_jobs)
    # Imputed values follow the model, so the noise test must not see them.
    tested = scores if plain is matrix else times(plain, found.genes, n_jobs=n_jobs)
    factors = {
        "variance": found.values**2 / found.total,
        **settings.judge(plain, prepared, Factors.of(found.genes, tested)),
    }
    labelled = list(zip(names, grid.levels, found.modes, _profiles(found), strict=True))
    mode_vectors = {
        name: pd.DataFrame(vectors, levels).rename(columns=lambda j: f"V{j + 1}")
        for name, levels, vectors, _ in labelled
    }
    responses = response_table(prepared, scores, factors, n_jobs)
    selection = ByChiSquared(mode_vectors=mode_vectors, responses=responses)
    squares = total_squares(matrix, n_jobs=n_jobs)  # of the samples, not of their cells' means
    return build_fit(
        prepared,
        found.genes,
        scores,
        factors=factors,
        design=design,
        info=_info(found, grid, settings, factors) | {"total_squares": squares},
        modes={name: (levels, profile) for name, levels, _, profile in labelled},
        tables={"core": core_table(found.core, names)},
        records=[selection, Projection(allows_missing=True)],
    )


def _check_size(grid: Grid) -> None:
    cells = int(np.prod(grid.shape, dtype=float))
    what = f"HOSVD of a design with {' x '.join(map(str, grid.shape))} cells"
    remedy = (
        f"Use fewer modes or levels, or {Function('sparse_cp')} or {Function('pca')}, which never "
        "fill in the design."
    )
    if cells > _MOST_CELLS:
        raise InputError(f"{what} is past the limit of {_MOST_CELLS:,}. {remedy}")
    require_memory(40 * cells**2, what, remedy)


def _ranks(rank: Any, grid: Grid, genes: int) -> tuple[int | None, list[int]]:
    """The number of factors that was asked for, and the number of vectors of every side."""
    given = dict(rank) if isinstance(rank, Mapping) else {GENES: rank}
    if unknown := [name for name in given if name not in (GENES, *grid.names)]:
        raise InputError(
            f"{Option('rank')} names {name_some(unknown)}; it may name "
            f"{name_some((GENES, *grid.names))}."
        )
    cells = len(np.unique(grid.codes, axis=0))
    where = "the data" if cells == len(grid.codes) else "the data, with replicates averaged,"
    ranks = [choose_rank(given.get(GENES), cells, genes, where)]
    for name, levels in zip(grid.names, grid.shape, strict=True):
        wanted = whole_number(given.get(name, given.get(GENES) or DEFAULT_RANK), "rank")
        ranks.append(min(wanted, levels))
    return given.get(GENES), ranks


def _without_gaps(
    prepared: Prepared, rank: int, settings: SvdOptions
) -> tuple[BlockMatrix, BlockMatrix, bool]:
    """The matrix with NaN as the genes' means, and as the model's values."""
    if not prepared.has_missing:
        matrix = held(prepared.matrix, n_jobs=settings.n_jobs)
        return matrix, matrix, True
    samples, genes = prepared.matrix.shape
    require_memory(40 * samples * genes, "Imputing missing values", "Leave out genes with NaN.")
    plain, filled, settled = impute_entries(
        prepared.matrix.to_dense(), rank, settings.generator(), n_jobs=settings.n_jobs
    )
    return BlockMatrix.of(plain), BlockMatrix.of(filled), settled


def _profiles(found: Tucker) -> list[np.ndarray]:
    """For each mode, levels x factors: the vectors of each factor's largest core entry.

    A negative entry turns over the vector that is least one-signed, so that the product of the
    profiles has the sign of the scores.
    """
    flat = found.core.reshape(len(found.core), -1)
    largest = np.abs(flat).argmax(axis=1)
    picks = np.unravel_index(largest, found.core.shape[1:])
    profiles = [vectors[:, pick] for vectors, pick in zip(found.modes, picks, strict=True)]
    one_signed = [np.abs(p.sum(axis=0)) / np.abs(p).sum(axis=0) for p in profiles]
    for factor in np.flatnonzero(flat[np.arange(len(flat)), largest] < 0):
        profiles[np.argmin(one_signed, axis=0)[factor]][:, factor] *= -1
    return profiles


def _info(found: Tucker, grid: Grid, settings: SvdOptions, factors: dict) -> dict[str, Any]:
    absent = int(np.prod(grid.shape)) - len(np.unique(grid.codes, axis=0))
    description = (
        f"The tensor of {' x '.join((GENES, *grid.names))} was decomposed by the higher-order "
        f"SVD, with {len(found.values)} gene vectors, for unsupervised feature extraction."
    )
    if absent:
        description += f" {absent} absent cells of the design were imputed by the model."
    parameters = {
        "modes": list(grid.names),
        "rank": len(found.values),
        "mode_ranks": list(found.core.shape[1:]),
    }
    return {
        "method": "hosvd",
        "title": "HOSVD",
        **fit_record(
            settings,
            factors,
            parameters,
            description=description,
            converged=found.converged,
            unconverged_reason=f"the imputed values still moved after {MOST_ROUNDS} rounds",
        ),
        "loss": max(found.total - float(np.square(found.core).sum()), 0.0),
        "singular_values": found.values,
        "absent_cells": absent,
        "citations": [PCA_CITATION],
    }
