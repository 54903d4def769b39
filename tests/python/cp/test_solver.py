"""The fit minimises the stated loss."""

import os
import subprocess
import sys

import numpy as np
import pytest
import tensorly as tl
from tensorly.decomposition import parafac

import factorome as fo

ONCE = {"resamples": 0, "preprocess": None}


def loss_of(fit, tensor, penalties):
    cp = fit.to_tensorly()
    sizes = [np.abs(factor).sum() for factor in cp.factors]
    return np.nansum((tensor - tl.cp_to_tensor(cp)) ** 2) + np.dot(penalties, sizes)


@pytest.mark.parametrize("gaps", [False, True])
@pytest.mark.parametrize(
    ("shape", "penalties", "nonnegative"),
    [
        ((150, 7, 4), [0.5, 0, 0], ["mode1", "mode2"]),
        ((150, 7, 4), [0.1, 0, 0.1], ["genes"]),
        ((150, 7, 4), [0, 0.5, 0], []),
        ((150, 7, 4), [0, 0, 0], ["mode1", "mode2"]),
        ((150, 4, 3, 3), [0.3, 0, 0.2, 0], ["mode1", "mode3"]),
    ],
)
def test_loss_constraints_and_optimality(plant, shape, penalties, nonnegative, gaps):
    tensor, _ = plant(shape, 3, seed=1, noise=0.5, share=0.2)
    if gaps:
        tensor[np.random.default_rng(0).random(shape) < 0.15] = np.nan
    names = ["genes", "mode1", "mode2", "mode3"][: len(shape)]
    sparsity = dict(zip(names, penalties, strict=True))
    fit = fo.sparse_cp(tensor, rank=3, sparsity=sparsity, nonnegative=nonnegative, **ONCE)
    loss = loss_of(fit, tensor, penalties)
    assert fit.info["loss"] == pytest.approx(loss, rel=2e-5)
    assert fit.info["converged"]

    factors = fit.to_tensorly().factors
    for m, (name, factor) in enumerate(zip(names, factors, strict=True)):
        assert name not in nonnegative or factor.min() >= 0
        bounded = any(penalties) and not penalties[m]
        if bounded:
            assert np.linalg.norm(factor, axis=0).max() <= 1 + 1e-5
        # One proximal gradient step, written from the definition, gains next to nothing.
        residual = np.nan_to_num(tensor - tl.cp_to_tensor((None, factors)))
        others = tl.tenalg.khatri_rao(factors, skip_matrix=m)
        step = 1 / np.linalg.norm(others, 2) ** 2
        moved = factor + step * tl.unfold(residual, m) @ others
        moved = np.sign(moved) * np.maximum(np.abs(moved) - step * penalties[m] / 2, 0)
        moved = np.maximum(moved, 0) if name in nonnegative else moved
        moved = moved / np.maximum(np.linalg.norm(moved, axis=0), 1) if bounded else moved
        trial = [moved if k == m else f for k, f in enumerate(factors)]
        better = np.nansum((tensor - tl.cp_to_tensor((None, trial))) ** 2)
        better += np.dot(penalties, [np.abs(f).sum() for f in trial])
        assert better > loss * (1 - 1e-4)


def test_unpenalised_loss_matches_tensorly(plant):
    tensor, _ = plant((120, 8, 5), 3, seed=2, noise=0.3, share=0.3)
    fit = fo.sparse_cp(tensor, rank=3, sparsity=0, nonnegative=[], **ONCE)
    peer = tl.cp_to_tensor(parafac(tensor, 3, n_iter_max=500, tol=1e-9))
    assert fit.info["loss"] <= ((tensor - peer) ** 2).sum() * 1.0005


def test_a_noiseless_tensor_is_recovered_beyond_float32(plant, fms):
    tensor, truth = plant((100, 6, 5), 3, seed=3, noise=0.0, share=0.5)
    fit = fo.sparse_cp(tensor, rank=3, sparsity=0, **ONCE)
    kept = fit.genes.index.astype(int)  # genes in no component are all zero
    assert fms(fit, [truth[0][kept], *truth[1:]])[0] > 1 - 1e-8
    assert loss_of(fit, tensor[kept], [0, 0, 0]) < 1e-10 * (tensor**2).sum()


