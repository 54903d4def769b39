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
from factorome.numerics.validation.splits import Half, Halves
from factorome.numerics.validation.stability import split_agreement, split_stability


@dataclass(frozen=True)
class Refitting:
    """A model to refit, and the experiment that says how."""

    experiment: Experiment
    model: CPModel
    further: Halves  # splits for the agreement, which is cheaper to measure than stability

    def stability(self, split: int) -> Array:
        """How well the components are found again in the halves of an experiment's split."""
        experiment = self.experiment

        def afresh(half: Half) -> Components:
            solver = Solver(experiment.problem.subset(half.rows), experiment.rules, REFIT_TOLERANCE)
            starts = half_starts(experiment.seed, half, len(self.model.genes))
            return experiment.shared(solver.best(starts))

        return split_stability(experiment.shared(self.model), experiment.halves[split], afresh)

    def agreement(self, split: int) -> Array:
        """How alike the halves of a further split are, in the genes that could be selected."""
        whole, rules = self.experiment.problem, self.experiment.rules
        threshold = float(half_threshold(strict_tail(whole.values.shape[1])))
        threshold *= residual_sd(whole, rules, self.model)
        strict = rules.unpenalised().with_gene_penalty(2 * threshold)
        start = _unit_modes(whole, self.model)

        def onward(half: Half) -> Array:
            problem = whole.subset(half.rows)
            model = Solver(problem, strict, REFIT_TOLERANCE).improve(start)
            return without_leaks(problem, model, np.full(len(model.genes), threshold))

        return split_agreement(self.further[split], onward)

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
