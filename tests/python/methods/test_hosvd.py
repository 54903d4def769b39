"""HOSVD against the SVD of each unfolding, with absent cells, replicates and NaN."""

import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import factorome as fo
from problems import svd as svd_problems
from problems.svd import labelled

MODES = ["subject", "time"]


def low_rank(shape, seed=0, noise=0.01):
    rng = np.random.default_rng(seed)
    tensor = np.einsum("ga,ia,ja->gij", *(rng.normal(size=(size, 2)) for size in shape))
    return tensor + noise * rng.normal(size=shape)


def as_samples(values, subjects, times):
    cells = np.arange(values.shape[0]) % (subjects * times)
    return labelled(values, subject=[f"P{i + 1}" for i in cells // times], time=cells % times * 6)


def unfolding(tensor, axis):
    return np.moveaxis(tensor, axis, 0).reshape(tensor.shape[axis], -1)


@pytest.mark.parametrize("shape", [(60, 5, 4), (60, 4, 3, 2), (7, 5, 4)])
def test_it_agrees_with_the_svd_of_each_unfolding(shape):
    tensor = np.random.default_rng(0).normal(size=shape)
    fit = fo.hosvd(tensor, rank=6, preprocess=None)
    sides = [fit.loadings, *(fit.support[f"vectors_{name}"] for name in fit.modes)]
    core = tensor
    for axis, vectors in enumerate(sides):
        expected = np.linalg.svd(unfolding(tensor, axis))[0][:, : vectors.shape[1]]
        np.testing.assert_allclose(
            np.abs(expected.T @ vectors), np.eye(vectors.shape[1]), atol=1e-8
        )
        core = np.tensordot(core, vectors, axes=(0, 0))
    np.testing.assert_allclose(fit.tables["core"]["value"], core.ravel(), atol=1e-8)
    assert fit.info["loss"] == pytest.approx(np.sum(tensor**2) - np.sum(core**2))


def test_profiles_are_those_of_the_largest_core_entry_with_the_sign_of_the_scores():
    tensor = np.random.default_rng(1).normal(size=(60, 5, 4))
    fit = fo.hosvd(tensor, rank=6, preprocess=None)
    largest = fit.tables["core"]["value"].abs().groupby(fit.tables["core"]["factor"]).max()
    for factor in fit.factors.index:
        profile = np.outer(*(mode[factor] for mode in fit.modes.values())).ravel()
        assert profile @ fit.scores[factor] == pytest.approx(largest[factor])


def test_absent_cells_are_imputed_by_the_model():
    whole = low_rank((200, 9, 7))
    holed = whole.copy()
    holed[:, [0, 3, 4, 7, 8], [1, 2, 2, 6, 0]] = np.nan
    truth, fit, zeros = (
        fo.hosvd(tensor, rank=2, preprocess=None, resamples=0)
        for tensor in (whole, holed, np.where(np.isnan(holed), 1e-9, holed))
    )
    assert (len(fit.samples), fit.info["absent_cells"], fit.info["converged"]) == (58, 5, True)
    error = [
        np.abs(f.support["vectors_mode2"] - truth.support["vectors_mode2"]).max(axis=None)
        for f in (fit, zeros)
    ]
    assert error[0] < 0.01 < error[1]
    np.testing.assert_allclose(fit.info["singular_values"], truth.info["singular_values"], 2e-3)


def test_missing_entries_are_imputed_by_the_model():
    whole = low_rank((100, 8, 5))
    holed = np.where(np.random.default_rng(0).random(whole.shape) < 0.2, np.nan, whole)
    truth, fit = (fo.hosvd(tensor, rank=2, preprocess=None) for tensor in (whole, holed))
    np.testing.assert_allclose(fit.loadings, truth.loadings, atol=0.02)
    assert fit.factors["above_noise"].equals(truth.factors["above_noise"])


@pytest.mark.parametrize("gaps", ["none", "cells", "entries", "orthologs"])
def test_noise_selects_nothing(gaps):
    for seed in range(3):
        rng = np.random.default_rng(seed)
        adata = as_samples(svd_problems.noise("bulk", 40, 600, rng), 10, 4)
        if gaps == "entries":
            adata.X[rng.random(adata.shape) < 0.2] = np.nan
        if gaps == "orthologs":
            adata.X[:20, :150] = np.nan
        fit = fo.hosvd(adata[rng.random(40) > 0.25 * (gaps == "cells")], MODES)
        assert fo.select_genes(fit, sigma="null").empty


def test_replicates_are_averaged_and_each_is_scored():
    values = np.random.default_rng(0).normal(size=(36, 50))
    both = fo.hosvd(as_samples(values[:30], 4, 3), MODES, preprocess=None)
    values[30:] = np.nan
    means = np.nanmean(values.reshape(3, 12, 50), axis=0)
    averaged = fo.hosvd(as_samples(means, 4, 3), MODES, preprocess=None)
    np.testing.assert_allclose(both.loadings, averaged.loadings, atol=1e-8)
    np.testing.assert_allclose(both.scores, values[:30] @ both.loadings, atol=1e-8)


def test_sparse_and_dense_agree():
    values = svd_problems.noise("cells", 70, 500, np.random.default_rng(0))
    dense, thin = (
        fo.hosvd(as_samples(stored, 12, 4)[np.arange(70) % 48 != 5], MODES)
        for stored in (values, sparse.csr_array(values))
    )
    pd.testing.assert_frame_equal(thin.loadings, dense.loadings, atol=1e-8)
    pd.testing.assert_frame_equal(thin.modes["subject"], dense.modes["subject"], atol=1e-8)
    assert list(dense.modes["subject"].index[8:]) == ["P9", "P10", "P11", "P12"]


def test_influenza_symptoms_select_interferon_genes():
    adata = fo.datasets.influenza()
    fit = fo.hosvd(adata, ["subject", "hour"])
    genes = fo.select_genes(fit, by="symptoms").query("selected")
    assert set(genes["gene"][:40]) >= {"RSAD2", "IFI44L", "IFIT1", "ISG15", "MX1", "OAS2", "IRF7"}
    assert len(genes) < 0.05 * len(fit.genes)
    assert "RSAD2" in set(fo.select_genes(fit, by="hour").query("selected")["gene"])
    assert "RPS4Y1" in set(fo.select_genes(fit).query("selected")["gene"])
    np.testing.assert_allclose(fo.project(fit, adata), fit.scores, atol=1e-8)


@pytest.fixture
def small():
    return as_samples(np.random.default_rng(0).normal(size=(12, 30)), 4, 3)


def test_ranks(small):
    fit = fo.hosvd(small, MODES, rank={"genes": 6, "subject": 2})
    assert (fit.rank, fit.info["parameters"]["mode_ranks"]) == (6, [2, 3])
    with pytest.raises(fo.InputError, match="Choose 12 or less"):
        fo.hosvd(small, MODES, rank=13)
    with pytest.raises(fo.InputError, match=r"hour.*genes, subject, time"):
        fo.hosvd(small, MODES, rank={"hour": 2})


def test_refusals(small, tmp_path):
    with pytest.raises(fo.InputError, match=r"'tme'.*subject, time"):
        fo.hosvd(small, ["subject", "tme"])
    small.write_h5ad(tmp_path / "small.h5ad")
    with pytest.raises(fo.InputError, match="needs the data in memory"):
        fo.hosvd(anndata.read_h5ad(tmp_path / "small.h5ad", backed="r"), MODES)
    subject = np.arange(1000) // 5
    banded = labelled(np.eye(1000), subject=subject, time=(subject + np.arange(1000) % 5) % 200)
    with pytest.raises(fo.InputError, match="200 x 200 cells is past the limit"):
        fo.hosvd(banded, MODES)
