#' Write all the tables of a fit
#'
#' Writes a CSV file for the factors, loadings, scores and every other table of
#' the fit, and for its selected genes, associations and enrichment. The files
#' are the same as those of Python and of the shell command.
#'
#' @inheritParams selectGenes
#' @inheritParams readGeneSets
#' @param folder Where to write. It is made if need be, and files with other
#'   names are left alone.
#' @param ... Options of Python's `factorome.export`, by name:
#' * `covariates`, `formula`, `unit`, `adjust`: as in [associateFactors()].
#' * `gene_symbols`: as in [enrichFactors()].
#' * `overwrite`: replace tables that are already there.
#'
#' @return The paths of the files, named by their tables, invisibly.
#'
#' @examples
#' fit <- calculatePCAFE(influenzaData()[1:500, ], rank = 2, seed = 0)
#' files <- exportFactors(fit, tempfile())
#' head(read.csv(files[["scores"]]))
#' @export
exportFactors <- function(fit, folder, gene.sets = NULL, ...) {
    files <- .callPython("export", .checkFit(fit), folder, ...,
        gene_sets = .asGeneSets(gene.sets)
    )
    invisible(unlist(files))
}
