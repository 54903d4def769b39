"""Planted programmes are found, and nothing else."""

import pytest

import factorome as fo
from problems.programmes import PLANTED, gene_lists, mean_best_f1, planted_lists

MODES = ["colony", "time"]


@pytest.mark.parametrize("setting", ["defaults", "one species", "no time courses"])
def test_planted_programmes_are_recovered(setting):
    data = fo.datasets.simulate(**PLANTED[setting])
    truth, lists = planted_lists(data), list(gene_lists(fo.programmes(data, MODES)).values())
    assert mean_best_f1(truth, lists) >= 0.95
    assert len(lists) <= len(truth) + 1
