"""The preprocessed data with their design, from which weighted views are made."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import scipy.linalg
from scipy import special

from factorome.numerics.matrix import products
from factorome.numerics.matrix.blocks import Block, BlockMatrix, with_data
from factorome.numerics.parallel.compiler import kernel
from factorome.numerics.programmes.weighted import Components, Weighted, kept, single
from factorome.numerics.validation.match import unit_rows

_LEAST_CORRELATION, _MOST_CORRELATION = 0.05, 0.95


@dataclass(frozen=True)
class Study:
    """Preprocessed samples x genes, with no NaN.

    ``offsets`` (samples x terms) are patterns that no programme may follow, such as a constant and
    the species. ``missing`` marks the values that were filled in. ``subjects`` holds a code for
    each sample, and ``correlation`` is that of a typical gene between two samples of one subject.
    """

    matrix: BlockMatrix
    offsets: np.ndarray
    missing: np.ndarray | None
    subjects: np.ndarray
    correlation: float
    n_jobs: int | None

    @classmethod
    def of(
        cls,
        matrix: BlockMatrix,
        offsets: np.ndarray,
        subjects: np.ndarray,
        *,
        has_missing: bool,
        n_jobs: int | None,
    ) -> Self:
        """Missing values start at their gene's mean."""
        missing = None
        if has_missing:
            values = matrix.to_dense()
            missing = np.isnan(values)
            np.copyto(values, np.nanmean(values, axis=0), where=missing)
            matrix = products.single_block(Block.plain(values))
        study = cls(_compact(matrix, n_jobs), offsets, missing, subjects, 0.0, n_jobs)
        return replace(study, correlation=_subject_correlation(study.unweighted(), subjects))

    @property
    def freedom(self) -> int:
        """The samples, less the offsets."""
        return len(self.offsets) - int(np.linalg.matrix_rank(self.offsets))

    def weighted(self, sample_weights: np.ndarray, gene_weights: np.ndarray) -> Weighted:
        """The data with noise that is independent between samples, and without the offsets.

        Each subject's mean is shrunk until it holds no more noise than a sample, as in generalised
        least squares. The offsets are fitted under the weights, so a noisy sample shifts no other.
        """

        def block(i: int) -> Block:
            values, left, right = self.matrix.block(i)
            weights = sample_weights[self.matrix.slices[i]]
            if isinstance(values, np.ndarray):
                scaled = values * single(gene_weights)
                scaled *= single(weights)[:, None]
                return Block.plain(scaled)
            data = _scaled(values.indptr, values.indices, values.data, weights, gene_weights)
            return Block(with_data(values, data), left * weights[:, None], right * gene_weights)

        matrix = kept(replace(self.matrix, block=block), n_jobs=self.n_jobs)
        nothing = self.offsets[:, :0]
        scaled = Weighted(matrix, sample_weights, gene_weights, nothing, self.n_jobs)
        offsets = self.offsets * sample_weights[:, None]
        if self.correlation:
            means = _subject_means(self.subjects, sample_weights)
            sizes = np.count_nonzero(means, axis=0)
            excess = 1 - (1 + sizes * self.correlation / (1 - self.correlation)) ** -0.5
            shared = Components(means, scaled.along(means).genes * single(excess))
            scaled = replace(scaled.without(shared), removed=nothing)
            offsets = offsets - means * excess @ (means.T @ offsets)
        return scaled.without(scaled.along(scipy.linalg.orth(offsets)))

    def unweighted(self) -> Weighted:
        """The data less the offsets."""
        return replace(self, correlation=0.0).weighted(*map(np.ones, self.matrix.shape))

    def filled(self, weighted: Weighted, model: Components) -> Self:
        """Move the missing values to what these components of ``weighted`` predict."""
        if self.missing is None:
            return self
        error = weighted.without(model).matrix.to_dense()
        error /= np.outer(weighted.sample_weights, weighted.gene_weights)
        values = single(self.matrix.to_dense() - error * self.missing)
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
        return replace(
            self,
            matrix=kept(matrix, n_jobs=self.n_jobs),
            offsets=self.offsets[chosen],
            missing=missing,
            subjects=self.subjects[chosen],
        )


def _compact(matrix: BlockMatrix, n_jobs: int | None) -> BlockMatrix:
    """The matrix preprocessed once for all its passes, in single precision."""

    def block(i: int) -> Block:
        values, left, right = whole = matrix.block(i)
        if isinstance(values, np.ndarray):
            return Block.plain(single(whole.to_dense()))
        return Block(with_data(values, single(values.data)), left, right)

    compact = kept(replace(matrix, block=block), n_jobs=n_jobs)
    return products.cached(compact, n_jobs) if matrix.sparse else compact


@kernel
def _scaled(
    indptr: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
    by_row: np.ndarray,
    by_column: np.ndarray,
) -> np.ndarray:
    """The entries of a CSR matrix, each times the weights of its row and its column."""
    scaled = np.empty_like(data)
    for row in range(by_row.size):
        for entry in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
            scaled[entry] = data[entry] * by_row[row] * by_column[np.uint64(indices[entry])]
    return scaled


def _subject_means(subjects: np.ndarray, sample_weights: np.ndarray) -> np.ndarray:
    """Samples x subjects: orthonormal vectors that take each subject's weighted mean."""
    return unit_rows((np.unique(subjects)[:, None] == subjects) * sample_weights).T


def _subject_correlation(plain: Weighted, subjects: np.ndarray) -> float:
    """The median gene's intraclass correlation, by one-way analysis of variance; 0 if slight."""
    count = len(np.unique(subjects))
    if count == len(subjects):
        return 0.0
    means = _subject_means(subjects, plain.sample_weights)
    between_freedom = count - np.square(means.T @ plain.removed).sum()
    within_freedom = plain.freedom - between_freedom
    if min(between_freedom, within_freedom) < 1:
        return 0.0
    between = np.square(plain.along(means).genes).sum(axis=1)
    within = np.maximum(plain.gene_squares - between, 1e-9 * between + 1e-300)
    ratio = np.median(between / within) * within_freedom / between_freedom
    ratio /= special.fdtri(between_freedom, within_freedom, 0.5)
    correlation = (ratio - 1) / (ratio - 1 + len(subjects) / count)
    return float(min(correlation, _MOST_CORRELATION)) if correlation > _LEAST_CORRELATION else 0.0
