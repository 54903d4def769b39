"""Each gene's effect, against planted fold changes and DESeq2's."""

import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

import factorome as fo
from factorome.analysis.selection.effects import score_gaps
from problems.large_programmes import METHODS, fit_by, rising
from problems.svd import counts_of


def two_groups(counts):
    rng = np.random.default_rng(0)
    return rising(0.1, rng, counts=counts, genes=600, subjects=12, times=2, copies=2)


def effect_ratios(fit, adata):
    """Effect over planted fold change, for the selected genes of the first factor that has any."""
    table = fo.select_genes(fit).query("selected")
    factor = table["factor"].iloc[0]
    table = table[(table["factor"] == factor) & table["gene"].isin(adata.var_names[:60])]
    direction = np.sign(np.corrcoef(fit.scores[factor], fit.samples["time"].astype(float))[0, 1])
    return direction * table["effect"] / adata.var["rise"][table["gene"]].to_numpy()


@pytest.mark.parametrize("method", [*METHODS, pytest.param("sparse_cp", marks=pytest.mark.slow)])
@pytest.mark.parametrize("counts", [False, True])
def test_the_effect_is_the_planted_log2_fold_change(method, counts):
    one, other = two_groups(counts)
    if method == "sparse_cp":
        fit = fo.sparse_cp(one, ["subject", "time"], rank=1)
    else:
        fit = fit_by(method, one, other)
    ratios = effect_ratios(fit, one)
    assert len(ratios) >= 50
    assert ratios.median() == pytest.approx(1, abs=0.08)
    assert ratios.std() < 0.15


def test_each_preprocessing_is_undone_or_has_no_unit():
    adata = two_groups(counts=True)[0]
    for options in ({"scale": "genes"}, {"normalize": "vst"}):
        fit = fo.pca(adata, preprocess=fo.Preprocess(**options))
        assert effect_ratios(fit, adata).median() == pytest.approx(1, abs=0.15)
    for preprocess in (fo.Preprocess(normalize="pearson"), None):
        assert fo.select_genes(fo.pca(adata, preprocess=preprocess), "F2")["effect"].isna().all()


def test_scanpys_natural_logs_are_converted():
    adata = two_groups(counts=False)[0]
    adata.X *= np.log(2)
    adata.uns["log1p"] = {"base": None}
    assert effect_ratios(fo.pca(adata), adata).median() == pytest.approx(1, abs=0.08)


def test_high_and_low_are_the_groups_whatever_their_sizes():
    scores = np.random.default_rng(0).normal(0, 0.01, (100, 3))
    scores[:3, 0] += 2
    scores[:50, 1] -= 5
    scores[:, 2] = 1
    np.testing.assert_allclose(score_gaps(scores), [2, 5, 0], atol=0.02)


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("Rscript"), reason="R is not installed")
def test_the_effects_of_stress_in_yeast_are_deseq2s(shared_data, tmp_path):
    adata = counts_of(shared_data / "fission")
    adata = adata[adata.obs["minute"].isin([0, 30]), ::3]
    adata.to_df().T.astype(int).to_csv(tmp_path / "counts.csv")
    code = f"""x <- as.matrix(read.csv("counts.csv", row.names = 1))
        time <- factor(c({",".join(map(str, adata.obs["minute"]))}))
        x <- DESeq2::DESeqDataSetFromMatrix(x, data.frame(time), ~time)
        write.csv(DESeq2::results(DESeq2::DESeq(x, quiet = TRUE)), "results.csv")"""
    subprocess.run(["Rscript", "-e", code], cwd=tmp_path, check=True, capture_output=True)
    ours = fo.select_genes(fo.pca(adata), "F2").query("selected").set_index("gene")["effect"]
    # The logarithm of a count plus one damps the fold changes of low counts.
    ours = ours[adata.to_df().groupby(adata.obs["minute"]).mean().min()[ours.index] >= 10]
    theirs = pd.read_csv(tmp_path / "results.csv", index_col=0).loc[ours.index]
    assert len(ours) > 40
    assert (theirs["padj"] < 0.01).mean() > 0.95
    assert ours.corr(theirs["log2FoldChange"]) > 0.99
    assert (ours / theirs["log2FoldChange"]).median() == pytest.approx(1, abs=0.05)
