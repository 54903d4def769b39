"""The text for a paper's methods section, from what the fit records and the report did."""

from collections import Counter
from collections.abc import Mapping
from inspect import signature
from typing import Any

import numpy as np

from factorome.analysis.enrichment.enrich import enrich
from factorome.analysis.enrichment.over_representation import CUTS, LONG_LIST
from factorome.model.contract import ByStability
from factorome.model.errors import name_some
from factorome.model.roles import Role
from factorome.plotting.panels.panel import SIGNIFICANT
from factorome.reporting.explanations import EFFECT, PATTERN_RULE, SELECTION_RULES, VARIANCE
from factorome.reporting.findings import Findings
from factorome.reporting.library import bundled_name
from factorome.reporting.verdicts import SINGLE_SAMPLE, Standing

_MOST_NAMED = 40
_LEAST_SET_SIZE = signature(enrich).parameters["min_size"].default


def methods_paragraphs(
    found: Findings, adjust: Any, replication: Mapping[str, Any] | None
) -> list[str]:
    """The fit, the tests that were made of it, and the settings and versions, as running text."""
    fit, info = found.fit, found.fit.info
    versions = dict(info.get("versions", {}))
    version = versions.pop("factorome", "")
    shape = " by ".join(f"{len(table):,} levels of {name}" for name, table in fit.modes.items())
    fitting = [
        f"{len(fit.genes):,} genes in {len(fit.samples):,} samples{f' ({shape})' if shape else ''} "
        f"were analysed with factorome {version} ({info.get('title', 'factorization')})",
        *_preprocessing(info),
        _prior(found),
        info.get("description"),
        info.get("reason"),
    ]
    testing = [
        f"A factor's variance is its {VARIANCE}",
        _artefacts(found),
        _selection(found),
        _intervals(found),
        PATTERN_RULE if "shares" in fit.tables else "",
        _associations(found, adjust),
        _enrichment(found),
        replication and _preservation(replication),
    ]
    settings = [
        _listing("Parameters", {**info.get("parameters", {}), "seed": info.get("seed")}, " = "),
        _listing("Software", versions, " "),
    ]
    paragraphs = (
        " ".join(str(text).strip().removesuffix(".") + "." for text in sentences if text)
        for sentences in (fitting, testing if fit.rank else [], settings)
    )
    return list(filter(None, paragraphs))


def _prior(found: Findings) -> str:
    if not found.fit.prior:
        return ""
    sets = found.fit.prior.sets.index
    name = bundled_name(sets)
    return f"The prior was taken from {name}" if name else f"The prior held {name_some(sets, 3)}"


def _artefacts(found: Findings) -> str:
    kinds = [own.flags[0] for own in found.verdicts.values() if own.standing == Standing.ARTEFACT]
    counts = ", ".join(f"{kind}: {count}" for kind, count in Counter(kinds).items())
    rule = "; a factor rests on a single sample if that holds over half of its sum of squares"
    return (
        counts
        and f"Factors were set aside as artefacts ({counts}){rule * (SINGLE_SAMPLE in kinds)}"
    )


def _selection(found: Findings) -> str:
    if not found.selected:
        return ""
    has_effects = any(np.isfinite(own.effects).any() for own in found.selected.values())
    rule = found.fit.selection
    # Selection by stability is part of the fit, whose own description covers it.
    return (
        f"A gene is selected for a factor if it {SELECTION_RULES[rule.name]}. "
        * (not isinstance(rule, ByStability))
        + "The number of selected genes was not capped"
        + f". A gene's effect is {EFFECT}" * has_effects
    )


def _intervals(found: Findings) -> str:
    if "profiles" not in found.fit.tables:
        return ""
    subject = found.fit.design.first(Role.SUBJECT)
    return (
        "Mean scores of each mode were adjusted for the others, with 95% jackknife intervals that "
        f"leave out one {subject or 'sample'} at a time"
        + f" (each {subject}'s own interval comes from its residuals)"
        * (subject in found.fit.modes)
    )


def _preservation(replication: Mapping[str, Any]) -> str:
    return (
        "A factor was called preserved in other data if its genes correlated there, with the same "
        "signs, more than random genes of like expression and variance "
        f"(FDR {replication['level']}), and at least {replication['following']:.0%} of it took part"
    )


def _preprocessing(info: Mapping[str, Any]) -> list[str]:
    steps = (info.get("preprocess") or {}).get("steps")
    return [f"Preprocessing: {'; '.join(steps)}"] if steps else []


def _associations(found: Findings, adjust: Any) -> str:
    tested = found.associations.drop_duplicates("covariate")
    if not len(tested):
        return ""
    levels = [
        f"{row.covariate} ({level_text(row.level)}, n = {row.n:,})" for row in tested.itertuples()
    ]
    held = [adjust] if isinstance(adjust, str) else list(adjust or ())
    repeated = (tested["level"] != "samples").any()
    return (
        f"Factors were tested against {name_some(levels, _MOST_NAMED)} by ANOVA or regression"
        f"{' that allowed for the samples of one unit being related' if repeated else ''}"
        f"{f', adjusted for {name_some(held, _MOST_NAMED)}' if held else ''}, with "
        f"Benjamini-Hochberg correction over the factors (FDR {SIGNIFICANT})"
    )


def level_text(level: str) -> str:
    """The level of an association's test, such as ``across samples`` or ``within subject``."""
    if level == "samples":
        return "across samples"
    return level if level.startswith("within ") else f"between levels of {level}"


def _enrichment(found: Findings) -> str:
    tests = set() if found.terms is None else set(found.terms["test"])
    library = f"those of {found.library} that have at least {_LEAST_SET_SIZE} genes in the fit"
    ending = f"with Benjamini-Hochberg correction (FDR {SIGNIFICANT})"
    if "gsea" in tests:
        return f"Loadings were tested against {library} by ranked GSEA in gseapy, {ending}"
    if "ora" in tests:
        return (
            "Each factor's selected genes of each sign were tested for over-representation in "
            f"{library}, by the hypergeometric test against all genes of the fit, {ending}. Lists "
            f"were tested whole. One of over {LONG_LIST} genes was also tested at its strongest "
            f"{', '.join(map(str, CUTS))} genes, up to half its length, with a Bonferroni "
            "correction that gives half of the level to the whole list"
        )
    return ""


def _listing(title: str, entries: Mapping[str, Any], joint: str) -> str:
    given = [
        f"{name}{joint}{_value(value)}" for name, value in entries.items() if value is not None
    ]
    return f"{title}: {', '.join(given)}" if given else ""


def _value(value: Any) -> str:
    if isinstance(value, Mapping):
        return f"({', '.join(f'{name}: {_value(item)}' for name, item in value.items())})"
    if isinstance(value, list):
        return f"({', '.join(map(_value, value))})"
    return f"{value:.4g}" if isinstance(value, float) else str(value)
