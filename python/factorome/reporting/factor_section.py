"""All that the report says of one factor: its row of the table, and its own section."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from factorome.model.roles import Role
from factorome.plotting.panels.annotations import course_modes
from factorome.plotting.panels.effects import effect_panel
from factorome.plotting.panels.expression import GeneValues, heatmap_panel
from factorome.plotting.panels.genes import gene_labels, gene_panels, strongest
from factorome.plotting.panels.panel import Panel
from factorome.plotting.panels.samples import mode_panels, score_panel
from factorome.plotting.panels.selection import by_view
from factorome.reporting.figures import as_figure, packed_csv, sparkline
from factorome.reporting.findings import Findings
from factorome.reporting.sentences import describe

TOP_GENES = 15
_GENES_IN_TABLE = 6
_TERMS_SHOWN = 6
_LEAST_DESIGN_SHARE = 0.005  # a smaller one would read as 0%


def factor_section(found: Findings, factor: str, values: GeneValues | None) -> dict[str, Any]:
    """What the templates need of a factor."""
    fit, verdict = found.fit, found.verdicts[factor]
    loadings = fit.loadings[factor].to_numpy()
    best = strongest(fit, factor, np.arange(len(loadings)), _GENES_IN_TABLE)
    followed, terms = found.followed(factor), found.enriched(factor)
    tested = found.associations[found.associations["covariate"].isin(fit.samples.columns)]
    facts = fit.factors.loc[factor]
    return {
        "name": factor,
        "standing": verdict.standing,
        "flags": verdict.flags,
        "suspects": verdict.suspects,
        "labels": found.labels(factor),
        "sentence": describe(found, factor),
        "variance": found.variance[factor],
        "stability": facts["stability"],
        "carriers": _carriers(found, facts),
        "design_shares": _design_shares(found, factor),
        "pattern": found.pattern(factor),
        "genes": list(zip(gene_labels(fit, best, found.gene_symbols), loadings[best], strict=True)),
        "selection": _selection(found, factor),
        "covariates": followed.to_dict("records"),
        "covariates_csv": packed_csv(followed.drop(columns="design")) if len(followed) else "",
        "course": sparkline(found.courses[factor]) if found.courses else "",
        "terms": [_with_labels(found, term) for term in _best_terms(terms)],
        "term_count": len(terms),
        "terms_csv": packed_csv(terms) if len(terms) else "",
        "figures": [as_figure(panel, factor) for panel in _panels(found, factor, tested)],
        "heatmap": values and as_figure(_heatmap(found, factor, values, tested), factor),
        "histograms": [
            as_figure(replace(panel, size=(2.2, 1.4)), factor)
            for panel in found.histograms.get(factor, [])
        ],
    }


def _panels(found: Findings, factor: str, tested: pd.DataFrame) -> list[Panel]:
    """Each is narrow enough for a phone."""
    fit = found.fit
    genes = _gene_panels(found, factor)
    samples = mode_panels(fit, factor, tested, course_modes(fit))
    samples.append(score_panel(fit, factor, tested, None, None))
    panels = [replace(panel, size=(1.6, panel.size[1])) for panel in genes]
    return panels + [replace(panel, size=(2.4, max(panel.size[1], 2.4))) for panel in samples]


def _heatmap(found: Findings, factor: str, values: GeneValues, tested: pd.DataFrame) -> Panel:
    fit = found.fit
    panel = heatmap_panel(
        fit, values, [factor], tested, None, found.gene_symbols, course_modes(fit)
    )
    height = 1.2 * panel.size[1]  # the page's text is larger than a plot's
    return replace(panel, title="Expression", size=(2.6, height))


def _gene_panels(found: Findings, factor: str) -> list[Panel]:
    """The selected genes by their effects, or else the largest loadings."""
    fit, selected = found.fit, found.selected.get(factor)
    if selected is None or not len(selected.rows) or not np.isfinite(selected.effects).all():
        return gene_panels(fit, factor, TOP_GENES, found.gene_symbols)
    return [
        effect_panel(fit, factor, part, TOP_GENES, found.gene_symbols, view)
        for view, part in by_view(selected.table)
    ]


def _selection(found: Findings, factor: str) -> dict[str, Any] | None:
    if factor not in found.selected:
        return None
    fit, selected = found.fit, found.selected[factor]
    table, symbols = selected.table, gene_labels(fit, selected.rows, found.gene_symbols)
    if symbols.tolist() != table["gene"].tolist():
        table = table.assign(symbol=symbols.to_numpy())
    sizes = np.abs(selected.effects[np.isfinite(selected.effects)])
    return {
        "count": len(table),
        "down": int((fit.loadings[factor].to_numpy()[selected.rows] < 0).sum()),
        "typical_effect": np.median(sizes) if len(sizes) else None,
        "largest_effect": sizes.max(initial=0),
        "csv": packed_csv(table) if len(table) else "",
    }


def _carriers(found: Findings, facts: pd.Series) -> list[tuple[int, int, str]]:
    """How many samples and subjects carry the factor, each with how many there are."""
    samples, subject = found.fit.samples, found.fit.design.first(Role.SUBJECT)
    counts = [(facts["n_samples"], len(samples), "samples")] if "n_samples" in facts else []
    if subject is not None and "n_subjects" in facts:
        counts.append((facts["n_subjects"], samples[subject].nunique(), "subjects"))
    return counts


def _design_shares(found: Findings, factor: str) -> list[tuple[str, float]]:
    table = found.fit.tables.get("design_shares")
    if table is None:
        return []
    own = table[(table["factor"] == factor) & (table["share"] >= _LEAST_DESIGN_SHARE)]
    return list(zip(own["term"], own["share"], strict=True))


def _with_labels(found: Findings, term: dict[str, Any]) -> dict[str, Any]:
    """A row of the enrichment table, with its genes named as the plots name them."""
    names = pd.Index(str(term["genes"]).split(";"))
    fit = found.fit
    rows = fit.genes.index.get_indexer(f"{term['view']}:" + names if fit.views else names)
    if (rows < 0).any():  # it lists the symbols of a column already, or no genes
        return term
    return term | {"genes": ";".join(gene_labels(fit, rows, found.gene_symbols))}


def _best_terms(terms: pd.DataFrame) -> list[Any]:
    """The best sets, taken from both directions in turn; those that rise come first."""
    if not len(terms):
        return []
    turns = terms.groupby("direction").cumcount().to_numpy()
    best = terms.iloc[np.sort(np.argsort(turns, kind="stable")[:_TERMS_SHOWN])]
    return best.sort_values("direction", ascending=False, kind="stable").to_dict("records")
