"""The measured cases of the CP suite: factorome, Barnacle and tensorly on the same tensor file."""

import warnings
from contextlib import nullcontext
from itertools import product

import numpy as np

from benchmarks import harness
from benchmarks.cp_problems import objective

TOLERANCE = 1e-5  # for the peers: ten times looser than Barnacle's default, and so faster
MODES = ("genes", "mode1", "mode2")


def ours(clock, path, rank, lambdas, nonnegative, seeds, default_starts=False):
    import factorome as fo

    warnings.simplefilter("ignore", fo.FactoromeWarning)
    options = {
        "rank": rank,
        "sparsity": dict(zip(MODES, lambdas, strict=True)),
        "nonnegative": [MODES[mode] for mode in nonnegative],
        "resamples": 0,
        "preprocess": None,
        "n_jobs": 1,
    } | ({} if default_starts else {"starts": 1})

    def solve(tensor, seed):
        with clock:
            fit = fo.sparse_cp(tensor, rng=seed, **options)
        assert len(fit.samples) * len(fit.genes) == tensor.size, "Part of the tensor was dropped."
        return [fit.loadings, *fit.modes.values()], fit.info["iterations"]

    fo.sparse_cp(np.load(path)[:500], **options)
    return _over_seeds(solve, path, lambdas, nonnegative, seeds)


def barnacle(clock, path, rank, lambdas, nonnegative, seeds):
    def solve(tensor, seed):
        return _barnacle_fit(clock, tensor, rank, lambdas, nonnegative, seed)

    _barnacle_model(1, lambdas, nonnegative, 0).fit_transform(np.load(path)[:20], threads=1)
    result = _over_seeds(solve, path, lambdas, nonnegative, seeds)
    return result | {"versions": harness.versions("barnacle", "numpy")}


def tensorly(clock, path, rank, lambdas, nonnegative, seeds):
    from tensorly.decomposition import non_negative_parafac_hals

    def solve(tensor, seed):
        with clock:
            (weights, factors), errors = non_negative_parafac_hals(
                tensor,
                rank,
                n_iter_max=1000,
                init="random",
                tol=TOLERANCE / 2,  # on the relative error, the square root of the loss
                random_state=seed,
                nn_modes=set(nonnegative),
                return_errors=True,
            )
        return [factors[0] * weights, *factors[1:]], len(errors)

    return _over_seeds(solve, path, lambdas, nonnegative, seeds)


def _over_seeds(solve, path, lambdas, nonnegative, seeds):
    tensor = np.load(path)
    losses, iterations = [], []
    for seed in range(seeds):
        factors, count = solve(tensor, seed)
        assert all(np.min(factors[mode]) >= 0 for mode in nonnegative), "A sign rule was broken."
        losses.append(objective(tensor, factors, lambdas))
        iterations.append(count)
    return {"loss": np.median(losses), "best": min(losses), "iterations": np.median(iterations)}


def _barnacle_model(rank, lambdas, nonnegative, seed):
    from barnacle import SparseCP

    warnings.simplefilter("ignore")
    return SparseCP(rank, lambdas, nonneg_modes=nonnegative, tol=TOLERANCE, random_state=seed)


def _barnacle_fit(clock, tensor, rank, lambdas, nonnegative, seed):
    model = _barnacle_model(rank, lambdas, nonnegative, seed)
    with clock:
        (weights, factors), losses = model.fit_transform(tensor, threads=1, return_losses=True)
    return [factors[0] * weights, *factors[1:]], len(losses)


def our_search(clock, path, ranks, sparsities, splits, n_jobs=1):
    import factorome as fo

    warnings.simplefilter("ignore", fo.FactoromeWarning)
    tensor = np.load(path)
    options = {"sparsities": sparsities, "splits": splits, "preprocess": None, "n_jobs": n_jobs}
    fo.tune_cp(tensor[:300], ranks=ranks[:2], **options)
    with clock:
        tuning = fo.tune_cp(tensor, ranks=ranks, **options)
    return {"rank": tuning.rank, "sparsity": tuning.sparsity}


def barnacle_search(clock, path, ranks, sparsities, splits, chosen_rank):
    """One fit of each half at each grid point of the search. Scoring them is not counted."""

    tensor, random = np.load(path), np.random.default_rng(0)
    grid = [(rank, 0) for rank in ranks] + [(chosen_rank, weight) for weight in sparsities]
    orders = [random.permutation(tensor.shape[1]) for _ in range(splits)]
    halves = [tensor[:, half] for order in orders for half in np.array_split(order, 2)]
    _barnacle_model(1, [1, 0, 0], [1, 2], 0).fit_transform(tensor[:20], threads=1)
    with clock:
        for seed, (half, (rank, weight)) in enumerate(product(halves, grid)):
            _barnacle_fit(nullcontext(), half, rank, [weight, 0, 0], [1, 2], seed)
    return {"fits": len(halves) * len(grid)}


def our_loop(clock, path, rank):
    """The descent alone, without the checks and labels around it."""
    from factorome.numerics.cp.descent import Descent
    from factorome.numerics.cp.fit import random_model
    from factorome.numerics.cp.problem import Problem, Rules

    tensor = np.load(path)
    values = np.ascontiguousarray(tensor.reshape(len(tensor), -1).T, np.float32)
    codes = np.argwhere(np.ones(tensor.shape[1:]))
    problem = Problem.of(values, codes, tensor.shape[1:], np.zeros((len(values), 0)))
    rules = Rules(np.array([2.0, 0, 0]), np.array([False, True, True]))
    descent, start = Descent(problem), random_model(problem, rank, [0])
    descent.run(start, rules, 0.1)
    for _ in range(5):
        with clock:
            model = descent.run(start, rules, TOLERANCE)
    return {"flops": 4 * values.size * rank * model.iterations}


def blas_peak(clock, size=2000):
    matrix = np.random.default_rng(0).random((2, size, size), np.float32)
    result = matrix[0] @ matrix[1]
    for _ in range(7):
        with clock:
            np.matmul(matrix[0], matrix[1], out=result)
    return {"flops": 2 * size**3}
