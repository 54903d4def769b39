# Split layers came with SeuratObject 5, which the conda-forge run has.
if (utils::packageVersion("SeuratObject") >= "5") {
    counts <- methods::as(smallCounts() + 0, "CsparseMatrix")
    object <- SeuratObject::CreateSeuratObject(counts,
        meta.data = smallSamples()
    )
    object[["RNA"]] <- split(object[["RNA"]], f = object$subject)

    test_that("split layers are joined, with every cell", {
        parts <- .parts(object)
        expect_setequal(colnames(parts$values), colnames(counts))
        expect_equal(parts$values[, colnames(counts)], counts)
        expect_identical(
            parts$samples$subject,
            smallSamples()[colnames(parts$values), "subject"]
        )
        expect_null(parts$normalized)
    })

    test_that("normalised layers are used only if they cover every cell", {
        for (subject in c("a", "b", "c")) {
            expect_null(.parts(object)$normalized)
            layer <- paste0("data.", subject)
            SeuratObject::LayerData(object, layer) <-
                log1p(counts[, object$subject == subject])
        }
        parts <- .parts(object)
        expect_equal(parts$values[, colnames(counts)], log1p(counts))
        expect_identical(parts$normalized, "Seurat normalised data")
        raw <- .parts(object, counts = TRUE)$values
        expect_equal(raw[, colnames(counts)], counts)
    })

    test_that("a data layer that copies the counts is not normalised", {
        for (values in list(counts, counts * 0.037)) {
            old <- SeuratObject::CreateAssayObject(values)
            copied <- SeuratObject::CreateSeuratObject(values)
            suppressWarnings(copied[["RNA"]] <- methods::as(old, "Assay5"))
            expect_true("data" %in% SeuratObject::Layers(copied))
            expect_null(.parts(copied)$normalized)
            copied[["RNA"]] <- split(copied[["RNA"]], f = object$subject)
            parts <- .parts(copied)
            expect_null(parts$normalized)
            expect_equal(parts$values[, colnames(counts)], values)
        }
    })
}

test_that("a Seurat object gives its counts and its cells' table", {
    counts <- methods::as(smallCounts() + 0, "CsparseMatrix")
    parts <- .parts(
        SeuratObject::CreateSeuratObject(counts, meta.data = smallSamples())
    )
    expect_equal(parts$values, counts)
    expect_identical(parts$samples$time, smallSamples()$time)
    expect_null(parts$normalized)
})

test_that("an SCT assay gives its residuals, and says if they are few", {
    counts <- methods::as(smallCounts() + 0, "CsparseMatrix")
    object <- SeuratObject::CreateSeuratObject(counts)
    residuals <- as.matrix(counts[1:20, ]) - 30
    held <- SeuratObject::CreateAssayObject(counts)
    held@scale.data <- residuals
    object[["SCT"]] <- held
    expect_message(parts <- .parts(object), "20 of 60 genes")
    expect_identical(parts$values, residuals)
    object@assays$SCT@scale.data <- matrix(0, 0, 0)
    expectRefusal(.parts(object), "no residuals")
})

test_that("counts are the active assay's own, or those it was made from", {
    rna <- methods::as(smallCounts() + 0, "CsparseMatrix")
    protein <- `rownames<-`(rna[1:10, ] + 0, paste0("CD", 1:10))
    for (name in c("RNA", "Spatial")) {
        object <- SeuratObject::CreateSeuratObject(rna, assay = name)
        object[["ADT"]] <- SeuratObject::CreateAssayObject(protein)
        object[["joint"]] <- SeuratObject::CreateAssayObject(data = log1p(rna))
        corrected <- SeuratObject::CreateAssayObject(round(rna / 2))
        corrected@scale.data <- as.matrix(rna) - 30
        object[["SCT"]] <- corrected
        read <- function(active, ...) {
            SeuratObject::DefaultAssay(object) <- active
            .parts(object, ...)
        }
        for (active in c(name, "SCT", "joint")) {
            expect_equal(read(active, counts = TRUE)$values, rna)
            expect_identical(read(active)$assay, "SCT")
        }
        expect_equal(read("ADT", counts = TRUE)$values, protein)
        expect_equal(read("ADT")$values, protein)
    }
    object[["RNA"]] <- SeuratObject::CreateAssayObject(rna * 2)
    expect_equal(read("Spatial", counts = TRUE)$values, rna)
    expectRefusal(read("SCT", counts = TRUE), "no raw counts.*assay.type")
})
