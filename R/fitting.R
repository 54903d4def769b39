# What every fitter does with its arguments before it calls Python.

.fitOne <- function(.name, x, ..., samples = NULL, assay.type, subset.row,
                    seed) {
    data <- .asData(x, samples, assay.type, .wantsCounts(...))
    # A search can only resume with the seed that it began with.
    if (is.null(seed) && !is.null(list(...)[["checkpoint"]])) seed <- 0L
    .callPython(.name, data, ...,
        mask_var = .geneMask(subset.row, data), rng = .seed(seed)
    )
}

.fitViews <- function(.name, x, ..., assay.type, subset.row, seed) {
    views <- .asViews(x, assay.type, .wantsCounts(...))
    if (!is.null(subset.row)) {
        if (!is.list(subset.row) ||
            !all(methods::allNames(subset.row) %in% names(views))) {
            .refuse(
                "With several data sets, subset.row is a list named by data ",
                "set: ", toString(names(views)), "."
            )
        }
        subset.row <- Map(.geneMask, subset.row, views[names(subset.row)])
    }
    .callPython(.name, views, ..., mask_var = subset.row, rng = .seed(seed))
}

# A normalisation that is asked for by name must start from the counts.
.wantsCounts <- function(...) {
    preprocess <- list(...)[["preprocess"]]
    inherits(preprocess, "PreprocessParam") &&
        isTRUE(preprocess[["normalize"]] != "auto")
}

.seed <- function(seed) {
    if (is.null(seed)) {
        return(sample.int(.Machine$integer.max, 1L))
    }
    if (!is.numeric(seed) || !isTRUE(seed >= 0 & seed == round(seed))) {
        .refuse("seed must be one whole number, 0 or more.")
    }
    seed
}

# A mask, not a subset: size factors are still taken from every gene.
.geneMask <- function(wanted, data) {
    if (is.null(wanted)) {
        return(NULL)
    }
    onDisk <- inherits(data$values, "factorome_object")
    count <- if (onDisk) data$values$shape[1L] else nrow(data$values)
    if (is.character(wanted) || is.factor(wanted)) {
        names <- .geneNames(data)
        absent <- setdiff(as.character(wanted), names)
        if (length(absent)) {
            .refuse(
                "subset.row names genes that are not in the data: ",
                toString(absent, width = 80), "."
            )
        }
        return(.array(names %in% wanted))
    }
    rows <- seq_len(count)[wanted]
    if (anyNA(rows) || (is.logical(wanted) && length(wanted) != count)) {
        .refuse(
            "subset.row must be gene names, positions up to ", count,
            ", or TRUE or FALSE for each of the ", count, " genes."
        )
    }
    .array(seq_len(count) %in% rows)
}

.geneNames <- function(data) {
    if (is.data.frame(data$values)) {
        .callPython(
            "bridge.gene_tables.gene_names", data$values, data$gene_names
        )
    } else {
        unlist(c(data$gene_names, data$axes[1L]))
    }
}

#' Choose the preprocessing
#'
#' Pass the result to a fitter as `preprocess =`. Without it, counts lose barely
#' detected genes, are divided by size factors and are logged; other values are
#' taken as normalised, and logs lose any shifts of whole samples; then genes or
#' samples are standardised, as the method needs. `preprocess = NULL` takes the
#' values exactly as given. A fit stores what was done,
#' and [predict()][predict.Factorization] repeats it.
#'
#' @param ... Any of:
#' * `normalize`: `"auto"`, `"log"`, `"pearson"` (residuals), `"vst"` or `NULL`.
#'   Naming a method makes the fitter take a container's counts.
#' * `scale`: `"auto"`, `"genes"`, `"samples"`, `"center"` or `NULL`.
#' * `within`: a column of the sample table, such as the species. Each of its
#'   groups is normalised and centred by itself.
#' * `remove`: columns of the sample table to regress out, such as the batch.
#' * `keep`: columns whose effects `remove` must leave in the data, such as the
#'   condition. This is the `design` of limma's `removeBatchEffect()`.
#' * `top_genes`: how many of the most variable genes to keep.
#'
#' @return A list of class `PreprocessParam`. Its values are checked when a
#'   fitter uses it.
#'
#' @examples
#' preprocessParam(within = "species", top_genes = 2000)
#' @export
preprocessParam <- function(...) {
    options <- .pythonNames(list(...))
    if (!all(nzchar(names(options)))) {
        .refuse("Name each option, as in preprocessParam(normalize = \"log\").")
    }
    param <- do.call(.object, c("preprocess", options))
    class(param) <- c("PreprocessParam", class(param))
    param
}

#' @export
print.PreprocessParam <- function(x, ...) {
    options <- sprintf("%s = %s", names(x), vapply(unclass(x), deparse1, ""))
    writeLines(paste0("preprocessParam(", toString(options), ")"))
    invisible(x)
}
