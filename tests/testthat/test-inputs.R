counts <- smallCounts()
samples <- smallSamples()
genes <- data.frame(symbol = toupper(rownames(counts)))
rownames(genes) <- rownames(counts)

symbols <- function(x) SummarizedExperiment::rowData(x)$symbol

expectParts <- function(got, values, normalized = NULL) {
    expect_equal(as.matrix(valuesOf(got)), as.matrix(values))
    expect_identical(got$subject, samples$subject)
    expect_identical(got$time, samples$time)
    expect_identical(S4Vectors::metadata(got)$factorome_normalized, normalized)
}

test_that("matrices and data frames keep values, names and the sample table", {
    sparse <- as(counts + 0, "CsparseMatrix")
    for (x in list(counts, sparse, as.data.frame(counts))) {
        expectParts(received(x, samples), counts)
    }
    expect_s4_class(valuesOf(received(sparse)), "dgCMatrix")
})

test_that("a sample table is joined by name, wherever the names are", {
    shuffled <- rbind(samples[12:1, ], other = samples[1, ])
    expectParts(received(counts, shuffled), counts)
    keyed <- cbind(shuffled, id = rownames(shuffled))
    rownames(keyed) <- NULL
    expectParts(received(counts, keyed), counts)
    expectParts(received(counts, S4Vectors::DataFrame(shuffled)), counts)
    expectRefusal(received(counts, samples[-5, ]), "no row.*s5")
    expect_identical(received(unname(counts), samples)$time, samples$time)
    expectRefusal(received(unname(counts), samples[-5, ]), "have no names")
})

test_that("a data frame's text columns are gene names and annotation", {
    table <- data.frame(id = rownames(counts), genes, counts, row.names = NULL)
    got <- received(table, samples)
    expectParts(got, counts)
    expect_identical(symbols(got), genes$symbol)
    expect_identical(rownames(received(table[5:9, ])), paste0("g", 5:9))
    table$s3[7] <- "n.d."
    expectRefusal(calculatePCAFE(table), "g7 has the text 'n.d.' in sample s3")
})

test_that("numeric gene identifiers and annotation are not samples", {
    table <- data.frame(entrez_id = 1e5 + 0:59, Length = 60:1, counts)
    rownames(table) <- NULL
    expect_identical(dimnames(received(table)), list(
        as.character(100000:100059), colnames(counts)
    ))
    fit <- calculatePCAFE(table, subset.row = as.character(100000:100029))
    expect_identical(geneData(fit)$Length, 60:31)
    table <- data.frame(counts[1:3, ], symbol = c("TP53", "MYC", "JUN"))
    rownames(table) <- c(7157L, 4609L, 3725L)
    expect_identical(rownames(received(table)), c("7157", "4609", "3725"))
})

test_that("Bioconductor's containers keep values and both tables", {
    annotated <- Biobase::AnnotatedDataFrame
    containers <- list(
        SummarizedExperiment::SummarizedExperiment(
            list(counts),
            rowData = genes, colData = samples
        ),
        Biobase::ExpressionSet(counts, annotated(samples), annotated(genes)),
        edgeR::DGEList(counts, samples = samples, genes = genes)
    )
    for (x in containers) {
        got <- received(x)
        expectParts(got, counts)
        expect_identical(symbols(got), genes$symbol)
    }
})

test_that("a SingleCellExperiment gives logcounts, else counts", {
    x <- SingleCellExperiment::SingleCellExperiment(
        list(other = -counts, counts = counts),
        colData = samples
    )
    expectParts(received(x), counts)
    SingleCellExperiment::logcounts(x) <- log1p(counts)
    expectParts(received(x), log1p(counts), "logcounts")
    expectParts(received(x, assay.type = "other"), -counts)
    expectRefusal(received(x, assay.type = "tpm"), "other, counts, logcounts")
    fit <- calculatePCAFE(x, preprocess = preprocessParam(normalize = "log"))
    expect_null(fitInfo(fit)$preprocess$source)
})

test_that("a DESeqDataSet gives its own VST, with its size factors", {
    for (size in c(60, 1500)) {
        dds <- DESeq2::DESeqDataSetFromMatrix(smallCounts(size), samples, ~time)
        DESeq2::sizeFactors(dds) <- seq(0.5, 2, length.out = 12)
        stabilized <- suppressMessages(if (size > 1000) {
            DESeq2::vst(dds)
        } else {
            DESeq2::varianceStabilizingTransformation(dds)
        })
        got <- suppressMessages(received(dds))
        expectParts(got, valuesOf(stabilized), "DESeq2 VST")
    }
    expectParts(
        received(stabilized), valuesOf(stabilized), "DESeq2 transformation"
    )
    expectParts(received(dds, counts = TRUE), smallCounts(1500))
})

