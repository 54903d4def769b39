"""Test which components each gene belongs to, in one half of the samples."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import ndtri, stdtrit

from factorome.numerics.cp.descent import NO_MODE, Descent
from factorome.numerics.cp.fit import TOLERANCE
from factorome.numerics.cp.problem import Array, CPModel, Problem, Rules
from factorome.numerics.parallel.compiler import borrowing, kernel
from factorome.numerics.stats.unchanged import moderate
from factorome.numerics.validation.splits import Half
from factorome.numerics.validation.stability import LEAST_FREQUENCY

_ROWS_AT_ONCE = 64  # of the halves' products with the data, which is then read less often
_FALSE_SHARE = 0.04  # of a list, may be unrelated genes
_MOST_FALSE = 4  # genes; more would lengthen a long list with its weakest members
_LEAST_PRESENCE = 0.05  # a half with less of a component's sum of squares lacks it


def strict_tail(genes: int) -> float:
    """A chance, for each sign, that lets about two unrelated genes into a list."""
    return 1 / max(genes, 1000)


def half_threshold(tail: Array | float) -> Array:
    """The z-score to demand in a half, for an unrelated gene to be selected with this chance.

    A half's z-score is ``(z + e) / sqrt(2)``, where z is the whole's and e is standard normal.
    """
    return np.asarray((-ndtri(tail) - ndtri(LEAST_FREQUENCY)) / np.sqrt(2))


@dataclass(frozen=True)
class GeneTest:
    """A lasso of every gene, in units of its own noise, on scores that are held fixed.

    ``problem`` has one mode, whose levels are the samples, so that a model's modes are its scores.
    """

    problem: Problem
    rules: Rules
    scores: Array
    thresholds: Array  # components x 1

    @classmethod
    def of(cls, problem: Problem, rules: Rules, scores: Array) -> Self:
        """For components x samples ``scores`` of length 1.

        The fit's own penalty would make lists as lax or as strict as it happens to be. Instead, a
        strict test of all the samples sizes each list, and a share of that many may be unrelated.
        """
        samples, genes = problem.values.shape
        problem = replace(problem, codes=np.arange(samples)[None], ends=np.array([0, samples]))
        rules = Rules(np.zeros(2), np.array([rules.nonnegative[0], False]))
        noise = _noise(problem, _regress(problem, rules, scores)).astype(problem.values.dtype)
        problem = replace(problem, values=problem.values / noise)
        strict = np.full((len(scores), 1), -ndtri(strict_tail(genes)))
        sizes = np.count_nonzero(_test(problem, rules, scores, strict), axis=1, keepdims=True)
        false = np.clip(_FALSE_SHARE * sizes, _FALSE_SHARE, _MOST_FALSE)
        return cls(problem, rules, scores, half_threshold(false / genes / 2))

    def batches(self, halves: Sequence[Half]) -> list[Sequence[Half]]:
        """The halves, in lots for :meth:`loadings`."""
        size = max(1, min(_ROWS_AT_ONCE, len(self.problem.values)) // len(self.scores))
        return [halves[first : first + size] for first in range(0, len(halves), size)]

    def loadings(self, halves: Sequence[Half]) -> list[Array]:
        """For each half, components x genes: signed, or 0 where a gene fails the test."""
        found = []
        for problem, scores in self._regressions(halves):
            lengths = np.linalg.norm(problem.scores(scores), axis=1, keepdims=True)
            lengths[lengths**2 < _LEAST_PRESENCE] = np.inf
            found.append(_test(problem, self.rules, scores / lengths, self.thresholds))
        return found

    def _regressions(self, halves: Sequence[Half]) -> Iterator[tuple[Problem, Array]]:
        """Each half's data and scores.

        A regression sees only the part of the data that its scores span. So unless values are
        missing, a half's samples are rotated onto as few rows as there are components.
        """
        whole, rank = self.problem, len(self.scores)
        if whole.gaps:
            yield from ((whole.subset(half.rows), self.scores) for half in halves)
            return
        design = whole.with_genes(slice(0))
        scores = np.zeros((len(halves), *self.scores.shape))
        for part, half in zip(scores, halves, strict=True):
            part[:, half.rows] = design.subset(half.rows).scores(self.scores)
        axes, rotated = np.linalg.qr(scores.transpose(0, 2, 1))
        values = np.hstack([*axes]).T.astype(whole.values.dtype) @ whole.values
        for part, own in zip(np.split(values, len(halves)), rotated, strict=True):
            yield Problem.of(part, np.arange(rank)[:, None], (rank,), np.zeros((rank, 0))), own.T


def _test(problem: Problem, rules: Rules, scores: Array, thresholds: Array) -> Array:
    """Shortening a component's scores raises its threshold, so one penalty serves for all."""
    model = _regress(problem, rules.with_gene_penalty(2.0), scores / thresholds)
    return without_leaks(problem, model, thresholds[:, 0])


