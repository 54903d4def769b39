"""Find programmes of so few genes that they leave no mark on the spectrum.

Each candidate gene seeds a group with its nearest neighbours in the residual. A group is kept if
no group of its size would be so coherent by chance, among all that the genes can form.
"""

import numpy as np
from scipy import special

from factorome.numerics.programmes.local_fdr import FEWEST_GENES
from factorome.numerics.programmes.weighted import Weighted, fixed_generator
from factorome.numerics.validation.match import unit_rows

_CANDIDATES = 2000
_NEIGHBOURS = 7
_LEAST_FREEDOM = 8  # fewer samples have so few orders that many genes share one
_LEVEL = 0.001  # the chance of any group in noise
_JITTER = 0.25  # in SDs of a gene


def small_programmes(residual: Weighted, most: int) -> np.ndarray:
    """Genes x programmes: the signs of up to ``most`` groups, among the most variable genes."""
    samples, genes = residual.matrix.shape
    # With so many samples, the spectrum shows a handful of genes about as well as this does.
    if most < 1 or samples >= min(genes, _CANDIDATES) or residual.freedom < _LEAST_FREEDOM:
        return np.empty((genes, 0))
    candidates = np.sort(np.argsort(-residual.gene_squares, kind="stable")[:_CANDIDATES])
    values = unit_rows(residual.matrix.to_dense(np.float32, candidates).T)
    normal = _normal_scores(values, residual.removed.astype(np.float32))
    groups = _neighbourhoods(normal)
    evidence, sizes = _evidence(normal, groups, residual.freedom, genes)
    found: list[np.ndarray] = []
    basis = np.empty((0, samples), np.float32)
    for seed in np.argsort(-evidence, kind="stable"):
        if evidence[seed] < -np.log(_LEVEL) or len(found) == most:
            break
        group = groups[seed, : sizes[seed]]
        signs = np.sign(normal[group] @ normal[seed])
        rest = unit_rows(normal[group] - normal[group] @ basis.T @ basis)
        again, _ = _evidence(
            rest, np.arange(len(group))[None], residual.freedom - len(basis), genes
        )
        new = signs @ rest
        if again[0] >= -np.log(_LEVEL) and _is_new(signs @ normal[group], basis):
            basis = np.vstack([basis, new / np.linalg.norm(new)])
            found.append(np.bincount(candidates[group], signs, genes))
    return np.reshape(found, (-1, genes)).T


def _is_new(score: np.ndarray, basis: np.ndarray) -> bool:
    """Whether most of a score lies outside those already found."""
    return bool(np.square(basis @ score).sum() < 0.5 * (score @ score))


def _normal_scores(values: np.ndarray, removed: np.ndarray) -> np.ndarray:
    """Each gene's ranks as normal quantiles, so that outliers and zeros cannot fake coherence.

    The jitter breaks the near ties among a rare gene's zeros, which weighting orders alike in all.
    """
    samples = values.shape[1]
    jitter = fixed_generator().standard_normal(values.shape, np.float32) * (_JITTER / samples**0.5)
    quantiles = special.ndtri((np.arange(samples) + 0.5) / samples)
    normal = np.empty(values.shape, np.float32)
    np.put_along_axis(normal, np.argsort(values + jitter, axis=1), quantiles[None], axis=1)
    return unit_rows(normal - normal @ removed @ removed.T)


def _neighbourhoods(normal: np.ndarray) -> np.ndarray:
    """A row for each gene: itself, then its most correlated genes in order."""
    closeness = np.abs(normal @ normal.T)
    nearest = [np.arange(len(normal))]
    for _ in range(_NEIGHBOURS):
        closeness[nearest[0], nearest[-1]] = -1
        nearest.append(closeness.argmax(axis=1))
    return np.column_stack(nearest)


def _evidence(
    normal: np.ndarray, groups: np.ndarray, freedom: int, genes: int
) -> tuple[np.ndarray, np.ndarray]:
    """Minus the log of a bound on each group's P-value, at its best size, and that size.

    In noise, each gene's correlation with the sum of those before it has an independent, uniform
    P-value. Fisher's method joins them, and Bonferroni's pays for the choice of genes.
    """
    total = normal[groups[:, 0]]
    surprise = np.zeros(len(groups))
    best, sizes = np.full(len(groups), -np.inf), np.zeros(len(groups), int)
    for size in range(2, groups.shape[1] + 1):
        gene = normal[groups[:, size - 1]]
        correlation = np.einsum("ij,ij->i", gene, unit_rows(total))
        total = total + np.sign(correlation)[:, None] * gene
        unexplained = np.maximum(1 - correlation.astype(float) ** 2, 1e-7)
        surprise -= _log(special.betainc(max(freedom - 1, 1) / 2, 0.5, unexplained))
        choices = special.gammaln(genes + 1) - special.gammaln(genes - size + 1)
        choices -= special.gammaln(size + 1)
        evidence = -_log(special.gammaincc(size - 1, surprise)) - choices
        better = (evidence > best) & (size >= FEWEST_GENES)
        best[better], sizes[better] = evidence[better], size
    return best, sizes


def _log(probability: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(probability, 1e-300))
