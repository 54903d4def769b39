"""The shortcuts in the test of genes, against the long way round."""

from dataclasses import replace

import numpy as np

from factorome.numerics.cp.gene_test import GeneTest, without_leaks
from factorome.numerics.cp.problem import CPModel, Problem, Rules
from factorome.numerics.validation.match import unit_rows
from factorome.numerics.validation.splits import Halves

SAMPLES, GENES, RANK = 30, 300, 3


def planted(rng):
    """Centred scores of length 1, and a problem with one mode in which they have sparse genes."""
    scores = rng.normal(size=(RANK, SAMPLES)) + rng.normal(size=SAMPLES)
    scores = unit_rows(scores - scores.mean(axis=1, keepdims=True))
    values = 10 * scores.T @ (rng.random((RANK, GENES)) < 0.2) + rng.normal(size=(SAMPLES, GENES))
    values = (values - values.mean(axis=0)).astype(np.float32)
    return scores, Problem.of(
        values, np.arange(SAMPLES)[:, None], (SAMPLES,), np.ones((SAMPLES, 1))
    )


def test_rotating_a_half_onto_its_scores_changes_no_loading():
    scores, problem = planted(np.random.default_rng(0))
    test = GeneTest.of(problem, Rules(np.zeros(2), np.zeros(2, bool)), scores)
    halves = Halves.of_units(np.arange(SAMPLES), np.zeros(SAMPLES, int), 1, [0])[0]
    values = test.problem.values.copy()
    values[0, 0] = np.nan  # which rules the rotation out
    unrotated = replace(test, problem=replace(test.problem, values=values))
    for quick, slow in zip(test.loadings(halves), unrotated.loadings(halves), strict=True):
        assert np.count_nonzero(quick) > 100
        np.testing.assert_allclose(quick[:, 1:], slow[:, 1:], atol=0.01)


def test_a_loading_stays_if_it_is_significant_among_the_genes_own_components():
    rng = np.random.default_rng(1)
    scores, problem = planted(rng)
    genes, thresholds = np.float32(rng.random((RANK, GENES)) < 0.6), np.array([1.0, 2, 3])
    expected = np.zeros_like(genes)
    for gene, own in enumerate(genes.T > 0):
        inverse = np.linalg.inv(scores[own] @ scores[own].T)
        z = inverse @ scores[own] @ problem.values[:, gene] / np.sqrt(np.diag(inverse))
        expected[own, gene] = np.abs(z) > thresholds[own]
    assert 0 < expected.sum() < genes.sum()
    assert np.array_equal(without_leaks(problem, CPModel(genes, scores), thresholds), expected)
