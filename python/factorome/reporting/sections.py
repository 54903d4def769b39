"""The content of the report's sections."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from factorome.model.factorization import Factorization
from factorome.model.printout import factor_flags
from factorome.plotting.panels import overview, results, selection
from factorome.plotting.panels.annotations import course_modes
from factorome.plotting.panels.expression import GeneValues, heatmap_panel
from factorome.plotting.panels.genes import gene_labels, gene_panels, strongest
from factorome.plotting.panels.panel import SIGNIFICANT, Panel
from factorome.plotting.panels.samples import mode_panels, score_panel
from factorome.reporting.figures import as_figure, sparkline
from factorome.reporting.findings import Findings

TOP_GENES = 15
_GENES_IN_TABLE = 6
_TERMS_SHOWN = 6
_MOST_HEADLINES = 6
_MOST_DROPPED_NAMES = 2000
_FLAGS = {
    "unstable": "Refits on half of the samples often fail to find it. Do not build on it.",
    "cancelling": "It largely cancels another factor, so neither can be read alone.",
    "single sample": "One sample drives much of it, so check that sample.",
    "noise": "It does not rise above noise, so no genes or gene sets are reported for it.",
}


def factor_section(found: Findings, factor: str, values: GeneValues | None) -> dict[str, Any]:
    """A factor's row of the opening table, and its own section."""
    fit = found.fit
    tested = found.associations[found.associations["covariate"].isin(fit.samples.columns)]
    courses = course_modes(fit)
    modes = dict(zip(fit.modes, mode_panels(fit, factor, tested, courses), strict=True))
    small = [*modes.values(), score_panel(fit, factor, tested, None, None)]
    histograms = [replace(panel, size=(2.2, 1.4)) for panel in found.histograms.get(factor, [])]
    panels = gene_panels(fit, factor, TOP_GENES, found.gene_symbols)
    panels += [replace(panel, size=(2.5, max(panel.size[1], 2.4))) for panel in small]
    terms, loadings = found.enriched(factor), fit.loadings[factor].to_numpy()
    best = strongest(fit, factor, np.arange(len(loadings)), _GENES_IN_TABLE)
    chosen = found.selected.get(factor)
    return {
        "name": factor,
        "labels": found.labels(factor),
        "variance": fit.factors.at[factor, "variance"],
        "stability": fit.factors.at[factor, "stability"],
        "flags": list(filter(None, factor_flags(fit.factors)[factor].split(", "))),
        "outlier": _furthest_sample(fit, factor),
        "pattern": _pattern(fit, factor),
        "genes": list(zip(gene_labels(fit, best, found.gene_symbols), loadings[best], strict=True)),
        "selected": None if chosen is None else len(chosen),
        "down": 0 if chosen is None else int((loadings[chosen] < 0).sum()),
        "covariates": found.followed(factor).to_dict("records"),
        "course": sparkline(modes[courses[0]]) if courses else "",
        "terms": [_with_labels(found, term) for term in _best_terms(terms)],
        "term_count": len(terms),
        "heatmap": values and _heatmap(found, factor, values, tested),
        "histograms": [as_figure(_without_prefix(panel, factor)) for panel in histograms],
        "figures": [as_figure(_without_prefix(panel, factor)) for panel in panels],
    }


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


def _heatmap(found: Findings, factor: str, values: GeneValues, tested: pd.DataFrame) -> Any:
    panel = heatmap_panel(found.fit, values, [factor], tested, None, found.gene_symbols)
    return as_figure(replace(panel, title="Expression", size=(3.9, panel.size[1])))


def _without_prefix(panel: Panel, factor: str) -> Panel:
    """Within a factor's own section, titles need not name it."""
    title = panel.title.removeprefix(f"{factor}: ")
    return replace(panel, title=title[:1].upper() + title[1:])


def _furthest_sample(fit: Factorization, factor: str) -> str:
    scores = fit.scores[factor]
    return str((scores - scores.mean()).abs().idxmax())


def headlines(found: Findings) -> list[tuple[str, list[str]]]:
    """The covariates outside the design that factors follow, and those factors, best first."""
    tests = found.associations.sort_values("r2", ascending=False)
    tests = tests[(tests["padj"] < SIGNIFICANT) & ~tests["covariate"].isin(found.design)]
    groups = tests.groupby("covariate", sort=False)["factor"]
    return [(str(name), factors.tolist()) for name, factors in groups][:_MOST_HEADLINES]


def _pattern(fit: Factorization, factor: str) -> str:
    shares = fit.tables.get("shares")
    return "" if shares is None else next(iter(shares["pattern"][shares["factor"] == factor]), "")


def flag_meanings(fit: Factorization) -> dict[str, str]:
    """What each of this fit's flags means."""
    raised = {flag for flags in factor_flags(fit.factors) for flag in flags.split(", ")}
    return {flag: meaning for flag, meaning in _FLAGS.items() if flag in raised}


def comparisons(found: Findings) -> list[dict[str, Any]]:
    """The figures that set the factors side by side."""
    fit, panels = found.fit, []
    if not fit.rank:
        return []
    if len(found.associations):
        panels.append(results.associations(found.associations))
    if "shares" in fit.tables:
        panels.append(overview.shares(fit))
    if fit.prior:
        panels.append(results.pathways(fit))
    if found.terms is not None and (found.terms["test"] != "held_out").any():
        panels += [results.top_terms(found.terms, top=15), results.enrichment(found.terms)]
    if found.histograms:
        panels += selection.gene_embedding(fit, gene_symbols=found.gene_symbols)
    return [as_figure(panel) for panel in panels if panel.layers]


def tuning_figures(fit: Factorization) -> list[dict[str, Any]]:
    """The cross-validation curves, if there are any."""
    tuned = len(fit.tables.get("tuning", ()))
    return [as_figure(panel) for panel in overview.tuning(fit)] if tuned else []


def dropped_groups(fit: Factorization) -> list[dict[str, Any]]:
    """What was left out or changed, by kind and cause."""
    table = fit.tables.get("dropped", pd.DataFrame(columns=["kind", "name", "reason"]))
    causes = table["reason"].astype(str).str.replace(r":.*", "", regex=True)
    return [
        {
            "kind": kind,
            "reason": part["reason"].iloc[0] if part["reason"].nunique() == 1 else cause,
            "count": len(part),
            "names": part["name"].head(_MOST_DROPPED_NAMES).tolist(),
        }
        for (kind, cause), part in table.groupby([table["kind"].astype(str), causes], sort=False)
    ]
