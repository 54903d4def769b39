"""Least squares and its F tests, on many responses at once.

Designs are sparse and only their Gram matrices are decomposed, so the cost is linear in the rows.
A hypothesis is a matrix of coefficients, ``tested``, for which ``design @ tested`` is orthonormal.
The responses' coordinates along those directions are the effects, and the null is that all are 0.
"""

from dataclasses import dataclass, fields

import numpy as np
from scipy import sparse, special

NEGLIGIBLE = 1e-10  # of a sum of squares, where rounding in a Gram matrix takes over


@dataclass(frozen=True)
class FTest:
    """One hypothesis. The last axis of each field runs over the responses.

    ``coefficients`` are the tested part of the fit, for each column of the design. ``variance`` is
    the mean sampling variance of the effects, and ``r2`` their partial R squared.
    """

    statistic: np.ndarray
    df_term: np.ndarray | float
    df_error: np.ndarray | float
    coefficients: np.ndarray
    variance: np.ndarray
    r2: np.ndarray

    @property
    def pvalue(self) -> np.ndarray:
        """The upper tail of F."""
        return special.fdtrc(self.df_term, self.df_error, self.statistic)

    def unless(self, chosen: np.ndarray, other: "FTest") -> "FTest":
        """This test, but ``other`` for the ``chosen`` responses."""
        names = [field.name for field in fields(self)]
        return FTest(*(np.where(chosen, getattr(other, n), getattr(self, n)) for n in names))


def indicators(codes: np.ndarray, levels: int | None = None) -> sparse.csr_array:
    """Rows x levels, with a 1 at each row's code. By default the last level is the largest code."""
    rows, levels = len(codes), codes.max() + 1 if levels is None else levels
    return sparse.csr_array((np.ones(rows), codes, np.arange(rows + 1)), (rows, levels))


def averager(codes: np.ndarray) -> sparse.csr_array:
    """Levels x rows: multiplying by it takes the mean within each level."""
    weights = indicators(codes)
    weights.data /= np.bincount(codes)[codes]
    return weights.T


def squares(matrix: np.ndarray) -> np.ndarray:
    """Each column's sum of squares."""
    return np.einsum("ij,ij->j", matrix, matrix)


def ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    """The quotient, or 0 where the divisor is not positive."""
    return np.divide(top, bottom, out=np.zeros(np.shape(top)), where=bottom > 0)


class LeastSquares:
    """Responses on a design of any rank, with one intercept, or one for each of the ``units``."""

    def __init__(
        self, design: sparse.csr_array, responses: np.ndarray, units: np.ndarray | None = None
    ) -> None:
        self.design = design
        self.units = np.zeros(len(responses), np.int64) if units is None else units
        self.mean = averager(self.units)
        self.gram = (design.T @ design).toarray()
        self._least = NEGLIGIBLE * self.gram.diagonal().max()
        self.gram -= ((indicators(self.units).T @ design).T @ (self.mean @ design)).toarray()
        self.basis = self._orthonormal(np.eye(design.shape[1]))
        self.df_error = len(responses) - self.mean.shape[0] - self.basis.shape[1]

        means = self.mean @ responses
        self.centred = responses - (means if units is None else means[units])
        rounding = NEGLIGIBLE**2 * np.bincount(self.units) @ means**2
        self.centred[:, squares(self.centred) <= rounding] = 0
        self.products = design.T @ self.centred
        total = squares(self.centred)
        self.floor = NEGLIGIBLE * total
        self.residual_squares = (total - squares(self.basis.T @ self.products)).clip(min=0)

    def added_by(self, term: np.ndarray, after: np.ndarray) -> np.ndarray:
        """The hypothesis that the columns ``term`` add nothing to the columns ``after``."""
        columns = np.eye(len(self.gram))
        known, rest = self._orthonormal(columns[:, after]), columns[:, term]
        return self._orthonormal(rest - known @ (known.T @ self.gram @ rest))

    def contrast(self, weights: np.ndarray) -> np.ndarray | None:
        """The hypothesis that ``weights @ coefficients`` is 0, if the design determines that."""
        direction = self.basis @ (self.basis.T @ weights)
        if not np.allclose(self.gram @ direction, weights, atol=1e-6):
            return None
        return direction[:, None] / np.sqrt(weights @ direction)

    def null_space(self, columns: np.ndarray) -> np.ndarray:
        """Orthonormal coefficients of these columns, whose fit the intercepts absorb."""
        values, vectors = np.linalg.eigh(self.gram[np.ix_(columns, columns)])
        return np.eye(len(self.gram))[:, columns] @ vectors[:, values <= self._least]

    def coefficients(self, columns: np.ndarray) -> np.ndarray:
        """The least-squares coefficients of a model with only these columns."""
        basis = self._orthonormal(np.eye(len(self.gram))[:, columns])
        return basis @ (basis.T @ self.products)

    def residuals(self, centred: np.ndarray) -> np.ndarray:
        """What the whole model leaves of responses whose mean is 0 in each unit."""
        fitted = self.design @ (self.basis @ (self.basis.T @ (self.design.T @ centred)))
        return centred - fitted + (self.mean @ fitted)[self.units]

    def test(self, tested: np.ndarray) -> FTest | None:
        """The F test for independent rows. None if the effect or the error has no freedom."""
        df_term = tested.shape[1]
        if df_term < 1 or self.df_error < 1:
            return None
        effects = tested.T @ self.products
        explained = np.where(squares(effects) > self.floor, squares(effects), 0)
        variance = np.maximum(self.residual_squares, np.finfo(float).eps * explained)
        r2 = ratio(explained, explained + variance)
        variance /= self.df_error
        statistic = ratio(explained / df_term, variance)
        return FTest(statistic, df_term, self.df_error, tested @ effects, variance, r2)

    def _orthonormal(self, coefficients: np.ndarray) -> np.ndarray:
        values, vectors = np.linalg.eigh(coefficients.T @ self.gram @ coefficients)
        kept = values > self._least
        return coefficients @ vectors[:, kept] / np.sqrt(values[kept])
