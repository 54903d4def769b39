"""The data as PLIER's solver sees them: by sample, or through the genes' Gram matrix.

The solver needs only Y B' and B B', and B is always W'Y for some W. With many samples it is
cheaper to keep Y Y' than Y: memory is then half of genes x genes, and an iteration costs the same
for any number of samples. Large products are cut into fixed panels, so their rounding does not
depend on the number of threads.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import scipy.linalg

from factorome.numerics.matrix.blocks import Block, BlockMatrix, take_columns
from factorome.numerics.parallel.progress import progress
from factorome.numerics.parallel.threads import stream_tasks
from factorome.numerics.svd.decompose import singular_pairs, skew_signs, truncated_svd
from factorome.numerics.svd.eigen import gram_eigenpairs

PANEL = 1024
_PARALLEL_FLOPS = 4e9
_POWER_STEPS = 8


def _panels(length: int) -> list[slice]:
    return [slice(start, min(start + PANEL, length)) for start in range(0, length, PANEL)]


def _each(
    function: Callable[[Any], Any], tasks: list[Any], flops: float, n_jobs: int | None
) -> Iterator[Any]:
    """Map in order, on threads only where the work outweighs starting them."""
    if flops < _PARALLEL_FLOPS:
        return map(function, tasks)
    return stream_tasks(function, tasks, n_jobs=n_jobs)


class BySample:
    """Holds Y' (samples x genes) and B."""

    def __init__(self, values: np.ndarray, n_jobs: int | None = None) -> None:
        self._values, self._n_jobs = values, n_jobs
        self._scores = self._solved = self.covariance = np.zeros((0, 0))

    def spectrum(self, count: int, rng: Any) -> tuple[np.ndarray, np.ndarray]:
        """Return the leading gene vectors (genes x count) and singular values."""
        if len(self._values) > PANEL:
            return _rough_spectrum(self.times, self._values.shape[1], count, rng)
        _, values, vectors = truncated_svd(self._values, count, rng=rng, n_jobs=self._n_jobs)
        return vectors.T, values

    def times(self, other: np.ndarray) -> np.ndarray:
        """Return ``Y @ Y.T @ other``."""
        return self._product(self._values.T, self._product(self._values, other))

    def start(self, vectors: np.ndarray) -> None:
        """Set B to ``vectors.T @ Y``."""
        self.set_scores(self._product(self._values, vectors.astype(np.float32)))

    def set_scores(self, scores: np.ndarray) -> None:
        """Set B from its transpose, samples x factors."""
        self._scores, precise = scores.astype(np.float32, copy=False), scores.astype(float)
        self.covariance = precise.T @ precise

    def gene_products(self, mixing: np.ndarray) -> np.ndarray:
        """Return ``Y @ B.T @ mixing``."""
        return self._product(self._values.T, self._scores @ mixing)

    def update(self, loadings: np.ndarray, mixing: np.ndarray, momentum: float) -> float:
        """Take the B step that :class:`solver.Scores` describes."""
        solved = self._product(self._values, loadings) @ mixing
        change = solved - self._scores
        self.set_scores(_beyond(solved, self._solved, momentum))
        self._solved = solved
        return float(np.vdot(change, change) / max(np.trace(self.covariance), 1e-300))

    def _product(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        flops = 2.0 * left.size * right.shape[1]
        if flops < _PARALLEL_FLOPS:
            return left @ right
        parts = _each(lambda rows: left[rows] @ right, _panels(len(left)), flops, self._n_jobs)
        return np.concatenate(list(parts))


class ByGene:
    """Holds the upper triangle of Y Y' in panels of rows, with W and Y B' = Y Y' W."""

    def __init__(self, matrix: BlockMatrix, columns: np.ndarray, n_jobs: int | None = None) -> None:
        self._size, self._n_jobs = len(columns), n_jobs
        self._panels = [
            (rows, np.zeros((rows.stop - rows.start, self._size - rows.start), np.float32))
            for rows in _panels(self._size)
        ]
        self._weights = self._products = self.covariance = np.zeros((0, 0))
        self._solved = self._weights, self._products
        with progress(matrix.shape[0], "gene covariances", share=0.3) as bar:
            for samples in _dense_samples(matrix, columns):
                self._accumulate(samples)
                bar.update(len(samples))

    def _accumulate(self, samples: np.ndarray) -> None:
        def add(task: tuple[slice, np.ndarray]) -> None:
            rows, panel = task
            for part in _panels(panel.shape[1]):
                panel[:, part] += samples[:, rows].T @ samples[:, rows.start :][:, part]

        for _ in _each(add, self._panels, float(self._size) * samples.size, self._n_jobs):
            pass

    def times(self, other: np.ndarray) -> np.ndarray:
        """Return ``Y @ Y.T @ other``."""
        other = np.ascontiguousarray(other, np.float32)

        def multiply(task: tuple[slice, np.ndarray]) -> tuple[slice, np.ndarray, np.ndarray]:
            rows, panel = task
            return rows, panel @ other[rows.start :], panel[:, len(panel) :].T @ other[rows]

        total = np.zeros_like(other)
        flops = 2.0 * self._size * other.size
        for rows, own, mirrored in _each(multiply, self._panels, flops, self._n_jobs):
            total[rows] += own
            total[rows.stop :] += mirrored
        return total

    def spectrum(self, count: int, rng: Any) -> tuple[np.ndarray, np.ndarray]:
        """Return the leading gene vectors (genes x count) and singular values."""
        return _rough_spectrum(self.times, self._size, count, rng)

    def start(self, vectors: np.ndarray) -> None:
        """Set B to ``vectors.T @ Y``."""
        weights = vectors.astype(np.float32)
        self._set(weights, self.times(weights))

    def _set(self, weights: np.ndarray, products: np.ndarray) -> None:
        self._weights, self._products = weights, products
        covariance = (self._weights.T @ self._products).astype(float)
        self.covariance = (covariance + covariance.T) / 2

    def gene_products(self, mixing: np.ndarray) -> np.ndarray:
        """Return ``Y @ B.T @ mixing``."""
        return self._products @ mixing

    def update(self, loadings: np.ndarray, mixing: np.ndarray, momentum: float) -> float:
        """Take the B step that :class:`solver.Scores` describes."""
        weights = loadings @ mixing
        products = self.times(weights)
        change = np.vdot(weights - self._weights, products - self._products)
        self._set(
            _beyond(weights, self._solved[0], momentum),
            _beyond(products, self._solved[1], momentum),
        )
        self._solved = weights, products
        return float(change / max(np.trace(self.covariance), 1e-300))


def _beyond(now: np.ndarray, before: np.ndarray, momentum: float) -> np.ndarray:
    """Go on from ``now`` by a share of the way that led there."""
    return now + momentum * (now - before) if momentum else now


def _rough_spectrum(
    times: Callable[[np.ndarray], np.ndarray], size: int, count: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """A few steps of subspace iteration on Y Y', or its exact eigenpairs if it is small.

    Where singular values crowd together, this finds them to about 1%. That is enough for a start,
    and the exact SVD of large data would take more time and memory than all the rest.
    """
    width = count + max(count // 2, 20)
    if size <= max(PANEL, 2 * width):
        basis = np.eye(size, dtype=np.float32)
    else:
        basis = rng.standard_normal((size, width), np.float32)
        for _ in range(_POWER_STEPS):
            basis = scipy.linalg.qr(times(basis), mode="economic", check_finite=False)[0]
    values, mix = singular_pairs(
        gram_eigenpairs((basis.T @ times(basis)).astype(float), count, rng)
    )
    vectors = basis @ mix
    return vectors * skew_signs(vectors), values


def _dense_samples(matrix: BlockMatrix, columns: np.ndarray) -> Iterator[np.ndarray]:
    """The chosen genes in single precision, ``PANEL`` samples at a time, in one reused array."""
    batch = np.empty((min(PANEL, matrix.shape[0]), len(columns)), np.float32)
    filled = 0
    for _, block in matrix:
        for piece in _dense_pieces(block, columns):
            while len(piece):
                taken = min(len(piece), PANEL - filled)
                batch[filled : filled + taken], piece = piece[:taken], piece[taken:]
                filled = (filled + taken) % PANEL
                if not filled:
                    yield batch
    if filled:
        yield batch[:filled]


def _dense_pieces(block: Block, columns: np.ndarray) -> Iterator[np.ndarray]:
    values, right = take_columns(block.values, columns), block.right[:, columns]
    for rows in _panels(values.shape[0]):
        yield Block(values[rows], block.left[rows], right).to_dense()


def memory_needed(n_samples: int, n_genes: int, rank: int) -> float:
    """The bytes that the solver holds for data of this shape."""
    data = n_genes * min(n_samples, n_genes / 2 + 2 * PANEL)
    return 4.0 * data + 80.0 * n_genes * rank


def load_data(matrix: BlockMatrix, columns: np.ndarray, n_jobs: int | None) -> BySample | ByGene:
    """Take the chosen genes of a samples x genes matrix, in the cheaper of the two forms."""
    if 2 * matrix.shape[0] > len(columns) + PANEL:
        return ByGene(matrix, columns, n_jobs)
    values = np.empty((matrix.shape[0], len(columns)), np.float32)
    for rows, samples in zip(_panels(len(values)), _dense_samples(matrix, columns), strict=True):
        values[rows] = samples
    return BySample(values, n_jobs)
