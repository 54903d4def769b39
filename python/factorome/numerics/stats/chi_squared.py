"""Taguchi's outlier test on gene vectors."""

import numpy as np
from scipy import special

_CUT = 2.5
_CUT_SD = np.sqrt(
    1 - _CUT * np.exp(-(_CUT**2) / 2) * np.sqrt(2 / np.pi) / special.erf(_CUT / np.sqrt(2))
)
_MAD_TO_SD = 1 / special.ndtri(0.75)
LEAST_NULL_SHARE = 0.25


def standard_scores(vector: np.ndarray, *, null: bool) -> np.ndarray:
    """Deviations in units of the SD of all genes, or of the null genes alone."""
    centre, spread = float(vector.mean()), float(vector.std(ddof=1))
    if spread == 0:
        return np.zeros(len(vector))
    if null:
        centre, spread = _null_moments(vector, spread)
    return (vector - centre) / spread


def _null_moments(vector: np.ndarray, overall: float) -> tuple[float, float]:
    """Fit a normal to the genes within 2.5 SD of its centre, which makes their P-values flat.

    The SD stays between a quarter of the overall SD and all of it. Without the lower bound a
    crowd of barely expressed genes would make every other gene an outlier.
    """
    least = LEAST_NULL_SHARE * overall
    centre = float(np.median(vector))
    spread = float(np.clip(_MAD_TO_SD * np.median(np.abs(vector - centre)), least, overall))
    for _ in range(50):
        inner = vector[np.abs(vector - centre) <= _CUT * spread]
        if len(inner) < 3:
            break
        before = spread
        centre = float(inner.mean())
        spread = float(np.clip(inner.std(ddof=1) / _CUT_SD, least, overall))
        if abs(spread - before) <= 1e-6 * spread:
            break
    return centre, spread


def upper_tail(statistic: np.ndarray, freedom: int) -> tuple[np.ndarray, np.ndarray]:
    """Chi-squared P-values, and their log10, which stays finite where they underflow."""
    # The closed form for one degree of freedom is many times quicker.
    pvalues = (
        special.erfc(np.sqrt(statistic / 2)) if freedom == 1 else special.chdtrc(freedom, statistic)
    )
    tiny = pvalues < 1e-300
    logs = np.log(np.where(tiny, 1.0, pvalues))
    a, x = freedom / 2, statistic[tiny] / 2
    # The asymptotic series of the incomplete gamma function; here x is far above a.
    series = 1 + np.cumprod((a - np.arange(1, 13))[:, None] / x, axis=0).sum(axis=0)
    logs[tiny] = (a - 1) * np.log(x) - x - special.gammaln(a) + np.log(series)
    return pvalues, logs / np.log(10)
