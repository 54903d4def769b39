"""The library's export gives the shell's tables."""

from pathlib import Path

import pandas as pd
import pytest

import factorome as fo


@pytest.fixture(scope="module")
def fit():
    return fo.pca(fo.datasets.influenza()[:, :600].copy(), rank=3, resamples=0)


@pytest.mark.slow
def test_python_writes_the_same_tables_as_the_shell(shell, fit):
    fo.save(fit, "fit.h5ad")
    shell("export fit.h5ad --out shell --gene-sets blood --covariates symptoms")
    sets = fo.datasets.gene_sets("blood")
    files = fo.export(fit, "new/python", gene_sets=sets, covariates="symptoms")
    assert {"loadings", "selected_genes", "associations", "enrichment"} <= set(files)
    assert {path.name: path.read_bytes() for path in files.values()} == {
        path.name: path.read_bytes() for path in Path("shell").glob("*.csv")
    }
    scores = pd.read_csv(files["scores"], index_col=0)
    assert scores.to_numpy() == pytest.approx(fit.scores.to_numpy())


def test_nothing_is_lost_unasked(fit, tmp_path):
    (tmp_path / "enrichment.csv").write_text("mine")
    with pytest.raises(fo.InputError, match=r"already holds enrichment\.csv.*overwrite"):
        fo.export(fit, tmp_path)
    with pytest.warns(fo.FactoromeWarning, match=r"also holds enrichment\.csv"):
        fo.export(fit, tmp_path, overwrite=True)
    assert (tmp_path / "enrichment.csv").read_text() == "mine"
    with pytest.raises(fo.InputError, match="is a file"):
        fo.export(fit, tmp_path / "enrichment.csv")


def test_a_bad_option_writes_nothing(fit, tmp_path):
    with pytest.raises(fo.InputError, match="height"):
        fo.export(fit, tmp_path / "out", covariates="height")
    assert not list(tmp_path.iterdir())
