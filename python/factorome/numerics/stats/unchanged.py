"""How far each gene lies from the unchanged genes, which are found as the mode.

An unchanged gene's response is taken as ``a + b * mean + N(0, spread^2 + error^2)``. The line takes
up what moves all genes alike, or in step with their mean expression. The spread is the little by
which a real factor moves most genes. The error is the gene's own, so a noisy gene must move more.
"""

import numpy as np
from scipy import optimize, special

from factorome.numerics.stats.chi_squared import LEAST_NULL_SHARE

_MOST_GENES = 20_000
_STARTS = np.linspace(0.05, 0.95, 19)
_MOST_STEPS = 200


def deviates(
    responses: np.ndarray, errors: np.ndarray, freedom: np.ndarray, means: np.ndarray
) -> np.ndarray:
    """Scores that are standard normal for unchanged genes.

    ``errors`` are the responses' standard errors, estimated with these degrees of ``freedom``.
    """
    some = slice(None, None, -(-len(responses) // _MOST_GENES))
    terms = np.column_stack([np.ones(len(means)), means - np.median(means)])
    line, variance = _fit_unchanged(responses[some], errors[some] ** 2, terms[some])
    # A crowd of barely expressed genes must not make every other gene an outlier, so the SD has a
    # lower bound. A large programme raises that bound, but not past the noisiest genes' error.
    least = min(LEAST_NULL_SHARE * responses.std(), np.quantile(errors, 0.99)) ** 2
    total = np.maximum(variance + errors**2, least)
    student = (responses - terms @ line) / np.sqrt(total)
    # Satterthwaite's degrees of freedom, then Wallace's (1959) normal deviate of Student's t.
    freedom = freedom * (total / errors**2) ** 2
    size = np.sqrt(freedom * np.log1p(student**2 / freedom)) * (8 * freedom + 1) / (8 * freedom + 3)
    return np.copysign(size, student)


def _fit_unchanged(
    responses: np.ndarray, noise: np.ndarray, terms: np.ndarray
) -> tuple[np.ndarray, float]:
    """The line through the densest cluster of genes, and their variance beyond ``noise``.

    Each gene is weighted by its density under the present fit, so far genes have no say however
    many they are. That halves a normal's variance, which is allowed for (Windham 1995). The
    variance grows from zero, and so stops before it reaches a programme.
    """
    starts = np.quantile(responses, _STARTS)
    crowds = np.exp(-np.square(responses - starts[:, None]) / (2 * noise)).sum(axis=1)
    line, variance = np.array([starts[crowds.argmax()], 0]), 0.0
    for _ in range(_MOST_STEPS):
        total, apart = variance + noise, responses - terms @ line
        weights = np.exp(-(apart**2) / (2 * total))
        if not weights.any():
            break
        weighted = terms.T * (weights / total)
        shift = np.linalg.lstsq(weighted @ terms, weighted @ apart)[0]
        growth = max(weights @ (2 * apart**2 / total - 1) / (weights @ (1 / total)), -variance)
        line, variance = line + shift, variance + growth
        if np.mean((terms @ shift) ** 2) + abs(growth) < 1e-4 * total.mean():
            break
    return line, variance


def moderate(
    variances: np.ndarray, freedom: np.ndarray, most_gained: float | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Shrink the genes' variances towards each other, and add the degrees of freedom so gained.

    This is the empirical Bayes estimate of Smyth (2004), as in limma. The gain is at most
    ``most_gained``, or by default what all the genes know together.
    """
    known = (variances > 0) & (freedom > 0)
    if known.sum() < 2:
        return np.full(len(variances), np.nan), freedom
    half = freedom[known] / 2
    levels, counts = np.unique(half, return_counts=True)
    logs = np.log(variances[known]) - special.digamma(half) + np.log(half)
    excess = logs.var(ddof=1) - np.average(special.polygamma(1, levels), weights=counts)
    most = half.sum() if most_gained is None else most_gained / 2
    prior_half = most
    if excess > special.polygamma(1, most):
        prior_half = optimize.brentq(lambda x: special.polygamma(1, x) - excess, 1e-4, most)
    prior = np.exp(logs.mean() + special.digamma(prior_half) - np.log(prior_half))
    gained = 2 * prior_half
    return (gained * prior + freedom * variances) / (gained + freedom), gained + freedom
