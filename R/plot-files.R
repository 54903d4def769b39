#' Save a plot at the size that it was laid out for
#'
#' Every plot takes `width`, in millimetres: 89 and 183 are one and two columns
#' of a journal. Its text is then 6 to 8 points, long names are wrapped, and
#' panels are stacked where they must be, so that nothing is cut off.
#' `saveFigure()` writes the plot at that width and the height that it needs.
#' Without a `width`, the size is whatever suits the plot.
#'
#' @param plot The result of one of this package's plots, which may have been
#'   added to.
#' @param path A file name, whose ending gives the format, as in
#'   [ggplot2::ggsave()].
#' @param ... Further arguments of [ggplot2::ggsave()], such as `dpi`.
#'
#' @return `path`, invisibly.
#'
#' @examples
#' fit <- calculatePCAFE(influenzaData()[1:500, ], rank = 3, seed = 0)
#' saveFigure(plotFactor(fit, "F2", width = 89), tempfile(fileext = ".pdf"))
#' @family plots
#' @export
saveFigure <- function(plot, path, ...) {
    inches <- attr(plot, "inches")
    if (is.null(inches)) {
        .refuse(
            "plot must come from one of factorome's plots, such as ",
            "plotFactor(). Save any other with ggplot2::ggsave()."
        )
    }
    if (any(c("width", "height", "units") %in% names(list(...)))) {
        .refuse(
            "Give the width to the plot, which lays itself out for it, as in ",
            "plotFactor(fit, width = 89). The height follows."
        )
    }
    ggplot2::ggsave(path, plot,
        width = inches[1L], height = inches[2L], limitsize = FALSE, ...
    )
    invisible(path)
}
