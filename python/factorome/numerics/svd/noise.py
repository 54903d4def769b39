"""Whether a pattern is stronger than any that independent genes would show.

Shuffling each gene across samples is the usual reference, but it costs a fit for each copy and
takes noisy, shallow libraries for structure. Here the reference is noise in which every gene and
every sample keeps its own variance. Its largest eigenvalue follows from those variances alone,
and small simulated copies give the margin for chance. Noisy samples are weighted down first, so
that they hide nothing. So, in a second reference, are genes whose variance alone would set that
eigenvalue.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from factorome.numerics.matrix.blocks import Block, BlockMatrix, with_data
from factorome.numerics.matrix.products import add_transposed, block_times, map_blocks, sum_blocks
from factorome.numerics.parallel.threads import blas_threads

MEAN_SHARE = 0.9
_DISTORTION = 0.15
_MOSTLY_TREND = 0.6
_COPY_SHORT, _COPY_LONG = 32, 1000
_VARIANCE_BINS = 256
_POLE_DISTANCES = 1 / (1 + np.exp(np.linspace(-14, 14, 141)))


class _Reference(NamedTuple):
    """The largest eigenvalue that noise reaches under one weighting of samples and genes."""

    level: float
    sample_weights: np.ndarray
    gene_costs: Any  # genes x genes, sparse or dense: the inverse of their weights

    def excess(self, loadings: np.ndarray, scores: np.ndarray, vectors: np.ndarray) -> np.ndarray:
        costs = np.maximum(np.einsum("gf,gf->f", loadings, self.gene_costs @ loadings), 1)
        return _squares_along(scores, vectors, self.sample_weights) / costs / self.level


@dataclass(frozen=True)
class NoiseFloor:
    """What a factor's gene-centred sum of squares must exceed."""

    references: list[_Reference]
    trends: np.ndarray  # genes x terms, orthonormal: smooth functions of the genes' means
    distortion: float  # the largest sum of squares that is put down to such a trend

    def within(self, basis: np.ndarray, samples: np.ndarray) -> "NoiseFloor":
        """The same floor, for coordinates in an orthonormal basis and samples in this order."""
        references = [
            _Reference(level, weights[samples], basis.T @ (costs @ basis))
            for level, weights, costs in self.references
        ]
        return NoiseFloor(references, basis.T @ self.trends, self.distortion)

    def verdicts(
        self, loadings: np.ndarray, scores: np.ndarray, vectors: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Which factors rise above noise, and which would but for their trend with the mean.

        ``scores`` are the data times the unit ``loadings``, and count as far as they follow the
        factors' sample ``vectors``. That sum of squares cannot exceed the largest eigenvalue,
        however the factor was found.

        Sequencing depth bends each sample's profile smoothly along the genes' means. That is real
        structure but no gene programme, so it is discounted, as far as it is small beside the mean
        profile itself.
        """
        excess = np.zeros(scores.shape[1])
        for reference in self.references:
            excess = np.maximum(excess, reference.excess(loadings, scores, vectors))
        squares = _squares_along(scores, vectors, np.ones(len(scores)))
        bent = np.minimum(
            np.square(self.trends.T @ loadings).sum(axis=0) * squares, self.distortion
        )
        share = np.divide(bent, squares, out=np.zeros(len(bent)), where=squares > 0)
        trend = share > _MOSTLY_TREND
        return (excess * (1 - share) > 1) & ~trend, (excess > 1) & trend


def _squares_along(scores: np.ndarray, vectors: np.ndarray, weights: np.ndarray) -> np.ndarray:
    squares = np.zeros(scores.shape[1])
    for j, vector in enumerate(vectors.T):
        centred = vector - weights @ vector / weights.sum()
        length = weights @ centred**2
        if length > 1e-20 * (weights @ vector**2):
            squares[j] = (weights @ (centred * scores[:, j])) ** 2 / length
    return squares


def follows_mean(scores: np.ndarray) -> np.ndarray:
    """Which columns are nearly the same in every sample, and so carry mean expression."""
    squares = np.einsum("ij,ij->j", scores, scores)
    return len(scores) * scores.mean(axis=0) ** 2 > MEAN_SHARE * squares


def noise_floor(
    matrix: BlockMatrix,
    resamples: int,
    rng: np.random.Generator,
    *,
    terms: int = 1,
    n_jobs: int | None,
) -> NoiseFloor:
    """Measure the floor in two passes. ``terms`` counts what was regressed out, with the mean."""
    with blas_threads(1):
        samples = matrix.shape[0]
        means, by_gene = _gene_moments(matrix, n_jobs)
        references = []
        if samples > terms + 1 and by_gene.any():
            heavy = np.maximum(by_gene * samples / by_gene.sum(), 1)
            costs = np.array([np.ones(len(heavy)), heavy][: 1 + bool(heavy.max() > 1)])
            by_samples = map_blocks(
                matrix, lambda block: _row_squares(block, means, 1 / costs), n_jobs=n_jobs
            )
            for by_sample, cost in zip(by_samples.T, costs, strict=True):
                edge, weights = _weighted_edge(by_sample, by_gene / cost)
                margin = _margin(by_sample, by_gene / cost, resamples, rng)
                level = edge * margin * (samples - 1) / (samples - terms)
                references.append(_Reference(level, weights, sparse.diags_array(cost)))
        distortion = _DISTORTION * samples * len(means) * float(means.var())
        return NoiseFloor(references, _trends(means), distortion)


def _squared(block: Block) -> Block:
    values = block.values
    if isinstance(values, np.ndarray):
        return Block.plain(np.square(values, dtype=float))
    return Block.plain(with_data(values, np.square(values.data, dtype=float)))


def _gene_moments(matrix: BlockMatrix, n_jobs: int | None) -> tuple[np.ndarray, np.ndarray]:
    """Each gene's mean, and its sum of squares about it."""

    def add(total: np.ndarray, _: slice, block: Block) -> None:
        values, left, right = block
        ones = np.ones((len(left), 1))
        add_transposed(total[0], block, ones)
        add_transposed(total[1], _squared(block), ones)
        if left.shape[1]:
            cross = -0.5 * right.T @ (left.T @ left)
            add_transposed(cross, Block.plain(values), left)
            total[1, :, 0] -= 2 * np.einsum("gk,kg->g", cross, right)

    samples, genes = matrix.shape
    sums, squares = sum_blocks(matrix, (2, genes, 1), add, n_jobs=n_jobs)[..., 0]
    return sums / samples, np.maximum(squares - sums**2 / samples, 0)


def _row_squares(block: Block, means: np.ndarray, weightings: np.ndarray) -> np.ndarray:
    """Each sample's sum of squares about the genes' means, under each row of gene weights."""
    left = np.column_stack([block.left, np.ones(len(block.left))])
    right = np.vstack([block.right, means])
    squares = block_times(_squared(block), weightings.T)
    for j, weights in enumerate(weightings):
        weighted = (right * weights).T
        cross = block_times(Block.plain(block.values), weighted)
        squares[:, j] += (left * (left @ (right @ weighted) - 2 * cross)).sum(axis=1)
    return np.maximum(squares, 0)


def _weighted_edge(by_sample: np.ndarray, by_gene: np.ndarray) -> tuple[float, np.ndarray]:
    """The noise's largest eigenvalue once the samples are weighted, and those weights."""
    n = len(by_sample)
    # Centring took a degree of freedom and spread each sample's noise over the others.
    own = np.maximum((by_sample - by_sample.mean() / (n - 1)) * n / (n - 2), by_sample / 2)
    weights = 1 / np.maximum(own / max(by_gene.mean(), np.median(own) / 2), 1)
    rows = own * weights
    return largest_eigenvalue(rows, by_gene * rows.sum() / by_gene.sum()), weights


def largest_eigenvalue(by_sample: np.ndarray, by_gene: np.ndarray) -> float:
    """The upper edge of the spectrum of noise with these sums of squares.

    For independent entries of variance r_i c_j / T, let f(a) = sum (r_i / T) a / (1 - r_i a), and
    g(b) likewise with c_j. The edge is the least w / (a b) over all f(a) = g(b) = w. With equal
    variances that is Marchenko and Pastur's (sqrt(n) + sqrt(p))^2.
    """
    log_a, log_f = _resolvent_curve(by_sample)
    log_b, log_g = _resolvent_curve(by_gene)
    log_w = np.linspace(max(log_f[0], log_g[0]), min(log_f[-1], log_g[-1]), 500)
    return float(
        np.exp(np.min(log_w - np.interp(log_w, log_f, log_a) - np.interp(log_w, log_g, log_b)))
    )


def _resolvent_curve(squares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """log a and log f(a), from a near 0 to the pole, with similar sums pooled."""
    relative = squares / squares.max()
    bins = (relative * _VARIANCE_BINS).astype(np.intp)
    weights = np.bincount(bins, relative)
    filled = weights > 0
    pooled = np.bincount(bins, relative**2)[filled] / weights[filled]
    a = (1 - _POLE_DISTANCES) / squares.max()
    f = a * (1 / (1 - np.outer(1 - _POLE_DISTANCES, pooled)) @ weights[filled]) / weights.sum()
    return np.log(a), np.log(f)


def _margin(
    by_sample: np.ndarray, by_gene: np.ndarray, resamples: int, rng: np.random.Generator
) -> float:
    """The most by which a small copy's eigenvalue exceeds its own edge. Large data vary less."""
    sizes = np.minimum((len(by_sample), len(by_gene)), _COPY_LONG)
    sizes[sizes.argmin()] = min(sizes.min(), _COPY_SHORT)
    spreads = [
        np.sqrt(np.quantile(squares[squares > 0], np.linspace(0, 1, size)))
        for squares, size in zip((by_sample, by_gene), sizes, strict=True)
    ]
    scale, margin = np.outer(*spreads), 1.0
    for _ in range(resamples):
        copy = rng.standard_normal(scale.shape) * scale
        copy -= copy.mean(axis=0)
        edge, weights = _weighted_edge(np.square(copy).sum(axis=1), np.square(copy).sum(axis=0))
        copy = (copy - weights @ copy / weights.sum()) * np.sqrt(weights)[:, None]
        top = np.linalg.eigvalsh(copy @ copy.T if sizes[0] < sizes[1] else copy.T @ copy)[-1]
        margin = max(margin, top / edge)
    return margin


def _trends(means: np.ndarray) -> np.ndarray:
    """Cubics in the genes' means and in their ranks."""
    knots = np.sort(means)[:: max(len(means) // 200, 1)]
    ranks = np.interp(means, knots, np.linspace(-1, 1, len(knots)))
    values = (means - means.mean()) / max(np.ptp(means), 1e-300)
    terms = np.column_stack([np.vander(ranks, 4), np.vander(values, 4)[:, :3]])
    weights, mix = np.linalg.eigh(terms.T @ terms)
    real = weights > 1e-12 * weights[-1]
    return terms @ (mix[:, real] / np.sqrt(weights[real]))
