"""Sum the rows of a matrix by group, in one pass."""

from typing import NamedTuple

import numpy as np

from factorome.numerics.matrix.blocks import RowSource
from factorome.numerics.matrix.moments import profile
from factorome.numerics.parallel.compiler import kernel


class GroupSums(NamedTuple):
    """Sums that skip NaN, and how many were skipped."""

    total: np.ndarray  # groups x genes
    missing: np.ndarray  # groups x genes, or groups x 1 if nothing is missing


@kernel
def _add_rows(
    data: np.ndarray, indices: np.ndarray, indptr: np.ndarray, groups: np.ndarray, total: np.ndarray
) -> None:
    for i in range(len(groups)):
        target, start, stop = total[groups[i]], np.uint64(indptr[i]), np.uint64(indptr[i + 1])
        for p in range(start, stop):
            target[np.uint64(indices[p])] += data[p]


def group_sums(source: RowSource, groups: np.ndarray) -> GroupSums:
    """Sum each gene over the samples of each group; ``groups`` holds a code for each sample."""
    if source.sparse and (sums := _sparse_sums(source, groups)):
        return sums
    summary = profile(source, groups)
    return GroupSums(summary.total, summary.missing)


def _sparse_sums(source: RowSource, groups: np.ndarray) -> GroupSums | None:
    """Several times as fast as a full profile. Gives None if the values hold NaN."""
    total = np.zeros((groups.max() + 1, source.shape[1]))
    for rows in source.slices():
        _add_rows(*_buffers(source, rows), groups[rows], total)
    return None if np.isnan(total).any() else GroupSums(total, np.zeros((len(total), 1)))


def _buffers(source: RowSource, rows: slice) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """CSR arrays. Floats in memory are taken as they are, since sums need no sorted indices."""
    stored = source.stored
    if source.in_memory and source.merge is None and stored.dtype in (np.float32, np.float64):
        return stored.data, stored.indices, stored.indptr[rows.start : rows.stop + 1]
    block = source.read(rows)
    assert not isinstance(block, np.ndarray)
    return block.data, block.indices, block.indptr
