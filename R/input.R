# Any R container of expression data, as the AnnData that Python is to build.
#
# The Python package runs the input files too (from_r), so they name every
# function's package and use nothing of this one but the codec and .callPython.

# `counts = TRUE` asks for raw counts where a container holds both kinds.
.asData <- function(x, samples = NULL, assay.type = NULL, counts = FALSE) {
    if (is.array(x) && length(dim(x)) > 2L) {
        if (!is.null(c(samples, assay.type))) {
            .refuse("An array takes neither a sample table nor an assay.type.")
        }
        return(.object("tensor",
            values = x, axes = lapply(unname(dimnames(x)), .labels),
            names = .labels(names(dimnames(x)))
        ))
    }
    .dataObject(.parts(x, assay.type, counts), samples)
}

.dataObject <- function(parts, samples = NULL) {
    values <- parts$values
    numbered <- is.data.frame(values) && .row_names_info(values) < 0L
    .object("anndata",
        values = .valuesObject(values),
        gene_names = if (!numbered) .labels(rownames(values)),
        sample_names = .labels(colnames(values)),
        genes = parts$genes, samples = parts$samples,
        table = .tableOrPath(samples),
        normalized = parts$normalized, dropped = parts$dropped,
        abundance = parts$abundance, lengths = parts$lengths,
        assay = parts$assay, gene_factors = parts$gene_factors, vst = parts$vst,
        sizes = .numbers(parts$sizes),
        norm_factors = .numbers(parts$norm_factors)
    )
}

.tableOrPath <- function(x) {
    if (is.matrix(x)) {
        as.data.frame(x)
    } else if (is.character(x)) {
        path.expand(x)
    } else {
        x
    }
}

.labels <- function(names) if (!is.null(names)) .array(as.character(names))

.numbers <- function(x) if (!is.null(x)) .array(as.double(x))

# A list of `values` (genes x samples), the tables `genes` and `samples`, and
# `normalized`, which says how the values were normalised if they were. Where
# they apply: the `assay`'s name, the counts' `sizes`, edgeR's `norm_factors`
# and the `gene_factors`, and the `vst`.
.parts <- function(x, assay = NULL, counts = FALSE) {
    if (isS4(x)) .requireClassPackage(x)
    if (inherits(x, "MultiAssayExperiment")) {
        .singleViewParts(x, assay, counts)
    } else if (inherits(x, "DESeqDataSet") && is.null(assay) && !counts) {
        .deseqParts(x)
    } else if (inherits(x, "SummarizedExperiment")) {
        .experimentParts(x, assay, counts)
    } else if (inherits(x, "Seurat")) {
        .seuratParts(x, assay, counts)
    } else if (inherits(x, "ExpressionSet")) {
        .esetParts(x, assay)
    } else if (is.null(assay)) {
        .plainParts(x)
    } else {
        .refuse("A ", class(x)[1], " has no assays: leave out assay.type.")
    }
}

# What assay.type may be for `x`. An unnamed assay goes by its number.
.assayNames <- function(x) {
    if (isS4(x)) .requireClassPackage(x)
    if (inherits(x, "SummarizedExperiment")) {
        held <- SummarizedExperiment::assays(x, withDimnames = FALSE)
        names <- methods::allNames(as.list(held))
        ifelse(nzchar(names), names, seq_along(names))
    } else if (inherits(x, "MultiAssayExperiment")) {
        names(x)
    } else if (inherits(x, "Seurat")) {
        names(x@assays)
    } else if (inherits(x, "ExpressionSet")) {
        Biobase::assayDataElementNames(x)
    }
}

.plainParts <- function(x) {
    if (inherits(x, "DGEList")) {
        .dgeParts(x)
    } else if (inherits(x, "EList")) {
        list(
            values = x$E, genes = x$genes, samples = x$targets,
            normalized = "limma log-expression"
        )
    } else if (inherits(x, c("data.frame", "DataFrame"))) {
        list(values = .plainTable(x))
    } else if (is.list(x) && all(c("y", "model_pars_fit") %in% names(x))) {
        .sctransformParts(x)
    } else if (is.list(x) && "countsFromAbundance" %in% names(x)) {
        .tximportParts(x)
    } else if (length(dim(x)) == 2L) {
        list(values = x)
    } else {
        .refuse(
            "Expression data are needed, not an object of class '",
            class(x)[1], "'. Give a matrix or data frame with genes in rows, ",
            "a SummarizedExperiment (or a DESeq2 or single-cell one), an ",
            "ExpressionSet, a DGEList, a Seurat object or the result of ",
            "sctransform::vst() or tximport()."
        )
    }
}

# Counts that tximport has not corrected for length are corrected in Python.
.tximportParts <- function(x) {
    if (!identical(x[["countsFromAbundance"]], "no")) {
        return(list(values = x[["counts"]]))
    }
    list(
        values = x[["counts"]], abundance = unname(x[["abundance"]]),
        lengths = unname(x[["length"]])
    )
}

# An object read from a file does not load the package that defines its class.
.requireClassPackage <- function(x) {
    package <- attr(class(x), "package")
    if (identical(package, "Seurat")) package <- "SeuratObject"
    if (!is.null(package) && package != ".GlobalEnv") {
        .requirePackage(package, paste("read a", class(x)[1]))
    }
}

.requirePackage <- function(package, purpose) {
    if (!requireNamespace(package, quietly = TRUE)) {
        .refuse(
            "The R package ", package, " is needed to ", purpose,
            ". Install it in R with BiocManager::install(\"", package, "\")."
        )
    }
}

.valuesObject <- function(values) {
    if (inherits(values, "DelayedArray")) {
        return(.delayedObject(values))
    }
    if (inherits(values, c("Matrix", "data.frame"))) {
        return(values)
    }
    as.matrix(values)
}

.isRFile <- function(path) grepl("[.](rds|rda|rdata)$", tolower(path))

.readObject <- function(path) {
    if (!file.exists(path)) .refuse("There is no file ", path, ".")
    objects <- new.env()
    tryCatch(
        suppressWarnings(if (endsWith(tolower(path), ".rds")) {
            objects$saved <- readRDS(path)
        } else {
            load(path, objects)
        }),
        error = function(e) {
            .refuse(
                basename(path), " is not a whole file from saveRDS() or ",
                "save(): ", conditionMessage(e), "."
            )
        }
    )
    if (length(objects) != 1L) {
        .refuse(
            basename(path), " holds ", length(objects), " objects (",
            toString(ls(objects), width = 80), "). In R, save the one with ",
            "the expression data by saveRDS()."
        )
    }
    objects[[names(objects)]]
}
