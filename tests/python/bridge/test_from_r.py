"""R objects reach Python through rpy2 and the R package's own input code."""

import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import factorome as fo
from factorome.bridge import embedded_r

COUNTS = np.arange(1, 13).reshape(3, 4)


@pytest.fixture(scope="module")
def r():
    path = os.environ.get("LD_LIBRARY_PATH")
    rinterface = embedded_r.rinterface()
    assert os.environ.get("LD_LIBRARY_PATH") == path
    rinterface.evalr(
        r"""
        counts <- matrix(1:12, 4, dimnames = list(c("NA", "b", "\u03b1", "d"), c("x", "y", "z")))
        samples <- data.frame(
            text = c("NA", NA, "\u00e9"), whole = c(1L, NA, 3L), truth = c(TRUE, NA, FALSE),
            level = factor(c("b", NA, "a"), c("b", "a")), row.names = colnames(counts)
        )
        """
    )
    return rinterface.evalr


@pytest.mark.slow
@pytest.mark.parametrize(
    "code", ["counts", "as.data.frame(counts)", "Matrix::Matrix(counts, sparse = TRUE)"]
)
def test_plain_values_and_names(r, code):
    data = fo.from_r(r(code))
    assert sparse.issparse(data.X) == ("Matrix" in code)
    np.testing.assert_array_equal(data.to_df(), COUNTS)
    assert list(data.var_names) == ["NA", "b", "\u03b1", "d"]
    assert list(data.obs_names) == ["x", "y", "z"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "code",
    [
        "SummarizedExperiment::SummarizedExperiment(list(counts), colData = samples)",
        "Biobase::ExpressionSet(counts, Biobase::AnnotatedDataFrame(samples))",
        "edgeR::DGEList(counts, samples = samples)",
        "MultiAssayExperiment::MultiAssayExperiment(list(rna = counts), samples)",
    ],
)
def test_containers_keep_missing_values_and_level_order(r, code):
    data = fo.from_r(r(code))
    np.testing.assert_array_equal(data.X, COUNTS)
    assert data.obs["text"].fillna("?").tolist() == ["NA", "?", "\u00e9"]
    assert data.obs["whole"].tolist() == [1, pd.NA, 3]
    assert data.obs["truth"].tolist() == [True, pd.NA, False]
    assert list(data.obs["level"].cat.categories) == ["b", "a"]
    assert data.obs["level"].cat.codes.tolist() == [0, -1, 1]


def test_the_result_does_not_share_memory_with_r(r):
    fo.from_r(r("counts")).X[:] = 0
    assert r("sum(counts)")[0] == COUNTS.sum()


@pytest.mark.slow
def test_a_saved_deseq_data_set_gives_its_vst_or_its_counts(r, shared_data):
    path = shared_data / "files" / "dds.rds"
    data = fo.read(path)
    dds = r(f"dds <- readRDS('{path}')")
    expected = r("SummarizedExperiment::assay(DESeq2::varianceStabilizingTransformation(dds))")
    np.testing.assert_allclose(data.X.ravel(), list(expected))
    assert data.uns["factorome_normalized"] == "DESeq2 VST"
    counts = fo.from_r(dds, assay="counts")
    assert counts.X.sum() == r("sum(DESeq2::counts(dds))")[0]
    assert "factorome_normalized" not in counts.uns


def test_a_seurat_3_file_stays_sparse(r, shared_data):
    path = shared_data / "files" / "seurat_v3_s_small3.rda"
    data = fo.read(path)
    assert sparse.issparse(data.X)
    assert data.X.sum() == pytest.approx(r(f"sum(get(load('{path}'))@assays$RNA@data@x)")[0])


def test_refusals_name_the_cause(r, tmp_path):
    with pytest.raises(fo.InputError, match="from rpy2, not a list"):
        fo.from_r([1])
    with pytest.raises(fo.InputError, match="class 'integer'"):
        fo.from_r(r("1:3"))
    two, cut = tmp_path / "two.RData", tmp_path / "cut.rds"
    r(f"save(counts, samples, file = '{two}'); saveRDS(counts, '{cut}')")
    cut.write_bytes(cut.read_bytes()[:60])
    with pytest.raises(fo.InputError, match=r"2 objects \(counts, samples\)"):
        fo.read(two)
    with pytest.raises(fo.InputError, match="not a whole file"):
        fo.read(cut)


@pytest.mark.slow
def test_a_process_that_read_an_r_file_ends_quietly(r, tmp_path):
    r(f'saveRDS(counts, "{(tmp_path / "counts.rds").as_posix()}")')
    command = [sys.executable, "-m", "factorome", "convert", "counts.rds", "--out", "out.h5ad"]
    ended = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert "Traceback" not in ended.stderr


