"""Compiled loops over CSR matrices with sorted indices.

The products walk the columns in tiles that fit the cache, keeping one cursor a row. Every output
value is summed in one fixed order, so the way that work is shared among threads changes no result.
Positions are unsigned because numba then leaves out its check for negative indices.
"""

from typing import Any

import numpy as np

from factorome.numerics.matrix.lanes import LANES, load_run, store_run
from factorome.numerics.parallel.compiler import inlined, kernel


@inlined
def plus_rows(
    total: Any,
    indices: np.ndarray,
    data: np.ndarray,
    at: int,
    end: int,
    table: np.ndarray,
    offset: int,
    count: int,
) -> Any:
    """``total``, plus each entry from ``at`` to ``end`` times the row of ``table`` at its index.

    Of that row, ``count`` numbers from ``offset`` on are taken. Two sums take turns, so that
    neither waits for its last addition.
    """
    width, other = table.shape[1], load_run(table, 0, 0)
    while at + 1 < end:
        one, two = np.uint64(at), np.uint64(at + 1)
        total += load_run(table, indices[one] * width + offset, count) * data[one]
        other += load_run(table, indices[two] * width + offset, count) * data[two]
        at += 2
    if at < end:
        total += load_run(table, indices[at] * width + offset, count) * data[at]
    return total + other


@inlined
def end_of_tile(indices: np.ndarray, at: int, end: int, last: int) -> int:
    """The first entry from ``at`` to ``end`` whose column is ``last`` or more."""
    while at < end:
        middle = (at + end) // 2
        at, end = (middle + 1, end) if indices[np.uint64(middle)] < last else (at, middle)
    return at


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
    width = by_row.shape[1]
    cursors = indptr.copy()
    for start in range(0, by_column.shape[0], tile):
        for row in range(by_row.shape[0]):
            at, end = np.int64(cursors[row]), np.int64(indptr[row + 1])
            if transposed:
                while at < end and indices[np.uint64(at)] < start + tile:
                    column, value = np.uint64(indices[np.uint64(at)]), data[np.uint64(at)]
                    for k in range(np.uint64(width)):
                        by_column[column, k] += value * by_row[row, k]
                    at += 1
                cursors[row] = at
                continue
            if start + tile < by_column.shape[0]:
                end = end_of_tile(indices, at, min(end, at + tile), start + tile)
            for k in range(0, width, LANES):
                total = load_run(by_row, row * width + k, width - k)
                total = plus_rows(total, indices, data, at, end, by_column, k, width - k)
                store_run(by_row, row * width + k, width - k, total)
            cursors[row] = end


@kernel
def add_column_squares(indices: np.ndarray, data: np.ndarray, total: np.ndarray) -> None:
    """Add the square of each entry to its column's ``total``."""
    for entry in range(data.size):
        total[np.uint64(indices[entry])] += np.float64(data[entry]) ** 2


@kernel
def add_column_counts(indices: np.ndarray, data: np.ndarray, total: np.ndarray) -> None:
    """Count each entry that is not zero in its column's ``total``."""
    for entry in range(data.size):
        total[np.uint64(indices[entry])] += data[entry] != 0


@kernel
def weighted_row_squares(
    indptr: np.ndarray, indices: np.ndarray, data: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Each row's sum of its entries' squares times their columns' weights."""
    sums = np.empty(indptr.size - 1)
    for row in range(sums.size):
        total = 0.0
        for entry in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
            total += np.float64(data[entry]) ** 2 * weights[np.uint64(indices[entry])]
        sums[row] = total
    return sums


@kernel
def scaled_entries(
    indptr: np.ndarray, data: np.ndarray, factors: np.ndarray, out: np.ndarray
) -> None:
    """Write each entry times its row's factor to ``out``."""
    for row in range(factors.size):
        factor = factors[row]
        for entry in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
            out[entry] = data[entry] * factor


@kernel
def kept_entries(
    indptr: np.ndarray, indices: np.ndarray, data: np.ndarray, places: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The data, indices and indptr with each column moved to its place, or left out if that is -1.

    Every entry is written, and one that is left out is overwritten, which saves a branch.
    """
    new_data, new_indices = np.empty_like(data), np.empty_like(indices)
    new_indptr, count = np.zeros_like(indptr), np.uint64(0)
    for row in range(indptr.size - 1):
        for entry in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
            place = places[np.uint64(indices[entry])]
            new_data[count], new_indices[count] = data[entry], place
            count += np.uint64(place >= 0)
        new_indptr[row + 1] = count
    return new_data[:count], new_indices[:count], new_indptr
