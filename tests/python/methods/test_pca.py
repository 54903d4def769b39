"""PCA against a plain SVD, the published results, and data as users bring them."""

import anndata
import dask.array
import numpy as np
import pandas as pd
import pytest
import scipy.io
from scipy import sparse

import factorome as fo
from factorome.numerics.matrix import blocks
from factorome.numerics.svd import decompose as svd
from problems import svd as svd_problems
from problems import svd_accuracy
from problems.svd import labelled

RECIPE = fo.Preprocess(normalize=None, scale="samples")


@pytest.fixture(scope="module")
def counts():
    return svd_problems.umi_counts(600, 400, 300, np.random.default_rng(0), types=4)


@pytest.fixture(scope="module")
def reference(counts):
    return fo.pca(labelled(counts.toarray().astype(float)), rank=5)


def assert_same_fit(fit, reference, atol=1e-7):
    pd.testing.assert_frame_equal(fit.loadings, reference.loadings, rtol=0, atol=atol)
    pd.testing.assert_frame_equal(fit.scores, reference.scores, rtol=0, atol=100 * atol)
    pd.testing.assert_frame_equal(fit.factors, reference.factors)
    chosen = [fo.select_genes(each).query("selected") for each in (fit, reference)]
    assert len(chosen[0])
    assert list(chosen[0]["gene"]) == list(chosen[1]["gene"])


def test_it_is_the_svd_of_the_standardised_samples():
    values = svd_problems.noise("arrays", 15, 300, np.random.default_rng(0))
    fit = fo.pca(pd.DataFrame(values), rank=4)
    scaled = (values - values.mean(axis=1)[:, None]) / values.std(axis=1, ddof=1)[:, None]
    _, s, vt = np.linalg.svd(scaled, full_matrices=False)
    np.testing.assert_allclose(np.abs(vt[:4] @ fit.loadings), np.eye(4), atol=1e-8)
    np.testing.assert_allclose(fit.scores, scaled @ fit.loadings, atol=1e-8)
    np.testing.assert_allclose(fit.factors["variance"], s[:4] ** 2 / (s @ s))
    assert fit.info["loss"] == pytest.approx(s[4:] @ s[4:])
    assert list(fit.factors["label"]) == ["mean expression", "", "", ""]


@pytest.mark.slow
@pytest.mark.parametrize(("shift", "published"), [(2, 0.895), (1, 0.526)])
def test_the_papers_synthetic_accuracy(shift, published):
    assert svd_accuracy.paper_accuracy(shift, runs=150) == pytest.approx(published, abs=0.04)


@pytest.mark.slow
def test_the_170_hsmm_genes(shared_data, tmp_path):
    fit = fo.pca(svd_problems.hsmm(tmp_path), rank=2, preprocess=RECIPE, resamples=0)
    genes = fo.select_genes(fit, ["F1", "F2"], sigma="sd").query("selected").set_index("gene")
    expected = pd.read_csv(shared_data / "hsmm/selected.csv", index_col="gene")
    assert len(fit.genes) == 26_533
    assert set(genes.index) == set(expected.index)
    np.testing.assert_allclose(genes["padj"][expected.index], expected["padj"], 1e-3, 1e-300)


@pytest.mark.slow
def test_pbmc_markers_by_cell_type(shared_data):
    folder = shared_data / "pbmc3k"
    adata = anndata.AnnData(
        scipy.io.mmread(folder / "matrix.mtx.gz", spmatrix=False).T.tocsr(),
        pd.read_csv(folder / "cells.csv", index_col=0),
        pd.DataFrame(index=(folder / "genes.txt").read_text().split()),
    )
    fit = fo.pca(adata)
    markers = {"MS4A1", "NKG7", "LYZ", "CD79A", "GNLY", "PPBP", "FCGR3A", "CD3D"}
    for options in ({"by": "cell_type"}, {}):
        genes = set(fo.select_genes(fit, sigma="sd", **options).query("selected")["gene"])
        assert genes >= markers
        assert len(genes) < 600
    lists = fo.select_genes(fit).query("selected").groupby("factor")
    assert set(lists.head(50)["gene"]) >= markers
    assert lists.size().max() < 0.12 * len(fit.genes)


def unsorted(matrix):
    order = np.concatenate(
        [np.arange(a, b)[::-1] for a, b in zip(matrix.indptr, matrix.indptr[1:], strict=False)]
    )
    return sparse.csr_matrix(
        (matrix.data[order], matrix.indices[order], matrix.indptr), matrix.shape
    )


def wide_indices(matrix):
    matrix = matrix.copy()
    matrix.indices, matrix.indptr = matrix.indices.astype(np.int64), matrix.indptr.astype(np.int64)
    return matrix


