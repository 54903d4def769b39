"""Threaded products and sums of a ``BlockMatrix``, each in one pass.

The work is cut up by the size of the data alone and summed in order, so that the number of
threads changes no result.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
from scipy import sparse

from factorome.numerics.matrix.blocks import (
    BLOCK_ENTRIES,
    HELD_VALUES,
    Block,
    BlockMatrix,
    csr_view,
)
from factorome.numerics.matrix.kernels import add_product
from factorome.numerics.parallel.progress import progress
from factorome.numerics.parallel.threads import run_tasks, stop_if_abandoned, stream_tasks

_CACHED_NUMBERS = 1 << 16
_ENTRIES_TO_WRITE, _ENTRIES_TO_READ = 8, 512  # a read from beyond the cache costs less
_MOST_PARTIAL_SUMS = 8


def stored_values(matrix: BlockMatrix) -> int:
    """About how many numbers the matrix stores."""
    if not matrix.sparse:
        return matrix.shape[0] * matrix.shape[1]
    if matrix.in_memory and len(matrix.slices) > 1:
        return len(matrix.slices) * BLOCK_ENTRIES
    first = matrix.block(0).values
    return int(first.size) * matrix.shape[0] // first.shape[0]


def join_blocks(blocks: Iterable[Block]) -> Block:
    """Stack blocks of rows, which share their ``right``, holding no second copy of them."""
    blocks = iter(blocks)
    first, second = next(blocks), next(blocks, None)
    if second is None:
        return first
    buffers, lefts, lengths = [np.empty(0, part.dtype) for part in _buffers(first)], [], []
    for block in chain((first, second), blocks):
        for whole, part in zip(buffers, _buffers(block), strict=True):
            whole.resize(len(whole) + len(part), refcheck=False)
            whole[len(whole) - len(part) :] = part
        lefts.append(block.left)
        if not isinstance(block.values, np.ndarray):
            lengths.append(np.diff(block.values.indptr))
    columns = first.values.shape[1]
    if not lengths:
        return Block(buffers[0].reshape(-1, columns), np.concatenate(lefts), first.right)
    indptr = np.cumsum(np.concatenate([[0], *lengths]))
    values = csr_view(buffers[0], buffers[1], indptr, columns)
    return Block(values, np.concatenate(lefts), first.right)


def _buffers(block: Block) -> list[np.ndarray]:
    values = block.values
    return [values.ravel()] if isinstance(values, np.ndarray) else [values.data, values.indices]


def single_block(block: Block) -> BlockMatrix:
    """A matrix in memory that is this one block."""
    shape = block.values.shape
    is_sparse = not isinstance(block.values, np.ndarray)
    return BlockMatrix(shape, [slice(0, shape[0])], lambda _: block, is_sparse, True)


def held(matrix: BlockMatrix, *, n_jobs: int | None) -> BlockMatrix:
    """Preprocess a modest matrix once for all its passes. A large one is left as a stream."""
    if not matrix.in_memory or len(matrix.slices) * BLOCK_ENTRIES > HELD_VALUES:
        return matrix
    if matrix.shape[0] >= matrix.shape[1]:
        return cached(matrix, n_jobs)
    blocks = stream_tasks(matrix.block, range(len(matrix.slices)), n_jobs=n_jobs)
    return single_block(join_blocks(blocks))


def cached(matrix: BlockMatrix, n_jobs: int | None) -> BlockMatrix:
    """Keep the blocks, for work of many passes. Data on disk stay there."""
    if not matrix.in_memory:
        return matrix
    blocks = run_tasks(matrix.block, range(len(matrix.slices)), n_jobs=n_jobs)
    return replace(matrix, block=blocks.__getitem__)


def _progress(matrix: BlockMatrix) -> Any:
    blocks = len(matrix.slices)
    return progress(blocks, "a pass over the data" if blocks > 1 else "", share=0.1)


def map_blocks(
    matrix: BlockMatrix, function: Callable[[Block], np.ndarray], *, n_jobs: int | None
) -> np.ndarray:
    """Stack ``function(block)``, which has a row for each row of the block."""
    parts = stream_tasks(
        lambda i: function(matrix.block(i)), range(len(matrix.slices)), n_jobs=n_jobs
    )
    whole = np.empty(0)
    with _progress(matrix) as bar:
        for rows, part in zip(matrix.slices, parts, strict=True):
            if rows.start == 0:
                whole = np.empty((matrix.shape[0], *part.shape[1:]))
            whole[rows] = part
            bar.update()
    return whole


def sum_blocks(
    matrix: BlockMatrix,
    shape: tuple[int, ...],
    add: Callable[[np.ndarray, slice, Block], None],
    *,
    n_jobs: int | None,
    cost: int = 1,
) -> np.ndarray:
    """Start from zeros of this shape, and call ``add(total, rows, block)`` for every block.

    Each thread needs a total of its own, which pays sooner at a higher ``cost`` for each value.
    """

    def partial_sum(numbers: np.ndarray) -> np.ndarray:
        total = np.zeros(shape)
        for i in numbers:
            stop_if_abandoned()
            add(total, matrix.slices[i], matrix.block(i))
            bar.update()
        return total

    blocks = len(matrix.slices)
    worthwhile = cost * blocks * BLOCK_ENTRIES // (4 * int(np.prod(shape)))
    groups = np.array_split(np.arange(blocks), max(1, min(blocks, worthwhile, _MOST_PARTIAL_SUMS)))
    with _progress(matrix) as bar:
        parts = stream_tasks(partial_sum, groups, n_jobs=n_jobs)
        whole = next(parts)
        for part in parts:
            whole += part
    return whole


def sparse_product(
    values: sparse.csr_array, by_row: np.ndarray, by_column: np.ndarray, *, transposed: bool
) -> None:
    """Add ``values @ by_column`` to ``by_row``, or the reverse, in the precision of those two."""
    rows, columns = values.shape
    # A tile should fit the cache, but hold enough entries of a row to pay for finding their end.
    entries = _ENTRIES_TO_WRITE if transposed else _ENTRIES_TO_READ
    tile = max(_CACHED_NUMBERS // by_row.shape[1], entries * rows * columns // max(values.size, 1))
    add_product(values.indptr, values.indices, values.data, tile, by_row, by_column, transposed)


def block_times(block: Block, other: np.ndarray) -> np.ndarray:
    """``block @ other``, for a two-dimensional ``other``."""
    if isinstance(block.values, np.ndarray):
        return block.values @ other - block.left @ (block.right @ other)
    product = np.ascontiguousarray(-block.left @ (block.right @ other), float)
    if other.shape[1]:
        sparse_product(block.values, product, np.ascontiguousarray(other, float), transposed=False)
    return product


def add_transposed(total: np.ndarray, block: Block, other: np.ndarray) -> None:
    """Add ``block.T @ other`` to the C-ordered ``total``."""
    if isinstance(block.values, np.ndarray):
        total += (other.T @ block.values).T
    elif other.shape[1]:
        sparse_product(block.values, np.ascontiguousarray(other, float), total, transposed=True)
    if block.left.shape[1]:
        total -= block.right.T @ (block.left.T @ other)


def times(matrix: BlockMatrix, other: np.ndarray, *, n_jobs: int | None) -> np.ndarray:
    """``X @ other``."""
    other = np.ascontiguousarray(other)
    return map_blocks(matrix, lambda block: block_times(block, other), n_jobs=n_jobs)


def transposed_times(matrix: BlockMatrix, other: np.ndarray, *, n_jobs: int | None) -> np.ndarray:
    """``X.T @ other``."""
    return sum_blocks(
        matrix,
        (matrix.shape[1], other.shape[1]),
        lambda total, rows, block: add_transposed(total, block, other[rows]),
        n_jobs=n_jobs,
    )


def normal_times(matrix: BlockMatrix, other: np.ndarray, *, n_jobs: int | None) -> np.ndarray:
    """``X.T @ X @ other``."""
    other = np.ascontiguousarray(other)
    return sum_blocks(
        matrix,
        other.shape,
        lambda total, _, block: add_transposed(total, block, block_times(block, other)),
        n_jobs=n_jobs,
    )
