quickFit <- function(x, ...) {
    suppressMessages(calculatePCAFE(x, rank = 3, resamples = 0, seed = 0, ...))
}

scored <- function(fit, x, ...) {
    expect_no_warning(scores <- suppressMessages(predict(fit, x, ...)))
    structure(scores, coverage = NULL)
}

# The fitted object, any part of it and one sample alone score as in the fit.
expectOwnScores <- function(x, ..., tolerance = 1e-6) {
    fit <- quickFit(x, ...)
    for (part in list(seq_len(ncol(x)), 1:4, c(1, 12), 5)) {
        expect_equal(
            scored(fit, x[, part]), sampleFactors(fit)[part, , drop = FALSE],
            tolerance = tolerance
        )
    }
    invisible(fit)
}

# The largest difference, in SDs of the fit's first factor.
distance <- function(fit, a, b) max(abs(a - b)) / sd(sampleFactors(fit)[, 1])

asDESeq <- function(counts, sizes = NULL) {
    storage.mode(counts) <- "integer"
    table <- data.frame(row.names = colnames(counts), n = seq_len(ncol(counts)))
    dds <- DESeq2::DESeqDataSetFromMatrix(counts, table, ~1)
    if (!is.null(sizes)) DESeq2::sizeFactors(dds) <- sizes
    dds
}

asSingleCell <- function(counts, sizes) {
    x <- SingleCellExperiment::SingleCellExperiment(list(counts = counts))
    SingleCellExperiment::sizeFactors(x) <- sizes
    x
}

asEdgeR <- function(counts, sizes) {
    factors <- sizes / colSums(counts)
    edgeR::DGEList(counts, norm.factors = factors / exp(mean(log(factors))))
}

containers <- list(asDESeq, asSingleCell, asEdgeR)
counts <- withr::with_seed(1, {
    means <- 2^runif(400, 2, 10)
    matrix(
        rnbinom(400 * 16, mu = means, size = 1 / (0.05 + 2 / means)), 400,
        dimnames = list(paste0("g", 1:400), paste0("s", 1:16))
    )
})
# As spike-ins would show it: every gene differs fourfold between two halves.
spiked <- rep(c(0.5, 2), each = 8)

test_that("a fit's assay is read again by predict and for the heatmap", {
    other <- counts[, 16:1]
    colnames(other) <- colnames(counts)
    assays <- list(counts = counts, logcounts = log1p(counts), other = other)
    seurat <- SeuratObject::CreateSeuratObject(counts)
    seurat[["other"]] <- SeuratObject::CreateAssayObject(other)
    eset <- Biobase::ExpressionSet(
        Biobase::assayDataNew(exprs = counts, other = other)
    )
    x <- SingleCellExperiment::SingleCellExperiment(assays)
    for (object in list(seurat, eset, x)) {
        fit <- quickFit(object, assay.type = "other")
        expect_equal(scored(fit, object), sampleFactors(fit))
        expect_identical(.fittedData(fit, object, NULL)$assay, "other")
    }
    drawn <- function(...) {
        ggplot2::layer_data(plotFactorHeatmap(fit, ..., factors = "F1"))$fill
    }
    expect_identical(drawn(x), drawn(other))
    expect_equal(scored(fit, other), sampleFactors(fit))
    expect_equal(scored(fit, x, assay.type = "counts"), scored(fit, counts))
    SummarizedExperiment::assay(x, "other") <- NULL
    expectRefusal(predict(fit, x), "'other'.*assay.type: counts, logcounts")
    SingleCellExperiment::logcounts(x) <- NULL
    expectRefusal(predict(fit, x), "'other'.*assay.type: counts")

    unnamed <- SummarizedExperiment::SummarizedExperiment(list(counts, other))
    fit <- quickFit(unnamed, assay.type = 2)
    expect_equal(scored(fit, unnamed), sampleFactors(fit))
})

test_that("each view's assay is read again", {
    view <- function(rows) {
        SummarizedExperiment::SummarizedExperiment(
            list(counts = counts[rows, ], other = sqrt(counts[rows, ]))
        )
    }
    views <- list(a = view(1:200), b = view(201:400))
    fit <- calculateMultiomics(views,
        rank = 2, resamples = 0, assay.type = c(b = "other")
    )
    read <- .fittedData(fit, views, NULL)
    expect_identical(c(read$a$assay, read$b$assay), c("counts", "other"))
    expect_identical(.fittedData(fit, views$b, NULL, "b")$assay, "other")
})

