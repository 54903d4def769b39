"""The content of the sections that take all the factors together."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from factorome.model.factorization import Factorization
from factorome.model.roles import Role
from factorome.plotting.panels import overview, results, selection
from factorome.plotting.panels.annotations import groupings
from factorome.plotting.panels.courses import courses
from factorome.plotting.panels.genes import gene_labels, strongest
from factorome.plotting.panels.panel import Panel
from factorome.reporting.figures import as_figure, packed_csv
from factorome.reporting.findings import Findings
from factorome.reporting.verdicts import FLAG_MEANINGS, Standing

_MOST_DROPPED_NAMES = 2000
_MOST_CURVES = 4


def reading_order(found: Findings) -> list[str]:
    """Findings, uncertain factors, then artefacts; each in the order of the fit.

    Among the findings, those that follow an annotation lead, and then those that change over time,
    since a study is about those.
    """
    times = found.fit.design.having(Role.TIME)

    def place(factor: str) -> tuple[Standing, int]:
        standing, tests = found.verdicts[factor].standing, found.followed(factor)
        if standing != Standing.FINDING or not tests["design"].all():
            return standing, 0
        return standing, 1 if tests["covariate"].isin(times).any() else 2

    return sorted(found.fit.factors.index, key=place)


def factors_csv(factors: list[dict[str, Any]]) -> str:
    """The table of all factors, from each one's ``factor_section``."""
    rows = [
        {
            "factor": factor["name"],
            "group": factor["standing"].name.lower(),
            "label": "; ".join(
                label.text + f" ({label.direction})" * bool(label.direction)
                for label in factor["labels"]
            ),
            "variance_about_means": factor["variance"],
            "stability": factor["stability"],
            "selected_genes": factor["selection"] and factor["selection"]["count"],
            "top_genes": ";".join(gene for gene, _ in factor["genes"]),
            "pattern": factor["pattern"],
            "follows": "; ".join(
                f"{test['covariate']} ({test['r2']:.0%})" for test in factor["covariates"]
            ),
            "flags": "; ".join(factor["flags"]),
            "samples_to_check": ";".join(factor["suspects"]),
            "summary": factor["sentence"],
        }
        for factor in factors
    ]
    return packed_csv(pd.DataFrame(rows)) if rows else ""


def flag_meanings(found: Findings) -> dict[str, str]:
    """What each of this fit's flags means."""
    raised = {flag for verdict in found.verdicts.values() for flag in verdict.flags}
    return {flag: meaning for flag, meaning in FLAG_MEANINGS.items() if flag in raised}


def suspects(found: Findings) -> list[str]:
    """The samples that make the artefacts."""
    artefacts = (own for own in found.verdicts.values() if own.standing == Standing.ARTEFACT)
    return list(dict.fromkeys(name for own in artefacts for name in own.suspects))


def comparisons(found: Findings) -> list[dict[str, Any]]:
    """The figures that set the factors side by side. Gene sets of artefacts are left out."""
    fit, panels = found.fit, []
    if not fit.rank:
        return []
    findings = [f for f in reading_order(found) if found.verdicts[f].standing == Standing.FINDING]
    if found.courses and findings:
        panels.append(_courses(found, findings))
    if "shares" in fit.tables:
        panels.append(overview.shares(fit))
    if fit.prior:
        panels.append(results.pathways(fit))
    if found.terms is not None and (found.terms["test"] != "held_out").any():
        real = [name for name, own in found.verdicts.items() if own.standing != Standing.ARTEFACT]
        terms = found.terms[found.terms["factor"].isin(real)]
        panels += [results.top_terms(terms, top=15), results.enrichment(terms)]
    if len(found.associations):
        panels.append(results.associations(found.associations))
    if found.histograms:
        panels += selection.gene_embedding(fit, gene_symbols=found.gene_symbols)
    return [as_figure(panel) for panel in panels if panel.layers]


def _courses(found: Findings, factors: list[str]) -> Panel:
    """The findings' courses, for each group that the first one tells apart."""
    fit = found.fit
    groups = [name for name in groupings(fit, _MOST_CURVES) if name not in found.subjects_and_times]
    colour = next(
        (name for name in found.followed(factors[0])["covariate"] if name in groups), None
    )
    # Each is headed by its top genes, which say more than the first words of a gene set's name.
    tops = [strongest(fit, name, np.arange(len(fit.genes)), 2) for name in fit.factors.index]
    headings = [" ".join(gene_labels(fit, rows, found.gene_symbols)) for rows in tops]
    headed = replace(fit, factors=fit.factors.assign(label=headings))
    return replace(courses(headed, factors, color=colour), title="Time courses of the findings")


def tuning_figures(fit: Factorization) -> list[dict[str, Any]]:
    """The cross-validation curves, if there are any."""
    tuned = len(fit.tables.get("tuning", ()))
    return [as_figure(panel) for panel in overview.tuning(fit)] if tuned else []


def dropped(fit: Factorization) -> dict[str, Any]:
    """What was left out or changed, in ``groups`` by kind and cause."""
    table = fit.tables.get("dropped", pd.DataFrame(columns=["kind", "name", "reason"]))
    causes = table["reason"].astype(str).str.replace(r":.*", "", regex=True)
    groups = [
        {
            "kind": kind,
            "reason": part["reason"].iloc[0] if part["reason"].nunique() == 1 else cause,
            "count": len(part),
            "names": part["name"].head(_MOST_DROPPED_NAMES).tolist(),
        }
        for (kind, cause), part in table.groupby([table["kind"].astype(str), causes], sort=False)
    ]
    return {"groups": groups, "csv": packed_csv(table)}
