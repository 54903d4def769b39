#' The same factors on new samples
#'
#' Scores new samples as [predict.Factorization()] does, and returns them as a
#' fit, so that [associateFactors()], the plots and the report work there. The
#' loadings and gene lists stay those of `fit`. Where its preprocessing does not
#' apply, as on another platform, it is estimated anew, and the printout says
#' so.
#'
#' @inheritParams calculateSparseCP
#' @inheritParams plotFactor
#' @param modes Columns of the new sample table to describe the factors by. By
#'   default, those of the fit's modes that it has.
#' @param ... Options of Python's `factorome.transfer`, by name: `rescale`,
#'   `min_coverage` and `gene_symbols`.
#'
#' @return A [Factorization].
#'
#' @examples
#' flu <- influenzaData()
#' first <- as.integer(flu$subject) %% 2 == 0
#' fit <- calculatePCAFE(flu[, first], rank = 3, seed = 0)
#' associateFactors(transferFactors(fit, flu[, !first]), "symptoms")
#' @export
transferFactors <- function(fit, x, modes = NULL, ..., samples = NULL,
                            assay.type = NULL) {
    data <- .asFitted(.checkFit(fit), x, samples, assay.type)
    .callPython("transfer", fit, data, modes, ...)
}

#' Do the programmes hold in other data?
#'
#' Tests whether each factor's genes still move together, with the same signs,
#' in another cohort, platform or species. They are compared with random genes
#' of like expression and variance there.
#'
#' @inheritParams calculateSparseCP
#' @param fit A [Factorization], or a named list of genes that rise together,
#'   such as WGCNA's modules. For `plotPreservation()`, the table of
#'   `testPreservation()`.
#' @param ... Options of Python's `factorome.preservation`, by name:
#'   `permutations`, `gene_symbols`, `preprocess` and `n_jobs`. For the plot,
#'   `width`; see [saveFigure()].
#'
#' @return A [S4Vectors::DataFrame] with a row for each factor: `preserved`,
#'   `z`, `pvalue`, `padj`, the genes' mean signed correlation (`coherence`),
#'   that of random genes (`expected`), and the share of the factor that moves
#'   with the rest (`following`). `plotPreservation()` gives a ggplot.
#'
#' @examples
#' flu <- influenzaData()
#' first <- as.integer(flu$subject) %% 2 == 0
#' fit <- calculateProgrammes(flu[, first], rank = 10, seed = 0)
#' held <- testPreservation(fit, flu[, !first], seed = 0)
#' plotPreservation(held)
#' @export
testPreservation <- function(fit, x, ..., samples = NULL, assay.type = NULL,
                             seed = NULL) {
    tested <- if (is.list(fit)) .asGeneSets(fit) else .checkFit(fit)
    data <- .asData(x, samples, assay.type, .wantsCounts(...))
    .asTable(.callPython("preservation", tested, data, ..., rng = .seed(seed)))
}

#' @rdname testPreservation
#' @export
plotPreservation <- function(fit, ...) {
    .plotOf("preservation", .fitOrTable(fit), ...)
}
