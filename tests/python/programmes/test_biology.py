"""With its defaults, `programmes` finds what is known of real data."""

import numpy as np
import pytest

import factorome as fo
from problems import programmes as known

pytestmark = pytest.mark.slow


def fit_of(data, modes=None):
    return fo.programmes(data, modes, splits=0)


@pytest.mark.parametrize(("name", "score", "matched"), [("ecoli", 0.42, 38), ("staph", 0.37, 10)])
def test_regulons_are_recovered(shared_data, name, score, matched):
    data = known.read_study(shared_data / name)
    truth = known.regulons(shared_data / name, data.var_names)
    found = known.regulon_score(truth, known.gene_lists(fit_of(data)).values())
    assert found[0] >= score
    assert found[1] >= matched


def test_influenza_gives_the_cell_types_and_interferon_follows_symptoms():
    fit = fit_of(fo.datasets.influenza(), ["subject", "hour"])
    found = known.separate_programmes(known.gene_lists(fit), known.BLOOD_MARKERS)
    assert set(found) == set(known.BLOOD_MARKERS)
    assert (
        fo.associate(fit, "symptoms").set_index("factor").at[found["interferon"], "pvalue"] < 0.01
    )


def test_halves_of_the_influenza_cohort_share_their_lists():
    fits = [fit_of(half, ["subject", "hour"]) for half in known.influenza_halves()]
    assert (
        known.matched_pairs(*(known.long_lists(known.gene_lists(f).values()) for f in fits)) >= 14
    )


def test_sorted_blood_gives_interferon_and_sex_with_their_markers_first(shared_data):
    fit = fit_of(known.read_study(shared_data / "sorted_blood"), ["donor", "cell_type"])
    found = known.separate_programmes(known.gene_lists(fit), known.SORTED_BLOOD_MARKERS)
    for title, markers in known.SORTED_BLOOD_MARKERS.items():
        assert markers <= set(fo.select_genes(fit, found[title])["gene"][:15])


def test_cerebellum_gives_sex_and_day_8(shared_data):
    data = known.read_study(shared_data / "cerebellum")
    fit = fit_of(data, ["sex", "time"])
    lists = known.gene_lists(fit)
    for title, group in (("sex", data.obs["sex"] == "Male"), ("day 8", data.obs["time"] == "Day8")):
        fits = fit.scores.corrwith(group).abs()
        assert fits.max() > 0.85
        assert len(lists[fits.idxmax()] & known.CEREBELLUM_MARKERS[title]) >= 3


def test_yeast_gives_three_waves_that_hold_the_genes_that_change_most(shared_data):
    data = known.read_study(shared_data / "fission")
    fit = fit_of(data, ["strain", "minute"])
    means = fit.scores.groupby(data.obs["minute"]).mean()
    waves = means.loc[:, means.std() > 0.8]
    assert {15, 30, 60} <= set((waves - waves.median()).abs().idxmax())
    logs = np.log1p(data.to_df().div(data.X.sum(axis=1) / data.X.sum(axis=1).mean(), axis=0))
    fitted = logs.groupby(data.obs["minute"]).transform("mean")
    strongest = set((fitted.var() / (logs - fitted).var()).nlargest(500).index)
    lists = known.gene_lists(fit)
    assert len(strongest & set().union(*(lists.get(name, ()) for name in waves))) >= 400


def test_arntl_and_dbp_are_opposed_in_one_clock_programme(shared_data):
    fit = fit_of(known.read_study(shared_data / "circadian"), ["tissue", "zt"])
    clock = [name for name, genes in known.gene_lists(fit).items() if {"Arntl", "Dbp"} <= genes]
    assert fit.loadings.at["Arntl", clock[0]] * fit.loadings.at["Dbp", clock[0]] < 0


def test_single_cells_give_their_cell_types(shared_data):
    lists = known.gene_lists(fit_of(known.read_study(shared_data / "pbmc3k")))
    markers = {
        "B cells": {"CD79B", "MS4A1"},
        "NK cells": {"GZMB", "PRF1"},
        "platelets": {"PPBP", "PF4"},
        "interferon": {"IFI6", "MX1"},
    }
    assert set(known.separate_programmes(lists, markers)) == set(markers)
