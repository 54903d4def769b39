#' Test factors against the sample table
#'
#' Uses ANOVA for categories, regression for numbers and a smooth curve for
#' continuous time. Where samples repeat, the subjects are a random effect, so
#' a trait of the subject is tested on subjects and not on their samples.
#'
#' @inheritParams selectGenes
#' @param covariates A one-sided formula such as `~ symptoms * hour`, whose
#'   terms are tested in one model; or columns of the sample table, which are
#'   tested one by one. By default, all columns that can be tested.
#' @param ... Options of Python's `factorome.associate`, by name:
#' * `unit`: the column that names the independent replicates, such as the donor
#'   of each cell. By default it is found; `"samples"` declares every sample
#'   independent.
#' * `adjust`: columns to adjust for.
#'
#' @return A [S4Vectors::DataFrame]: `factor`, `covariate` (the term), `n`,
#'   `r2`, `pvalue`, `padj`, the `level` at which the test was made, and the
#'   `direction` and `estimate` of the term's largest `contrast`.
#'
#' @examples
#' fit <- calculatePCAFE(influenzaData(), rank = 4, seed = 0)
#' associateFactors(fit, "symptoms")
#' associateFactors(fit, ~ symptoms * hour)
#' @seealso [contrastFactors()]
#' @export
associateFactors <- function(fit, covariates = NULL, ...) {
    .asTable(.callPython("associate", .checkFit(fit), covariates, ...))
}

#' Estimate the differences between a covariate's levels
#'
#' Compares each level with a reference level, for each factor, in the model
#' that [associateFactors()] fits for `~ covariate * by`.
#'
#' @inheritParams selectGenes
#' @param covariate The column of the sample table whose levels are compared.
#' @param ... Options of Python's `factorome.contrasts`, by name:
#' * `by`: a column within each of whose levels they are compared.
#' * `reference`: the level to compare with. By default the first.
#' * `unit`, `adjust`: as in [associateFactors()].
#'
#' @return A [S4Vectors::DataFrame]: `factor`, `contrast`, `estimate`, the 95
#'   percent interval from `lower` to `upper`, `pvalue`, and `padj` over the
#'   whole table.
#'
#' @examples
#' fit <- calculatePCAFE(influenzaData(), rank = 4, seed = 0)
#' contrastFactors(fit, "hour", by = "symptoms", reference = 0)
#' @export
contrastFactors <- function(fit, covariate, ...) {
    .asTable(.callPython("contrasts", .checkFit(fit), covariate, ...))
}
