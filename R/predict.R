#' Score new samples
#'
#' Repeats the fit's preprocessing on new samples and scores them on the genes
#' that they share with it. Where the fit was made from counts, a container's
#' counts are used. Where it was made from a `DESeqDataSet`, new counts get the
#' same variance-stabilising transformation, with size factors against the
#' fit's samples.
#'
#' @inheritParams calculateSparseCP
#' @param object A [Factorization].
#' @param newdata Expression data; see [factorome-inputs].
#' @param ... Options of Python's `factorome.project`, by name: `rescale`, to
#'   standardise within the new samples, for data from another platform;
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
    counts <- isTRUE(fitInfo(object)$preprocess$linear) ||
        "vst_zero" %in% names(geneData(object))
    data <- .asData(newdata, samples, assay.type, counts)
    scores <- .callPython("project", object, data, ...)
    structure(.asMatrix(scores), coverage = attr(scores, "metadata")$coverage)
}
