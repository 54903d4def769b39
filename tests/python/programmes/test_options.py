"""The options of `programmes`, the shape of its result, and what it refuses."""

import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import factorome as fo
from factorome.numerics.matrix import blocks
from problems.programmes import gene_lists, mean_best_f1, planted_lists

MODES = ["colony", "time"]


@pytest.fixture(scope="module")
def data():
    return fo.datasets.simulate(n_genes=800)


@pytest.fixture(scope="module")
def fit(data):
    return fo.programmes(data, MODES)


def test_scores_have_unit_sd_and_are_the_projection_of_the_data(data, fit):
    np.testing.assert_allclose(fit.scores.std(), 1)
    np.testing.assert_allclose(fo.project(fit, data), fit.scores, atol=1e-8)


def test_the_table_of_genes_agrees_with_the_table_of_factors(fit):
    members = fo.select_genes(fit).query("selected").groupby("factor")
    assert members.size().to_dict() == fit.factors["n_genes"].to_dict()
    assert (members["local_fdr"].mean() <= 0.01).all()
    assert (members["loading"].agg(lambda column: column.abs().min()) > 0).all()
    strict = fo.select_genes(fit, fdr=1e-6)["selected"].sum()
    assert 0 < strict < fit.factors["n_genes"].sum()


def test_the_seed_changes_only_the_stability_and_threads_change_nothing(data, fit):
    other = fo.programmes(data, MODES, rng=5)
    pd.testing.assert_frame_equal(other.loadings, fit.loadings)
    assert not other.factors["stability"].equals(fit.factors["stability"])
    pd.testing.assert_frame_equal(fo.programmes(data, MODES, n_jobs=1).factors, fit.factors)


@pytest.mark.slow
@pytest.mark.parametrize("storage", ["sparse", "backed"])
def test_sparse_and_backed_data_give_the_dense_result(data, fit, storage, tmp_path, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_ENTRIES", 30_000)
    stored = anndata.AnnData(sparse.csr_matrix(data.X), data.obs, data.var)
    if storage == "backed":
        stored.write_h5ad(tmp_path / "data.h5ad")
        stored = anndata.read_h5ad(tmp_path / "data.h5ad", backed="r")
    np.testing.assert_allclose(fo.programmes(stored, MODES).scores, fit.scores, atol=1e-3)


@pytest.mark.slow
def test_many_samples_are_fitted_by_subspace_iteration():
    data = fo.datasets.simulate(n_genes=800, n_colonies=70)
    lists = gene_lists(fo.programmes(data, MODES, splits=0))
    assert mean_best_f1(planted_lists(data), list(lists.values())) > 0.95


def test_a_rank_above_the_truth_adds_factors_of_noise(data):
    wide = fo.programmes(data, MODES, rank=9, splits=0)
    assert list(wide.factors["above_noise"]) == [True] * 6 + [False] * 3
    assert wide.factors["stability"].isna().all()
    assert mean_best_f1(planted_lists(data), list(gene_lists(wide).values())) > 0.95


def test_a_rank_that_the_data_do_not_hold_is_lowered_with_a_warning():
    values = np.outer(np.linspace(-1, 1, 20), np.linspace(-2, 3, 50))
    with pytest.warns(fo.FactoromeWarning, match="only 1 independent"):
        assert fo.programmes(anndata.AnnData(values), rank=3, preprocess=None).rank == 1


@pytest.mark.parametrize(
    ("part", "options", "message"),
    [
        (np.s_[:3, :], {}, "4 or more samples"),
        (np.s_[:, :5], {}, "10 or more genes"),
        (np.s_[:, :], {"rank": 500}, "Choose 110 or less"),
        (np.s_[:, :], {"rank": 0}, "whole number"),
        (np.s_[:, :], {"splits": -1}, "whole number"),
        (np.s_[:, :], {"modes": ["clony"]}, "not a column"),
    ],
)
def test_bad_input_is_refused_with_the_cause(data, part, options, message):
    with pytest.raises(fo.InputError, match=message):
        fo.programmes(data[part].copy(), **options)
