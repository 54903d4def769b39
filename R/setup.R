#' Set up and check Python
#'
#' factorome computes in Python. Its Python code comes with this package, but
#' needs Python 3.11 or newer and libraries such as NumPy. With reticulate 1.41
#' or newer there is nothing to set up: the first call has reticulate download
#' them (about 1 GB). With an older reticulate, or to work offline later,
#' `installFactorome()` puts the libraries in a private environment under
#' [tools::R_user_dir()]. `checkFactorome()` reports the interpreter in use, the
#' libraries' versions and the result of a numerical self-test.
#'
#' The first call that needs Python takes the first of:
#' 1. a Python that is already running in the session;
#' 2. the one named by `RETICULATE_PYTHON`, `RETICULATE_PYTHON_ENV` (a virtual
#'    or a conda environment) or `reticulate::use_python()`;
#' 3. the private environment;
#' 4. a Python on the `PATH` that has the libraries;
#' 5. with reticulate 1.41 or newer, the environment that it finds by itself if
#'    that has the libraries, and else the one that it manages.
#'
#' `RETICULATE_PYTHON=managed` goes straight to the managed environment, and
#' `RETICULATE_USE_MANAGED_VENV=no` rules it out. A library that is older than
#' factorome needs counts as absent. If no Python will do, an interactive
#' session offers to run `installFactorome()`. To undo that installation, delete
#' the folder whose name it prints.
#'
#' Compiled code is cached in `tools::R_user_dir("factorome", "cache")`, which
#' may be deleted. Nothing is written into the installed package.
#'
#' @param python Path of the Python to build the environment from. By default
#'   the first suitable one on the `PATH`.
#' @param extras Optional libraries to add: `"umap"` for [embedFactors()],
#'   `"dask"` for clusters. In reticulate's managed environment, add them with
#'   `reticulate::py_require(c("umap-learn", "dask[array,distributed]"))`.
#'
#' @return `installFactorome()` returns the path of the environment's Python,
#'   and `checkFactorome()` whether all is well, both invisibly.
#'
#' @examples
#' if (interactive()) installFactorome()
#' checkFactorome()
#' @export
installFactorome <- function(python = NULL, extras = character()) {
    home <- .privateEnvironment()
    own <- .environmentPython(home)
    if (!is.null(python) || !is.null(.unsuitable(own))) {
        python <- .basePython(python)
        message("Creating a Python environment in ", home, ".")
        .runSetup(python, c("-m", "venv", "--clear", home))
    }
    message("Installing factorome's Python libraries.")
    .runSetup(own, c(.requirementsScript(), "install", extras))
    requested <- .requestedPython()
    message("Done.")
    if (!is.null(requested) && requested != own) {
        message(
            "This session is set to use ", requested, ". For the new ",
            "environment, restart R without RETICULATE_PYTHON or use_python()."
        )
    } else if (!is.null(.runningPython())) {
        message("Python is already running: restart R for this to take effect.")
    }
    invisible(own)
}

#' @rdname installFactorome
#' @export
checkFactorome <- function() {
    message(
        "R ", getRversion(), ", reticulate ",
        utils::packageVersion("reticulate"), ", R package ", .version()
    )
    report <- tryCatch(
        .callPython("doctor.diagnose"),
        factorome_error = function(e) {
            list(ok = FALSE, text = conditionMessage(e))
        }
    )
    message(report$text)
    invisible(report$ok)
}

.packageFile <- function(...) {
    system.file(..., package = "factorome", mustWork = TRUE)
}

.requirementsScript <- function() {
    .packageFile("python", "factorome", "bridge", "requirements.py")
}

.version <- function() unname(getNamespaceVersion("factorome"))

.privateEnvironment <- function() {
    file.path(tools::R_user_dir("factorome", "data"), "python")
}

.environmentPython <- function(home) {
    if (.Platform$OS.type == "windows") {
        file.path(home, "Scripts", "python.exe")
    } else {
        file.path(home, "bin", "python")
    }
}

.refuseSetup <- function(...) {
    .refuse(..., "\nRun installFactorome() and restart R, or set ",
        "RETICULATE_PYTHON to a Python that has factorome's libraries.",
        class = "factorome_setup_error"
    )
}

.basePython <- function(python) {
    candidates <- if (is.null(python)) .pathPythons() else path.expand(python)
    problems <- character()
    for (candidate in candidates) {
        problem <- .unsuitable(candidate)
        if (is.null(problem)) {
            return(candidate)
        }
        problems <- c(problems, paste0("\n", candidate, ": ", problem))
    }
    .refuse(
        "No suitable Python was found.", paste(problems, collapse = ""),
        "\nGet one with reticulate::install_python(\"3.11:latest\") or from ",
        "python.org, and give its path as installFactorome(python = ).",
        class = "factorome_setup_error"
    )
}

# Why this R cannot run factorome in `python`; NULL if it can.
.unsuitable <- function(python, libraries = FALSE) {
    if (!file.exists(python)) {
        return("there is no such file.")
    }
    log <- tempfile()
    on.exit(unlink(log))
    arguments <- c(
        .requirementsScript(),
        "check", .newestPython(), if (libraries) "libraries"
    )
    # A stub, such as pyenv leaves for other versions, makes R warn.
    status <- suppressWarnings(
        .runProcess(python, arguments, stdout = log, stderr = log)
    )
    if (status != 0L) utils::tail(c("it does not run.", readLines(log)), 1L)
}

# R puts the system's libraries first on LD_LIBRARY_PATH. A Python built
# elsewhere would then load the system's libpython, and lose modules like ssl.
.runProcess <- function(python, arguments, ...) {
    path <- Sys.getenv("LD_LIBRARY_PATH")
    setting <- character()
    if (nzchar(path) && .Platform$OS.type == "unix") {
        own <- file.path(dirname(dirname(normalizePath(python))), "lib")
        setting <- paste0("LD_LIBRARY_PATH=", shQuote(paste0(own, ":", path)))
    }
    system2(python, shQuote(arguments), env = setting, ...)
}

.runSetup <- function(python, arguments) {
    if (.runProcess(python, arguments) != 0L) {
        .refuse(
            "The installation stopped; Python's own message is above. Check ",
            "the network and the free disk space. On Debian and Ubuntu, the ",
            "system's Python needs the package python3-venv.",
            class = "factorome_setup_error"
        )
    }
}
