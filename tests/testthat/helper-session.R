# Code that gives a new R process the package's functions, private ones too.
loaderCode <- function() {
    home <- getNamespaceInfo("factorome", "path")
    load <- if (dir.exists(file.path(home, "Meta"))) {
        bquote(library(factorome, lib.loc = .(dirname(home))))
    } else {
        bquote(pkgload::load_all(.(home), quiet = TRUE, helpers = FALSE))
    }
    bquote({
        suppressMessages(.(load))
        asNamespace("factorome")
    })
}

# Run `code` in a new R process. `start` is callr::r or callr::r_bg.
inNewSession <- function(code, values = list(), start = callr::r, ...) {
    start(function(loader, code, values) eval(code, values, eval(loader)),
        list(loaderCode(), substitute(code), values), ...
    )
}

# Run Python code in a process of its own, as a Python user would.
runPython <- function(code, ...) {
    .bridge()
    script <- withr::local_tempfile(fileext = ".py", lines = code)
    compiler <- reticulate::import("factorome.numerics.parallel.compiler")
    withr::local_envvar(
        PYTHONPATH = .packageFile("python"), PYTHONDONTWRITEBYTECODE = 1,
        NUMBA_CACHE_DIR = compiler$cache_folder
    )
    status <- .runProcess(.runningPython(), c(script, ...))
    testthat::expect_identical(status, 0L)
}
