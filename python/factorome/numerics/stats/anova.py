"""F tests of one term of a linear model, on many responses at once.

Designs are sparse and only their Gram matrices are decomposed, so the cost is linear in the rows.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse, special

_NEGLIGIBLE = 1e-10  # of a sum of squares, where rounding in a Gram matrix takes over


@dataclass(frozen=True)
class FTest:
    """A partial R squared and an F statistic for each response."""

    r2: np.ndarray
    statistic: np.ndarray
    df_term: np.ndarray | float
    df_error: np.ndarray | float

    @property
    def pvalue(self) -> np.ndarray:
        """The upper tail of F."""
        return special.fdtrc(self.df_term, self.df_error, self.statistic)


def indicators(codes: np.ndarray) -> sparse.csr_array:
    """Rows x levels, with a 1 at each row's code."""
    rows = len(codes)
    return sparse.csr_array((np.ones(rows), codes, np.arange(rows + 1)), (rows, codes.max() + 1))


def averager(codes: np.ndarray) -> sparse.csr_array:
    """Levels x rows: multiplying by it takes the mean within each level."""
    weights = indicators(codes)
    weights.data /= np.bincount(codes)[codes]
    return weights.T


def f_test(
    responses: np.ndarray,
    term: sparse.csr_array,
    nuisance: list[sparse.csr_array],
    units: np.ndarray | None = None,
) -> FTest | None:
    """Test ``term`` after an intercept and ``nuisance``. None if nothing is left to test.

    Without ``units`` the rows are independent. With them (a code for each row) every unit gets its
    own intercept, and the units are the replicates: see ``_between_units``.
    """
    blocks = np.zeros(len(responses), np.int64) if units is None else units
    members, mean = indicators(blocks), averager(blocks)
    design = sparse.hstack([*nuisance, term], format="csr")
    gram = (design.T @ design).toarray()
    scale = gram.diagonal().max()
    gram -= ((members.T @ design).T @ (mean @ design)).toarray()

    # Coefficients that make the nuisance, and then the rest of the term, orthonormal within units.
    columns = np.eye(design.shape[1])
    known = _orthonormal(columns[:, : -term.shape[1]], gram, scale)
    rest = columns[:, -term.shape[1] :]
    tested = _orthonormal(rest - known @ (known.T @ gram @ rest), gram, scale)
    df_term = tested.shape[1]
    df_error = len(responses) - members.shape[1] - known.shape[1] - df_term
    if df_term < 1 or df_error < 1:
        return None

    block_means = mean @ responses
    centred = responses - (block_means if units is None else block_means[units])
    products = design.T @ centred
    total = _squares(centred)
    left = total - _squares(known.T @ products)
    floor = _NEGLIGIBLE * total + _NEGLIGIBLE**2 * np.bincount(blocks) @ block_means**2
    r2 = _ratio(_squares(tested.T @ products), np.where(left > floor, left, 0)).clip(max=1)
    statistic = r2 / df_term / (np.maximum(1 - r2, np.finfo(float).eps) / df_error)
    test = FTest(r2, statistic, df_term, df_error)
    if units is None:
        return test
    if nuisance:
        explained = design @ (known @ (known.T @ products))
        centred -= explained - (mean @ explained)[units]
    return _between_units(test, _contributions(centred, design, tested, units))


def _orthonormal(coefficients: np.ndarray, gram: np.ndarray, scale: float) -> np.ndarray:
    values, vectors = np.linalg.eigh(coefficients.T @ gram @ coefficients)
    kept = values > _NEGLIGIBLE * scale
    return coefficients @ vectors[:, kept] / np.sqrt(values[kept])


def _contributions(
    residuals: np.ndarray, design: sparse.csr_array, tested: np.ndarray, units: np.ndarray
) -> np.ndarray:
    """Informative units x contrasts x responses: each unit's part of the term's effect."""
    parts = []
    for rows in np.split(np.argsort(units, kind="stable"), np.cumsum(np.bincount(units))[:-1]):
        contrasts = design[rows] @ tested
        contrasts -= contrasts.mean(axis=0)
        if np.vdot(contrasts, contrasts) > _NEGLIGIBLE:
            parts.append(contrasts.T @ residuals[rows])
    return np.array(parts)


def _between_units(test: FTest, parts: np.ndarray) -> FTest | None:
    """Compare the units' mean contribution with its scatter between units.

    In a balanced design this is repeated-measures ANOVA with the Greenhouse-Geisser correction,
    and for two levels the paired t test. Rows of one unit may be correlated in any way.
    """
    count = len(parts)
    if count < 2:
        return None
    mean = parts.mean(axis=0)
    scatter = (parts - mean).transpose(2, 0, 1)
    spectrum = np.linalg.svd(scatter, compute_uv=False).T ** 2
    effect = np.where(test.r2 > 0, count * _squares(mean), 0)
    error = np.maximum(spectrum.sum(axis=0) / (count - 1), np.finfo(float).eps * effect)
    df_term = _ratio(spectrum.sum(axis=0) ** 2, _squares(spectrum)).clip(min=1)
    return replace(
        test, statistic=_ratio(effect, error), df_term=df_term, df_error=df_term * (count - 1)
    )


def _squares(matrix: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->j", matrix, matrix)


def _ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    return np.divide(top, bottom, out=np.zeros(len(top)), where=bottom > 0)
