"""One-pass summaries of a samples-by-genes matrix."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from factorome.numerics.matrix.blocks import Block, RowSource
from factorome.numerics.matrix.products import add_transposed, block_times
from factorome.numerics.matrix.squares import add_gene_squares, stored_row_squares
from factorome.numerics.parallel.compiler import kernel

LARGEST_LOG = 50.0  # no instrument measures 2 ** 50
_CACHED_GENES = 1 << 14


@dataclass(frozen=True)
class Profile:
    """What the values look like. NaN is left out of every figure but ``missing``."""

    detected: np.ndarray  # groups x genes: non-zero values
    missing: np.ndarray  # groups x genes
    total: np.ndarray  # groups x genes
    lowest: np.ndarray  # genes
    highest: np.ndarray  # genes
    sample_detected: np.ndarray  # samples: non-zero values
    sample_fractions: np.ndarray  # samples: values that are not whole numbers
    sample_large: np.ndarray  # samples: values above LARGEST_LOG
    sample_total: np.ndarray  # samples

    @property
    def whole(self) -> bool:
        """Whether every value is a whole number."""
        return not self.sample_fractions.any()

    @property
    def detected_shares(self) -> np.ndarray:
        """Each gene's share of values that are not zero, in the samples that are not empty."""
        detected = self.detected.sum(axis=0)
        observed = np.count_nonzero(self.sample_detected) - self.missing.sum(axis=0)
        return np.asarray(detected / np.maximum(observed, np.maximum(detected, 1)))


@kernel
def _tally_dense(
    values: np.ndarray, groups: np.ndarray, tally: np.ndarray, ends: np.ndarray, seen: np.ndarray
) -> None:
    lowest, highest = ends[0], ends[1]
    for i in range(values.shape[0]):
        row = values[i]
        detected, missing, total = tally[0, groups[i]], tally[1, groups[i]], tally[2, groups[i]]
        count, fractions, large, amount = 0, 0, 0, 0.0
        for j in range(len(row)):
            x = row[j]
            known = x if x == x else 0.0
            detected[j] += known != 0
            missing[j] += x != x
            total[j] += known
            count += known != 0
            fractions += known != np.floor(known)
            large += known > LARGEST_LOG
            amount += known
        seen[i, 0], seen[i, 1], seen[i, 2], seen[i, 3] = count, fractions, large, amount
        if count:
            for j in range(len(row)):
                lowest[j] = row[j] if row[j] < lowest[j] else lowest[j]
                highest[j] = row[j] if row[j] > highest[j] else highest[j]


@kernel
def _tally_sparse(
    data: np.ndarray,
    indices: np.ndarray,
    indptr: np.ndarray,
    groups: np.ndarray,
    tally: np.ndarray,
    ends: np.ndarray,
    seen: np.ndarray,
) -> None:
    lowest, highest = ends[0], ends[1]
    cursors = indptr.copy()
    # A stretch of genes at a time, so that their tallies stay in the cache.
    for stop in range(_CACHED_GENES, len(lowest) + _CACHED_GENES, _CACHED_GENES):
        for i in range(len(indptr) - 1):
            p, end, group = np.uint64(cursors[i]), np.uint64(indptr[i + 1]), groups[i]
            count, fractions, large, amount = 0, 0, 0, 0.0
            while p < end and indices[p] < stop:
                x, j = data[p], np.uint64(indices[p])
                p += np.uint64(1)
                if x != x:
                    tally[1, group, j] += 1
                elif x != 0:
                    tally[0, group, j] += 1
                    tally[2, group, j] += x
                    lowest[j] = min(lowest[j], x)
                    highest[j] = max(highest[j], x)
                    count += 1
                    fractions += x != np.floor(x)
                    large += x > LARGEST_LOG
                    amount += x
            cursors[i] = p
            seen[i, 0] += count
            seen[i, 1] += fractions
            seen[i, 2] += large
            seen[i, 3] += amount


