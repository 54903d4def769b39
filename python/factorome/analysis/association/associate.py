"""Which sample annotations each factor follows. docs/association.md explains the tests."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from factorome.analysis.association.variables import UntestableError, Variable
from factorome.model.errors import InputError, name_some, warn
from factorome.model.factorization import Factorization
from factorome.model.mentions import Option, Setting
from factorome.model.roles import Role
from factorome.numerics.stats.anova import FTest, averager, f_test
from factorome.numerics.stats.fdr import benjamini_hochberg

_COLUMNS = {
    "factor": str,
    "covariate": str,
    "n": np.int64,
    "r2": float,
    "pvalue": float,
    "padj": float,
    "level": str,
}
_FEWEST_UNITS = 5  # a first mode with fewer levels, and replicates, is a condition such as strain


def associate(
    fit: Factorization,
    covariates: str | Iterable[str] | pd.Series | pd.DataFrame | None = None,
    *,
    unit: str | None = None,
    adjust: str | Iterable[str] | None = None,
) -> pd.DataFrame:
    """Test each factor against sample annotations, at the level where each of them varies.

    Categories are tested by ANOVA and numbers by regression. A trait of the subject is tested on
    one value a subject. A covariate that changes within subjects is tested on the samples' own
    scores, with the subjects as the replicates.

    Parameters
    ----------
    fit
        Any fit.
    covariates
        Columns of ``fit.samples``, or new ones as a table indexed by sample name. By default,
        every column that can be tested. A sample that lacks a value is left out of that test.
    unit
        The column that names the independent replicates, such as the donor of each cell. By
        default a tensor fit's first mode; without modes, each sample counts as independent.
    adjust
        Columns whose effects are taken out first.

    Returns
    -------
    DataFrame
        A row for each covariate and factor: ``factor``, ``covariate``, ``n`` (values tested),
        ``r2`` (partial, if adjusted), ``pvalue``, ``padj`` (Benjamini-Hochberg over the factors)
        and ``level``: a mode's or the unit's name, ``"within <name>"`` or ``"samples"``.
    """
    table, names = _covariate_table(fit.samples, covariates)
    held = [Variable.of(table[name]) for name in _column_names(table, adjust, "adjust")]
    units = _column_names(table, unit, "unit")
    if len(units) > 1:
        raise InputError(f"{Option('unit')} names one column, not {name_some(units)}.")
    grouping = dict.fromkeys([*units, *fit.modes])
    groups = [Variable.of(table[name], as_levels=True) for name in grouping]
    study = _Study(fit, np.ascontiguousarray(fit.scores, float), groups, held, bool(units))

    parts = []
    for name in names if fit.rank else ():
        try:
            parts.append(study.rows(Variable.of(table[name], as_levels=name in grouping)))
        except UntestableError as error:
            if covariates is not None:
                raise
            logging.getLogger(__name__).debug("Not tested: %s", error)
    if parts and not groups:
        _warn_of_repeated_measures(fit, [part["covariate"].iloc[0] for part in parts])
    result = pd.concat(parts, ignore_index=True) if parts else pd.DataFrame(columns=list(_COLUMNS))
    return result.astype(_COLUMNS)


def associate_values(
    values: np.ndarray, covariate: pd.Series
) -> tuple[int, np.ndarray, np.ndarray]:
    """Test the columns of any array, whose rows are independent: n, R squared and P-values."""
    variable = Variable.of(covariate)
    rows = _complete_rows([variable])
    values = np.asarray(values, float)[rows]
    test = _checked(f_test(values, variable.take(rows).columns(), []), variable, len(values))
    return len(values), test.r2, test.pvalue


@dataclass(frozen=True)
class _Study:
    """What the tests of all covariates share. ``groups`` holds the unit, then the modes."""

    fit: Factorization
    scores: np.ndarray
    groups: list[Variable]
    held: list[Variable]
    unit_given: bool
    kept: np.ndarray | slice | None = None

    def rows(self, covariate: Variable) -> pd.DataFrame:
        kept = _complete_rows([covariate, *self.groups, *self.held])
        complete = replace(
            self,
            scores=self.scores[kept],
            groups=[group.take(kept) for group in self.groups],
            held=[variable.take(kept) for variable in self.held],
            kept=kept,
        )
        test, n, level = complete._test(covariate.take(kept))
        test = _checked(test, covariate, n, level)
        pvalue = test.pvalue
        columns = (self.fit.factors.index, covariate.name, n, test.r2, pvalue)
        return pd.DataFrame(
            dict(zip(_COLUMNS, (*columns, benjamini_hochberg(pvalue), level), strict=True))
        )

    def _test(self, covariate: Variable) -> tuple[FTest | None, int, str]:
        homes = [group for group in self.groups if covariate.fixed_by(group.values)]
        others = [group for group in self.groups if all(group is not home for home in homes)]
        is_group = any(_same_levels(covariate, home) for home in homes)
        unit_varies = self.unit_given and bool(others) and others[0] is self.groups[0]
        if homes and not is_group and not unit_varies:
            return self._between(covariate, homes[0])

        units = others.pop(0) if others and not self._replicates_stand_alone(others[0]) else None
        nuisance = [variable.columns() for variable in (*others, *self.held)]
        codes = None if units is None else units.values
        test = f_test(self.scores, covariate.columns(), nuisance, codes)
        fitted_to_it = bool(homes) or units is None
        if test and self.fit.modes and fitted_to_it and covariate.fixed_by(self._cells()):
            test = replace(test, statistic=test.statistic * (1 - _noise_share(self.fit)) ** 2)
        return test, len(self.scores), "samples" if units is None else f"within {units.name}"

    def _between(self, covariate: Variable, home: Variable) -> tuple[FTest | None, int, str]:
        """Test one value for each level of ``home``: from a mode's table where there is one."""
        mean = averager(home.values)
        scores = self.scores
        for mode in self.groups:
            if mode.name in self.fit.modes and home.fixed_by(mode.values):
                levels = self.fit.samples[mode.name].to_numpy()[self.kept]
                scores = self.fit.modes[mode.name].loc[levels].to_numpy(float)
                break
        nuisance = [mean @ variable.columns() for variable in self.held]
        return f_test(mean @ scores, mean @ covariate.columns(), nuisance), home.n_levels, home.name

    def _cells(self) -> np.ndarray:
        modes = [group.values for group in self.groups if group.name in self.fit.modes]
        return pd.MultiIndex.from_arrays(modes).factorize()[0]

    def _replicates_stand_alone(self, units: Variable) -> bool:
        if units.n_levels >= _FEWEST_UNITS or (self.unit_given and units is self.groups[0]):
            return False
        return bool(np.median(np.bincount(self._cells())) >= 2)


