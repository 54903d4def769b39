"""How far each gene lies from the unchanged genes, which are found as the mode.

An unchanged gene's response is taken as ``curve + N(0, (detected * spread)^2 + error^2)``.

- The curve takes up what moves all genes alike, or in step with their mean expression. A gene can
  show such a change only in the samples that detect it, so the curve bends with their share.
- The spread is the little by which a real factor moves most genes, which shows in that share too.
- The error is the gene's own, so a noisy gene must move more.
"""

import numpy as np
from scipy import optimize, special

from factorome.numerics.stats.chi_squared import LEAST_NULL_SHARE

_MOST_GENES = 20_000
_STARTS = np.linspace(0.05, 0.95, 19)
_MOST_STEPS = 200


def deviates(
    responses: np.ndarray,
    errors: np.ndarray,
    freedom: np.ndarray,
    means: np.ndarray,
    detected: np.ndarray,
) -> np.ndarray:
    """Scores that are standard normal for unchanged genes.

    ``errors`` are the responses' standard errors, estimated with these degrees of ``freedom``.
    ``detected`` is each gene's share of samples in which it is not zero.
    """
    some = slice(None, None, -(-len(responses) // _MOST_GENES))
    terms, noise, reach = _curve_terms(means, detected), errors**2, detected**2
    curve, variance = _fit_unchanged(responses[some], noise[some], terms[:, some], reach[some])
    # A crowd of barely expressed genes must not make every other gene an outlier, so the SD has a
    # lower bound. A large programme raises that bound, but not past the noisiest genes' error.
    least = min(LEAST_NULL_SHARE * responses.std(), np.quantile(errors, 0.99)) ** 2
    total = np.maximum(variance * reach + noise, least)
    student = (responses - curve @ terms) / np.sqrt(total)
    # Satterthwaite's degrees of freedom, then Wallace's (1959) normal deviate of Student's t.
    freedom = freedom * (total / noise) ** 2
    size = np.sqrt(freedom * np.log1p(student**2 / freedom)) * (8 * freedom + 1) / (8 * freedom + 3)
    return np.copysign(size, student)


def _curve_terms(means: np.ndarray, detected: np.ndarray) -> np.ndarray:
    """Terms x genes, each 0 for the typical gene and at most 1 in size, after a constant.

    A line that the crowd of genes has set says little of far-out means: it ends at Tukey's fences.
    """
    low, high = np.quantile(means, [0.25, 0.75])
    terms = np.array(
        [np.clip(means, 4 * low - 3 * high, 4 * high - 3 * low), detected, detected**2]
    )
    terms -= np.median(terms, axis=1, keepdims=True)
    sizes = np.abs(terms).max(axis=1)
    return np.vstack([np.ones(len(means)), terms[sizes > 0] / sizes[sizes > 0, None]])


def _fit_unchanged(
    responses: np.ndarray, noise: np.ndarray, terms: np.ndarray, reach: np.ndarray
) -> tuple[np.ndarray, float]:
    """The curve through the densest cluster of genes, and the variance that ``reach`` scales.

    Each gene is weighted by its density under the present fit, so far genes have no say however
    many they are. That halves a normal's variance, which is allowed for (Windham 1995). The
    variance grows from zero, and so stops before it reaches a programme. Each step is held back
    as by one more gene, so a term that only far genes have does not leap to them.
    """
    starts = np.quantile(responses, _STARTS)
    crowds = np.exp(-np.square(responses - starts[:, None]) / (2 * noise)).sum(axis=1)
    curve, variance = starts[crowds.argmax()] * np.eye(len(terms))[0], 0.0
    for _ in range(_MOST_STEPS):
        precision, apart = 1 / (variance * reach + noise), responses - curve @ terms
        distances = apart**2 * precision
        weights = np.exp(-distances / 2)
        shares = reach * precision
        if not weights @ shares:
            break
        weighted = terms * (weights * precision)
        restraint = np.eye(len(terms)) * precision.min()
        shift = np.linalg.solve(weighted @ terms.T + restraint, weighted @ apart)
        weights *= shares
        growth = max(weights @ (2 * distances - 1) / (weights @ shares), -variance)
        curve, variance = curve + shift, variance + growth
        if (shift @ terms) ** 2 @ precision + abs(growth) * shares.sum() < 1e-4 * len(noise):
            break
    return curve, variance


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
