"""PLIER: factors that gene sets explain and name."""

import logging
from typing import Any

import numpy as np

from factorome.io.formats.gene_set_files import read_gene_sets
from factorome.methods.plier.prior import MatchedPrior, match_prior
from factorome.methods.plier.result import build_plier_fit, finish_model
from factorome.model.errors import InputError, whole_number
from factorome.model.expression import as_expression
from factorome.model.factorization import Factorization
from factorome.model.limits import require_memory
from factorome.model.mentions import Option, Setting
from factorome.model.seeds import as_seed
from factorome.numerics.matrix.blocks import BlockMatrix
from factorome.numerics.parallel.progress import one_bar, progress
from factorome.numerics.parallel.threads import blas_threads
from factorome.numerics.plier.data import ByGene, BySample, load_data, memory_needed
from factorome.numerics.plier.prior import POOL_SIZE
from factorome.numerics.plier.setup import (
    SPECTRUM_LENGTH,
    automatic_rank,
    coherent_sets,
    numerical_rank,
)
from factorome.numerics.plier.solver import TUNING_INTERVAL, PlierSolution, solve_plier
from factorome.preprocess.prepare import prepare

logger = logging.getLogger(__name__)

FEWEST_SAMPLES = 4


@one_bar("PLIER")
def plier(
    data: Any,
    gene_sets: Any,
    *,
    rank: int | None = None,
    hold_out: float = 0.2,
    gene_symbols: str | None = None,
    min_size: int = 10,
    max_iter: int = 120,
    layer: str | None = None,
    mask_var: Any = None,
    preprocess: Any = "auto",
    rng: Any = 0,
    n_jobs: int | None = None,
) -> Factorization:
    """Find factors whose loadings follow gene sets, and name them by those sets.

    With Y the standardised genes x samples matrix and C the binary genes x sets prior, this
    minimises ``||Y - ZB||^2 + L1 ||Z - CU||^2 + L2 ||B||^2 + penalty(U)`` for non-negative loadings
    Z and set weights U (Mao et al. 2019). The penalties are chosen from the data.

    Parameters
    ----------
    data
        An AnnData, dense or sparse, in memory or not; or a samples-by-genes DataFrame.
    gene_sets
        The prior: anything that :func:`read_gene_sets` takes, such as a list of libraries.
    rank
        The number of factors. By default, twice the elbow of the singular values.
    hold_out
        The fraction of each set that is hidden from the fit and used to test it. With 0 the whole
        prior is used, and there are no AUCs, P-values or labels.
    gene_symbols
        The column of the gene table that names genes as the sets do.
    min_size
        Use the sets with at least this many genes in the data.
    max_iter
        The most iterations.
    layer, mask_var
        The layer of an AnnData to use, and a mask of genes or the name of a column that holds one.
    preprocess
        ``"auto"``, ``None`` for the values as given, or a :class:`Preprocess`.
    rng, n_jobs
        The seed that picks the hidden genes, and the number of threads for large data.

    Returns
    -------
    Factorization
        ``loadings`` is genes x factors and ``scores`` is samples x factors, by falling variance.
        ``genes["in_model"]`` marks the genes that the prior covers; the others get their loadings
        from the finished scores. ``tables["pathways"]`` has a row for each link of a factor to a
        set: ``factor``, ``gene_set``, ``weight``, ``auc``, ``pvalue`` and ``padj``.
        ``factors["label"]`` is the best of the sets that pass at an FDR of 0.05, or empty.

    Examples
    --------
    >>> import factorome as fo
    >>> flu = fo.datasets.influenza()
    >>> fit = fo.plier(flu, fo.datasets.gene_sets("blood"), rank=3)
    >>> confirmed = fit.tables["pathways"].query("padj < 0.05")
    """
    if (
        isinstance(hold_out, bool)
        or not isinstance(hold_out, int | float)
        or not 0 <= hold_out <= 0.5
    ):
        raise InputError(
            f"{Option('hold_out')} must be a fraction from 0 to 0.5, not {hold_out!r}."
        )
    rank = None if rank is None else whole_number(rank, "rank")
    max_iter = whole_number(max_iter, "max_iter", least=TUNING_INTERVAL)
    min_size = whole_number(min_size, "min_size", least=2)
    seed = as_seed(rng)
    generator = np.random.default_rng(seed)
    sets = read_gene_sets(gene_sets)
    prepared = prepare(
        as_expression(data, layer=layer, mask_var=mask_var), preprocess, scale="genes"
    )
    matching: dict[str, Any] = {
        "gene_symbols": gene_symbols,
        "min_size": min_size,
        "hold_out": hold_out,
    }
    prior = match_prior(sets, prepared.genes, rng=generator, **matching)
    with blas_threads(1):
        if len(prior.whole.sets) > POOL_SIZE:
            prior = _screened(prior, prepared.matrix, rank, generator, n_jobs)
        solution, l2 = _solve(prior, prepared.matrix, rank, max_iter, generator, n_jobs)
        model = finish_model(solution, prior.columns, prepared.matrix, l2, n_jobs)
        settings = {
            "parameters": {"rank": rank, "max_iter": max_iter, **matching},
            "seed": seed,
        }
        return build_plier_fit(prepared, prior, solution, model, settings)


