"""Fit the bundled influenza data, and say what was found."""

import textwrap
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any

import factorome as fo
from factorome.cli.messages import logger
from factorome.cli.options import Computing, Overwrite, option
from factorome.cli.outputs import ResultFolder
from factorome.cli.results import Results
from factorome.model.mentions import Option

_SUBJECT, _TIME, _TRAIT = "subject", "hour", "symptoms"
_FOLDER = Path("demo")
_FITTERS = {"programmes": "programmes", "sparse-cp": "sparse_cp"}
_LEVEL = 0.05
_FACTORS_DESCRIBED, _GENES_NAMED = 3, 8
_MARKERS = {
    "interferon": ("RSAD2", "IFI44L", "IFIT1"),
    "NK cells": ("KLRD1", "PRF1", "GZMB"),
    "platelets": ("GNG11", "PF4", "MYL9"),
    "red cells": ("CA1", "SNCA", "FECH"),
    "neutrophils": ("IL1R2", "CREB5", "ALPL"),
    "eosinophils": ("ALOX15", "ADORA3", "SMPD3"),
    "cell cycle": ("RRM2", "CDC20", "TYMS"),
    "sex": ("RPS4Y1", "DDX3Y"),
}


def demo(
    *,
    out: Annotated[Path, option("DIR", "The folder for the results; demo by default.")] = _FOLDER,
    method: Annotated[str, option("NAME", "programmes, the default, or sparse-cp.")] = "programmes",
    overwrite: Overwrite = False,
    computing: Computing,
) -> None:
    """Find the gene programmes of an influenza time course."""
    if method not in _FITTERS:
        raise fo.InputError(f"{Option('method')} must be {' or '.join(_FITTERS)}, not {method!r}.")
    folder = ResultFolder(out, overwrite).check()
    data = fo.datasets.influenza()
    logger.info(
        "Blood of %d volunteers given influenza: %s genes in %d samples.",
        *(data.obs[_SUBJECT].nunique(), f"{data.n_vars:,}", data.n_obs),
    )
    fit = getattr(fo, _FITTERS[method])(data, [_SUBJECT, _TIME], **computing)
    results = Results(fit, folder)
    results.write({"gene_sets": fo.datasets.gene_sets("blood")}, {}, data=data)
    print(fit)
    if not results.failed:
        for paragraph in findings(fit, results.tables):
            print(f"\n{textwrap.fill(paragraph, 100)}")
    results.finish()


def findings(fit: "fo.Factorization", tables: Mapping[str, Any]) -> Iterator[str]:
    """Paragraphs on the largest factors that follow the symptoms, which the fit never saw."""
    if not fit.rank:
        yield "No gene programme was reproducible."
        return
    listed = tables["selected_genes"]["factor"].unique()
    tests = tables["associations"]
    tests = tests[tests["covariate"] == _TRAIT]
    following = tests[(tests["padj"] < _LEVEL) & tests["factor"].isin(listed)]
    yield (
        f"Without being told who fell ill, the fit found {len(listed)} gene programmes. Tested on "
        f"{tests['n'].iloc[0]} subjects, {len(following) or 'none'} of them "
        f"follow{'s' * (len(following) < 2)} the symptoms (FDR < {_LEVEL})."
    )
    for test in following.head(_FACTORS_DESCRIBED).itertuples():
        yield " ".join([_course(fit, test.factor, test.pvalue), *_genes(tables, test.factor)])
    if known := list(_known_programmes(tables["selected_genes"])):
        yield f"Among the programmes, going by well-known markers: {'; '.join(known)}."


def _known_programmes(selected: Any) -> Iterator[str]:
    """For each kind, the shortest list that holds all its markers."""
    lists = selected.groupby("factor", sort=False)["gene"].agg(set)
    for kind, markers in _MARKERS.items():
        holding = lists[lists.map(set(markers).issubset).to_numpy(bool)]
        if len(holding):
            yield f"{kind}, {holding.map(len).idxmin()} ({', '.join(markers)})"


def _course(fit: "fo.Factorization", factor: str, pvalue: float) -> str:
    from factorome.reporting.courses import courses

    weights = fit.modes[_SUBJECT][factor]
    groups = fit.samples.groupby(_SUBJECT, observed=True)[_TRAIT].first()
    stronger = weights.groupby(groups[weights.index].to_numpy()).mean().idxmax()
    upwards, hour = courses(fit)[factor].turning_point()
    return (
        f"{factor} is stronger in the {stronger} volunteers (P = {pvalue:.2g}) and "
        f"{'peaks' if upwards else 'falls to its lowest'} at hour {hour}. "
        "Its stability in refits is "
        f"{fit.factors.at[factor, 'stability']:.2f} out of 1."
    )


def _genes(tables: Mapping[str, Any], factor: str) -> Iterator[str]:
    selected, terms = tables["selected_genes"], tables["enrichment"]
    genes = list(selected.loc[selected["factor"] == factor, "gene"])
    if genes:
        yield f"It selects {len(genes):,} genes, led by {', '.join(genes[:_GENES_NAMED])}."
    terms = terms[(terms["factor"] == factor) & (terms["padj"] < _LEVEL)]
    best = terms.sort_values("pvalue").drop_duplicates("direction")
    for term in best.sort_values("direction", ascending=False).itertuples():
        yield (
            f'Those that go {term.direction} are richest in the blood module "{term.gene_set}" '
            f"(adjusted P = {term.padj:.2g})."
        )
