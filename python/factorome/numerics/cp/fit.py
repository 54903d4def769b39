"""Fit sparse CP from random starts."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from factorome.numerics.cp.descent import Descent
from factorome.numerics.cp.problem import Array, CPModel, Problem, Rules

TOLERANCE = 2e-5
_FAINT = 0.02  # a penalty's share of the loss
ROUGH = 1e-3  # the tolerance on the way to a start
_THINNING = 8  # one gene in so many shows roughly where the modes lie,
_FEWEST_GENES = 250  # provided that it leaves so many


class Start(NamedTuple):
    """A random start, and the way down from it."""

    rank: int
    seed: Sequence[int]
    signed_first: bool  # fit without sign constraints first: slower, but it usually ends lower


def compress(values: Array) -> tuple[Array, Array]:
    """Rotate the genes onto as few columns as there are samples, losing nothing.

    Returns the new values Z, and the matrix W for which ``Z = values @ (W @ values).T``.
    """
    wide = values.astype(float, copy=False)
    squares, vectors = np.linalg.eigh(wide @ wide.T)
    kept = squares > max(squares[-1] * 1e-13, 1e-300)
    kept[-1] = True
    sizes = np.sqrt(np.maximum(squares[kept], 1e-300))
    return (vectors[:, kept] * sizes).astype(values.dtype), (vectors[:, kept] / sizes).T


def can_compress(problem: Problem, rules: Rules) -> bool:
    """Whether :func:`compress` leaves the loss as it is, and is worth its cost."""
    samples, genes = problem.values.shape
    return rules.free_genes and not problem.gaps and genes > 1.5 * samples


def random_model(problem: Problem, rank: int, seed: Sequence[int]) -> CPModel:
    """Positive, uneven mode columns, which start the components well apart."""
    modes = np.random.default_rng(seed).uniform(size=(rank, problem.ends[-1])) ** 3
    for part in problem.split(modes):
        part /= np.linalg.norm(part, axis=1, keepdims=True)
    return CPModel.without_genes(modes)


class Solver:
    """Fits one problem under given rules, from any number of starts."""

    def __init__(self, problem: Problem, rules: Rules, tolerance: float = TOLERANCE) -> None:
        self.problem, self.rules, self.tolerance = problem, rules, tolerance
        self.rotation = None
        if can_compress(problem, rules):
            values, self.rotation = compress(problem.values)
            problem = replace(problem, values=values)
        self.descent = Descent(problem)

    def under(self, rules: Rules, tolerance: float) -> Self:
        """A solver for other rules, which shares this one's layout of the data if it can."""
        if rules.free_genes != self.rules.free_genes:
            return type(self)(self.problem, rules, tolerance)
        other = copy(self)
        other.rules, other.tolerance = rules, tolerance
        return other

    def fit(self, start: Start) -> CPModel:
        """Descend from one random start. Its genes are in the solver's own coordinates."""
        initial = random_model(self.problem, start.rank, start.seed)
        if start.signed_first and self.rules.nonnegative[1:].any():
            initial = self._by_way_of_signed_modes(initial)
        elif self.rules.penalties[0] and self.problem.values.shape[1] >= _THINNING * _FEWEST_GENES:
            initial = self._by_way_of_fewer_genes(initial)
        model = self.improve(initial)
        if self.rules.penalties.any() and not model.alive.all():
            # A random component can die before it has found its genes: ease the penalty in.
            gentle = replace(self.rules, penalties=self.rules.penalties / 8)
            eased = self.descent.run(initial, gentle, ROUGH)
            model = min(model, self.improve(eased), key=lambda m: m.loss)
        return model

    def _by_way_of_signed_modes(self, start: CPModel) -> CPModel:
        """A start that was first fitted without sign constraints, and then turned to meet them.

        Under the constraints, a component that begins with its genes' signs reversed is trapped.
        """
        signed = np.zeros_like(self.rules.nonnegative)
        modes = self.descent.run(start, replace(self.rules, nonnegative=signed), ROUGH).modes
        for part, fixed in zip(self.problem.split(modes), self.rules.nonnegative[1:], strict=True):
            if fixed:
                part *= np.where((part * np.abs(part)).sum(axis=1, keepdims=True) < 0, -1, 1)
                np.maximum(part, 0, out=part)
        return CPModel(start.genes, modes)

    def _by_way_of_fewer_genes(self, start: CPModel) -> CPModel:
        """A start whose first, long steps were taken on a sample of the genes, at less cost."""
        fewer = Descent(self.problem.with_genes(slice(0, None, _THINNING)))
        # The error and the genes' penalty are sums over the genes, so the rest must fall in step.
        rules = replace(self.rules, penalties=self.rules.penalties / _THINNING)
        rules = rules.with_gene_penalty(self.rules.penalties[0])
        return CPModel.without_genes(fewer.run(start, rules, ROUGH).modes)

    def improve(self, model: CPModel) -> CPModel:
        """Descend further from a model of this solver."""
        model = self.descent.run(model, self.rules, self.tolerance)
        if model.converged and 0 < self.rules.penalty(self.problem, model) < _FAINT * model.loss:
            # Only the penalty turns the components, so a faint one leaves long, shallow valleys.
            model = self.descent.run(model, self.rules, self.tolerance / 10)
        return model

    def on_genes(self, model: CPModel) -> CPModel:
        """The model with its loadings on the problem's own genes."""
        if self.rotation is None:
            return model
        return replace(model, genes=(model.genes @ self.rotation) @ self.problem.values)

    def from_genes(self, model: CPModel) -> CPModel:
        """The inverse of :meth:`on_genes`."""
        if self.rotation is None:
            return model
        return replace(model, genes=(model.genes @ self.problem.values.T) @ self.rotation.T)

    def best(self, starts: Sequence[Start]) -> CPModel:
        """The lowest loss of several starts, on the problem's own genes."""
        return self.on_genes(min(map(self.fit, starts), key=lambda m: m.loss))
