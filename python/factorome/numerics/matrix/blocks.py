"""A samples-by-genes matrix seen a block of rows at a time, in memory or on disk."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse

from factorome.numerics.matrix.kernels import kept_entries, scaled_entries

Matrix: TypeAlias = np.ndarray | sparse.csr_array

BLOCK_ENTRIES = 1 << 21
HELD_VALUES = 1 << 25  # what may be preprocessed at once, and kept
_VERY_WIDE = 1 << 18


def csr_view(data: np.ndarray, indices: np.ndarray, indptr: np.ndarray, columns: int) -> Matrix:
    """Wrap CSR buffers as they are; scipy's constructor would copy slices of larger arrays."""
    block = sparse.csr_array((len(indptr) - 1, columns), dtype=data.dtype)
    block.data, block.indices, block.indptr = data, indices, indptr.astype(indices.dtype)
    return block


def with_data(block: sparse.csr_array, data: np.ndarray) -> Matrix:
    """The same sparsity pattern, with other values."""
    return csr_view(data, block.indices, block.indptr, block.shape[1])


def dense(values: Matrix) -> np.ndarray:
    """The values as an array; an array is returned as it is."""
    return values if isinstance(values, np.ndarray) else values.toarray()


def scale_rows(values: Matrix, factors: np.ndarray) -> Matrix:
    """A new matrix with each row multiplied by its factor."""
    if isinstance(values, np.ndarray):
        return values * factors[:, None]
    scaled = np.empty(len(values.data), np.result_type(values.data, factors))
    scaled_entries(values.indptr, values.data, factors, scaled)
    return with_data(values, scaled)


def take_columns(values: Matrix, columns: np.ndarray) -> Matrix:
    """The columns at these increasing positions, without a copy if they are all of them."""
    if len(columns) == values.shape[1]:
        return values
    if isinstance(values, np.ndarray):
        return values.take(columns, axis=1)
    if 2 * len(columns) < values.shape[1]:  # the loop below would hold on to too much memory
        return values[:, columns]
    places = np.full(values.shape[1], -1, values.indices.dtype)
    places[columns] = np.arange(len(columns))
    data, indices, indptr = kept_entries(values.indptr, values.indices, values.data, places)
    return csr_view(data, indices, indptr, len(columns))


