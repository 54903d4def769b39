"""How each gene follows each factor's scores, and how much of it is left as noise."""

from typing import NamedTuple

import numpy as np

from factorome.numerics.matrix.blocks import Block, BlockMatrix, with_data
from factorome.numerics.matrix.products import add_transposed, sum_blocks
from factorome.numerics.stats.unchanged import moderate


class GeneMoments(NamedTuple):
    """Each gene's sums over the samples in which it was observed."""

    counts: np.ndarray
    means: np.ndarray
    squares: np.ndarray  # about the mean
    products: np.ndarray  # genes x vectors, of the values less their mean


class Responses(NamedTuple):
    """Each gene's slope on each factor's centred scores of unit length, and its standard error."""

    slopes: np.ndarray  # genes x factors
    errors: np.ndarray
    freedom: np.ndarray
    means: np.ndarray


def squared(block: Block) -> Block:
    """The squares of a block's stored values, without its low-rank part."""
    values = block.values
    if isinstance(values, np.ndarray):
        return Block.plain(np.square(values, dtype=float))
    return Block.plain(with_data(values, np.square(values.data, dtype=float)))


def gene_moments(
    matrix: BlockMatrix, vectors: np.ndarray, *, has_missing: bool = False, n_jobs: int | None
) -> GeneMoments:
    """Sum over the samples in one pass. ``vectors`` is samples x vectors."""
    samples, genes = matrix.shape
    terms = np.column_stack([np.ones(samples), vectors])
    width = terms.shape[1]
    ends = np.cumsum([width, 1, width * has_missing]) * genes

    def parts(total: np.ndarray) -> list[np.ndarray]:
        return [part.reshape(genes, -1) for part in np.split(total, ends[:-1])]

    def add(total: np.ndarray, rows: slice, block: Block) -> None:
        sums, squares, absent = parts(total)
        if has_missing:
            values = block.to_dense()
            absent += np.isnan(values).T @ terms[rows]
            block = Block.plain(np.nan_to_num(values))
        add_transposed(sums, block, terms[rows])
        add_transposed(squares, squared(block), terms[rows, :1].copy())
        if block.left.shape[1]:
            cross = np.ascontiguousarray(-0.5 * block.right.T @ (block.left.T @ block.left))
            add_transposed(cross, Block.plain(block.values), block.left)
            squares[:, 0] -= 2 * np.einsum("gk,kg->g", cross, block.right)

    sums, squares, absent = parts(sum_blocks(matrix, (ends[-1],), add, n_jobs=n_jobs))
    observed = terms.sum(axis=0) - (absent if has_missing else np.zeros((1, 1)))
    counts = np.broadcast_to(observed[:, 0], genes)
    means = sums[:, 0] / np.maximum(counts, 1)
    about_mean = np.maximum(squares[:, 0] - sums[:, 0] * means, 0)
    for j in range(1, width):
        sums[:, j] -= means * observed[:, j]
    return GeneMoments(counts, means, about_mean, sums[:, 1:])


def unit_centred(scores: np.ndarray) -> np.ndarray:
    """Columns of mean 0 and length 1; or 0, where they do not vary."""
    centred = scores - scores.mean(axis=0)
    lengths = np.linalg.norm(centred, axis=0)
    return centred / np.where(lengths > 1e-10 * np.linalg.norm(scores, axis=0), lengths, np.inf)


def uncorrelated_mix(vectors: np.ndarray) -> np.ndarray:
    """A matrix that turns these unit vectors into orthonormal ones with the same span."""
    weights, mix = np.linalg.eigh(vectors.T @ vectors)
    real = weights > 1e-8
    if real.all():
        return mix / np.sqrt(weights) @ mix.T  # the nearest to the vectors themselves
    return mix[:, real] / np.sqrt(weights[real])


def gene_responses(
    matrix: BlockMatrix,
    scores: np.ndarray,
    real: np.ndarray,
    *,
    terms: int,
    has_missing: bool,
    n_jobs: int | None,
) -> Responses:
    """Regress each gene on each factor's scores.

    Noise is what the ``real`` factors leave, as many of them as leave it half of the degrees of
    freedom. ``terms`` counts what was regressed out before, with the mean.
    """
    samples = len(scores)
    vectors = unit_centred(scores)
    moments = gene_moments(matrix, vectors, has_missing=has_missing, n_jobs=n_jobs)
    share = np.maximum(moments.counts, 1) / samples
    fitted = np.flatnonzero(real)[: (samples - terms) // 2]
    mix = uncorrelated_mix(vectors[:, fitted])
    explained = np.square(moments.products[:, fitted] @ mix).sum(axis=1) / share
    freedom = np.maximum(moments.counts - terms - mix.shape[1], 0)
    left = np.maximum(moments.squares - explained, 1e-12 * moments.squares)
    variances, freedom = moderate(left / np.maximum(freedom, 1), freedom)
    slopes = np.divide(moments.products, share[:, None], out=moments.products)
    return Responses(slopes, np.sqrt(variances / share), freedom, moments.means)