test_that("a DESeqDataSet with a zero in every gene still gets size factors", {
    counts[cbind(1:60, rep(1:12, 5))] <- 0L
    dds <- DESeq2::DESeqDataSetFromMatrix(counts, samples, ~1)
    expect_true(all(is.finite(valuesOf(suppressMessages(received(dds))))))
})

test_that("Seurat's own SCT residuals and normalised data are used", {
    cells <- as(smallCounts(200, 120, mu = 3) + 0, "CsparseMatrix")
    object <- Seurat::CreateSeuratObject(cells, meta.data = smallSamples(120))
    object <- Seurat::NormalizeData(object, verbose = FALSE)
    object <- suppressWarnings(
        Seurat::SCTransform(object, variable.features.n = 50, verbose = FALSE)
    )
    expect_message(got <- received(object), "50 of [0-9]+ genes")
    expect_equal(valuesOf(got), object[["SCT"]]@scale.data)
    expect_identical(got$time, smallSamples(120)$time)
    rna <- received(object, assay.type = "RNA")
    expect_equal(
        valuesOf(rna), SeuratObject::GetAssayData(object[["RNA"]], "data")
    )
    expect_equal(valuesOf(received(object, counts = TRUE)), cells)
    twin <- object
    twin[["spliced"]] <- SeuratObject::CreateAssayObject(cells * 2)
    expect_equal(.parts(twin, counts = TRUE)$values, cells)

    fit <- suppressMessages(calculatePCAFE(object, rank = 2))
    reduction <- addFactors(object, fit)[["factorome"]]
    expect_equal(
        unname(SeuratObject::Embeddings(reduction)), unname(sampleFactors(fit))
    )
    expect_setequal(rownames(SeuratObject::Loadings(reduction)), rownames(got))
})

test_that("files saved by DESeq2 and by Seurat 3 are read", {
    dds <- readRDS(sharedData("files", "dds.rds"))
    got <- suppressMessages(readExpression(sharedData("files", "dds.rds")))
    expect_identical(dimnames(got), dimnames(dds))
    path <- sharedData("files", "seurat_v3_s_small3.rda")
    old <- get(load(path))
    expect_equal(valuesOf(readExpression(path)), old@assays$RNA@data)
})

test_that("a MultiAssayExperiment's views are matched by its sample map", {
    protein <- log1p(counts[1:20, 12:2])
    colnames(protein) <- paste0("run", 1:11)
    map <- data.frame(
        assay = factor(rep(c("rna", "protein"), c(12, 11))),
        primary = paste0("s", c(1:12, 12:2)),
        colname = c(colnames(counts), colnames(protein))
    )
    x <- MultiAssayExperiment::MultiAssayExperiment(
        list(rna = counts, protein = protein), samples, map
    )
    views <- echo(.asViews(x))
    expectParts(views$rna, counts)
    expect_equal(valuesOf(views$protein), log1p(counts[1:20, 12:2]))
    expect_identical(views$protein$time, samples$time[12:2])
    expectParts(received(x, assay.type = "rna"), counts)
    expectRefusal(received(x), "assay.type: rna, protein")
})

test_that("what is not expression data is refused", {
    expectRefusal(received(1:5), "class 'integer'")
    expectRefusal(received(data.frame(a = "x", b = "y")), "No column")
    expectRefusal(received(counts, assay.type = "counts"), "no assays")
    rownames(counts)[4] <- NA
    expectRefusal(received(counts), "gene number 4 is NA")
    expectRefusal(.asViews(list(counts, counts)), "its own name")
    expectRefusal(.asViews(counts), "Several data sets")
})

test_that("a copy of the counts is not taken for logs", {
    cells <- as(smallCounts(200, 30, mu = 3) + 0, "CsparseMatrix")
    converted <- function(x) Seurat::as.SingleCellExperiment(x)
    for (values in list(cells, cells * 0.37)) {
        object <- Seurat::CreateSeuratObject(values)
        for (x in list(object, converted(object))) {
            expect_null(.parts(x)$normalized)
            expect_equal(.parts(x)$values, values)
        }
        copy <- .parts(converted(object), "logcounts")
        expect_null(copy$normalized)
    }
    logged <- Seurat::NormalizeData(object, verbose = FALSE)
    expect_identical(.parts(converted(logged))$normalized, "logcounts")
    unlogged <- Seurat::NormalizeData(object,
        normalization.method = "RC", verbose = FALSE
    )
    half <- merge(logged[, 1:25], object[, 26:30])
    for (x in list(unlogged, half, converted(half))) {
        expect_null(.parts(x)$normalized)
        expect_equal(.parts(x)$values, values)
    }
})

test_that("logs are kept, though a cell of zeros and ones equals its counts", {
    counts[, 1] <- counts[, 1] > 30
    x <- SingleCellExperiment::SingleCellExperiment(
        list(counts = counts, logcounts = log2(counts + 1)),
        colData = samples
    )
    expectParts(received(x), log2(counts + 1), "logcounts")
})
