"""``select_genes(by=)`` takes its factors from the same tests as ``associate``."""

import subprocess

import numpy as np
import pandas as pd
import pytest
from anndata import AnnData

import factorome as fo
from problems.association import cells


def test_adjusting_keeps_an_uneven_batch_out():
    rng = np.random.default_rng(0)
    ill = np.arange(120) < 60
    batch = np.where(np.arange(120) % 4 == 0, ~ill, ill)
    values = rng.normal(8, size=(120, 600))
    values[:, 20:60] += 6 * batch[:, None]
    data = AnnData(values, obs=pd.DataFrame({"ill": ill, "batch": batch}).rename(index=str))
    fit = fo.pca(data, rank=4, resamples=19, preprocess=fo.Preprocess(scale="center"))
    assert fo.select_genes(fit, by="ill")["selected"].sum() >= 40
    assert fo.select_genes(fit, by="ill", adjust="batch").empty
    with pytest.raises(fo.InputError, match="belong to the test of `by`"):
        fo.select_genes(fit, adjust="batch")


def test_each_view_is_tested_on_its_own_mice():
    rng = np.random.default_rng(0)
    views = {}
    for name in ("a", "b"):
        samples, activity = cells(rng, each=(60, 60), rank=1, spread=2)
        values = rng.normal(8, size=(len(samples), 200))
        values[:, :10] += activity
        views[name] = AnnData(values, obs=samples.rename(index=lambda i, name=name: f"{name}{i}"))
    fit = fo.cross_svd(views, rank=2, resamples=0, preprocess=fo.Preprocess(scale="center"))
    assert fo.select_genes(fit, by="disease", unit="samples")["selected"].any()
    assert fo.select_genes(fit, by="disease").empty


@pytest.mark.slow
def test_bladder_cancer_genes_are_richer_in_limmas_once_the_batch_is_adjusted_for(tmp_path):
    script = (
        "data(bladderdata, package = 'bladderbatch'); s <- Biobase::pData(bladderEset);"
        "x <- Biobase::exprs(bladderEset); write.csv(s, 'samples.csv'); writeBin(c(x), 'values');"
        "model <- limma::eBayes(limma::lmFit(x, model.matrix(~ cancer + factor(batch), s)));"
        "writeBin(limma::topTable(model, 2:3, n = Inf, sort.by = 'none')$adj.P.Val, 'padj')"
    )
    subprocess.run(["Rscript", "-e", script], cwd=tmp_path, check=True, capture_output=True)
    samples = pd.read_csv(tmp_path / "samples.csv", index_col=0)
    fit = fo.pca(AnnData(np.fromfile(tmp_path / "values").reshape(57, -1), samples), resamples=19)
    changed = np.fromfile(tmp_path / "padj") < 0.05
    genes = fo.select_genes(fit, by="cancer", adjust="batch").query("selected")["gene"]
    assert len(genes) > 100
    assert changed[genes.astype(int)].mean() > changed.mean() + 0.1
