import numpy as np
import pandas as pd
import pytest
from scipy import optimize, sparse

import factorome as fo
from factorome.genes.sets import match_gene_sets
from factorome.numerics.matrix.blocks import BlockMatrix
from factorome.numerics.plier import data as plier_data
from factorome.numerics.plier import prior as plier_prior
from factorome.numerics.plier.data import ByGene, BySample
from factorome.numerics.plier.prior import PriorRegression, damped_inverse
from factorome.numerics.plier.setup import automatic_rank
from factorome.numerics.plier.solver import solve_plier
from factorome.numerics.plier.validation import training_part
from problems import plier as problems


def prior_matrix(sets, genes):
    return match_gene_sets(sets, pd.DataFrame(index=genes), genes, min_size=1).matrix


@pytest.fixture(scope="module")
def small():
    data, sets, _ = problems.planted(80, 500, [40, 60, 30], decoys=25)
    return data.to_numpy(), prior_matrix(sets, data.columns)


def solved(data, prior, rank=5):
    vectors, values = data.spectrum(rank, np.random.default_rng(0))
    data.start(vectors)
    return solve_plier(data, prior, l1=values[-1] / 2, l2=values[-1], max_iter=60)


def test_from_pliers_start_the_solver_reaches_pliers_loadings(shared_data):
    folder = shared_data / "blood/plier"
    theirs = problems.read_frame(folder / "loadings.csv.gz")
    values = problems.blood(shared_data)[0][theirs.index]
    data = BySample(((values - values.mean()) / values.std()).to_numpy(np.float32))
    spectrum = data.spectrum(36, 0)[1]
    assert automatic_rank(spectrum, 36, len(theirs)) == 30
    assert spectrum[29] == pytest.approx(36.861, abs=1e-3)
    data.set_scores(problems.read_frame(folder / "start_scores.csv").to_numpy())
    prior = prior_matrix(fo.read_gene_sets(folder / "training_prior.gmt"), theirs.index)
    solution = solve_plier(data, prior, l1=spectrum[29] / 2, l2=spectrum[29], max_iter=120)
    matches = problems.matched_correlations(pd.DataFrame(solution.loadings, theirs.index), theirs)
    assert np.median(matches) >= 0.99
    assert matches.min() > 0.9
    assert solution.l3 == pytest.approx(0.000431, rel=0.01)


def test_the_u_step_solves_the_elastic_net(small, monkeypatch):
    monkeypatch.setattr(plier_prior, "CANDIDATES_PER_FACTOR", 100)
    _, prior = small
    rng = np.random.default_rng(1)
    signal = prior @ (rng.random((prior.shape[1], 6)) ** 8) * np.geomspace(1, 0.01, 6)
    loadings = np.maximum(signal + rng.normal(0, 0.1, signal.shape), 0).astype(np.float32)
    regression = PriorRegression(prior, 6)
    regression.update(loadings, (loadings**2).sum(axis=0), retune=True)
    weights, l3, n = regression.coefficients().toarray(), regression.penalty, len(loadings)
    assert weights.any(axis=0).sum() == 4
    centred = prior.toarray().astype(float) - prior.toarray().mean(axis=0)
    for z, found in zip(loadings.T, weights.T, strict=True):
        hessian = centred.T @ centred / n + 0.1 * l3 / z.std() * np.eye(len(found))
        root = np.linalg.cholesky(hessian)
        target = np.linalg.solve(root, centred.T @ z / n - 0.9 * l3)
        np.testing.assert_allclose(found, optimize.nnls(root.T, target)[0], atol=2e-4)


def test_links_that_all_weaken_together_are_kept(small):
    prior = small[1]
    loadings = prior[:, :3].toarray() / prior[:, :3].sum(axis=0)
    regression = PriorRegression(prior, 3)
    regression.update(loadings, (loadings**2).sum(axis=0), retune=True)
    regression.update(loadings / 2, (loadings**2).sum(axis=0) / 4, retune=False)
    assert regression.weights.any(axis=1).sum() >= 2


def test_evenly_spaced_strong_patterns_do_not_fake_an_elbow():
    noise = np.linalg.svd(np.random.default_rng(0).normal(size=(50, 2000)), compute_uv=False)
    assert automatic_rank(np.r_[np.arange(200, 100, -10), noise], 60, 2000) >= 20


def test_damped_inverse_filters_the_eigenvalues(small):
    overlaps = (small[1].T @ small[1]).toarray().astype(float)
    w, vectors = np.linalg.eigh(overlaps)
    expected = vectors * (w / (w**2 + 25)) @ vectors.T
    np.testing.assert_allclose(damped_inverse(overlaps), expected, atol=1e-10)


def test_both_forms_of_the_data_give_one_solution(small, monkeypatch):
    values, prior = small
    expected = solved(BySample(values), prior, 3).loadings
    monkeypatch.setattr(plier_data, "PANEL", 64)
    monkeypatch.setattr(plier_data, "_PARALLEL_FLOPS", 0)
    matrix = BlockMatrix.of(sparse.csr_array(values))
    for data in (BySample(values, 1), ByGene(matrix, np.arange(500), 1)):
        np.testing.assert_allclose(solved(data, prior, 3).loadings, expected, atol=2e-3)
    other = np.random.default_rng(0).normal(size=(500, 4))
    alone, threaded = (ByGene(matrix, np.arange(500), jobs).times(other) for jobs in (1, 3))
    np.testing.assert_array_equal(alone, threaded)


def test_a_small_pool_finds_the_same_sets(small, monkeypatch):
    values, prior = small
    prior = sparse.hstack([prior[:, 3:], prior[:, 3:], prior[:, :3]], format="csc")
    expected = solved(BySample(values), prior, 3).coefficients.toarray()
    monkeypatch.setattr(plier_prior, "POOL_SIZE", 10)
    found = solved(BySample(values), prior, 3).coefficients.toarray()
    assert expected[-3:].any()
    np.testing.assert_allclose(found, expected, atol=0.01)


def test_each_set_hides_a_fifth_and_copies_hide_the_same_genes(small):
    prior = sparse.hstack([small[1]] * 2, format="csc")
    shown = training_part(prior, 0.2, np.random.default_rng(0).permutation(500)).toarray()
    hidden = prior.toarray() - shown
    assert hidden.min() == 0
    np.testing.assert_array_equal(hidden.sum(axis=0), prior.sum(axis=0) // 5)
    np.testing.assert_array_equal(*np.split(hidden, 2, axis=1))
