"""Find programmes of so few genes that they leave no mark on the spectrum.

A gene with a close partner in the residual seeds a group, which grows by the gene most like it. A
group is kept if none would be so coherent by chance, among all that the genes can form.
"""

import numpy as np
from scipy import special

from factorome.numerics.programmes.local_fdr import FEWEST_GENES
from factorome.numerics.programmes.regression import Regression
from factorome.numerics.programmes.weighted import Weighted, fixed_generator, single
from factorome.numerics.validation.match import unit_rows

_CANDIDATES = 2000
_SCREENED, _SEEDS = 500, 125
_LARGEST_GROUP = 8
_LEAST_FREEDOM = 8  # fewer samples have so few orders that many genes share one
# Bounds on the chance of any group in noise. The second holds once factors have been fitted:
# then a missed group does harm too, since its genes join their lists.
_LEVEL, _LATER_LEVEL = 0.001, 0.02
_JITTER = 0.25  # in SDs of a gene


def small_programmes(residual: Weighted, most: int, fitted: Regression | None = None) -> np.ndarray:
    """Genes x programmes: the signs of up to ``most`` groups, among the most variable genes.

    If the residual is that of a ``fitted`` model, the genes of its short lists come first, since
    one list may hold two programmes. They are few, so choosing them costs a group less evidence.
    """
    samples, genes = residual.matrix.shape
    # With so many samples, the spectrum shows a handful of genes about as well as this does.
    if most < 1 or samples >= min(genes, _CANDIDATES) or residual.freedom < _LEAST_FREEDOM:
        return np.empty((genes, 0))
    listed = np.zeros(genes, bool)
    if fitted:
        listed |= fitted.likely[:, fitted.short].any(axis=1)
    candidates = np.lexsort((-residual.gene_squares, ~listed))[:_CANDIDATES]
    costs = np.log(np.where(listed[candidates], listed.sum(), genes) * (1 + listed.any()))
    values = residual.matrix.to_dense(np.float32, candidates).T
    if fitted:
        values = values + fitted.loadings[candidates] @ _score_noise(fitted)
    normal = _normal_scores(unit_rows(values), single(residual.removed))
    groups = _grown(normal)
    evidence, sizes = _evidence(normal[groups], costs[groups], residual.freedom)
    needed = -np.log(_LATER_LEVEL if fitted else _LEVEL)
    found: list[np.ndarray] = []
    basis = np.empty((0, samples), np.float32)
    for seed in np.argsort(-evidence, kind="stable"):
        if evidence[seed] < needed or len(found) == most:
            break
        group = groups[seed, : sizes[seed]]
        signs = np.sign(normal[group] @ normal[group[0]])
        if not _is_new(signs @ normal[group], basis):
            continue
        rest = unit_rows(normal[group] - normal[group] @ basis.T @ basis)
        again, _ = _evidence(rest[None], costs[group][None], residual.freedom - len(basis))
        if again[0] >= needed:
            basis = np.vstack([basis, unit_rows(signs[None] @ rest)])
            found.append(np.bincount(candidates[group], signs, genes))
    return np.reshape(found, (-1, genes)).T


def _score_noise(fitted: Regression) -> np.ndarray:
    """Factors x samples: a draw of the noise that the scores take in from their genes.

    The residuals of a programme's genes lack that noise, which makes them correlated. Putting a
    draw of it back makes them independent again.
    """
    variances, axes = np.linalg.eigh((fitted.scoring.T * single(fitted.noise)) @ fitted.scoring)
    draws = fixed_generator().standard_normal(fitted.scores.T.shape)
    return single(axes * np.sqrt(np.maximum(variances, 0)) @ draws)


def _is_new(score: np.ndarray, basis: np.ndarray) -> bool:
    """Whether most of a score lies outside those already found."""
    return bool(np.square(basis @ score).sum() < 0.5 * (score @ score))


def _normal_scores(values: np.ndarray, removed: np.ndarray) -> np.ndarray:
    """Each gene's ranks as normal quantiles, so that outliers and zeros cannot fake coherence.

    The jitter breaks the near ties among a rare gene's zeros, which weighting orders alike in all.
    """
    samples = values.shape[1]
    jitter = fixed_generator().standard_normal(values.shape, np.float32) * (_JITTER / samples**0.5)
    quantiles = single(special.ndtri((np.arange(samples) + 0.5) / samples))
    normal = np.empty(values.shape, np.float32)
    np.put_along_axis(normal, np.argsort(jitter + values, axis=1), quantiles[None], axis=1)
    return unit_rows(normal - normal @ removed @ removed.T)


def _grown(normal: np.ndarray) -> np.ndarray:
    """A row for each seed: itself, then each time the gene most like the sum of those before."""
    correlations = normal[:_SCREENED] @ normal.T
    np.fill_diagonal(correlations, 0)
    closest = np.maximum(correlations.max(axis=1), -correlations.min(axis=1))
    groups = [np.argsort(-closest, kind="stable")[:_SEEDS]]
    rows, sums = np.arange(len(groups[0])), normal[groups[0]]
    for _ in range(_LARGEST_GROUP - 1):
        products = sums @ normal.T
        products[rows, np.array(groups)] = 0
        groups.append(np.abs(products).argmax(axis=1))
        sums += np.sign(products[rows, groups[-1]])[:, None] * normal[groups[-1]]
    return np.column_stack(groups)


def _evidence(groups: np.ndarray, costs: np.ndarray, freedom: int) -> tuple[np.ndarray, np.ndarray]:
    """Minus the log of a bound on each group's P-value, at its best size, and that size.

    ``groups`` is groups x genes x samples, and ``costs`` the log of the number of genes that each
    was chosen from. In noise, each gene's correlation with the sum of those before it has an
    independent, uniform P-value. Fisher's method joins them, and Bonferroni's pays for the choice
    of genes and of size.
    """
    signed = groups * np.sign(groups @ groups[:, 0, :, None])
    sums = np.cumsum(signed[:, :-1], axis=1)
    shared = np.square((sums * signed[:, 1:]).sum(axis=2), dtype=float)
    unexplained = np.maximum(1 - shared / np.maximum(np.square(sums).sum(axis=2), 1e-12), 1e-7)
    surprise = -_log(special.betainc(max(freedom - 1, 1) / 2, 0.5, unexplained)).cumsum(axis=1)
    sizes = np.arange(2, groups.shape[1] + 1)
    choices = costs.cumsum(axis=1)[:, 1:] - special.gammaln(sizes + 1) + np.log(_LARGEST_GROUP)
    evidence = -_log(special.gammaincc(sizes - 1, surprise)) - choices
    evidence[:, sizes < FEWEST_GENES] = -np.inf
    return evidence.max(axis=1), sizes[evidence.argmax(axis=1)]


def _log(probability: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(probability, 1e-300))
