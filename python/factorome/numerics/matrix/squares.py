"""Sums of squares of blocks, whose low-rank part is never subtracted from their values."""

import numpy as np

from factorome.numerics.matrix.blocks import Block, BlockMatrix, Matrix
from factorome.numerics.matrix.kernels import add_column_squares, weighted_row_squares
from factorome.numerics.matrix.products import add_transposed, block_times, map_blocks, sum_blocks


def add_gene_squares(total: np.ndarray, block: Block) -> None:
    """Add each column's sum of squares to ``total``."""
    values, left, right = block
    if isinstance(values, np.ndarray):
        total += np.einsum("ij,ij->j", values, values, dtype=float)
    else:
        add_column_squares(values.indices, values.data, total)
    if left.shape[1]:
        cross = np.ascontiguousarray(right.T @ (-0.5 * left.T @ left))
        add_transposed(cross, Block.plain(values), left)
        total -= 2 * np.einsum("gk,kg->g", cross, right)


def stored_row_squares(values: Matrix, weights: np.ndarray) -> np.ndarray:
    """Each row's sum of squares, with each gene's square multiplied by its weight."""
    if isinstance(values, np.ndarray):
        return np.square(values, dtype=float) @ weights
    return weighted_row_squares(values.indptr, values.indices, values.data, weights)


def sample_squares(
    matrix: BlockMatrix, weightings: np.ndarray, *, n_jobs: int | None
) -> np.ndarray:
    """Samples x weightings: the sums of squares under each row of gene weights, in one pass."""
    right = matrix.block(0).right
    weighted = [np.multiply(right.T, weights[:, None], order="C") for weights in weightings]
    overlaps = [right @ part for part in weighted]

    def of_block(block: Block) -> np.ndarray:
        values, left, _ = block
        squares = np.empty((len(left), len(weightings)))
        for j, weights in enumerate(weightings):
            cross = left @ overlaps[j] - 2 * block_times(Block.plain(values), weighted[j])
            squares[:, j] = stored_row_squares(values, weights) + np.einsum("sk,sk->s", left, cross)
        return np.maximum(squares, 0)

    return map_blocks(matrix, of_block, n_jobs=n_jobs)


def total_squares(matrix: BlockMatrix, *, n_jobs: int | None) -> float:
    """The sum of the squares of all entries."""

    def add(total: np.ndarray, _: slice, block: Block) -> None:
        values, left, right = block
        entries = values.ravel() if isinstance(values, np.ndarray) else values.data
        entries = entries.astype(float, copy=False)
        total += entries @ entries
        if left.shape[1]:
            cross = block_times(Block.plain(values), right.T)
            total += np.sum(left * (left @ (right @ right.T) - 2 * cross))

    return float(sum_blocks(matrix, (1,), add, n_jobs=n_jobs)[0])
