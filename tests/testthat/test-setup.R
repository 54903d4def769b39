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
        RETICULATE_USE_MANAGED_VENV = "no", R_USER_DATA_DIR = home,
        PATH = path, .local_envir = frame
    )
    home
}

# As if reticulate had py_require(), or not. `make test-conda` runs a real one.
localManaging <- function(can, frame = parent.frame()) {
    set <- function(f) utils::assignInNamespace(".canManage", f, "factorome")
    original <- .canManage
    withr::defer(set(original), frame)
    set(function() can)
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

test_that("reticulate is told of the libraries that Python itself asks for", {
    declared <- .callPython("bridge.requirements.declared")
    expect_identical(.libraries(), unlist(declared[[1L]]))
    expect_identical(.projectValues("requires-python"), ">=3.11")
})

test_that("a reticulate that can manage Python does so, unless told not to", {
    localManaging(TRUE)
    localNewUser(dirname(bareEnvironment(withr::local_tempdir())))
    withr::local_dir(withr::local_tempdir())
    withr::local_envvar(VIRTUAL_ENV = NA, RETICULATE_MINICONDA_ENABLED = FALSE)
    if (!interactive()) expect_error(.choosePython(), "Run installFactorome")
    withr::local_envvar(RETICULATE_USE_MANAGED_VENV = NA)
    expect_identical(.choosePython(), "managed")
    withr::local_envvar(PATH = dirname(python))
    expect_identical(dirname(.choosePython()), dirname(python))
    withr::local_envvar(RETICULATE_PYTHON = "managed")
    expect_identical(.choosePython(), "managed")
})

test_that("an old reticulate starts, though RETICULATE_PYTHON is 'managed'", {
    path <- c(dirname(python), Sys.getenv("PATH"))
    localNewUser(paste(path, collapse = .Platform$path.sep))
    withr::local_envvar(RETICULATE_PYTHON = "managed")
    started <- inNewSession({
        utils::assignInNamespace(".canManage", function() FALSE, "factorome")
        .bridge()
        c(dirname(.runningPython()), Sys.getenv("RETICULATE_PYTHON"))
    })
    expect_identical(started, c(dirname(python), "managed"))
})

test_that("RETICULATE_PYTHON_ENV may name a virtual or a conda environment", {
    skip_on_os("windows")
    home <- normalizePath(localNewUser(Sys.getenv("PATH")))
    virtual <- bareEnvironment(file.path(home, "virtual"))
    conda <- bareEnvironment(file.path(home, "envs", "omics"))
    program <- file.path(home, "conda")
    listing <- sprintf("{\"envs\": [\"%s\"]}", dirname(dirname(conda)))
    writeLines(c("#!/bin/sh", paste("echo", shQuote(listing))), program)
    Sys.chmod(program)
    withr::local_envvar(WORKON_HOME = home, RETICULATE_CONDA = program)
    named <- function(name) {
        withr::with_envvar(c(RETICULATE_PYTHON_ENV = name), .requestedPython())
    }
    expect_identical(named("virtual"), virtual)
    expect_identical(named("omics"), conda)
    expect_error(named("absent"), "neither a virtual environment nor a conda",
        class = "factorome_setup_error"
    )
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
