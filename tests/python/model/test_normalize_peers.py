"""Our transforms of counts beside DESeq2's and sctransform's, run in R."""

import subprocess

import anndata as ad
import numpy as np
import pandas as pd
import pytest
from scipy.io import mmread

import factorome as fo
from factorome.model.expression import as_expression
from factorome.preprocess.prepare import prepare

VST = """
counts <- as.matrix(read.csv(file.path(folder, "counts.csv.gz"), row.names = 1))
values <- DESeq2::vst(counts)
"""
RESIDUALS = """
counts <- as(Matrix::readMM(file.path(folder, "matrix.mtx.gz")), "CsparseMatrix")
dimnames(counts) <- list(paste0("g", seq_len(nrow(counts))), seq_len(ncol(counts)))
set.seed(1)
values <- sctransform::vst(counts, verbosity = 0)$y[names(which(Matrix::rowMeans(counts) > 0.1)), ]
"""


def from_r(code, folder, tmp_path):
    script = (
        "folder <- commandArgs(TRUE)[1]; out <- commandArgs(TRUE)[2]\n"
        f"{code}\n"
        'writeLines(rownames(values), file.path(out, "genes"))\n'
        'writeBin(as.vector(values), file.path(out, "values"))\n'
    )
    (tmp_path / "peer.R").write_text(script)
    subprocess.run(["Rscript", tmp_path / "peer.R", folder, tmp_path], check=True)
    genes = (tmp_path / "genes").read_text().splitlines()
    return pd.DataFrame(np.fromfile(tmp_path / "values").reshape(-1, len(genes)), columns=genes)


def ours(data, method, **options):
    recipe = fo.Preprocess(normalize=method, scale=None)
    result = prepare(as_expression(data, **options), recipe, scale=None)
    return pd.DataFrame(result.matrix.to_dense(), columns=result.genes.index)


def correlation(a, b):
    return np.corrcoef(a.to_numpy().ravel(), b[a.columns].to_numpy().ravel())[0, 1]


@pytest.mark.slow
def test_vst_follows_deseq2(shared_data, tmp_path):
    theirs = from_r(VST, shared_data / "fission", tmp_path)
    values = ours(pd.read_csv(shared_data / "fission/counts.csv.gz", index_col=0).T, "vst")
    print(correlation(values, theirs), correlation(values - values.mean(), theirs - theirs.mean()))
    assert correlation(values, theirs) >= 0.999
    assert correlation(values - values.mean(), theirs - theirs.mean()) >= 0.999
    assert abs((values - theirs[values.columns]).to_numpy().mean()) < 0.1


@pytest.mark.slow
def test_pearson_residuals_follow_sctransform(shared_data, tmp_path):
    theirs = from_r(RESIDUALS, shared_data / "pbmc3k", tmp_path)
    data = ad.AnnData(mmread(shared_data / "pbmc3k/matrix.mtx.gz", spmatrix=False).T.tocsr())
    data.var_names = [f"g{i + 1}" for i in range(data.n_vars)]
    values = ours(data, "pearson", mask_var=data.var_names.isin(theirs.columns))
    assert values.shape == theirs.shape
    print(correlation(values, theirs), values.corrwith(theirs).median())
    assert correlation(values, theirs) >= 0.98
    assert values.corrwith(theirs).median() >= 0.98
