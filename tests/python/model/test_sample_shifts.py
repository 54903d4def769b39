"""Depth and loading give no programme, and a large programme does not pass for depth."""

import warnings

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import factorome as fo
from factorome.model.expression import as_expression
from factorome.preprocess.prepare import prepare, replay
from problems import plier as problems
from problems.svd import labelled

SAMPLES, GENES = 32, 800
DESIGN = {"subject": np.repeat(list("abcdefgh"), 4), "time": np.tile(range(4), 8)}


def counts(rng, level, signal=0.0):
    means = np.exp(rng.normal(level, 1.3, GENES) + rng.normal(0, 0.3, (SAMPLES, 1)) + signal)
    return rng.negative_binomial(10, 10 / (10 + means)).astype(float)


def intensities(rng, level=22, signal=0.0):
    noise = rng.normal(0, rng.uniform(0.2, 0.6, GENES), (SAMPLES, GENES))
    return rng.normal(level, 2, GENES) + rng.normal(0, 0.5, (SAMPLES, 1)) + noise + signal


def log_cpm(values):
    return np.log2(1e6 * values / values.sum(axis=1, keepdims=True) + 1)


def dropped_out(rng, values):
    return np.where(rng.random(values.shape) < rng.uniform(0.02, 0.3, (SAMPLES, 1)), 0, values)


NOISE = {
    "depth": lambda rng: np.log2(counts(rng, 3) + 1),
    "loading": intensities,
    "below a limit": lambda rng: np.where((x := intensities(rng)) < 20, 0, x),
    "dropouts": lambda rng: dropped_out(rng, intensities(rng, 8)),
    "z-scores": lambda rng: ((x := intensities(rng)) - x.mean(axis=0)) / x.std(axis=0),
}
FITTERS = {
    "pca": fo.pca,
    "hosvd": lambda data: fo.hosvd(data, ["subject", "time"]),
    "sparse_cp": lambda data: fo.sparse_cp(data, ["subject", "time"], n_jobs=1),
    "programmes": lambda data: fo.programmes(data, n_jobs=1),
}


def ready(values, recipe="auto"):
    data = values if hasattr(values, "obs") else labelled(values)
    return prepare(as_expression(data), recipe, scale="genes", allow_missing=True)


@pytest.mark.slow
@pytest.mark.parametrize("method", FITTERS)
def test_shifted_noise_gives_no_genes(method):
    for name, make in NOISE.items():
        with warnings.catch_warnings(action="ignore", category=fo.FactoromeWarning):
            fit = FITTERS[method](labelled(make(np.random.default_rng(0)), **DESIGN))
            assert not (fit.rank and fo.select_genes(fit)["selected"].any()), name
        assert "shifts of whole samples removed" in fit.info["preprocess"]["steps"]


@pytest.mark.parametrize("name", NOISE)
def test_shifted_noise_is_left_with_the_spectrum_of_noise(name):
    values = ready(NOISE[name](np.random.default_rng(1))).matrix.to_dense()
    edge = np.sqrt(values.shape[0]) + np.sqrt(values.shape[1])
    assert np.linalg.norm(values, 2) < 1.1 * edge


RISING = {
    "counts": (lambda rng, signal: counts(rng, 5, signal), "auto"),
    "low counts": (lambda rng, signal: counts(rng, 1.5, signal), "auto"),
    "residuals": (lambda rng, signal: counts(rng, 5, signal), fo.Preprocess(normalize="pearson")),
    "logs of counts": (lambda rng, signal: np.log2(counts(rng, 4, signal) + 1), "auto"),
    "logs of CPM": (lambda rng, signal: log_cpm(counts(rng, 6, 1.3 * signal)), "auto"),
    "intensities": (lambda rng, signal: intensities(rng, 22, signal), "auto"),
}


