flu <- influenzaData()[1:600, ]
tensor <- calculateSparseCP(flu, c("subject", "hour"),
    rank = 3, sparsity = 1, starts = 1, resamples = 2, seed = 0
)
pca <- calculatePCAFE(flu, rank = 3, seed = 0)

rowNames <- function(plot) {
    ggplot2::layer_scales(plot)$y$get_labels()
}

test_that("a factor's panels hold its loadings and weights", {
    plot <- plotFactor(tensor, "F2", color = "symptoms", top = 5)
    expect_s3_class(plot, "patchwork")

    loadings <- featureLoadings(tensor)[, "F2"]
    best <- sort(loadings[rank(-abs(loadings)) <= 5], decreasing = TRUE)
    expect_identical(rowNames(plot[[1L]]), names(best))
    expect_equal(plot[[1L]]$data$x, unname(best))

    subjects <- rowNames(plot[[2L]])
    bars <- ggplot2::layer_data(plot[[2L]])
    weights <- modeFactors(tensor, "subject")[subjects, "F2"]
    expect_equal(bars$xmax, unname(weights))
    symptoms <- flu$symptoms[match(subjects, flu$subject)]
    expect_identical(bars$fill, c("#56B4E9", "#E69F00")[symptoms])

    course <- ggplot2::layer_data(plot[[3L]])
    expect_equal(course$x, sort(unique(flu$hour)))
    expect_equal(course$y, unname(modeFactors(tensor, "hour")[, "F2"]))
})

test_that("the raw heatmap holds the data, and has a colour bar", {
    plot <- plotFactorHeatmap(pca, flu, "F2",
        values = "raw", top = 1, annotate = character()
    )
    expected <- unname(valuesOf(flu)[rowNames(plot), ])
    expect_equal(sort(plot$data$value), sort(expected))
    withr::local_pdf(NULL)
    table <- ggplot2::ggplotGrob(plot)
    keys <- table$grobs[startsWith(table$layout$name, "guide-box")]
    expect_true(any(vapply(keys, inherits, NA, "gtable")))
})

test_that("a verb's table and its fit give the same plot", {
    tests <- associateFactors(tensor, c("symptoms", "age"))
    plot <- plotAssociations(tests)
    expect_equal(plot$data, plotAssociations(tensor, c("symptoms", "age"))$data)
    expect_equal(plot$data$value, tests$r2)
    expect_identical(rowNames(plot), c("symptoms", "age"))
    expect_identical(nrow(plotAssociations(tests[1, ])$data), 1L)
})

test_that("a tuning is drawn with its choice", {
    tuning <- suppressWarnings(tuneSparseCP(flu[1:200, ], c("subject", "hour"),
        ranks = 1:3, sparsities = c(0.5, 1), splits = 2, seed = 0
    ), "factorome_warning")
    first <- plotTuning(tuning)[[1L]]
    expect_equal(ggplot2::layer_data(first)$xintercept, tuning$rank)
})

test_that("every kind of layer is drawn without a warning", {
    withr::local_pdf(NULL)
    map <- sampleFactors(pca)[, 2:3]
    plots <- list(
        plotFactor(tensor, color = "age"), plotFactorScores(pca, by = "sex"),
        plotPValues(pca), plotGeneEmbedding(pca), plotMatches(pca, tensor),
        plotFactorUMAP(pca, map, color = "subject"),
        plotFactorUMAP(pca, unname(map), color = "F2"),
        plotFactorHeatmap(tensor, flu)
    )
    for (plot in plots) expect_silent(print(plot))
})

