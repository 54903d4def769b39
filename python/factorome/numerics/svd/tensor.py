"""Higher-order SVD of genes by the cells of a design, some of them absent.

The tensor is never built. Every unfolding's Gram matrix follows from the Gram matrix of the
cells, and an absent cell is a weighted sum of the observed ones.
"""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np
from scipy import sparse

from factorome.numerics.matrix.blocks import Block, BlockMatrix
from factorome.numerics.matrix.products import join_blocks, single_block, transposed_times
from factorome.numerics.parallel.threads import blas_threads
from factorome.numerics.svd.decompose import decompose, singular_pairs, skew_signs
from factorome.numerics.svd.eigen import gram_eigenpairs
from factorome.numerics.svd.gram import row_gram

MOST_ROUNDS = 200
_SETTLED = 3e-3
_RIDGE = 1e-7


class Tucker(NamedTuple):
    """Singular vectors of each unfolding, as columns, and the core: genes first, then the modes."""

    genes: np.ndarray
    values: np.ndarray  # of the gene unfolding
    modes: list[np.ndarray]
    core: np.ndarray
    total: float  # the completed tensor's sum of squares
    converged: bool


def design_hosvd(
    matrix: BlockMatrix,
    codes: np.ndarray,
    shape: tuple[int, ...],
    ranks: Sequence[int],
    rng: np.random.Generator,
    *,
    n_jobs: int | None,
) -> Tucker:
    """Decompose samples x genes, where ``codes`` places each sample. Replicates are averaged."""
    observed, membership = np.unique(np.ravel_multi_index(codes.T, shape), return_inverse=True)
    with blas_threads(1):
        cells = _cell_means(matrix, membership)
        gram = row_gram(cells, n_jobs=n_jobs)
        absent = np.setdiff1d(np.arange(np.prod(shape)), observed)
        weights, settled = _impute_cells(gram, observed, absent, shape)
        whole = _completed_gram(gram, observed, absent, weights)
        pairs = gram_eigenpairs(whole, ranks[0], rng)
        values, vectors = singular_pairs(pairs)
        mix = (vectors[observed] + weights.T @ vectors[absent]) / np.where(values > 0, values, 1)
        genes = transposed_times(cells, mix, n_jobs=n_jobs)
        signs = skew_signs(genes)
        modes = [
            gram_eigenpairs(mode_gram, rank, rng).vectors
            for mode_gram, rank in zip(_mode_grams(whole, shape), ranks[1:], strict=True)
        ]
        modes = [mode * skew_signs(mode) for mode in modes]
        core = (vectors * values * signs).T.reshape(-1, *shape)
        for mode in modes:
            core = np.tensordot(core, mode, axes=(1, 0))
    return Tucker(
        genes * signs, values, modes, core, float(np.trace(whole)), settled and pairs.converged
    )


def _cell_means(matrix: BlockMatrix, membership: np.ndarray) -> BlockMatrix:
    values, left, right = join_blocks(block for _, block in matrix)
    shares = 1 / np.bincount(membership)[membership]
    mean = sparse.csr_array((shares, (membership, np.arange(len(membership)))))
    values = mean @ values
    if matrix.sparse:
        values.sort_indices()
    return single_block(Block(values, mean @ left, right))


