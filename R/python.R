# The one path from R to Python, and the only file that uses reticulate.

.session <- new.env(parent = emptyenv())

# Call a Python function: a public one ("sparse_cp", "datasets.simulate") or any
# other by its dotted name below the package ("analysis.shares.shares").
# Unnamed arguments are positional; named ones are keywords.
.callPython <- function(.name, ...) {
    arguments <- .pythonNames(list(...))
    named <- nzchar(names(arguments))
    call <- .bridge()$Call(.name)
    on.exit(call$clear())
    request <- .pack(
        list(unname(arguments[!named]), arguments[named]),
        store = .chunkedStore(call)
    )
    reply <- call$run(
        request, .console, interactive() || isatty(stderr()),
        !isFALSE(getOption("factorome.progress"))
    )
    .deliver(.unpack(reticulate::py_to_r(reply)))
}

# An option may be spelt R's way: n.jobs is n_jobs.
.pythonNames <- function(options) {
    names <- chartr(".", "_", methods::allNames(options))
    twice <- names[nzchar(names) & duplicated(names)]
    if (length(twice)) {
        .refuse(
            "The option ", twice[1L], " is set twice. In R, rng is called ",
            "seed, and mask_var is called subset.row."
        )
    }
    stats::setNames(options, names)
}

# Long vectors cross in pieces, so that Python's copy is the only whole one.
.chunkedStore <- function(call, size = 2^19) {
    buffers <- 0L
    function(x) {
        if (length(x) <= size) {
            return(.toRaw(x))
        }
        buffers <<- buffers + 1L
        key <- as.character(buffers)
        for (piece in seq_len(ceiling(length(x) / size))) {
            last <- min(piece * size, length(x))
            call$append(key, .toRaw(x[((piece - 1) * size + 1):last]))
            if (piece %% 8L == 0L) gc(verbose = FALSE, full = FALSE)
        }
        key
    }
}

# Python's progress bar and log. No R condition may be raised here: a handler
# that exits would jump over Python's frames.
.console <- function(text) {
    suspendInterrupts(cat(reticulate::py_to_r(text), file = stderr()))
}

.deliver <- function(reply) {
    for (text in reply$warnings) {
        warning(warningCondition(text, class = "factorome_warning"))
    }
    switch(reply$status,
        done = reply$value,
        interrupted = .interrupt(),
        refused = .refuse(reply$message),
        failed = stop(errorCondition(reply$message,
            python.traceback = reply$traceback,
            class = c("factorome_python_error", "factorome_error")
        ))
    )
}

# What R itself does on an interrupt: tell the handlers, then go to top level.
.interrupt <- function() {
    signalCondition(structure(list(), class = c("interrupt", "condition")))
    invokeRestart("abort")
}

.bridge <- function() {
    if (is.null(.session$bridge)) {
        .session$bridge <- .startBridge()
    }
    .session$bridge
}

.startBridge <- function(home = .packageFile("python")) {
    if (is.null(.runningPython())) .bindPython(.choosePython())
    tryCatch(.importBridge(home), error = function(e) {
        .refuseSetup(
            "factorome could not start in ", .runningPython(), ".\n",
            "Python said: ", conditionMessage(e)
        )
    })
}

# The package's own copy of the core goes first on the path, and stays there
# for the modules that are imported on first use.
.importBridge <- function(home) {
    reticulate::import("sys", convert = FALSE)$path$insert(0L, home)
    # A Python that was already running has not been through .choosePython().
    unmet <- reticulate::import("factorome.bridge.requirements")$unmet()
    if (!is.null(unmet)) stop(unmet, call. = FALSE)
    bridge <- reticulate::import("factorome.bridge.call", convert = FALSE)
    bridge$require_version(.version())
    bridge
}

.bindPython <- function(python) {
    force(python)
    tryCatch(
        {
            if (is.null(.variablePython())) {
                reticulate::use_python(python, required = TRUE)
            }
            reticulate::py_config()
        },
        error = function(e) {
            .refuseSetup(
                "R could not load ", python, ": ", conditionMessage(e)
            )
        }
    )
}

.runningPython <- function() {
    if (reticulate::py_available(initialize = FALSE)) {
        reticulate::py_config()$python
    }
}

# The interpreter that the user has named, in reticulate's order of precedence.
.requestedPython <- function() {
    chosen <- asNamespace("reticulate")$.globals$required_python_version
    c(.variablePython(), chosen)[1L]
}

.variablePython <- function() {
    python <- path.expand(Sys.getenv("RETICULATE_PYTHON"))
    environment <- Sys.getenv("RETICULATE_PYTHON_ENV")
    if (python %in% c("", "managed")) {
        if (nzchar(environment)) reticulate::virtualenv_python(environment)
    } else if (dir.exists(python)) {
        .environmentPython(python)
    } else {
        python
    }
}

# The newest minor version of Python 3 that this reticulate can start.
.newestPython <- function() {
    version <- utils::packageVersion("reticulate")
    if (version < "1.33") 11L else if (version < "1.40") 12L else 99L
}
