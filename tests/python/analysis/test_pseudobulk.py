import numpy as np
import pandas as pd
import pytest
from anndata import AnnData, read_h5ad
from scipy import sparse

import factorome as fo
from factorome.model import limits
from factorome.numerics.matrix import blocks

pytestmark = pytest.mark.filterwarnings("error::factorome.FactoromeWarning")

BY = ["donor", "type"]
SIZES = {("d10", "T"): 14, ("d10", "B"): 3, ("d2", "T"): 12, ("d2", "B"): 10, ("d1", "B"): 20}
KEPT = ["d1_B", "d2_T", "d2_B", "d10_T"]


@pytest.fixture
def cells(monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_ENTRIES", 40)
    rng = np.random.default_rng(0)
    obs = pd.DataFrame([group for group, size in SIZES.items() for _ in range(size)], columns=BY)
    obs = obs.sample(frac=1, random_state=0).rename(index=str)
    obs["type"] = pd.Categorical(obs["type"], ["T", "NK", "B"])
    obs["age"] = obs["donor"].map({"d1": 30, "d2": np.nan, "d10": 50})
    obs["depth"] = rng.random(len(obs))
    return AnnData(rng.poisson(1, (len(obs), 7)).astype(np.int32), obs=obs)


def by_pandas(cells, how):
    names = cells.obs["donor"] + "_" + cells.obs["type"].astype(str)
    return cells.to_df().groupby(names).agg(how).loc[KEPT]


def stored_as(cells, form, tmp_path):
    cells = cells.copy()
    if "sparse" in form:
        cells.X = (sparse.csc_matrix if "columns" in form else sparse.csr_matrix)(cells.X)
    if "backed" in form:
        cells.write_h5ad(tmp_path / "cells.h5ad")
        return read_h5ad(tmp_path / "cells.h5ad", backed="r")
    if "Dask" in form:
        import dask.array

        cells.X = dask.array.from_array(cells.X, chunks=(9, -1), asarray=False)
    return cells


FORMS = ["dense", "sparse", "sparse columns", "backed", "sparse backed", "Dask", "sparse Dask"]


@pytest.mark.parametrize("form", FORMS)
def test_counts_are_summed_however_they_are_stored(cells, form, tmp_path):
    bulk = fo.pseudobulk(stored_as(cells, form, tmp_path), BY)
    assert list(bulk.obs_names) == KEPT
    np.testing.assert_array_equal(bulk.X, by_pandas(cells, "sum"))


@pytest.mark.parametrize("form", ["dense", "sparse"])
@pytest.mark.parametrize("change", [np.log1p, np.negative, lambda x: np.minimum(x, 1)])
def test_values_that_are_no_counts_are_averaged(cells, form, change, tmp_path):
    cells.X = change(cells.X)
    bulk = fo.pseudobulk(stored_as(cells, form, tmp_path), BY)
    np.testing.assert_allclose(bulk.X, by_pandas(cells, "mean"))
    assert bulk.uns["factorome_pseudobulk"]["how"] == "mean"


@pytest.mark.parametrize("form", ["dense", "sparse"])
def test_a_mean_skips_nan_and_a_sum_keeps_it(cells, form, tmp_path):
    cells.X = cells.X.astype(float)
    cells.X[np.flatnonzero(cells.obs["donor"] == "d1")[-1], 2] = np.nan
    stored = stored_as(cells, form, tmp_path)
    np.testing.assert_allclose(fo.pseudobulk(stored, BY, how="mean").X, by_pandas(cells, "mean"))
    assert np.argwhere(np.isnan(fo.pseudobulk(stored, BY).X)).tolist() == [[0, 2]]


@pytest.mark.slow
def test_unsorted_indices_and_duplicate_genes_give_the_same_sums(cells):
    expected = by_pandas(cells, "sum").to_numpy(copy=True)
    flipped = sparse.csr_matrix(cells.X[:, ::-1], dtype=np.float32)
    cells.X = sparse.csr_matrix((flipped.data, 6 - flipped.indices, flipped.indptr), cells.shape)
    np.testing.assert_array_equal(fo.pseudobulk(cells, BY).X, expected)
    cells.var_names = list("ABCDEFA")
    expected[:, 0] += expected[:, 6]
    np.testing.assert_array_equal(fo.pseudobulk(cells, BY).X, expected[:, :6])


def test_a_layer_and_a_mark_of_normalisation_are_honoured(cells):
    cells.layers["twice"] = 2 * cells.X
    cells.uns["factorome_normalized"] = {"twice": "residuals"}
    bulk = fo.pseudobulk(cells, BY, layer="twice")
    np.testing.assert_allclose(bulk.X, 2 * by_pandas(cells, "mean"))
    assert bulk.uns["factorome_normalized"] == "residuals"


def test_thin_groups_are_listed_and_constant_covariates_are_carried(cells, tmp_path):
    before = cells.obs.copy()
    bulk = fo.pseudobulk(cells, BY)
    assert list(bulk.obs) == ["donor", "type", "age", "n_cells"]
    assert bulk.obs["n_cells"].tolist() == [20, 12, 10, 14]
    np.testing.assert_array_equal(bulk.obs["age"], [30, np.nan, np.nan, 50])
    assert list(bulk.obs["type"].cat.categories) == ["T", "B"]
    listed = [["sample", "d10_B", "too few cells: 3 of the 10 needed"]]
    assert bulk.uns["factorome_dropped"].to_numpy().tolist() == listed
    pd.testing.assert_frame_equal(cells.obs, before)
    bulk.write_h5ad(tmp_path / "bulk.h5ad")
    fit = fo.pca(read_h5ad(tmp_path / "bulk.h5ad"), rank=1, resamples=0)
    assert "d10_B" in set(fit.tables["dropped"]["name"])


@pytest.mark.filterwarnings("ignore:Observation names")
def test_barcodes_may_recur_between_donors(cells):
    expected = by_pandas(cells, "sum")
    cells.obs_names = cells.obs.groupby("donor").cumcount().astype(str)
    np.testing.assert_array_equal(fo.pseudobulk(cells, BY).X, expected)


def test_no_donor_is_lost(cells):
    with pytest.raises(fo.InputError, match=r"donor d2, d10 has 15 cells.*min_cells=12"):
        fo.pseudobulk(cells, BY, min_cells=15)
    assert set(fo.pseudobulk(cells, BY, min_cells=12).obs["donor"]) == {"d1", "d2", "d10"}


def test_a_lost_cell_type_and_unlabelled_cells_are_pointed_out(cells):
    cells.obs.loc[cells.obs.index[cells.obs["donor"] == "d1"][:3], "type"] = ["NK", None, None]
    with pytest.warns(fo.FactoromeWarning) as caught:
        bulk = fo.pseudobulk(cells, BY)
    assert [str(w.message)[:20] for w in caught] == ["2 cells have no type", "No group of type NK "]
    assert bulk.uns["factorome_dropped"]["name"].tolist() == ["2 cells", "d1_NK", "d10_B"]
    np.testing.assert_array_equal(bulk.X, by_pandas(cells, "sum"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": ["donor", "celltype"]}, "Its columns: donor, type, age, depth"),
        ({"by": []}, "`by` must name"),
        ({"by": BY, "how": "median"}, "`how` must be"),
        ({"by": BY, "min_cells": 0}, "`min_cells` must be"),
    ],
)
def test_wrong_options_are_refused(cells, options, message):
    with pytest.raises(fo.InputError, match=message):
        fo.pseudobulk(cells, **options)


def test_infinite_values_are_refused_by_gene(cells):
    cells.X = np.where(np.arange(7) == 4, np.inf, cells.X)
    with pytest.raises(fo.InputError, match="Genes 4 have infinite"):
        fo.pseudobulk(cells, BY)


def test_a_result_that_cannot_fit_is_refused(cells, monkeypatch):
    monkeypatch.setattr(limits, "available_memory", lambda: 100)
    with pytest.raises(fo.InputError, match=r"7 genes in 4 groups .* GB"):
        fo.pseudobulk(cells, BY)
