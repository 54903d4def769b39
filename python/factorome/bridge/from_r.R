# The R side of from_r.py. Messages and errors go back to Python as data.

convertObject <- function(x, assay) {
    notes <- list()
    note <- function(condition, restart) {
        notes <<- c(notes, trimws(conditionMessage(condition)))
        invokeRestart(restart)
    }
    reply <- tryCatch(
        withCallingHandlers(
            list(value = convert(x, assay), error = NULL),
            packageStartupMessage = function(m) invokeRestart("muffleMessage"),
            message = function(m) note(m, "muffleMessage"),
            warning = function(w) note(w, "muffleWarning")
        ),
        error = function(e) list(value = NULL, error = conditionMessage(e))
    )
    packed(c(reply, list(notes = notes)))
}

# rpy2 reads numeric vectors in place, but raw ones only a byte at a time.
packed <- function(x) {
    rapply(.pack(x, store = identity), function(x) list(octets = as.integer(x)),
        "raw",
        how = "replace"
    )
}

# The input code's questions to Python. from_r.py supplies answer().
.callPython <- function(.name, ...) {
    reply <- answer(.name, packed(list(...)))
    if (is.character(reply)) stop(reply) else reply
}

# Where R chose the assay, Python is told of the rest: a fit may need another.
convert <- function(x, assay) {
    data <- .asData(x, assay.type = assay)
    if (is.null(assay) && length(.assayNames(x)) > 0L) {
        data$unread <- .labels(setdiff(.assayNames(x), data$assay))
    }
    data
}

convertFile <- function(path, assay) convertObject(.readObject(path), assay)
