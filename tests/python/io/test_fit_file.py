import datetime as dt
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import anndata
import h5py
import numpy as np
import pandas as pd
import pytest

import factorome as fo

# Written once by format 1 from awkward_fit(). Never write it again: every release must open it.
FORMAT_1 = Path(__file__).parent / "data/format1.h5ad"


def text(*values, name=None):
    return pd.Index(values, dtype=object, name=name)


def awkward_fit(rank=2):
    factors = text(*[f"F{i + 1}" for i in range(rank)])
    genes = pd.DataFrame({"a/b": [1, 2, 3]}, text("NA", "x/y", "Äβ", name="symbol"))
    columns = {
        "time/h": np.array([108, 5, 5], np.int16),
        "site": pd.Categorical(["z", None, "a"], text("z", "unused", "a"), ordered=True),
        "_index": text("", None, np.nan),
        "mixed": text(1, "1", 2.5),
        "count": pd.array([1, None, 2**60 + 1], "Int64"),
        "flag": pd.array([True, None, False], "boolean"),
        "note": pd.array(["NA", None, "=1"], "string"),
        "label": pd.array(["a", None, "b"], pd.StringDtype(na_value=np.nan)),
        "when": np.array(["2020-01-02", "NaT", "1900-03-04"], "M8[s]"),
        "zoned": pd.date_range("2020-01-01", periods=3, tz="Europe/Paris", unit="ns").array,
        "day": text(dt.date(2020, 1, 2), pd.NA, (1, "a")),
        "band": pd.cut([1.0, 5.0, 9.0], [0.0, 4.0, 10.0]),
        7: [0.1, np.inf, np.nan],
    }
    samples = pd.DataFrame(columns, text("001", "1e5", "a/b"))
    values = np.arange(3.0 * rank).reshape(3, rank) / 7
    table = pd.DataFrame({"variance": values[0], "stability": np.nan, "label": factors}, factors)
    pairs = pd.MultiIndex.from_arrays([[2, 1], text("b", "a")], names=["n", None])
    return fo.Factorization(
        loadings=pd.DataFrame(values.astype(np.float32), genes.index, factors),
        scores=pd.DataFrame(-values, samples.index, factors),
        modes={
            "time/h": pd.DataFrame(values[:2], pd.Index([5, 108], name="time/h"), factors),
            "site": pd.DataFrame(values[1:], text("z", "a"), factors),
        },
        genes=genes.set_axis(text("a/b"), axis=1),
        samples=samples,
        factors=table.set_axis(text(*table), axis=1),
        tables={
            "tuning": pd.DataFrame([[3, 4]], columns=text("rank", "rank")),
            "dropped": pd.DataFrame(columns=text("kind", "name")),
        },
        info={"z": None, "a/b": [1, 1.0, True, {"loss": 0.1 + 0.2}], "seed": 2**70},
        support={"z/1": pd.DataFrame([[1.5], [2.5]], pairs), "a": pd.DataFrame()},
    )


def assert_same(found, expected):
    pairs = [
        (getattr(found, name), getattr(expected, name))
        for name in ("loadings", "scores", "genes", "samples", "factors")
    ]
    for name in ("modes", "tables", "support"):
        assert list(getattr(found, name)) == list(getattr(expected, name))
        pairs += zip(getattr(found, name).values(), getattr(expected, name).values(), strict=True)
    for left, right in pairs:
        pd.testing.assert_frame_equal(
            left, right, check_exact=True, check_index_type=True, check_column_type=True
        )
    assert repr(found.info) == repr(expected.info)


@pytest.fixture
def saved(tmp_path):
    fo.save(awkward_fit(), tmp_path / "fit.h5ad")
    return tmp_path / "fit.h5ad"


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("rank", [0, 1, 2])
def test_round_trip_is_exact(rank, tmp_path):
    fit = awkward_fit(rank)
    fo.save(fit, tmp_path / "fit.h5ad")
    assert_same(fo.load(tmp_path / "fit.h5ad"), awkward_fit(rank))
    assert_same(fit, awkward_fit(rank))


def test_format_1_still_opens():
    assert_same(fo.load(FORMAT_1), awkward_fit())


