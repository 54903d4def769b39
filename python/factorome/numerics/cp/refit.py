"""Refit sparse CP: on half-samples for stability, and at higher ranks for a consensus."""

from dataclasses import dataclass, replace

import numpy as np

from factorome.numerics.cp.fit import Solver, Start
from factorome.numerics.cp.gene_test import half_threshold, strict_tail, without_leaks
from factorome.numerics.cp.halves import Experiment, Trial, fit_half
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
        whole, pair = self.experiment.shared(self.model), self.experiment.halves[split]
        return refit_split(whole, pair, self._afresh, self._onward)

    def at_rank(self, task: tuple[int, int]) -> Partners:
        """The model's counterparts in a fit of all the samples, by start number and rank."""
        experiment, (number, rank) = self.experiment, task
        problem, start = experiment.problem, Start((experiment.seed, number), signed_first=True)
        other = Solver(problem, rank, experiment.rules).best([start])
        return find_partners(*((m.genes, problem.scores(m.modes)) for m in (self.model, other)))

    def _afresh(self, half: Half) -> Components:
        trial = Trial(half.split, len(self.model.genes), float(self.experiment.rules.penalties[0]))
        return self.experiment.shared(fit_half(self.experiment, trial, half))

    def _onward(self, half: Half) -> Array:
        """At a penalty that leaves only the genes that could be selected."""
        whole, rules = self.experiment.problem, self.experiment.rules
        threshold = float(half_threshold(strict_tail(whole.values.shape[1])))
        threshold *= residual_sd(whole, rules, self.model)
        strict = rules.unpenalised().with_gene_penalty(2 * threshold)
        problem, start = whole.subset(half.rows), _unit_modes(whole, self.model)
        model = Solver(problem, len(start.genes), strict).improve(start)
        return without_leaks(problem, model, np.full(len(model.genes), threshold))


def _unit_modes(problem: Problem, model: CPModel) -> CPModel:
    genes, modes = model.genes.copy(), model.modes.copy()
    for part in problem.split(modes):
        norms = np.linalg.norm(part, axis=1, keepdims=True)
        part /= norms
        genes *= norms
    return replace(model, genes=genes, modes=modes)