def profile(source: RowSource, groups: np.ndarray | None = None) -> Profile:
    """Summarise each gene, in each group of samples. Empty samples do not widen a gene's range."""
    samples, genes = source.shape
    groups = np.zeros(samples, np.int64) if groups is None else groups.astype(np.int64)
    tally = np.zeros((3, groups.max() + 1, genes))
    ends = np.repeat([[np.inf], [-np.inf]], genes, axis=1)
    seen = np.zeros((samples, 4))
    for rows, block in source:
        if isinstance(block, np.ndarray):
            _tally_dense(block, groups[rows], tally, ends, seen[rows])
        else:
            buffers = block.data, block.indices, block.indptr
            _tally_sparse(*buffers, groups[rows], tally, ends, seen[rows])
    has_zero = tally[:2].sum(axis=(0, 1)) < np.count_nonzero(seen[:, 0])
    ends[:, has_zero] = np.minimum(ends[0, has_zero], 0), np.maximum(ends[1, has_zero], 0)
    return Profile(tally[0], tally[1], tally[2], ends[0], ends[1], *seen.T)


def evenly_spaced(items: np.ndarray, most: int) -> np.ndarray:
    """All of the items, or ``most`` of them from the first to the last."""
    if len(items) <= most:
        return items
    return items[np.linspace(0, len(items) - 1, most).round().astype(int)]


def typical_rows(seen: Profile, among: np.ndarray, most: int) -> np.ndarray:
    """Positions of samples that span the range of totals, whatever order the samples are in."""
    rows = np.flatnonzero(among & (seen.sample_detected > 0))
    by_total = rows[np.argsort(seen.sample_total[rows].astype(np.float32), kind="stable")]
    return np.sort(evenly_spaced(by_total, most))


def regress_genes(
    blocks: Iterable[tuple[np.ndarray, Block]], *, has_missing: bool, protected: int = 0
) -> tuple[np.ndarray, np.ndarray]:
    """Regress each gene on the design, over ``(design rows, block)`` pairs, skipping NaN.

    Returns the coefficients (terms x genes) and the SD (divisor n - 1) of what they leave of each
    gene, which is exactly 0 where they explain it to within rounding. The design's last
    ``protected`` columns are fitted with the others, but left in the genes and not returned.
    """
    sums: list[np.ndarray] = []
    for design, block in blocks:
        dense_block = isinstance(block.values, np.ndarray)
        values, left, right = Block.plain(block.to_dense()) if dense_block else block
        if has_missing:
            observed = ~np.isnan(values)
            values = np.where(observed, values, 0.0)
            pairs = (design[:, :, None] * design[:, None, :]).reshape(len(design), -1)
            gram = (observed.T @ pairs).reshape(-1, design.shape[1], design.shape[1])
            count = observed.sum(axis=0)
        else:
            gram, count = design.T @ design, np.array(len(design))
        genes = values.shape[1]
        parts = [gram, count, np.zeros((genes, design.shape[1])), np.zeros(genes)]
        add_transposed(parts[2], Block(values, left, right), design)
        add_gene_squares(parts[3], Block(values, left, right))
        sums = [a + b for a, b in zip(sums, parts, strict=True)] if sums else parts
    gram, count, cross, squares = sums
    inverse = np.linalg.pinv(gram, rcond=1e-12, hermitian=True)
    effects = np.einsum("gab,gb->ga", inverse, cross) if has_missing else cross @ inverse
    residual = squares - np.einsum("ga,ga->g", effects, cross)
    if protected:
        effects, stay = effects[:, :-protected], effects[:, -protected:]
        own = gram[..., -protected:, -protected:]
        residual += np.einsum("...a,...ab,...b->...", stay, own, stay)
    residual[residual <= 1e-12 * squares] = 0.0
    return effects.T, np.sqrt(residual / np.maximum(count - 1, 1))


def sample_moments(block: Block) -> tuple[np.ndarray, np.ndarray]:
    """Each row's mean and SD (divisor n - 1), skipping NaN in dense rows."""
    values, left, right = block
    genes = values.shape[1]
    if isinstance(values, np.ndarray):
        values = block.to_dense()
        mean = values.mean(axis=1)
        if np.isnan(mean).any():
            masked = np.ma.masked_invalid(values)
            return masked.mean(axis=1).filled(0), masked.std(axis=1, ddof=1).filled(0)
        centred = values - mean[:, None]
        squares = np.einsum("ij,ij->i", centred, centred)
    else:
        mean = block_times(block, np.full((genes, 1), 1 / genes))[:, 0]
        squares = stored_row_squares(values, np.ones(genes)) - genes * mean**2
        if left.shape[1]:
            squares += (left * (left @ (right @ right.T) - 2 * (values @ right.T))).sum(axis=1)
    return mean, np.sqrt(np.maximum(squares, 0) / max(genes - 1, 1))
