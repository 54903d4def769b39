quantified <- function(folder) {
    withr::local_seed(1)
    names <- paste0("t", 1:60)
    files <- file.path(folder, c("a", "b", "c"), "quant.sf")
    for (file in files) {
        lengths <- stats::runif(60, 200, 2000)
        reads <- stats::rgamma(60, 0.5) * 100 * stats::rbinom(60, 1, 0.6)
        dir.create(dirname(file))
        table <- data.frame(
            Name = names, Length = 2200, EffectiveLength = lengths,
            TPM = 1e6 * proportions(reads / lengths), NumReads = reads
        )
        utils::write.table(table, file, FALSE, FALSE, "\t", row.names = FALSE)
    }
    list(
        files = stats::setNames(files, c("a", "b", "c")),
        genes = data.frame(tx = names, gene = sprintf("g%02d", rep(1:30, 2)))
    )
}

test_that("salmon's files and tximport's list give tximport's counts", {
    skip_if_not_installed("tximport")
    folder <- withr::local_tempdir()
    run <- quantified(folder)
    imported <- function(how) {
        suppressMessages(tximport::tximport(run$files, "salmon",
            tx2gene = run$genes, countsFromAbundance = how,
            dropInfReps = TRUE, importer = utils::read.delim
        ))
    }
    counts <- function(path, ...) {
        SummarizedExperiment::assay(readExpression(path, ...))
    }
    corrected <- imported("lengthScaledTPM")$counts
    expect_equal(counts(folder, transcripts = run$genes), corrected)
    expect_equal(
        counts(folder, transcripts = run$genes, correct_length = FALSE),
        imported("no")$counts
    )
    for (how in c("no", "lengthScaledTPM")) {
        saveRDS(imported(how), path <- withr::local_tempfile(fileext = ".rds"))
        expect_equal(counts(path), corrected)
    }
})

test_that("a matrix with samples in rows is to be transposed", {
    values <- matrix(1:12, 3, dimnames = list(c("a", "b", "c"), LETTERS[1:4]))
    samples <- data.frame(sample = c("a", "b", "c"), day = 1:3)
    expect_error(
        calculatePCAFE(values, samples = samples, rank = 1),
        "Transpose the data with `t()`",
        fixed = TRUE
    )
})
