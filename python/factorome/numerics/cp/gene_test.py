"""Test which components each gene belongs to, in one half of the samples."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import ndtri, stdtrit

from factorome.numerics.cp.descent import NO_MODE, Descent
from factorome.numerics.cp.fit import TOLERANCE
from factorome.numerics.cp.problem import Array, CPModel, Problem, Rules
from factorome.numerics.stats.unchanged import moderate
from factorome.numerics.validation.splits import Half
from factorome.numerics.validation.stability import LEAST_FREQUENCY

_ENTRIES_AT_ONCE = 1 << 21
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

    def loadings(self, half: Half) -> Array:
        """Components x genes: signed, or 0 where a gene fails the test."""
        problem = self.problem.subset(half.rows)
        lengths = np.linalg.norm(problem.scores(self.scores), axis=1, keepdims=True)
        lengths[lengths**2 < _LEAST_PRESENCE] = np.inf
        return _test(problem, self.rules, self.scores / lengths, self.thresholds)


def _test(problem: Problem, rules: Rules, scores: Array, thresholds: Array) -> Array:
    """Shortening a component's scores raises its threshold, so one penalty serves for all."""
    model = _regress(problem, rules.with_gene_penalty(2.0), scores / thresholds)
    return without_leaks(problem, model, thresholds[:, 0])


def _regress(problem: Problem, rules: Rules, scores: Array) -> CPModel:
    start = CPModel.without_genes(scores)
    return Descent(problem, len(scores)).run(start, rules, TOLERANCE, only=NO_MODE)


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
    cross = scores.astype(values.dtype) @ values
    counts = np.count_nonzero(genes, axis=0)
    for count in np.unique(counts[counts > 0]):
        alike = np.flatnonzero(counts == count)
        for columns in np.array_split(alike, 1 + len(alike) * count**2 // _ENTRIES_AT_ONCE):
            active = np.nonzero(model.genes[:, columns].T)[1].reshape(-1, count)
            entries = active, columns[:, None]
            inverse = np.linalg.inv(gram[active[:, :, None], active[:, None, :]])
            unshrunk = np.einsum("gab,gb->ga", inverse, cross[entries])
            genes[entries] *= unshrunk**2 > thresholds[active] ** 2 * np.einsum("gaa->ga", inverse)
    return genes