@pytest.mark.parametrize("share", [0.1, 0.4])
@pytest.mark.parametrize("name", RISING)
def test_a_rising_programme_leaves_the_other_genes_unchanged(name, share):
    rng = np.random.default_rng(0)
    course = np.tile([0, 0.3, 1, 1], 8) * np.repeat(rng.uniform(0.5, 1.5, 8), 4)
    members = np.arange(GENES) < share * GENES
    make, recipe = RISING[name]
    result = ready(make(rng, np.outer(course, members * rng.uniform(1, 2, GENES))), recipe)
    inside = members[result.genes.index.str[1:].astype(int)]
    correlations = pd.DataFrame(result.matrix.to_dense()).corrwith(pd.Series(course))
    assert abs(correlations[~inside].mean()) < 0.06
    assert correlations[inside].mean() > 0.65


@pytest.mark.parametrize("loading", ["none", "random", "centred samples"])
@pytest.mark.parametrize("spread", [0, 0.3])
@pytest.mark.parametrize("share", [0.1, 0.4])
def test_a_programme_that_sets_the_genes_levels_is_no_shift(share, spread, loading):
    rng = np.random.default_rng(0)
    course, members = np.tile([0, 0.3, 1, 1], 8), np.arange(GENES) < share * GENES
    values = rng.normal(rng.normal(7, spread, GENES), 0.4, (SAMPLES, GENES))
    values += np.outer(course, members * rng.uniform(1.5, 3, GENES))
    if loading == "random":
        values += rng.normal(0, 0.5, (SAMPLES, 1))
    if loading == "centred samples":
        values += 7 - values.mean(axis=1, keepdims=True)
    correlations = pd.DataFrame(ready(values).matrix.to_dense()).corrwith(pd.Series(course))
    assert abs(correlations[~members].mean()) < 0.06
    assert correlations[members].mean() > 0.85


def test_programmes_in_most_genes_are_no_shift():
    data = problems.planted(48, 600, [120] * 5)[0].astype(float)
    expected = (data - data.mean()) / data.std()
    result = prepare(as_expression(data), "auto", scale="genes")
    np.testing.assert_allclose(result.matrix.to_dense(), expected, atol=1e-9)


def test_genes_that_are_switched_off_keep_their_zeros_apart():
    rng = np.random.default_rng(0)
    values = dropped_out(rng, intensities(rng))
    values[:20, :40] = 0
    result = ready(values).matrix.to_dense()
    assert (result[20:, :40].mean(axis=0) - result[:20, :40].mean(axis=0)).mean() > 1.3


def test_values_are_taken_as_given_on_request():
    values = intensities(np.random.default_rng(0))
    np.testing.assert_array_equal(ready(values, None).matrix.to_dense(), values)
    paper = ready(values, fo.Preprocess(normalize=None, scale="center"))
    np.testing.assert_allclose(paper.matrix.to_dense(), values - values.mean(axis=0), atol=1e-9)


@pytest.mark.parametrize("name", NOISE)
def test_a_sample_is_treated_the_same_alone_sparse_and_in_any_order(name):
    data = labelled(NOISE[name](np.random.default_rng(0)))
    fitted = ready(data)
    expected = fitted.matrix.to_dense()
    alone = replay(fitted.record, fitted.state, as_expression(data[5:6, ::-1]))
    np.testing.assert_allclose(alone.matrix.to_dense()[0], expected[5], atol=1e-8)
    thin = ready(sparse.csr_array(data.X[::-1])).matrix.to_dense()
    np.testing.assert_allclose(thin[::-1], expected, atol=1e-3)


def test_a_new_sample_may_be_shifted_though_the_fitted_ones_were_not():
    rng = np.random.default_rng(0)
    values = rng.normal(8, 2, GENES) + rng.normal(0, 0.4, (SAMPLES, GENES))
    fitted = ready(values)
    assert not fitted.record["shifts"]
    shifted = replay(fitted.record, fitted.state, as_expression(labelled(values[:2] + 1.5)))
    np.testing.assert_allclose(shifted.matrix.to_dense(), fitted.matrix.to_dense()[:2], atol=0.2)
