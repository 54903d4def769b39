# The parts of a Seurat object. See input.R.

# Slots are read directly, so that objects saved by Seurat 3 need no update.
.seuratParts <- function(x, assay, counts) {
    if (is.null(assay)) assay <- .usualSeuratAssay(x, counts)
    .checkAssay(assay, names(x@assays))
    held <- x@assays[[assay]]
    residuals <- !counts && .isSCT(x, assay)
    parts <- if (residuals) {
        .seuratResiduals(held, assay)
    } else {
        .seuratValues(held, counts)
    }
    cells <- x@meta.data
    if (!"ident" %in% names(cells)) {
        cells$ident <- unname(x@active.ident[rownames(cells)])
    }
    parts$samples <- .rowsFor(cells, colnames(parts$values))
    genes <- if (inherits(held, "StdAssay")) held[[]] else held@meta.features
    parts$genes <- .rowsFor(genes, rownames(parts$values))
    parts$assay <- assay
    parts
}

# The active assay, in the form that is wanted: its raw counts, or the residuals
# that SCTransform() made of them.
.usualSeuratAssay <- function(x, counts) {
    active <- x@active.assay
    if (counts) {
        return(.sourceAssay(x, active))
    }
    ownResiduals <- "SCT" %in% names(x@assays) && !.isSCT(x, active) &&
        any(.sourceAssays(x, "SCT") %in% .sourceAssays(x, active))
    if (ownResiduals) "SCT" else active
}

.sourceAssay <- function(x, name) {
    sources <- .sourceAssays(x, name)
    if (length(sources) == 1L) {
        return(sources)
    }
    if (length(sources) == 0L && !.isSCT(x, name)) {
        return(name)
    }
    .refuse(
        "The active assay '", name, "' holds no raw counts, and the object ",
        "does not show which assay does. Choose one with assay.type: ",
        toString(names(x@assays)), "."
    )
}

# The assays that may hold the raw counts behind this one. An SCT assay's own
# counts are corrected for depth, and an integrated assay has none.
.sourceAssays <- function(x, name) {
    raw <- Filter(function(each) {
        !.isSCT(x, each) && .hasCounts(x@assays[[each]])
    }, names(x@assays))
    if (name %in% raw) {
        return(name)
    }
    held <- x@assays[[name]]
    models <- attr(held, "SCTModel.list")
    recorded <- unlist(lapply(models, attr, "umi.assay"))
    if (any(raw %in% recorded)) {
        return(intersect(raw, recorded))
    }
    Filter(function(each) {
        all(rownames(held) %in% rownames(x@assays[[each]]))
    }, raw)
}

.isSCT <- function(x, name) {
    name == "SCT" || inherits(x@assays[[name]], "SCTAssay")
}

.hasCounts <- function(held) {
    if (inherits(held, "StdAssay")) {
        any(grepl("^counts([.]|$)", names(held@layers)))
    } else {
        length(held@counts) > 0L
    }
}

.seuratResiduals <- function(held, name) {
    values <- SeuratObject::GetAssayData(held, "scale.data")
    if (length(values) == 0L) {
        .refuse(
            "The assay '", name, "' holds no residuals. Run ",
            "Seurat::SCTransform() again, or choose assay.type = \"RNA\"."
        )
    }
    if (nrow(values) < nrow(held)) {
        message(
            "Using the ", nrow(values), " of ", nrow(held), " genes that have ",
            "SCT residuals. For all genes, run SCTransform() with ",
            "return.only.var.genes = FALSE."
        )
    }
    list(values = values, normalized = "Seurat SCT residuals")
}

.seuratValues <- function(held, counts) {
    raw <- .seuratLayer(held, "counts")
    data <- if (!counts || is.null(raw)) .seuratLayer(held, "data")
    if (!is.null(data) && .areLogs(data, .alignedWith(raw, data))) {
        return(list(values = data, normalized = "Seurat normalised data"))
    }
    if (is.null(raw) && is.null(data)) {
        .refuse(
            "Neither the counts nor the data layers of this Seurat assay ",
            "cover every cell. Choose another assay with assay.type."
        )
    }
    list(values = if (is.null(raw)) data else raw)
}

.alignedWith <- function(raw, data) {
    if (identical(dimnames(raw), dimnames(data))) {
        raw
    } else if (all(rownames(data) %in% rownames(raw))) {
        raw[rownames(data), colnames(data), drop = FALSE]
    }
}

# The "counts" or "data" of every cell, or NULL. Seurat 5 splits them by sample.
.seuratLayer <- function(held, kind) {
    if (!inherits(held, "StdAssay")) {
        values <- methods::slot(held, kind)
        return(if (length(values) > 0L) values)
    }
    seurat <- function(name) getExportedValue("SeuratObject", name)
    layers <- seurat("Layers")(held)
    layers <- layers[layers == kind | startsWith(layers, paste0(kind, "."))]
    cells <- lapply(layers, function(name) {
        SeuratObject::Cells(held, layer = name)
    })
    if (!all(colnames(held) %in% unlist(cells))) {
        return(NULL)
    }
    if (!kind %in% layers) {
        held <- seurat("JoinLayers")(held, layers = kind, new = kind)
    }
    seurat("LayerData")(held, layer = kind)
}
