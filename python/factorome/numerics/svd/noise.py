"""Whether a pattern is stronger than any that independent genes would show.

Shuffling each gene across samples is the usual reference, but it costs a fit for each copy and
takes noisy, shallow libraries for structure. Here the reference is noise in which every gene and
every sample keeps its own variance. Its largest eigenvalue follows from those variances alone,
and small simulated copies give the margin for chance. Noisy samples are weighted down first, so
that they hide nothing. So, in a second reference, are genes whose variance alone would set that
eigenvalue.
"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from factorome.numerics.matrix.blocks import Block, BlockMatrix
from factorome.numerics.matrix.squares import sample_squares
from factorome.numerics.parallel.threads import blas_threads
from factorome.numerics.svd.responses import Singular, gene_moments, unit_centred

MEAN_SHARE = 0.9
_DISTORTION = 0.15
_MOSTLY_TREND = 0.6
_UNMIXING_STEPS, _UNMIXED = 30, 0.01  # until no sample's noise changes by that share
_LACKING_SAMPLES, _LACKING_LEVEL = 0.1, 0.25  # a tenth of the samples under a quarter of the mean
_COPY_SHORT, _COPY_LONG = 32, 1000
_VARIANCE_BINS = 256
_POLE_DISTANCES = 1 / (1 + np.exp(np.linspace(-14, 14, 141)))


class Factors(NamedTuple):
    """Factors to be judged. ``scores`` are the data times the unit ``loadings``.

    The scores count as far as they follow the factors' sample ``vectors``. That sum of squares
    cannot exceed the largest eigenvalue, however the factor was found.
    """

    loadings: np.ndarray
    scores: np.ndarray
    vectors: np.ndarray
    singular: Singular | None = None

    @classmethod
    def of(cls, loadings: np.ndarray, scores: np.ndarray) -> "Factors":
        """Factors whose sample vectors are their scores."""
        return cls(loadings, scores, scores)

    @classmethod
    def of_svd(cls, loadings: np.ndarray, scores: np.ndarray) -> "Factors":
        """The same, for singular vectors of the very matrix that they are judged in."""
        return cls(loadings, scores, scores, Singular(loadings, scores))


class _Reference(NamedTuple):
    """The largest eigenvalue that noise reaches under one weighting of samples and genes."""

    level: float
    sample_weights: np.ndarray
    gene_costs: Any  # genes x genes, sparse or dense: the inverse of their weights
    removed: np.ndarray  # samples x vectors that are no noise: the mean, and stronger factors

    def excess(self, factors: Factors) -> np.ndarray:
        """Each factor's sum of squares over the level."""
        loadings = factors.loadings
        costs = np.maximum(np.einsum("gf,gf->f", loadings, self.gene_costs @ loadings), 1)
        return _squares_along(factors, self.sample_weights, self.removed) / costs / self.level

    def best_excess(self, vectors: np.ndarray, products: np.ndarray) -> np.ndarray:
        """The same for sample vectors with the best loadings for them, which are ``products``.

        An uncentred factor's own loadings are partly spent on the genes' means.
        """
        squares = np.einsum("gf,gf,g->f", products, products, 1 / self.gene_costs.diagonal())
        return squares / np.maximum((1 / self.sample_weights) @ vectors**2, 1) / self.level


@dataclass(frozen=True)
class NoiseFloor:
    """What a factor's gene-centred sum of squares must exceed."""

    references: list[_Reference]
    trends: np.ndarray  # genes x terms, orthonormal: smooth functions of the genes' means
    profile_squares: float  # of the genes' means, about their own mean
    excess: np.ndarray | None  # of the factors that the floor was measured with

    def within(self, basis: np.ndarray, samples: np.ndarray) -> "NoiseFloor":
        """The floor for other factors, in an orthonormal basis and with samples in this order."""
        references = [
            _Reference(level, weights[samples], basis.T @ (costs @ basis), removed[samples])
            for level, weights, costs, removed in self.references
        ]
        return NoiseFloor(references, basis.T @ self.trends, self.profile_squares, None)

    def verdicts(self, factors: Factors) -> tuple[np.ndarray, np.ndarray]:
        """Which factors rise above noise, and which would but for their trend with the mean.

        Sequencing depth bends each sample's profile smoothly along the genes' means. That is real
        structure but no gene programme, so it is discounted, as far as it is small beside the mean
        profile itself. A programme's own part in that profile does not count.
        """
        loadings, scores, vectors, _ = factors
        excess = np.zeros(scores.shape[1]) if self.excess is None else self.excess
        for reference in self.references if self.excess is None else ():
            excess = np.maximum(excess, reference.excess(factors))
        squares = np.square(np.einsum("sf,sf->f", unit_centred(vectors), scores))
        own = scores.mean(axis=0) ** 2 * _sets_the_means(vectors)
        distortion = _DISTORTION * len(scores) * np.maximum(self.profile_squares - own, 0)
        bent = np.minimum(np.square(self.trends.T @ loadings).sum(axis=0) * squares, distortion)
        share = np.divide(bent, squares, out=np.zeros(len(bent)), where=squares > 0)
        trend = share > _MOSTLY_TREND
        return (excess * (1 - share) > 1) & ~trend, (excess > 1) & trend


