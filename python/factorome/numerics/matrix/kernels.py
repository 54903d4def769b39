"""Compiled loops over CSR matrices with sorted indices.

Each walks the columns in tiles that fit the cache, keeping one cursor a row. Every output value
is summed in one fixed order, so the way that work is shared among threads changes no result.
Positions are unsigned because numba then leaves out its check for negative indices.
"""

import numpy as np

from factorome.numerics.parallel.compiler import kernel


@kernel
def add_tile_gram(
    cursors: np.ndarray,
    ends: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
    first: int,
    last: int,
    lane: int,
    lanes: int,
    gram: np.ndarray,
) -> None:
    """Add ``T @ T.T`` to the lower triangle of ``gram``, for the columns T from first to last.

    Only the rows ``lane``, ``lane + lanes``, ... of ``gram`` are written. The tile is transposed
    as it is read, so each entry meets just the entries above it in its column.
    """
    starts = np.zeros(last - first + 1, np.uint32)
    stops = np.empty_like(cursors)
    for row in range(cursors.size):
        at = np.uint64(cursors[row])
        while at < np.uint64(ends[row]) and indices[at] < last:
            starts[np.uint64(indices[at] - first + 1)] += 1
            at += np.uint64(1)
        stops[row] = at
    for column in range(last - first):
        starts[column + 1] += starts[column]
    filled = starts.copy()
    rows = np.empty(starts[-1], np.uint16)
    values = np.empty(starts[-1], np.float64)
    for row in range(cursors.size):
        target = gram[row]
        mine = row % lanes == lane
        for entry in range(np.uint64(cursors[row]), np.uint64(stops[row])):
            slot = np.uint64(indices[entry] - first)
            value = np.float64(data[entry])
            top = np.uint64(filled[slot])
            rows[top] = row
            values[top] = value
            filled[slot] += 1
            if mine:
                for above in range(np.uint64(starts[slot]), top + np.uint64(1)):
                    target[rows[above]] += value * values[above]
        cursors[row] = stops[row]


@kernel
def add_product(
    indptr: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
    tile: int,
    by_row: np.ndarray,
    by_column: np.ndarray,
    transposed: bool,
) -> None:
    """Add ``X @ by_column`` to ``by_row``, or if transposed ``X.T @ by_row`` to ``by_column``."""
    width = np.uint64(by_row.shape[1])
    cursors = indptr.copy()
    for start in range(0, by_column.shape[0], tile):
        for row in range(by_row.shape[0]):
            at, end = np.uint64(cursors[row]), np.uint64(indptr[row + 1])
            while at < end and indices[at] < start + tile:
                column, value = np.uint64(indices[at]), np.float64(data[at])
                if transposed:
                    for k in range(width):
                        by_column[column, k] += value * by_row[row, k]
                else:
                    for k in range(width):
                        by_row[row, k] += value * by_column[column, k]
                at += np.uint64(1)
            cursors[row] = at
