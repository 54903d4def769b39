#' Score new samples
#'
#' Repeats the fit's preprocessing on new samples and scores them on the genes
#' that they share with it. Unless `assay.type` names another, the assay that
#' was fitted is read. Where the fit was made from a `DESeqDataSet`, new counts
#' get the same variance-stabilising transformation. An object's own size
#' factors are used, once they are put on the scale of the fit's.
#'
#' @inheritParams calculateSparseCP
#' @param object A [Factorization].
#' @param newdata Expression data; see [factorome-inputs].
#' @param ... Options of Python's `factorome.project`, by name: `markers`, to
#'   score by the mean of so many of each factor's strongest genes; `rescale`,
#'   to standardise within the new samples, for data from another platform;
#'   `min_coverage`, the least share of the fit's genes to accept; and
#'   `gene_symbols`, a column of the gene tables to match genes by.
#'
#' @return A matrix, samples x factors. Its attribute `coverage` says how much
#'   of the fit the new genes cover.
#'
#' @examples
#' flu <- influenzaData()
#' early <- flu$hour < 50
#' fit <- calculatePCAFE(flu[, early], rank = 3, seed = 0)
#' head(predict(fit, flu[, !early]))
#' @importFrom stats predict
#' @export
predict.Factorization <- function(object, newdata, ..., samples = NULL,
                                  assay.type = NULL) {
    if (missing(newdata)) {
        return(sampleFactors(object))
    }
    data <- .asFitted(object, newdata, samples, assay.type)
    scores <- .callPython("project", object, data, ...)
    structure(.asMatrix(scores), coverage = attr(scores, "metadata")$coverage)
}

# New samples, in the form from which the fit's preprocessing is repeated.
.asFitted <- function(fit, x, samples, assay.type) {
    record <- fitInfo(fit)$preprocess
    if (is.null(assay.type)) assay.type <- .fittedAssay(x, record$layer)
    stabilized <- !is.null(record$vst) || "vst_zero" %in% names(geneData(fit))
    if (stabilized && anyDuplicated(rownames(x))) {
        # The fit kept such genes apart, whereas counts would be summed.
        rownames(x) <- make.unique(rownames(x), sep = "-")
    }
    .asData(x, samples, assay.type, isTRUE(record$linear) || stabilized)
}

# The data as the fit's own fitter took them, for a plot or the report.
.fittedData <- function(fit, data, assay.type, view = NULL) {
    info <- fitInfo(fit)
    fitted <- info$preprocess$layer
    counts <- isTRUE(info$preprocess$linear)
    several <- is.null(dim(data)) || (is(data, "SingleCellExperiment") &&
        any(SingleCellExperiment::altExpNames(data) %in% geneData(fit)$view))
    if (length(info$views) && several) {
        if (is.null(assay.type) && length(fitted)) {
            views <- .views(data)
            assay.type <- Map(.fittedAssay, views, fitted[names(views)])
        }
        return(.asViews(data, assay.type, counts))
    }
    if (!is.null(names(fitted))) {
        fitted <- as.list(fitted)[[c(view, names(fitted))[1L]]]
    }
    if (is.null(assay.type)) assay.type <- .fittedAssay(data, fitted)
    .asData(data, assay.type = assay.type, counts = counts)
}

# The assay of `x` that has the name of the one that was fitted. NULL leaves the
# usual choice, unless that could be another kind of value than the fit's.
.fittedAssay <- function(x, fitted) {
    available <- .assayNames(x)
    position <- match(fitted, available)
    if (isTRUE(position > 0L)) {
        return(if (fitted == position) position else fitted)
    }
    usual <- c("counts", "logcounts", "exprs", "X", "RNA", "SCT")
    doubtful <- length(available) > 1L || identical(available, "counts")
    if (doubtful && !all(fitted %in% usual)) {
        .refuse(
            "The fit was made from the assay '", fitted, "'. Say which of ",
            "these holds the same kind of values, with assay.type: ",
            toString(available), "."
        )
    }
    NULL
}
