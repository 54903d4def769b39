"""The chi-squared rule against independent formulas, and its calibration."""

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import factorome as fo
from factorome.numerics.stats.chi_squared import LEAST_NULL_SHARE, standard_scores, upper_tail
from problems import svd as svd_problems
from problems import svd_accuracy


@pytest.fixture(scope="module")
def fit():
    adata, _ = svd_problems.planted(1000, 0.04, np.random.default_rng(0))
    adata.obs["day"] = np.arange(100) // 2
    return fo.pca(adata, rank=4)


@pytest.mark.parametrize("factors", [["F1"], ["F1", "F3"]])
def test_the_formula(fit, factors):
    genes = fo.select_genes(fit, factors, fdr=0.05, sigma="sd")
    assert genes["statistic"].is_monotonic_decreasing
    genes = genes.set_index("gene").loc[fit.loadings.index]
    statistic = np.square(stats.zscore(fit.loadings[factors].to_numpy(), ddof=1)).sum(axis=1)
    adjusted = stats.false_discovery_control(stats.chi2.sf(statistic, len(factors)))
    np.testing.assert_allclose(genes["statistic"], statistic)
    np.testing.assert_allclose(genes["padj"], adjusted)
    np.testing.assert_array_equal(genes["selected"], adjusted < 0.05)
    assert set(genes["factor"]) == {"+".join(factors)}
    np.testing.assert_array_equal(genes["loading"][:10], fit.loadings["F1"][:10])


def test_tiny_pvalues_keep_their_order():
    statistic = np.geomspace(1, 1e6, 200)
    tail = {
        1: (np.log(2) + special.log_ndtr(-np.sqrt(statistic))),
        4: np.log1p(statistic / 2) - statistic / 2,
    }
    for freedom, expected in tail.items():
        pvalues, logs = upper_tail(statistic, freedom)
        assert pvalues[-1] == 0
        np.testing.assert_allclose(logs * np.log(10), expected, rtol=1e-10)
    assert (np.diff(upper_tail(statistic[80:], 40)[1]) < 0).all()


@pytest.mark.parametrize("scale", [1e-8, 1, 1e8])
def test_the_null_sd_ignores_outliers_at_any_scale(scale):
    values = np.random.default_rng(0).normal(size=20_000)
    values[:4000] += 5
    null = standard_scores(scale * values, null=True)[4000:]
    assert null.mean() == pytest.approx(0, abs=0.03)
    assert null.std() == pytest.approx(1, abs=0.03)


def test_the_null_sd_is_bounded():
    values = np.r_[np.zeros(900), np.random.default_rng(0).normal(size=100)]
    assert standard_scores(values, null=True).std(ddof=1) == pytest.approx(1 / LEAST_NULL_SHARE)


@pytest.mark.parametrize("share", [0.02, 0.2])
def test_the_rules_with_a_null_find_planted_genes(share):
    found = svd_accuracy.planted_recovery(5000, share, runs=2)
    for rule in ("auto", "null"):
        assert found[f"{rule}: found"] >= 0.75
        assert found[f"{rule}: false"] <= 0.02


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["gaussian", "arrays", "bulk", "cells"])
@pytest.mark.parametrize(
    ("samples", "genes", "runs"), [(20, 200, 20), (12, 20_000, 2), (150, 600, 2)]
)
def test_noise_selects_nothing(kind, samples, genes, runs):
    quiet = svd_accuracy.quiet_runs(kind, samples, genes, runs)
    assert len(quiet) == 6
    assert min(quiet.values()) >= 0.95


def test_by_default_only_factors_above_noise_are_tested(fit):
    assert list(fit.factors["above_noise"]) == [True, False, False, False]
    pd.testing.assert_frame_equal(fo.select_genes(fit), fo.select_genes(fit, "F1"))


def test_by_takes_the_associated_factors(fit):
    pd.testing.assert_frame_equal(fo.select_genes(fit, by="group"), fo.select_genes(fit, "F1"))
    nothing = fo.select_genes(fit, by="day")
    assert nothing.empty
    pd.testing.assert_series_equal(nothing.dtypes, fo.select_genes(fit).dtypes)


def test_without_the_noise_test_every_factor_is_tested_with_a_warning():
    fit = fo.pca(svd_problems.planted(200, 0, np.random.default_rng(0))[0], rank=3, resamples=0)
    with pytest.warns(fo.FactoromeWarning, match="skipped the noise test"):
        assert list(fo.select_genes(fit)["factor"].unique()) == ["F1", "F2", "F3"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sigma": "mad"}, "`sigma`"),
        ({"by": "grup"}, "'grup'.*group, day"),
        ({"by": "group", "factors": "F1"}, "not both"),
    ],
)
def test_refusals(fit, options, message):
    with pytest.raises(fo.InputError, match=message):
        fo.select_genes(fit, **options)
