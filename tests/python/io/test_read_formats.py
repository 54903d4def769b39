import anndata as ad
import h5py
import numpy as np
import pandas as pd
import pytest
from scipy import io, sparse

import factorome as fo
from factorome.model import limits

VALUES = np.array([[1, 0, 3], [0, 5, 6]])
SAMPLES = pd.DataFrame({"cell": ["c2", "c1"], "donor": ["B", "A"]})


def assert_same(data, samples, genes, sums):
    assert list(data.obs_names) == list(samples)
    assert list(data.var_names) == list(genes)
    np.testing.assert_allclose(np.ravel(data.X.sum(axis=1)), sums)


@pytest.mark.parametrize(
    "name",
    [
        "files/pasilla_gene_counts.tsv",
        "files/write_table_pbmc_raw.txt",
        "coral/counts.csv.gz",
        "scmt/enhancers.csv.gz",
    ],
)
def test_real_tables_agree_with_pandas(shared_data, name):
    expected = pd.read_csv(shared_data / name, sep="," if ".csv" in name else "\t", index_col=0)
    data = fo.read(shared_data / name)
    assert_same(data, expected.columns, expected.index, expected.sum(skipna=False))
    np.testing.assert_allclose(data.X, expected.T, rtol=1e-14)


def test_real_featurecounts_agrees_with_pandas(shared_data):
    path = shared_data / "files/featurecounts.txt"
    expected = pd.read_csv(path, sep="\t", skiprows=1, index_col=0)
    data = fo.read(path)
    names = [f"{tissue}_{n}" for tissue in ("HBR", "UHR") for n in (1, 2, 3)]
    assert_same(data, names, expected.index, expected.iloc[:, 5:].sum())
    assert data.var["Length"].tolist() == expected["Length"].tolist()


def test_real_htseq_folder_agrees_with_pandas(shared_data):
    names = ["KO1", "KO2", "WT1", "WT2"]
    files = [shared_data / f"files/htseq/{name}.htseq.out" for name in names]
    expected = pd.concat([pd.read_table(f, header=None, index_col=0) for f in files], axis=1)
    data = fo.read(shared_data / "files/htseq")
    assert_same(data, names, expected.index[:-5], expected[:-5].sum())
    assert data.uns["factorome_dropped"]["name"].tolist() == list(expected.index[-5:])


@pytest.mark.filterwarnings("ignore:Variable names")
@pytest.mark.parametrize("name", ["10x_v3", "10x_v3.h5"])
def test_real_10x_agrees_with_scanpy(shared_data, name):
    import scanpy

    path = shared_data / "files" / name
    expected = (
        scanpy.read_10x_mtx(path, make_unique=False) if path.is_dir() else scanpy.read_10x_h5(path)
    )
    data = fo.read(path)
    assert_same(data, expected.obs_names, expected.var_names, np.ravel(expected.X.sum(axis=1)))
    assert sparse.issparse(data.X)
    assert (data.X != expected.X).nnz == 0
    assert data.var["gene_ids"].tolist() == expected.var["gene_ids"].tolist()


@pytest.mark.filterwarnings("error")
def test_an_old_h5ad_agrees_with_its_raw_arrays(shared_data):
    path = shared_data / "files/pbmc68k_reduced_legacy.h5ad"
    with h5py.File(path) as file:
        names = [file[axis]["index"].astype(str) for axis in ("obs", "var")]
        assert_same(fo.read(path), *names, file["X"][:].sum(axis=1))


@pytest.fixture
def folder(tmp_path):
    for name, counts in [("s10", "A\t1\nB\t2\n"), ("s2", "B\t4\nA\t3\n")]:
        (tmp_path / f"{name}_counts.txt").write_text(counts + "__no_feature\t9\n")
    return tmp_path


def test_a_folder_is_aligned_by_gene_and_may_hold_its_sample_table(folder):
    (folder / "samples.txt").write_text("file\tday\ns10_counts.txt\t10\ns2_counts.txt\t2\n")
    (folder / "s3.txt").write_text("gene_id\tsymbol\tcount\nA\ta\t5\nB\tb\t6\n")
    with pytest.raises(fo.InputError, match=r"no row in the sample table samples\.txt: s3"):
        fo.read(folder, samples=folder / "samples.txt")
    (folder / "s3.txt").rename(folder / "s3.log")
    with pytest.warns(fo.FactoromeWarning, match=r"not s3\.log"):
        data = fo.read(folder, samples=folder / "samples.txt")
    assert data.to_df().T.to_dict() == {"s2": {"A": 3, "B": 4}, "s10": {"A": 1, "B": 2}}
    assert data.obs["day"].tolist() == [2, 10]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("A\t1\n", "list different genes .*see B.*truncated"),
        ("A\tlow\nB\t2\n", "Gene 'A' has the text 'low' in sample 's3'"),
        ("A\t1\t1\nB\t2\t2\n", "2 columns of numbers"),
        ("gene\tcount\n", "s3.txt has no rows below its header"),
    ],
)
def test_a_wrong_file_in_a_folder_is_refused(folder, text, message):
    (folder / "s3.txt").write_text(text)
    with pytest.raises(fo.InputError, match=message):
        fo.read(folder)


