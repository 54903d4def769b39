# Draws the panels that Python lays out; analysis/panels/panel.py describes
# them. Nothing is computed here.

.ink <- "#222222"
.faint <- "#666666"
.plain <- "#44546A"

# Lay out a plot in Python and draw it: a ggplot, or a patchwork of several.
.plotOf <- function(.name, ...) {
    panels <- .callPython(paste0("plotting.panels.", .name), ...)
    if (!is.null(names(panels))) {
        return(.drawPanel(panels))
    }
    if (length(panels) == 1L) {
        return(.drawPanel(panels[[1L]]))
    }
    across <- if (length(panels) <= 4L) length(panels) else 3L
    widths <- vapply(panels[seq_len(across)], function(x) x$size[1L], 1)
    # Side by side there is no room for keys between the panels.
    plots <- lapply(panels, .drawPanel, below = TRUE)
    patchwork::wrap_plots(plots, ncol = across, widths = widths)
}

#' @importFrom ggplot2 .data aes
.drawPanel <- function(panel, below = FALSE) {
    if (!length(panel$layers)) {
        blank <- ggplot2::element_rect(fill = "white", colour = NA)
        return(ggplot2::ggplot() +
            ggplot2::annotate("text", 0, 0, label = panel$note, size = 3.2) +
            ggplot2::theme_void() +
            ggplot2::theme(plot.background = blank))
    }
    tables <- Filter(nrow, panel$layers)
    layers <- Map(.drawLayer, names(tables), tables, list(panel))
    ggplot2::ggplot(tables[[which(names(tables) != "rules")[1L]]]) +
        unname(layers) +
        .positionScale(ggplot2::scale_x_continuous, panel$x) +
        .positionScale(ggplot2::scale_y_continuous, panel$y) +
        ggplot2::coord_cartesian(panel$x$limits, panel$y$limits, clip = "off") +
        .colourScale(panel$key, is.null(tables$points)) +
        ggplot2::ggtitle(panel$title, .orNull(panel$note)) +
        .panelTheme(panel, below)
}

.orNull <- function(text) if (nzchar(text)) text

.drawLayer <- function(kind, table, panel) {
    # The key colours the layer if it has the column for that.
    coloured <- function(geom, mapping, aesthetic, ...) {
        column <- intersect(c("group", "value"), names(table))
        fixed <- list(...)
        if (length(column) && !is.null(panel$key)) {
            mapping[[aesthetic]] <- aes(.data[[column[1L]]])[[1L]]
        } else {
            fixed[[aesthetic]] <- .plain
        }
        do.call(geom, c(list(mapping, table), fixed))
    }
    at <- aes(x = .data$x, y = .data$y)
    switch(kind,
        tiles = if (is.null(panel$layers$marks)) {
            coloured(ggplot2::geom_raster, at, "fill")
        } else {
            coloured(ggplot2::geom_tile, at, "fill",
                colour = "white", width = 1, height = 1
            )
        },
        bars = coloured(ggplot2::geom_rect, aes(
            xmin = .data$start, xmax = .data$x,
            ymin = .data$y - 0.37, ymax = .data$y + 0.37
        ), "fill"),
        columns = coloured(ggplot2::geom_rect, aes(
            xmin = .data$x - .data$width / 2, xmax = .data$x + .data$width / 2,
            ymin = .data$start, ymax = .data$y
        ), "fill"),
        lines = coloured(ggplot2::geom_path, at, "colour",
            linewidth = 0.7, show.legend = FALSE
        ),
        points = list(
            coloured(ggplot2::geom_point,
                aes(x = .data$x, y = .data$y, size = .pointSize(panel)),
                "colour",
                shape = 16, stroke = 0, alpha = if (nrow(table) > 60) 0.7 else 1
            ),
            ggplot2::scale_size_identity()
        ),
        .drawGuides(kind, table)
    )
}

# ggplot2's sizes are millimetres, of which a dot fills three quarters.
.pointSize <- function(panel) {
    scale <- panel$layers$points[["scale"]]
    panel$point_size * 0.47 * if (is.null(scale)) 1 else scale
}

# The layers that no key colours.
.drawGuides <- function(kind, table) {
    dashed <- list(colour = .faint, linewidth = 0.3, linetype = "dashed")
    rule <- function(geom, axis) {
        places <- list(table[[axis]][!is.na(table[[axis]])])
        names(places) <- paste0(axis, "intercept")
        if (length(places[[1L]])) do.call(geom, c(places, dashed))
    }
    switch(kind,
        segments = ggplot2::geom_segment(
            aes(.data$x, .data$y, xend = .data$xend, yend = .data$yend), table,
            colour = .ink, linewidth = 0.4
        ),
        rules = list(
            rule(ggplot2::geom_vline, "x"), rule(ggplot2::geom_hline, "y")
        ),
        marks = ggplot2::geom_point(aes(.data$x, .data$y), table,
            shape = 21, size = 1.3, stroke = 0.3, fill = "white", colour = .ink
        ),
        names = ggplot2::geom_text(
            aes(.data$x, .data$y, label = .data$text, hjust = .data$align),
            table,
            size = 2.5, colour = .ink
        ),
        stop("Unknown layer: ", kind)
    )
}

.positionScale <- function(scale, axis) {
    options <- list(name = .orNull(axis$title))
    if (!is.null(axis$ticks)) {
        options[c("breaks", "labels")] <- list(
            unlist(axis$ticks), unlist(axis$labels)
        )
    }
    if (!is.null(axis$limits)) options$expand <- c(0, 0)
    do.call(scale, options)
}

.colourScale <- function(key, filled) {
    if (is.null(key)) {
        return(NULL)
    }
    aesthetic <- if (filled) "fill" else "colour"
    if (is.null(key$groups)) {
        return(ggplot2::scale_fill_gradientn(
            name = key$title, colours = key$colours, limits = key$limits,
            na.value = "#BBBBBB", aesthetics = aesthetic
        ))
    }
    legend <- ggplot2::guide_legend(
        ncol = 1 + (length(key$groups) > 22L),
        override.aes = list(size = 3, alpha = 1)
    )
    ggplot2::scale_fill_manual(
        name = .orNull(key$title), limits = key$groups, aesthetics = aesthetic,
        values = stats::setNames(key$colours, key$groups),
        guide = if (key$shown) legend else "none"
    )
}

.panelTheme <- function(panel, below) {
    text <- ggplot2::element_text
    small <- function(axis) if (length(axis$ticks) > 30L) 6.5 else 8
    line <- ggplot2::element_line(colour = .faint, linewidth = 0.3)
    tiled <- !is.null(panel$layers$tiles)
    ramp <- !is.null(panel$key$limits)
    upright <- list(angle = 90, hjust = 1, vjust = 0.5)
    across <- c(list(size = small(panel$x)), if (panel$x$upright) upright)
    ggplot2::theme_classic(base_size = 9) + ggplot2::theme(
        plot.title = text(size = 10, face = "bold"),
        plot.subtitle = text(size = 8, colour = .faint),
        axis.text = text(colour = .ink),
        axis.text.x = do.call(text, across),
        axis.text.y = text(size = small(panel$y)),
        axis.line = if (tiled) ggplot2::element_blank() else line,
        axis.ticks = line,
        legend.position = if (below) "bottom" else "right",
        legend.justification = "top",
        legend.title = text(size = 8, face = "bold"),
        legend.text = text(size = 8),
        legend.key.size = ggplot2::unit(if (ramp) 14 else 10, "pt")
    )
}
