"""Find the independent replicates, from how the sample table nests and how the scores cluster."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from math import prod
from typing import Any

import numpy as np
from scipy import special

from factorome.analysis.association.variables import Variable, joint_codes
from factorome.model.roles import Role
from factorome.numerics.stats.anova import averager, ratio, squares

MANY_SAMPLES = 30  # more than this in each unit are parts of it, such as cells, and not visits
_SEVERAL_UNITS = 5
_CLUSTERING_LEVEL = 0.1  # generous: a needless unit costs some power, a missed one false findings


def holds_many(codes: np.ndarray) -> bool:
    """Whether the typical group has as many samples as a donor has cells."""
    return bool(np.median(np.bincount(codes[codes >= 0])) > MANY_SAMPLES)


@dataclass(frozen=True)
class Nesting:
    """The columns in which values repeat, with their ``roles``, and the scores of their rows."""

    groupings: Sequence[Variable]
    roles: Mapping[Any, Role | None]
    scores: np.ndarray

    def unit_for(self, covariates: Sequence[Variable]) -> Variable | None:
        """The replicates for a model of these covariates, if they are not the samples."""
        subject = self._subject
        below = (self._unit_below(covariate, subject) for covariate in covariates)
        own = min(filter(None, below), key=lambda unit: unit.n_levels, default=None)
        if own is None or subject is None:
            return own or subject
        named = self.roles[subject.name] == Role.SUBJECT
        if own.fixed_by(subject.codes) or not (named or subject.fixed_by(own.codes)):
            return own
        return subject

    @cached_property
    def _subject(self) -> Variable | None:
        """The design's subject, or else the coarsest column that replicates another's groups."""
        for grouping in self.groupings:
            if self.roles[grouping.name] == Role.SUBJECT:
                return grouping
        found = [
            unit
            for grouping in self.groupings
            if (unit := self._unit_below(grouping))
            and _may_be_individuals(unit)
            and _replicates_each(unit, grouping)
        ]
        return min(found, key=lambda u: (bool(self._parts_of(u)), u.n_levels), default=None)

    def _unit_below(self, covariate: Variable, start: Variable | None = None) -> Variable | None:
        """The finest replicates of a covariate, and then any coarser ones, as cages are of mice."""
        unit = start
        if unit is None or unit.name == covariate.name or not covariate.fixed_by(unit.codes):
            nested = [g for g in self.groupings if self._may_replicate(g, covariate)]
            nested.sort(key=lambda g: (bool(self._parts_of(g)), -g.n_levels))
            unit = next((g for g in nested if self._scores_agree(g, covariate)), None)
        if unit is None:
            return None
        coarser = [g for g in self.groupings if g.n_levels < unit.n_levels]
        coarser = [g for g in coarser if g.fixed_by(unit.codes)]
        known = np.flatnonzero(unit.present & covariate.present)
        if not len(known) or not any(g.name != covariate.name for g in coarser):
            return unit
        _, first, codes = np.unique(unit.codes[known], return_index=True, return_inverse=True)
        rows = known[first]
        means = averager(codes) @ self.scores[known]
        above = Nesting([g.take(rows) for g in coarser], self.roles, means)
        wider = above._unit_below(covariate.take(rows))
        return next((g for g in coarser if wider and g.name == wider.name), unit)

    def _may_replicate(self, grouping: Variable, covariate: Variable) -> bool:
        """Whether the table allows it: the grouping divides the covariate's groups."""
        role, whole = self.roles[grouping.name], grouping
        if grouping.name == covariate.name or role not in (None, Role.SUBJECT, Role.CONDITION):
            return False
        if grouping.n_levels < covariate.n_levels or not covariate.fixed_by(grouping.codes):
            return False
        known = grouping.present & covariate.present
        if 2 * known.sum() <= covariate.present.sum():
            return False
        if not known.all():
            grouping, covariate = grouping.take(known), covariate.take(known)
        if covariate.n_levels < 2 or grouping.n_levels == known.sum():
            return False
        if any(self.roles[part.name] == Role.CELL_TYPE for part in self._parts_of(whole)):
            return False
        if grouping.n_levels == covariate.n_levels:  # as with the weight of each mouse
            return covariate.numeric and role != Role.CONDITION and _may_be_individuals(grouping)
        if holds_many(grouping.codes):
            return True
        # A few samples a level may as well be a finer set of conditions: subtypes of the tumours
        # beside one level of controls, or each strain at each time.
        return (
            role != Role.CONDITION
            and (covariate.numeric or _replicates_each(grouping, covariate))
            and not self._is_factorial(grouping, covariate, known)
        )

    def _parts_of(self, grouping: Variable) -> list[Variable]:
        """The columns that it pastes together in pairs, as in ``T cell_treated``.

        Such a column is the unit only if no other is: it may cut across the true replicates.
        """
        coarser = [g for g in self.groupings if g.n_levels < grouping.n_levels]
        coarser = [g for g in coarser if g.fixed_by(grouping.codes)]
        pairs = [pair for pair in combinations(coarser, 2) if grouping.fixed_by(joint_codes(pair))]
        return [part for pair in pairs for part in pair]

    def _is_factorial(self, grouping: Variable, covariate: Variable, rows: np.ndarray) -> bool:
        """Whether the levels are every combination of the covariate and other planned columns."""
        planned = [g.take(rows) for g in self.groupings if self.roles[g.name]]
        planned = [g for g in planned if g.fixed_by(grouping.codes)]
        return any(
            prod(v.n_levels for v in (covariate, *others)) == grouping.n_levels
            and grouping.fixed_by(joint_codes([covariate, *others]))
            for count in (1, 2)
            for others in combinations(planned, count)
        )

    def _scores_agree(self, grouping: Variable, covariate: Variable) -> bool:
        """Whether the scores differ between the levels, beyond the covariate's own groups."""
        if grouping.n_levels >= _SEVERAL_UNITS and holds_many(grouping.codes):
            return True  # a difference too small to see would still swamp a test of the cells
        known = grouping.present & covariate.present
        fine, coarse = (variable.take(known).codes for variable in (grouping, covariate))
        if fine.max() == coarse.max():
            coarse = np.zeros_like(coarse)
        scores = self.scores[known]
        left, before = (squares(scores - (averager(c) @ scores)[c]) for c in (fine, coarse))
        df = fine.max() - coarse.max(), len(fine) - fine.max() - 1
        left = np.maximum(left, np.finfo(float).eps * before)
        pvalues = special.fdtrc(*df, ratio((before - left).clip(min=0) / df[0], left / df[1]))
        fisher = special.chdtrc(2 * len(pvalues), -2 * np.log(pvalues.clip(min=1e-300)).sum())
        return bool(min(fisher, len(pvalues) * pvalues.min()) < _CLUSTERING_LEVEL)


def _may_be_individuals(grouping: Variable) -> bool:
    """A few levels with a few samples each are more likely conditions."""
    return grouping.n_levels >= _SEVERAL_UNITS or holds_many(grouping.codes)


def _replicates_each(unit: Variable, covariate: Variable) -> bool:
    """Whether each of the covariate's groups holds at least two units."""
    known = unit.present & covariate.present
    group_of = np.full(unit.n_levels, -1)
    group_of[unit.codes[known]] = covariate.codes[known]
    counts = np.bincount(group_of[group_of >= 0])
    return bool((counts != 1).all())
