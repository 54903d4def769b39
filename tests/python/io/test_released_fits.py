"""Fits of all six methods, as the first release saved them, open whole and give its answers.

The files were written once, at c54565a, from counts.csv. Never write them again. release.json holds
the genes that the release selected, and its projection of the first two samples.
"""

import gzip
import json
from pathlib import Path

import anndata
import numpy as np
import pytest

import factorome as fo

FOLDER = Path(__file__).parent / "data/format1"
RELEASE = json.loads((FOLDER / "release.json").read_text())


@pytest.fixture(params=RELEASE)
def saved(request, tmp_path):
    path = tmp_path / f"{request.param}.h5ad"
    path.write_bytes(gzip.decompress((FOLDER / f"{path.name}.gz").read_bytes()))
    return path


def test_it_opens_whole(saved):
    fit, stored = fo.load(saved), anndata.read_h5ad(saved)
    np.testing.assert_array_equal(fit.loadings, stored.varm["factorome_loadings"])
    np.testing.assert_array_equal(fit.model_scores, stored.obsm["X_factorome"])
    assert list(fit.samples.columns) == list(stored.obs.columns)
    assert sorted(fit.tables) == RELEASE[saved.stem]["tables"]
    for mode, table in stored.uns["factorome"]["modes"].items():
        np.testing.assert_array_equal(fit.modes[mode], table)
    assert fit.design.role("time") == "time"


def test_it_gives_the_answers_of_the_release(saved):
    fit, expected = fo.load(saved), RELEASE[saved.stem]
    selected = fo.select_genes(fit, sigma="sd").query("selected")
    assert list(selected["factor"] + " " + selected["gene"]) == expected["selected"]
    assert len(fo.associate(fit, "time")) == fit.rank
    if "projected" in expected:
        data = fo.read(FOLDER / "counts.csv", samples=FOLDER / "samples.csv")
        np.testing.assert_allclose(fo.project(fit, data[:2]), expected["projected"], atol=1e-5)
        np.testing.assert_allclose(fit.scores[:2], expected["projected"], atol=1e-4)


def test_it_can_be_saved_again(saved):
    fit = fo.load(saved)
    fo.save(fit, saved)
    again = fo.load(saved)
    assert again.scores.equals(fit.scores)
    assert (again.info, again.projection) == (fit.info, fit.projection)
