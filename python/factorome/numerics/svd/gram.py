"""The Gram matrix of either side of a ``BlockMatrix``. Sparse values stay sparse."""

from itertools import pairwise

import numpy as np
from scipy import sparse

from factorome.numerics.matrix.blocks import HELD_VALUES, Block, BlockMatrix, Matrix
from factorome.numerics.matrix.gram_kernels import add_filled_tile_gram, add_tile_gram
from factorome.numerics.matrix.lanes import LANES, aligned_zeros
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
_TILE_VALUES_A_ROW = 40  # each tile costs a sweep of the Gram matrix, but should fit the cache
_VALUES_FOR_THREADS = 1_000_000
_PANEL_ROWS = 5000  # fit the cache
# What the two sparse loops spend, in the time that the plain one takes for a pair of entries.
_PAIRS_TO_TRANSPOSE, _PAIRS_IN_A_STEP = 16, 2.5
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
            total[:size] += np.tril(values.T @ values)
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
        parts = thread_count(n_jobs) if values.size > _VALUES_FOR_THREADS else 1
        run_tasks(
            lambda part: _add_sparse_gram(gram, values, part, parts), range(parts), n_jobs=parts
        )
    cross = block_times(Block.plain(values), right.T) - 0.5 * left @ (right @ right.T)
    return _finish(gram, cross, left)


def _add_dense_gram(gram: np.ndarray, values: Matrix, n_jobs: int | None) -> None:
    width = max(_DENSE_TILE_FLOPS // gram.size, 2 * len(gram))

    def tile_gram(first: int) -> np.ndarray:
        tile = values[:, first : first + width].astype(float, copy=False)
        return np.tril(tile @ tile.T)

    for part in stream_tasks(tile_gram, range(0, values.shape[1], width), n_jobs=n_jobs):
        gram += part


def _add_sparse_gram(
    gram: np.ndarray, values: sparse.csr_array, part: int = 0, parts: int = 1
) -> None:
    """Add ``values @ values.T``, or one of its ``parts``, by the loop that has less to do."""
    rows, columns = values.shape
    cursors, ends = values.indptr[:-1].astype(np.int64), values.indptr[1:].astype(np.int64)
    entries = cursors, ends, values.indices, values.data
    order = np.argsort(cursors - ends, kind="stable")  # the fullest rows are read least often
    steps = (ends - cursors)[order] @ (np.arange(rows) // LANES + 1) + rows * columns / LANES
    pairs = values.size * (values.size / columns / 2 + _PAIRS_TO_TRANSPOSE)
    if _PAIRS_IN_A_STEP * steps < pairs:
        width = -(-columns // -(-columns // _PANEL_ROWS))
        panel = aligned_zeros((width, LANES))
        for first in range(0, columns, width):
            stop_if_abandoned()
            add_filled_tile_gram(*entries, first, order, part, parts, panel, gram)
        return
    width = max(1, _TILE_VALUES_A_ROW * rows * columns // max(values.size, 1))
    for first in range(0, columns, width):
        stop_if_abandoned()
        add_tile_gram(*entries, first, min(first + width, columns), part, parts, gram)


def _finish(half: np.ndarray, cross: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Mirror each pair's one entry, and subtract ``cross @ offsets.T`` and its transpose."""
    if offsets.shape[1]:
        shared = cross @ offsets.T
        shared.flat[:: len(half) + 1] *= 2
        half -= shared
    gram = half + half.T
    np.fill_diagonal(gram, half.diagonal())
    return gram
