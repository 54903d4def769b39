test_that("translateGenes takes text, factors and numbers", {
    mouse <- c("Trp53", NA, "Oas1a", "Car2")
    found <- translateGenes(factor(mouse), organism = "human")
    expect_identical(found$translation, c("TP53", NA, NA, "CA2"))
    expect_identical(found$status[3], "ambiguous")
    expect_identical(translateGenes(c(a = 7157))$translation, "TP53")
    expect_identical(translateGenes("TP53")$candidates, NA_character_)
    expect_error(translateGenes(matrix("TP53")), "vector of gene names")
    expect_error(translateGenes("TP53", to = "probe"), "ensembl")
})

test_that("a fit of Ensembl IDs prints symbols, and takes data by symbol", {
    x <- SummarizedExperiment::assay(influenzaData())[1:200, 1:30]
    ids <- translateGenes(rownames(x), to = "ensembl")$translation
    x <- x[!is.na(ids), ]
    byId <- `rownames<-`(x, ids[!is.na(ids)])
    fit <- calculatePCAFE(byId, rank = 2, resamples = 0)
    expect_false(any(grepl("ENSG", capture.output(fit))))
    expect_warning(scores <- predict(fit, x), "Translated the names of")
    expect_equal(scores, predict(fit, byId))
})

test_that("human and mouse are joined without a table", {
    human <- matrix(1:4, 2, dimnames = list(c("TP53", "MYC"), c("h1", "h2")))
    mouse <- matrix(5:8, 2, dimnames = list(c("Myc", "Trp53"), c("m1", "m2")))
    expect_warning(
        joined <- joinOrthologs(list(human = human, mouse = mouse)),
        "Trp53 for TP53"
    )
    expect_equal(SummarizedExperiment::assay(joined)["TP53", "m1"], 6)
})
