#' Sum cells into samples
#'
#' Makes a sample of each group of cells, such as each donor's cells of each
#' type. A container's counts are used where it has them. Groups with too few
#' cells are left out, and the tensor methods treat them as absent.
#'
#' @inheritParams calculateSparseCP
#' @param by Columns of the sample table that define the groups, donor first.
#' @param ... Options of Python's `factorome.pseudobulk`, by name: `min_cells`,
#'   and `how` (`"auto"`, `"sum"` or `"mean"`).
#'
#' @return A `SummarizedExperiment` of genes x groups. `colData()` has the `by`
#'   columns, `n_cells` and the covariates that are constant within groups.
#'   `metadata(x)$factorome_dropped` lists what was left out.
#'
#' @examples
#' cells <- matrix(rpois(20 * 60, 2), 20, dimnames = list(letters[1:20], 1:60))
#' table <- data.frame(cell = 1:60, donor = gl(3, 20), type = c("B", "T"))
#' aggregateSamples(cells, c("donor", "type"), samples = table)
#' @export
aggregateSamples <- function(x, by, ..., samples = NULL, assay.type = NULL) {
    data <- .asData(x, samples, assay.type, counts = TRUE)
    .callPython("pseudobulk", data, by, ...)
}

#' Join several species by their orthologs
#'
#' A group of orthologs that a species lacks is missing there, not zero. A
#' container's counts are used where it has them.
#'
#' @inheritParams calculateMultiomics
#' @param x A list, named by species, of data sets (see [factorome-inputs]) or
#'   paths.
#' @param orthologs A table with a column for each species, or the path of one,
#'   such as OrthoFinder's `Orthogroups.tsv`. A cell may list several genes.
#'   Human and mouse need no table: without one, they are joined on their
#'   one-to-one orthologs.
#' @param ... Options of Python's `factorome.join_orthologs`, by name:
#' * `paralogs`: `"auto"`, `"sum"`, `"mean"` or `"drop"`.
#' * `min_species`: the fewest species that a group must be found in.
#' @param samples A sample table for all species, or the path of one.
#'
#' @return A `SummarizedExperiment` of ortholog groups x samples, with a
#'   `species` column. `metadata(x)$factorome_dropped` lists what was left out.
#'
#' @examples
#' human <- matrix(1:4, 2, dimnames = list(c("TP53", "MYC"), c("h1", "h2")))
#' mouse <- matrix(5:8, 2, dimnames = list(c("Myc", "Trp53"), c("m1", "m2")))
#' pairs <- data.frame(human = c("TP53", "MYC"), mouse = c("Trp53", "Myc"))
#' joinOrthologs(list(human = human, mouse = mouse), pairs)
#' @export
joinOrthologs <- function(x, orthologs = NULL, ..., samples = NULL,
                          assay.type = NULL) {
    .callPython("join_orthologs",
        .asViews(x, assay.type, counts = TRUE), .tableOrPath(orthologs), ...,
        samples = .tableOrPath(samples)
    )
}
