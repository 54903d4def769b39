counts <- simulateData(
    n_genes = 400, n_species = 1, n_colonies = 12, n_shared = 2, n_specific = 0,
    effect = 3, absent = 0, seed = 0
)
first <- as.integer(counts$colony) <= 6
fit <- calculateProgrammes(counts[, first], c("colony", "time"), seed = 0)

test_that("a transferred fit has the projected scores and the same genes", {
    there <- transferFactors(fit, counts[, !first])
    expect_equal(
        sampleFactors(there), predict(fit, counts[, !first]),
        ignore_attr = "coverage"
    )
    expect_identical(selectGenes(there), selectGenes(fit))
    expect_lt(min(associateFactors(there, "time")$padj), 0.01)
    byMarkers <- predict(fit, counts[, !first], markers = 10)
    expect_true(all(diag(cor(byMarkers, sampleFactors(there))) > 0.9))
})

test_that("planted programmes are preserved, and random genes are not", {
    held <- testPreservation(fit, counts[, !first], seed = 0)
    expect_identical(held$preserved, c(TRUE, TRUE))
    expect_s3_class(plotPreservation(held), "ggplot")
    truth <- as.matrix(S4Vectors::metadata(counts)$true_loadings)
    modules <- list(
        planted = rownames(counts)[truth[, 1] > 0],
        random = rownames(counts)[rowSums(truth != 0) == 0][1:20]
    )
    expect_identical(
        testPreservation(modules, counts)$preserved, c(TRUE, FALSE)
    )
    path <- withr::local_tempfile(fileext = ".html")
    page <- readLines(writeReport(fit, path, preservation = held))
    expect_true(any(grepl("2 of 2", page, fixed = TRUE)))
})

test_that("sparse CP's scores are each sample's own, and fitted() the model", {
    cp <- calculateSparseCP(counts, c("colony", "time"),
        rank = 2, sparsity = 1, resamples = 0, seed = 0
    )
    expect_equal(sampleFactors(cp), predict(cp, counts),
        ignore_attr = "coverage", tolerance = 1e-5
    )
    model <- fitted(cp)
    expect_identical(
        dimnames(model), list(rownames(featureLoadings(cp)), colnames(counts))
    )
    standardised <- model + residuals(cp, counts)
    expect_equal(unname(apply(standardised, 1, sd)), rep(1, nrow(model)))
    expectRefusal(residuals(cp), "does not hold its data")
})