def _squares_along(factors: Factors, weights: np.ndarray, removed: np.ndarray) -> np.ndarray:
    """The weighted sum of squares of the scores, along what is new in each sample vector."""
    weighted, vectors = removed.T * weights, factors.vectors
    overlaps = weighted @ vectors
    shared = np.linalg.solve(weighted @ removed, overlaps)
    weighted_vectors = vectors * weights[:, None]
    whole = np.einsum("sf,sf->f", weighted_vectors, vectors)
    lengths = whole - np.einsum("kf,kf->f", shared, overlaps)
    along = np.einsum("sf,sf->f", weighted_vectors, factors.scores)
    along -= np.einsum("kf,kf->f", shared, weighted @ factors.scores)
    return np.asarray(along**2 / np.where(lengths > 1e-12 * whole, lengths, np.inf))


def follows_mean(scores: np.ndarray) -> np.ndarray:
    """Which columns are nearly the same in every sample, and so carry mean expression."""
    squares = np.einsum("ij,ij->j", scores, scores)
    return len(scores) * scores.mean(axis=0) ** 2 > MEAN_SHARE * squares


def _sets_the_means(vectors: np.ndarray) -> np.ndarray:
    """Which columns some samples lack altogether: those are no baseline, but raise the means."""
    means = vectors.mean(axis=0)
    lowest = np.quantile(vectors * np.sign(means), _LACKING_SAMPLES, axis=0)
    return np.asarray(lowest < _LACKING_LEVEL * np.abs(means))


