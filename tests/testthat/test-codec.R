test_that("a table keeps NA, types, factor order and non-ASCII names", {
    table <- data.frame(
        text = c("NA", NA, "\u03b1-\u00e9", ""),
        whole = c(1L, NA, -.Machine$integer.max, 0L),
        truth = c(TRUE, NA, FALSE, TRUE),
        number = c(1, NA, Inf, -1e-300),
        level = factor(c("b", NA, "a", "b"), c("b", "unused", "a")),
        grade = ordered(c("low", "high", "low", NA), c("low", "high")),
        row.names = c("001", "NA", "\u732b", "a b")
    )
    names(table)[1] <- "t\u00e9xt"
    expect_identical(echo(table), table)
    expect_identical(echo(table[2, -1]), table[2, -1])
    expect_identical(echo(table[1, ]), table[1, ])
    expect_identical(echo(table[, 0]), table[, 0])
    expect_identical(as.list(echo(table[0, ])), as.list(table[0, ]))
})

test_that("columns that are wholly NA keep their type", {
    table <- data.frame(
        a = NA_character_, b = NA_integer_, c = NA, d = NA_real_, e = factor(NA)
    )
    expect_identical(echo(table), table)
})

test_that("text arrives whole, whatever its encoding or length", {
    latin <- iconv("caf\u00e9", "UTF-8", "latin1")
    long <- strrep("GENE;", 5000)
    expect_identical(echo(c(latin, long)), c("caf\u00e9", long))
    unmarked <- rawToChar(charToRaw("\u03b2"))
    withr::local_locale(c(LC_CTYPE = "C"))
    expect_identical(charToRaw(echo(unmarked)), charToRaw("\u03b2"))
})

test_that("columns that Python has no type for become plain ones", {
    table <- data.frame(day = as.Date("2024-03-01") + 0:1)
    table$pair <- cbind(x = 1:2, y = 3:4)
    table$tags <- list(c("a", "b"), "c")
    table$level <- addNA(factor(c(NA, "u")))
    expect_identical(echo(table), data.frame(
        day = c("2024-03-01", "2024-03-02"), pair.x = 1:2, pair.y = 3:4,
        tags = c("a, b", "c"), level = factor(c(NA, "u"))
    ))
})

test_that("lists of texts keep their order and names", {
    sets <- stats::setNames(lapply(12:1, function(n) letters[0:n + 1]), 12:1)
    expect_identical(echo(sets), sets)
    expect_identical(echo(unname(sets)), unname(sets))
    mixed <- list(c("a", "NA"), 1:2)
    expect_identical(echo(mixed), mixed)
})

test_that("options arrive as a Python user would type them", {
    expect_identical(echo(5), 5L)
    expect_identical(echo(2^40), 2^40)
    expect_identical(echo(c(0.5, 2)), c(0.5, 2))
    expect_identical(echo(c(a = 0.5, b = 1)), list(a = 0.5, b = 1L))
    expect_identical(echo(factor("x")), "x")
    nested <- list(a = NULL, b = list(), c = list(TRUE, "x"))
    expect_identical(echo(nested), nested)
    expect_null(echo(NA))
    expectRefusal(echo(c(a = 1, 2)), "name of its own")
    expectRefusal(echo(mean), "class 'function'")
})

test_that("matrices keep their layout, and long ones cross in pieces", {
    expect_identical(echo(matrix(1:6, 2)), matrix(1:6, 2))
    expect_identical(echo(array(1:24 / 2, 2:4)), array(1:24 / 2, 2:4))
    expect_identical(echo(matrix(c(1L, NA), 1)), matrix(c(1, NA), 1))
    expect_identical(echo(matrix(0, 3, 0)), matrix(0, 3, 0))
    long <- matrix(seq_len(1001 * 1100) / 3, 1001)
    expect_true(identical(echo(long), long))
})

test_that("sparse matrices stay sparse, with their stored zeros", {
    x <- Matrix::sparseMatrix(c(1, 3, 2), c(1, 1, 4), x = c(5, 0, 7))
    expect_identical(echo(x), x)
    expect_identical(echo(methods::as(x, "TsparseMatrix")), x)
    vast <- Matrix::sparseMatrix(1e6, 1e6, x = 1)
    expect_identical(echo(vast)@x, 1)
    symmetric <- Matrix::forceSymmetric(x[, 1:3], "L") != 0
    expect_equal(as.matrix(echo(symmetric)), as.matrix(symmetric) + 0)
})