def _same_levels(covariate: Variable, home: Variable) -> bool:
    """Whether a covariate that ``home`` fixes leaves no replicates among its levels."""
    if covariate.numeric:
        return home.n_levels == 2
    return covariate.n_levels == home.n_levels


def _noise_share(fit: Factorization) -> np.ndarray:
    """The share of each factor's own scores that noise could supply, from 0 to 1.

    Loadings L are fitted to scores S, so the own scores X L (L'L)^-1 echo S even in noise, by
    ``reach`` times S (S'S)^-1 (L'L)^-1. That inflates a mode's effect by 1 / (1 - share). With s
    free loadings and n samples, the reach is the noise's variance times (sqrt(s) + sqrt(n))^2.
    """
    loadings, scores, own = (
        fit.loadings.to_numpy(float),
        fit.model_scores.to_numpy(),
        fit.scores.to_numpy(),
    )
    (n, rank), overlap = scores.shape, loadings.T @ loadings
    explained = np.vdot(overlap, (2 * own - scores).T @ scores)
    fraction = np.clip(fit.factors["variance"].sum(), np.finfo(float).eps, 1)
    noise = max(explained, 0) * (1 / fraction - 1) / (max(n - rank, 1) * len(loadings))
    reach = noise * (np.sqrt(np.count_nonzero(loadings, axis=0)) + np.sqrt(n)) ** 2
    echo = reach * np.linalg.norm(np.linalg.pinv(overlap) @ np.linalg.pinv(scores), axis=1)
    size = np.linalg.norm(own, axis=0)
    return np.divide(echo, size, out=np.ones(rank), where=size > echo)


def _complete_rows(variables: list[Variable]) -> np.ndarray | slice:
    present = np.logical_and.reduce([variable.present for variable in variables])
    if not present.any():
        raise UntestableError(f"No sample has a value for {name_some(v.name for v in variables)}.")
    return slice(None) if present.all() else present


def _checked(test: FTest | None, covariate: Variable, n: int, level: str = "samples") -> FTest:
    if test is None:
        raise UntestableError(
            f"{covariate.name!r} cannot be tested on these {n:,} values ({level}): it is constant, "
            f"has a level of its own for each of them, or is fixed by {Option('adjust')} or the "
            "design. Choose a covariate whose values have independent replicates."
        )
    return test


def _covariate_table(samples: pd.DataFrame, covariates: Any) -> tuple[pd.DataFrame, list[Any]]:
    """The sample table with any new covariates joined by name, and the columns to test."""
    if covariates is None:
        return samples, list(samples.columns.drop_duplicates(keep=False))
    if isinstance(covariates, pd.Series):
        covariates = covariates.to_frame(
            "covariate" if covariates.name is None else covariates.name
        )
    if not isinstance(covariates, pd.DataFrame):
        return samples, _column_names(samples, covariates, "covariates")
    new = covariates.set_axis(covariates.index.astype(str))
    if not new.index.is_unique or not new.index.isin(samples.index).any():
        raise InputError(
            "A table of covariates needs one row for each sample, indexed by its name. It has "
            f"{name_some(new.index, 3)}; the fit has {name_some(samples.index, 3)}."
        )
    table = samples.drop(columns=new.columns, errors="ignore").join(new)
    return table, _column_names(table, new.columns, "covariates")


def _column_names(table: pd.DataFrame, names: Any, option: str) -> list[Any]:
    if names is None:
        return []
    single = isinstance(names, str) or not isinstance(names, Iterable)
    chosen = [names] if single else list(dict.fromkeys(names))
    known = table.columns.drop_duplicates(keep=False)
    if unknown := [repr(name) for name in chosen if name not in known]:
        raise InputError(
            f"{Option(option)} names {name_some(unknown)}, which must be exactly one column of the "
            f"sample table. Its columns: {name_some(table.columns, 30) or 'none'}."
        )
    return chosen


def _warn_of_repeated_measures(fit: Factorization, tested: list[Any]) -> None:
    table = fit.samples
    for name in fit.design.having(Role.SUBJECT):
        if tested == [name]:
            continue
        if table[name].dropna().duplicated().any() and table[name].nunique() > 1:
            warn(
                f"Several samples share a value of {name!r}, yet each was counted as independent, "
                f"which makes P-values too small. Pass {Setting('unit', name)}."
            )
            return
