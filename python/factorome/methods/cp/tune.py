"""Choose the rank and the sparsity of sparse CP by split-half cross-validation."""

from collections.abc import Callable, Iterable, Sequence
from os import PathLike
from typing import Any, TypeVar

import numpy as np

from factorome.methods.cp.input import check_penalty, open_workers, read_tensor
from factorome.methods.cp.search import Search
from factorome.model.errors import InputError, whole_number
from factorome.model.mentions import Option
from factorome.model.seeds import as_seed
from factorome.model.tuning import Tuning
from factorome.numerics.cp.halves import Experiment
from factorome.numerics.parallel.progress import one_bar
from factorome.preprocess.prepare import Preprocess

SPLITS = 10

Point = TypeVar("Point", int, float)


@one_bar("Tuning")
def tune_cp(
    data: Any,
    modes: Sequence[str] | None = None,
    *,
    ranks: int | Iterable[int] | None = None,
    sparsities: float | Iterable[float] | None = None,
    splits: int = SPLITS,
    stratify: str | None = None,
    nonnegative: str | Iterable[str] | None = None,
    checkpoint: str | PathLike[str] | None = None,
    scheduler: str | None = None,
    layer: str | None = None,
    mask_var: Any = None,
    preprocess: Preprocess | str | None = "auto",
    rng: int = 0,
    n_jobs: int | None = None,
) -> Tuning:
    """Choose the rank by held-out error, then the sparsity by the agreement of two halves.

    The levels of the first mode are split into random halves or, where the cells of the design hold
    replicates, those are. If the error has no trustworthy minimum, stability chooses the rank.

    Parameters
    ----------
    data, modes, nonnegative, layer, mask_var, preprocess, rng, n_jobs
        As for :func:`sparse_cp`.
    ranks
        The ranks to compare. By default they rise from 1 until the error stops falling.
    sparsities
        The penalties on genes to compare. By default 0.5 to 4 times twice the residual SD.
    splits
        How many times to split the samples.
    stratify
        A column of the sample table, such as the treatment, to balance between the halves.
    checkpoint
        A file that records each finished trial. The same call resumes from it.
    scheduler
        The address of a Dask scheduler to run the trials on. A Dask backend that is active in
        ``joblib.parallel_config`` is used without it.

    Returns
    -------
    Tuning
        ``rank`` (0 if nothing is reproducible), ``sparsity``, ``reason`` and ``table``.

    Examples
    --------
    >>> import factorome as fo
    >>> data = fo.datasets.simulate(n_genes=300, n_species=2, n_colonies=6)
    >>> tuning = fo.tune_cp(data, ["colony", "time"], ranks=[2, 4, 8], splits=3)
    >>> curves = tuning.table
    """
    seed, splits = as_seed(rng), whole_number(splits, "splits", least=2)
    penalties = _grid(sparsities, "sparsities", check_penalty)
    with open_workers(n_jobs, scheduler) as workers:
        tensor = read_tensor(
            data, modes, layer=layer, mask_var=mask_var, preprocess=preprocess, n_jobs=n_jobs
        )
        grid = _grid(ranks, "ranks", tensor.check_rank)
        rules, halves = tensor.rules(0.0, nonnegative), tensor.halves(splits, stratify, [seed, 0])
        search = Search(Experiment(tensor.problem, rules, halves, seed), workers, checkpoint)
        return search.run(grid, penalties)


def _grid(values: Any, name: str, check: Callable[[object], Point]) -> list[Point] | None:
    if values is None:
        return None
    grid = sorted({check(value) for value in ([values] if np.isscalar(values) else values)})
    if not grid:
        raise InputError(f"{Option(name)} is empty. Leave it out to take a grid from the data.")
    return grid
