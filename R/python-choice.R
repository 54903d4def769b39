# Which Python the session is to load. R can load one only, so each candidate
# is tried in a process first.

# RETICULATE_PYTHON's word for the environment that reticulate builds itself.
.managed <- "managed"

.onLoad <- function(libname, pkgname) {
    if (.canManage()) .declareLibraries()
}

# py_require() came with reticulate 1.41.
.canManage <- function() "py_require" %in% getNamespaceExports("reticulate")

# Declared on loading, since another package may be the one to start Python.
.declareLibraries <- function() {
    pyRequire <- getExportedValue("reticulate", "py_require")
    wanted <- .libraries()
    if (!is.null(.runningPython())) {
        # reticulate would now refuse them all, if one restated a library.
        name <- function(requirement) sub("[^[:alnum:]._-].*", "", requirement)
        wanted <- wanted[!name(wanted) %in% name(pyRequire()$packages)]
    }
    pyRequire(wanted, python_version = .projectValues("requires-python"))
}

.libraries <- function() .projectValues("dependencies")

# A text, or a list of texts, in pyproject.toml. There is no Python to ask yet.
.projectValues <- function(key) {
    lines <- readLines(.packageFile("pyproject.toml"))
    lines <- lines[!grepl("^ *#", lines)]
    first <- last <- match(TRUE, startsWith(lines, paste(key, "=")))
    if (endsWith(lines[first], "[")) {
        last <- first + match("]", lines[-seq_len(first)])
    }
    lines <- lines[seq(first, last)]
    gsub("\"", "", unlist(regmatches(lines, gregexpr("\"[^\"]+\"", lines))))
}

# An interpreter's path, or .managed.
.choosePython <- function() {
    requested <- .requestedPython()
    if (!is.null(requested)) {
        return(.checkRequested(requested))
    }
    manage <- .canManage() && !.managedSetting() %in% c("no", "false", "0")
    own <- .environmentPython(.privateEnvironment())
    found <- c(own[file.exists(own)], .pathPythons())
    problems <- character()
    for (python in unique(c(found, if (manage) .discoveredPython()))) {
        problem <- .unsuitable(python, libraries = TRUE)
        if (is.null(problem)) {
            return(python)
        }
        problems <- c(problems, paste0("\n", python, ": ", problem))
    }
    if (manage) {
        return(.managed)
    }
    if (.agreesToInstall()) {
        return(installFactorome())
    }
    .refuse(
        "factorome's Python libraries are not installed, or are too old. Run ",
        "installFactorome(), or set RETICULATE_PYTHON to a Python that has ",
        "them.", paste(problems, collapse = ""),
        class = "factorome_setup_error"
    )
}

.checkRequested <- function(python) {
    problem <- if (python != .managed) .unsuitable(python, libraries = TRUE)
    if (!is.null(problem)) {
        .refuseSetup(
            "The Python that RETICULATE_PYTHON, RETICULATE_PYTHON_ENV or ",
            "use_python() names (", python, ") cannot be used: ", problem
        )
    }
    python
}

.managedSetting <- function() tolower(Sys.getenv("RETICULATE_USE_MANAGED_VENV"))

# What the user has asked for, in reticulate's order of precedence.
.requestedPython <- function() {
    python <- path.expand(Sys.getenv("RETICULATE_PYTHON"))
    environment <- Sys.getenv("RETICULATE_PYTHON_ENV")
    chosen <- asNamespace("reticulate")$.globals$required_python_version
    if (python == .managed && .canManage()) {
        .managed
    } else if (!python %in% c("", .managed)) {
        if (dir.exists(python)) .environmentPython(python) else python
    } else if (nzchar(environment)) {
        .namedPython(environment)
    } else if (!is.null(chosen)) {
        chosen
    } else if (.canManage() && .managedSetting() %in% c("yes", "true", "1")) {
        .managed
    }
}

# A virtual environment, else a conda one, by its name or its folder.
.namedPython <- function(environment) {
    python <- reticulate::virtualenv_python(environment)
    if (file.exists(python)) {
        return(python)
    }
    tryCatch(reticulate::conda_python(environment), error = function(e) {
        .refuse(
            "RETICULATE_PYTHON_ENV is '", environment, "', which is neither ",
            "a virtual environment nor a conda environment (",
            conditionMessage(e), "). Correct it, or unset it.",
            class = "factorome_setup_error"
        )
    })
}

# The environment that reticulate finds by itself, such as a project's .venv.
.discoveredPython <- function() {
    tryCatch(reticulate::py_discover_config()$python, error = function(e) NULL)
}

.pathPythons <- function() {
    found <- Sys.which(c("python3", "python", paste0("python3.", 11:14)))
    unique(unname(found[nzchar(found)]))
}

.agreesToInstall <- function() {
    interactive() && isTRUE(utils::askYesNo(paste0(
        "factorome needs some Python libraries (about 1 GB). Install them in ",
        .privateEnvironment(), "?"
    ), default = FALSE))
}

# The variable comes before all else that reticulate would consider.
.bindPython <- function(python) {
    failure <- if (python == .managed) {
        paste(
            "reticulate could not set up Python with factorome's libraries,",
            "which takes the network the first time"
        )
    } else {
        paste("R could not load", python)
    }
    tryCatch(
        withr::with_envvar(
            c(RETICULATE_PYTHON = python), reticulate::py_config()
        ),
        error = function(e) .refuseSetup(failure, ": ", conditionMessage(e))
    )
}

.runningPython <- function() {
    if (reticulate::py_available(initialize = FALSE)) {
        reticulate::py_config()$python
    }
}

# The newest minor version of Python 3 that this reticulate can start.
.newestPython <- function() {
    version <- utils::packageVersion("reticulate")
    if (version < "1.33") 11L else if (version < "1.40") 12L else 99L
}