def _start(
    matrix: BlockMatrix, columns: np.ndarray, rank: int | None, rng: Any, n_jobs: int | None
) -> tuple[BySample | ByGene, np.ndarray, float]:
    """Load these genes, and return them with their leading vectors and the last singular value."""
    n_samples, n_genes = matrix.shape[0], len(columns)
    shape = f"{n_samples:,} samples and {n_genes:,} genes in the gene sets"
    if n_samples < FEWEST_SAMPLES:
        raise InputError(f"PLIER needs at least {FEWEST_SAMPLES} samples; the data have {shape}.")
    if rank is not None and rank > min(n_samples, n_genes):
        raise InputError(
            f"A rank of {rank} is more than {shape} can support. Lower {Option('rank')}."
        )
    count = rank or min(n_samples, n_genes, SPECTRUM_LENGTH)
    require_memory(
        memory_needed(n_samples, n_genes, count),
        f"PLIER on {shape}",
        f"Use fewer genes, with {Setting('top_genes')}, or a lower {Option('rank')}.",
    )
    data = load_data(matrix, columns, n_jobs)
    vectors, singular_values = data.spectrum(count, rng)
    if rank is None:
        rank = automatic_rank(singular_values, n_samples, n_genes)
    elif rank > numerical_rank(singular_values):
        raise InputError(
            f"After preprocessing, the {shape} hold only {numerical_rank(singular_values)} "
            f"independent patterns. Lower {Option('rank')} from {rank} to that or less."
        )
    return data, vectors[:, :rank], float(singular_values[rank - 1])


def _screened(
    prior: MatchedPrior, matrix: BlockMatrix, rank: int | None, rng: Any, n_jobs: int | None
) -> MatchedPrior:
    """Irrelevant sets would bring irrelevant genes into the fit, and blur its factors."""
    _, vectors, _ = _start(matrix, prior.columns, rank, rng, n_jobs)
    keep = coherent_sets(prior.training_matrix(), vectors)
    logger.info("%d of %d gene sets are co-expressed enough to be used.", keep.sum(), len(keep))
    return prior.keep_sets(keep, "not co-expressed")


def _solve(
    prior: MatchedPrior,
    matrix: BlockMatrix,
    rank: int | None,
    max_iter: int,
    rng: Any,
    n_jobs: int | None,
) -> tuple[PlierSolution, float]:
    data, vectors, l2 = _start(matrix, prior.columns, rank, rng, n_jobs)
    logger.info("PLIER: rank %d, on %d genes; L2 is %.4g.", *vectors.shape[::-1], l2)
    data.start(vectors)
    with progress(max_iter, "iterations", share=0.8) as bar:
        solution = solve_plier(
            data,
            prior.training_matrix(),
            l1=l2 / 2,
            l2=l2,
            max_iter=max_iter,
            on_iteration=bar.update,
        )
    return solution, l2
