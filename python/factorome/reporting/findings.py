"""Run the verbs whose results the report shows."""

import re
import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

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
from factorome.reporting.courses import Course, courses
from factorome.reporting.library import library_name
from factorome.reporting.variance import variance_about_means
from factorome.reporting.verdicts import Verdict, verdicts

GENE_FDR = 0.01
# The blood transcription modules that their authors left "to be annotated".
_UNNAMED_SET = re.compile(r"TBA\b")


class Selected(NamedTuple):
    """A factor's selected genes, the strongest first: rows of the fit and of ``select_genes``."""

    rows: np.ndarray
    table: pd.DataFrame

    @property
    def effects(self) -> np.ndarray:
        return self.table.reindex(columns=["effect"])["effect"].to_numpy(float)


class Label(NamedTuple):
    """A name for a factor, with its evidence: genes of one ``direction``, or a held-out AUC."""

    text: str
    direction: str = ""
    overlap: float | None = None
    auc: float | None = None
    padj: float | None = None


@dataclass(frozen=True)
class Findings:
    """What the verbs said of a fit.

    ``design`` names the modes, times and units, which nearly every factor follows.
    ``library`` names the gene sets, and ``selected`` has an entry for each tested factor.
    ``cautions`` are the verbs' warnings, which a reader of the page would otherwise never see.
    """

    fit: Factorization
    gene_symbols: str | None
    design: list[str]
    associations: pd.DataFrame
    terms: pd.DataFrame | None
    library: str
    selected: dict[str, Selected]
    histograms: dict[str, list[Panel]]
    cautions: list[str]

    @cached_property
    def variance(self) -> pd.Series:
        return variance_about_means(self.fit)

    @cached_property
    def courses(self) -> dict[str, Course]:
        return courses(self.fit)

    @cached_property
    def verdicts(self) -> dict[str, Verdict]:
        counts = {name: len(own.rows) for name, own in self.selected.items()}
        explained = {name for name, tests in self._followed.items() if not tests["design"].all()}
        return verdicts(self.fit, counts, explained)

    @cached_property
    def subjects_and_times(self) -> list[str]:
        """The design, less the modes that are groups to compare, such as a treatment."""
        groups = (Role.CONDITION, Role.CELL_TYPE, Role.SPECIES)
        return [name for name in self.design if self.fit.design.role(name) not in groups]

    @cached_property
    def _followed(self) -> dict[str, pd.DataFrame]:
        tests = self.associations.sort_values("r2", ascending=False, kind="stable")
        tests = tests.assign(design=tests["covariate"].isin(self.subjects_and_times))
        return _significant(tests, self.fit)

    @cached_property
    def _enriched(self) -> dict[str, pd.DataFrame]:
        return {} if self.terms is None else _significant(self.terms, self.fit)

    def followed(self, factor: str) -> pd.DataFrame:
        """The covariates that a factor follows, by R squared; ``design`` marks subject and time."""
        return self._followed[factor]

    def enriched(self, factor: str) -> pd.DataFrame:
        """A factor's significant gene sets, the best first."""
        return self._enriched.get(factor, pd.DataFrame())

    def pattern(self, factor: str) -> str:
        """In which species, or other groups of subjects, a factor is present."""
        shares = self.fit.tables.get("shares")
        if shares is None:
            return ""
        return next(iter(shares["pattern"][shares["factor"] == factor]), "")

    def labels(self, factor: str) -> list[Label]:
        """The fit's own label, or else the best named gene set of each direction.

        One set would not do: the genes that fall can outweigh the programme that rises.
        """
        own, terms = str(self.fit.factors.at[factor, "label"]), self.enriched(factor)
        if self.fit.prior and own:
            return _prior_label(self.fit.prior.links, factor, own)
        if own:
            return [Label(own)]
        if not len(terms):
            return []
        named = terms[(terms["test"] != "held_out") & ~terms["gene_set"].str.match(_UNNAMED_SET)]
        best = named.drop_duplicates("direction").sort_values("direction", ascending=False)
        return [
            Label(row.gene_set, row.direction, row.overlap, padj=row.padj)
            for row in best.itertuples()
        ]


def _prior_label(links: pd.DataFrame, factor: str, own: str) -> list[Label]:
    """The fit's label with its evidence; for an unnamed set, the heaviest confirmed named one."""
    links = links[(links["factor"] == factor) & (links["padj"] < SIGNIFICANT)]
    links = links[~links["gene_set"].astype(str).str.match(_UNNAMED_SET)]
    best = links[links["gene_set"] == own] if not _UNNAMED_SET.match(own) else links
    return [Label(row.gene_set, auc=row.auc, padj=row.padj) for row in best[:1].itertuples()]


def _significant(table: pd.DataFrame, fit: Factorization) -> dict[str, pd.DataFrame]:
    table = table[table["padj"] < SIGNIFICANT]
    rows = table.groupby("factor", observed=True).indices
    return {name: table.iloc[rows.get(name, [])] for name in fit.factors.index}


def gather(
    fit: Factorization,
    gene_sets: Any,
    library: str | None,
    gene_symbols: str | None,
    **testing: Any,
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
    design = [*fit.modes, *fit.design.having(Role.TIME), *fit.design.having(Role.SUBJECT)]
    design += list(associations["level"].str.removeprefix("within ").unique())
    return Findings(
        fit,
        gene_symbols,
        design,
        associations,
        terms,
        library_name(sets, gene_sets, library) if sets else "",
        selected,
        histograms,
        cautions,
    )


def _select(fit: Factorization) -> tuple[dict[str, Selected], dict[str, list[Panel]], str]:
    selected, histograms = {}, {}
    for factor in above_noise(fit):
        try:
            table = select_genes(fit, factor, fdr=GENE_FDR)
        except InputError as refusal:
            return {}, {}, str(refusal)
        chosen = table[table["selected"].to_numpy(bool)]
        rows = selection_rows(fit, chosen)
        order = np.argsort(-np.abs(fit.loadings[factor].to_numpy()[rows]), kind="stable")
        selected[factor] = Selected(rows[order], chosen.iloc[order])
        if isinstance(fit.selection, ByChiSquared) and len(table):
            histograms[factor] = pvalue_panels(table)
    return selected, histograms, ""
