"""Refit sparse CP on half-samples, with a test of each gene."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri

from factorome.numerics.cp.fit import Solver
from factorome.numerics.cp.halves import Experiment, Trial, fit_half
from factorome.numerics.cp.noise import residual_sd
from factorome.numerics.cp.problem import Array, CPModel, Problem
from factorome.numerics.validation.match import Components
from factorome.numerics.validation.splits import Half
from factorome.numerics.validation.stability import LEAST_FREQUENCY, Recurrence, refit_split

_ENTRIES_AT_ONCE = 1 << 21


@dataclass(frozen=True)
class Refitting:
    """A model to refit, and the penalty at which its genes are tested."""

    experiment: Experiment
    model: CPModel
    penalty: float

    @classmethod
    def of(cls, experiment: Experiment, model: CPModel) -> "Refitting":
        """Set the penalty by the noise, so that about two unrelated genes pass in a component.

        A half's z-score is ``(z + e) / sqrt(2)``, where z is the whole's and e is standard normal.
        The fit's own penalty would make gene lists as lax or as strict as it happens to be.
        """
        problem = experiment.problem
        z = -ndtri(1 / max(problem.values.shape[1], 1000))
        threshold = (z - ndtri(LEAST_FREQUENCY)) / np.sqrt(2)
        return cls(experiment, model, 2 * threshold * residual_sd(problem, experiment.rules, model))

    def refit(self, split: int) -> Recurrence:
        """How the model recurs in the two halves of one split."""
        whole, pair = self.experiment.shared(self.model), self.experiment.halves[split]
        return refit_split(whole, pair, self._afresh, self._onward)

    def _afresh(self, half: Half) -> Components:
        trial = Trial(half.split, len(self.model.genes), float(self.experiment.rules.penalties[0]))
        return self.experiment.shared(fit_half(self.experiment, trial, half))

    def _onward(self, half: Half) -> Array:
        problem = self.experiment.problem.subset(half.rows)
        rules = self.experiment.rules.unpenalised().with_gene_penalty(self.penalty)
        solver = Solver(problem, len(self.model.genes), rules)
        model = solver.improve(_unit_modes(problem, self.model))
        return _without_leaks(problem, model, self.penalty / 2)


def _without_leaks(problem: Problem, model: CPModel, threshold: float) -> Array:
    """The loadings, with 0 for those that fall below the threshold once nothing is shrunk.

    What the penalty takes off a gene's true loading leaks into components with similar scores. So
    each gene is regressed on its own components alone, and each coefficient is tested again.
    """
    scores, genes, values = problem.scores(model.modes), model.genes.copy(), problem.values
    if problem.gaps:
        values = np.where(np.isnan(values), scores.T @ genes, values)
    gram = scores @ scores.T + 1e-9 * np.eye(len(scores))
    cross = scores.astype(values.dtype) @ values
    counts = np.count_nonzero(genes, axis=0)
    for count in np.unique(counts[counts > 0]):
        alike = np.flatnonzero(counts == count)
        for columns in np.array_split(alike, 1 + len(alike) * count**2 // _ENTRIES_AT_ONCE):
            active = np.nonzero(model.genes[:, columns].T)[1].reshape(-1, count)
            entries = active, columns[:, None]
            inverse = np.linalg.inv(gram[active[:, :, None], active[:, None, :]])
            unshrunk = np.einsum("gab,gb->ga", inverse, cross[entries])
            genes[entries] *= unshrunk**2 > threshold**2 * np.einsum("gaa->ga", inverse)
    return genes


def _unit_modes(problem: Problem, model: CPModel) -> CPModel:
    genes, modes = model.genes.copy(), model.modes.copy()
    for part in problem.split(modes):
        norms = np.linalg.norm(part, axis=1, keepdims=True)
        part /= norms
        genes *= norms
    return replace(model, genes=genes, modes=modes)
