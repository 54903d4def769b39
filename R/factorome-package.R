#' @details
#' Python is set up on first use or, with reticulate before 1.41, by
#' [installFactorome()]. Fit with [calculateProgrammes()],
#' [calculateSparseCP()], [calculatePCAFE()], [calculateHOSVD()],
#' [calculateCrossSVD()], [calculateMultiomics()] or [calculatePLIER()]. Each
#' returns a [Factorization], for [selectGenes()], [associateFactors()],
#' [enrichFactors()] and the other functions that take a fit.
#'
#' Options given through `...` go to Python under their Python names, in which
#' a dot may stand for the underscore: `n_jobs` or `n.jobs`.
#' `options(factorome.progress = FALSE)` switches the progress bar off.
#'
#' @section Conditions:
#' Warnings from Python have the class `factorome_warning`. Errors have the
#' class `factorome_error`, and one of `factorome_input_error` (the data or an
#' option), `factorome_setup_error` (Python could not start) and
#' `factorome_python_error` (anything else; the condition's `python.traceback`
#' is for a bug report).
#'
#' @return The package's functions describe their own results.
#' @keywords internal
"_PACKAGE"

#' What is taken from each kind of input
#'
#' Genes are rows. Counts are normalised once, and values that are already
#' normalised are never logged again. `assay.type` chooses another assay.
#'
#' * A matrix: its values. A sparse one stays sparse.
#' * A data frame: its samples' columns. Text columns, and those with headings
#'   such as `gene_id` or `Length`, are gene names and annotation.
#' * A `SummarizedExperiment` or `SingleCellExperiment`: `logcounts`, else
#'   `counts`, else the first assay.
#' * A `DESeqDataSet`: DESeq2's blind VST, with the object's size factors.
#' * A `DESeqTransform`, an `EList` or the result of `sctransform::vst()`: its
#'   values, taken as normalised.
#' * A `DGEList` or an `ExpressionSet`: `counts` or `exprs`.
#' * The result of `tximport()`: its counts, corrected for length.
#' * A Seurat object: the active assay's SCT residuals, else its normalised
#'   data, else its counts. Split layers are joined.
#' * A `MultiAssayExperiment`: each experiment, its samples named by the sample
#'   map. For a method of one view, `assay.type` names the experiment.
#' * A `DelayedArray` on disk: read in blocks. Pending operations are first
#'   carried out into a temporary file.
#' * An array with genes first, for the tensor methods: its other dimensions are
#'   the modes.
#'
#' `logcounts` and Seurat's `data` are passed over unless they hold logs. Counts
#' are divided by the object's own size factors or gene-wise factors, if it has
#' any.
#'
#' Sample and gene tables keep their types, `NA` and the order of factor levels.
#' Dates and list columns become text.
#'
#' @return This page describes the argument `x` of the fitters.
#' @examples
#' counts <- matrix(rpois(600, 50), 100, dimnames = list(NULL, letters[1:6]))
#' table <- data.frame(id = letters[6:1], group = gl(2, 3))
#' sampleData(calculatePCAFE(counts, samples = table, rank = 2))
#' @name factorome-inputs
NULL
