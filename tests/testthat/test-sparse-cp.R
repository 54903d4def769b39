x <- simulateData(
    n_genes = 300, n_species = 1, n_colonies = 20, n_specific = 0,
    programme_size = 0.15, seed = 1
)
modes <- c("colony", "time")
quickFit <- function(x, ...) {
    calculateSparseCP(x, ..., rank = 3, sparsity = 2, resamples = 6)
}
fit <- quickFit(x, modes, seed = 7)

test_that("a fit recovers the planted programmes", {
    truth <- S4Vectors::metadata(x)$true_loadings
    loadings <- featureLoadings(fit)
    match <- abs(cor(loadings, truth[rownames(loadings), ]))
    expect_gt(min(apply(match, 2, max)), 0.85)
    expect_identical(rownames(modeFactors(fit, "time")), as.character(1:4))
    genes <- selectGenes(fit, "F1")
    expect_s4_class(genes, "DataFrame")
    planted <- rownames(truth)[truth[[which.max(match[1, ])]] != 0]
    expect_gt(mean(planted %in% genes$gene[genes$selected]), 0.7)
})

test_that("R and Python give the same numbers, and read each other's files", {
    folder <- withr::local_tempdir()
    withr::local_dir(folder)
    write.csv(valuesOf(x), "counts.csv")
    write.csv(SummarizedExperiment::colData(x), "samples.csv")
    saveFactorization(fit, "from_r.h5ad")
    runPython(c(
        "import numpy as np, factorome as fo",
        "data = fo.read('counts.csv', samples='samples.csv')",
        "fit = fo.sparse_cp(data, ['colony', 'time'], rank=3, sparsity=2,",
        "                   resamples=6, rng=7)",
        "other = fo.load('from_r.h5ad')",
        "assert np.abs(fit.loadings - other.loadings).max().max() < 1e-10",
        "assert list(other.modes['time'].index) == [1, 2, 3, 4]",
        "assert other.info['preprocess']['layer'] == 'counts'",
        "recorded = {**other.info['preprocess'], 'layer': None}",
        "assert {**other.info, 'preprocess': recorded} == fit.info",
        "fo.save(fit, 'from_python.h5ad')",
        "data.obs['time'] = data.obs['time'].astype('category')",
        "fit = fo.sparse_cp(data, ['colony', 'time'], rank=2, sparsity=2)",
        "fo.save(fit, 'categories.h5ad')"
    ))
    categories <- readFactorization("categories.h5ad")
    expect_identical(echo(categories), categories)
    expect_lt(min(associateFactors(categories, "time")$pvalue), 1e-3)
    other <- readFactorization("from_python.h5ad")
    expect_lt(max(abs(featureLoadings(other) - featureLoadings(fit))), 1e-10)
    expect_lt(max(abs(sampleFactors(other) - sampleFactors(fit))), 1e-10)
    expect_identical(readFactorization("from_r.h5ad"), fit)
})

test_that("set.seed makes a run repeatable", {
    fits <- lapply(c(1, 1, 2), function(seed) {
        withr::with_seed(seed, quickFit(x, modes))
    })
    expect_identical(fits[[1]], fits[[2]])
    expect_false(fitInfo(fits[[1]])$seed == fitInfo(fits[[3]])$seed)
    expectRefusal(quickFit(x, modes, seed = 1.5), "whole number")
})

test_that("a saved fit opens in a new R process without Python", {
    path <- withr::local_tempfile()
    saveRDS(fit, path)
    seen <- inNewSession(values = list(path = path), {
        fit <- readRDS(path)
        list(
            text = utils::capture.output(fit),
            parts = list(
                featureLoadings(fit), sampleFactors(fit), modeFactors(fit),
                factorData(fit), geneData(fit), sampleData(fit), fitTables(fit),
                fitInfo(fit)
            ),
            python = reticulate::py_available(initialize = FALSE)
        )
    })
    expect_match(seen$text[1], "Sparse CP: 3 factors")
    expect_identical(seen$parts[[1]], featureLoadings(fit))
    expect_false(seen$python)
})