def test_missing_values_are_predicted_and_not_taken_as_zero(plant):
    tensor, _ = plant((100, 9, 4), 2, seed=4, noise=0.0, share=0.5)
    holed = tensor.copy()
    holed[:40, :3] = np.nan  # a species that lacks these genes
    holed[:, 5, 2] = np.nan  # an absent sample
    fit = fo.sparse_cp(holed, rank=2, sparsity=1e-4, **ONCE)
    kept = fit.genes.index.astype(int)
    np.testing.assert_allclose(tl.cp_to_tensor(fit.to_tensorly()), tensor[kept], atol=0.01)


def test_centring_costs_no_component(plant, fms):
    tensor, truth = plant((300, 10, 5), 3, seed=5, noise=0.2, share=0.2)
    tensor += np.random.default_rng(0).normal(0, 3, (300, 1, 1))
    fit = fo.sparse_cp(
        tensor, rank=3, sparsity=0.1, resamples=0, preprocess=fo.Preprocess(scale="center")
    )
    assert fms(fit, truth)[0] > 0.97
    values = tensor.reshape(300, -1).T
    residual = values - values.mean(axis=0) - fit.fitted().to_numpy()
    penalty = 0.1 * fit.loadings.abs().to_numpy().sum()
    assert fit.info["loss"] == pytest.approx((residual**2).sum() + penalty, rel=1e-4)
    explained = 1 - (residual**2).sum() / (len(values) * values.var(axis=0).sum())
    assert fit.factors["variance"].sum() == pytest.approx(explained, abs=1e-4)
    assert fit.factors["variance"].is_monotonic_decreasing


def test_default_starts_beat_barnacle_on_influenza():
    """Barnacle 0.1.0 reaches 669,421.6 with absent cells at zero (tol 1e-5, seed 0)."""
    flu = fo.datasets.influenza()
    values = (flu.X - flu.X.mean(axis=0)) / flu.X.std(axis=0, ddof=1)
    tensor = np.zeros((flu.n_vars, 17, 15))
    hours = np.unique(flu.obs["hour"], return_inverse=True)[1]
    tensor[:, flu.obs["subject"].cat.codes, hours] = values.T
    with pytest.warns(fo.FactoromeWarning, match="empty samples"):
        fit = fo.sparse_cp(tensor, rank=15, sparsity=2, **ONCE)
    assert fit.info["loss"] < 669_421.6


@pytest.mark.slow
def test_the_result_depends_on_the_seed_and_not_on_threads(small):
    one, two, other = (
        fo.sparse_cp(small, ["subject", "hour"], rng=rng, n_jobs=jobs)
        for rng, jobs in [(3, 1), (3, 2), (4, 1)]
    )
    for table in ("loadings", "scores", "factors"):
        assert getattr(one, table).equals(getattr(two, table))
    assert one.tables["tuning"].equals(two.tables["tuning"])
    assert not one.tables["tuning"].equals(other.tables["tuning"])


@pytest.mark.slow
def test_the_process_that_compiles_gets_the_same_numbers_as_later_ones(tmp_path):
    script = (
        "import factorome as fo; "
        "data = fo.datasets.simulate(n_genes=200, n_species=1, n_specific=0, effect=4); "
        "fit = fo.sparse_cp(data, ['colony', 'time'], starts=2, resamples=2); "
        "print(fit.tables['tuning'].to_csv(), fit.loadings.to_csv())"
    )
    first, later = (
        subprocess.run(
            [sys.executable, "-c", script],
            env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)},
            capture_output=True,
            text=True,
            check=True,
        )
        for _ in range(2)
    )
    assert "Compiling" in first.stderr
    assert "Compiling" not in later.stderr
    assert first.stdout == later.stdout