def _completed_gram(
    gram: np.ndarray, observed: np.ndarray, absent: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    whole = np.empty((len(observed) + len(absent),) * 2)
    cross = weights @ gram
    whole[np.ix_(observed, observed)] = gram
    whole[np.ix_(absent, observed)] = cross
    whole[np.ix_(observed, absent)] = cross.T
    whole[np.ix_(absent, absent)] = cross @ weights.T
    return whole


def _mode_grams(whole: np.ndarray, shape: tuple[int, ...]) -> list[np.ndarray]:
    grams = []
    for mode, size in enumerate(shape):
        axes = (int(np.prod(shape[:mode])), size, int(np.prod(shape[mode + 1 :])))
        grams.append(np.einsum("aibajb->ij", whole.reshape(*axes, *axes)))
    return grams


def _impute_cells(
    gram: np.ndarray, observed: np.ndarray, absent: np.ndarray, shape: tuple[int, ...]
) -> tuple[np.ndarray, bool]:
    """Absent x observed weights, and whether they settled.

    The model lets cells vary about their mean with a covariance that is a product over the modes,
    so it needs no rank. It is fitted by EM, and an absent cell takes its expected value given the
    others. On noise that is the mean; in a tensor of low rank it is the missing value.
    """
    count = len(observed)
    weights = np.zeros((len(absent), count))
    gram = gram - gram.mean(axis=0) - gram.mean(axis=1)[:, None] + gram.mean()
    spread = np.trace(gram) / count
    settled = not len(absent) or spread <= 0
    doubt = spread * np.eye(len(absent))
    precisions = [np.eye(size) for size in shape]
    for _ in range(0 if settled else MOST_ROUNDS):
        whole = _completed_gram(gram, observed, absent, weights)
        whole[np.ix_(absent, absent)] += doubt
        whole[np.diag_indices_from(whole)] += _RIDGE * spread
        _update_precisions(precisions, whole)
        rows = _kronecker_rows(precisions, absent)
        doubt = np.linalg.inv(rows[:, absent])
        step = -doubt @ rows[:, observed] - weights
        weights += step
        if settled := np.sum(step @ gram * step) <= _SETTLED**2 * len(absent) * spread:
            break
    return weights + (1 - weights.sum(axis=1, keepdims=True)) / count, bool(settled)


def _update_precisions(precisions: list[np.ndarray], whole: np.ndarray) -> None:
    """Estimate each mode's inverse covariance in turn, with the other modes whitened."""
    shape = tuple(len(precision) for precision in precisions)
    for mode, size in enumerate(shape):
        others = reduce(np.kron, precisions[:mode] + precisions[mode + 1 :])
        before, after = int(np.prod(shape[:mode])), int(np.prod(shape[mode + 1 :]))
        covariance = np.einsum(
            "aibcjd,abcd->ij",
            whole.reshape(before, size, after, before, size, after),
            others.reshape(before, after, before, after),
        )
        precisions[mode] = np.linalg.inv(covariance / len(others))


def _kronecker_rows(factors: list[np.ndarray], cells: np.ndarray) -> np.ndarray:
    shape = [len(factor) for factor in factors]
    levels = np.unravel_index(np.arange(np.prod(shape)), shape)
    return reduce(
        np.multiply,
        (factor[np.ix_(at[cells], at)] for factor, at in zip(factors, levels, strict=True)),
    )


def impute_entries(
    values: np.ndarray, rank: int, rng: np.random.Generator, *, n_jobs: int | None
) -> tuple[np.ndarray, np.ndarray, bool]:
    """Fill NaN with the genes' means, and with a model; also whether the model settled.

    The model is the mean plus a truncated SVD whose values are shrunk by the first one left out,
    so that it does not learn noise from its own guesses.
    """
    gaps = np.isnan(values)
    plain = np.where(gaps, np.nanmean(values, axis=0), values)
    filled, rank = plain.copy(), max(min(rank, min(values.shape) // 2), 1)
    spread = plain.var(axis=0).mean()
    with blas_threads(1):
        for _ in range(MOST_ROUNDS):
            means = filled.mean(axis=0, keepdims=True)
            centred = single_block(Block(filled, np.ones((len(filled), 1)), means))
            rows, s, columns, _ = decompose(centred, rank + 1, rng, n_jobs=n_jobs)
            shrunk = (s**2 - s[-1] ** 2) / np.where(s > 0, s, 1)
            guesses = (means + rows * shrunk @ columns.T)[gaps]
            change = np.mean((guesses - filled[gaps]) ** 2)
            filled[gaps] = guesses
            if change <= _SETTLED**2 * spread:
                return plain, filled, True
    return plain, filled, False


def unfolding_vectors(tensor: np.ndarray, axis: int) -> tuple[np.ndarray, np.ndarray]:
    """A small tensor's singular vectors and values along one axis.

    They come from the unfolding itself: its Gram matrix would lose the slices of small scale.
    """
    unfolding = np.moveaxis(tensor, axis, 0).reshape(tensor.shape[axis], -1)
    vectors, values, _ = np.linalg.svd(unfolding, full_matrices=False)
    return vectors * skew_signs(vectors), values
