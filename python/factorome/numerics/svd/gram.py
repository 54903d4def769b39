"""The Gram matrix of either side of a ``BlockMatrix``. Sparse values stay sparse."""

from itertools import pairwise

import numpy as np
from scipy import sparse

from factorome.numerics.matrix.blocks import HELD_VALUES, Block, BlockMatrix, Matrix
from factorome.numerics.matrix.kernels import add_tile_gram
from factorome.numerics.matrix.products import (
    add_transposed,
    block_times,
    join_blocks,
    stored_values,
    sum_blocks,
)
from factorome.numerics.parallel.threads import (
    run_tasks,
    stop_if_abandoned,
    stream_tasks,
    thread_count,
)

LONGEST_SIDE = np.iinfo(np.uint16).max
_TILE_VALUES = 100_000
_DENSE_TILE_FLOPS = 1 << 30


def column_gram(matrix: BlockMatrix, *, n_jobs: int | None) -> np.ndarray:
    """``X.T @ X``, in one pass."""
    size = matrix.shape[1]
    right = matrix.block(0).right

    def add(total: np.ndarray, _: slice, block: Block) -> None:
        """The rows of ``total`` below the Gram matrix collect the terms of the centring."""
        values, left = block.values, block.left
        if isinstance(values, np.ndarray):
            values = values.astype(float, copy=False)
            total[:size] += values.T @ values
        else:
            _add_sparse_gram(total[:size], values.T.tocsr())
        cross = -0.5 * right.T @ (left.T @ left)
        add_transposed(cross, Block.plain(values), left)
        total[size:] += cross.T

    total = sum_blocks(matrix, (size + len(right), size), add, n_jobs=n_jobs, cost=3)
    return _finish(total[:size], total[size:].T, right.T)


def row_gram(matrix: BlockMatrix, *, n_jobs: int | None) -> np.ndarray:
    """``X @ X.T``. A matrix too large to hold is read once for each panel of its columns."""
    size, columns = matrix.shape
    panels = 1 if len(matrix.slices) == 1 else -(-stored_values(matrix) // HELD_VALUES)
    cuts = np.unique(np.linspace(0, columns, max(panels, 1) + 1).astype(int))
    gram = np.zeros((size, size))
    for first, last in pairwise(cuts):
        gram += _panel_gram(_panel(matrix, first, last, n_jobs), n_jobs)
    return gram


def _panel(matrix: BlockMatrix, first: int, last: int, n_jobs: int | None) -> Block:
    def cut(i: int) -> Block:
        block = matrix.block(i)
        if last - first == matrix.shape[1]:
            return block
        return Block(block.values[:, first:last], block.left, block.right[:, first:last])

    return join_blocks(stream_tasks(cut, range(len(matrix.slices)), n_jobs=n_jobs))


def _panel_gram(panel: Block, n_jobs: int | None) -> np.ndarray:
    values, left, right = panel
    gram = np.zeros((len(left), len(left)))
    if isinstance(values, np.ndarray):
        _add_dense_gram(gram, values, n_jobs)
    else:
        lanes = thread_count(n_jobs) if values.size > 10 * _TILE_VALUES else 1
        run_tasks(
            lambda lane: _add_sparse_gram(gram, values, lane, lanes), range(lanes), n_jobs=lanes
        )
    cross = block_times(Block.plain(values), right.T) - 0.5 * left @ (right @ right.T)
    return _finish(gram, cross, left)


def _add_dense_gram(gram: np.ndarray, values: Matrix, n_jobs: int | None) -> None:
    width = max(_DENSE_TILE_FLOPS // gram.size, 2 * len(gram))

    def tile_gram(first: int) -> np.ndarray:
        tile = values[:, first : first + width].astype(float, copy=False)
        return tile @ tile.T

    for part in stream_tasks(tile_gram, range(0, values.shape[1], width), n_jobs=n_jobs):
        gram += part


def _add_sparse_gram(
    gram: np.ndarray, values: sparse.csr_array, lane: int = 0, lanes: int = 1
) -> None:
    columns = values.shape[1]
    width = max(1, _TILE_VALUES * columns // max(values.size, 1))
    cursors, ends = values.indptr[:-1].astype(np.int64), values.indptr[1:].astype(np.int64)
    for first in range(0, columns, width):
        stop_if_abandoned()
        last = min(first + width, columns)
        add_tile_gram(cursors, ends, values.indices, values.data, first, last, lane, lanes, gram)


def _finish(lower: np.ndarray, cross: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Mirror the lower triangle, and subtract ``cross @ offsets.T`` and its transpose."""
    gram = np.tril(lower)
    gram += np.tril(lower, -1).T
    if offsets.shape[1]:
        gram -= np.hstack([cross, offsets]) @ np.hstack([offsets, cross]).T
    return gram