def _regress(problem: Problem, rules: Rules, scores: Array) -> CPModel:
    start = CPModel.without_genes(scores)
    return Descent(problem).run(start, rules, TOLERANCE, only=NO_MODE)


def _noise(problem: Problem, model: CPModel) -> Array:
    """Each gene's residual SD, widened so that its t statistic has a normal's tail."""
    kind = problem.values.dtype
    residual = problem.values - problem.scores(model.modes).T.astype(kind) @ model.genes
    observed = np.count_nonzero(~np.isnan(residual), axis=0)
    freedom = np.maximum(observed - len(problem.basis) - len(model.genes), 1)
    variances = np.nansum(np.square(residual, out=residual), axis=0, dtype=float) / freedom
    least = 1e-6 * problem.squares / observed.sum()
    variances, freedom = moderate(np.maximum(variances, least), freedom)
    tail = strict_tail(len(variances))
    return np.asarray(np.sqrt(variances) * stdtrit(freedom, tail) / ndtri(tail))


def without_leaks(problem: Problem, model: CPModel, thresholds: Array) -> Array:
    """The loadings, with 0 for those that fall below their threshold once nothing is shrunk.

    What the penalty takes off a gene's true loading leaks into components with similar scores. So
    each gene is regressed on its own components alone, and each coefficient is tested again.
    """
    scores, genes, values = problem.scores(model.modes), model.genes.copy(), problem.values
    if problem.gaps:
        values = np.where(np.isnan(values), scores.T @ genes, values)
    gram = scores @ scores.T + 1e-9 * np.eye(len(scores))
    _zero_leaks(genes, scores.astype(values.dtype) @ values, gram, np.ascontiguousarray(thresholds))
    return genes


@kernel
def _zero_leaks(genes: Array, cross: Array, gram: Array, thresholds: Array) -> None:
    rank = len(genes)
    own, table = np.empty(rank, np.uint32), np.empty((rank, rank + 1))
    for g in range(genes.shape[1]):
        count = 0
        for r in range(rank):
            own[count] = r
            count += genes[r, g] != 0
        for a in range(count):
            for b in range(count):
                table[a, b] = gram[own[a], own[b]]
            table[a, count] = cross[own[a], g]
        _solve_and_invert(table, count)
        for a in range(count):
            genes[own[a], g] *= table[a, count] ** 2 > thresholds[own[a]] ** 2 * table[a, a]


@borrowing
def _solve_and_invert(table: Array, count: int) -> None:
    """Gauss-Jordan elimination: ``[A, b]``, in the first ``count`` rows, becomes ``[A^-1, x]``."""
    for a in range(count):
        inverse, table[a, a] = 1 / table[a, a], 1.0
        for c in range(count + 1):
            table[a, c] *= inverse
        for b in range(count):
            if b != a:
                multiple, table[b, a] = table[b, a], 0.0
                for c in range(count + 1):
                    table[b, c] -= multiple * table[a, c]