def test_anndata_opens_it_and_can_write_it_again(saved):
    adata, fit = anndata.read_h5ad(saved), awkward_fit()
    np.testing.assert_array_equal(adata.obsm["X_factorome"], fit.scores)
    np.testing.assert_array_equal(adata.varm["factorome_loadings"], fit.loadings)
    assert list(adata.var_names) == ["NA", "x/y", "Äβ"]
    assert adata.obs["time_h"].tolist() == [108, 5, 5]
    assert list(adata.obs["site"].cat.categories) == ["z", "unused", "a"]
    adata.write_h5ad(saved)
    assert_same(fo.load(saved), fit)


@pytest.mark.parametrize("rows", [[2, 1, 0], [0, 1]])
def test_a_file_that_another_tool_sorted_or_subset_is_refused(saved, rows):
    anndata.read_h5ad(saved)[rows].copy().write_h5ad(saved)
    with pytest.raises(fo.InputError, match="edited"):
        fo.load(saved)


def test_foreign_objects_become_text_with_a_warning(tmp_path):
    fit = awkward_fit()
    fit = replace(fit, genes=fit.genes.assign(file=Path("a.bam")))
    with pytest.warns(fo.FactoromeWarning, match="saved as text"):
        fo.save(fit, tmp_path / "fit.h5ad")
    assert fo.load(tmp_path / "fit.h5ad").genes["file"].tolist() == ["a.bam"] * 3


def test_an_interrupted_save_leaves_the_old_file(saved, monkeypatch):
    def interrupted(_):
        raise KeyboardInterrupt

    before = saved.read_bytes()
    monkeypatch.setattr(os, "fsync", interrupted)
    with pytest.raises(KeyboardInterrupt):
        fo.save(awkward_fit(1), saved)
    assert saved.read_bytes() == before
    assert list(saved.parent.iterdir()) == [saved]


def test_saving_again_follows_a_link_and_keeps_permissions(saved):
    saved.chmod(0o640)
    link = saved.with_name("link.h5ad")
    link.symlink_to(saved)
    fo.save(awkward_fit(1), link)
    assert fo.load(saved).rank == 1
    assert saved.stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize("kept", [0, 0.01, 0.5, 0.999])
def test_a_truncated_file_is_refused(saved, kept):
    saved.write_bytes(saved.read_bytes()[: int(kept * saved.stat().st_size)])
    with pytest.raises(fo.InputError, match="cut short"):
        fo.load(saved)


def test_damage_anywhere_is_refused(saved):
    whole = saved.read_bytes()
    for start in range(0, len(whole) - 4096, 3000):
        if any(whole[start : start + 4096]):
            saved.write_bytes(whole[:start] + bytes(4096) + whole[start + 4096 :])
            with pytest.raises(fo.InputError, match=r"damaged|holds no saved fit"):
                fo.load(saved)


@pytest.mark.slow
def test_a_full_disk_gives_one_clear_error_and_leaves_the_old_file(saved):
    script = """if True:
        import resource, signal, sys
        import factorome as fo
        fit = fo.load(sys.argv[1])
        fo.save  # imported before files are limited
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))
        try:
            fo.save(fit, sys.argv[1])
        except fo.InputError as error:
            print(error)
    """
    before = saved.read_bytes()
    done = subprocess.run([sys.executable, "-c", script, saved], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert "Any earlier file there is unchanged" in done.stdout
    assert saved.read_bytes() == before
    assert list(saved.parent.iterdir()) == [saved]


def test_a_newer_format_is_refused(saved):
    with h5py.File(saved, "r+") as file:
        file["uns/factorome_file/format"][()] = 3
    with pytest.raises(fo.InputError, match=r"format 3.*Upgrade"):
        fo.load(saved)


def test_expression_data_are_neither_loaded_nor_overwritten(tmp_path):
    path = tmp_path / "data.h5ad"
    anndata.AnnData(np.ones((2, 2))).write_h5ad(path)
    with pytest.raises(fo.InputError, match="holds no saved fit"):
        fo.load(path)
    with pytest.raises(fo.InputError, match="left as it is"):
        fo.save(awkward_fit(), path)
    assert anndata.read_h5ad(path).X.sum() == 4


def test_wrong_paths(tmp_path):
    with pytest.raises(fo.InputError, match="There is no file"):
        fo.load(tmp_path / "absent.h5ad")
    with pytest.raises(fo.InputError, match="folder does not exist"):
        fo.save(awkward_fit(), tmp_path / "absent/fit.h5ad")
    with pytest.raises(fo.InputError, match="is a folder"):
        fo.save(awkward_fit(), tmp_path)
