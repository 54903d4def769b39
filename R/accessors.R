#' @rdname Factorization-class
#' @export
setMethod("show", "Factorization", function(object) {
    cat(object@printout, sep = "\n")
})

# These three generics are SingleCellExperiment's, so neither package masks the
# other's.

#' @importFrom SingleCellExperiment featureLoadings
#' @rdname Factorization-class
#' @aliases featureLoadings
#' @export featureLoadings
#' @exportMethod featureLoadings
setMethod("featureLoadings", "Factorization", function(x, ...,
                                                       withDimnames = TRUE) {
    if (withDimnames) x@loadings else unname(x@loadings)
})

#' @importFrom SingleCellExperiment sampleFactors
#' @rdname Factorization-class
#' @aliases sampleFactors
#' @export sampleFactors
#' @exportMethod sampleFactors
setMethod("sampleFactors", "Factorization", function(x, ...) {
    # The first release kept sparse CP's model in `scores`, and these apart.
    own <- x@support$own_scores$values
    if (is.null(own)) {
        return(x@scores)
    }
    `dimnames<-`(.asMatrix(own), dimnames(x@scores))
})

#' @importFrom SingleCellExperiment factorData
#' @rdname Factorization-class
#' @aliases factorData
#' @export factorData
#' @exportMethod factorData
setMethod("factorData", "Factorization", function(x, ..., withDimnames = TRUE) {
    if (withDimnames) x@factors else `rownames<-`(x@factors, NULL)
})

#' @rdname Factorization-class
#' @export
modeFactors <- function(x, name = NULL) .pick(.checkFit(x)@modes, name, "mode")

#' @rdname Factorization-class
#' @export
geneData <- function(x) .checkFit(x)@genes

#' @rdname Factorization-class
#' @export
sampleData <- function(x) .checkFit(x)@samples

#' @rdname Factorization-class
#' @export
fitTables <- function(x, name = NULL) .pick(.checkFit(x)@tables, name, "table")

#' @rdname Factorization-class
#' @export
fitInfo <- function(x) .checkFit(x)@info

.checkFit <- function(fit) {
    if (!is(fit, "Factorization")) {
        .refuse(
            "A fit is needed, such as the result of calculateSparseCP(), not ",
            "an object of class '", class(fit)[1], "'."
        )
    }
    fit
}

.pick <- function(parts, name, what) {
    if (is.null(name)) {
        return(parts)
    }
    if (length(name) != 1L || !name %in% names(parts)) {
        .refuse(
            "The fit has no ", what, " '", toString(name), "'. Its ", what,
            "s: ", if (length(parts)) toString(names(parts)) else "none", "."
        )
    }
    parts[[name]]
}
