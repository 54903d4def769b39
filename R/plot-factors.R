#' Plot a factor
#'
#' `plotFactor()` shows a factor's genes, subjects and time course side by side;
#' a fit without modes shows its samples' scores beside the genes.
#' `plotFactorScores()` shows each sample's own score against a column of the
#' sample table. `plotFactorHeatmap()` shows the expression of each factor's
#' strongest genes. `plotTopGenes()` shows a factor's selected genes with the
#' largest log2 fold changes.
#'
#' @inheritParams selectGenes
#' @param factor The name of one factor.
#' @param factors Names of factors; all by default.
#' @param data The data that were fitted; see [factorome-inputs].
#' @param assay.type The assay of `data` that was fitted.
#' @param ... Options of Python's `factorome.pl.factor`, `scores`, `heatmap` and
#'   `top_genes`, by name:
#' * `width`: the figure's width in millimetres; see [saveFigure()].
#' * `color`: a column of the sample table to colour by. By default, the
#'   grouping that the factor follows best.
#' * `time` (`plotFactor`): the mode to draw as a curve. By default, those whose
#'   names or levels look like times.
#' * `by` (scores, heatmap): a column of the sample table to arrange samples by.
#' * `annotate` (heatmap): columns of the sample table to show as coloured
#'   bars. By default, `by` and time.
#' * `top`: the number of genes of each factor.
#' * `gene_symbols`: a column of the gene table to label genes with.
#' * `values` (heatmap): `"zscore"` or `"raw"`.
#' * `view` (heatmap): which input of a fit of several.
#'
#' @return A ggplot. Several panels come as a patchwork, which is one too.
#'
#' @examples
#' flu <- influenzaData()[1:500, ]
#' fit <- calculatePCAFE(flu, rank = 3, seed = 0)
#' plotFactor(fit, "F2")
#' plotFactorScores(fit, "F2", by = "hour", color = "symptoms")
#' plotFactorHeatmap(fit, flu, "F2", top = 10)
#' @family plots
#' @export
plotFactor <- function(fit, factor = "F1", ...) {
    .plotOf("factor", .checkFit(fit), factor, ...)
}

#' @rdname plotFactor
#' @export
plotFactorScores <- function(fit, factor = "F1", ...) {
    .plotOf("scores", .checkFit(fit), factor, ...)
}

#' @rdname plotFactor
#' @export
plotFactorHeatmap <- function(fit, data, factors = NULL, ...,
                              assay.type = NULL) {
    data <- .fittedData(.checkFit(fit), data, assay.type, list(...)[["view"]])
    .plotOf("heatmap", fit, data, factors, ...)
}

#' @rdname plotFactor
#' @export
plotTopGenes <- function(fit, factor = "F1", ...) {
    .plotOf("top_genes", .checkFit(fit), factor, ...)
}

#' Plot the scores of several factors
#'
#' `plotFactorCourses()` shows the time course of every factor in one figure,
#' with 95% intervals. `plotFactorScatter()` shows the samples' scores on one
#' factor against those on another.
#'
#' @inheritParams selectGenes
#' @param factors Names of factors. By default all the courses, and the first
#'   two factors that rise above noise and have no flag.
#' @param ... Options of Python's `factorome.pl.courses` and `scatter`, by name:
#' * `color`: a column of the sample table. Each of its groups gets a curve.
#' * `time` (courses): the column that is time.
#' * `width`: the figure's width in millimetres; see [saveFigure()].
#'
#' @return A ggplot.
#'
#' @examples
#' fit <- calculatePCAFE(influenzaData()[1:500, ], rank = 6, seed = 0)
#' plotFactorCourses(fit, color = "symptoms")
#' plotFactorScatter(fit, c("F2", "F3"), color = "hour")
#' @family plots
#' @export
plotFactorCourses <- function(fit, factors = NULL, ...) {
    .plotOf("courses", .checkFit(fit), factors, ...)
}

#' @rdname plotFactorCourses
#' @export
plotFactorScatter <- function(fit, factors = NULL, ...) {
    .plotOf("scatter", .checkFit(fit), factors, ...)
}

#' Plot all factors of a fit
#'
#' `plotVariance()` shows the variance that each factor explains, and
#' `plotStability()` how well each recurs in refits on half of the samples;
#' flagged factors are grey. `plotShares()` shows each factor's share in each
#' species. `plotTuning()` shows the cross-validation curves of the rank and the
#' sparsity, with bars of one standard error and the choice marked. A fit that
#' lacks what a plot shows is refused.
#'
#' @param fit A [Factorization]; for `plotTuning()`, also the result of
#'   [tuneSparseCP()].
#' @param ... `width`, in millimetres; see [saveFigure()].
#'
#' @inherit plotFactor return
#'
#' @examples
#' fit <- calculatePCAFE(influenzaData()[1:500, ], rank = 5, seed = 0)
#' plotVariance(fit)
#' @family plots
#' @export
plotVariance <- function(fit, ...) {
    .plotOf("variance", .checkFit(fit), ...)
}

#' @rdname plotVariance
#' @export
plotStability <- function(fit, ...) {
    .plotOf("stability", .checkFit(fit), ...)
}

#' @rdname plotVariance
#' @export
plotShares <- function(fit, ...) {
    .plotOf("shares", .checkFit(fit), ...)
}

#' @rdname plotVariance
#' @export
plotTuning <- function(fit, ...) {
    .plotOf("tuning", if (is.list(fit)) fit else .checkFit(fit), ...)
}

#' Plot a UMAP of the samples
#'
#' Of more than 20,000 samples, those that would lie on top of one another are
#' drawn once.
#'
#' @inheritParams selectGenes
#' @param embedding The result of [embedFactors()], or any matrix of samples by
#'   two coordinates. It is computed with `seed = 0` if it is left out.
#' @param ... Options of Python's `factorome.pl.umap`, by name: `color`, a
#'   column of the sample table or the name of a factor.
#'
#' @return A ggplot.
#'
#' @examples
#' fit <- calculatePCAFE(influenzaData()[1:500, ], rank = 3, seed = 0)
#' plotFactorUMAP(fit, sampleFactors(fit)[, 2:3], color = "symptoms")
#' @family plots
#' @export
plotFactorUMAP <- function(fit, embedding = NULL, ...) {
    if (is.matrix(embedding) && !is.null(rownames(embedding))) {
        embedding <- as.data.frame(embedding)
    }
    .plotOf("umap", .checkFit(fit), embedding, ...)
}
