"""The one truncated SVD: dense or sparse, in memory or on disk, centred implicitly.

Where one side is short its Gram matrix is accumulated and decomposed. Otherwise a block Krylov
method runs to the accuracy stated in :mod:`factorome.numerics.svd.eigen`.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from factorome.numerics.matrix.blocks import Block, BlockMatrix, RowSource
from factorome.numerics.matrix.products import (
    cached,
    held,
    normal_times,
    single_block,
    stored_values,
    times,
    transposed_times,
)
from factorome.numerics.parallel.threads import blas_threads
from factorome.numerics.svd.eigen import ROUNDING, Eigenpairs, gram_eigenpairs, krylov_eigenpairs
from factorome.numerics.svd.gram import LONGEST_SIDE, column_gram, row_gram

_ALWAYS_GRAM = 1024
_LARGEST_GRAM = 4096
_SPARE_ON_DISK = 38


class Decomposition(NamedTuple):
    """``X ~ rows @ diag(values) @ columns.T``, with orthonormal singular vectors."""

    rows: np.ndarray
    values: np.ndarray
    columns: np.ndarray
    converged: bool = True


def truncated_svd(
    matrix: Any, rank: int, *, rng: int | np.random.Generator | None = 0, n_jobs: int | None = None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The leading singular triplets of a ``BlockMatrix``, an array or a sparse matrix.

    Returns ``u`` (rows x rank), ``s`` (rank) and ``vt`` (rank x columns). Each row of ``vt`` skews
    positive. Singular values under about 3e-7 of the first are lost to rounding, and come back
    as zeros, with zero vectors.
    """
    if not isinstance(matrix, BlockMatrix):
        matrix = _as_block_matrix(matrix)
    found = decompose(held(matrix, n_jobs=n_jobs), rank, np.random.default_rng(rng), n_jobs=n_jobs)
    return found.rows, found.values, found.columns.T


def _as_block_matrix(values: Any) -> BlockMatrix:
    source = RowSource(values)
    rows, columns = source.shape
    if rows < columns and (isinstance(values, np.ndarray) or sparse.issparse(values)):
        return single_block(Block.plain(source.read(slice(0, rows))))
    return BlockMatrix.of(source)


def decompose(
    matrix: BlockMatrix, rank: int, rng: np.random.Generator, *, n_jobs: int | None
) -> Decomposition:
    """:func:`truncated_svd`, with a note of convergence."""
    rows, columns = matrix.shape
    if not 1 <= rank <= min(rows, columns):
        raise ValueError(f"A {rows} x {columns} matrix has no SVD of rank {rank}.")
    with blas_threads(1):
        if _gram_is_cheaper(matrix, rank):
            of_columns = columns <= rows
            gram = (column_gram if of_columns else row_gram)(matrix, n_jobs=n_jobs)
            pairs = gram_eigenpairs(gram, rank, rng)
        else:
            # On the side of the columns a step reads the data once, on the other side twice.
            of_columns = columns <= max(rows, 0 if matrix.in_memory else LONGEST_SIDE)
            matrix = cached(matrix, n_jobs)
            pairs = _iterate(matrix, rank, of_columns, rng, n_jobs)
        values, near = singular_pairs(pairs)
        weights = near / np.where(values > 0, values, 1)
        far = (times if of_columns else transposed_times)(matrix, weights, n_jobs=n_jobs)
    left, right = (far, near) if of_columns else (near, far)
    signs = skew_signs(right)
    left *= signs
    right *= signs
    return Decomposition(left, values, right, pairs.converged)


def _gram_is_cheaper(matrix: BlockMatrix, rank: int) -> bool:
    short = min(matrix.shape)
    if short <= _ALWAYS_GRAM or (10 * rank > short and short <= LONGEST_SIDE):
        return True
    if short > _LARGEST_GRAM:
        return False
    if not matrix.in_memory:
        return True
    # Multiplications for each stored value, weighted by how fast each kind runs.
    stored = stored_values(matrix)
    per_value = stored / max(matrix.shape) * (0.5 if matrix.sparse else 0.02)
    return per_value + 0.05 * short**3 / max(stored, 1) < (150 if matrix.sparse else 30) + 4 * rank


def _iterate(
    matrix: BlockMatrix, rank: int, of_columns: bool, rng: np.random.Generator, n_jobs: int | None
) -> Eigenpairs:
    def product(vectors: np.ndarray) -> np.ndarray:
        if of_columns:
            return normal_times(matrix, vectors, n_jobs=n_jobs)
        return times(matrix, transposed_times(matrix, vectors, n_jobs=n_jobs), n_jobs=n_jobs)

    spare = _SPARE_ON_DISK if of_columns and not matrix.in_memory else 6
    return krylov_eigenpairs(product, matrix.shape[of_columns], rank, rng, spare=spare)


def singular_pairs(pairs: Eigenpairs) -> tuple[np.ndarray, np.ndarray]:
    """Singular values and vectors from a Gram matrix's; zeros past the numerical rank."""
    real = pairs.values > 10 * ROUNDING * max(pairs.values[0], 0)
    return np.sqrt(np.where(real, pairs.values, 0.0)), np.ascontiguousarray(pairs.vectors * real)


def skew_signs(vectors: np.ndarray) -> np.ndarray:
    """The sign that makes each unit column skew positive.

    In a symmetric column, the first entry that is not small is made positive.
    """
    skew = np.einsum("ij,ij,ij->j", vectors, vectors, vectors)
    for j in np.flatnonzero(np.abs(skew) < 1e-6 / len(vectors)):
        sizes = np.abs(vectors[:, j])
        skew[j] = vectors[np.argmax(sizes >= 0.1 * sizes.max()), j]
    return np.where(skew < 0, -1.0, 1.0)


def decompose_product(
    first: BlockMatrix,
    second: BlockMatrix,
    order: np.ndarray,
    rank: int,
    rng: np.random.Generator,
    *,
    n_jobs: int | None,
) -> Decomposition:
    """The SVD of ``first @ second[:, order].T``, which is never formed. Signs are arbitrary."""
    if second.shape[0] < first.shape[0]:
        turned = decompose_product(second, first, np.argsort(order), rank, rng, n_jobs=n_jobs)
        return turned._replace(rows=turned.columns, columns=turned.rows)
    back = np.argsort(order)

    def across(vectors: np.ndarray) -> np.ndarray:
        return times(second, transposed_times(first, vectors, n_jobs=n_jobs)[back], n_jobs=n_jobs)

    def there_and_back(vectors: np.ndarray) -> np.ndarray:
        genes = transposed_times(second, across(vectors), n_jobs=n_jobs)
        return times(first, genes[order], n_jobs=n_jobs)

    with blas_threads(1):
        size = first.shape[0]
        spare = size if size <= 100 else 6
        pairs = krylov_eigenpairs(there_and_back, size, rank, rng, spare=spare)
        # A product's spectrum is steep: one more SVD restores what squaring it cost.
        columns, values, turn = np.linalg.svd(across(pairs.vectors), full_matrices=False)
        values[values <= 1e-10 * values[0]] = 0.0
        return Decomposition(pairs.vectors @ turn.T, values, columns, pairs.converged)