test_that("the class refuses parts that do not belong together", {
    expect_identical(echo(fit), fit)
    fit@loadings <- fit@loadings[-1, ]
    expect_error(validObject(fit), "gene table")
    expectRefusal(modeFactors(fit, "hour"), "Its modes: colony, time")
    expectRefusal(selectGenes(x), "A fit is needed")
})

test_that("subset.row keeps the size factors of all genes", {
    some <- rownames(x)[1:100]
    scores <- function(x, ...) quickFit(x, modes, ..., seed = 1)@scores
    byName <- scores(x, subset.row = some)
    expect_identical(scores(x, subset.row = -(101:300)), byName)
    expect_identical(scores(x, subset.row = rownames(x) %in% some), byName)
    expect_false(isTRUE(all.equal(scores(x[some, ]), byName)))
    expectRefusal(scores(x, subset.row = "TP53"), "not in the data: TP53")
    expectRefusal(scores(x, subset.row = c(TRUE, FALSE)), "each of the 300")
})

test_that("an array's dimensions are its modes", {
    tensor <- outer(outer(sin(1:40), c(a = 1, b = 2, c = 4)), c(y = 3, x = 1))
    names(dimnames(tensor)) <- c("gene", "donor", "site")
    fit <- calculateSparseCP(tensor,
        rank = 1, sparsity = 0, resamples = 0, preprocess = NULL
    )
    site <- modeFactors(fit, "site")[, 1]
    expect_equal(site / site[2], c(y = 3, x = 1), tolerance = 1e-4)
})

test_that("a search gives a Tuning, and resumes from its checkpoint", {
    path <- file.path(withr::local_tempdir(), "search")
    tune <- function(...) {
        tuneSparseCP(x, modes, ranks = 1:5, splits = 4, checkpoint = path, ...)
    }
    tuning <- tune()
    expect_identical(tuning$rank, 3L)
    expect_s4_class(tuning$table, "DataFrame")
    expect_output(print(tuning), "rank 3")
    expect_true(file.exists(path))
    expect_identical(tune(), tuning)
    expectRefusal(tune(seed = 2), "checkpoint")
})

test_that("noise gives a fit with no factors, which still works", {
    noise <- withr::with_seed(1, array(rnorm(200 * 12 * 4), c(200, 12, 4)))
    fit <- suppressWarnings(calculateSparseCP(noise, seed = 1))
    expect_identical(dim(featureLoadings(fit)), c(200L, 0L))
    expect_output(show(fit), "0 factors")
    expect_identical(nrow(selectGenes(fit)), 0L)
    path <- saveFactorization(fit, withr::local_tempfile(fileext = ".h5ad"))
    expect_identical(readFactorization(path), fit)
})

test_that("the yeast time course is tuned from DESeq2 and from sctransform", {
    read <- function(name) read.csv(sharedData("fission", name), row.names = 1)
    counts <- as.matrix(read("counts.csv.gz"))[1:1500, ]
    samples <- read("samples.csv")
    dds <- DESeq2::DESeqDataSetFromMatrix(counts, samples, ~1)
    residuals <- suppressWarnings(sctransform::vst(counts, verbosity = 0))
    modes <- c("strain", "minute")
    fits <- list(
        "DESeq2 VST" = calculateSparseCP(dds, modes, seed = 0),
        "sctransform residuals" =
            calculateSparseCP(residuals, modes, samples = samples, seed = 0)
    )
    for (source in names(fits)) {
        fit <- fits[[source]]
        expect_identical(fitInfo(fit)$preprocess$source, source)
        expect_null(fitInfo(fit)$preprocess$normalize)
        expect_identical(sum(fitTables(fit, "tuning")$chosen), 2L)
        expect_lt(min(associateFactors(fit, "minute")$padj), 1e-6)
    }
})
