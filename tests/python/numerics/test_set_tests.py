from itertools import product

import numpy as np
import pytest
from scipy import stats

from factorome.numerics.stats.set_tests import hypergeometric_tail, rank_sum_test


@pytest.mark.parametrize(("drawn", "total"), [(10, 40), (300, 15_000), (300, 310), (1, 5)])
def test_hypergeometric_tail_equals_scipy(drawn, total):
    rng = np.random.default_rng(0)
    sizes = rng.integers(1, total + 1, 200)
    typical = rng.hypergeometric(sizes, total - sizes, drawn)
    for overlaps in (typical, np.minimum(sizes, drawn), np.minimum(typical, 1)):
        expected = stats.hypergeom.sf(overlaps - 1, total, sizes, drawn)
        found = hypergeometric_tail(overlaps, sizes, drawn, total)
        np.testing.assert_allclose(found, expected, rtol=1e-8, atol=1e-300)


@pytest.mark.parametrize(("m", "n"), [(12, 500), (40, 60)])
def test_rank_sum_follows_the_permutation_distribution_with_ties(m, n):
    rng = np.random.default_rng(0)
    pooled = np.sort(np.maximum(rng.normal(-0.3, 1, m + n), 0))
    ranks = stats.rankdata(pooled)
    draws = np.array([rng.choice(m + n, m, replace=False) for _ in range(20_000)])
    order = np.argsort(-ranks[draws].sum(axis=1))
    for tail in (0.5, 0.05, 0.005):
        chosen = draws[order[int(tail * len(draws))]]
        cases, controls = pooled[chosen], np.delete(pooled, chosen)
        auc, pvalue = rank_sum_test(cases, controls)
        assert auc == pytest.approx(stats.mannwhitneyu(cases, controls).statistic / (m * n))
        assert 0.8 * tail < pvalue < 1.5 * tail


def test_perfect_separation_has_a_tiny_finite_pvalue():
    for cases in (np.full(15, 2000.0), 2000 + np.arange(15.0)):
        auc, pvalue = rank_sum_test(cases, np.arange(1000.0))
        assert auc == 1
        assert 0 < pvalue < 1e-20


def test_few_cases_get_their_true_tail():
    values = np.arange(1.0, 101)
    sums = np.array([a + b for a, b in product(values, values)])
    _, pvalue = rank_sum_test(np.array([90.0, 97.0]), np.setdiff1d(values, [90, 97]))
    assert pvalue == pytest.approx(np.mean(sums >= 187))
    assert rank_sum_test(np.full(3, 2000.0), np.arange(1000.0)) == pytest.approx((1, 1e-6), rel=0.1)


def test_few_cases_among_many_zeros_are_calibrated():
    draws = np.maximum(np.random.default_rng(0).normal(-1, 1, (1500, 200)), 0)
    pvalues = np.array([rank_sum_test(row[:3], row[3:])[1] for row in draws])
    assert 0.02 < np.mean(pvalues < 0.05) < 0.065


def test_degenerate_groups():
    assert rank_sum_test(np.zeros(3), np.zeros(50)) == (0.5, 1.0)
    assert np.isnan(rank_sum_test(np.zeros(0), np.arange(5.0))).all()
