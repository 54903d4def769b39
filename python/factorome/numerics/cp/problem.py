"""The data, the constraints and the model of a sparse CP problem, as plain arrays."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

Array = np.ndarray


@dataclass(frozen=True)
class Rules:
    """The L1 penalty and the sign constraint of the genes, then of each mode."""

    penalties: Array
    nonnegative: Array
    shrink: float = 0.0  # a penalty on the Euclidean norm of each component's genes

    def with_gene_penalty(self, penalty: float) -> "Rules":
        """The same rules with another penalty on the genes."""
        return replace(self, penalties=np.array([penalty, *self.penalties[1:]]))

    def unpenalised(self) -> "Rules":
        """The sign constraints alone."""
        return Rules(np.zeros_like(self.penalties), self.nonnegative)

    def penalty(self, problem: "Problem", model: "CPModel") -> float:
        """The L1 terms of the loss."""
        sizes = [np.abs(part).sum() for part in (model.genes, *problem.split(model.modes))]
        return float(self.penalties @ sizes)

    @property
    def free_genes(self) -> bool:
        """Whether the loss is unchanged when the genes are rotated."""
        return not (self.penalties[0] or self.nonnegative[0])


@dataclass(frozen=True)
class CPModel:
    """Components in rows: ``genes`` is R x G, and ``modes`` is R x the levels of all modes."""

    genes: Array
    modes: Array
    loss: float = np.inf
    iterations: int = 0
    converged: bool = False

    @classmethod
    def without_genes(cls, modes: Array) -> "CPModel":
        """A start: the first step of a descent finds the genes."""
        return cls(np.zeros((len(modes), 0)), modes)

    @property
    def alive(self) -> Array:
        """Which components have any gene."""
        return np.asarray(self.genes.any(axis=1))

    def take(self, components: Array) -> "CPModel":
        """These components, in this order."""
        return replace(self, genes=self.genes[components], modes=self.modes[components])


def orthonormal_rows(columns: Array) -> Array:
    """An orthonormal basis, in rows, of the span of the columns."""
    if not columns.size:
        return np.zeros((0, len(columns)))
    left, sizes, _ = np.linalg.svd(columns, full_matrices=False)
    return np.ascontiguousarray(left[:, sizes > 1e-9 * sizes[0]].T)


@dataclass(frozen=True)
class Problem:
    """Samples x genes ``values`` (NaN is missing), and where each sample lies in the tensor.

    Mode m owns the levels ``ends[m]:ends[m + 1]``, and ``codes[m]`` holds each sample's. The rows
    of ``basis`` span what preprocessing took out of every gene, such as its mean.
    """

    values: Array
    codes: Array
    ends: Array
    basis: Array

    @classmethod
    def of(cls, values: Array, codes: Array, shape: tuple[int, ...], offsets: Array) -> "Problem":
        """From samples x modes codes that start at 0, and a samples x terms matrix of offsets."""
        ends = np.cumsum([0, *shape])
        return cls(
            values, np.ascontiguousarray((codes + ends[:-1]).T), ends, orthonormal_rows(offsets)
        )

    @cached_property
    def _squares(self) -> float:
        """NaN if a value is missing."""
        return float(np.einsum("ij,ij->i", self.values, self.values).sum(dtype=float))

    @property
    def gaps(self) -> bool:
        """Whether any value is missing."""
        return bool(np.isnan(self._squares))

    @cached_property
    def squares(self) -> float:
        """The sum of squares of the observed values."""
        return float(np.nansum(np.square(self.values), dtype=float)) if self.gaps else self._squares

    def filled(self) -> Array:
        """The values with 0 for NaN: for offsets and the noise level, never for the loss."""
        return np.where(np.isnan(self.values), 0, self.values) if self.gaps else self.values

    def with_genes(self, columns: slice) -> "Problem":
        """These genes alone."""
        return replace(self, values=self.values[:, columns])

    def subset(self, rows: Array) -> "Problem":
        """These samples alone, centred afresh if the whole was centred."""
        basis = orthonormal_rows(self.basis[:, rows].T)
        part = Problem(
            self.values[rows], np.ascontiguousarray(self.codes[:, rows]), self.ends, basis
        )
        if not len(basis):
            return part
        along = basis.astype(self.values.dtype)
        return replace(part, values=part.values - along.T @ (along @ part.filled()))

    def products(self, modes: Array) -> Array:
        """Components x samples: the product of each sample's values in the modes."""
        return modes[:, self.codes].prod(axis=1)

    def scores(self, modes: Array) -> Array:
        """The products, less the offsets that the data no longer hold."""
        products = self.products(modes)
        return products - (products @ self.basis.T) @ self.basis

    def split(self, modes: Array) -> list[Array]:
        """The components x levels matrix of each mode."""
        return np.split(modes, self.ends[1:-1], axis=1)

    def predicted(self, model: CPModel) -> Array:
        """Samples x genes: the model's values, in the precision of the data."""
        kind = self.values.dtype
        return self.scores(model.modes).T.astype(kind) @ np.ascontiguousarray(model.genes, kind)
