"""Split the samples in two, fit each half, and see how well the halves agree."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from factorome.numerics.cp.descent import Descent
from factorome.numerics.cp.fit import TOLERANCE, Solver, Start, can_compress, compress
from factorome.numerics.cp.match import match_components
from factorome.numerics.cp.problem import Array, Model, Problem, Rules

FEWEST_LEVELS = 4  # to split a mode
_FOLDS = (slice(0, None, 2), slice(1, None, 2))  # of the genes


@dataclass(frozen=True)
class Halves:
    """Random splits of the samples.

    ``mode`` is the mode whose levels were split, or None where the halves share every mode.
    """

    first: Array  # splits x samples: True in the first half
    mode: int | None

    @classmethod
    def draw(cls, problem: Problem, count: int, strata: Array, seed: list[int]) -> "Halves":
        """Split each stratum as evenly as it can be split."""
        mode = split_mode(problem)
        if mode is None:
            units = np.arange(len(strata))
            strata = strata if len(cells(problem)) == len(units) else _cell_codes(problem)
        else:
            _, firsts, units = np.unique(problem.codes[mode], True, True)
            strata = strata[firsts]
        rng = np.random.default_rng(seed)
        first = np.empty((count, len(strata)), bool)
        for row in first:
            order = np.lexsort((rng.random(len(strata)), rng.permutation(strata.max() + 1)[strata]))
            row[order] = np.arange(len(order)) % 2 == rng.integers(2)
        return cls(first[:, units], mode)

    def rows(self, split: int, side: int) -> Array:
        """The samples of one half."""
        return self.first[split] == (side == 0)

    def shared(self, problem: Problem, model: Model) -> list[Array]:
        """The model's genes, and its modes that were not split."""
        return [
            model.genes,
            *(x for m, x in enumerate(problem.split(model.modes)) if m != self.mode),
        ]


def _cell_codes(problem: Problem) -> Array:
    return np.unique(problem.codes, axis=1, return_inverse=True)[1].ravel()


def cells(problem: Problem) -> Array:
    """The number of samples in each filled cell of the design."""
    return np.bincount(_cell_codes(problem))


def split_mode(problem: Problem) -> int | None:
    """The first mode with enough levels, unless most cells hold replicates to split instead."""
    if np.mean(cells(problem) > 1) > 0.5:
        return None
    large = np.flatnonzero(np.diff(problem.ends) >= FEWEST_LEVELS)
    return int(large[0]) if len(large) else None


@dataclass(frozen=True)
class Experiment:
    """Everything that the fits on half-samples share."""

    problem: Problem
    rules: Rules
    halves: Halves
    seed: int

    def largest_rank(self) -> int:
        """The most components that a half can tell apart."""
        problem, halves = self.problem, self.halves
        smallest = min(len(cells(problem.subset(halves.rows(0, side)))) for side in (0, 1))
        return max(1, min(smallest - len(problem.basis), problem.values.shape[1] // 2))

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


def fit_half(experiment: Experiment, trial: Trial, side: int) -> tuple[Problem, Model]:
    """One half of the samples, and its model from starts of its own."""
    half = experiment.problem.subset(experiment.halves.rows(trial.split, side))
    rules = replace(experiment.rules.with_gene_penalty(trial.sparsity), shrink=trial.shrink)
    seed = (experiment.seed, trial.split, side, trial.rank)
    starts = [Start((*seed, number), signed_first=True) for number in (1, 2)]
    return half, Solver(half, trial.rank, rules).best(starts)


def score_trial(experiment: Experiment, trial: Trial) -> tuple[float, float]:
    """The halves' error in predicting each other, as a share of their variance, and their FMS."""
    (a, model_a), (b, model_b) = (fit_half(experiment, trial, side) for side in (0, 1))
    error = _held_out_error(experiment, model_a, b) + _held_out_error(experiment, model_b, a)
    halves = experiment.halves
    _, scores = match_components(halves.shared(a, model_a), halves.shared(b, model_b))
    return error / max(a.squares + b.squares, 1e-300), float(scores.mean())


def _held_out_error(experiment: Experiment, model: Model, unseen: Problem) -> float:
    """Weights of unseen levels come from half of the genes, and are scored on the other half.

    Scoring on the same genes would reward every extra component, even in noise.
    """
    mode, modes, error = experiment.halves.mode, model.modes, 0.0
    unpenalised = experiment.rules.unpenalised()
    for known, scored in (_FOLDS, _FOLDS[::-1]):
        if mode is not None:
            start = Model(model.genes[:, known], model.modes)
            descent = Descent(unseen.with_genes(known), len(modes))
            modes = descent.run(start, unpenalised, TOLERANCE, only=mode).modes
        error += unseen.with_genes(scored).misfit(Model(model.genes[:, scored], modes))
    return error
