# The one path from R to Python, which python-choice.R finds.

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
    sys <- reticulate::import("sys", convert = FALSE)
    sys$path$insert(0L, home)
    withoutBytecode <- function(module) {
        before <- sys$dont_write_bytecode
        on.exit(sys$dont_write_bytecode <- before)
        sys$dont_write_bytecode <- TRUE
        reticulate::import(module)
    }
    # A Python that was already running has not been through .choosePython().
    unmet <- withoutBytecode("factorome.bridge.requirements")$unmet()
    if (!is.null(unmet)) stop(unmet, call. = FALSE)
    # Nothing may be written into an installed package. A checkout has no Meta.
    if (dir.exists(file.path(dirname(home), "Meta"))) {
        withoutBytecode("factorome.bridge.caches")$keep_in(
            tools::R_user_dir("factorome", "cache"), tempdir()
        )
    }
    bridge <- reticulate::import("factorome.bridge.call", convert = FALSE)
    bridge$require_version(.version())
    bridge
}
