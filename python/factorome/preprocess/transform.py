"""Fitted preprocessing: what is done to each block of samples, and how it is stored."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from factorome.numerics.matrix.blocks import (
    Block,
    BlockMatrix,
    Matrix,
    RowSource,
    dense,
    scale_rows,
    with_data,
)
from factorome.numerics.matrix.moments import sample_moments
from factorome.preprocess.normalize import Normalizer
from factorome.preprocess.shifts import Shifts
from factorome.preprocess.stored import stored_rows, stored_spread


class Rows(NamedTuple):
    """A block of samples as read."""

    values: Matrix
    groups: np.ndarray
    design: np.ndarray
    sizes: np.ndarray | None

    def normalised(self, normalizer: Normalizer, columns: np.ndarray) -> Block:
        """These genes after the first step."""
        return normalizer.apply(self.values, self.groups, columns, self.sizes)


@dataclass(frozen=True)
class Samples:
    """The samples to transform, with what the transform must know of each."""

    source: RowSource
    kept: np.ndarray
    groups: np.ndarray
    design: sparse.csr_array
    as_dense: bool
    columns: np.ndarray | None = None  # the source's genes that the transform knows
    sizes: np.ndarray | None = None  # size factors that came with the data
    floored: bool = False  # whether negative values are taken as 0

    def slices(self) -> list[slice]:
        """Row ranges of the source that hold a kept sample."""
        slices = self.source.slices(as_dense=self.as_dense)
        return [rows for rows in slices if self.kept[rows].any()]

    def read(self, rows: slice) -> Rows:
        """The kept samples in this range."""
        values, kept = self.source.read(rows), self.kept[rows]
        if self.columns is not None:
            values = values[:, self.columns]
        if not kept.all():
            values = values[kept]
        if self.as_dense:
            values = dense(values)
        if self.floored:
            values = (
                np.maximum(values, 0)
                if isinstance(values, np.ndarray)
                else with_data(values, np.maximum(values.data, 0))
            )
        sizes = None if self.sizes is None else self.sizes[rows][kept]
        return Rows(values, self.groups[rows][kept], self.design[rows].toarray()[kept], sizes)

    def estimated_sizes(self, normalizer: Normalizer) -> np.ndarray:
        """Every sample's size factor as its counts show it; 1 for those that are not kept."""
        sizes = np.ones(len(self.kept))
        blocks = map(self.read, self.slices())
        sizes[self.kept] = np.concatenate(
            [normalizer.size_factors(rows.values, rows.groups) for rows in blocks]
        )
        return sizes


@dataclass(frozen=True)
class Transform:
    """``(normalised - design @ effects) / spread`` on ``columns``, then sample standardisation."""

    normalizer: Normalizer
    columns: np.ndarray
    effects: np.ndarray | None  # terms x columns
    spread: np.ndarray | None
    scale_samples: bool

    def matrix(self, samples: Samples) -> BlockMatrix:
        """The transformed samples. Nothing is computed until a block is asked for."""
        slices = samples.slices()
        ends = np.cumsum([0, *(samples.kept[rows].sum() for rows in slices)]).tolist()
        # A few numbers for each sample cost a sweep of its values, so later passes reuse them.
        sizes: dict[int, np.ndarray] = {}
        moments: dict[int, tuple[np.ndarray, np.ndarray]] = {}

        def block(i: int) -> Block:
            rows = samples.read(slices[i])
            if self.normalizer.method and rows.sizes is None:
                if i not in sizes:
                    sizes[i] = self.normalizer.size_factors(rows.values, rows.groups)
                rows = rows._replace(sizes=sizes[i])
            found = self._block(rows)
            if not self.scale_samples:
                return found
            if i not in moments:
                moments[i] = sample_moments(found)
            return rescaled_samples(found, *moments[i])

        return BlockMatrix(
            (ends[-1], len(self.columns)),
            [slice(start, stop) for start, stop in pairwise(ends)],
            block,
            samples.source.sparse and not samples.as_dense,
            samples.source.in_memory,
        )

    def matrices(self, samples: Samples) -> tuple[BlockMatrix, BlockMatrix]:
        """:meth:`matrix`, and the same without standardising, which leaves values their unit."""
        matrix = self.matrix(samples)
        if self.spread is None and not self.scale_samples:
            return matrix, matrix
        return matrix, replace(self, spread=None, scale_samples=False).matrix(samples)

    def _block(self, rows: Rows) -> Block:
        block = values, left, right = rows.normalised(self.normalizer, self.columns)
        if self.effects is not None and left.shape[1]:
            block = Block(values, np.hstack([left, rows.design]), np.vstack([right, self.effects]))
        elif self.effects is not None:
            block = Block(values, rows.design, self.effects)
        if isinstance(values, np.ndarray):
            values = block.to_dense()
            block = Block.plain(values if self.spread is None else values / self.spread)
        elif self.spread is not None:
            values = with_data(values, values.data / self.spread[values.indices])
            block = Block(values, block.left, block.right / self.spread)
        return block

    def to_frame(self, genes: pd.Index, extra: Mapping[str, np.ndarray]) -> pd.DataFrame:
        """The per-gene state, over all the genes that size factors use, with further columns."""
        used = np.zeros(len(genes), bool)
        used[self.columns] = True
        state: dict[str, np.ndarray] = {"used": used, **extra}
        state |= {f"mean_{i}": row for i, row in enumerate(self.normalizer.means)}
        state |= {f"log_mean_{i}": row for i, row in enumerate(self.normalizer.log_means)}
        if self.normalizer.counted is not None:
            state |= {f"counted_{i}": row for i, row in enumerate(self.normalizer.counted)}
        if self.normalizer.shifts is not None:
            state |= self.normalizer.shifts.to_columns()
        if self.normalizer.fills is not None:
            state["fill"] = self.normalizer.fills
        for name, rows in (("effect", self.effects), ("spread", self.spread)):
            for i, row in enumerate(() if rows is None else np.atleast_2d(rows)):
                state[f"{name}_{i}"] = np.zeros(len(genes))
                state[f"{name}_{i}"][used] = row
        return pd.DataFrame(state, index=genes)

    @classmethod
    def from_frame(cls, record: Mapping[str, Any], state: pd.DataFrame) -> "Transform":
        """Rebuild the transform for the genes in the rows of ``state``."""
        columns = np.flatnonzero(state["used"])
        effects = stored_rows(state, "effect")[:, columns]
        a, b = record["dispersion_trend"]
        counted = stored_rows(state, "counted") > 0
        normalizer = Normalizer(
            record["normalize"],
            stored_rows(state, "mean"),
            stored_rows(state, "log_mean"),
            (a, b),
            record["limit"],
            counted if len(counted) and counted.any(axis=1).all() else None,
            Shifts.from_frame(state, record.get("least_shift", 0.0)),
            state["fill"].to_numpy(float) if "fill" in state else None,
        )
        return cls(
            normalizer,
            columns,
            effects if len(effects) else None,
            stored_spread(state),
            record["scale"] == "samples",
        )


def rescaled_samples(block: Block, mean: np.ndarray, spread: np.ndarray) -> Block:
    """Each sample less its ``mean``, over its ``spread``."""
    factors = 1 / np.where(spread > 0, spread, 1.0)
    if isinstance(block.values, np.ndarray):
        centred = block.to_dense() - mean[:, None]
        centred *= factors[:, None]
        return Block.plain(centred)
    return Block(
        scale_rows(block.values, factors),
        np.column_stack([block.left, mean]) * factors[:, None],
        np.vstack([block.right, np.ones(block.values.shape[1])]),
    )
