"""The values and designs that users bring."""

import re

import anndata as ad
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import sparse

import factorome as fo
from factorome.model import limits

MODES = ["subject", "hour"]


def quick(data, modes=MODES, **options):
    return fo.sparse_cp(
        data, modes, **{"rank": 2, "sparsity": 1, "starts": 2, "resamples": 0, **options}
    )


def test_absent_cells_and_replicates_keep_every_sample(small):
    twins = small[:4].copy()
    twins.obs_names = "twin_" + twins.obs_names
    data = ad.concat([small[:-2], twins])
    fit = quick(data)
    assert list(fit.samples.index) == list(data.obs_names)
    assert [len(table) for table in fit.modes.values()] == [8, 4]
    np.testing.assert_array_equal(fit.model_scores.loc["n1"], fit.model_scores.loc["twin_n1"])
    product = fit.modes["subject"].loc[data.obs["subject"]].to_numpy()
    product = product * fit.modes["hour"].loc[data.obs["hour"]].to_numpy()
    np.testing.assert_allclose(fit.model_scores, product - product.mean(axis=0), atol=1e-12)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["TP10", "TP2", "TP1", "TP9"], ["TP1", "TP2", "TP9", "TP10"]),
        (["108", "-24", "5", "0.5"], ["-24", "0.5", "5", "108"]),
        ([108, 5, 12, 0], [0, 5, 12, 108]),
        (pd.Categorical(list("abcd"), list("dxbca")), list("dbca")),
    ],
)
def test_level_order(small, values, expected):
    small.obs["hour"] = pd.concat([pd.Series(values)] * 8).array
    assert list(quick(small).modes["hour"].index) == expected


def test_every_container_gives_the_same_fit(small):
    expected = quick(small)
    frame = small.to_df()
    tensor = small.X.T.reshape(200, 8, 4)
    labelled = xr.DataArray(
        tensor,
        {
            "gene": small.var_names,
            "subject": small.obs["subject"].unique(),
            "hour": [5, 12, 36, 108],
        },
    )
    layered = ad.AnnData(small.X * 0, small.obs, small.var, layers={"kept": small.X})
    fits = [
        quick(frame.join(small.obs)),
        quick(frame.set_index(pd.MultiIndex.from_frame(small.obs))),
        quick(tensor, None),
        quick(labelled, None),
        quick(layered, layer="kept"),
    ]
    for fit in fits:
        np.testing.assert_allclose(fit.loadings, expected.loadings, atol=1e-6)
    assert list(fits[3].modes) == MODES
    assert list(fits[3].genes.index) == list(small.var_names)


def scrambled(values):
    matrix = sparse.csr_matrix(values[:, ::-1])
    matrix.indices = (values.shape[1] - 1 - matrix.indices).astype(np.int64)
    matrix.indptr = matrix.indptr.astype(np.int64)
    matrix.has_sorted_indices = False
    return matrix


@pytest.mark.parametrize(
    "store", [sparse.csr_matrix, sparse.csc_array, scrambled, np.float32, np.asfortranarray]
)
def test_storage_does_not_matter_and_is_not_modified(store):
    counts = fo.datasets.simulate(n_genes=200, n_species=1, n_shared=2, n_specific=0, effect=4)
    stored = ad.AnnData(store(counts.X), counts.obs, counts.var)
    before = stored.X.copy()
    expected = quick(counts, ["colony", "time"]).loadings
    # Single precision is normalised with other rounding, which can end the descent a step sooner.
    margin = 0.02 if store is np.float32 else 1e-4
    for data in (stored, stored[:, :]):
        np.testing.assert_allclose(quick(data, ["colony", "time"]).loadings, expected, atol=margin)
    for part in ("data", "indices") if sparse.issparse(before) else ("real",):
        np.testing.assert_array_equal(getattr(stored.X, part), getattr(before, part))


def test_a_rank_above_the_smallest_mode_works(small):
    assert quick(small, rank=10, sparsity=0.2).rank == 10


def test_emptied_components_are_dropped_with_a_warning(small):
    with pytest.warns(fo.FactoromeWarning, match=r"of 6 components came out empty"):
        fit = quick(small, rank=6, sparsity=2, preprocess=None)
    assert 0 < fit.rank < 6
    assert fit.loadings.any().all()


def test_a_sparsity_that_empties_everything_names_one_that_works(small):
    with pytest.raises(fo.InputError, match="empties every component") as refusal:
        quick(small, sparsity=1e4)
    workable = float(re.search(r"sparsity=([\d.]+)", str(refusal.value))[1])
    assert quick(small, sparsity=workable).rank == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"modes": ["subject", "hours"]}, "'hours'.*subject, hour"),
        ({"modes": ["subject"]}, "two or more"),
        ({"modes": None}, "two or more.*subject, hour"),
        ({"modes": ["subject", "site"]}, "'site' has one level"),
        ({"modes": ["subject", "visit"]}, "missing for samples n3"),
        ({"rank": 33}, "200 genes and 32 samples"),
        ({"rank": 2.5}, "whole number"),
        ({"sparsity": -1}, "0 or more"),
        ({"sparsity": {"time": 1}}, "names time; the modes are genes, subject, hour"),
        ({"nonnegative": ["gene"]}, "names gene;"),
        ({"nonnegative": True}, "must name modes"),
        ({"layer": "counts"}, "no layer 'counts'"),
    ],
)
def test_refusals(small, options, message):
    small.obs["site"] = "here"
    small.obs["visit"] = small.obs["hour"].mask(small.obs_names == "n3")
    with pytest.raises(fo.InputError, match=message):
        quick(small, **options)


def test_data_on_disk_or_beyond_memory_are_refused(small, tmp_path, monkeypatch):
    small.write_h5ad(tmp_path / "data.h5ad")
    with pytest.raises(fo.InputError, match="in memory"):
        quick(ad.read_h5ad(tmp_path / "data.h5ad", backed="r"))
    monkeypatch.setattr(limits, "available_memory", lambda: 1000)
    with pytest.raises(fo.InputError, match=r"needs about .* GB.*pseudobulk"):
        quick(small)


def test_selection_needs_refits_and_refuses_the_chi_squared_options(small):
    with pytest.raises(fo.InputError, match="resamples=0"):
        fo.select_genes(quick(small))
    fit = quick(small, resamples=10)
    with pytest.raises(fo.InputError, match="chi-squared"):
        fo.select_genes(fit, by="hour")
    with pytest.raises(fo.InputError, match="no factor F9"):
        fo.select_genes(fit, "F9")
    table = fo.select_genes(fit, "F2").set_index("gene")
    assert table["loading"].reindex(fit.genes.index).equals(fit.loadings["F2"])
    assert table["selected"].equals(table["frequency"] >= 0.8)
    assert 20 <= table["selected"].sum() <= 35
