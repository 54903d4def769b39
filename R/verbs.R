#' Select the genes of each factor
#'
#' Uses the rule that suits the fit: stability across refits for sparse CP, a
#' chi-squared test for the PCA- and tensor-based methods, marker genes for
#' PLIER.
#'
#' @param fit A [Factorization].
#' @param factors Names of factors, such as `c("F1", "F2")`. The chi-squared
#'   rule tests the named factors jointly.
#' @param ... Options of Python's `factorome.select_genes`, by name:
#' * `fdr`: the false discovery rate.
#' * `by`: a column of the sample table; takes the factors associated with it.
#' * `adjust`, `unit`: for the test of `by`, as in [associateFactors()].
#' * `sigma`: what a gene must stand out from in the chi-squared rule: `"auto"`,
#'   the unchanged genes and its own noise; `"sd"`, as in the papers; or
#'   `"null"`.
#'
#' @return A [S4Vectors::DataFrame] of every tested gene: `factor`, `gene`,
#'   `selected`, `loading`, the `effect` in log2 units, and the rule's evidence.
#'
#' @examples
#' fit <- calculatePCAFE(influenzaData(), rank = 4, seed = 0)
#' genes <- selectGenes(fit, "F2")
#' head(genes[genes$selected, ])
#' @export
selectGenes <- function(fit, factors = NULL, ...) {
    .asTable(.callPython("select_genes", .checkFit(fit), factors, ...))
}

#' Test factors for enrichment in gene sets
#'
#' Tests each factor's selected genes, in each direction, against the genes that
#' entered the fit. A PLIER fit's own sets are reported by their held-out AUC,
#' and for it `gene.sets` may be left out.
#'
#' @inheritParams selectGenes
#' @inheritParams readGeneSets
#' @inheritParams calculateSparseCP
#' @param ... Options of Python's `factorome.enrich`, by name:
#' * `method`: `"ora"` for over-representation, or `"gsea"` for the ranked test.
#' * `factors`: the factors to test.
#' * `gene_symbols`: the column of the gene table that the sets' names match.
#' * `min_size`, `max_size`: the sizes of the sets to test.
#' * `top_genes`: test only this many of a list's strongest genes.
#'
#' @return A [S4Vectors::DataFrame]: `factor`, `direction`, `gene_set`,
#'   `pvalue`, `padj`, the effect size and the `genes` behind it.
#'
#' @examples
#' fit <- calculatePCAFE(influenzaData(), rank = 4, seed = 0)
#' terms <- enrichFactors(fit, exampleGeneSets("blood"))
#' terms[terms$padj < 0.001, c("factor", "gene_set", "padj")]
#' @export
enrichFactors <- function(fit, gene.sets = NULL, ..., seed = NULL) {
    .asTable(.callPython("enrich", .checkFit(fit), .asGeneSets(gene.sets), ...,
        rng = .seed(seed)
    ))
}

#' Match the factors of two fits
#'
#' Correlates the loadings of two fits, of any methods, on their shared genes.
#'
#' @param a,b Two [Factorization] objects.
#' @param ... Options of Python's `factorome.match_factors`, by name:
#'   `gene_symbols`, a column of the gene tables to match genes by; and `view`,
#'   for a fit of several views.
#'
#' @return A [S4Vectors::DataFrame] of every pair: `factor_a`, `factor_b`,
#'   the `similarity` and Spearman's `correlation` of their loadings, and
#'   whether they are `reciprocal`: similar, and each the other's best match.
#'
#' @examples
#' flu <- influenzaData()
#' half <- as.integer(flu$subject) %% 2 == 0
#' pairs <- matchFactors(
#'     calculatePCAFE(flu[, half], rank = 3),
#'     calculatePCAFE(flu[, !half], rank = 3)
#' )
#' pairs[pairs$reciprocal, ]
#' @export
matchFactors <- function(a, b, ...) {
    .asTable(.callPython("match_factors", .checkFit(a), .checkFit(b), ...))
}

#' Embed the samples by UMAP
#'
#' Needs Python's umap-learn: see `extras` in [installFactorome()]. The first
#' call of a session takes a while, as that library compiles its code.
#'
#' @inheritParams selectGenes
#' @inheritParams calculateSparseCP
#' @param ... Options of Python's `factorome.embed`, by name: `factors`,
#'   `n_neighbors`, `min_dist` and `n_components`.
#'
#' @return A matrix of samples x `UMAP1`, `UMAP2`.
#'
#' @examples
#' fit <- calculatePCAFE(influenzaData(), rank = 5, seed = 0)
#' if (interactive()) plot(embedFactors(fit), col = sampleData(fit)$symptoms)
#' @export
embedFactors <- function(fit, ..., seed = NULL) {
    .asMatrix(.callPython("embed", .checkFit(fit), ..., rng = .seed(seed)))
}
