"""Missing counts, absent genes and equal baselines leave the preprocessed values as they were."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import factorome as fo
from factorome.model.expression import as_expression
from factorome.preprocess.prepare import prepare
from problems.svd import labelled

COURSE = np.tile([0, 0.3, 1, 1], 12)
MEMBERS = np.arange(800) < 280


def centred(values):
    result = prepare(as_expression(labelled(values)), "auto", scale="center", allow_missing=True)
    return result.matrix.to_dense()


def rising_counts(rng):
    signal = np.outer(COURSE, MEMBERS * rng.uniform(1, 2, 800))
    means = np.exp(rng.normal(5, 1, 800) + rng.normal(0, 0.5, (48, 1)) + signal)
    return rng.negative_binomial(10, 10 / (10 + means)).astype(float)


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("share", [0.1, 0.6])
def test_missing_counts_do_not_let_a_programme_pass_for_depth(share, store):
    rng = np.random.default_rng(0)
    counts = rising_counts(rng)
    counts[rng.random(counts.shape) < share] = np.nan
    correlations = pd.DataFrame(centred(store(counts))).corrwith(pd.Series(COURSE))
    assert abs(correlations[~MEMBERS].mean()) < 0.06
    assert correlations[MEMBERS].mean() > 0.85


def test_genes_that_the_deep_samples_lack_do_not_bias_the_depth():
    rng = np.random.default_rng(0)
    depths = np.repeat([1, 8], 12)[:, None]
    counts = rng.poisson(depths * rng.uniform(200, 900, 300)).astype(float)
    counts[12:, :180] = np.nan
    shared = centred(counts)[:, 180:]
    assert abs(shared[:12].mean() - shared[12:].mean()) < 0.05


@pytest.mark.filterwarnings("ignore:Left out empty samples")
def test_a_sample_that_is_all_missing_changes_no_other():
    counts = rising_counts(np.random.default_rng(0))
    with_gap = np.vstack([counts, np.full(800, np.nan)])
    np.testing.assert_allclose(centred(with_gap), centred(counts), atol=1e-6)


@pytest.mark.parametrize("loading", [0, 0.5])
@pytest.mark.parametrize("spread", [0, 0.3])
@pytest.mark.parametrize(("genes", "moved"), [(300, 4), (300, 100), (4000, 4), (4000, 48)])
def test_effects_on_a_shared_baseline_come_out_as_planted(genes, moved, spread, loading):
    rng = np.random.default_rng(0)
    values = rng.normal(rng.normal(8, spread, genes), 0.1, (40, genes))
    planted = np.resize([4, 1, -3, 2], moved)
    values[:20, :moved] += planted
    data = labelled(values + rng.normal(0, loading, (40, 1)))
    fit = fo.pca(data, rank=1, resamples=0, preprocess=fo.Preprocess(scale="center"))
    scores = fit.scores.to_numpy()[:, 0]
    effects = fit.loadings.to_numpy()[:moved, 0] * (scores[:20].mean() - scores[20:].mean())
    np.testing.assert_allclose(effects, planted, atol=0.15)


@pytest.mark.parametrize("absent", ["random", "lowest", "highest"])
def test_absent_genes_do_not_move_the_factor_of_mean_expression(absent):
    flu = fo.datasets.influenza()
    fit = fo.pca(flu, rank=4, resamples=0)
    means = np.asarray(flu.X).mean(axis=0)
    random = np.random.default_rng(0).random(len(means))
    key = {"random": random, "lowest": means, "highest": -means}[absent]
    with pytest.warns(fo.FactoromeWarning, match="Scores rest on"):
        scores = fo.project(fit, flu[:, key > np.quantile(key, 0.2)], min_coverage=0.2)
    full = fo.project(fit, flu)
    assert ((scores - full).mean().abs() < 0.15 * full.std()).all()
    assert (scores.corrwith(full) > 0.98).all()
