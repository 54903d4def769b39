"""A fit's samples as a study: how each column is read, and what a model must allow for."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from factorome.analysis.association.echo import echo_share
from factorome.analysis.association.formula import Part
from factorome.analysis.association.model import SAMPLES, Model
from factorome.analysis.association.units import Nesting
from factorome.analysis.association.variables import (
    Reading,
    Term,
    UntestableError,
    Variable,
    complete_rows,
    joint_codes,
)
from factorome.model.columns import is_quantity
from factorome.model.errors import InputError, name_some, warn
from factorome.model.factorization import Factorization
from factorome.model.mentions import Option
from factorome.model.roles import Role, hinted_role
from factorome.numerics.stats.anova import FTest

_MOST_TIME_LEVELS = 24
_READINGS = {"factor": Reading.LEVELS, "s": Reading.CURVE}


def column_names(table: pd.DataFrame, names: Any, option: str) -> list[Any]:
    """The one or several columns that an option names."""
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


def annotations_of(table: pd.DataFrame) -> list[Any]:
    """The columns that the user gave, as far as a name tells them apart."""
    names = table.columns.drop_duplicates(keep=False)
    return [name for name in names if not str(name).startswith("factorome_")]


def unit_name(table: pd.DataFrame, unit: Any) -> Any:
    """The column that the option names. None if it names none, or the samples themselves."""
    if isinstance(unit, str) and unit == SAMPLES and unit not in table:
        return None
    names = column_names(table, unit, "unit")
    if len(names) > 1:
        raise InputError(f"{Option('unit')} names one column, not {name_some(names)}.")
    return next(iter(names), None)


def removed_terms(fit: Factorization) -> list[dict[str, Any]]:
    """The records of what preprocessing took out of every gene."""
    record = fit.info.get("preprocess") or {}
    return [term for term in (record.get("within"), *record.get("remove", ())) if term]


class Study:
    """What all the tests of one call share. ``table`` is the sample table with any new columns.

    ``values``, with a row for each of ``table``, are tested in place of the fit's scores.
    """

    def __init__(
        self,
        fit: Factorization,
        table: pd.DataFrame,
        unit: Any = None,
        adjust: Any = None,
        values: pd.DataFrame | None = None,
    ) -> None:
        self.fit, self.table = fit, table
        tested = fit.scores if values is None else values
        self.scores, self.names = np.ascontiguousarray(tested, float), tested.columns
        self._is_tensor = fit.is_tensor and values is None
        name = unit_name(table, unit)
        self._unit = None if name is None else Variable.of(table[name])
        self._unit_is_given = unit is not None
        self._held = [self.variable(Part(n)) for n in column_names(table, adjust, "adjust")]
        self._modes = [Variable.of(table[name]) for name in fit.modes if name in table]
        self._warned: set[Any] = set()

    def variable(self, part: Part) -> Variable:
        """A column as the formula asks for it, or else as suits its values and its role."""
        column = self.table[part.column]
        if not part.function:
            return Variable.of(column, self._reading(column))
        variable = Variable.of(column, _READINGS.get(part.function, Reading.LINE))
        if part.function.startswith("log"):
            if (variable.values <= 0).any():
                raise InputError(f"{part.column!r} has values of 0 or less, and so no logarithm.")
            name = f"{part.function}({part.column})"
            return Variable(name, getattr(np, part.function)(variable.values))
        return replace(variable, curve_df=part.df or variable.curve_df)

    def model(self, terms: Sequence[Term]) -> Model:
        """These terms and no others but what is adjusted for, with the unit as a random effect."""
        variables = [variable for term in terms for variable in term.variables]
        return self._model(self.scores, terms, self._held, self._unit_for(variables), mixed=True)

    def model_of_one(self, covariate: Variable) -> Model:
        """One column, after the modes. A trait of the units is tested on one value for each."""
        unit = self._unit_for([covariate])
        if unit is None or unit.name == covariate.name:
            others, unit = self._modes, None
        else:
            others = [mode for mode in self._modes if not mode.fixed_by(unit.codes)]
            others = [mode for mode in others if not unit.fixed_by(mode.codes)]
        others = [mode for mode in others if not covariate.fixed_by(mode.codes)]
        is_trait = unit is not None and covariate.fixed_by(unit.codes)
        scores = self.scores
        if unit and all(variable.fixed_by(unit.codes) for variable in (covariate, *self._held)):
            weights = self._weights_of(unit)
            scores, others = (scores, others) if weights is None else (weights, [])
        held = [*self._held, *(self.variable(Part(mode.name)) for mode in others)]
        return self._model(scores, [Term((covariate,))], held, unit, mixed=not is_trait)

    def discounted(self, test: FTest, model: Model, variables: Sequence[Variable]) -> FTest:
        """Allow for loadings that were fitted to the very modes that are tested."""
        unit = model.unit and model.unit.name
        if any(variable.name == unit for variable in variables):
            unit = None
        modes = [mode for mode in self._modes if mode.name != unit]
        if not self._is_tensor or not modes:
            return test
        if not all(variable.fixed_by(joint_codes(modes)) for variable in variables):
            return test
        kept = 1 - self._echo
        with np.errstate(divide="ignore", invalid="ignore"):
            return replace(test, statistic=test.statistic * kept, variance=test.variance / kept)

    def _model(
        self,
        scores: np.ndarray,
        terms: Sequence[Term],
        held: Sequence[Variable],
        unit: Variable | None,
        *,
        mixed: bool,
    ) -> Model:
        variables = [variable for term in terms for variable in term.variables]
        held = [*held, *self._removed(variables)]
        rows = complete_rows([*variables, *held, *filter(None, [unit])])
        unit = unit and unit.take(rows)
        if unit and unit.n_levels == len(unit.values):
            unit = None
        terms, others = ([t.take(rows) for t in ts] for ts in (terms, [Term((v,)) for v in held]))
        times = None if unit is None or self._time is None else self._time.values[rows]
        return Model(scores[rows], terms, others, unit, times=times, mixed=mixed)

    def _removed(self, tested: Sequence[Variable]) -> list[Variable]:
        """What was regressed out took degrees of freedom, so the tests must fit it again."""
        removed = [
            Variable.of(self.table[t["name"]], Reading.LEVELS if "levels" in t else Reading.LINE)
            for t in removed_terms(self.fit)
            if t["name"] in self.table
        ]
        return [
            variable
            for variable in removed
            if not any(
                own.name == variable.name or (not variable.numeric and own.fixed_by(variable.codes))
                for own in tested
            )
        ]

    def _unit_for(self, covariates: Sequence[Variable]) -> Variable | None:
        if self._unit_is_given:
            return self._unit
        unit = self._nesting.unit_for(covariates)
        if unit and not unit.present.all() and unit.name not in self._warned:
            self._warned.add(unit.name)
            warn(
                f"{unit.name!r} names the independent replicates, so the samples that lack it "
                f"are left out of the tests: {name_some(self.table.index[~unit.present])}. "
                f"Fill it in, or name the replicates in {Option('unit')}."
            )
        return unit

    def _weights_of(self, unit: Variable) -> np.ndarray | None:
        """Each sample's subject's weight, which weighs times by the factor's course."""
        for mode in self._modes if self._is_tensor else ():
            if mode.n_levels >= unit.n_levels and self._role(mode.name) == Role.SUBJECT:
                weights, levels = self.fit.modes[mode.name], self.fit.samples[mode.name].to_numpy()
                if unit.fixed_by(mode.codes):
                    return weights.loc[levels].to_numpy(float)
        return None

    def _role(self, name: Any) -> Role | None:
        return self.fit.design.role(name) or hinted_role(self.table[name], by_levels=False)

    def _reading(self, column: pd.Series) -> Reading:
        if not is_quantity(column):
            return Reading.LEVELS
        if self._role(column.name) != Role.TIME:
            return Reading.LEVELS if column.name in self.fit.modes else Reading.LINE
        counts = column.value_counts()
        planned = len(counts) <= _MOST_TIME_LEVELS and counts.median() > 1
        return Reading.LEVELS if planned else Reading.CURVE

    @cached_property
    def _nesting(self) -> Nesting:
        table = self.table[annotations_of(self.table)]
        groupings = []
        for name in dict.fromkeys([*(mode.name for mode in self._modes), *table.columns]):
            with suppress(UntestableError, TypeError):  # a column of lists
                counts = table[name].value_counts()
                counts = counts[counts > 0]
                if len(counts) < 2 or counts.max() < 2:
                    continue
                # Measurements tie by chance, but then some of them stand alone.
                measured = self._role(name) != Role.SUBJECT and is_quantity(table[name])
                if not measured or counts.min() > 1:
                    groupings.append((measured, Variable.of(table[name])))
        ordered = [variable for _, variable in sorted(groupings, key=lambda pair: pair[0])]
        return Nesting(ordered, {g.name: self._role(g.name) for g in ordered}, self.scores)

    @cached_property
    def _time(self) -> Variable | None:
        name = self.fit.design.first(Role.TIME)
        with suppress(UntestableError):
            return Variable.of(self.table[name]) if name in self.table else None
        return None

    @cached_property
    def _echo(self) -> np.ndarray:
        return echo_share(self.fit, joint_codes(self._modes))
