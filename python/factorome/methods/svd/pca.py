"""PCA-based unsupervised feature extraction."""

from typing import Any

import numpy as np

from factorome.methods.svd.common import (
    PCA_CITATION,
    SvdOptions,
    choose_rank,
    fit_record,
    real_rank,
    response_table,
)
from factorome.model.contract import ByChiSquared, Projection
from factorome.model.expression import as_expression
from factorome.model.factorization import Factorization, build_fit
from factorome.numerics.matrix.squares import total_squares
from factorome.numerics.parallel.progress import one_bar
from factorome.numerics.svd.decompose import decompose
from factorome.numerics.svd.noise import Factors
from factorome.preprocess.prepare import Preprocess, prepare


@one_bar("PCA")
def pca(
    data: Any,
    *,
    rank: int | None = None,
    resamples: int = 49,
    layer: str | None = None,
    mask_var: Any = None,
    preprocess: Preprocess | str | None = "auto",
    rng: int | np.random.Generator | None = 0,
    n_jobs: int | None = None,
) -> Factorization:
    """Embed the genes by PCA, so that ``select_genes`` can find those that dominate a pattern.

    Samples are standardised and genes are not centred (Taguchi 2018), so the first factor is
    usually mean expression. It is labelled so, and no genes are selected from it by default.

    Parameters
    ----------
    data
        An AnnData or a samples-by-genes DataFrame. Sparse values stay sparse. A backed or
        Dask-backed AnnData is read block by block.
    rank
        The number of factors: 10, or as many as the data allow.
    resamples
        Simulated copies for the noise test. 0 skips the test.
    layer, mask_var
        The layer that holds the values, and the genes to use (a column of ``var``, or a mask).
    preprocess
        ``"auto"`` normalises counts and standardises samples. ``None`` takes the values as given.
        The paper's recipe is ``Preprocess(normalize=None, scale="samples")``.
    rng, n_jobs
        The seed, and the number of threads, which does not change the result.

    Returns
    -------
    Factorization
        Orthonormal ``loadings`` (genes x rank) and ``scores`` (samples x rank), which are the
        preprocessed data times the loadings. ``factors["above_noise"]`` holds the noise test,
        and ``info["singular_values"]`` the spectrum.

    Examples
    --------
    >>> import factorome as fo
    >>> fit = fo.pca(fo.datasets.influenza(), rank=4)
    >>> fit.scores.shape
    (252, 4)
    """
    settings = SvdOptions.of(resamples, rng, n_jobs)
    expression = as_expression(data, layer=layer, mask_var=mask_var)
    prepared = prepare(expression, preprocess, scale="samples")
    wanted = choose_rank(rank, *prepared.matrix.shape)
    prepared = prepared.held(n_jobs)
    matrix = prepared.matrix
    found = decompose(matrix, wanted, settings.generator(), n_jobs=n_jobs)
    count = real_rank(found.values, rank)
    values, loadings, scores = found.values[:count], found.columns[:, :count], found.rows[:, :count]
    scores *= values
    total = total_squares(matrix, n_jobs=n_jobs)
    judged = Factors.of_svd(loadings, scores)
    factors = {
        "variance": values**2 / total,
        **settings.judge(matrix, prepared, judged),
    }
    info = {
        "method": "pca",
        "title": "PCA",
        **fit_record(
            settings,
            factors,
            {"rank": count},
            description=f"Genes were embedded by principal component analysis with {count} "
            "components, for PCA-based unsupervised feature extraction (Taguchi 2018).",
            converged=found.converged,
        ),
        "loss": max(total - float(values @ values), 0.0),
        "singular_values": values,
        "citations": [PCA_CITATION],
    }
    responses = response_table(prepared, scores, factors, n_jobs, singular=judged.singular)
    records = ByChiSquared(responses=responses), Projection()
    return build_fit(prepared, loadings, scores, factors=factors, info=info, records=records)
