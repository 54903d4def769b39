# Draws the panels that Python lays out; plotting/panels/panel.py describes
# them. Nothing is computed here.

.ink <- "#222222"
.faint <- "#666666"
.grey <- "#BBBBBB"
.plain <- "#44546A"

# Lay out a plot in Python and draw it: a ggplot, or a patchwork of several.
# It remembers the size of its page, for saveFigure().
.plotOf <- function(.name, ...) {
    page <- .callPython(paste0("pl.", .name, ".page"), ...)
    panels <- page$panels
    plot <- if (length(panels) == 1L) {
        .drawPanel(panels[[1L]])
    } else {
        # On a device of unknown width there may be no room for keys between
        # the panels.
        below <- is.null(list(...)[["width"]])
        patchwork::wrap_plots(lapply(panels, .drawPanel, below = below),
            ncol = length(page$column_widths),
            widths = page$column_widths, heights = page$row_heights
        )
    }
    attr(plot, "inches") <- page$size
    plot
}

#' @importFrom ggplot2 .data aes
.drawPanel <- function(panel, below = FALSE) {
    if (!length(panel$layers)) {
        blank <- ggplot2::element_rect(fill = "white", colour = NA)
        return(ggplot2::ggplot() +
            ggplot2::annotate("text", 0, 0,
                label = panel$note, size = (panel$text_size + 1) / ggplot2::.pt
            ) +
            ggplot2::theme_void() +
            ggplot2::theme(plot.background = blank))
    }
    tables <- Filter(nrow, panel$layers)
    layers <- Map(.drawLayer, names(tables), tables, list(panel))
    main <- which(!names(tables) %in% c("rules", "frames", "bands"))[1L]
    ggplot2::ggplot(tables[[main]]) +
        unname(layers) +
        .positionScale(ggplot2::scale_x_continuous, panel$x) +
        .positionScale(ggplot2::scale_y_continuous, panel$y) +
        ggplot2::coord_cartesian(panel$x$limits, panel$y$limits, clip = "off") +
        .colourScales(panel) +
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
        bands = coloured(ggplot2::geom_ribbon, aes(
            x = .data$x, ymin = .data$y, ymax = .data$yend, group = .data$series
        ), "fill", alpha = 0.3, show.legend = FALSE),
        lines = if (is.null(table[["series"]])) {
            coloured(ggplot2::geom_path, at, "colour",
                linewidth = 0.7, show.legend = FALSE
            )
        } else {
            coloured(ggplot2::geom_path,
                aes(x = .data$x, y = .data$y, group = .data$series), "colour",
                linewidth = 0.35, key_glyph = "point"
            )
        },
        strips = .drawStrips(table, panel$strip_key),
        points = list(
            coloured(ggplot2::geom_point,
                aes(x = .data$x, y = .data$y, size = .pointSize(panel)),
                "colour",
                shape = 16, stroke = 0, alpha = if (nrow(table) > 60) 0.7 else 1
            ),
            ggplot2::scale_size_identity()
        ),
        .drawGuides(kind, table, panel)
    )
}

# ggplot2's sizes are millimetres, of which a dot fills three quarters.
.pointSize <- function(panel) {
    scale <- panel$layers$points[["scale"]]
    panel$point_size * 0.47 * if (is.null(scale)) 1 else scale
}

# The heatmap has taken the scale of fills, so the bars' colours are fixed, and
# unseen dots give them a key.
.drawStrips <- function(table, key) {
    dots <- data.frame(x = table$x[1L], y = table$y[1L], group = key$groups)
    list(
        ggplot2::geom_rect(aes(
            xmin = .data$x, xmax = .data$xend,
            ymin = .data$y - .data$height / 2, ymax = .data$y + .data$height / 2
        ), table, fill = table$colour),
        ggplot2::geom_point(aes(.data$x, .data$y, colour = .data$group), dots,
            shape = 15, alpha = 0
        )
    )
}

