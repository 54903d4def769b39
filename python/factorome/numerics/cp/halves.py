"""Sparse CP on half-samples: how a half is fitted, and how it predicts the other."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from factorome.numerics.cp.descent import Descent
from factorome.numerics.cp.fit import TOLERANCE, Solver, Start, can_compress, compress
from factorome.numerics.cp.problem import CPModel, Problem, Rules
from factorome.numerics.validation.match import Components
from factorome.numerics.validation.scores import SplitScore, held_out_amplitude, score_split
from factorome.numerics.validation.splits import Half, Halves, cell_sizes

# Refits differ from one another far more than a closer approach would move them. Trials without a
# penalty must go closer, since the rank is chosen by slight differences in their errors.
REFIT_TOLERANCE = 1e-4
_FOLDS = (slice(0, None, 2), slice(1, None, 2))  # of the genes


@dataclass(frozen=True)
class Experiment:
    """Everything that the fits on half-samples share."""

    problem: Problem
    rules: Rules
    halves: Halves
    seed: int

    def largest_rank(self) -> int:
        """The most components that a half can tell apart."""
        problem = self.problem
        smallest = min(len(cell_sizes(problem.codes[:, half.rows])) for half in self.halves[0])
        return max(1, min(smallest - len(problem.basis), problem.values.shape[1] // 2))

    def shared(self, model: CPModel) -> Components:
        """The model's genes, and its modes that were not split."""
        modes = enumerate(self.problem.split(model.modes))
        return [model.genes, *(part for m, part in modes if m != self.halves.mode)]

    def compressed(self) -> "Experiment":
        """The same experiment on fewer columns, where no penalty tells the genes apart."""
        if not can_compress(self.problem.with_genes(_FOLDS[0]), self.rules):
            return self
        values = self.problem.values
        folds = [compress(values[:, fold])[0] for fold in _FOLDS]
        mixed = np.zeros((len(values), 2 * max(fold.shape[1] for fold in folds)), values.dtype)
        for fold, part in zip(_FOLDS, folds, strict=True):
            mixed[:, fold][:, : part.shape[1]] = part
        return replace(self, problem=replace(self.problem, values=mixed))


class Trial(NamedTuple):
    """One split at one point of the grid."""

    split: int
    rank: int
    sparsity: float
    shrink: float = 0.0
    by_way_of: float = 0.0  # a sparsity whose fit is the start; 0 for random starts


def half_starts(seed: int, half: Half, rank: int) -> list[Start]:
    """The random starts of one half, which no other shares."""
    return [Start(rank, (seed, half.split, half.side, rank, number), True) for number in (1, 2)]


def score_trials(experiment: Experiment, trials: Sequence[Trial]) -> list[SplitScore]:
    """For trials of one split: the halves' error in predicting each other, and their likeness."""
    pair = [_Side(experiment, half) for half in experiment.halves[trials[0].split]]
    return [
        score_split(pair, partial(_Side.fit, trial=trial), experiment.shared, _held_out_error)
        for trial in trials
    ]


class _Side:
    """One half, laid out once for all the trials that fit it or predict it."""

    def __init__(self, experiment: Experiment, half: Half) -> None:
        self.experiment, self.half = experiment, half
        self.problem = experiment.problem.subset(half.rows)
        self.solver: Solver | None = None
        self.warm_starts: dict[Trial, CPModel] = {}
        folds = () if experiment.halves.mode is None else _FOLDS
        self.folds = [Descent(self.problem.with_genes(fold)) for fold in folds]

    def fit(self, trial: Trial) -> CPModel:
        if not trial.by_way_of:
            starts = half_starts(self.experiment.seed, self.half, trial.rank)
            return self._solver(trial).best(starts)
        nearby = Trial(trial.split, trial.rank, trial.by_way_of)
        if nearby not in self.warm_starts:
            self.warm_starts[nearby] = CPModel.without_genes(self.fit(nearby).modes)
        solver = self._solver(trial)
        return solver.on_genes(solver.improve(self.warm_starts[nearby]))

    def _solver(self, trial: Trial) -> Solver:
        rules = self.experiment.rules.with_gene_penalty(trial.sparsity)
        rules = replace(rules, shrink=trial.shrink)
        tolerance = REFIT_TOLERANCE if trial.sparsity else TOLERANCE
        self.solver = (self.solver or Solver(self.problem, rules)).under(rules, tolerance)
        return self.solver


def _held_out_error(model: CPModel, unseen: _Side) -> tuple[float, float]:
    """The squared error of the model on an unseen half, and that of predicting zero."""
    problem, mode = unseen.problem, unseen.experiment.halves.mode
    if mode is None:
        return _error_on_known_levels(problem, model), problem.squares
    return _error_on_new_levels(unseen.folds, model, mode, unseen.experiment.rules), problem.squares


def _error_on_known_levels(unseen: Problem, model: CPModel) -> float:
    """The model predicts the samples directly, scaled down if it is right but too large."""
    predicted = unseen.predicted(model)
    if unseen.gaps:
        predicted[np.isnan(unseen.values)] = 0
    values = unseen.filled()
    predicted *= held_out_amplitude(predicted, values, offsets=len(unseen.basis))
    predicted -= values
    return replace(unseen, values=predicted).squares


def _error_on_new_levels(
    folds: Sequence[Descent], model: CPModel, mode: int, rules: Rules
) -> float:
    """Weights of unseen levels come from half of the genes, and are scored on the other half.

    Scoring on the same genes would reward every extra component, even in noise.
    """
    rules, error = rules.unpenalised(), 0.0
    genes = [np.ascontiguousarray(model.genes[:, fold]) for fold in _FOLDS]
    for known, scored in ((0, 1), (1, 0)):
        start = CPModel(genes[known], model.modes)
        modes = folds[known].run(start, rules, REFIT_TOLERANCE, only=mode).modes
        error += folds[scored].loss(CPModel(genes[scored], modes), rules)
    return error
