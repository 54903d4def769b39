"""UMAP of a fit's scores."""

import sys

import numpy as np
import pandas as pd
import pytest

import factorome as fo
from problems import svd as svd_problems


@pytest.fixture(scope="module")
def fit():
    counts = svd_problems.umi_counts(80, 300, 400, np.random.default_rng(0), types=4)
    return fo.pca(svd_problems.labelled(counts), rank=5, resamples=0)


@pytest.mark.slow
@pytest.mark.filterwarnings("error:compatibility_layout")
def test_cell_types_stay_together_and_the_seed_fixes_the_map(fit):
    coordinates = fo.embed(fit)
    assert list(coordinates.columns) == ["UMAP1", "UMAP2"]
    assert coordinates.index.equals(fit.samples.index)
    assert svd_problems.neighbour_accuracy(coordinates, np.arange(80) % 4) > 0.95
    pd.testing.assert_frame_equal(fo.embed(fit), coordinates, check_exact=True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"factors": "F6"}, "no factor F6"),
        ({"factors": []}, "nothing to embed"),
        ({"n_components": 79}, "at least 81 samples"),
        ({"min_dist": 2}, "`min_dist`"),
    ],
)
def test_refusals(fit, options, message):
    with pytest.raises(fo.InputError, match=message):
        fo.embed(fit, **options)


def test_without_umap_the_remedy_is_named(fit, monkeypatch):
    monkeypatch.setitem(sys.modules, "umap", None)
    with pytest.raises(ImportError, match="umap-learn"):
        fo.embed(fit)
