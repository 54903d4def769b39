"""Split samples into random halves, keeping subjects whole and strata even.

A design is given by its ``codes``: modes x samples, each sample's level in each mode.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

Array = np.ndarray

FEWEST_LEVELS = 4  # to split a mode


class Half(NamedTuple):
    """One half of the samples. Its numbers can seed a fit."""

    split: int
    side: int
    rows: Array  # True for its samples


@dataclass(frozen=True)
class Halves:
    """Random splits. ``mode`` is the mode whose levels were split, if any was."""

    first: Array  # splits x samples: True in the first half
    mode: int | None = None

    @classmethod
    def of_units(cls, units: Array, strata: Array, count: int, seed: Sequence[int]) -> Self:
        """Keep the samples of each unit together, and split each stratum as evenly as it can be."""
        _, firsts, units = np.unique(units, return_index=True, return_inverse=True)
        strata, rng = strata[firsts], np.random.default_rng(seed)
        first = np.empty((count, len(strata)), bool)
        for row in first:
            order = np.lexsort((rng.random(len(strata)), rng.permutation(strata.max() + 1)[strata]))
            row[order] = np.arange(len(order)) % 2 == rng.integers(2)
        return cls(first[:, units])

    @classmethod
    def of_design(
        cls, codes: Array, mode: int | None, strata: Array, count: int, seed: Sequence[int]
    ) -> Self:
        """Split the levels of ``mode``; without one, each cell's replicates or the samples."""
        if mode is not None:
            return cls(cls.of_units(codes[mode], strata, count, seed).first, mode)
        if cell_sizes(codes).max() > 1:
            strata = _cell_codes(codes)
        return cls.of_units(np.arange(len(strata)), strata, count, seed)

    def distinct(self, most: int) -> Self:
        """The first so many splits that differ. A small design has no more than a few."""
        sides = np.packbits(self.first == self.first[:, :1], axis=1)  # short rows sort sooner
        _, firsts = np.unique(sides, axis=0, return_index=True)
        return replace(self, first=self.first[np.sort(firsts)[:most]])

    def __len__(self) -> int:
        return len(self.first)

    def __getitem__(self, split: int) -> tuple[Half, Half]:
        return Half(split, 0, self.first[split]), Half(split, 1, ~self.first[split])


def _cell_codes(codes: Array) -> Array:
    return np.unique(codes, axis=1, return_inverse=True)[1].ravel()


def cell_sizes(codes: Array) -> Array:
    """The number of samples in each filled cell of the design."""
    return np.bincount(_cell_codes(codes))


def split_mode(codes: Array) -> int | None:
    """The mode to split: the first that has enough levels.

    None where most cells hold replicates, which are split instead.
    """
    if np.mean(cell_sizes(codes) > 1) > 0.5:
        return None
    large = [m for m, levels in enumerate(codes) if len(np.unique(levels)) >= FEWEST_LEVELS]
    return next(iter(large), None)
