"""The paragraph for a paper's methods section, from what the fit records and the report did."""

from collections.abc import Mapping
from typing import Any

from factorome.analysis.enrichment.over_representation import LONG_LIST
from factorome.analysis.selection.markers import LEAST_SPECIFICITY
from factorome.model.errors import name_some
from factorome.plotting.panels.panel import SIGNIFICANT
from factorome.reporting.findings import GENE_FDR, Findings

# Selection by stability is part of the fit, whose own description covers it.
_RULES = {
    "chi_squared": "Genes were selected for each factor by a chi-squared test of how far they "
    "stand out from the unchanged genes, "
    f"at a Benjamini-Hochberg FDR of {GENE_FDR}.",
    "markers": "A factor's marker genes were those that correlate with its scores at a "
    f"Benjamini-Hochberg FDR of {GENE_FDR}, and in which its part is at least "
    f"{LEAST_SPECIFICITY:.0%} of the largest factor's.",
}


def methods_paragraph(found: Findings, adjust: Any) -> str:
    """The data, preprocessing, method, tests, parameters and versions, as running text."""
    fit, info = found.fit, found.fit.info
    versions = dict(info.get("versions", {}))
    version = versions.pop("factorome", "")
    shape = " by ".join(f"{len(table):,} levels of {name}" for name, table in fit.modes.items())
    sentences = [
        f"{len(fit.genes):,} genes in {len(fit.samples):,} samples{f' ({shape})' if shape else ''} "
        f"were analysed with factorome {version} ({info.get('title', 'factorization')})",
        *_preprocessing(info),
        info.get("description"),
        info.get("reason"),
        _RULES.get(fit.selection.name) if found.selected else "",
        _associations(found, adjust),
        _enrichment(found),
        _listing("Parameters", {**info.get("parameters", {}), "seed": info.get("seed")}, " = "),
        _listing("Libraries", versions, " "),
    ]
    return " ".join(text.strip().removesuffix(".") + "." for text in sentences if text)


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
        f"Factors were tested against {name_some(levels, 12)} by ANOVA or regression"
        f"{' that allowed for the samples of one unit being related' if repeated else ''}"
        f"{f', adjusted for {name_some(held, 12)}' if held else ''}, with Benjamini-Hochberg "
        f"correction over the factors (FDR {SIGNIFICANT})"
    )


def level_text(level: str) -> str:
    """The level of an association's test, such as ``across samples`` or ``within subject``."""
    if level == "samples":
        return "across samples"
    return level if level.startswith("within ") else f"between levels of {level}"


def _enrichment(found: Findings) -> str:
    tests = set() if found.terms is None else set(found.terms["test"])
    library = f"a library of {found.library_size:,} gene sets"
    ending = f"with Benjamini-Hochberg correction (FDR {SIGNIFICANT})"
    if "gsea" in tests:
        return f"Loadings were tested against {library} by ranked GSEA in gseapy, {ending}"
    if "ora" in tests:
        return (
            "Each factor's selected genes of each sign were tested for "
            f"over-representation in {library} by the hypergeometric test, against the genes of "
            f"the fit, {ending}. A list of over {LONG_LIST} genes was also tested by its "
            "strongest genes alone, with a Bonferroni correction for the cuts"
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
