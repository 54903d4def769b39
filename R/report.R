#' Write the report of a fit
#'
#' Writes one HTML file, which opens without a network. The findings come first,
#' each in a sentence, and the artefacts apart. Then follow a table of the
#' factors with a search, a section for each factor, what was left out, and a
#' paper's methods. Every figure and table can be saved from the page.
#'
#' @inheritParams plotFactor
#' @inheritParams readGeneSets
#' @param path A file name that ends in `.html`. An existing file is replaced
#'   once the new one is whole.
#' @param data The data that were fitted, for a heatmap of each factor's genes.
#' @param ... Options of Python's `factorome.report`, by name:
#' * `covariates`, `unit`, `adjust`: as in [associateFactors()].
#' * `gene_symbols`: a column of the gene table with the names to show, and to
#'   look up in the gene sets.
#' * `preservation`: the table of [testPreservation()], for a section on which
#'   factors hold in other data.
#' * `library`: what the methods call the gene sets, if they are not bundled.
#' * `title`: the heading of the page.
#'
#' @return `path`, invisibly.
#'
#' @examples
#' fit <- calculatePCAFE(influenzaData(), rank = 2, seed = 0)
#' path <- writeReport(fit, tempfile(fileext = ".html"),
#'     gene.sets = exampleGeneSets("blood"), unit = "subject"
#' )
#' if (interactive()) browseURL(path)
#' @export
writeReport <- function(fit, path, gene.sets = NULL, ..., data = NULL,
                        assay.type = NULL) {
    .checkFit(fit)
    if (!is.null(data)) data <- .fittedData(fit, data, assay.type)
    .callPython("report", fit, path.expand(path), ...,
        gene_sets = .asGeneSets(gene.sets), data = data
    )
    invisible(path)
}
