.bridge()
python <- .runningPython()

# A real Python without factorome's libraries.
bareEnvironment <- function(home) {
    .runProcess(python, c("-m", "venv", "--without-pip", home))
    .environmentPython(home)
}

# A session in which the user has set nothing up.
localNewUser <- function(path, frame = parent.frame()) {
    home <- withr::local_tempdir(.local_envir = frame)
    withr::local_envvar(
        RETICULATE_PYTHON = NA, RETICULATE_PYTHON_ENV = NA, PYTHONPATH = NA,
        R_USER_DATA_DIR = home, PATH = path, .local_envir = frame
    )
    home
}

test_that("the two halves have one version", {
    expect_message(ok <- checkFactorome(), "Self-test: passed") |>
        expect_message("reticulate")
    expect_true(ok)
    report <- .callPython("doctor.diagnose")$text
    expect_match(report, paste("factorome", packageVersion("factorome")))
    expect_error(.bridge()$require_version("0.1.0"), "Restart R")
})

test_that("RETICULATE_PYTHON is respected, even where it cannot work", {
    bare <- bareEnvironment(withr::local_tempdir())
    withr::local_envvar(RETICULATE_PYTHON = python)
    expect_identical(.choosePython(), python)
    withr::local_envvar(RETICULATE_PYTHON = bare, PYTHONPATH = NA)
    expect_error(.choosePython(), "lacks anndata.*installFactorome",
        class = "factorome_setup_error"
    )
    withr::local_envvar(RETICULATE_PYTHON = file.path(tempdir(), "absent"))
    expect_error(.choosePython(), "no such file")
})

test_that("nothing is installed unasked", {
    skip_if(interactive())
    bare <- bareEnvironment(withr::local_tempdir())
    home <- localNewUser(dirname(bare))
    expect_error(.choosePython(), "Run installFactorome()",
        fixed = TRUE, class = "factorome_setup_error"
    )
    expect_length(list.files(home, all.files = TRUE, no.. = TRUE), 0)
    expect_error(installFactorome("absent"), "No suitable Python")
})

test_that("installFactorome makes the environment that later calls choose", {
    libraries <- dirname(dirname(reticulate::import("numpy")$`__file__`))
    home <- localNewUser(Sys.getenv("PATH"))
    withr::local_envvar(PIP_NO_INDEX = 1, PIP_FIND_LINKS = NA, PIP_QUIET = 3)
    expect_error(
        suppressMessages(installFactorome(python)), "installation stopped",
        class = "factorome_setup_error"
    )
    # With the libraries in sight, pip has nothing to download.
    withr::local_envvar(PYTHONPATH = libraries)
    own <- suppressMessages(installFactorome())
    expect_true(startsWith(own, home))
    expect_identical(.choosePython(), own)
    expect_identical(.runProcess(own, c("-c", "import ssl")), 0L)
})

test_that("a Python on the PATH is used if it has the libraries", {
    localNewUser(dirname(python))
    expect_identical(dirname(.choosePython()), dirname(python))
})

test_that("a failed import shows Python's own message and the remedy", {
    broken <- withr::local_tempdir()
    writeLines(
        "raise ImportError('pandas is broken')", file.path(broken, "pandas.py")
    )
    failure <- inNewSession(values = list(broken = broken), {
        reticulate::import("sys", convert = FALSE)$path$insert(0L, broken)
        tryCatch(influenzaData(), error = identity)
    })
    expect_s3_class(failure, "factorome_setup_error")
    expect_match(failure$message, "pandas is broken.*installFactorome")
})

test_that("a library below its floor is refused, however Python is chosen", {
    old <- withr::local_tempdir()
    dir.create(file.path(old, "gseapy-1.1.8.dist-info"))
    writeLines(
        c("Name: gseapy", "Version: 1.1.8"),
        file.path(old, "gseapy-1.1.8.dist-info", "METADATA")
    )
    tooOld <- "gseapy 1.1.8 is too old"
    withr::local_envvar(RETICULATE_PYTHON = python, PYTHONPATH = old)
    expect_error(.choosePython(), tooOld, class = "factorome_setup_error")
    running <- inNewSession({
        reticulate::py_config()
        said <- utils::capture.output(ok <- checkFactorome(), type = "message")
        list(ok = ok, said = said)
    })
    expect_false(running$ok)
    expect_match(running$said, tooOld, all = FALSE)

    skip_if(interactive())
    localNewUser(dirname(python))
    withr::local_envvar(PYTHONPATH = old)
    expect_error(.choosePython(), tooOld, class = "factorome_setup_error")
})
