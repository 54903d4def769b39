"""Compiled loops for the Gram matrix of a CSR matrix, in the manner of :mod:`.kernels`."""

import numpy as np

from factorome.numerics.matrix.kernels import end_of_tile, plus_rows
from factorome.numerics.matrix.lanes import LANES, load_run, store_run
from factorome.numerics.parallel.compiler import inlined, kernel

_BATCH = 8


@inlined
def _room_by_column(
    cursors: np.ndarray, ends: np.ndarray, indices: np.ndarray, first: int, last: int
) -> tuple[np.ndarray, np.ndarray]:
    """Where each column of a tile starts, given whole batches, and where each row leaves it."""
    starts = np.zeros(last - first + 1, np.uint32)
    stops = np.empty_like(cursors)
    for row in range(cursors.size):
        at = np.uint64(cursors[row])
        while at < np.uint64(ends[row]) and indices[at] < last:
            starts[np.uint64(indices[at] - first + 1)] += 1
            at += np.uint64(1)
        stops[row] = at
    for column in range(last - first):
        starts[column + 1] = starts[column] + (starts[column + 1] + _BATCH - 1) // _BATCH * _BATCH
    return starts, stops


@kernel
def add_tile_gram(
    cursors: np.ndarray,
    ends: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
    first: int,
    last: int,
    part: int,
    parts: int,
    gram: np.ndarray,
) -> None:
    """Add ``T @ T.T`` to the lower triangle of ``gram``, for the columns T from first to last.

    Only the rows ``part``, ``part + parts``, ... of ``gram`` are written. The tile is transposed
    as it is read, so each entry meets just the entries above it in its column. It meets them
    ``_BATCH`` at a time, since a short loop of unforeseeable length costs more than adding zeros.
    """
    starts, stops = _room_by_column(cursors, ends, indices, first, last)
    filled = starts.copy()
    rows, values = np.empty(starts[-1], np.uint16), np.zeros(starts[-1])
    for place in range(rows.size):  # zeros that went to one place would wait for each other
        rows[place] = min(place % _BATCH, cursors.size - 1)
    for row in range(cursors.size):
        entries, target = range(np.uint64(cursors[row]), np.uint64(stops[row])), gram[row]
        cursors[row] = stops[row]
        for entry in entries:
            slot = np.uint64(indices[entry] - first)
            rows[filled[slot]], values[filled[slot]] = row, data[entry]
            filled[slot] += 1
        if row % parts != part:
            continue
        for entry in entries:
            slot, value = np.uint64(indices[entry] - first), np.float64(data[entry])
            at, end = np.uint64(starts[slot]), np.uint64(filled[slot])
            while at < end:
                for k in range(_BATCH):
                    target[rows[at + np.uint64(k)]] += value * values[at + np.uint64(k)]
                at += np.uint64(_BATCH)


@kernel
def add_filled_tile_gram(
    cursors: np.ndarray,
    ends: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
    first: int,
    order: np.ndarray,
    part: int,
    parts: int,
    panel: np.ndarray,
    gram: np.ndarray,
) -> None:
    """Like :func:`add_tile_gram`, and quicker where many of the entries are stored.

    ``LANES`` rows at a time are written out, zeros and all, as the columns of ``panel``, which has
    a row for each column of the tile. Each row that is not before them in ``order`` then meets them
    all at once. A pair of rows is added on one side of the diagonal, which may be either.
    """
    stops, sums = np.empty_like(cursors), np.empty(LANES)
    for row in range(cursors.size):
        stops[row] = end_of_tile(indices, cursors[row], ends[row], first + len(panel))
    for top in range(part * LANES, order.size, parts * LANES):
        panel.fill(0.0)
        for k, row in enumerate(order[top : top + LANES]):
            for entry in range(np.uint64(cursors[row]), np.uint64(stops[row])):
                panel[np.uint64(indices[entry] - first), k] = data[entry]
        for place in range(top, order.size):
            row = order[place]
            at, end, zeros = cursors[row], stops[row], load_run(sums, 0, 0)
            found = plus_rows(zeros, indices, data, at, end, panel, -first * LANES, LANES)
            store_run(sums, 0, LANES, found)
            for k in range(min(LANES, place - top + 1)):
                gram[np.uint64(order[np.uint64(top + k)]), np.uint64(row)] += sums[k]
    for row in range(cursors.size):
        cursors[row] = stops[row]
