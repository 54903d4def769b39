"""The noise floor against theory and simulation, and what it must not be fooled by."""

import numpy as np
import pytest

import factorome as fo
from factorome.numerics.svd.noise import largest_eigenvalue
from problems import svd as svd_problems
from problems.svd import labelled


@pytest.mark.parametrize(("n", "p"), [(10, 20_000), (500, 500), (10**6, 2000)])
def test_equal_variances_give_the_marchenko_pastur_edge(n, p):
    edge = largest_eigenvalue(np.full(n, 3.0 * p), np.full(p, 3.0 * n))
    assert edge == pytest.approx(3 * (np.sqrt(n) + np.sqrt(p)) ** 2, rel=2e-3)


def test_unequal_variances_give_the_simulated_edge():
    rng = np.random.default_rng(0)
    variances = np.outer(rng.uniform(0.2, 3, 300), rng.gamma(2, size=900))
    top = np.linalg.norm(rng.normal(size=variances.shape) * np.sqrt(variances), 2) ** 2
    assert largest_eigenvalue(variances.sum(axis=1), variances.sum(axis=0)) == pytest.approx(
        top, 0.05
    )


def test_sequencing_depth_is_not_a_programme():
    rng = np.random.default_rng(0)
    depths = np.resize([0.01, 1.0], (60, 1))
    fit = fo.pca(labelled(rng.poisson(depths * rng.lognormal(1.5, 2, 3000))))
    assert list(fit.factors["label"][:2]) == ["mean expression", "trend with mean expression"]
    assert not fit.factors["above_noise"].any()
    assert "No factor rises above noise" in repr(fit)


def test_a_programme_that_alone_sets_the_gene_means_is_found():
    values = np.random.default_rng(0).normal(size=(20, 2000))
    values[:10, :100] += 3
    genes = fo.select_genes(fo.pca(labelled(values)), sigma="null").query("selected")
    assert set(genes["gene"]) >= {f"g{j}" for j in range(100)}


def test_a_noisy_sample_neither_counts_nor_hides_a_weak_programme():
    values = np.random.default_rng(0).normal(size=(20, 5000))
    values[0] *= 2
    values[:, :100] += np.resize([1, -1], (20, 1))
    fit = fo.pca(labelled(values), preprocess=None, rank=4)
    assert fit.scores["F1"].abs().idxmax() == "s0"
    assert list(fit.factors["above_noise"]) == [False, True, False, False]


def test_a_wild_gene_neither_counts_nor_hides_a_programme():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(400, 300))
    values[:, 0] *= 8
    values[:, 1:21] += rng.normal(size=(400, 1))
    fit = fo.pca(labelled(values), preprocess=None, rank=4)
    assert list(fit.factors["above_noise"]) == [False, True, False, False]


@pytest.mark.parametrize("option", ["within", "remove"])
def test_what_was_regressed_out_is_allowed_for(option):
    values = svd_problems.noise("arrays", 24, 3000, np.random.default_rng(0))
    adata = labelled(values, batch=(np.arange(24) // 3).astype(str))
    fit = fo.pca(adata, preprocess=fo.Preprocess(**{option: "batch"}))
    assert not fit.factors["above_noise"].any()


def with_factors(samples, genes, *factors):
    """Gaussian noise, with each (singular value, sample vector) on 100 genes of its own."""
    values = np.random.default_rng(0).normal(size=(samples, genes))
    for i, (size, vector) in enumerate(factors):
        values[:, 100 * i : 100 * i + 100] += size * vector[:, None] / np.linalg.norm(vector) / 10
    return labelled(values)


def test_a_factor_that_half_of_the_samples_lack_is_not_taken_for_a_baseline():
    fit = fo.pca(with_factors(40, 7400, (100, np.resize([0.0, 1.0], 40))), rank=3)
    assert list(fit.factors["above_noise"]) == [True, False, False]


def test_strong_factors_neither_hide_a_weak_one_nor_let_noise_pass():
    vectors = np.random.default_rng(1).normal(size=(3, 40))
    fit = fo.pca(with_factors(40, 4000, *zip((300, 150, 50), vectors, strict=True)))
    assert list(fit.factors["above_noise"]) == [True] * 3 + [False] * 7