class RowSource:
    """Reads rows of an array, a sparse matrix, an HDF5 data set or a Dask array.

    Blocks are C-ordered arrays or canonical CSR, in float32 or float64. They may be views of the
    user's data: never write to them. ``merge`` (stored genes x genes) sums duplicate genes.
    """

    def __init__(self, stored: Any, merge: sparse.csr_array | None = None) -> None:
        self.stored = stored.tocsr() if sparse.issparse(stored) else stored
        self.merge = merge
        self.shape = (int(stored.shape[0]), int((stored if merge is None else merge).shape[1]))
        self.in_memory = isinstance(stored, np.ndarray) or sparse.issparse(stored)
        self._lazy = hasattr(stored, "compute")
        self.sparse = hasattr(stored._meta if self._lazy else stored, "format")

    def slices(self, *, as_dense: bool = False) -> list[slice]:
        """Row ranges of about ``BLOCK_ENTRIES`` stored values, or entries if ``as_dense``."""
        rows, columns = self.shape
        if self._lazy and not (as_dense and self.sparse):
            cuts = np.cumsum([0, *self.stored.chunks[0]])
        elif self.sparse and not as_dense:
            # Each block costs a pass over the genes, which outweighs its values if they are many.
            if self.in_memory and columns >= _VERY_WIDE and self.stored.nnz <= HELD_VALUES:
                return [slice(0, rows)]
            indptr = self.stored.indptr if self.in_memory else self.stored.group["indptr"][:]
            step = BLOCK_ENTRIES if self.in_memory else BLOCK_ENTRIES // 2  # on disk to save memory
            cuts = np.searchsorted(indptr, np.arange(step, indptr[-1], step))
        else:
            cuts = np.arange(0, rows, max(1, BLOCK_ENTRIES // max(columns, 1)))
        return [slice(int(a), int(b)) for a, b in pairwise(np.union1d(cuts, [0, rows]))]

    def read(self, rows: slice) -> Matrix:
        """The block of these rows."""
        block = self._fetch(rows)
        dtype = np.float32 if block.dtype == np.float32 else np.float64
        if sparse.issparse(block):
            block = block.tocsr()
            data = block.data.astype(dtype, copy=False)
            block = csr_view(data, block.indices, block.indptr, block.shape[1])
        if self.merge is not None:
            block = block @ self.merge
        if not sparse.issparse(block):
            return np.ascontiguousarray(block, dtype=dtype)
        if not block.has_canonical_format:
            block = block.copy()
            block.sum_duplicates()
        return block

    def take(self, rows: np.ndarray) -> Matrix:
        """The rows at these increasing positions. On disk, neighbours are read together."""
        if self.in_memory or self._lazy:
            return RowSource(self.stored[rows], self.merge).read(slice(0, len(rows)))
        runs = np.split(rows, np.flatnonzero(np.diff(rows) > 1) + 1)
        parts = [self.read(slice(int(run[0]), int(run[-1]) + 1)) for run in runs]
        return sparse.vstack(parts, format="csr") if self.sparse else np.vstack(parts)

    def _fetch(self, rows: slice) -> Any:
        stored = self.stored
        if self._lazy or not self.sparse:
            return stored[rows].compute() if self._lazy else stored[rows]
        data, indices, indptr = (
            getattr(stored, name) if self.in_memory else stored.group[name]
            for name in ("data", "indices", "indptr")
        )
        indptr = indptr[rows.start : rows.stop + 1]
        span = slice(int(indptr[0]), int(indptr[-1]))
        columns = indices[span]
        if columns.dtype not in (np.int32, np.int64):  # a file may hold any integer type
            columns = columns.astype(np.int64)
        return csr_view(data[span], columns, indptr - indptr[0], stored.shape[1])

    def __iter__(self) -> Iterator[tuple[slice, Matrix]]:
        return ((rows, self.read(rows)) for rows in self.slices())


class Block(NamedTuple):
    """The matrix ``values - left @ right``, which lets sparse values be centred implicitly."""

    values: Matrix
    left: np.ndarray
    right: np.ndarray

    @classmethod
    def plain(cls, values: Matrix) -> "Block":
        """Values with nothing to subtract."""
        return cls(values, np.zeros((values.shape[0], 0)), np.zeros((0, values.shape[1])))

    def to_dense(self) -> np.ndarray:
        """The block as an array, which may be a view of the input."""
        values = dense(self.values)
        return values - self.left @ self.right if self.left.shape[1] else values


@dataclass(frozen=True)
class BlockMatrix:
    """A matrix whose row blocks are made on demand: ``block(i)`` holds the rows ``slices[i]``."""

    shape: tuple[int, int]
    slices: Sequence[slice]
    block: Callable[[int], Block]
    sparse: bool
    in_memory: bool

    @classmethod
    def of(cls, values: Any) -> "BlockMatrix":
        """Any matrix that :class:`RowSource` reads, unchanged."""
        source = values if isinstance(values, RowSource) else RowSource(values)
        slices = source.slices()
        return cls(
            source.shape,
            slices,
            lambda i: Block.plain(source.read(slices[i])),
            source.sparse,
            source.in_memory,
        )

    def __iter__(self) -> Iterator[tuple[slice, Block]]:
        return ((rows, self.block(i)) for i, rows in enumerate(self.slices))

    def to_dense(
        self, dtype: DTypeLike = np.float64, columns: np.ndarray | None = None
    ) -> np.ndarray:
        """A new array of the matrix, or of the given columns."""
        width = self.shape[1] if columns is None else len(np.arange(self.shape[1])[columns])
        whole = np.empty((self.shape[0], width), dtype)
        for rows, (values, left, right) in self:
            if columns is not None:
                values, right = values[:, columns], right[:, columns]
            whole[rows] = Block(values, left, right).to_dense()
        return whole