STORES = {
    "csr": lambda m: m,
    "csc": lambda m: m.tocsc(),
    "unsorted": unsorted,
    "64-bit": wide_indices,
    "integers": lambda m: m.toarray().astype(np.int32),
    "float32": lambda m: np.asfortranarray(m.toarray()),
}


@pytest.mark.parametrize("store", STORES)
def test_storage_does_not_matter_and_is_left_alone(store, counts, reference):
    adata = labelled(STORES[store](counts))
    entries = adata.X.data if sparse.issparse(adata.X) else adata.X
    before = entries.copy()
    assert_same_fit(fo.pca(adata, rank=5), reference)
    np.testing.assert_array_equal(entries, before)


def test_a_view_of_an_anndata(counts, reference):
    assert_same_fit(fo.pca(labelled(sparse.vstack([counts, counts[:9]]))[:600], rank=5), reference)


def test_sparse_values_are_never_made_dense(counts, reference, monkeypatch):
    for kind in (sparse.csr_array, sparse.csc_array):
        monkeypatch.setattr(kind, "toarray", narrow_only(kind.toarray))
    assert_same_fit(fo.pca(labelled(counts), rank=5), reference)


def narrow_only(toarray):
    def checked(matrix, *args, **kwargs):
        assert min(matrix.shape) < 50
        return toarray(matrix, *args, **kwargs)

    return checked


@pytest.mark.slow
@pytest.mark.parametrize("gram", [True, False])
@pytest.mark.parametrize("store", ["csr", "float32"])
def test_a_backed_file_gives_the_result_in_memory(
    gram, store, counts, reference, tmp_path, monkeypatch
):
    monkeypatch.setattr(blocks, "BLOCK_ENTRIES", 30_000)
    monkeypatch.setattr(svd, "_gram_is_cheaper", lambda matrix, rank: gram)
    labelled(STORES[store](counts)).write_h5ad(tmp_path / "cells.h5ad")
    backed = anndata.read_h5ad(tmp_path / "cells.h5ad", backed="r")
    assert_same_fit(fo.pca(backed, rank=5), reference, atol=1e-5)
    assert backed.isbacked


@pytest.mark.parametrize("store", [sparse.csr_matrix, lambda m: m.toarray()])
def test_a_dask_array_gives_the_result_in_memory(store, counts, reference):
    lazy = dask.array.from_array(store(counts), chunks=(250, -1), asarray=False)
    assert_same_fit(fo.pca(labelled(lazy), rank=5), reference)


def test_threads_change_no_bit(counts, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_ENTRIES", 10_000)
    one, three = (fo.pca(labelled(counts), n_jobs=jobs) for jobs in (1, 3))
    pd.testing.assert_frame_equal(one.loadings, three.loadings, check_exact=True)
    pd.testing.assert_frame_equal(one.factors, three.factors, check_exact=True)


def test_projection_returns_the_scores(counts, reference):
    np.testing.assert_allclose(fo.project(reference, labelled(counts)), reference.scores, atol=1e-6)


@pytest.fixture
def table():
    values = svd_problems.noise("arrays", 8, 40, np.random.default_rng(0))
    return labelled(values).to_df()


def test_constant_genes_and_empty_samples_are_listed(table):
    table["g3"] = 5.0
    table.loc["s2"] = 0.0
    with pytest.warns(fo.FactoromeWarning, match="s2"):
        fit = fo.pca(table)
    assert set(fit.tables["dropped"]["name"]) == {"g3", "s2"}
    assert fit.scores.shape == (7, 7)


@pytest.mark.parametrize(("value", "message"), [(np.nan, "g3"), (np.inf, "g3.*s2")])
def test_values_that_cannot_be_used_are_named(table, value, message):
    table.loc["s2", "g3"] = value
    with pytest.raises(fo.InputError, match=message):
        fo.pca(table)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rank": 9}, "8 samples.*Choose 8 or less"),
        ({"rank": 0}, "`rank`"),
        ({"resamples": -1}, "`resamples`"),
        ({"rng": "a"}, "`rng`"),
    ],
)
def test_bad_options(table, options, message):
    with pytest.raises(fo.InputError, match=message):
        fo.pca(table, **options)


def test_factors_past_the_datas_rank_are_left_out(table):
    with pytest.warns(fo.FactoromeWarning, match="only 7 independent"):
        assert fo.pca(table, rank=8, preprocess=fo.Preprocess(scale="center")).rank == 7


@pytest.mark.parametrize("samples", [2, 3])
def test_the_smallest_data_fit_and_select_nothing(table, samples):
    assert fo.select_genes(fo.pca(table[:samples])).empty
