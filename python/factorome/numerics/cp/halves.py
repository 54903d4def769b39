"""Sparse CP on half-samples: how a half is fitted, and how it predicts the other."""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from factorome.numerics.cp.descent import Descent
from factorome.numerics.cp.fit import TOLERANCE, Solver, Start, can_compress, compress
from factorome.numerics.cp.problem import Array, CPModel, Problem, Rules
from factorome.numerics.validation.match import Components
from factorome.numerics.validation.scores import SplitScore, held_out_amplitude, score_split
from factorome.numerics.validation.splits import Half, Halves, cell_sizes

_FOLDS = (slice(0, None, 2), slice(1, None, 2))  # of the genes


@dataclass(frozen=True)
class Experiment:
    """Everything that the fits on half-samples share."""

    problem: Problem
    rules: Rules
    halves: Halves
    seed: int
    warm_starts: Array | None = None  # splits x 2 sides x components x levels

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
    warm: bool = False  # start from the experiment's ``warm_starts``


def fit_half(experiment: Experiment, trial: Trial, half: Half) -> CPModel:
    """The model of one half, from starts of its own."""
    rules = replace(experiment.rules.with_gene_penalty(trial.sparsity), shrink=trial.shrink)
    solver = Solver(experiment.problem.subset(half.rows), trial.rank, rules)
    if trial.warm:
        assert experiment.warm_starts is not None
        start = CPModel.without_genes(experiment.warm_starts[half.split, half.side])
        return solver.on_genes(solver.improve(start))
    seed = (experiment.seed, half.split, half.side, trial.rank)
    return solver.best([Start((*seed, number), signed_first=True) for number in (1, 2)])


def fit_warm_starts(experiment: Experiment, trial: Trial) -> list[Array]:
    """The modes of both halves, from which nearby penalties are a short way down."""
    return [fit_half(experiment, trial, half).modes for half in experiment.halves[trial.split]]


def score_trial(experiment: Experiment, trial: Trial) -> SplitScore:
    """The halves' error in predicting each other, and their likeness."""
    fit, misfit = partial(fit_half, experiment, trial), partial(_held_out_error, experiment)
    return score_split(experiment.halves[trial.split], fit, experiment.shared, misfit)


def _held_out_error(experiment: Experiment, model: CPModel, half: Half) -> tuple[float, float]:
    """The squared error of the model on an unseen half, and that of predicting zero."""
    unseen, mode = experiment.problem.subset(half.rows), experiment.halves.mode
    if mode is None:
        return _error_on_known_levels(unseen, model), unseen.squares
    return _error_on_new_levels(unseen, model, mode, experiment.rules), unseen.squares


def _error_on_known_levels(unseen: Problem, model: CPModel) -> float:
    """The model predicts the samples directly, scaled down if it is right but too large."""
    predicted = unseen.predicted(model)
    if unseen.gaps:
        predicted[np.isnan(unseen.values)] = 0
    amplitude = held_out_amplitude(predicted, unseen.filled(), offsets=len(unseen.basis))
    return unseen.misfit(CPModel(amplitude * model.genes, model.modes))


def _error_on_new_levels(unseen: Problem, model: CPModel, mode: int, rules: Rules) -> float:
    """Weights of unseen levels come from half of the genes, and are scored on the other half.

    Scoring on the same genes would reward every extra component, even in noise.
    """
    error = 0.0
    for known, scored in (_FOLDS, _FOLDS[::-1]):
        start = CPModel(model.genes[:, known], model.modes)
        descent = Descent(unseen.with_genes(known), len(model.modes))
        modes = descent.run(start, rules.unpenalised(), TOLERANCE, only=mode).modes
        error += unseen.with_genes(scored).misfit(CPModel(model.genes[:, scored], modes))
    return error
