# The R half of the boundary codec; factorome.bridge.codec is the other.
#
# reticulate's own conversion loses NA, unboxes vectors and depends on NumPy's
# version, so only lists, ASCII strings and raw buffers cross. A node is a list
# whose `type` is "null", "list", "object" or an atomic mode. The Python package
# runs this file too, through rpy2.

.refuse <- function(..., class = "factorome_input_error") {
    stop(errorCondition(paste0(...), class = c(class, "factorome_error")))
}

# A value that Python rebuilds from its fields, with the builder called `.kind`.
.object <- function(.kind, ...) {
    structure(list(...), kind = .kind, class = "factorome_object")
}

# A vector that arrives as a NumPy array, not as a scalar, list or dict.
.array <- function(x) {
    if (is.factor(x)) {
        return(.object("factor",
            codes = .array(as.integer(x)), levels = .array(.levelValues(x)),
            ordered = is.ordered(x)
        ))
    }
    # Wrapped, because an attribute on a long vector would cost a copy.
    structure(list(x), class = "factorome_array")
}

# pandas' categories may be numbers, which a factor from Python remembers.
.levelValues <- function(x) {
    values <- attr(x, "values", exact = TRUE)
    if (identical(names(values), levels(x))) unname(values) else levels(x)
}

.toRaw <- function(x) writeBin(as.vector(x), raw())

# `store` turns a numeric or logical vector into whatever stands for its bytes.
.pack <- function(x, store = .toRaw) {
    x <- .packable(x)
    if (is.null(x)) {
        return(list(type = "null"))
    }
    if (inherits(x, "factorome_array")) {
        return(.packVector(x[[1L]], store, shape = length(x[[1L]])))
    }
    if (inherits(x, "factorome_object")) {
        fields <- lapply(unclass(x), .pack, store)
        return(list(type = "object", kind = attr(x, "kind"), fields = fields))
    }
    node <- if (is.list(x)) {
        list(type = "list", items = lapply(unname(x), .pack, store))
    } else {
        .packVector(x, store)
    }
    if (!is.null(names(x)) && !is.array(x)) {
        node$names <- .packVector(names(x), store)
    }
    node
}

.packable <- function(x) {
    if (is.data.frame(x) || inherits(x, "DataFrame")) {
        .frameObject(x)
    } else if (inherits(x, "Matrix")) {
        .matrixObject(x)
    } else if (inherits(x, "Factorization")) {
        .fitObject(x)
    } else if (inherits(x, "Tuning")) {
        do.call(.object, c("tuning", unclass(x)))
    } else if (inherits(x, "formula")) {
        deparse1(x)
    } else if (is.factor(x)) {
        stats::setNames(as.character(x), names(x))
    } else {
        x
    }
}

.packVector <- function(x, store, shape = dim(x)) {
    type <- typeof(x)
    if (!type %in% c("logical", "integer", "double", "character")) {
        .refuse("An object of class '", class(x)[1], "' cannot be used here.")
    }
    node <- list(type = type)
    if (type == "character") {
        node$data <- writeBin(.utf8(as.vector(x)), raw(), useBytes = TRUE)
        node$missing <- as.raw(is.na(x))
    } else {
        node$data <- store(x)
    }
    if (!is.null(shape)) {
        node$shape <- .toRaw(as.double(shape))
    } else if (inherits(x, "AsIs")) {
        node$boxed <- "yes"
    }
    node
}

# In the C locale enc2utf8() would escape text that is UTF-8 already.
.utf8 <- function(x) {
    foreign <- Encoding(x) == "latin1" | !validUTF8(x)
    x[foreign] <- enc2utf8(x[foreign])
    x
}

.frameObject <- function(x) {
    x <- .plainTable(x)
    named <- .row_names_info(x) > 0L && is.character(attr(x, "row.names"))
    .object("frame",
        names = .array(as.character(names(x))),
        columns = lapply(unname(as.list(x)), .array),
        index = if (named) .array(rownames(x)), rows = nrow(x)
    )
}

.matrixObject <- function(x) {
    if (!inherits(x, "sparseMatrix")) {
        return(as.matrix(x))
    }
    if (!inherits(x, "dgCMatrix")) {
        x <- methods::as(methods::as(x, "CsparseMatrix"), "generalMatrix")
        x <- methods::as(x, "dMatrix")
    }
    .object("sparse",
        values = .array(x@x), rows = .array(x@i), starts = .array(x@p),
        shape = x@Dim
    )
}

.unpack <- function(node) {
    value <- switch(node$type,
        null = NULL,
        list = lapply(node$items, .unpack),
        object = .rebuild(node$kind, lapply(node$fields, .unpack)),
        .unpackVector(node)
    )
    if (!is.null(node$names)) names(value) <- .unpackVector(node$names)
    value
}

.unpackVector <- function(node) {
    shape <- readBin(node$shape, "double", length(node$shape) / 8L)
    x <- readBin(node$data, node$type, prod(shape))
    if (node$type == "character") Encoding(x) <- "UTF-8"
    if (!is.null(node$missing)) x[as.logical(node$missing)] <- NA
    if (length(shape) > 1L) dim(x) <- shape
    x
}

.rebuild <- function(kind, fields) {
    switch(kind,
        factor = .asFactor(fields),
        frame = .asFrame(fields),
        groups = unname(split(
            fields$texts, rep(seq_along(fields$sizes), fields$sizes)
        )),
        sparse = Matrix::sparseMatrix(
            i = fields$rows, p = fields$starts, x = fields$values,
            dims = fields$shape, index1 = FALSE
        ),
        anndata = .asExperiment(fields),
        factorization = .asFit(fields),
        tuning = .asTuning(fields)
    )
}

.asFactor <- function(fields) {
    values <- fields$values
    structure(fields$codes,
        levels = fields$levels,
        values = if (length(values)) stats::setNames(values, fields$levels),
        class = c(if (fields$ordered) "ordered", "factor")
    )
}

.asFrame <- function(fields) {
    rows <- fields$index
    if (length(rows) == 0L) rows <- .set_row_names(fields$rows)
    frame <- structure(fields$columns,
        names = fields$names, row.names = rows, class = "data.frame"
    )
    if (length(fields$attrs)) attr(frame, "metadata") <- fields$attrs
    frame
}
