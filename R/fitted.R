#' The model, and what it leaves
#'
#' `fitted()` gives a fit's model of the preprocessed data, and `residuals()`
#' the preprocessed data less that model. For sparse CP the model is built from
#' the modes, so it is equal across replicates: test [sampleFactors()] instead.
#'
#' @inheritParams calculateSparseCP
#' @param object A [Factorization] of one data set.
#' @param x The data that were fitted, which a fit does not hold.
#' @param ... Not used.
#'
#' @return A matrix, genes x samples.
#'
#' @examples
#' flu <- influenzaData()
#' fit <- calculatePCAFE(flu, rank = 3, seed = 0)
#' fitted(fit)[1:3, 1:3]
#' residuals(fit, flu)[1:3, 1:3]
#' @importFrom stats fitted residuals
#' @export
fitted.Factorization <- function(object, ...) {
    .byGene("Factorization.fitted", object)
}

#' @rdname fitted.Factorization
#' @export
residuals.Factorization <- function(object, x, ..., samples = NULL,
                                    assay.type = NULL) {
    if (missing(x)) {
        .refuse("A fit does not hold its data. Give them: residuals(fit, x).")
    }
    .byGene("residuals", object, .asFitted(object, x, samples, assay.type))
}

.byGene <- function(.name, ...) {
    table <- .callPython("bridge.objects.transposed", .name, ...)
    structure(table$values, dimnames = table$names)
}
