"""How each gene follows each factor's scores, and how much of it is left as noise."""

from typing import NamedTuple

import numpy as np
from scipy.linalg.blas import dger

from factorome.numerics.matrix.blocks import Block, BlockMatrix, Matrix
from factorome.numerics.matrix.kernels import add_column_counts
from factorome.numerics.matrix.products import add_transposed, sum_blocks
from factorome.numerics.matrix.squares import add_gene_squares
from factorome.numerics.stats.unchanged import moderate


class GeneMoments(NamedTuple):
    """Each gene's sums over the samples in which it was observed."""

    counts: np.ndarray
    means: np.ndarray
    squares: np.ndarray  # about the mean
    products: np.ndarray  # genes x vectors, of the values less their mean
    detected: np.ndarray  # the share of stored values that are not zero, if they were counted


class Singular(NamedTuple):
    """Singular vectors of a matrix, which give its products with their span at no pass."""

    loadings: np.ndarray  # genes x factors, of unit length
    scores: np.ndarray  # the matrix times the loadings

    def products_with(self, vectors: np.ndarray, means: np.ndarray) -> np.ndarray:
        """Genes x vectors, for centred vectors that the scores and a constant span."""
        units = unit_centred(self.scores)
        mix = np.linalg.lstsq(units.T @ units, units.T @ vectors, rcond=1e-12)[0]
        lengths = np.einsum("sf,sf->f", units, self.scores)
        mix /= np.where(lengths > 0, lengths, np.inf)[:, None]
        squares = np.einsum("sf,sf->f", self.scores, self.scores)
        # The matrix times a factor's scores is its loadings times its squared singular value.
        products = self.loadings @ (squares[:, None] * mix)
        return dger(-1.0, self.scores.sum(axis=0) @ mix, means, a=products.T, overwrite_a=True).T


class Responses(NamedTuple):
    """Each gene's slope on each factor's centred scores of unit length, and its standard error."""

    slopes: np.ndarray  # genes x factors
    errors: np.ndarray
    freedom: np.ndarray
    means: np.ndarray
    detected: np.ndarray


def gene_moments(
    matrix: BlockMatrix,
    vectors: np.ndarray,
    *,
    has_missing: bool = False,
    count_detected: bool = False,
    singular: Singular | None = None,
    n_jobs: int | None,
) -> GeneMoments:
    """Sum over the samples in one pass. ``vectors`` is samples x vectors, with means of 0."""
    samples, genes = matrix.shape
    terms = np.ones((samples, 1)) if singular else np.column_stack([np.ones(samples), vectors])
    width = terms.shape[1]
    ends = np.cumsum([width, 1, 1, width * has_missing]) * genes

    def parts(total: np.ndarray) -> list[np.ndarray]:
        return [part.reshape(genes, -1) for part in np.split(total, ends[:-1])]

    def add(total: np.ndarray, rows: slice, block: Block) -> None:
        sums, squares, detected, absent = parts(total)
        if has_missing:
            values = block.to_dense()
            absent += np.isnan(values).T @ terms[rows]
            block = Block.plain(np.nan_to_num(values))
        add_transposed(sums, block, terms[rows])
        add_gene_squares(squares.ravel(), block)
        if count_detected:
            _add_detected(detected.ravel(), block.values)

    sums, squares, detected, absent = parts(sum_blocks(matrix, (ends[-1],), add, n_jobs=n_jobs))
    counts = samples - absent[:, 0] if has_missing else np.full(genes, float(samples))
    means = sums[:, 0] / np.maximum(counts, 1)
    about_mean = np.maximum(squares[:, 0] - sums[:, 0] * means, 0)
    products = singular.products_with(vectors, means) if singular else sums[:, 1:]
    if has_missing:
        products += means[:, None] * absent[:, 1:]
    return GeneMoments(counts, means, about_mean, products, detected[:, 0] / np.maximum(counts, 1))


def _add_detected(total: np.ndarray, values: Matrix) -> None:
    if isinstance(values, np.ndarray):
        total += np.count_nonzero(values, axis=0)
    else:
        add_column_counts(values.indices, values.data, total)


def unit_centred(scores: np.ndarray) -> np.ndarray:
    """Columns of mean 0 and length 1; or 0, where they do not vary."""
    means = np.ones(len(scores)) @ scores / len(scores)
    centred = scores - means
    squares = np.einsum("sf,sf->f", centred, centred)
    centred /= np.sqrt(np.where(squares > 1e-20 * len(scores) * means**2, squares, np.inf))
    return centred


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
    detected: np.ndarray | None,
    singular: Singular | None,
    n_jobs: int | None,
) -> Responses:
    """Regress each gene on each factor's scores.

    Noise is what the ``real`` factors leave, as many of them as leave it half of the degrees of
    freedom. ``terms`` counts what was regressed out before, with the mean. ``detected`` is each
    gene's share of values that are not zero, or ``None`` if the matrix still shows it.
    """
    samples = len(scores)
    vectors = unit_centred(scores)
    moments = gene_moments(
        matrix,
        vectors,
        has_missing=has_missing,
        count_detected=detected is None,
        singular=singular,
        n_jobs=n_jobs,
    )
    share = np.maximum(moments.counts, 1) / samples
    fitted = np.flatnonzero(real)[: (samples - terms) // 2]
    mix = uncorrelated_mix(vectors[:, fitted])
    explained = np.square(moments.products[:, fitted] @ mix).sum(axis=1) / share
    freedom = np.maximum(moments.counts - terms - mix.shape[1], 0)
    left = np.maximum(moments.squares - explained, 1e-12 * moments.squares)
    variances, freedom = moderate(left / np.maximum(freedom, 1), freedom)
    slopes = np.divide(moments.products, share[:, None], out=moments.products)
    detected = moments.detected if detected is None else detected
    return Responses(slopes, np.sqrt(variances / share), freedom, moments.means, detected)
