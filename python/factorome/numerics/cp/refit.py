"""Refit sparse CP: on half-samples for stability, and at higher ranks for a consensus."""

from dataclasses import dataclass, replace

import numpy as np

from factorome.numerics.cp.fit import Solver, Start
from factorome.numerics.cp.gene_test import half_threshold, strict_tail, without_leaks
from factorome.numerics.cp.halves import REFIT_TOLERANCE, Experiment, half_starts
from factorome.numerics.cp.noise import residual_sd
from factorome.numerics.cp.problem import Array, CPModel, Problem
from factorome.numerics.validation.consensus import Partners, find_partners
from factorome.numerics.validation.match import Components
from factorome.numerics.validation.splits import Half
from factorome.numerics.validation.stability import Recurrence, refit_split


@dataclass(frozen=True)
class Refitting:
    """A model to refit, and the experiment that says how."""

    experiment: Experiment
    model: CPModel

    def on_halves(self, split: int) -> Recurrence:
        """How the model recurs in the two halves of one split."""
        experiment, model = self.experiment, self.model
        whole, rules = experiment.problem, experiment.rules
        # The fit that goes on from the model keeps only the genes that could be selected.
        threshold = float(half_threshold(strict_tail(whole.values.shape[1])))
        threshold *= residual_sd(whole, rules, model)
        strict = rules.unpenalised().with_gene_penalty(2 * threshold)
        pair, start = experiment.halves[split], _unit_modes(whole, model)
        solvers = [Solver(whole.subset(half.rows), rules, REFIT_TOLERANCE) for half in pair]

        def afresh(half: Half) -> Components:
            starts = half_starts(experiment.seed, half, len(model.genes))
            return experiment.shared(solvers[half.side].best(starts))

        def onward(half: Half) -> Array:
            solver = solvers[half.side].under(strict)
            thresholds = np.full(len(model.genes), threshold)
            return without_leaks(solver.problem, solver.improve(start), thresholds)

        return refit_split(experiment.shared(model), pair, afresh, onward)

    def at_rank(self, task: tuple[int, int]) -> Partners:
        """The model's counterparts in a fit of all the samples, by start number and rank."""
        experiment, (number, rank) = self.experiment, task
        problem, start = experiment.problem, Start(rank, (experiment.seed, number), True)
        other = Solver(problem, experiment.rules, REFIT_TOLERANCE).best([start])
        return find_partners(*((m.genes, problem.scores(m.modes)) for m in (self.model, other)))


def _unit_modes(problem: Problem, model: CPModel) -> CPModel:
    genes, modes = model.genes.copy(), model.modes.copy()
    for part in problem.split(modes):
        norms = np.linalg.norm(part, axis=1, keepdims=True)
        part /= norms
        genes *= norms
    return replace(model, genes=genes, modes=modes)
