"""The data with a weight on each sample and each gene. Sparse values stay sparse."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import scipy.linalg

from factorome.numerics.matrix import products
from factorome.numerics.matrix.blocks import (
    BLOCK_ENTRIES,
    Block,
    BlockMatrix,
    scale_rows,
    with_data,
)
from factorome.numerics.svd.decompose import decompose

_SPARE_VECTORS = 10
_GRAM_SIDE = 10  # up to this many times the rank, an exact Gram matrix costs less than iterating
_POWER_STEPS = 2


class Components(NamedTuple):
    """Orthonormal ``samples`` vectors, and each gene's coordinates on them, strongest first."""

    samples: np.ndarray
    genes: np.ndarray

    @property
    def rank(self) -> int:
        return self.samples.shape[1]

    @property
    def strengths(self) -> np.ndarray:
        """The singular values."""
        return np.linalg.norm(self.genes, axis=0)

    def principal(self) -> "Components":
        """The principal components within the same span."""
        squares, turn = np.linalg.eigh(self.genes.T @ self.genes)
        turn = turn[:, squares > 1e-13 * squares.max(initial=0)][:, ::-1]
        return Components(self.samples @ turn, self.genes @ turn)

    def first(self, count: int) -> "Components":
        return Components(self.samples[:, :count], self.genes[:, :count])


