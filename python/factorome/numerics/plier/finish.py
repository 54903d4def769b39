"""PLIER's last pass over the data: the samples' scores, and how every gene relates to them."""

from dataclasses import dataclass

import numpy as np

from factorome.numerics.matrix.blocks import BlockMatrix
from factorome.numerics.matrix.products import add_transposed, block_times
from factorome.numerics.matrix.squares import add_gene_squares
from factorome.numerics.parallel.progress import progress
from factorome.numerics.parallel.threads import stream_tasks


@dataclass(frozen=True)
class ScoredData:
    """Scores (samples x factors), their products with each gene, and each gene's own sums."""

    scores: np.ndarray
    weights: np.ndarray  # genes x factors: B = W'Y
    products: np.ndarray  # genes x factors: Y B'
    totals: np.ndarray
    squares: np.ndarray

    def correlations(self) -> np.ndarray:
        """Each gene's correlation with each factor's scores, as the other genes alone give them."""
        count, mean, own = len(self.scores), self.scores.mean(axis=0), self.weights
        gene_squares = np.maximum(self.squares - self.totals**2 / count, 0)[:, None]
        with_all = self.products - np.outer(self.totals, mean)
        with_others = with_all - own * gene_squares
        score_squares = ((self.scores - mean) ** 2).sum(axis=0) - own * (with_all + with_others)
        spread = np.sqrt(gene_squares * np.maximum(score_squares, 0))
        return np.clip(with_others / np.where(spread > 0, spread, np.inf), -1, 1)


def score_data(matrix: BlockMatrix, weights: np.ndarray, n_jobs: int | None) -> ScoredData:
    """Compute ``scores = matrix @ weights`` and the sums that go with them, in one pass."""

    def summarise(index: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        block = matrix.block(index)
        scores = block_times(block, weights)
        with_ones = np.column_stack([scores, np.ones(len(scores))])
        products = np.zeros((len(weights), with_ones.shape[1]))
        add_transposed(products, block, with_ones)
        squares = np.zeros(len(weights))
        add_gene_squares(squares, block)
        return scores, products, squares

    scores = []
    sums, squares = np.zeros((len(weights), weights.shape[1] + 1)), np.zeros(len(weights))
    # Results wait for their turn to be summed, so only a few blocks are started at a time.
    indices = range(len(matrix.slices))
    with progress(len(indices), "scores", share=0.8) as bar:
        for first in indices[::4]:
            batch = indices[first : first + 4]
            for part in stream_tasks(summarise, batch, n_jobs=n_jobs if matrix.in_memory else 1):
                scores.append(part[0])
                sums += part[1]
                squares += part[2]
                bar.update()
    return ScoredData(np.concatenate(scores), weights, sums[:, :-1], sums[:, -1], squares)
