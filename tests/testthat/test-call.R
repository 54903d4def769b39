# These tests need no Bioconductor package: the conda-forge run has none.

test_that("Python's warnings are R warnings, every time", {
    .bridge()
    mentions <- reticulate::import("factorome.model.mentions", convert = FALSE)
    text <- paste(
        "Try", reticulate::py_str(mentions$Setting("rng", 1L)),
        "or", reticulate::py_str(mentions$Function("pca"))
    )
    for (time in 1:2) {
        expect_warning(
            .callPython("model.errors.warn", text),
            "Try `seed=1` or `calculatePCAFE`",
            fixed = TRUE, class = "factorome_warning"
        )
    }
})

test_that("errors are classed, with no traceback in the message", {
    refusal <- expectRefusal(.callPython("datasets.gene_sets", "bone"), "bone")
    expect_s3_class(refusal, "factorome_error")
    expect_null(conditionCall(refusal))
    failure <- expect_error(
        .callPython("model.errors.name_some", 5),
        "^TypeError: [^\n]*$",
        class = "factorome_python_error"
    )
    expect_match(failure$python.traceback, "Traceback")
})

test_that("an unknown option is refused with the list of options", {
    expectRefusal(.callPython("datasets.simulate", genes = 5), "n_genes=")
    expectRefusal(.callPython("datasets.simulate", 5), "full names")
    expectRefusal(.callPython("pca", n.jobs = 1, n_jobs = 2), "set twice")
})

test_that("a long search shows progress, stops when asked and leaves nothing", {
    skip_on_os("windows")
    log <- withr::local_tempfile()
    session <- inNewSession(start = callr::r_bg, stderr = log, stdout = NULL, {
        signal <- outer(outer(rnorm(3000), runif(30)), runif(6))
        outcome <- tryCatch(
            .callPython("tune_cp", signal + rnorm(length(signal)),
                ranks = 5:20, splits = 2000, n_jobs = 2
            ),
            interrupt = function(condition) "interrupted"
        )
        list(outcome, .callPython("bridge.objects.unchanged", "still working"))
    })
    withr::defer(session$kill())
    showsProgress <- function() {
        any(grepl("% after", readLines(log, warn = FALSE), fixed = TRUE))
    }
    patience <- Sys.time() + 180
    while (session$is_alive() && !showsProgress() && Sys.time() < patience) {
        Sys.sleep(0.1)
    }
    expect_true(showsProgress())
    children <- ps::ps_children(session$as_ps_handle(), recursive = TRUE)
    session$interrupt()
    session$wait(60000)
    expect_identical(session$get_result(), list("interrupted", "still working"))
    expect_false(any(vapply(children, ps::ps_is_running, NA)))
})

test_that("an option switches progress off", {
    .bridge()
    progress <- reticulate::import("factorome.numerics.parallel.progress")
    usual <- progress$`_SILENT_SECONDS`
    withr::defer(progress$`_SILENT_SECONDS` <- usual)
    progress$`_SILENT_SECONDS` <- 0
    values <- matrix(rnorm(600), 100)
    shown <- function() {
        capture.output(
            fit <- calculatePCAFE(values, rank = 1),
            type = "message"
        )
    }
    expect_match(shown(), "PCA: ", all = FALSE)
    withr::local_options(factorome.progress = FALSE)
    expect_length(shown(), 0L)
})