test_that("courses, bars and effects are drawn from the fit's numbers", {
    plot <- plotFactorCourses(tensor, color = "symptoms")
    curves <- ggplot2::layer_data(plot, 4L)
    expect_length(unique(curves$group), 3L * 2L)
    expect_equal(curves$y, plot$data$y)
    expect_setequal(ggplot2::layer_data(plot, 3L)$fill, curves$colour)

    plot <- plotFactorHeatmap(pca, flu, "F2", annotate = c("sex", "hour"))
    expect_identical(rowNames(plot)[1:2], c("sex", "hour"))

    points <- plotFactorScatter(pca, c("F3", "F2"))$data
    expect_equal(points$x, unname(sampleFactors(pca)[points$sample, "F3"]))

    genes <- selectGenes(tensor, "F2")
    largest <- max(abs(genes$effect[genes$selected]))
    expect_equal(abs(plotTopGenes(tensor, "F2", top = 1)$data$x), largest)
})

# Whether any ink lies outside the plot's own size, on a larger canvas.
spills <- function(plot, inches = attr(plot, "inches")) {
    picture <- function(draw) {
        path <- withr::local_tempfile(fileext = ".png")
        size <- 72 * (inches + 1)
        withr::with_png(path, width = size[1L], height = size[2L], {
            grid::grid.newpage()
            page <- grid::viewport(
                width = inches[1L], height = inches[2L],
                default.units = "inches"
            )
            white <- grid::gpar(col = "white", fill = "white")
            if (draw) print(plot, vp = page)
            grid::grid.rect(gp = white, vp = page)
        })
        unname(tools::md5sum(path))
    }
    picture(TRUE) != picture(FALSE)
}

test_that("nothing is cut off in a journal's columns", {
    long <- "positive regulation of production of molecular mediators of pain"
    names <- paste0("F", 1:90)
    terms <- data.frame(
        factor = names, direction = "up", gene_set = paste(long, 1:90),
        pvalue = 1e-5, padj = 1e-4
    )
    plots <- list(
        list(plotFactor, tensor), list(plotFactorScatter, pca),
        list(plotFactorCourses, tensor, color = "symptoms"),
        list(plotFactorHeatmap, pca, flu, "F2", annotate = c("subject", "age")),
        list(plotEnrichmentHeatmap, terms), list(plotTopTerms, terms),
        list(plotFactorUMAP, pca, sampleFactors(pca), color = "subject")
    )
    for (width in c(89, 183)) {
        for (call in plots) {
            plot <- do.call(call[[1L]], c(call[-1L], width = width))
            expect_equal(attr(plot, "inches")[1L] * 25.4, width)
            expect_false(spills(plot))
        }
    }
    expect_true(spills(plotEnrichmentHeatmap(terms), c(3.5, 7)))
})

test_that("a figure is saved at its width, also once it is added to", {
    path <- withr::local_tempfile(fileext = ".png")
    plot <- plotFactor(tensor, width = 89) + ggplot2::xlab("hours")
    saveFigure(plot, path, dpi = 254)
    header <- readBin(path, "integer", 5L, endian = "big")
    expect_equal(header[5L], 890, tolerance = 0.002)
    expectRefusal(saveFigure(plot, path, width = 3), "Give the width to")
    expectRefusal(saveFigure(tensor, path), "ggsave")
})

test_that("bad arguments are refused in R's terms", {
    expectRefusal(plotFactor(flu), "A fit is needed")
    expectRefusal(plotFactor(pca, "F9"), "no factor F9")
    expectRefusal(plotFactor(pca, colour = "sex"), "color=")
    expectRefusal(plotTuning(pca), "calculateSparseCP")
    expectRefusal(plotTopTerms(data.frame(a = 1)), "enrichFactors")
    expectRefusal(writeReport(pca, tempfile(fileext = ".csv")), "html")
})

test_that("a fit's tables are exported in one call", {
    folder <- withr::local_tempdir()
    files <- exportFactors(tensor, folder, covariates = "symptoms")
    expect_setequal(basename(files), list.files(folder))
    expect_true(all(c("modes", "selected_genes") %in% names(files)))
    loadings <- read.csv(files[["loadings"]], row.names = 1)
    expect_equal(loadings$F2, unname(featureLoadings(tensor)[, "F2"]))
    tests <- read.csv(files[["associations"]])
    expect_identical(unique(tests$covariate), "symptoms")
    expectRefusal(exportFactors(tensor, folder), "overwrite")
})