@pytest.fixture(scope="module")
def cohort(r):
    """`many`, counts of 300 genes in 12 samples, and `sizes`, which the counts do not show."""
    r(
        """
        set.seed(1)
        means <- 2^runif(300, 2, 10)
        many <- matrix(as.integer(rnbinom(3600, mu = means, size = 1 / (0.05 + 2 / means))), 300)
        dimnames(many) <- list(paste0("g", 1:300), paste0("s", 1:12))
        sizes <- rep(c(0.5, 2), each = 6)
        """
    )
    return r


_DESEQ = "x <- DESeq2::DESeqDataSetFromMatrix(many, data.frame(n = 1:12), ~1)"
_WITH_FACTORS = {
    "deseq": f"{_DESEQ}; DESeq2::sizeFactors(x) <- sizes",
    "gene-wise": f"{_DESEQ}; DESeq2::normalizationFactors(x) <- outer(rep(1, 300), sizes) *"
    " exp(rnorm(3600, sd = 0.1))",
    "single-cell": "x <- SingleCellExperiment::SingleCellExperiment(list(counts = many));"
    " x$sizeFactor <- sizes",
    "edger": "x <- edgeR::DGEList(many, norm.factors = sizes)",
}


@pytest.mark.slow
@pytest.mark.parametrize("code", _WITH_FACTORS.values(), ids=_WITH_FACTORS)
def test_an_objects_factors_are_used_in_fitting_and_projecting(cohort, code, tmp_path):
    cohort(f"{code}; saveRDS(x, '{tmp_path / 'x.rds'}')")
    centred = fo.Preprocess(scale="center")
    fit = fo.pca(fo.read(tmp_path / "x.rds"), rank=2, resamples=0, preprocess=centred)
    assert abs(np.corrcoef(fit.scores["F1"], np.repeat([0, 1], 6))[0, 1]) > 0.99
    fo.save(fit, tmp_path / "fit.h5ad")
    for part in ("x", "x[, 1:4]", "x[, 12]"):
        scores = fo.project(fo.load(tmp_path / "fit.h5ad"), fo.from_r(cohort(part)))
        np.testing.assert_allclose(scores, fit.scores.loc[scores.index], atol=1e-4)


@pytest.mark.slow
def test_a_vst_that_was_changed_afterwards_is_taken_as_it_is(cohort):
    data = fo.from_r(cohort(f"{_DESEQ}; x"))
    data.X = data.X - data.X.mean(axis=0)
    fit = fo.pca(data, rank=2, resamples=0)
    np.testing.assert_allclose(fo.project(fit, data), fit.scores, atol=1e-8)


@pytest.mark.slow
def test_a_fit_of_one_assay_does_not_score_another(cohort):
    x = cohort("SummarizedExperiment::SummarizedExperiment(list(counts = many, tpm = many * 0.3))")
    fit = fo.pca(fo.from_r(x, assay="tpm"), rank=2, resamples=0)
    np.testing.assert_allclose(fo.project(fit, fo.from_r(x, assay="tpm")), fit.scores, atol=1e-8)
    with pytest.raises(fo.InputError, match="made from the assay 'tpm'"):
        fo.project(fit, fo.from_r(x))


@pytest.mark.slow
def test_seurat_objects_give_the_active_assays_counts(cohort):
    cohort(
        """
        x <- SeuratObject::CreateSeuratObject(many)
        x[["ADT"]] <- SeuratObject::CreateAssayObject(`rownames<-`(many[1:5, ], letters[1:5]))
        SeuratObject::DefaultAssay(x) <- "ADT"
        """
    )
    for code in ("x", "Seurat::as.SingleCellExperiment(x)"):
        data = fo.from_r(cohort(code))
        assert list(data.var_names) == list("abcde")
        assert "factorome_normalized" not in data.uns


@pytest.mark.slow
@pytest.mark.parametrize(
    ("slot", "taken"),
    [("log1p(many)", "logcounts"), ("many", "counts"), ("many / 3", "counts")],
)
def test_logcounts_are_taken_only_if_they_are_logs(cohort, slot, taken):
    assays = f"list(counts = many, logcounts = Matrix::Matrix({slot}, sparse = TRUE))"
    data = fo.from_r(cohort(f"SummarizedExperiment::SummarizedExperiment({assays})"))
    assert data.uns["factorome_assay"] == taken
    assert ("factorome_normalized" in data.uns) == (taken == "logcounts")


@pytest.mark.slow
def test_a_seurat_object_gives_its_counts_until_it_is_normalised(cohort):
    cohort("object <- SeuratObject::CreateSeuratObject(Matrix::Matrix(many, sparse = TRUE))")
    counts = np.array(cohort("many").memoryview()).T
    np.testing.assert_array_equal(fo.from_r(cohort("object")).X.toarray(), counts)
    logged = fo.from_r(cohort("Seurat::NormalizeData(object, verbose = FALSE)"))
    expected = np.log1p(counts / counts.sum(axis=1, keepdims=True) * 1e4)
    np.testing.assert_allclose(logged.X.toarray(), expected)
    assert logged.uns["factorome_normalized"] == "Seurat normalised data"
