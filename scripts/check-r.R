# Build and check the R package (with testthat and the vignettes), run
# BiocCheck, and fit outside the checkout with copies from the tarball and from
# a git URL. Run from the repository root. Further arguments, such as
# --no-build-vignettes, go to R CMD build. The results stay in build/r.

root <- normalizePath(".")
work <- file.path(root, "build", "r")
unlink(work, recursive = TRUE)
dir.create(work, recursive = TRUE)
faults <- character()

step <- function(name, code) {
    message("== ", name)
    seconds <- system.time(tryCatch(code, error = function(e) {
        faults <<- c(faults, paste0(name, ": ", conditionMessage(e)))
    }))[["elapsed"]]
    message("== ", name, " took ", round(seconds), " s")
}

run <- function(program, ...) {
    status <- system2(file.path(R.home("bin"), program), shQuote(c(...)))
    if (status != 0L) stop(program, " failed")
}

# R CMD build copies the whole directory, with its Python environments, before
# it reads .Rbuildignore. So it gets a copy of the package's own files.
stage <- function() {
    parts <- list.files(root, all.files = TRUE, no.. = TRUE)
    ignored <- paste(readLines(".Rbuildignore"), collapse = "|")
    parts <- c(parts[!grepl(ignored, parts)], ".Rbuildignore")
    dir.create(file.path(work, "factorome"))
    file.copy(parts, file.path(work, "factorome"), recursive = TRUE)
}

# A fit must leave the installed package as it was.
fitWith <- function(library) {
    installed <- function() {
        tools::md5sum(list.files(file.path(library, "factorome"),
            all.files = TRUE, full.names = TRUE, recursive = TRUE
        ))
    }
    before <- installed()
    withr::local_envvar(PYTHONDONTWRITEBYTECODE = NA, NUMBA_CACHE_DIR = NA)
    callr::r(function(library) {
        library(factorome, lib.loc = library)
        fit <- calculatePCAFE(influenzaData(), rank = 3, resamples = 0)
        core <- reticulate::import("factorome")$`__file__`
        stopifnot(
            identical(dim(featureLoadings(fit)), c(4147L, 3L)),
            startsWith(normalizePath(core), normalizePath(library))
        )
    }, list(library), wd = tempdir())
    if (!identical(installed(), before)) {
        stop("a fit wrote into the installed package")
    }
}

invisible(stage())
setwd(work)

# R CMD check asks the repositories for their packages. An empty one is quick.
dir.create("empty/src/contrib", recursive = TRUE)
invisible(file.create("empty/src/contrib/PACKAGES"))
repos <- rep(paste0("file://", normalizePath("empty")), 4)
names(repos) <- c("CRAN", "BioCsoft", "BioCann", "BioCexp")
writeLines(deparse(call("options", repos = repos)), "profile.R")
Sys.setenv(
    R_PROFILE_USER = normalizePath("profile.R"),
    BIOCONDUCTOR_ONLINE_VERSION_DIAGNOSIS = "FALSE",
    R_USER_CACHE_DIR = file.path(work, "cache"),
    NOT_CRAN = "true", "_R_CHECK_CRAN_INCOMING_" = "false",
    R_BIOC_VERSION = format(tools:::.BioC_version_associated_with_R_version())
)

step("R CMD build", run("R", "CMD", "build", commandArgs(TRUE), "factorome"))
tarball <- normalizePath(list.files(pattern = "[.]tar[.]gz$"))

step("R CMD check", {
    # The build has just run the vignettes.
    try(run(
        "R", "CMD", "check", "--no-manual", "--no-vignettes", "--timings",
        tarball
    ))
    output <- Sys.glob("factorome.Rcheck/tests/testthat.Rout*")
    tally <- grep("^\\[ FAIL", unlist(lapply(output, readLines)), value = TRUE)
    message(tail(tally, 1L))
    log <- readLines("factorome.Rcheck/00check.log")
    status <- grep("^Status:", log, value = TRUE)
    if (!isTRUE(!grepl("ERROR|WARNING", status))) stop("failed. ", status)
    if (Sys.getenv("CI") == "true" && !any(grepl("SKIP 0", tally))) {
        stop("no test may be skipped in CI")
    }
})

step("BiocCheck", {
    found <- BiocCheck::BiocCheck(tarball,
        `no-check-deprecated` = TRUE, `no-check-CRAN` = TRUE,
        `no-check-bioc-help` = TRUE, `no-check-version-num` = TRUE
    )
    if (length(found$error)) stop(toString(unlist(found$error)))
})

step("Fit with the copy from the tarball", fitWith(
    file.path(work, "factorome.Rcheck")
))

if (file.exists(file.path(root, ".git"))) {
    step("Fit with a copy from a git URL", {
        library <- file.path(work, "from-git")
        dir.create(library)
        options(repos = character())
        remotes::install_git(paste0("file://", root),
            git = "external", lib = library, dependencies = FALSE,
            build = FALSE, force = TRUE, quiet = TRUE,
            INSTALL_opts = c("--no-test-load", "--no-byte-compile")
        )
        fitWith(library)
    })
}

writeLines(faults)
quit(status = as.integer(length(faults) > 0L))
