#' Gene programmes with a score for every sample
#'
#' Finds groups of genes that move together, in any matrix: a cohort, a time
#' course, several species or single cells. Programmes are sparse and signed,
#' and may share genes. Their number is chosen from the data, and noise gives
#' none. [selectGenes()] lists their members.
#'
#' @inheritParams calculateSparseCP
#' @param modes Columns of the sample table that make the design, such as the
#'   subject and the time. The programmes are found without them, and are then
#'   described by them. Times may be irregular.
#' @param ... Options of Python's `factorome.programmes`, by name:
#' * `rank`: the number of factors. By default it follows the data.
#' * `splits`: how often the subjects are cut in two to measure stability.
#' * `preprocess`: see [preprocessParam()].
#' * `n_jobs`: the number of threads. It does not change the result.
#'
#' @return A [Factorization]. With `modes`, [modeFactors()] gives each
#'   subject's weight and the course over time, `fitTables(fit, "profiles")`
#'   their intervals, and `fitTables(fit, "design_shares")` the share of each
#'   programme's variance that is due to each mode and to their product.
#'
#' @examples
#' fit <- calculateProgrammes(influenzaData(), c("subject", "hour"), seed = 0)
#' fit
#' head(selectGenes(fit, "F1"))
#' modeFactors(fit, "hour")[, "F1"]
#' @export
calculateProgrammes <- function(x, modes = NULL, ..., samples = NULL,
                                assay.type = NULL, subset.row = NULL,
                                seed = NULL) {
    .fitOne("programmes", x,
        modes = modes, ..., samples = samples, assay.type = assay.type,
        subset.row = subset.row, seed = seed
    )
}