# The layers that no key colours.
.drawGuides <- function(kind, table, panel) {
    dashed <- list(colour = .faint, linewidth = 0.3, linetype = "dashed")
    rule <- function(geom, axis) {
        places <- list(table[[axis]][!is.na(table[[axis]])])
        names(places) <- paste0(axis, "intercept")
        if (length(places[[1L]])) do.call(geom, c(places, dashed))
    }
    switch(kind,
        frames = list(
            ggplot2::geom_rect(aes(
                xmin = .data$x, xmax = .data$xend,
                ymin = .data$y, ymax = .data$yend
            ), table, fill = "#F2F2F2"),
            ggplot2::geom_segment(
                aes(.data$x, .data$zero, xend = .data$xend, yend = .data$zero),
                table,
                colour = .grey, linewidth = 0.2
            )
        ),
        segments = ggplot2::geom_segment(
            aes(.data$x, .data$y, xend = .data$xend, yend = .data$yend), table,
            colour = .ink, linewidth = 0.4
        ),
        rules = list(
            rule(ggplot2::geom_vline, "x"), rule(ggplot2::geom_hline, "y")
        ),
        marks = ggplot2::geom_point(aes(.data$x, .data$y), table,
            shape = 21, stroke = 0.3, fill = "white", colour = .ink,
            size = min(1.3, 15 * panel$size[1L] / diff(panel$x$limits))
        ),
        names = ggplot2::geom_text(
            aes(.data$x, .data$y, label = .data$text, hjust = .data$align),
            table,
            size = (panel$text_size - 1) / ggplot2::.pt, colour = .ink
        ),
        stop("Unknown layer: ", kind)
    )
}

.positionScale <- function(scale, axis) {
    # On a small device, labels that would overlap are left out.
    options <- list(
        name = .orNull(axis$title),
        guide = ggplot2::guide_axis(check.overlap = TRUE)
    )
    if (!is.null(axis$ticks)) {
        options[c("breaks", "labels")] <- list(
            unlist(axis$ticks), unlist(axis$labels)
        )
    }
    if (!is.null(axis$limits)) options$expand <- c(0, 0)
    do.call(scale, options)
}

.colourScales <- function(panel) {
    drawn <- names(panel$layers)
    filled <- !any(c("points", "lines") %in% drawn)
    list(
        .colourScale(panel$key, if (filled) "fill" else "colour"),
        if ("bands" %in% drawn) .colourScale(panel$key, "fill", shown = FALSE),
        .colourScale(panel$strip_key, "colour")
    )
}

.colourScale <- function(key, aesthetic, shown = key$shown) {
    if (is.null(key)) {
        return(NULL)
    }
    if (is.null(key$groups)) {
        return(ggplot2::scale_fill_gradientn(
            name = key$title, colours = key$colours, limits = key$limits,
            na.value = .grey, aesthetics = aesthetic,
            guide = ggplot2::guide_colourbar(order = 1)
        ))
    }
    legend <- ggplot2::guide_legend(
        ncol = key$columns, byrow = key$columns == 1L, order = 2,
        override.aes = list(size = 3, alpha = 1)
    )
    ggplot2::scale_fill_manual(
        name = .orNull(key$title), limits = key$groups, aesthetics = aesthetic,
        values = stats::setNames(key$colours, key$groups),
        labels = if (is.null(key$labels)) key$groups else key$labels,
        guide = if (shown) legend else "none"
    )
}

.panelTheme <- function(panel, below) {
    text <- ggplot2::element_text
    size <- panel$text_size
    small <- function(axis) min(size, if (length(axis$ticks) > 30L) 6.5)
    line <- ggplot2::element_line(colour = .faint, linewidth = 0.3)
    boxed <- any(c("tiles", "frames") %in% names(panel$layers))
    ramp <- !is.null(panel$key$limits)
    upright <- list(angle = 90, hjust = 1, vjust = 0.5)
    across <- c(list(size = small(panel$x)), if (panel$x$upright) upright)
    ggplot2::theme_classic(base_size = size + 1) + ggplot2::theme(
        plot.title = text(size = size + 2, face = "bold"),
        plot.title.position = "plot",
        plot.subtitle = text(size = size, colour = .faint),
        axis.text = text(colour = .ink),
        axis.text.x = do.call(text, across),
        axis.text.y = text(size = small(panel$y)),
        axis.line = if (boxed) ggplot2::element_blank() else line,
        axis.ticks = line,
        legend.position = if (below) "bottom" else "right",
        legend.justification = "top",
        legend.title = text(
            size = size, face = "bold", margin = ggplot2::margin(b = 3)
        ),
        legend.text = text(size = size),
        legend.key.size = ggplot2::unit(size + if (ramp) 4 else 2, "pt"),
        legend.margin = ggplot2::margin(),
        legend.spacing.y = ggplot2::unit(2, "pt")
    )
}
