# Subjects in two arms, seen on four days, with three programmes.
trial <- function(absent = integer()) {
    withr::local_seed(1)
    design <- expand.grid(day = c(0, 1, 3, 7), subject = paste0("p", 1:14))
    person <- as.integer(design$subject)
    design$arm <- c("placebo", "treated")[person %% 2 + 1]
    design$age <- rnorm(14, 40, 10)[person]
    design$`cell count` <- rnorm(56)
    rownames(design) <- paste0("s", 1:56)
    activity <- matrix(rnorm(14 * 3, sd = 1.5), 14)[person, ] + rnorm(56 * 3)
    activity[, 1] <- activity[, 1] + 3 * (design$day == 7 & person %% 2 == 1)
    values <- matrix(rnorm(100 * 3), 100) %*% t(activity) + rnorm(100 * 56) + 20
    dimnames(values) <- list(paste0("g", 1:100), rownames(design))
    kept <- setdiff(1:56, absent)
    fit <- calculatePCAFE(values[, kept],
        samples = design[kept, ], rank = 3, resamples = 0,
        preprocess = preprocessParam(scale = "center")
    )
    list(fit = fit, data = cbind(design[kept, ], sampleFactors(fit)))
}
designs <- list(
    balanced = trial(),
    unbalanced = trial(c(2, 3, 9:12, 16, 21, 30, 31, 40, 47))
)

logP <- function(table, name) log(table$pvalue[table$factor == name])

for (kind in names(designs)) {
    fit <- designs[[kind]]$fit
    data <- designs[[kind]]$data
    data$day <- factor(data$day)

    test_that(paste("independent samples agree with lm:", kind), {
        found <- associateFactors(fit, ~ arm * day + age, unit = "samples")
        full <- lm(F1 ~ arm * day + age, data)
        last <- function(order) {
            table <- anova(lm(terms(order, keep.order = TRUE), data))
            table[3, "Pr(>F)"]
        }
        expected <- c(
            last(F1 ~ day + age + arm + arm:day),
            last(F1 ~ arm + age + day + arm:day),
            drop1(full, test = "F")[c("age", "arm:day"), "Pr(>F)"]
        )
        expect_equal(logP(found, "F1"), log(expected), tolerance = 1e-6)

        steps <- contrastFactors(fit, "day", by = "arm", unit = "samples")
        steps <- steps[steps$factor == "F2", ]
        rows <- c(3, 5, 7, 4, 6, 8)
        expect_equal(
            cbind(steps$lower, steps$upper),
            unname(confint(lm(F2 ~ arm / day, data))[rows, ]),
            tolerance = 1e-6
        )
    })

    test_that(paste("repeated samples agree with lmerTest:", kind), {
        skip_if_not_installed("lmerTest")
        found <- associateFactors(fit, ~ arm * day + age + `cell count`)
        steps <- contrastFactors(fit, "day", by = "arm", reference = 0)
        arms <- contrastFactors(fit, "arm", by = "day")
        for (name in c("F1", "F2", "F3")) {
            data$y <- data[[name]]
            model <- lmerTest::lmer(
                y ~ arm * day + age + `cell count` + (1 | subject), data
            )
            expected <- log(anova(model, type = 2)[["Pr(>F)"]])
            expect_equal(logP(found, name), expected, tolerance = 1e-3)

            model <- lmerTest::lmer(y ~ arm / day + (1 | subject), data)
            expected <- lmerTest::contest(model, diag(8), joint = FALSE)
            expected <- expected[c(3, 5, 7, 4, 6, 8, 2), ]
            own <- rbind(
                steps[steps$factor == name, ], arms[arms$factor == name, ][1, ]
            )
            expect_equal(own$estimate, expected$Estimate, tolerance = 1e-4)
            expect_equal(own$lower, expected$lower, tolerance = 1e-4)
            expect_equal(own$upper, expected$upper, tolerance = 1e-4)
            expect_equal(own$pvalue, expected[["Pr(>|t|)"]], tolerance = 1e-3)
        }
    })
}

test_that("a balanced design agrees with aov's error strata", {
    data <- designs$balanced$data
    strata <- summary(aov(F1 ~ arm * factor(day) + Error(subject), data))
    expected <- lapply(strata, function(stratum) stratum[[1]][["Pr(>F)"]])
    found <- associateFactors(designs$balanced$fit, ~ arm * day + (1 | subject))
    expect_equal(
        logP(found, "F1"), log(as.vector(na.omit(unlist(expected)))),
        tolerance = 1e-5
    )
    expect_identical(unique(found$covariate), c("arm", "day", "arm:day"))
})

test_that("a curve is R's natural spline", {
    fit <- designs$balanced$fit
    found <- associateFactors(fit, ~ s(`cell count`, 3), unit = "samples")
    model <- lm(F1 ~ splines::ns(`cell count`, 3), designs$balanced$data)
    expect_equal(found$pvalue[1], anova(model)[1, "Pr(>F)"], tolerance = 1e-6)
})

test_that("a plot takes a formula, and a formula is never run", {
    fit <- designs$balanced$fit
    expect_equal(
        plotAssociations(fit, ~ arm * day)$data$value,
        associateFactors(fit, ~ arm * day)$r2
    )
    expect_error(associateFactors(fit, ~ arm + stop(day)), "neither a column")
    expect_error(associateFactors(fit, F1 ~ arm), "left of ~")
})
