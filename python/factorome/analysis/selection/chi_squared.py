"""Select the genes that lie far out on a factor, by Taguchi's chi-squared rule."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from factorome.analysis.selection.gene_vectors import (
    Covariate,
    Test,
    covariate_tests,
    default_tests,
    named_tests,
)
from factorome.analysis.selection.responses import ViewResponses
from factorome.model.contract import ByChiSquared
from factorome.model.errors import InputError
from factorome.model.factorization import Factorization
from factorome.model.mentions import Option
from factorome.numerics.stats.chi_squared import standard_scores, upper_tail
from factorome.numerics.stats.fdr import benjamini_hochberg

_COLUMNS = {
    "factor": str,
    "gene": str,
    "selected": bool,
    "loading": float,
    "effect": float,
    "statistic": float,
    "pvalue": float,
    "padj": float,
    "log10_pvalue": float,
}


def select_by_chi_squared(
    fit: Factorization,
    rule: ByChiSquared,
    factors: list[str] | None,
    *,
    by: Covariate | None,
    fdr: float,
    sigma: str,
) -> pd.DataFrame:
    """A row for each test and gene, strongest first. See ``select_genes``.

    A joint test is named like ``F1+F2``, and its ``loading`` is on the vector where the gene lies
    furthest out. Fits of several views add ``view``, and ``shared`` if the views' genes are paired.
    """
    if by is not None and factors is not None:
        raise InputError(
            f"{Option('by')} chooses the factors: pass {Option('factors')} or {Option('by')}, not "
            "both."
        )
    tests: Iterable[Test]
    if by is not None:
        tests = covariate_tests(fit, rule, by)
    else:
        tests = default_tests(fit, rule) if factors is None else named_tests(fit, factors)
    groups: dict[str, list[pd.DataFrame]] = {}
    for test in tests:
        if test.vectors.any():
            table = _test_table(fit, rule, test, fdr, sigma)
            chosen = np.flatnonzero(table["selected"])
            if by and sigma == "auto" and len(chosen) and not (fit.views or rule.mode_vectors):
                # A gene may stand out on a factor that owes little to the covariate.
                table.loc[chosen, "selected"] = by.followed_by(fit, test.rows[chosen])
            groups.setdefault(test.group, []).append(table)
    columns = dict(_COLUMNS)
    if fit.views:
        columns["view"] = str
    if fit.views.share == "genes":
        columns["shared"] = bool
        for tables in groups.values():
            _mark_shared(tables, len(fit.views.names))
    if not groups:
        return pd.DataFrame(columns=list(columns)).astype(columns)
    ordered = [
        table.sort_values("statistic", ascending=False, kind="stable")[list(columns)]
        for tables in groups.values()
        for table in tables
    ]
    return pd.concat(ordered, ignore_index=True)


def _test_table(
    fit: Factorization, rule: ByChiSquared, test: Test, fdr: float, sigma: str
) -> pd.DataFrame:
    responses = ViewResponses.of(fit, rule, test)
    if sigma == "auto" and responses is not None:
        squares = np.square(responses.deviates())
        loadings = fit.loadings[responses.factors].to_numpy()[test.rows].astype(float)
        furthest = responses.furthest()
        freedom = len(squares)
    else:
        loadings = test.vectors
        squares = np.square([standard_scores(vector, null=sigma != "sd") for vector in loadings.T])
        furthest = squares.argmax(axis=0)
        freedom = int(loadings.any(axis=0).sum())
    statistic = squares.sum(axis=0)
    pvalues, logs = upper_tail(statistic, freedom)
    adjusted = benjamini_hochberg(pvalues)
    effects = np.full(len(statistic), np.nan)
    if responses is not None:
        effects = responses.effects(responses.furthest() if test.pooled else furthest)
    return pd.DataFrame(
        {
            "factor": "+".join(test.factors),
            "gene": fit.gene_names[test.rows],
            "selected": adjusted < fdr,
            "loading": loadings[np.arange(len(loadings)), furthest],
            "effect": effects,
            "statistic": statistic,
            "pvalue": pvalues,
            "padj": adjusted,
            "log10_pvalue": logs,
            "view": test.view,
        }
    )


def _mark_shared(tables: list[pd.DataFrame], views: int) -> None:
    """Paired views list their genes in the same order."""
    shared = np.sum([table["selected"] for table in tables], axis=0) == views
    for table in tables:
        table["shared"] = shared
