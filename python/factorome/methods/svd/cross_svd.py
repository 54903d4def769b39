"""Feature extraction from two data sets that share genes but not samples."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from factorome.genes.identity import align_genes
from factorome.methods.svd import views as several
from factorome.methods.svd.common import (
    SvdOptions,
    choose_rank,
    fit_record,
    real_rank,
    require_in_memory,
    response_table,
)
from factorome.model.columns import ordered_levels, sample_column
from factorome.model.contract import ByChiSquared, Projection, Views
from factorome.model.errors import InputError, name_some
from factorome.model.expression import Expression, as_expression, dropped_table, join_dropped
from factorome.model.factorization import Factorization, build_fit
from factorome.model.mentions import Function, Setting
from factorome.numerics.matrix.moments import profile
from factorome.numerics.matrix.products import cached, times, transposed_times
from factorome.numerics.matrix.squares import total_squares
from factorome.numerics.parallel.progress import one_bar
from factorome.numerics.svd.decompose import decompose_product, skew_signs
from factorome.numerics.svd.noise import Factors
from factorome.preprocess.prepare import Prepared, prepare

_CITATION = "Taguchi and Turki (2019), doi:10.3389/fgene.2019.00864"
_FEWEST_GENES = 10
_NO_PROJECTION = Projection(
    refusal="A cross SVD has one set of gene vectors for each data set, so new samples have no "
    "single projection. Add them to their data set and fit again, or use PCA."
)


@one_bar("Cross SVD")
def cross_svd(
    data: Any,
    *,
    rank: int | None = None,
    species: str = "species",
    pair: Sequence[str] | None = None,
    resamples: int = 49,
    layer: Any = None,
    mask_var: Any = None,
    preprocess: Any = "auto",
    rng: int | np.random.Generator | None = 0,
    n_jobs: int | None = None,
) -> Factorization:
    """Find the patterns that two data sets, such as two species, share across their genes.

    The samples-by-samples product ``X1 @ X2.T`` is decomposed (Taguchi and Turki 2019). Genes are
    matched by name, and without regard to case where that is unambiguous.

    Parameters
    ----------
    data
        A mapping of two names to AnnData or samples-by-genes DataFrames, in memory; or one
        AnnData with the species in its sample table, as ``join_orthologs`` gives.
    rank
        The number of factors: 10, or as many as the data allow.
    species
        For one AnnData: the column that tells the data sets apart.
    pair
        The two to compare, where there are more.
    layer, mask_var, preprocess
        As for :func:`pca`; each may be a mapping from a data set's name to its own value.
    resamples, rng, n_jobs
        As for :func:`pca`.

    Returns
    -------
    Factorization
        ``loadings`` has a row for each shared gene in each data set, and unit length within a
        data set. ``scores`` has a row for every sample, and the first set's scores times the
        second's approximate the product. ``genes`` and ``samples`` have a ``view`` column.

    Examples
    --------
    >>> import factorome as fo
    >>> data = fo.datasets.simulate(n_genes=300, n_species=2, n_colonies=6)
    >>> fit = fo.cross_svd(data, rank=3)
    >>> list(fit.view_rows())
    ['sp1', 'sp2']
    """
    settings = SvdOptions.of(resamples, rng, n_jobs)
    views, earlier = _two_views(data, species, pair, layer, mask_var)
    prepared, order = _prepare_shared(views, preprocess)
    (a, first), (b, second) = prepared.items()
    smaller = min(prepared, key=lambda name: len(prepared[name].samples))
    wanted = choose_rank(rank, *prepared[smaller].matrix.shape, f"the data of {smaller!r}")
    matrices = [cached(view.matrix, n_jobs) for view in prepared.values()]
    found = decompose_product(
        matrices[0], matrices[1], order, wanted, settings.generator(), n_jobs=n_jobs
    )
    count = real_rank(found.values, rank)
    cells = [found.rows[:, :count], found.columns[:, :count]]
    genes = [transposed_times(m, v, n_jobs=n_jobs) for m, v in zip(matrices, cells, strict=True)]
    lengths = np.linalg.norm(genes, axis=1)
    genes = [vectors / length for vectors, length in zip(genes, lengths, strict=True)]
    verdicts = {
        name: settings.judge(m, view, Factors(g, times(m, g, n_jobs=n_jobs), v))
        for (name, view), m, g, v in zip(prepared.items(), matrices, genes, cells, strict=True)
    }
    columns, above_noise = several.join_verdicts(verdicts)
    total = sum(total_squares(matrix, n_jobs=n_jobs) for matrix in matrices)
    factors = {"variance": np.square(lengths).sum(axis=0) / total, **columns}
    loadings = np.concatenate([genes[0], genes[1][order]])
    signs = skew_signs(loadings)
    responses = [
        response_table(view, vectors * signs, verdicts[name], n_jobs)
        for (name, view), vectors in zip(prepared.items(), cells, strict=True)
    ]
    stacked = pd.concat([responses[0], responses[1].iloc[order]], ignore_index=True)
    info = _info(prepared, found.values[:count], found.converged, settings, factors)
    dropped = several.stack_dropped({name: view.dropped for name, view in prepared.items()})
    return build_fit(
        None,
        loadings * signs,
        np.concatenate(cells) * signs * np.sqrt(found.values[:count]),
        factors=factors,
        info={**info, "loss": max(total - float(np.square(lengths).sum()), 0.0)},
        tables={"dropped": join_dropped([earlier, dropped])},
        records=[
            Views((a, b), "genes"),
            ByChiSquared(above_noise, responses=stacked),
            _NO_PROJECTION,
        ],
        axes=(
            several.stack_genes({a: first.genes, b: second.genes.iloc[order]}),
            several.stack_samples({a: first.samples, b: second.samples}),
        ),
    )


def _two_views(
    data: Any, species: str, pair: Sequence[str] | None, layer: Any, mask_var: Any
) -> tuple[dict[str, Expression], pd.DataFrame]:
    """The two data sets, and the list of what was left out before they were told apart."""
    if isinstance(data, Mapping):
        chosen = _choose_pair([str(name) for name in data], pair)
        views = several.read_views(data, layer, mask_var)
        for name in chosen:
            require_in_memory(views[name], "cross_svd")
        return {name: views[name] for name in chosen}, dropped_table()
    joined = as_expression(data, layer=layer, mask_var=mask_var)
    require_in_memory(joined, "cross_svd")
    column = sample_column(joined.samples, species, "species")
    chosen = _choose_pair([str(level) for level in ordered_levels(column)], pair)
    column = column.astype(str)
    views = {}
    for name in chosen:
        view = several.some_samples(joined, (column == name).to_numpy())
        lacking = view.mask & (profile(view.values).missing[0] == len(view.samples))
        listed = dropped_table("gene", view.genes.index[lacking], "no ortholog")
        views[name] = replace(view, mask=view.mask & ~lacking, dropped=listed)
    others = dropped_table("sample", column.index[~column.isin(chosen)], "not in `pair`")
    return views, join_dropped([joined.dropped, others])


def _choose_pair(names: list[str], pair: Sequence[str] | None) -> list[str]:
    chosen = names if pair is None else [pair] if isinstance(pair, str) else list(map(str, pair))
    if len(chosen) != 2 or chosen[0] == chosen[1] or not set(chosen) <= set(names):
        remedy = (
            f"Name two of them in {Setting('pair')}."
            if len(names) > 1
            else f"For one, use {Function('pca')}."
        )
        raise InputError(
            f"{Function('cross_svd')} compares two data sets, and the data hold "
            f"{name_some(names) or 'none'}. {remedy}"
        )
    return chosen


def _prepare_shared(
    views: dict[str, Expression], preprocess: Any
) -> tuple[dict[str, Prepared], np.ndarray]:
    """Preprocess on the genes that both can use; also the second's order that matches the first.

    Samples are standardised over those genes alone, so a gene that one data set loses makes the
    other start again without it.
    """
    options = several.per_view(preprocess, views, "preprocess", "auto")
    first, second = views.values()
    pairs = np.column_stack(align_genes(first.genes.index, second.genes.index).pairs)
    usable = [view.mask for view in views.values()]
    prepared: dict[str, Prepared] = {}
    while not prepared or not all(u[rows].all() for u, rows in zip(usable, pairs.T, strict=True)):
        pairs = pairs[usable[0][pairs[:, 0]] & usable[1][pairs[:, 1]]]
        _require_genes(views, len(pairs))
        for side, (name, view) in enumerate(views.items()):
            shared = np.isin(np.arange(len(view.genes)), pairs[:, side])
            lost = view.genes.index[usable[side] & ~shared]
            if name not in prepared or len(lost):
                listed = dropped_table("gene", lost, "absent or unusable in the other data set")
                earlier = prepared[name].dropped if name in prepared else view.dropped
                with several.naming(name):
                    found = prepare(replace(view, mask=shared), options[name], scale="samples")
                dropped = join_dropped([earlier, listed, found.dropped]).drop_duplicates()
                prepared[name] = replace(found, dropped=dropped)
                usable[side] = view.genes.index.isin(found.genes.index)
    return prepared, np.argsort(np.argsort(pairs[:, 1]))


def _require_genes(views: dict[str, Expression], count: int) -> None:
    if count < _FEWEST_GENES:
        examples = "; ".join(
            f"{name} has {name_some(view.genes.index[:3])}" for name, view in views.items()
        )
        raise InputError(
            f"The two data sets share {count} usable genes, and {_FEWEST_GENES} or more are "
            f"needed: {examples}. Give them the same names, or use {Function('join_orthologs')}."
        )


def _info(
    prepared: dict[str, Prepared],
    values: np.ndarray,
    converged: bool,
    settings: SvdOptions,
    factors: dict[str, Any],
) -> dict[str, Any]:
    (a, first), (b, _) = prepared.items()
    description = (
        f"The product of the {a} and {b} data over their {len(first.genes):,} shared genes was "
        f"decomposed by SVD, with {len(values)} components (Taguchi and Turki 2019)."
    )
    steps = {name: view.record["steps"] for name, view in prepared.items()}
    return {
        "method": "cross_svd",
        "title": "Cross SVD",
        **fit_record(
            settings, factors, {"rank": len(values)}, description=description, converged=converged
        ),
        "singular_values": values,
        "preprocess": several.preprocess_record(
            steps, {name: view.record["layer"] for name, view in prepared.items()}
        ),
        "citations": [_CITATION],
    }
