"""Run the verbs whose results the report shows."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from factorome.analysis.association.associate import associate
from factorome.analysis.enrichment.enrich import enrich
from factorome.analysis.selection.select import select_genes
from factorome.io.formats.gene_set_files import read_gene_sets
from factorome.model.contract import ByChiSquared
from factorome.model.errors import FactoromeWarning, InputError
from factorome.model.factorization import Factorization
from factorome.model.roles import Role
from factorome.plotting.panels.panel import SIGNIFICANT, Panel
from factorome.plotting.panels.selection import above_noise, pvalue_panels, selection_rows

GENE_FDR = 0.01


@dataclass(frozen=True)
class Findings:
    """What the verbs said of a fit.

    ``design`` names the modes and the units, which nearly every factor follows.
    ``selected`` holds each tested factor's genes as rows of the fit, the strongest first.
    ``cautions`` are the verbs' warnings, which a reader of the page would otherwise never see.
    """

    fit: Factorization
    gene_symbols: str | None
    design: list[str]
    associations: pd.DataFrame
    terms: pd.DataFrame | None
    library_size: int
    selected: dict[str, np.ndarray]
    histograms: dict[str, list[Panel]]
    cautions: list[str]

    def followed(self, factor: str) -> pd.DataFrame:
        """The covariates that a factor follows, by R squared. Those of the design come last."""
        tests = _significant(self.associations, factor)
        tests = tests.assign(design=tests["covariate"].isin(self.design))
        return tests.sort_values(["design", "r2"], ascending=[True, False])

    def enriched(self, factor: str) -> pd.DataFrame:
        """A factor's significant gene sets, the best first."""
        return pd.DataFrame() if self.terms is None else _significant(self.terms, factor)

    def labels(self, factor: str) -> list[tuple[str, str]]:
        """The fit's own label, or else the best gene set of each direction, as (direction, text).

        One set would not do: the genes that fall can outweigh the programme that rises.
        """
        own, terms = self.fit.factors.at[factor, "label"], self.enriched(factor)
        if own or not len(terms):
            return [("", str(own))] if own else []
        best = terms.drop_duplicates("direction").sort_values("direction", ascending=False)
        return list(zip(best["direction"], best["gene_set"], strict=True))


def _significant(table: pd.DataFrame, factor: str) -> pd.DataFrame:
    return table[(table["factor"] == factor) & (table["padj"] < SIGNIFICANT)]


def gather(
    fit: Factorization, gene_sets: Any, gene_symbols: str | None, **testing: Any
) -> Findings:
    """Select genes, and test covariates and gene sets. ``testing`` goes to ``associate``."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", FactoromeWarning)
        sets = None if gene_sets is None else read_gene_sets(gene_sets)
        associations = associate(fit, **testing)
        selected, histograms, refusal = _select(fit)
        terms = None
        if sets is not None or fit.prior:
            method = "gsea" if refusal else "ora"
            terms = enrich(fit, sets, method=method, gene_symbols=gene_symbols, fdr=GENE_FDR)
    for warning in caught:
        warnings.warn_explicit(warning.message, warning.category, warning.filename, warning.lineno)
    cautions = [str(w.message) for w in caught if issubclass(w.category, FactoromeWarning)]
    if refusal:
        cautions.append(f"No genes were selected. {refusal}")
    if fit.info.get("converged") is False:
        cautions.insert(0, f"The fit did not converge: {fit.info.get('stop_reason')}.")
    units = associations["level"].str.removeprefix("within ").unique()
    design = [*fit.modes, *fit.design.having(Role.SUBJECT), *units]
    return Findings(
        fit,
        gene_symbols,
        design,
        associations,
        terms,
        len(sets or ()),
        selected,
        histograms,
        cautions,
    )


def _select(fit: Factorization) -> tuple[dict[str, np.ndarray], dict[str, list[Panel]], str]:
    selected, histograms = {}, {}
    for factor in above_noise(fit):
        try:
            table = select_genes(fit, factor, fdr=GENE_FDR)
        except InputError as refusal:
            return {}, {}, str(refusal)
        rows = selection_rows(fit, table[table["selected"].to_numpy(bool)])
        strength = np.abs(fit.loadings[factor].to_numpy()[rows])
        selected[factor] = rows[np.argsort(-strength, kind="stable")]
        if isinstance(fit.selection, ByChiSquared) and len(table):
            histograms[factor] = pvalue_panels(table)
    return selected, histograms, ""
