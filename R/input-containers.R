# The parts of each package's container. See input.R.

.experimentParts <- function(x, assay = NULL, counts = FALSE) {
    available <- SummarizedExperiment::assayNames(x)
    if (length(SummarizedExperiment::assays(x, withDimnames = FALSE)) == 0L) {
        .refuse("The ", class(x)[1], " holds no assay.")
    }
    delayedAssign("logged", .holdsLogs(x)) # judged once, and only if needed
    if (is.null(assay)) assay <- .usualAssay(available, !counts && logged)
    if (is.character(assay)) .checkAssay(assay, available)
    name <- if (is.character(assay)) assay else available[assay]
    marks <- S4Vectors::metadata(x)
    parts <- list(
        values = SummarizedExperiment::assay(x, assay),
        genes = SummarizedExperiment::rowData(x),
        samples = SummarizedExperiment::colData(x),
        assay = if (isTRUE(nzchar(name))) name else as.character(assay),
        dropped = marks$factorome_dropped
    )
    if (inherits(x, "DESeqTransform")) {
        parts$normalized <- "DESeq2 transformation"
    } else if (identical(name, "logcounts")) {
        if (logged) parts$normalized <- "logcounts"
    } else if (identical(name, "exprs")) {
        parts$normalized <- marks$factorome_normalized
        parts$vst <- marks$factorome_vst
    } else if (identical(name, "counts")) {
        parts <- .withOwnFactors(parts, x)
    }
    parts
}

.usualAssay <- function(available, logs) {
    if (all(c("counts", "logcounts") %in% available)) {
        return(if (logs) "logcounts" else "counts")
    }
    c(as.list(intersect(c("counts", "logcounts"), available)), 1L)[[1L]]
}

.holdsLogs <- function(x) {
    .areLogs(SummarizedExperiment::assay(x, "logcounts"), .assayOf(x, "counts"))
}

.assayOf <- function(x, name) {
    if (name %in% SummarizedExperiment::assayNames(x)) {
        SummarizedExperiment::assay(x, name)
    }
}

# Python judges whether the slot for logs holds such, from a few cells that it
# chooses; see logged.py. `counts` is NULL, or has the same genes and cells.
.areLogs <- function(values, counts = NULL) {
    inMemory <- !inherits(values, "DelayedArray") &&
        !inherits(counts, "DelayedArray")
    totals <- function(x) {
        if (inMemory && !is.null(counts)) {
            .array(unname(Matrix::colSums(x, na.rm = TRUE)))
        }
    }
    cells <- unlist(.callPython(
        "bridge.logged.telling_cells", ncol(values),
        totals(values), totals(counts)
    ))
    some <- function(x) {
        x <- x[, cells, drop = FALSE]
        if (inherits(x, "sparseMatrix")) x else as.matrix(x)
    }
    .callPython(
        "bridge.logged.holds_logs", some(values),
        if (!is.null(counts)) some(counts)
    )
}

# The size factors that go with an experiment's counts; see sizes.py.
.withOwnFactors <- function(parts, x) {
    if (inherits(x, "DESeqDataSet")) {
        lengths <- .assayOf(x, "avgTxLength")
        if (!is.null(lengths)) x <- .withDESeqFactors(x)
        parts$gene_factors <- DESeq2::normalizationFactors(x)
        if (!is.null(lengths) && !is.null(parts$gene_factors)) {
            parts$genes$factorome_log_length <-
                unname(rowMeans(log(lengths / parts$gene_factors)))
        }
    } else {
        parts$gene_factors <- .assayOf(x, "normalization_factors")
    }
    parts$sizes <- SummarizedExperiment::colData(x)[["sizeFactor"]]
    parts
}

.checkAssay <- function(assay, available) {
    if (length(assay) != 1L || !assay %in% available) {
        .refuse(
            "There is no assay named '", toString(assay), "'. The assays are: ",
            if (length(available)) toString(available) else "unnamed", "."
        )
    }
}

