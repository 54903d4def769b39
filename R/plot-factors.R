#' Plot a factor
#'
#' `plotFactor()` shows a factor's genes, subjects and time course side by side;
#' a fit without modes shows its samples' scores beside the genes.
#' `plotFactorScores()` shows each sample's own score against a column of the
#' sample table. `plotFactorHeatmap()` shows the expression of each factor's
#' strongest genes.
#'
#' @inheritParams selectGenes
#' @param factor The name of one factor.
#' @param factors Names of factors; all by default.
#' @param data The data that were fitted; see [factorome-inputs].
#' @param assay.type The assay of `data` that was fitted.
#' @param ... Options of Python's `factorome.pl.factor`, `scores` and `heatmap`,
#'   by name:
#' * `color`: a column of the sample table to colour by. By default, the
#'   grouping that the factor follows best.
#' * `time` (`plotFactor`): the mode to draw as a curve. By default, those whose
#'   names or levels look like times.
#' * `by` (scores, heatmap): a column of the sample table to arrange samples by.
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
    .plotOf("samples.factor", .checkFit(fit), factor, ...)
}

#' @rdname plotFactor
#' @export
plotFactorScores <- function(fit, factor = "F1", ...) {
    .plotOf("samples.scores", .checkFit(fit), factor, ...)
}

#' @rdname plotFactor
#' @export
plotFactorHeatmap <- function(fit, data, factors = NULL, ...,
                              assay.type = NULL) {
    data <- .fittedData(.checkFit(fit), data, assay.type, list(...)[["view"]])
    .plotOf("expression.heatmap", fit, data, factors, ...)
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
#'
#' @inherit plotFactor return
#'
#' @examples
#' fit <- calculatePCAFE(influenzaData()[1:500, ], rank = 5, seed = 0)
#' plotVariance(fit)
#' @family plots
#' @export
plotVariance <- function(fit) .plotOf("overview.variance", .checkFit(fit))

#' @rdname plotVariance
#' @export
plotStability <- function(fit) .plotOf("overview.stability", .checkFit(fit))

#' @rdname plotVariance
#' @export
plotShares <- function(fit) .plotOf("overview.shares", .checkFit(fit))

#' @rdname plotVariance
#' @export
plotTuning <- function(fit) {
    .plotOf("overview.tuning", if (is.list(fit)) fit else .checkFit(fit))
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
    .plotOf("sample_map.umap", .checkFit(fit), embedding, ...)
}
