"""Plots, drawn with matplotlib. Each takes ``ax=`` and returns the axes that it drew on."""

from collections.abc import Callable
from typing import Any

from factorome.plotting.axes import on_axes, on_several_axes
from factorome.plotting.files import save
from factorome.plotting.panels import courses as courses_panel
from factorome.plotting.panels import (
    effects,
    expression,
    overview,
    results,
    sample_map,
    samples,
    selection,
)
from factorome.plotting.panels import preservation as preservation_panel

factor = on_several_axes(samples.factor)
scores = on_axes(samples.scores)
courses = on_axes(courses_panel.courses)
scatter = on_axes(sample_map.scatter)
top_genes = on_several_axes(effects.top_genes)
heatmap = on_axes(expression.heatmap)
variance = on_axes(overview.variance)
stability = on_axes(overview.stability)
tuning = on_several_axes(overview.tuning)
shares = on_axes(overview.shares)
enrichment = on_axes(results.enrichment)
top_terms = on_axes(results.top_terms)
pathways = on_axes(results.pathways)
pvalues = on_several_axes(selection.pvalues)
gene_embedding = on_several_axes(selection.gene_embedding)
associations = on_axes(results.associations)
matches = on_axes(results.matches)
preservation = on_axes(preservation_panel.preservation)
umap = on_axes(sample_map.umap)

PLOTS: dict[str, Callable[..., Any]] = {
    plot.__name__: plot
    for plot in (
        *(factor, scores, courses, scatter, top_genes, heatmap, variance, stability, tuning),
        *(shares, enrichment, top_terms, pathways, pvalues, gene_embedding),
        *(associations, matches, preservation, umap),
    )
}
__all__ = [*PLOTS, "PLOTS", "save"]
