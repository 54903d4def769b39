"""Write the report of a fit: one HTML file that needs no network."""

import base64
import hashlib
import math
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from factorome.io.atomic import atomic_path
from factorome.model.errors import InputError
from factorome.model.factorization import Factorization
from factorome.numerics.parallel.progress import one_bar, progress
from factorome.plotting.panels.expression import GeneValues, gene_values
from factorome.plotting.panels.panel import SIGNIFICANT, checked_fit
from factorome.reporting import sections
from factorome.reporting.explanations import explanations
from factorome.reporting.factor_section import TOP_GENES, factor_section
from factorome.reporting.findings import Findings, gather
from factorome.reporting.gene_index import gene_index
from factorome.reporting.methods_text import level_text, methods_paragraphs
from factorome.reporting.replication import replication_section
from factorome.reporting.verdicts import Standing

_TEMPLATES = Path(__file__).parent / "templates"
_SCRIPTS = ("report.js", "search.js", "save.js")


@one_bar("Report")
def report(
    fit: Factorization,
    path: str | os.PathLike[str],
    *,
    gene_sets: Any = None,
    library: str | None = None,
    data: Any = None,
    layer: str | None = None,
    covariates: Any = None,
    formula: str | None = None,
    unit: str | None = None,
    adjust: str | Iterable[str] | None = None,
    gene_symbols: str | None = None,
    preservation: Any = None,
    title: str | None = None,
) -> Path:
    """Write what a fit found as one HTML file, which opens without a network.

    The findings come first, each in a sentence, and the artefacts apart. Then follow a table of the
    factors with a search, a section for each factor, what was left out, and a paper's methods.
    Every figure and table can be saved from the page.

    Parameters
    ----------
    fit
        The result of any method.
    path
        A file name that ends in ``.html``. An existing file is replaced once the new one is whole.
    gene_sets
        Anything that :func:`read_gene_sets` takes. Each factor is labelled with its best set.
    library
        What the methods call those sets. A bundled library, a file and an Enrichr library need
        no name.
    data, layer
        The data that were fitted, for a heatmap of each factor's genes.
    covariates, formula, unit, adjust
        As in :func:`associate`. By default every column of the sample table is tested.
    gene_symbols
        A column of the gene table with the names to show, and to look up in the gene sets.
    preservation
        The table of :func:`preservation`, or other data to test the factors in, for a section on
        which of them hold there.
    title
        The heading of the page.

    Returns
    -------
    pathlib.Path
        The file.

    Examples
    --------
    >>> import factorome as fo
    >>> fit = fo.pca(fo.datasets.influenza(), rank=2)
    >>> page = fo.report(fit, "report.html", gene_sets=fo.datasets.gene_sets("blood"))
    """
    checked_fit(fit)
    if not isinstance(path, str | os.PathLike) or Path(path).suffix.lower() not in (
        ".html",
        ".htm",
    ):
        raise InputError(f"The report needs a file name that ends in .html, not {str(path)!r}.")
    with atomic_path(path) as temporary:
        values = None
        if data is not None and fit.rank:
            values = gene_values(fit, data, list(fit.factors.index), TOP_GENES, layer=layer)
        testing = {"covariates": covariates, "formula": formula, "unit": unit, "adjust": adjust}
        found = gather(fit, gene_sets, library, gene_symbols, **testing)
        replication = replication_section(fit, preservation)
        page = _render(
            title=title or f"{fit.info.get('title', 'Factorization')} report",
            methods=methods_paragraphs(found, adjust, replication),
            replication=replication,
            **_content(found, values),
        )
        temporary.write_text(page, encoding="utf-8", errors="replace")
    return Path(path).expanduser()


def _content(found: Findings, values: GeneValues | None) -> dict[str, Any]:
    fit, factors = found.fit, []
    with progress(fit.rank, "factors", share=0.9) as bar:
        for name in sections.reading_order(found):
            factors.append(factor_section(found, name, values))
            bar.update()
    return {
        "fit": fit,
        "factors": factors,
        "factors_csv": sections.factors_csv(factors),
        **{
            group: [factor for factor in factors if factor["standing"] == standing]
            for group, standing in zip(
                ("findings", "uncertain", "artefacts"), Standing, strict=True
            )
        },
        "explained": found.variance.sum(min_count=1),
        "largest": found.variance.max(),
        "has_stability": fit.factors["stability"].notna().any(),
        "has_terms": found.terms is not None,
        "time": next((course.time for course in found.courses.values()), None),
        "flags": sections.flag_meanings(found),
        "terms": explanations(found),
        "suspects": sections.suspects(found),
        "cautions": found.cautions,
        "comparisons": sections.comparisons(found),
        "tuning": sections.tuning_figures(fit),
        "dropped": sections.dropped(fit),
        "index": gene_index(found),
        "fdr": SIGNIFICANT,
    }


def _render(**content: Any) -> str:
    from jinja2 import Environment, FileSystemLoader, StrictUndefined

    environment = Environment(
        loader=FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        keep_trailing_newline=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.filters |= {"number": _number, "probability": _probability, "level": level_text}
    environment.filters["breakable"] = _breakable
    environment.tests["known"] = _known
    script = "".join((_TEMPLATES / name).read_text("utf-8") for name in _SCRIPTS)
    style = (_TEMPLATES / "report.css").read_text("utf-8")
    # The page's security policy admits this one script, and nothing from outside the file.
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    template = environment.get_template("report.html")
    return template.render(script=script, style=style, digest=digest, **content)


def _breakable(name: str) -> Any:
    """A name such as ``GOBP_CELL_CYCLE``, which may then wrap between its words."""
    from markupsafe import Markup

    return Markup("_<wbr>").join(name.split("_"))


def _known(value: float | None) -> bool:
    return value is not None and math.isfinite(value)


def _number(value: float | None, spec: str = ",") -> str:
    return format(value, spec) if _known(value) else ""


def _probability(value: float) -> str:
    if value == 0:
        return "≈ 0"
    return _number(value, ".0e" if value < 0.001 else ".2g").replace("e-0", "e-")
