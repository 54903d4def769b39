"""Put a fitted model in its standard form, and judge each component."""

from dataclasses import replace

import numpy as np

from factorome.numerics.cp.problem import Array, CPModel, Problem, Rules
from factorome.numerics.validation.match import cosines

CANCELLING_COSINE = -0.8


def sample_energy(problem: Problem, model: CPModel) -> Array:
    """Components x samples: each component's sum of squares over a sample's observed genes."""
    squares = np.square(model.genes)
    sizes = squares @ ~np.isnan(problem.values).T if problem.gaps else squares.sum(1, keepdims=True)
    return np.asarray(problem.scores(model.modes) ** 2 * sizes)


def standard_form(problem: Problem, rules: Rules, model: CPModel) -> CPModel:
    """Drop empty components, order the rest by size, and fix the signs that are free.

    A signed mode's largest value is made positive; the first signed mode, usually the genes, takes
    up the changes.
    """
    model = model.take(np.flatnonzero(model.alive))
    model = replace(model, genes=model.genes.astype(float))
    model = model.take(np.argsort(-sample_energy(problem, model).sum(axis=1), kind="stable"))
    parts = [model.genes, *problem.split(model.modes)]
    signed = [part for part, fixed in zip(parts, rules.nonnegative, strict=True) if not fixed]
    for part in signed[1:]:
        signs = np.sign(np.take_along_axis(part, np.abs(part).argmax(axis=1)[:, None], axis=1))
        part *= signs
        signed[0] *= signs
    return model


def variance_shares(problem: Problem, model: CPModel, explained: float) -> Array:
    """Share the model's ``explained`` fraction among its components, by their sums of squares."""
    energy = sample_energy(problem, model).sum(axis=1)
    return np.asarray(explained * energy / max(energy.sum(), 1e-300))


def cancelling(problem: Problem, model: CPModel) -> Array:
    """Which components are nearly the negative of another."""
    scores = problem.scores(model.modes)
    likeness = cosines(model.genes, model.genes) * cosines(scores, scores)
    return np.asarray((likeness < CANCELLING_COSINE).any(axis=1))
