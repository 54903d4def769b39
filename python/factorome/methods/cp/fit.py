"""Sparse CP decomposition: gene programmes with a profile along each mode."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from os import PathLike
from typing import Any

import numpy as np

from factorome.methods.cp.evidence import gather_evidence
from factorome.methods.cp.input import CPInput, open_workers, read_tensor
from factorome.methods.cp.result import label_model
from factorome.methods.cp.search import Search
from factorome.methods.cp.tune import SPLITS
from factorome.model.errors import InputError, warn, whole_number
from factorome.model.factorization import Factorization
from factorome.model.mentions import Option, Setting
from factorome.model.seeds import as_seed
from factorome.numerics.cp.fit import Solver, Start
from factorome.numerics.cp.halves import Experiment
from factorome.numerics.cp.problem import CPModel, Rules
from factorome.numerics.cp.summary import standard_form
from factorome.numerics.parallel.progress import one_bar, progress, stage
from factorome.numerics.parallel.threads import stream_tasks
from factorome.preprocess.prepare import Preprocess

# Below this share of unexplained variance, float32 cannot tell whether the loss still falls.
_NEEDS_FLOAT64 = 0.02


@one_bar("Sparse CP")
def sparse_cp(
    data: Any,
    modes: Sequence[str] | None = None,
    *,
    rank: int | None = None,
    sparsity: float | Mapping[str, float] | None = None,
    nonnegative: str | Iterable[str] | None = None,
    starts: int = 10,
    resamples: int = 20,
    stratify: str | None = None,
    checkpoint: str | PathLike[str] | None = None,
    scheduler: str | None = None,
    layer: str | None = None,
    mask_var: Any = None,
    preprocess: Preprocess | str | None = "auto",
    rng: int = 0,
    n_jobs: int | None = None,
) -> Factorization:
    """Find sparse gene programmes in a genes x subjects x time (x ...) design.

    Minimises ``||X - [[A, B, C, ...]]||^2 + sum_m lambda_m ||F_m||_1`` over the observed values,
    with the columns of unpenalised modes of norm at most 1. Absent cells and NaN are missing, never
    zero, and replicates are all used. Where preprocessing centres the genes, the model is centred
    in the same way.

    Parameters
    ----------
    data
        An AnnData or a samples-by-genes DataFrame; or a genes-first array or xarray DataArray.
    modes
        Two or more columns of the sample table, subjects first. Leave it out for an array, whose
        axes are then called ``mode1``, ``mode2``, ...
    rank
        The number of components. By default :func:`tune_cp` chooses it.
    sparsity
        The penalty on genes, or a mapping from ``"genes"`` and the modes' names to penalties. By
        default :func:`tune_cp` chooses one for the genes.
    nonnegative
        The modes that may not be negative, ``"genes"`` among them if wanted. By default, all but
        the genes.
    starts
        Random starts, of which the lowest loss is kept.
    resamples
        Refits on half-samples, made in pairs, for stability; as many fits at higher ranks give the
        consensus that genes are selected from. 0 skips both.
    stratify, checkpoint, scheduler
        As for :func:`tune_cp`. The refits use ``stratify`` and ``scheduler`` too.
    layer, mask_var
        The layer of an AnnData to use, and a mask of the genes to fit or the name of one.
    preprocess
        ``"auto"`` normalises counts and standardises genes, centring within each species
        and cell type of the design. ``None`` takes the values as given.
    rng
        The seed. The result does not depend on ``n_jobs``.
    n_jobs
        Threads; all cores by default.

    Returns
    -------
    Factorization
        ``loadings`` is genes x factors, ``modes`` holds a levels x factors table for each mode, and
        ``scores`` has each sample's own scores; ``fitted()`` gives the model. It has no factors if
        tuning finds nothing reproducible.

    Examples
    --------
    >>> import factorome as fo
    >>> data = fo.datasets.simulate(n_genes=300, n_species=2, n_colonies=6)
    >>> fit = fo.sparse_cp(data, ["colony", "time"], rank=3, sparsity=1)
    >>> fit.modes["time"].shape
    (4, 3)
    """
    seed, starts = as_seed(rng), whole_number(starts, "starts")
    pairs = -(-whole_number(resamples, "resamples", least=0) // 2)
    with open_workers(n_jobs, scheduler) as workers:
        tensor = read_tensor(
            data, modes, layer=layer, mask_var=mask_var, preprocess=preprocess, n_jobs=n_jobs
        )
        rules = tensor.rules(0.0 if sparsity is None else sparsity, nonnegative)
        chosen, tuning = 0 if rank is None else tensor.check_rank(rank), None
        halves = tensor.halves(pairs, stratify, [seed, 1]) if pairs else None
        if rank is None or sparsity is None:
            splits = tensor.halves(SPLITS, stratify, [seed, 0])
            with stage("tuning", 0.75):
                tuning = Search(
                    Experiment(tensor.problem, rules, splits, seed), workers, checkpoint
                ).run(
                    [chosen] if chosen else None, None if sparsity is None else [rules.penalties[0]]
                )
            chosen, rules = tuning.rank, rules.with_gene_penalty(tuning.sparsity)
        # Neither way down always ends lowest, so one start in four takes the direct one.
        tries = [
            Start(chosen, (seed, number), signed_first=number % 4 > 0) for number in range(starts)
        ]
        model = _best_model(tensor, chosen, rules, tries, n_jobs)
        found = None
        if halves is not None and chosen:
            experiment = Experiment(tensor.problem, rules, halves, seed + 1)
            draw = partial(tensor.halves, stratify=stratify, seed=[seed, 2])
            found = gather_evidence(experiment, model, draw, workers)
        options = {"starts": starts, "resamples": 2 * pairs, "stratify": stratify}
        return label_model(tensor, rules, model, found, tuning, seed, {"rank": chosen, **options})


def _best_model(
    tensor: CPInput, rank: int, rules: Rules, starts: Sequence[Start], n_jobs: int | None
) -> CPModel:
    problem = tensor.problem
    if not rank:
        empty = np.zeros((0, problem.values.shape[1])), np.zeros((0, problem.ends[-1]))
        return CPModel(*empty, problem.squares, converged=True)
    solver = Solver(problem, rules)
    best = None
    with progress(len(starts), "starts", share=0.15) as bar:
        for model in stream_tasks(solver.fit, starts, n_jobs=n_jobs):
            best = model if best is None or model.loss < best.loss else best
            bar.update()
    assert best is not None
    best = solver.on_genes(best)
    if best.loss < _NEEDS_FLOAT64 * problem.squares:
        solver = Solver(replace(problem, values=tensor.prepared.matrix.to_dense()), rules)
        best = solver.on_genes(solver.improve(solver.from_genes(best)))
    _check_emptied(tensor, rules, best, starts[0])
    return standard_form(problem, rules, best)


def _check_emptied(tensor: CPInput, rules: Rules, model: CPModel, start: Start) -> None:
    rank, alive = len(model.genes), int(model.alive.sum())
    if alive == rank:
        return
    if alive:
        cause = (
            f"Lower {Option('sparsity')} to keep them."
            if rules.penalties.any()
            else "The rest suffice."
        )
        warn(f"{rank - alive} of {rank} components came out empty, and were dropped. {cause}")
        return
    for _ in range(200 if rules.penalties.any() else 0):
        rules = replace(rules, penalties=rules.penalties / 4)
        if Solver(tensor.problem, rules).fit(start._replace(rank=1)).alive.any():
            workable = {
                name: float(f"{value / 2:.2g}")
                for name, value in zip(tensor.mode_names, rules.penalties, strict=True)
                if value
            }
            value = workable["genes"] if list(workable) == ["genes"] else workable
            raise InputError(
                f"This sparsity empties every component. Try {Setting('sparsity', value)}, or "
                "leave it out to have it tuned."
            )
    raise InputError(
        f"No component fits these values with the signs that {Option('nonnegative')} demands."
    )
