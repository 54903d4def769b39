"""Refit a model on half-samples, to see which components and which genes recur."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from factorome.numerics.cp.choice import LEAST_FREQUENCY
from factorome.numerics.cp.fit import Solver
from factorome.numerics.cp.halves import Experiment, Trial, fit_half
from factorome.numerics.cp.match import cosines, match_components
from factorome.numerics.cp.noise import residual_sd
from factorome.numerics.cp.problem import Array, Model, Problem

_ENTRIES_AT_ONCE = 1 << 21


class Recurrence(NamedTuple):
    """Means over the refits."""

    stability: Array  # components: the FMS with a refit from independent starts
    agreement: Array  # components: the cosine between the loadings in complementary halves
    frequency: Array  # components x genes: non-zero, with the model's sign


@dataclass(frozen=True)
class Refitting:
    """A model to refit, and the penalty at which its genes are tested."""

    experiment: Experiment
    model: Model
    penalty: float

    @classmethod
    def of(cls, experiment: Experiment, model: Model) -> "Refitting":
        """Set the penalty by the noise, so that about two unrelated genes pass in a component.

        A half's z-score is ``(z + e) / sqrt(2)``, where z is the whole's and e is standard normal.
        The fit's own penalty would make gene lists as lax or as strict as it happens to be.
        """
        problem = experiment.problem
        z = -ndtri(1 / max(problem.values.shape[1], 1000))
        threshold = (z - ndtri(LEAST_FREQUENCY)) / np.sqrt(2)
        return cls(experiment, model, 2 * threshold * residual_sd(problem, experiment.rules, model))


def refit_split(refitting: Refitting, split: int) -> Recurrence:
    """Refit both halves of a split twice: from random starts, and onward from the model.

    The first shows whether a component is found again. The second, which cannot lose a component to
    a poor start, shows which genes belong to it.
    """
    experiment, model = refitting.experiment, refitting.model
    problem, halves, rank = experiment.problem, experiment.halves, len(model.genes)
    trial = Trial(split, rank, float(experiment.rules.penalties[0]))
    rules = experiment.rules.unpenalised().with_gene_penalty(refitting.penalty)
    start, whole = _unit_modes(problem, model), halves.shared(problem, model)
    scores, loadings = [], []
    for side in (0, 1):
        half, independent = fit_half(experiment, trial, side)
        scores.append(match_components(whole, halves.shared(problem, independent))[1])
        onward = Solver(half, rank, rules).improve(start)
        loadings.append(_without_leaks(half, onward, refitting.penalty / 2))
    votes = np.array([genes * model.genes > 0 for genes in loadings], np.float32).mean(axis=0)
    return Recurrence(np.mean(scores, axis=0), np.diag(cosines(*loadings)), votes)


def pool_refits(splits: Sequence[Recurrence]) -> Recurrence:
    """Average the splits. No gene recurs in a component that does not.

    A half shares its noise with the whole, so a component of pure noise would win some votes; but
    its two halves, which share none, do not resemble each other.
    """
    stability, agreement, frequency = (
        sum(parts, np.zeros(1)) / len(splits) for parts in zip(*splits, strict=True)
    )
    chance = np.clip(4 / np.sqrt(frequency.shape[1]), 0.1, 0.4)  # twice the most seen in noise
    frequency[agreement < chance] = 0
    return Recurrence(stability, agreement, frequency)


def _without_leaks(problem: Problem, model: Model, threshold: float) -> Array:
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


def _unit_modes(problem: Problem, model: Model) -> Model:
    genes, modes = model.genes.copy(), model.modes.copy()
    for part in problem.split(modes):
        norms = np.linalg.norm(part, axis=1, keepdims=True)
        part /= norms
        genes *= norms
    return replace(model, genes=genes, modes=modes)
