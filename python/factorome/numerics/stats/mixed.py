"""A linear model with a random intercept for each unit: REML, and Satterthwaite's F tests.

With ``ratio`` the units' variance over the residual variance, the mean of a unit with m rows has
the weight 1 / (1 + m * ratio), and deviations within units have the weight 1. So the likelihood
needs only sums, and one factorisation at each ratio of a grid serves all the responses.
"""

from dataclasses import replace

import numpy as np
from scipy.interpolate import BSpline, make_interp_spline
from scipy.linalg import solve_triangular

from factorome.numerics.stats.anova import FTest, LeastSquares, averager, ratio, squares

# Logarithms of the ratio times the mean size of a unit. Below the first, the ratio counts as 0.
_GRID = np.arange(-8, 20, 0.25)
_SPLINE_DEGREE = 7
_NEWTON_STEPS = 4


class MixedModel:
    """The fit of each response of ``overall``, a model with one intercept, with random ``units``.

    ``singular`` marks the responses for which the units' variance is estimated as 0.
    """

    def __init__(self, overall: LeastSquares, units: np.ndarray) -> None:
        self._overall = overall
        self._sizes = np.bincount(units)
        mean, root = averager(units), np.sqrt(self._sizes)[:, None]
        means = (mean @ overall.design) @ overall.basis
        means -= self._sizes @ means / len(units)
        # Each unit's part in an orthonormal basis of the design, the intercept last.
        self._between = root * np.column_stack([means, np.full(len(means), len(units) ** -0.5)])
        self._within = np.eye(self._between.shape[1]) - self._between.T @ self._between
        # Fitting the least-squares residuals loses no digits to large effects.
        residuals = overall.residuals(overall.centred)
        self._residual_means = root * (mean @ residuals)
        self._within_squares = squares(residuals - (mean @ residuals)[units])
        self._within_products = -self._between.T @ self._residual_means

        deviance, log_squares = map(np.array, zip(*map(self._profile, _GRID), strict=True))
        place, curvature = _minimum(deviance)
        self.singular = place <= _GRID[0]
        log_squares = make_interp_spline(_GRID, log_squares, _SPLINE_DEGREE)
        self._squares_slope = _each_at(log_squares, place, 1)
        self._place_variance = np.where(self.singular, 0, ratio(np.full(len(place), 2), curvature))
        fits = [self._solve(k, -np.inf if self.singular[k] else at) for k, at in enumerate(place)]
        self._shift, self._variance, self._covariance, self._slope = map(
            np.array, zip(*fits, strict=True)
        )

    def test(self, tested: np.ndarray) -> FTest | None:
        """Wald's F, with the denominator's degrees of freedom as lmerTest combines them."""
        overall = self._overall
        if (plain := overall.test(tested)) is None:
            return None
        rows = np.pad(tested.T @ overall.gram @ overall.basis, ((0, 0), (0, 1)))
        effects = (tested.T @ overall.products).T + self._shift @ rows.T
        spreads, axes = np.linalg.eigh(rows @ self._covariance @ rows.T)
        wald = (np.einsum("kqa,kq->ka", axes, effects) ** 2 / spreads).mean(axis=1)
        # Each axis has 2 / var(log of its estimated variance) degrees of freedom.
        slopes = np.einsum("kqa,kqa->ka", axes, rows @ self._slope @ rows.T @ axes) / spreads
        slopes += self._squares_slope[:, None]
        df = 2 / (2 / overall.df_error + slopes**2 * self._place_variance[:, None])
        return replace(
            plain,
            statistic=ratio(wald, self._variance),
            df_error=_combined(df),
            coefficients=tested @ effects.T,
            variance=self._variance * spreads.mean(axis=1),
        )

    def _weights(self, place: float) -> np.ndarray:
        return 1 / (1 + np.exp(place) * self._sizes / self._sizes.mean())

    def _equations(
        self, weights: np.ndarray, responses: slice | int
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The weighted Gram matrix, products and sums of squares."""
        weighted, means = self._between.T * weights, self._residual_means[:, responses]
        return (
            self._within + weighted @ self._between,
            self._within_products[:, responses] + weighted @ means,
            self._within_squares[responses] + weights @ means**2,
        )

    def _profile(self, place: float) -> tuple[np.ndarray, np.ndarray]:
        """The REML deviance, and the logarithm of the residual sum of squares."""
        weights = self._weights(place)
        gram, products, total = self._equations(weights, slice(None))
        lower = np.linalg.cholesky(gram)
        left = total - squares(solve_triangular(lower, products, lower=True, check_finite=False))
        log_squares = np.log(left.clip(min=np.finfo(float).tiny))
        determinants = 2 * np.log(lower.diagonal()).sum() - np.log(weights).sum()
        return self._overall.df_error * log_squares + determinants, log_squares

    def _solve(self, response: int, place: float) -> tuple[np.ndarray, ...]:
        """The move from least squares, the residual variance, the covariance and its slope."""
        weights = self._weights(place)
        gram, products, total = self._equations(weights, response)
        covariance = np.linalg.inv(gram)
        shift = covariance @ products
        left = max(total - shift @ products, np.finfo(float).eps * self._overall.floor[response])
        reach = self._between @ covariance
        slope = (reach.T * weights * (1 - weights)) @ reach
        return shift, left / self._overall.df_error, covariance, slope


def _minimum(deviance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each column is least between the grid's points, and its curvature there."""
    curve = make_interp_spline(_GRID, deviance, _SPLINE_DEGREE)
    best = deviance.argmin(axis=0)
    place = _GRID[best]
    low, high = _GRID[(best - 1).clip(min=0)], _GRID[(best + 1).clip(max=len(_GRID) - 1)]
    for _ in range(_NEWTON_STEPS):
        step = ratio(_each_at(curve, place, 1), _each_at(curve, place, 2))
        place = (place - step).clip(low, high)
    return place, _each_at(curve, place, 2)


def _each_at(curves: BSpline, places: np.ndarray, derivative: int) -> np.ndarray:
    """The derivative of each curve at its own place."""
    basis = BSpline(curves.t, np.eye(len(curves.c)), curves.k)(places, derivative)
    return np.einsum("kb,bk->k", basis, curves.c)


def _combined(df: np.ndarray) -> np.ndarray:
    """The denominator's freedom that gives F the mean of these squared t statistics."""
    least = df.min(axis=1)
    excess = (2 / (df - 2).clip(min=np.finfo(float).eps)).mean(axis=1)
    return np.where(least > 2, 2 + 2 / excess, least)