@pytest.fixture
def tenx(tmp_path):
    io.mmwrite(tmp_path / "GSM1_matrix.mtx", sparse.coo_matrix(VALUES.T))
    (tmp_path / "GSM1_barcodes.tsv").write_text("c1\nc2\n")
    (tmp_path / "GSM1_features.tsv").write_text(
        "e1\tNA\tGene Expression\ne2\tCD3\tAntibody Capture\ne3\tB\tGene Expression\n"
    )
    return tmp_path


def test_10x_antibody_tags_are_listed_and_left_out(tenx):
    data = fo.read(tenx, samples=SAMPLES)
    assert_same(data, ["c1", "c2"], ["NA", "B"], [4, 6])
    assert data.obs["donor"].tolist() == ["A", "B"]
    assert data.uns["factorome_dropped"]["name"].tolist() == ["CD3"]


@pytest.mark.parametrize("part", ["matrix.mtx", "barcodes.tsv", "features.tsv"])
def test_a_truncated_10x_file_is_refused(tenx, part):
    path = tenx / f"GSM1_{part}"
    path.write_text("".join(path.read_text().splitlines(keepends=True)[:-1]))
    with pytest.raises(fo.InputError, match=f"{part}.*truncated"):
        fo.read(tenx)


def test_cell_ranger_2_hdf5_is_read(tmp_path):
    values = sparse.csr_matrix(VALUES)
    with h5py.File(tmp_path / "old.h5", "w") as file:
        group = file.create_group("GRCh38")
        group.update(data=values.data, indices=values.indices, indptr=values.indptr, shape=[3, 2])
        group.update(
            barcodes=[b"c1", b"c2"], genes=[b"1", b"2", b"3"], gene_names=[b"A", b"B", b"C"]
        )
    assert_same(fo.read(tmp_path / "old.h5"), ["c1", "c2"], "ABC", [4, 11])


@pytest.fixture
def cells():
    obs = pd.DataFrame({"kind": ["T", "B"]}, index=["c1", "c2"])
    return ad.AnnData(sparse.csr_matrix(VALUES), obs=obs, var=pd.DataFrame(index=list("ABC")))


@pytest.mark.parametrize("backed", [False, True])
def test_h5ad_stays_sparse_and_its_file_is_not_changed(tmp_path, cells, backed):
    path = tmp_path / "cells.h5ad"
    cells.write_h5ad(path)
    before = path.read_bytes()
    data = fo.read(path, samples=SAMPLES, backed=backed)
    assert data.isbacked == backed
    np.testing.assert_array_equal(data.X[:].toarray(), VALUES)
    assert data.obs.to_dict("list") == {"kind": ["T", "B"], "donor": ["A", "B"]}
    assert path.read_bytes() == before


def test_an_h5ad_that_cannot_fit_is_refused_but_opens_backed(tmp_path, monkeypatch):
    ad.AnnData(np.zeros((200, 500))).write_h5ad(tmp_path / "big.h5ad", compression="gzip")
    monkeypatch.setattr(limits, "available_memory", lambda: 100_000)
    with pytest.raises(fo.InputError, match="backed=True"):
        fo.read(tmp_path / "big.h5ad")
    assert fo.read(tmp_path / "big.h5ad", backed=True).shape == (200, 500)


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_h5mu_gives_its_views(tmp_path, cells):
    from mudata import MuData

    peaks = ad.AnnData(pd.DataFrame([[1.0], [0.0]], ["c1", "c2"], ["peak"]))
    MuData({"rna": cells, "atac": peaks}).write(tmp_path / "views.h5mu")
    data = fo.read(tmp_path / "views.h5mu", samples=SAMPLES)
    np.testing.assert_array_equal(data.mod["rna"].X.toarray(), VALUES)
    assert (list(data.mod), data.obs["donor"].tolist()) == (["rna", "atac"], ["A", "B"])


@pytest.mark.parametrize("name", ["x.h5ad", "x.h5", "x.xlsx", "x.csv", "x.csv.gz", "x.mtx"])
def test_a_truncated_or_misnamed_binary_file_is_refused_in_one_line(tmp_path, cells, name):
    cells.write_h5ad(tmp_path / "whole.h5ad")
    (tmp_path / name).write_bytes((tmp_path / "whole.h5ad").read_bytes()[:3000])
    with pytest.raises(fo.InputError, match=f"^{name} is [^\n]*$"):
        fo.read(tmp_path / name)


def test_an_absent_file_and_an_empty_folder_are_refused(tmp_path):
    with pytest.raises(fo.InputError, match="does not exist"):
        fo.read(tmp_path / "counts.csv")
    with pytest.raises(fo.InputError, match="has no files"):
        fo.read(tmp_path)
