# The first release kept these fits with saveRDS(). Never write them again.
released <- readRDS(test_path("format1", "fits.rds"))

for (method in names(released)) {
    test_that(paste("a fit of", method, "that the release kept still works"), {
        fit <- released[[method]]
        expect_true(validObject(fit))
        expect_identical(fitInfo(fit)$method, method)
        expect_true(any(selectGenes(fit, sigma = "sd")$selected))
        tested <- associateFactors(fit, "time")
        expect_identical(tested$factor, colnames(sampleFactors(fit)))
        path <- saveFactorization(fit, withr::local_tempfile(fileext = ".h5ad"))
        again <- readFactorization(path)
        expect_identical(featureLoadings(again), featureLoadings(fit))
        expect_identical(sampleFactors(again), sampleFactors(fit))
        expect_identical(
            identical(again@scores, fit@scores), method != "sparse_cp"
        )
    })
}
