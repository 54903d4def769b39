# Every method goes through every verb, plot and the report, or is refused in
# plain words.

simulated <- function(programmes) {
    simulateData(
        n_genes = 600, n_species = 2, n_colonies = 6, n_shared = programmes,
        n_specific = 0, programme_size = 0.04, effect = 4, species_offset = 0,
        absent = 0, seed = 0
    )
}
counts <- simulated(2)
truth <- as.matrix(S4Vectors::metadata(counts)$true_loadings)
sets <- c(
    apply(cbind(truth, -truth) > 0, 2, function(x) rownames(counts)[x],
        simplify = FALSE
    ),
    split(rownames(counts), paste("decoy", 1:15))
)
names(sets) <- make.unique(names(sets))
modes <- c("colony", "time")

tuned <- function(x) {
    calculateSparseCP(x, modes,
        preprocess = preprocessParam(within = "species"), starts = 2,
        resamples = 6, seed = 0
    )
}
inputs <- list(
    sparseCP = counts, noise = simulated(0), plier = counts, pca = counts,
    hosvd = counts, programmes = counts,
    crossSVD = list(
        sp1 = counts[, counts$species == "sp1"],
        sp2 = counts[, counts$species == "sp2"]
    ),
    multiomics = list(
        rna = counts[c(TRUE, FALSE), ], protein = counts[c(FALSE, TRUE), ]
    )
)
fitters <- list(
    programmes = function(x) calculateProgrammes(x, modes, seed = 0),
    sparseCP = tuned,
    noise = function(x) suppressWarnings(tuned(x), "factorome_warning"),
    plier = function(x) calculatePLIER(x, sets, rank = 3, seed = 0),
    pca = function(x) calculatePCAFE(x, rank = 3, seed = 0),
    hosvd = function(x) calculateHOSVD(x, modes, rank = 3, seed = 0),
    crossSVD = function(x) calculateCrossSVD(x, rank = 3, seed = 0),
    multiomics = function(x) calculateMultiomics(x, rank = 2, seed = 0)
)

# Each plot's further arguments; then, if it is not for all, the methods that it
# is for and what the others are told.
plotsOf <- function(fit, data, unit) {
    chiSquared <- c("pca", "hosvd", "crossSVD", "multiomics")
    resampled <- c("programmes", "sparseCP")
    list(
        plotFactor = list(list()),
        plotFactorScores = list(list()),
        plotFactorCourses = list(list()),
        plotFactorScatter = list(list()),
        plotTopGenes = list(
            list(), setdiff(names(fitters), "multiomics"), "no fold changes"
        ),
        plotFactorHeatmap = list(list(data)),
        plotFactorUMAP = list(list(sampleFactors(fit))),
        plotVariance = list(list()),
        plotEnrichmentHeatmap = list(list(sets)),
        plotTopTerms = list(list(sets)),
        plotAssociations = list(list(unit = unit)),
        plotMatches = list(list(fit)),
        plotStability = list(list(), resampled, "no stability"),
        plotShares = list(list(), resampled, "no table of shares"),
        plotTuning = list(list(), "sparseCP", "not tuned"),
        plotPathways = list(list(), "plier", "not guided by gene sets"),
        plotPValues = list(list(), chiSquared, "chi-squared rule"),
        plotGeneEmbedding = list(list(), chiSquared, "chi-squared rule")
    )
}

expectVerbs <- function(fit, data, unit, method) {
    rank <- nrow(factorData(fit))
    several <- is.list(data)
    expect_identical(rank == 0L, method == "noise")
    expect_output(show(fit), fitInfo(fit)$title, fixed = TRUE)

    genes <- selectGenes(fit)
    chosen <- unique(genes$gene[genes$selected])
    planted <- rownames(counts)[rowSums(truth != 0) > 0]
    expect_identical(length(chosen) > 0L, rank > 0L)
    expect_gte(sum(chosen %in% planted), 0.7 * length(chosen))

    tests <- associateFactors(fit, "time", unit = unit)
    expect_identical(nrow(tests), rank)
    expect_identical(any(tests$padj < 0.05), rank > 0L)

    terms <- enrichFactors(fit, sets)
    best <- terms$gene_set[which.min(terms$pvalue)]
    expect_identical(startsWith(best, "P"), rep(TRUE, rank > 0L))

    pairs <- matchFactors(fit, fit)
    expect_identical(pairs$reciprocal, pairs$factor_a == pairs$factor_b)

    if (several) {
        expectRefusal(predict(fit, counts), "fit again, or use PCA")
    } else {
        expect_equal(
            predict(fit, data[, 1:2]), predict(fit, data)[1:2, ],
            ignore_attr = TRUE
        )
    }

    if (rank) {
        expect_identical(
            rownames(embedFactors(fit, seed = 0)),
            rownames(sampleFactors(fit))
        )
    } else {
        expectRefusal(embedFactors(fit), "no factors")
    }

    view <- if (several) names(data)[1L]
    container <- if (several) data[[view]] else data
    if (rank) {
        expect_equal(
            addFactors(container, fit, view = view)$factorome_F1,
            unname(sampleFactors(fit)[colnames(container), "F1"])
        )
    } else {
        expectRefusal(addFactors(container, fit), "no factors")
    }

    path <- saveFactorization(fit, withr::local_tempfile(fileext = ".h5ad"))
    expect_equal(readFactorization(path), fit)
}

expectPlots <- function(fit, data, unit, method) {
    rank <- nrow(factorData(fit))
    plots <- plotsOf(fit, data, unit)
    exported <- getNamespaceExports("factorome")
    # plotPreservation() takes no fit; test-replication.R draws it.
    expect_setequal(
        c(names(plots), "plotPreservation"),
        exported[startsWith(exported, "plot")]
    )
    for (name in names(plots)) {
        case <- plots[[name]]
        draw <- function() do.call(name, c(list(fit), case[[1L]]))
        if (rank && length(case) > 1L && !method %in% case[[2L]]) {
            expectRefusal(draw(), case[[3L]])
        } else {
            plot <- draw()
            expect_silent(ggplot2::ggplot_build(plot))
            drawn <- rank > 0L || name == "plotTuning"
            expect_identical(is.data.frame(plot$data), drawn, label = name)
        }
    }
}

for (method in names(fitters)) {
    data <- inputs[[method]]
    fit <- fitters[[method]](data)
    unit <- if (!method %in% c("sparseCP", "noise", "hosvd")) "colony"

    test_that(paste(method, "goes through every verb"), {
        expectVerbs(fit, data, unit, method)
    })

    test_that(paste(method, "goes through every plot"), {
        expectPlots(fit, data, unit, method)
    })

    test_that(paste(method, "has a report"), {
        rank <- nrow(factorData(fit))
        path <- withr::local_tempfile(fileext = ".html")
        writeReport(fit, path, sets, unit = unit, data = data)
        page <- readLines(path, encoding = "UTF-8")
        expect_identical(sum(grepl("class=\"card factor", page)), rank)
        expect_identical(sum(grepl("F[0-9]+: expression\"", page)), rank)
        expect_match(page, fitInfo(fit)$title, fixed = TRUE, all = FALSE)
    })
}
