# Run by check-r-conda.sh, from the repository root, with the package installed.

library(testthat)
message(R.version.string, ", reticulate ", packageVersion("reticulate"))

python <- Sys.getenv("RETICULATE_PYTHON")
ask <- function(code) system2(python, c("-c", shQuote(code)), stdout = TRUE)

# uv is given this machine's Python as one that it has downloaded, and no other
# to download, so that the tests need only the package index.
pythons <- tempfile()
version <- ask("import platform; print(platform.python_version())")
base <- ask("import sys; print(sys.base_prefix)")
home <- file.path(
    pythons, sprintf("cpython-%s-linux-%s-gnu", version, R.version$arch)
)
program <- file.path("bin", paste0("python", sub("[.][0-9]+$", "", version)))
stopifnot(
    dir.create(file.path(home, "bin"), recursive = TRUE),
    file.copy(file.path(base, program), file.path(home, program)),
    file.symlink(file.path(base, "lib"), home)
)
writeLines("{}", offered <- tempfile())

# A first fit in a new user's session, after `code`. A warning is a failure.
asNewUser <- function(code, ...) {
    withr::local_envvar(
        RETICULATE_PYTHON = NA, PATH = "/usr/bin:/bin",
        RETICULATE_UV = file.path(dirname(python), "uv"),
        UV_PYTHON_INSTALL_DIR = pythons, UV_PYTHON_DOWNLOADS = "never",
        UV_PYTHON_DOWNLOADS_JSON_URL = offered
    )
    withr::local_envvar(c(character(), ...))
    callr::r(function(code) {
        options(warn = 2)
        eval(code, globalenv())
        library(factorome)
        fit <- calculatePCAFE(influenzaData(), rank = 3, resamples = 0)
        list(
            genes = nrow(featureLoadings(fit)),
            managed = isTRUE(reticulate::py_config()$ephemeral)
        )
    }, list(substitute(code)), wd = tempdir())
}

invisible(with_reporter("stop", test_that("a first fit needs no set-up", {
    works <- list(genes = 4147L, managed = TRUE)
    # reticulate by itself would take this environment, which has no libraries.
    bare <- withr::local_tempdir()
    system2(python, c("-m venv --without-pip", bare))
    expect_identical(asNewUser(NULL, VIRTUAL_ENV = bare), works)
    expect_identical(asNewUser(NULL, RETICULATE_PYTHON = "managed"), works)
    # Something else starts Python, after the package is loaded or before.
    expect_identical(asNewUser({
        library(factorome)
        reticulate::py_config()
    }), works)
    expect_identical(asNewUser(reticulate::py_config()), works)
})))

test_dir("tests/testthat",
    filter = "^(codec|call|seurat-layers|setup)$", reporter = "check",
    package = "factorome", load_package = "installed"
)
