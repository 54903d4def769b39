"""Splits, matching and stability, shown on a model that is not CP."""

import numpy as np
import pytest

from factorome.numerics.validation.consensus import LEAST_CONSENSUS, find_partners, pool_partners
from factorome.numerics.validation.match import match_components
from factorome.numerics.validation.scores import near_best, score_split
from factorome.numerics.validation.splits import Halves, split_mode
from factorome.numerics.validation.stability import (
    LEAST_FREQUENCY,
    STABLE_FMS,
    beyond_chance,
    gene_frequency,
    split_agreement,
    split_stability,
)

SUBJECT = np.arange(60) // 2
HALVES = Halves.of_units(SUBJECT, np.zeros(60, int), 10, [0])


@pytest.fixture
def values():
    """Genes 0 to 39 and 40 to 69 are two programmes, among 400."""
    rng = np.random.default_rng(0)
    matrix = rng.normal(size=(60, 400))
    matrix[:, :40] += 3 * rng.normal(size=(60, 1))
    matrix[:, 40:70] += 1.5 * rng.normal(size=(60, 1))
    return matrix


def principal_axes(values, rank):
    return np.linalg.svd(values, full_matrices=False)[2][:rank]


def test_held_out_error_finds_the_rank_of_a_pca(values):
    def misfit(axes, half):
        known, scored = values[half.rows, ::2], values[half.rows, 1::2]
        predicted = known @ np.linalg.pinv(axes[:, ::2]) @ axes[:, 1::2]
        return ((scored - predicted) ** 2).sum(), (scored**2).sum()

    def score(pair, rank):
        return score_split(
            pair, lambda half: principal_axes(values[half.rows], rank), lambda x: [x], misfit
        )

    errors, fms = np.array([[score(pair, rank) for pair in HALVES] for rank in (1, 2, 3, 4)]).T
    assert list(near_best(-errors)) == [False, True, False, False]
    assert fms[:, 1].mean() > 0.8 > fms[:, 2].mean()


def test_refits_of_a_pca_keep_its_programmes_and_not_its_noise(values):
    whole = principal_axes(values, 3)

    def afresh(half):
        return [principal_axes(values[half.rows], 3)]

    def onward(half):
        scores = values[half.rows] @ whole.T
        z = (scores / np.linalg.norm(scores, axis=0)).T @ values[half.rows]
        strongest = np.abs(z) == np.abs(z).max(axis=0)
        return np.where(strongest & (np.abs(z) > 3), z, 0)

    stability = np.mean([split_stability([whole], pair, afresh) for pair in HALVES], axis=0)
    assert list(stability >= STABLE_FMS) == [True, True, False]
    agreements = [split_agreement(pair, onward) for pair in HALVES]
    assert list(beyond_chance([agreements], 400)) == [True, True, False]
    frequency = gene_frequency(whole, (onward(half) for pair in HALVES for half in pair))
    lists = [list(np.flatnonzero(row >= LEAST_FREQUENCY)) for row in frequency[:2]]
    assert lists == [list(range(40)), list(range(40, 70))]


def test_more_splits_are_taken_only_while_luck_could_turn_the_verdict():
    clear, lucky, usual = (
        np.column_stack([np.full(10, 0.6), mean + np.linspace(-0.1, 0.1, 10)])
        for mean in (0.3, 0.11, 0.01)
    )
    for first, verdicts, unused in [(clear, [True, True], 2), (lucky, [True, False], 1)]:
        lots = iter([first, usual, usual])
        assert list(beyond_chance(lots, genes=10_000)) == verdicts
        assert len(list(lots)) == unused


def test_a_consensus_averages_counterparts_and_doubts_a_component_that_splits():
    rng = np.random.default_rng(0)
    genes, scores = rng.normal(size=(3, 200)), np.linalg.qr(rng.normal(size=(40, 3)))[0].T
    fit = genes[:2], np.array([scores[0], scores[1] + scores[2]])
    others = []
    for sign in [1, -1] * 10:
        other = sign * genes[[1, 0, 1]], sign * scores[[1, 0, 2]] + rng.normal(0, 0.05, (3, 40))
        others.append(find_partners(fit, other))
    consensus = pool_partners(fit[1], others)
    assert list(consensus.support >= LEAST_CONSENSUS) == [True, False]
    assert consensus.scores[0] @ scores[0] > 0.99 > consensus.support[0]


def test_a_small_design_yields_each_of_its_splits_once():
    halves = Halves.of_units(np.arange(6), np.zeros(6, int), 200, [0])
    assert len(halves.distinct(50)) == 10  # six choose three, less the mirror images
    assert len(halves.distinct(4)) == 4


def test_match_score_ignores_order_sign_and_scale_and_gives_dead_components_zero():
    rng = np.random.default_rng(0)
    a = [rng.normal(size=(3, 50)), rng.normal(size=(3, 4))]
    b = [-2 * a[0][[2, 0, 1]], a[1][[2, 0, 1]]]
    b[0][0] = 0
    partners, fms = match_components(a, b)
    assert list(partners) == [1, 2, 0]
    np.testing.assert_allclose(fms, [1, 1, 0], atol=1e-12)


def test_subjects_stay_whole_and_strata_are_balanced():
    subject, time = np.divmod(np.arange(48), 4)
    codes = np.array([time, subject])
    assert split_mode(codes) == 0
    halves = Halves.of_design(codes, 1, subject // 4, 20, [0])
    by_subject = halves.first.reshape(20, 12, 4)
    assert (by_subject == by_subject[:, :, :1]).all()
    assert (by_subject[:, :, 0].reshape(20, 3, 4).sum(axis=2) == 2).all()
    assert len(np.unique(halves.first, axis=0)) > 10


def test_replicates_are_split_within_each_cell():
    codes = np.array(np.divmod(np.arange(36) // 3, 6))
    assert split_mode(codes) is None
    halves = Halves.of_design(codes, None, np.zeros(36, int), 20, [0])
    assert set(halves.first.reshape(20, 12, 3).sum(axis=2).ravel()) == {1, 2}
