"""The search, its rules and its splits."""

import numpy as np
import pandas as pd
import pytest

import factorome as fo
from factorome.numerics.cp.choice import choose_rank, choose_sparsity


def scores(means, spread=1e-3):
    """Ten splits that differ a lot from one another, and a little between grid points."""
    rng = np.random.default_rng(0)
    jitter = rng.normal(size=(5, len(means))) * spread
    return np.add(means, np.linspace(-0.05, 0.05, 10)[:, None]) + np.vstack([jitter, -jitter])


@pytest.mark.parametrize(
    ("errors", "fms", "expected"),
    [
        # Unpaired standard errors (0.01) would stop at rank 2.
        ([0.8, 0.705, 0.7, 0.6999, 0.71], [0.9, 0.8, 0.8, 0.6, 0.5], (3, "error")),
        ([0.8, 0.7, 0.65, 0.62, 0.6], [0.9, 0.8, 0.7, 0.5, 0.4], (3, "falling")),
        ([0.8, 0.7, 0.65, 0.62, 0.6], [0.3, 0.3, 0.4, 0.45, 0.3], (4, "falling")),
        ([0.8, 0.7, 0.65, 0.62, 0.63], [0.9, 0.8, 0.5, 0.2, 0.2], (2, "unstable")),
        ([1.0, 1.01, 1.02, 1.03, 1.04], [0.1] * 5, (0, "noise")),
    ],
)
def test_rank_rule(errors, fms, expected):
    assert choose_rank(np.arange(1, 6), scores(errors), scores(fms)) == expected


@pytest.mark.parametrize(
    ("errors", "fms", "expected"),
    [
        ([0.6] * 4, [0.7, 0.9, 0.8999, 0.8], (2, "best")),
        ([0.6, 0.6, 0.61, 0.8], [0.7, 0.8, 0.85, 0.95], (2, "best")),
        ([0.6, 0.62, 0.65, 0.68], [0.5, 0.45, 0.41, 0.3], (2, "kept")),
    ],
)
def test_sparsity_rule(errors, fms, expected):
    assert choose_sparsity(scores(errors), scores(fms)) == expected


@pytest.mark.slow
def test_the_choice_does_not_follow_the_end_of_the_grid(plant):
    tensor, _ = plant((1000, 20, 4), 4, seed=0)
    short, long = (
        fo.tune_cp(tensor, ranks=range(1, top), sparsities=grid, preprocess=None)
        for top, grid in [(8, [0.2, 0.5, 1, 2]), (16, [0.2, 0.5, 1, 2, 4, 8])]
    )
    assert short.rank == long.rank == 4
    assert short.sparsity == long.sparsity < 2
    chosen = long.table[long.table["chosen"]].set_index("step")
    assert (chosen.loc["rank", "rank"], chosen.loc["sparsity", "sparsity"]) == (4, long.sparsity)


def test_a_grid_that_ends_too_soon_is_not_called_an_optimum(plant):
    tensor, _ = plant((1000, 20, 4), 3, seed=0, noise=0.3)
    with pytest.warns(fo.FactoromeWarning, match="not an optimum"):
        tuning = fo.tune_cp(tensor, ranks=[1, 2, 3], sparsities=0.3, preprocess=None)
    assert "still falling" in tuning.reason
    assert "no optimum" in tuning.reason


@pytest.mark.slow
def test_sparse_cp_tunes_only_what_is_left_out(small):
    modes = ["subject", "hour"]
    tuning, fit = fo.tune_cp(small, modes), fo.sparse_cp(small, modes, resamples=0)
    assert fit.tables["tuning"].equals(tuning.table)
    assert (fit.rank, fit.info["parameters"]["sparsity"]["genes"]) == (2, tuning.sparsity)
    given_rank = fo.sparse_cp(small, modes, rank=1, resamples=0)
    assert set(given_rank.tables["tuning"]["rank"]) == {1}
    given_sparsity = fo.sparse_cp(small, modes, sparsity=0.7, resamples=0)
    assert set(given_sparsity.tables["tuning"]["step"]) == {"rank"}
    assert given_sparsity.info["parameters"]["sparsity"]["genes"] == 0.7


def test_tuning_with_missing_values_and_nonnegative_genes(plant):
    tensor, (genes, *modes) = plant((300, 12, 4), 2, seed=1, noise=0.4, share=0.2)
    tensor += np.einsum("gr,jr,kr->gjk", np.abs(genes) - genes, *modes)
    tensor[:60, :4] = np.nan
    names = ["genes", "mode1", "mode2"]
    assert fo.tune_cp(tensor, nonnegative=names, splits=5, preprocess=None).rank == 2


def test_stratify_must_be_constant_within_the_split_mode(small):
    with pytest.raises(fo.InputError, match="constant within each subject"):
        fo.tune_cp(small, ["subject", "hour"], stratify="hour")


@pytest.mark.slow
def test_programmes_that_only_a_penalty_shows_raise_the_rank():
    data = fo.datasets.simulate(n_species=1, rng=2)  # six programmes in 10 colonies x 4 times
    tuning = fo.tune_cp(data, ["colony", "time"], sparsities=2)
    assert "without a penalty support rank 2" in tuning.reason
    assert abs(tuning.rank - 6) <= 1


def test_a_rank_that_overfits_is_not_mistaken_for_noise():
    rng = np.random.default_rng(0)
    cell = np.arange(24) // 2
    values = rng.normal(size=(24, 300)) + np.outer(cell // 6, rng.normal(size=300))
    table = pd.DataFrame(values).assign(strain=cell // 6, minute=cell % 6)
    assert fo.tune_cp(table, ["strain", "minute"], ranks=10, sparsities=1).rank == 10
    table[list(range(300))] = rng.normal(size=(24, 300))
    assert fo.tune_cp(table, ["strain", "minute"], ranks=10, sparsities=1).rank == 0


def test_a_rank_that_predicts_worse_than_zero_is_kept_with_a_warning(plant):
    tensor, _ = plant((100, 12, 4), 1, seed=0, noise=4, share=0.3)
    with pytest.warns(fo.FactoromeWarning, match="though a lower rank does"):
        assert fo.tune_cp(tensor, ranks=12, sparsities=1, preprocess=None).rank == 12