.deseqParts <- function(x) {
    if (ncol(x) == 1L) {
        return(.experimentParts(x, "counts")) # one sample has no dispersions
    }
    x <- .withDESeqFactors(x)
    counts <- DESeq2::counts(x, normalized = TRUE)
    # vst() fits its trend on 1,000 well-expressed genes, and stops with fewer.
    stabilize <- if (sum(rowMeans(counts) > 5) >= 1000L) {
        DESeq2::vst
    } else {
        DESeq2::varianceStabilizingTransformation
    }
    parts <- .experimentParts(x, "counts")
    parts$values <- SummarizedExperiment::assay(stabilize(x, blind = TRUE))
    parts$normalized <- "DESeq2 VST"
    parts$vst <- .pointsOnCurve(counts, parts$values)
    parts$assay <- NULL
    parts
}

# DESeq2 makes gene-wise factors where the object has transcript lengths.
.withDESeqFactors <- function(x) {
    if (!is.null(DESeq2::normalizationFactors(x)) ||
        !is.null(DESeq2::sizeFactors(x))) {
        return(x)
    }
    complete <- any(rowSums(DESeq2::counts(x) == 0L) == 0L)
    DESeq2::estimateSizeFactors(x,
        type = if (complete) "ratio" else "poscounts", quiet = TRUE
    )
}

# Points along the VST, from which Python repeats it; see frozen_vst.py.
.pointsOnCurve <- function(counts, values) {
    position <- asinh(sqrt(as.vector(counts)))
    step <- as.integer(ceiling(position / max(position) * 500))
    chosen <- which(!duplicated(step))
    chosen <- chosen[order(position[chosen])]
    chosen[length(chosen)] <- which.max(position)
    data.frame(count = counts[chosen], value = values[chosen])
}

# edgeR divides by the library size times its factor, or by exp(offset).
.dgeParts <- function(x) {
    parts <- list(
        values = x$counts, genes = x$genes, samples = x$samples,
        sizes = x$samples$lib.size, norm_factors = x$samples$norm.factors
    )
    if (!is.null(x$offset)) {
        offsets <- edgeR::makeCompressedMatrix(x$offset, dim(x$counts))
        parts$gene_factors <- exp(as.matrix(offsets))
    }
    parts
}

.sctransformParts <- function(x) {
    if (length(x$y) == 0L) {
        .refuse(
            "This sctransform result holds no residuals. ",
            "Run vst() with residual_type = \"pearson\"."
        )
    }
    list(
        values = x$y, samples = .rowsFor(x$cell_attr, colnames(x$y)),
        genes = .rowsFor(x$gene_attr, rownames(x$y)),
        normalized = "sctransform residuals"
    )
}

.rowsFor <- function(table, names) {
    if (!is.null(table)) table[match(names, rownames(table)), , drop = FALSE]
}

.esetParts <- function(x, assay) {
    if (is.null(assay)) assay <- "exprs"
    .checkAssay(assay, Biobase::assayDataElementNames(x))
    list(
        values = Biobase::assayDataElement(x, assay),
        genes = Biobase::fData(x), samples = Biobase::pData(x), assay = assay
    )
}

# One experiment of a MultiAssayExperiment, its samples under the primary names.
.mappedParts <- function(x, name, assay = NULL, counts = FALSE) {
    parts <- .parts(x[[name]], assay, counts)
    map <- MultiAssayExperiment::sampleMap(x)
    map <- map[map$assay == name, , drop = FALSE]
    primary <- map$primary[match(colnames(parts$values), map$colname)]
    if (anyDuplicated(primary)) {
        .refuse(
            "In '", name, "', several samples belong to ",
            toString(unique(primary[duplicated(primary)]), width = 80),
            ". Combine them with MultiAssayExperiment::mergeReplicates()."
        )
    }
    colnames(parts$values) <- primary
    samples <- .rowsFor(.plainTable(SummarizedExperiment::colData(x)), primary)
    if (!is.null(parts$samples)) {
        own <- .plainTable(parts$samples)
        extra <- setdiff(names(own), names(samples))
        samples[extra] <- own[extra]
    }
    parts$samples <- samples
    parts
}

.singleViewParts <- function(x, name, counts) {
    if (is.null(name) && length(x) == 1L) name <- names(x)
    if (is.null(name)) {
        .refuse(
            "This method takes one experiment. Choose it with assay.type: ",
            toString(names(x)), "."
        )
    }
    .checkAssay(name, names(x))
    parts <- .mappedParts(x, name, counts = counts)
    if (length(x) > 1L) parts$assay <- name
    parts
}
