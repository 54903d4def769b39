"""Tests whose replicates are the units, so that the rows of a unit may be correlated in any way."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from scipy import sparse, special

from factorome.numerics.stats.anova import NEGLIGIBLE, FTest, LeastSquares, ratio, squares

_SATURATED = 1e-6  # a leverage this near 1 leaves no residual
_NULL_DRAWS = 400
_DEPARTURE_LEVEL = 0.01


class WithinUnits:
    """Effects within units, against the scatter of the units' contributions to them.

    The scatter is the cluster-robust covariance with Bell and McCaffrey's correction (CR2) and
    their degrees of freedom. In a balanced design the test is repeated-measures ANOVA with the
    Huynh-Feldt correction, and for two levels the paired t test.
    """

    def __init__(self, within: LeastSquares) -> None:
        self._within = within
        sizes = np.bincount(within.units)
        order, starts = np.argsort(within.units, kind="stable"), np.cumsum(sizes) - sizes
        self._batches = []  # units of one size: their rows, and the SVD of their part of the basis
        for size in np.unique(sizes[sizes > 1]):
            rows = order[starts[sizes == size, None] + np.arange(size)]
            part = (within.design[rows.ravel()] @ within.basis).reshape(*rows.shape, -1)
            part -= part.mean(axis=1, keepdims=True)
            self._batches.append((rows, *np.linalg.svd(part, full_matrices=False)))
        self._residuals = within.residuals(within.centred)

    def test(self, tested: np.ndarray) -> FTest | None:
        """None unless at least two units say something of the effect."""
        if (plain := self._within.test(tested)) is None:
            return None
        count = tested.shape[1]
        expected, df = self._freedom(tested)
        if expected < _SATURATED:
            return None
        total, total_of_squares = self._scatter(tested, self._residuals)
        seen = ratio(total**2, total_of_squares)
        # Huynh and Feldt's estimate of the number of dimensions, with Lecoutre's correction.
        df_term = np.where(seen < df, ratio((df + 1) * seen - 2, df - seen), count).clip(1, count)
        explained = plain.statistic * plain.variance
        variance = np.maximum(total / expected, np.finfo(float).eps * explained)
        statistic = ratio(explained, variance)
        return replace(
            plain, statistic=statistic, df_term=df_term, df_error=df_term * df, variance=variance
        )

    def departs(self, hypotheses: Sequence[np.ndarray], times: np.ndarray | None) -> np.ndarray:
        """Which responses' residuals within units are not independent with one variance.

        The signs are a large or uneven scatter of some effect, and likeness between neighbours in
        time. Each is measured against noise in the same design. One response says little when the
        units are few, so all are marked if they depart together.
        """
        within = self._within
        signs = [partial(self._unevenness, tested) for tested in hypotheses]
        if times is not None:
            signs.append(partial(self._autocorrelation, times))
        noise = np.random.default_rng(0).standard_normal((len(within.units), _NULL_DRAWS))
        noise = within.residuals(noise - (within.mean @ noise)[within.units])
        null, own = (np.array([sign(rows) for sign in signs]) for rows in (noise, self._residuals))
        z = (own - null.mean(axis=1)[:, None]) / null.std(axis=1)[:, None].clip(min=_SATURATED)
        limit, single_limit = -special.ndtri(_DEPARTURE_LEVEL / np.array([len(z), z.size]))
        together = z.clip(-limit, limit).sum(axis=1) / np.sqrt(z.shape[1]) > limit
        return together.any() | (z > single_limit).any(axis=0)

    def _autocorrelation(self, times: np.ndarray, residuals: np.ndarray) -> np.ndarray:
        order = np.lexsort((times, self._within.units))
        neighbours = np.diff(self._within.units[order]) == 0
        earlier, later = residuals[order[:-1][neighbours]], residuals[order[1:][neighbours]]
        return ratio(np.einsum("ij,ij->j", earlier, later), squares(residuals))

    def _unevenness(self, tested: np.ndarray, residuals: np.ndarray) -> np.ndarray:
        """The size of the scatter over the residual variance, by a root that makes it symmetric."""
        size = np.sqrt(self._scatter(tested, residuals)[1])
        return np.cbrt(ratio(size * self._within.df_error, squares(residuals)))

    def _loads(self, tested: np.ndarray) -> list[np.ndarray]:
        """The tested directions along each unit's singular vectors, made up for its leverage."""
        directions = self._within.basis.T @ self._within.gram @ tested
        loads = []
        for _, _, values, right in self._batches:
            free = 1 - values**2
            gain = np.where(free > _SATURATED, values / np.sqrt(free.clip(min=_SATURATED)), 0)
            loads.append(gain[..., None] * (right @ directions))
        return loads

    def _scatter(self, tested: np.ndarray, residuals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The traces of the effects' robust covariance, and of its square."""
        parts = [
            loads.mT @ (left.mT @ residuals[rows])
            for loads, (rows, left, _, _) in zip(self._loads(tested), self._batches, strict=True)
        ]
        stacked = np.ascontiguousarray(np.concatenate(parts).transpose(2, 0, 1))
        tall = stacked.shape[1] > stacked.shape[2]
        gram = stacked.mT @ stacked if tall else stacked @ stacked.mT
        return np.einsum("kii->k", gram), np.einsum("kij,kij->k", gram, gram)

    def _freedom(self, tested: np.ndarray) -> tuple[float, float]:
        """For independent rows: the mean of the scatter's trace, and its freedom a dimension."""
        mean = own_squares = 0.0
        shared = np.zeros((self._within.basis.shape[1],) * 2)
        for loads, (_, _, values, right) in zip(self._loads(tested), self._batches, strict=True):
            fitted = values[..., None] * loads
            lost = fitted.mT @ fitted
            own = loads.mT @ loads - lost
            mean += np.einsum("uii->", own)
            own_squares += np.vdot(own, own) - np.vdot(lost, lost)
            spread = (fitted.mT @ right).reshape(-1, len(shared))
            shared += spread.T @ spread
        variance = max(own_squares + np.vdot(shared, shared), NEGLIGIBLE**2)
        return mean, max(mean**2 / variance / tested.shape[1], 1.0)


class BetweenUnits:
    """Effects between units, on each unit's mean less the effects within units of ``adjusted``."""

    def __init__(self, within: LeastSquares, responses: np.ndarray, adjusted: np.ndarray) -> None:
        self._within = within
        self._design = within.mean @ within.design
        self._means = within.mean @ responses - self._design @ within.coefficients(adjusted)

    def test(self, term: np.ndarray, after: np.ndarray) -> FTest | None:
        """Test what the columns ``term`` add to the columns ``after``."""
        known, added = (self._within.null_space(c) for c in (after, np.r_[after, term]))
        fit, coefficients = self._fit(known, added)
        places = np.arange(known.shape[1] + added.shape[1])
        tested = fit.added_by(places[known.shape[1] :], places[: known.shape[1]])
        test = fit.test(tested)
        return test and replace(test, coefficients=coefficients @ test.coefficients)

    def contrast(self, weights: np.ndarray) -> tuple[FTest, float] | None:
        """The test of ``weights @ coefficients``, and that quantity for an effect of 1."""
        fit, coefficients = self._fit()
        tested = fit.contrast(weights @ coefficients)
        if tested is None or (test := fit.test(tested)) is None:
            return None
        scale = (weights @ coefficients @ tested).item()
        return replace(test, coefficients=coefficients @ test.coefficients), scale

    def _fit(self, *first: np.ndarray) -> tuple[LeastSquares, np.ndarray]:
        """The means on every combination of the design's columns that is constant within units."""
        whole = self._within.null_space(np.arange(self._design.shape[1]))
        coefficients = np.hstack([*first, whole])
        return LeastSquares(
            sparse.csr_array(self._design @ coefficients), self._means
        ), coefficients