@dataclass(frozen=True)
class Weighted:
    """``diag(sample_weights) @ Y @ diag(gene_weights)``, less some patterns over the samples.

    ``removed`` is an orthonormal basis of those patterns.
    """

    matrix: BlockMatrix
    sample_weights: np.ndarray
    gene_weights: np.ndarray
    removed: np.ndarray
    n_jobs: int | None

    @property
    def freedom(self) -> int:
        """Each gene's degrees of freedom."""
        return self.removed.shape[0] - self.removed.shape[1]

    @property
    def sample_freedom(self) -> np.ndarray:
        """Each sample's share of them: 1 less its leverage."""
        return 1 - np.square(self.removed).sum(axis=1)

    def times(self, by_gene: np.ndarray) -> np.ndarray:
        return products.times(self.matrix, by_gene, n_jobs=self.n_jobs)

    def along(self, basis: np.ndarray) -> Components:
        """The genes' coordinates on orthonormal patterns over the samples."""
        if not basis.shape[1]:
            return Components(basis, np.empty((self.matrix.shape[1], 0)))
        return Components(basis, products.transposed_times(self.matrix, basis, n_jobs=self.n_jobs))

    def without(self, components: Components) -> Self:
        """The residual."""
        whole = self.matrix

        def block(i: int) -> Block:
            values, left, right = whole.block(i)
            left = np.hstack([left, components.samples[whole.slices[i]]])
            rest = Block(values, left, np.vstack([right, components.genes.T]))
            return rest if whole.sparse else Block.plain(rest.to_dense())

        matrix = _kept(replace(whole, block=block), self.n_jobs)
        return replace(self, matrix=matrix, removed=np.hstack([self.removed, components.samples]))

    @cached_property
    def gene_squares(self) -> np.ndarray:
        """Each gene's sum of squares."""

        def add(total: np.ndarray, _: slice, block: Block) -> None:
            values, left, right = block
            if isinstance(values, np.ndarray):
                total += np.einsum("ij,ij->j", values, values)
                return
            cross = -0.5 * right.T @ (left.T @ left)
            cross = np.ascontiguousarray(cross)
            products.add_transposed(cross, Block.plain(values), left)
            total += np.bincount(values.indices, values.data**2, len(total))
            total -= 2 * np.einsum("gk,kg->g", cross, right)

        shape = self.matrix.shape[1:]
        return np.maximum(products.sum_blocks(self.matrix, shape, add, n_jobs=self.n_jobs), 0)

    def sample_squares(self, by_gene: np.ndarray) -> np.ndarray:
        """Each sample's sum of squares, with each gene's square multiplied by ``by_gene``."""

        def squares(block: Block) -> np.ndarray:
            values, left, right = block
            if isinstance(values, np.ndarray):
                return np.einsum("ij,ij,j->i", values, values, by_gene)
            scaled = (right * by_gene).T
            cross = left @ (right @ scaled) - 2 * products.block_times(Block.plain(values), scaled)
            return with_data(values, values.data**2) @ by_gene + (left * cross).sum(axis=1)

        return np.maximum(products.map_blocks(self.matrix, squares, n_jobs=self.n_jobs), 0)

    def squares_times(self, by_sample: np.ndarray) -> np.ndarray:
        """``(X ** 2).T @ by_sample``. Sparse values are made dense a few rows at a time."""
        step = max(1, BLOCK_ENTRIES // self.matrix.shape[1])

        def add(total: np.ndarray, rows: slice, block: Block) -> None:
            for first in range(0, len(block.left), step):
                part = slice(first, first + step)
                values = Block(block.values[part], block.left[part], block.right).to_dense()
                total += np.square(values).T @ by_sample[rows][part]

        shape = self.matrix.shape[1], by_sample.shape[1]
        return products.sum_blocks(self.matrix, shape, add, n_jobs=self.n_jobs)

    def leading(
        self, rank: int, rng: np.random.Generator, near: Components | None = None
    ) -> Components:
        """The leading principal components: fewer than ``rank`` if the data hold no more.

        A large matrix gets a few steps of subspace iteration, from ``near`` if that is given.
        """
        samples, shorter = self.matrix.shape[0], min(self.matrix.shape)
        if not rank:
            return self.along(np.empty((samples, 0)))
        if shorter <= _GRAM_SIDE * (rank + _SPARE_VECTORS):
            found = decompose(self.matrix, min(rank, shorter), rng, n_jobs=self.n_jobs)
            exact = Components(found.rows, found.columns * found.values)
            return exact.first(int(np.count_nonzero(found.values)))
        basis = rng.standard_normal((samples, rank + _SPARE_VECTORS))
        if near is not None:
            basis[:, : min(near.rank, rank)] = near.samples[:, :rank]
        for _ in range(_POWER_STEPS + (near is None)):
            basis = np.linalg.qr(self.times(self.along(basis).genes))[0]
        return self.along(basis).principal().first(rank)


@dataclass(frozen=True)
class Study:
    """Preprocessed samples x genes, with no NaN.

    ``offsets`` (samples x terms) are patterns that no programme may follow, such as a constant and
    the species. ``missing`` marks the values that were filled in.
    """

    matrix: BlockMatrix
    offsets: np.ndarray
    missing: np.ndarray | None
    n_jobs: int | None

    @classmethod
    def of(
        cls, matrix: BlockMatrix, offsets: np.ndarray, *, has_missing: bool, n_jobs: int | None
    ) -> Self:
        """Missing values start at their gene's mean."""
        if not has_missing:
            return cls(_kept(matrix, n_jobs), offsets, None, n_jobs)
        values = matrix.to_dense()
        missing = np.isnan(values)
        np.copyto(values, np.nanmean(values, axis=0), where=missing)
        return cls(products.single_block(Block.plain(values)), offsets, missing, n_jobs)

    @property
    def freedom(self) -> int:
        """The samples, less the offsets."""
        return len(self.offsets) - int(np.linalg.matrix_rank(self.offsets))

    def weighted(self, sample_weights: np.ndarray, gene_weights: np.ndarray) -> Weighted:
        """The offsets are fitted under the weights, so that a noisy sample shifts no other."""

        def block(i: int) -> Block:
            values, left, right = self.matrix.block(i)
            weights = sample_weights[self.matrix.slices[i]]
            if isinstance(values, np.ndarray):
                scaled = Block(values, left, right).to_dense() * gene_weights
                scaled *= weights[:, None]
                return Block.plain(scaled)
            values = with_data(values, values.data * gene_weights[values.indices])
            return Block(scale_rows(values, weights), left * weights[:, None], right * gene_weights)

        matrix = _kept(replace(self.matrix, block=block), self.n_jobs)
        nothing = self.offsets[:, :0]
        scaled = Weighted(matrix, sample_weights, gene_weights, nothing, self.n_jobs)
        basis = scipy.linalg.orth(self.offsets * sample_weights[:, None])
        return scaled.without(scaled.along(basis))

    def unweighted(self) -> Weighted:
        return self.weighted(*(np.ones(size) for size in self.matrix.shape))

    def filled(self, weighted: Weighted, model: Components) -> Self:
        """Move the missing values to what these components of ``weighted`` predict."""
        if self.missing is None:
            return self
        error = weighted.without(model).matrix.to_dense()
        error /= np.outer(weighted.sample_weights, weighted.gene_weights)
        values = self.matrix.to_dense() - error * self.missing
        return replace(self, matrix=products.single_block(Block.plain(values)))

    def of_samples(self, chosen: np.ndarray) -> Self:
        """The samples of a mask."""
        whole = self.matrix
        used = [i for i, rows in enumerate(whole.slices) if chosen[rows].any()]
        before = np.concatenate([[0], np.cumsum(chosen)]).tolist()

        def block(i: int) -> Block:
            values, left, right = whole.block(used[i])
            rows = np.flatnonzero(chosen[whole.slices[used[i]]])
            return Block(values[rows], left[rows], right)

        slices = [slice(before[whole.slices[i].start], before[whole.slices[i].stop]) for i in used]
        matrix = replace(whole, shape=(before[-1], whole.shape[1]), slices=slices, block=block)
        missing = None if self.missing is None else self.missing[chosen]
        return type(self)(_kept(matrix, self.n_jobs), self.offsets[chosen], missing, self.n_jobs)


def unit_rows(matrix: np.ndarray) -> np.ndarray:
    """Rows of length 1, but for rows of zeros."""
    lengths = np.linalg.norm(matrix, axis=-1, keepdims=True)
    return matrix / np.where(lengths > 0, lengths, 1)


def robust_sd(deviations: np.ndarray) -> np.ndarray:
    """Each column's SD about zero, from its median size."""
    return 1.4826 * np.median(np.abs(deviations), axis=0)


def _kept(matrix: BlockMatrix, n_jobs: int | None) -> BlockMatrix:
    return products.held(matrix, n_jobs=n_jobs)