test_that("an object's size factors are used in fitting and in predict", {
    for (container in containers) {
        fit <- expectOwnScores(container(counts, spiked),
            preprocess = preprocessParam(scale = "center")
        )
        expect_gt(abs(cor(sampleFactors(fit)[, 1], spiked)), 0.99)
        expect_equal(scored(fit, counts), sampleFactors(fit), tolerance = 1e-6)
    }
})

test_that("edgeR's library sizes count only if they say more than the counts", {
    sizes <- function(x) received(x)$factorome_size_factor
    fresh <- edgeR::DGEList(counts)
    expect_null(sizes(fresh))
    expect_null(sizes(fresh[-(1:5), ]))
    own <- unname(colSums(counts) * spiked)
    expect_equal(sizes(edgeR::DGEList(counts, lib.size = own)), own)
})

test_that("samples held out from the fitted object keep their factors", {
    for (container in containers) {
        x <- container(counts, spiked)
        fit <- quickFit(x[, 3:14])
        together <- scored(fit, x)
        expect_equal(scored(fit, x[, 1:2]), together[1:2, ])
        expect_equal(scored(fit, x[, 16])[1, ], together[16, ])
    }
})

test_that("factors estimated in a deeper cohort are put on the fit's scale", {
    estimated <- function(x) DESeq2::estimateSizeFactorsForMatrix(x)
    deeper <- 4L * counts[, 9:16]
    colnames(deeper) <- colnames(counts)[1:8]
    for (container in containers) {
        old <- container(counts[, 1:8], estimated(counts[, 1:8]))
        fit <- quickFit(old)
        new <- container(deeper, estimated(deeper))
        expected <- unname(scored(fit, counts[, 9:16]))
        expect_lt(distance(fit, scored(fit, new), expected), 0.05)
        expect_lt(distance(fit, scored(fit, new[, 2]), expected[2, ]), 0.05)
    }
})

test_that("spike-in factors of a separate object are alike on average", {
    for (container in list(asDESeq, asSingleCell)) {
        fit <- quickFit(container(counts, spiked))
        expect_warning(
            scores <- predict(fit, container(4L * counts, spiked)),
            "separate objects"
        )
        expect_lt(distance(fit, scores, sampleFactors(fit)), 1e-4)
        expect_warning(predict(fit, 4L * counts), "These samples have none")
    }
})

test_that("a VST is repeated whatever its trend and its factors", {
    expectOwnScores(asDESeq(counts))
    holes <- counts
    holes[cbind(1:400, rep(1:16, 25))] <- 0
    expectOwnScores(asDESeq(holes))
    twins <- `rownames<-`(counts, paste0("g", c(1:390, 1:10)))
    expectOwnScores(suppressWarnings(asDESeq(twins, spiked)))

    # Dispersions that rise with the mean defeat the parametric trend.
    means <- rowMeans(counts)
    rising <- counts
    withr::local_seed(1)
    rising[] <- rnbinom(6400, mu = means, size = 3e3 / means)
    local <- asDESeq(rising, spiked)
    expect_message(received(local), "local regression")
    expectOwnScores(local, tolerance = 1e-5)
})

test_that("gene-wise factors are used", {
    factors <- withr::with_seed(2, exp(matrix(rnorm(6400, sd = 0.4), 400)))
    dimnames(factors) <- dimnames(counts)
    dds <- asDESeq(counts)
    DESeq2::normalizationFactors(dds) <- factors
    expectOwnScores(dds)
    fit <- expectOwnScores(dds, assay.type = "counts")
    offset <- edgeR::scaleOffset(edgeR::DGEList(counts), log(factors))
    expect_gt(abs(cor(
        sampleFactors(expectOwnScores(offset))[, 1], sampleFactors(fit)[, 1]
    )), 0.99)

    # From tximport: each object centres the lengths on its own samples.
    imported <- asDESeq(counts)
    SummarizedExperiment::assay(imported, "avgTxLength") <- 1000 * factors
    expectOwnScores(imported, tolerance = 0.05)
    expectOwnScores(DESeq2::estimateSizeFactors(imported, quiet = TRUE))
})

test_that("cells' size factors do not pass to their sums", {
    x <- asSingleCell(counts, rep(1, 16))
    x$donor <- gl(4, 4)
    sums <- aggregateSamples(x, "donor", min_cells = 1)
    expect_null(sums$factorome_size_factor)
})
