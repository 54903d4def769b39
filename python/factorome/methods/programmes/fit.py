"""The public function ``programmes``."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from factorome.analysis.profiles import with_profiles
from factorome.methods.programmes.input import read_input
from factorome.methods.programmes.result import as_factorization
from factorome.model.errors import InputError, warn, whole_number
from factorome.model.factorization import Factorization
from factorome.model.mentions import Setting
from factorome.model.seeds import as_seed
from factorome.numerics.parallel.progress import one_bar, stage
from factorome.numerics.parallel.threads import blas_threads
from factorome.numerics.programmes.fit import solve
from factorome.numerics.programmes.stability import stability
from factorome.numerics.programmes.study import Study
from factorome.numerics.validation.splits import Halves
from factorome.preprocess.prepare import Preprocess


@one_bar("Programmes")
def programmes(
    data: Any,
    modes: str | Sequence[str] | None = None,
    *,
    rank: int | None = None,
    splits: int = 1,
    layer: str | None = None,
    mask_var: Any = None,
    preprocess: Preprocess | str | None = "auto",
    rng: int | np.random.Generator | None = 0,
    n_jobs: int | None = None,
) -> Factorization:
    """Find groups of genes that move together, and score every sample on each.

    Programmes are sparse and signed, and may share genes. Their number is chosen from the data,
    and noise gives none. ``select_genes`` lists their members.

    Parameters
    ----------
    data
        An AnnData or a samples-by-genes DataFrame, of counts or of logged values. NaN is missing.
        Sparse values stay sparse, and a backed AnnData is read block by block.
    modes
        The columns of the sample table that make the design, such as ``["subject", "hour"]``.
        Samples of one subject are not taken as independent, and are resampled together.
    rank
        The number of factors. By default, all that rise above noise, up to half the samples or 200.
    splits
        How often the subjects are cut in two and refitted, for ``stability``. 0 skips that.
    layer, mask_var
        The layer that holds the values, and the genes to use (a column of ``var``, or a mask).
    preprocess
        ``"auto"`` normalises counts and centres the genes: within each species, and within each
        cell type if that is one of the ``modes``.
    rng, n_jobs
        The seed of the splits, and the number of threads. Neither changes the programmes.

    Returns
    -------
    Factorization
        ``scores`` have an SD of 1, and ``loadings`` are each gene's change for one SD, or 0 where
        that is lost in its noise. ``factors`` holds ``variance``, ``above_noise``, ``stability``,
        and the ``n_genes``, ``n_samples`` and ``n_subjects`` of each. A factor of depth or of a bad
        sample has a ``label`` that says so, and no genes.

    Examples
    --------
    >>> import factorome as fo
    >>> fit = fo.programmes(fo.datasets.influenza(), ["subject", "hour"])
    >>> members = fo.select_genes(fit).query("selected")
    >>> interferon = members.query("gene == 'RSAD2'")["factor"].iloc[0]
    >>> {"IFI44L", "IFIT1"} <= set(members.query("factor == @interferon")["gene"])
    True
    """
    rank = None if rank is None else whole_number(rank, "rank")
    splits, seed = whole_number(splits, "splits", least=0), as_seed(rng)
    with blas_threads(1):
        given = read_input(
            data, modes, layer=layer, mask_var=mask_var, preprocess=preprocess, n_jobs=n_jobs
        )
        _check_rank(rank, given.study)
        with stage("fitting", 0.55):
            solution, noise = solve(given.study, rank)
        if rank and (found := solution.regression.span.rank) < rank:
            warn(f"The data hold only {found} independent patterns, so the fit has no more.")
        halves = Halves.of_units(given.study.subjects, given.strata, splits, [seed])
        with stage("stability", 0.8):
            recurrence = stability(solution, halves)
        parameters = {"modes": list(given.design.modes), "rank": rank, "splits": splits}
        return with_profiles(as_factorization(given, solution, noise, recurrence, parameters, seed))


def _check_rank(rank: int | None, study: Study) -> None:
    samples, genes = study.matrix.shape
    most = min(study.freedom, genes) - 1
    if rank is not None and rank > most:
        raise InputError(
            f"{Setting('rank', rank)} leaves nothing to measure noise by, with {samples:,} samples "
            f"and {genes:,} usable genes. Choose {most:,} or less, or leave it out."
        )
