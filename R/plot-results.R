#' Plot the gene sets of the factors
#'
#' `plotEnrichmentHeatmap()` shows each factor's best gene sets across all
#' factors, and `plotTopTerms()` the best over all. `plotPathways()` shows the
#' sets that a PLIER fit gave each factor, and which of them held-out genes
#' confirm.
#'
#' @param fit A [Factorization]; or, but for `plotPathways()`, the result of
#'   [enrichFactors()].
#' @inheritParams readGeneSets
#' @param ... Options of Python's `factorome.pl.enrichment`, `top_terms` and
#'   `pathways`, by name: `top`, the number of sets (for each factor, in the
#'   heatmaps); and `gene_symbols`, as in [enrichFactors()].
#'
#' @return A ggplot.
#'
#' @examples
#' fit <- calculatePCAFE(influenzaData(), rank = 4, seed = 0)
#' terms <- enrichFactors(fit, exampleGeneSets("blood"))
#' plotEnrichmentHeatmap(terms)
#' plotTopTerms(terms, top = 10)
#' @family plots
#' @export
plotEnrichmentHeatmap <- function(fit, gene.sets = NULL, ...) {
    .plotOf("enrichment", .fitOrTable(fit), .asGeneSets(gene.sets), ...)
}

#' @rdname plotEnrichmentHeatmap
#' @export
plotTopTerms <- function(fit, gene.sets = NULL, ...) {
    .plotOf("top_terms", .fitOrTable(fit), .asGeneSets(gene.sets), ...)
}

#' @rdname plotEnrichmentHeatmap
#' @export
plotPathways <- function(fit, ...) {
    .plotOf("pathways", .checkFit(fit), ...)
}

#' Plot the factors against the sample table
#'
#' A heatmap of the share of each factor that each covariate explains. A dot
#' marks an FDR below 0.05.
#'
#' @param fit A [Factorization], or the result of [associateFactors()].
#' @inheritParams associateFactors
#'
#' @return A ggplot.
#'
#' @examples
#' fit <- calculatePCAFE(influenzaData()[1:500, ], rank = 4, seed = 0)
#' plotAssociations(fit, unit = "subject")
#' @family plots
#' @export
plotAssociations <- function(fit, covariates = NULL, ...) {
    .plotOf("associations", .fitOrTable(fit), covariates, ...)
}

#' Plot the matches between two fits
#'
#' A heatmap of the correlations between the loadings of two fits. A dot marks
#' factors that are each other's best match.
#'
#' @param fit A [Factorization], or the result of [matchFactors()].
#' @param other The second [Factorization], where `fit` is the first.
#' @inheritParams matchFactors
#'
#' @return A ggplot.
#'
#' @examples
#' flu <- influenzaData()[1:500, ]
#' early <- flu$hour < 60
#' plotMatches(
#'     calculatePCAFE(flu[, early], rank = 3),
#'     calculatePCAFE(flu[, !early], rank = 3)
#' )
#' @family plots
#' @export
plotMatches <- function(fit, other = NULL, ...) {
    if (!is.null(other)) .checkFit(other)
    .plotOf("matches", .fitOrTable(fit), other, ...)
}

#' Plot a chi-squared selection of genes
#'
#' `plotPValues()` shows the histogram of the genes' P-values, which should be
#' flat but for the selected genes. `plotGeneEmbedding()` shows the genes on two
#' factors. Selected genes are red, and each view has its own panel. Fits whose
#' genes are selected by another rule are refused.
#'
#' @inheritParams selectGenes
#' @param factors The factors to test jointly. By default, the first two that
#'   rise above noise.
#'
#' @inherit plotFactor return
#'
#' @examples
#' fit <- calculatePCAFE(influenzaData(), rank = 4, seed = 0)
#' plotPValues(fit, "F2")
#' plotGeneEmbedding(fit, c("F2", "F3"))
#' @family plots
#' @export
plotPValues <- function(fit, factors = NULL, ...) {
    .plotOf("pvalues", .checkFit(fit), factors, ...)
}

#' @rdname plotPValues
#' @export
plotGeneEmbedding <- function(fit, factors = NULL, ...) {
    .plotOf("gene_embedding", .checkFit(fit), factors, ...)
}

.fitOrTable <- function(x) {
    if (inherits(x, c("data.frame", "DataFrame"))) x else .checkFit(x)
}
