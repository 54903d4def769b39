#' Translate the names of human and mouse genes
#'
#' Uses a bundled table, and no network. The verbs translate by themselves
#' wherever two lists of genes meet, so this is needed only to see or keep the
#' other names.
#'
#' @param names Symbols, Ensembl gene IDs (with or without versions) or Entrez
#'   IDs. Their kind and species are recognised.
#' @param ... Options of Python's `factorome.translate_genes`, by name:
#' * `to`: `"symbol"`, `"ensembl"` or `"entrez"`.
#' * `organism`: `"human"` or `"mouse"`, the species whose names to give,
#'   through one-to-one orthologs. By default each gene's own.
#'
#' @return A table with a row for each name, in order: `name`, `translation`
#'   (`NA` if there is none), the name's own `organism`, a `status`, and the
#'   `candidates` of an ambiguous name.
#'
#' @examples
#' translateGenes(c("ENSG00000141510.17", "ENSG00000229807"))
#' translateGenes(c("Trp53", "Cd8b1"), organism = "human")
#' @export
translateGenes <- function(names, ...) {
    if (!is.atomic(names) || length(dim(names)) > 1L) {
        .refuse("`names` must be a vector of gene names, such as rownames(x).")
    }
    .asTable(.callPython("translate_genes", I(as.vector(names)), ...))
}
