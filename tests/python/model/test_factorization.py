"""The result type checks itself, and prints what a user needs."""

from dataclasses import FrozenInstanceError, replace

import numpy as np
import pytest
from scipy.stats import false_discovery_control

import factorome as fo
from factorome.numerics.stats.fdr import benjamini_hochberg


@pytest.fixture(scope="module")
def fit():
    data = fo.datasets.simulate(n_genes=200, n_species=1, n_shared=2, n_specific=0, effect=4)
    data.X[:, 0] = 0
    return fo.sparse_cp(data, ["colony", "time"], rank=2, sparsity=2, starts=2, resamples=2)


@pytest.mark.parametrize(
    ("field", "spoil", "message"),
    [
        ("loadings", lambda x: x[["F2", "F1"]], "`loadings` has the factors F2, F1"),
        ("scores", lambda x: x * np.nan, "`scores` holds missing"),
        ("genes", lambda x: x[::-1], "same genes"),
        ("factors", lambda x: x.drop(columns="label"), "lacks the columns label"),
        ("tables", lambda x: {"extra": x["dropped"]}, "Unknown tables extra"),
        ("info", lambda x: {"seed": object()}, "plain values"),
    ],
)
def test_an_inconsistent_fit_is_refused(fit, field, spoil, message):
    with pytest.raises(fo.InputError, match=message):
        replace(fit, **{field: spoil(getattr(fit, field))})


def test_a_fit_is_frozen(fit):
    with pytest.raises(FrozenInstanceError):
        fit.info = {}


def test_the_printout_says_what_was_done_dropped_and_found(fit):
    text = repr(replace(fit, factors=fit.factors.assign(single_sample=[False, True])))
    assert "2 factors" in text
    assert "10 colony x 4 time" in text
    assert "log1p; genes standardised" in text
    assert "1 gene (not expressed)" in " ".join(text.split())
    first, second = text.splitlines()[-2:]
    assert fit.loadings["F1"].abs().idxmax() in first
    assert "single sample" in second
    assert "single sample" not in first


def test_benjamini_hochberg_agrees_with_scipy_and_skips_nan():
    pvalues = np.random.default_rng(0).random(50) ** 3
    adjusted = benjamini_hochberg([np.nan, *pvalues])
    assert np.isnan(adjusted[0])
    np.testing.assert_allclose(adjusted[1:], false_discovery_control(pvalues))
