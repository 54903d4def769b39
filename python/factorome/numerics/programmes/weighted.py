"""The data with a weight on each sample and each gene. Sparse values stay sparse.

Dense values and tables with a row for each gene are in single precision, which halves the time of
most steps. Patterns over the samples, and all that is inverted, are in double.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from factorome.numerics.matrix import products, squares
from factorome.numerics.matrix.blocks import BLOCK_ENTRIES, Block, BlockMatrix, Matrix
from factorome.numerics.svd.decompose import decompose

_SPARE_VECTORS = 10
_GRAM_SIDE = 10  # up to this many times the rank, an exact Gram matrix costs less than iterating
_POWER_STEPS = 2
_MOST_KEPT = 1 << 28  # values: a gigabyte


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
        variances, turn = np.linalg.eigh(gram(self.genes))
        turn = turn[:, variances > 1e-12 * variances.max(initial=0)][:, ::-1]
        return Components(self.samples @ turn, self.genes @ single(turn))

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
        by_gene = np.ascontiguousarray(by_gene, np.float32)
        offsets = self.matrix.block(0).right @ by_gene

        def product(block: Block) -> np.ndarray:
            return _times(block.values, by_gene) - block.left @ offsets

        return products.map_blocks(self.matrix, product, n_jobs=self.n_jobs)

    def along(self, basis: np.ndarray) -> Components:
        """The genes' coordinates on orthonormal patterns over the samples."""
        shape = self.matrix.shape[1], basis.shape[1]
        by_sample = np.ascontiguousarray(basis, np.float32)
        if not basis.shape[1]:
            return Components(basis, np.empty(shape, np.float32))
        if not self.matrix.sparse and len(self.matrix.slices) == 1:
            return Components(basis, self.matrix.block(0).to_dense().T @ by_sample)

        def add(total: np.ndarray, rows: slice, block: Block) -> None:
            part = _times(block.values, by_sample[rows], transposed=True)
            part -= single(block.right).T @ single(block.left.T @ basis[rows])
            total += part

        genes = products.sum_blocks(self.matrix, shape, add, n_jobs=self.n_jobs)
        return Components(basis, single(genes))

    def without(self, components: Components) -> Self:
        """The residual."""
        whole = self.matrix

        def block(i: int) -> Block:
            values, left, right = whole.block(i)
            scores = components.samples[whole.slices[i]]
            if whole.sparse:
                right = np.vstack([right, components.genes.T])
                return Block(values, np.hstack([left, scores]), right)
            model = np.dot(single(scores), components.genes.T)
            return Block.plain(np.subtract(values, model, out=model))

        matrix = kept(replace(whole, block=block), n_jobs=self.n_jobs)
        return replace(self, matrix=matrix, removed=np.hstack([self.removed, components.samples]))

    @cached_property
    def gene_squares(self) -> np.ndarray:
        """Each gene's sum of squares."""

        def add(total: np.ndarray, _: slice, block: Block) -> None:
            squares.add_gene_squares(total, block)

        shape = self.matrix.shape[1:]
        return np.maximum(products.sum_blocks(self.matrix, shape, add, n_jobs=self.n_jobs), 0)

    def sample_squares(self, by_gene: np.ndarray) -> np.ndarray:
        """Each sample's sum of squares, with each gene's square multiplied by ``by_gene``."""
        return squares.sample_squares(self.matrix, by_gene[None], n_jobs=self.n_jobs)[:, 0]

    def squares_times(self, by_sample: np.ndarray) -> np.ndarray:
        """``(X ** 2).T @ by_sample``. Sparse values are made dense a few rows at a time."""
        step = max(1, BLOCK_ENTRIES // self.matrix.shape[1])

        def add(total: np.ndarray, rows: slice, block: Block) -> None:
            left, right = single(block.left), single(block.right)
            for first in range(0, len(left), step):
                part = slice(first, first + step)
                values = Block(block.values[part], left[part], right).to_dense()
                total += np.square(values).T @ single(by_sample[rows][part])

        shape = self.matrix.shape[1], by_sample.shape[1]
        return products.sum_blocks(self.matrix, shape, add, n_jobs=self.n_jobs)

    def leading(self, rank: int, near: Components | None = None) -> Components:
        """The leading principal components: fewer than ``rank`` if the data hold no more.

        A large matrix gets a few steps of subspace iteration, from ``near`` if that is given.
        """
        samples, shorter = self.matrix.shape[0], min(self.matrix.shape)
        if not rank:
            return self.along(np.empty((samples, 0)))
        rng = fixed_generator()
        if shorter <= _GRAM_SIDE * (rank + _SPARE_VECTORS):
            found = decompose(self.matrix, min(rank, shorter), rng, n_jobs=self.n_jobs)
            exact = Components(found.rows, single(found.columns * found.values))
            return exact.first(int(np.count_nonzero(found.values)))
        basis = rng.standard_normal((samples, rank + _SPARE_VECTORS))
        if near is not None:
            basis[:, : min(near.rank, rank)] = near.samples[:, :rank]
        for _ in range(_POWER_STEPS + (near is None)):
            basis = np.linalg.qr(self.times(self.along(basis).genes))[0]
        return self.along(basis).principal().first(rank)


def _times(values: Matrix, other: np.ndarray, *, transposed: bool = False) -> np.ndarray:
    """``values @ other`` or ``values.T @ other``, in single precision."""
    if isinstance(values, np.ndarray):
        return (values.T if transposed else values) @ other
    product = np.zeros((values.shape[transposed], other.shape[1]), np.float32)
    if other.shape[1]:
        by_row, by_column = (other, product) if transposed else (product, other)
        products.sparse_product(values, by_row, by_column, transposed=transposed)
    return product


def kept(matrix: BlockMatrix, *, n_jobs: int | None) -> BlockMatrix:
    """The matrix with its blocks made once, unless it is large. Dense ones cost most to remake."""
    matrix = products.held(matrix, n_jobs=n_jobs)
    if matrix.sparse or matrix.shape[0] * matrix.shape[1] > _MOST_KEPT:
        return matrix
    return products.cached(matrix, n_jobs)


def single(values: np.ndarray) -> np.ndarray:
    return values.astype(np.float32, copy=False)


def gram(table: np.ndarray) -> np.ndarray:
    """The products of the columns with each other, in double precision."""
    table = table.astype(float, copy=False)
    return table.T @ table


def fixed_generator() -> np.random.Generator:
    """For arbitrary choices, such as a starting basis, so that no programme depends on a seed."""
    return np.random.default_rng(0)


def robust_sd(deviations: np.ndarray) -> np.ndarray:
    """Each column's SD about zero, from its median size."""
    return 1.4826 * np.median(np.abs(deviations), axis=0)
