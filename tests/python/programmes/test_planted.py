"""Planted programmes are found, and nothing else."""

import numpy as np
import pandas as pd
import pytest
from anndata import AnnData

import factorome as fo
from problems.programmes import PLANTED, false_members, gene_lists, mean_best_f1, planted_lists

MODES = ["colony", "time"]


def noise(samples, genes, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(8, 2, genes) + rng.normal(size=(samples, genes)) * rng.uniform(
        0.2, 0.4, genes
    )


def names(start, stop):
    return {str(i) for i in range(start, stop)}


def lists_of(data, modes=None, **options):
    return list(gene_lists(fo.programmes(data, modes, splits=0, **options)).values())


@pytest.mark.parametrize("setting", PLANTED)
def test_planted_programmes_are_recovered(setting):
    data = fo.datasets.simulate(**PLANTED[setting])
    truth, lists = planted_lists(data), lists_of(data, MODES)
    assert mean_best_f1(truth, lists) >= (
        0.9 if setting in ("8 genes", "irregular times") else 0.95
    )
    assert len(lists) <= len(truth) + 1


@pytest.mark.slow
def test_the_false_share_is_within_the_rate_asked_for():
    false = selected = 0
    for seed in range(4):
        data = fo.datasets.simulate(rng=seed)
        lists = lists_of(data, MODES)
        false += false_members(planted_lists(data), lists)
        selected += sum(map(len, lists))
    assert selected > 2000
    assert false <= 0.01 * selected


@pytest.mark.slow
def test_short_lists_hold_no_more_false_genes_than_they_claim():
    false = claimed = 0
    for seed in range(20):
        data = fo.datasets.simulate(rng=seed, **PLANTED["8 genes"])
        fit = fo.programmes(data, MODES, splits=0)
        false += false_members(planted_lists(data), list(gene_lists(fit).values()))
        claimed += fo.select_genes(fit).query("selected")["local_fdr"].sum()
    assert false <= claimed


def test_a_gene_that_three_programmes_move_alike_is_in_all_three():
    rng = np.random.default_rng(0)
    loadings = np.kron(np.eye(6), np.ones(60)) * rng.uniform(0.5, 2, 360)
    loadings[:3, 0] = 0.5
    values = noise(100, 1500)
    values[:, :360] += rng.normal(size=(100, 6)) @ loadings
    assert sum("0" in genes for genes in lists_of(AnnData(values))) == 3


def test_three_samples_against_three_give_the_changed_genes_and_their_fold_change():
    values = noise(6, 5000)
    values[:3, :200] += 2
    fit = fo.programmes(AnnData(values))
    assert mean_best_f1([names(0, 200)], list(gene_lists(fit).values())) > 0.9
    members = fo.select_genes(fit).query("selected")
    assert members["effect"].median() == pytest.approx(2, abs=0.15)
    assert members["effect"].abs().is_monotonic_decreasing
    assert fit.rank == 1


def test_six_genes_below_the_edge_of_the_spectrum_are_found():
    values = noise(40, 12_000)
    values[::2, :6] += 2
    assert lists_of(AnnData(values)) == [names(0, 6)]


def test_a_programme_of_two_replicates_is_real_but_does_not_recur():
    values = noise(60, 1500)
    values[:2, :40] += 4
    values[:, 100:160] += np.random.default_rng(1).normal(size=(60, 1))
    samples = pd.DataFrame({"donor": np.repeat(np.arange(30), 2).astype(str)}).rename(index=str)
    fit = fo.programmes(AnnData(values, samples), ["donor"])
    common, rare = fit.factors.sort_values("n_samples", ascending=False).itertuples()
    assert gene_lists(fit) == {common.Index: names(100, 160), rare.Index: names(0, 40)}
    assert (rare.n_samples, rare.n_subjects, rare.above_noise, rare.unstable) == (2, 1, True, True)
    assert common.stability > 0.9


def test_a_bad_sample_is_named_and_leaves_the_programme_clean():
    values = noise(40, 1500)
    values[:, :50] += np.random.default_rng(1).normal(size=(40, 1))
    values[7] += np.random.default_rng(2).normal(0, 2, 1500)
    fit = fo.programmes(AnnData(values))
    assert list(fit.factors["label"]) == ["", "bad sample: 7"]
    assert list(fit.factors["above_noise"]) == [True, False]
    assert mean_best_f1([names(0, 50)], [gene_lists(fit)["F1"]]) > 0.97


@pytest.mark.parametrize("share", [0.1, 0.3])
def test_missing_values_are_left_out_of_the_evidence(share):
    data = fo.datasets.simulate()
    data.X = np.where(np.random.default_rng(0).random(data.shape) < share, np.nan, data.X)
    assert mean_best_f1(planted_lists(data), lists_of(data, MODES)) > 0.92


@pytest.mark.parametrize("noise_sd", [0.1, 0.5])
def test_programmes_that_share_genes_and_signs_are_told_apart(noise_sd):
    rng = np.random.default_rng(0)
    loadings = np.zeros((4, 1500))
    for k in range(4):
        loadings[k, 80 * k : 80 * k + 100] = rng.uniform(0.7, 1.3, 100)
    values = rng.normal(size=(200, 4)) @ loadings + rng.normal(0, noise_sd, (200, 1500))
    truth = [names(80 * k, 80 * k + 100) for k in range(4)]
    assert mean_best_f1(truth, lists_of(AnnData(values + rng.normal(8, 2, 1500)))) > 0.97


def test_data_with_no_noise_give_their_programmes():
    rng = np.random.default_rng(0)
    loadings = np.kron(np.eye(3), np.ones(100)) * rng.uniform(0.5, 1.5, 300)
    fit = fo.programmes(AnnData(rng.normal(size=(30, 3)) @ loadings), preprocess=None)
    truth = [names(i, i + 100) for i in (0, 100, 200)]
    assert mean_best_f1(truth, list(gene_lists(fit).values())) > 0.9
