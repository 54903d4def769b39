"""Noise of every kind gives no gene list."""

import numpy as np
import pandas as pd
import pytest
from anndata import AnnData
from scipy import sparse

import factorome as fo
from problems.programmes import NOISE, shuffled

pytestmark = pytest.mark.filterwarnings("ignore:No programme rises above noise")


def has_list(data, modes=None):
    return bool(fo.programmes(data, modes, splits=0).factors["n_genes"].any())


@pytest.mark.slow
@pytest.mark.parametrize("kind", NOISE)
def test_noise_gives_no_list_in_95_percent_of_runs(kind):
    shapes = [(6, 3000), (12, 3000), (40, 1000), (100, 600)] * 5
    tables = [NOISE[kind](np.random.default_rng(i), shape) for i, shape in enumerate(shapes)]
    assert sum(map(has_list, tables)) <= 1


def test_a_fit_of_noise_is_empty_and_says_why():
    with pytest.warns(fo.FactoromeWarning, match="No programme rises above noise"):
        fit = fo.programmes(shuffled(fo.datasets.influenza(), np.random.default_rng(0)))
    assert fit.rank == 0
    assert fit.info["reason"] in repr(fit)
    assert fo.select_genes(fit).empty


def test_a_rank_that_is_asked_for_is_marked_as_noise():
    fit = fo.programmes(NOISE["Gaussian"](np.random.default_rng(0), (40, 1000)), rank=4)
    assert fit.rank == 4
    assert not fit.factors["above_noise"].any()
    assert not fo.select_genes(fit)["selected"].any()


def test_each_genes_own_subject_effect_is_noise():
    rng = np.random.default_rng(0)
    donors = np.repeat(np.arange(10), 4)
    values = rng.normal(8, 2, 2000) + rng.normal(size=(10, 2000))[donors]
    samples = pd.DataFrame({"donor": donors.astype(str)}).rename(index=str)
    fit = fo.programmes(AnnData(values + rng.normal(size=values.shape), samples), ["donor"])
    assert fit.rank == 0


def test_depth_in_sparse_cells_is_named():
    rng = np.random.default_rng(0)
    means = np.outer(rng.lognormal(0, 0.5, 1000), rng.lognormal(-1.5, 1.5, 800))
    fit = fo.programmes(AnnData(sparse.csr_matrix(rng.poisson(means))), splits=0)
    assert fit.factors.at["F1", "label"] == "depth"
    assert not fit.factors["n_genes"].any()
