#' The result of every method
#'
#' A `Factorization` holds gene loadings and sample scores, their annotations,
#' and how they were made. It is plain R data: [saveRDS()] keeps it, and
#' printing it or using an accessor starts no Python. Factors are named `F1`,
#' `F2` and so on. A fit of data with no reproducible structure has none.
#'
#' With several views, genes are named `view:gene`, and `geneData()` has the
#' columns `view` and `gene`.
#'
#' @param x,object A `Factorization`.
#' @param name The name of one mode or table. By default, all of them.
#' @param withDimnames Whether to keep the row and column names.
#' @param ... Not used.
#'
#' @return
#' * `featureLoadings()`: a matrix, genes x factors.
#' * `sampleFactors()`: a matrix, samples x factors, of each sample's own
#'   scores. [fitted.Factorization()] gives the model.
#' * `modeFactors()`: a matrix of levels x factors, or a named list of them,
#'   which is empty for a fit without modes.
#' * `factorData()`: a [S4Vectors::DataFrame] with a row for each factor:
#'   `variance` (a fraction), `stability`, `label` and flags.
#' * `geneData()`, `sampleData()`: the annotations of the genes and samples in
#'   the fit, as a `DataFrame`.
#' * `fitTables()`: a `DataFrame` or a named list of them: those of `tuning`,
#'   `pathways`, `core`, `shares`, `profiles`, `design_shares` and `dropped`
#'   that the fit has.
#' * `fitInfo()`: a list of the method, its parameters, the seed, versions,
#'   `loss`, `converged` and `stop_reason`.
#'
#' @examples
#' fit <- calculateSparseCP(simulateData(n_genes = 200, n_species = 1),
#'     modes = c("colony", "time"), rank = 3, sparsity = 1, resamples = 0
#' )
#' fit
#' head(featureLoadings(fit))
#' modeFactors(fit, "time")
#' factorData(fit)
#' fitTables(fit, "dropped")
#' fitInfo(fit)$converged
#' @name Factorization-class
#' @aliases Factorization
#' @import methods
#' @importClassesFrom S4Vectors DataFrame DFrame
#' @exportClass Factorization
setClass("Factorization", slots = c(
    loadings = "matrix", scores = "matrix", modes = "list",
    genes = "DataFrame", samples = "DataFrame", factors = "DataFrame",
    tables = "list", info = "list",
    # The modes' levels in their own types, where row names could only be text.
    levels = "list",
    # `info` again, for Python: JSON tells a list of one from a scalar.
    json = "character",
    support = "list", printout = "character"
))

setValidity("Factorization", function(object) {
    names <- sprintf("F%d", seq_len(nrow(object@factors)))
    same <- function(a, b) identical(as.character(a), as.character(b))
    matrices <- c(list(object@loadings, object@scores), object@modes)
    holds <- c(
        "factors must be named F1, F2, ... in every part" =
            same(rownames(object@factors), names) &&
                all(vapply(matrices, function(m) same(colnames(m), names), NA)),
        "loadings, scores and modes must be finite numbers" =
            all(vapply(matrices, function(m) all(is.finite(m)), NA)),
        "the gene table must list the genes of the loadings, in order" =
            same(rownames(object@genes), rownames(object@loadings)),
        "the sample table must list the samples of the scores, in order" =
            same(rownames(object@samples), rownames(object@scores)),
        "each mode must have a row for each of its levels" = identical(
            lapply(object@modes, nrow), lapply(object@levels, length)
        )
    )
    if (all(holds)) TRUE else names(holds)[!holds]
})
