import anndata
import mudata
import numpy as np
import pandas as pd
import pytest

import factorome as fo
from factorome.model.contract import Views
from factorome.model.factorization import build_fit


def container(samples, genes):
    return anndata.AnnData(
        np.zeros((len(samples), len(genes))),
        pd.DataFrame(index=list(samples)),
        pd.DataFrame(index=list(genes)),
    )


def fit_of(genes, rank=1, records=()):
    loadings = np.arange(1.0, len(genes) + 1)[:, None].repeat(rank, axis=1)
    return build_fit(
        None,
        loadings,
        np.array([[10.0], [20.0]]).repeat(rank, axis=1),
        factors={},
        info={"seed": None},
        records=records,
        modes={"time/h": (pd.Index([5]), np.ones((1, rank)))},
        axes=(genes, pd.DataFrame(index=["s", "t"])),
    )


@pytest.fixture
def two_views():
    genes = {"view": ["rna", "rna", "atac"], "gene": ["a", "b", "p"]}
    return fit_of(
        pd.DataFrame(genes, ["rna:a", "rna:b", "atac:p"]), records=[Views(("rna", "atac"))]
    )


def test_slots_align_by_name():
    adata = container("tus", "cba")
    with pytest.warns(fo.FactoromeWarning, match="lacks samples u"):
        assert fo.annotate(adata, fit_of(pd.DataFrame(index=["a", "b"])), key_added="cp") is adata
    np.testing.assert_array_equal(adata.obsm["X_cp"][:, 0], [20, np.nan, 10])
    np.testing.assert_array_equal(adata.varm["cp_loadings"][:, 0], [np.nan, 2, 1])


@pytest.mark.parametrize("rank", [0, 2])
def test_the_annotated_data_can_be_written(rank, tmp_path):
    adata = fo.annotate(container("st", "ab"), fit_of(pd.DataFrame(index=["a", "b"]), rank))
    adata.write_h5ad(tmp_path / "data.h5ad")
    read = anndata.read_h5ad(tmp_path / "data.h5ad")
    assert read.obsm["X_factorome"].shape == (2, rank)
    assert read.uns["factorome"]["modes"]["time_h"].shape == (1, rank)


@pytest.mark.filterwarnings("ignore:Variable names are not unique")
def test_duplicate_genes_get_their_own_loadings():
    adata = fo.annotate(container("st", "aa"), fit_of(pd.DataFrame(index=["a", "a-1"])))
    assert adata.varm["factorome_loadings"][:, 0].tolist() == [1, 2]


def test_the_view_is_found_or_asked_for(two_views):
    assert fo.annotate(container("st", "p"), two_views).varm["factorome_loadings"] == 3
    both = container("st", "bp")
    with pytest.raises(fo.InputError, match="rna, atac"):
        fo.annotate(both, two_views)
    fo.annotate(both, two_views, view="rna")
    np.testing.assert_array_equal(both.varm["factorome_loadings"][:, 0], [2, np.nan])


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_each_modality_gets_its_loadings(two_views):
    data = mudata.MuData({"rna": container("st", "ba"), "atac": container("st", "p")})
    fo.annotate(data, two_views)
    assert data.obsm["X_factorome"][:, 0].tolist() == [10, 20]
    assert data["rna"].varm["factorome_loadings"][:, 0].tolist() == [2, 1]


def test_other_data_are_refused_and_left_alone():
    adata = container("st", "xy")
    with pytest.raises(fo.InputError, match="share no genes"):
        fo.annotate(adata, fit_of(pd.DataFrame(index=["a"])))
    assert not adata.obsm
