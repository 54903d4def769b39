#' Save and read a fit
#'
#' The file is an `.h5ad` that Python's `factorome.load` and the shell command
#' read too. Within R alone, [saveRDS()] also works.
#'
#' @inheritParams selectGenes
#' @param path The path of the file. An earlier fit there is replaced; any other
#'   file is not.
#'
#' @return `saveFactorization()` returns `path`, invisibly.
#'   `readFactorization()` returns a [Factorization].
#'
#' @examples
#' fit <- calculatePCAFE(influenzaData(), rank = 2)
#' path <- saveFactorization(fit, tempfile(fileext = ".h5ad"))
#' readFactorization(path)
#' @export
saveFactorization <- function(fit, path) {
    .callPython("save", .checkFit(fit), path.expand(path))
    invisible(path)
}

#' @rdname saveFactorization
#' @export
readFactorization <- function(path) .callPython("load", path.expand(path))

#' Read expression data from a file
#'
#' Reads count tables (CSV, TSV, Excel, GCT, GEO), the output of featureCounts,
#' HTSeq, STAR, salmon, kallisto, RSEM, Cell Ranger and STARsolo, `.h5ad`,
#' `.h5mu`, `.zarr` and R's own files. Names are kept as written, annotation
#' columns go to `rowData()`, and sparse data stay sparse.
#' `metadata(x)$factorome_read` says what a file was taken for.
#'
#' @inheritParams calculateSparseCP
#' @param path The path of the file or folder.
#' @param ... Options of Python's `factorome.read`, by name, for a file that is
#'   ambiguous: `layout`, `id_column`, `annotation`, `header`, `separator`,
#'   `decimal`, `encoding`, `sheet`, `samples_column` and `strand`. A refusal
#'   names the one that is needed. For salmon, kallisto and RSEM, `transcripts`
#'   is a file or data frame of transcripts and their genes, and
#'   `correct_length = FALSE` suits 3' tagged libraries. `raw = TRUE` takes the
#'   raw values of an `.h5ad` file.
#'
#' @return A `SummarizedExperiment` whose assay is `counts`, or `exprs` if the
#'   values are normalised. For `.h5mu`, a named list of them.
#'
#' @examples
#' path <- tempfile(fileext = ".csv")
#' writeLines(c("gene;a;b", "SEPT1;12;30", "NA;7;0"), path)
#' readExpression(path, samples = data.frame(id = c("b", "a"), day = 2:1))
#' @export
readExpression <- function(path, ..., samples = NULL) {
    if (.isRFile(path)) {
        data <- .asData(.readObject(path), samples, ...)
        return(.callPython("bridge.objects.unchanged", data))
    }
    .callPython("read", path.expand(path), ..., samples = .tableOrPath(samples))
}