def noise_floor(
    matrix: BlockMatrix,
    factors: Factors,
    resamples: int,
    rng: np.random.Generator,
    *,
    terms: int = 1,
    n_jobs: int | None,
) -> NoiseFloor:
    """Measure the floor, and again without the factors that pass it, until no more do.

    A strong factor would otherwise count as noise, and hide the weaker ones. ``terms`` counts what
    was regressed out, with the mean. This takes two passes, and one for each further round.
    """
    with blas_threads(1):
        samples = matrix.shape[0]
        is_mean = follows_mean(factors.vectors)
        vectors = _in_turn(unit_centred(factors.vectors) * ~is_mean)
        _, means, by_gene, products, _ = gene_moments(
            matrix, vectors, singular=factors.singular, n_jobs=n_jobs
        )
        # What a vector gathers beyond its factor's whole size belongs to other factors.
        sizes, gathered = (np.einsum("if,if->f", part, part) for part in (factors.scores, products))
        own_share = np.divide(sizes, gathered, out=np.ones(len(sizes)), where=gathered > sizes)
        copy_shape = np.minimum(matrix.shape, _COPY_LONG)
        copy_shape[copy_shape.argmin()] = min(copy_shape.min(), _COPY_SHORT)
        draws = rng.standard_normal((resamples, *copy_shape), np.float32)
        references: list[_Reference] = []
        excess, passed = np.zeros(vectors.shape[1]), np.zeros(0, int)
        while samples > terms + 1:
            removed = np.column_stack([np.ones(samples), vectors[:, passed]])
            parts = np.vstack([means, products[:, passed].T])
            rest = np.maximum(by_gene - np.einsum("kg,kg->g", parts[1:], parts[1:]), 0)
            if rest.sum() <= 1e-9 * by_gene.sum():
                break
            residuals = _without(matrix, removed, parts)
            for found in _references(residuals, rest, removed, terms, draws, n_jobs):
                references.append(found)
                best = found.best_excess(vectors, products) * own_share
                excess = np.max([excess, found.excess(factors), best], axis=0)
            passing = np.flatnonzero((excess > 1) & vectors.any(axis=0))[: (samples - terms) // 2]
            if len(passing) in (len(passed), vectors.any(axis=0).sum()):
                break
            passed = passing
        return NoiseFloor(references, _trends(means), len(means) * float(means.var()), excess)


def _in_turn(vectors: np.ndarray) -> np.ndarray:
    """What each unit vector adds to those before it, at unit length; 0 if it adds nothing."""
    overlaps = vectors.T @ vectors
    mix = np.zeros_like(overlaps)
    for j, own in enumerate(np.eye(len(mix))):
        rest = own - mix @ (mix.T @ overlaps[j])
        if (squares := rest @ overlaps @ rest) > 1e-10:
            mix[:, j] = rest / np.sqrt(squares)
    return np.asarray(vectors @ mix)


def _without(matrix: BlockMatrix, left: np.ndarray, right: np.ndarray) -> BlockMatrix:
    """The matrix less ``left @ right``."""
    rights = np.vstack([matrix.block(0).right, right])

    def block(i: int) -> Block:
        own = matrix.block(i)
        return Block(own.values, np.column_stack([own.left, left[matrix.slices[i]]]), rights)

    return replace(matrix, block=block)


def _references(
    residuals: BlockMatrix,
    by_gene: np.ndarray,
    removed: np.ndarray,
    terms: int,
    draws: np.ndarray,
    n_jobs: int | None,
) -> list[_Reference]:
    """Noise like these residuals, as the genes are and with the wildest weighted down."""
    samples = residuals.shape[0]
    heavy = np.maximum(by_gene * samples / by_gene.sum(), 1)
    costs = np.array([np.ones(len(heavy)), heavy][: 1 + bool(heavy.max() > 1)])
    by_samples = sample_squares(residuals, 1 / costs, n_jobs=n_jobs)
    references = []
    for by_sample, cost in zip(by_samples.T, costs, strict=True):
        own = _own_squares(by_sample, removed)
        edge, weights = _weighted_edge(own, by_gene / cost)
        margin = _margin(own, by_gene / cost, draws)
        level = edge * margin * (samples - 1) / (samples - terms)
        references.append(_Reference(level, weights, sparse.diags_array(cost), removed))
    return references


def _own_squares(by_sample: np.ndarray, removed: np.ndarray) -> np.ndarray:
    """Each sample's noise before these orthogonal vectors were removed.

    Removing them took some of it away and spread the rest over the other samples. That is undone
    by multiplicative steps, which keep the sums positive.
    """
    n = len(by_sample)
    if removed.shape[1] == 1:  # the mean alone, which has a closed form
        return np.maximum((by_sample - by_sample.mean() / (n - 1)) * n / (n - 2), by_sample / 2)
    basis = removed / np.linalg.norm(removed, axis=0)
    leverage = np.einsum("sk,sk->s", basis, basis)

    def spread(squares: np.ndarray) -> np.ndarray:
        shared = np.einsum("sk,sk->s", basis @ ((basis.T * squares) @ basis), basis)
        return np.maximum(squares * (1 - 2 * leverage) + shared, 1e-12 * squares.mean())

    own = np.full(n, by_sample.mean())
    for _ in range(_UNMIXING_STEPS):
        change = by_sample / spread(own)
        own *= change
        if np.abs(change - 1).max() < _UNMIXED:
            break
    return np.maximum(own, by_sample / 2)


def _weighted_edge(own: np.ndarray, by_gene: np.ndarray) -> tuple[float, np.ndarray]:
    """The noise's largest eigenvalue once the samples are weighted, and those weights."""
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


def _margin(by_sample: np.ndarray, by_gene: np.ndarray, draws: np.ndarray) -> float:
    """The most by which a small copy's eigenvalue exceeds its own edge. Large data vary less.

    ``draws`` are standard normal, copies x samples x genes.
    """
    spreads = [
        np.sqrt(_quantiles(squares[squares > 0] / squares.max(), size))
        for squares, size in zip((by_sample, by_gene), draws.shape[1:], strict=True)
    ]
    scale, margin, ones = np.outer(*spreads), 1.0, np.ones(draws.shape[1])
    for draw in draws:
        copy = draw * scale
        copy -= ones @ copy / len(copy)
        own = _own_squares(np.einsum("sg,sg->s", copy, copy), ones[:, None])
        edge, weights = _weighted_edge(own, np.einsum("sg,sg->g", copy, copy))
        copy -= weights @ copy / weights.sum()
        copy *= np.sqrt(weights)[:, None]
        top = np.linalg.eigvalsh(copy @ copy.T if len(copy) < len(copy.T) else copy.T @ copy)[-1]
        margin = max(margin, top / edge)
    return margin


def _quantiles(values: np.ndarray, count: int) -> np.ndarray:
    """Evenly spaced ones, from least to most. For many, sorting is quicker than ``np.quantile``."""
    return np.interp(
        np.linspace(0, len(values) - 1, count), np.arange(len(values)), np.sort(values)
    )


def _trends(means: np.ndarray) -> np.ndarray:
    """Cubics in the genes' means and in their ranks."""
    knots = np.sort(means)[:: max(len(means) // 200, 1)]
    ranks = np.interp(means, knots, np.linspace(-1, 1, len(knots)))
    values = (means - means.mean()) / max(np.ptp(means), 1e-300)
    terms = np.column_stack([np.vander(ranks, 4), np.vander(values, 4)[:, :3]])
    weights, mix = np.linalg.eigh(terms.T @ terms)
    real = weights > 1e-12 * weights[-1]
    return terms @ (mix[:, real] / np.sqrt(weights[real]))
