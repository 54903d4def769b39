"""The one judgement of what kind of numbers a table holds.

It rests on the bulk of the values in a few dozen samples, so it costs the same for any size of
data, and no single cell can turn it.
"""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np
import pandas as pd

from factorome.model.count_traces import are_logs_of_counts, are_scaled_counts, lowest_levels
from factorome.model.errors import InputError, name_some
from factorome.numerics.matrix.blocks import Matrix, RowSource, dense
from factorome.numerics.matrix.moments import (
    LARGEST_LOG,
    Profile,
    evenly_spaced,
    profile,
    typical_rows,
)

_RUNS, _RUN_LENGTH = 12, 4  # samples are read in runs, which is quicker on disk
_MOST_VALUES = 40_000
_FEWEST_SAMPLES = 3  # from which a gene's spread can be told
_FEWEST_GENES = 20
_STILL_LINEAR = 0.5  # log1p changes smaller values by under a fifth


class Scale(StrEnum):
    """What the values are."""

    LINEAR = "linear"  # counts, TPM, intensities, shares of a total: spread grows with the mean
    ADDITIVE = "additive"  # logs, z-scores, residuals
    PROPORTION = "proportion"  # each value has a ceiling of its own, as methylation does


@dataclass(frozen=True)
class _Values:
    """The finite, non-zero values of some genes in some samples."""

    values: np.ndarray
    genes: np.ndarray
    first: np.ndarray  # the first few samples, whole
    samples: int

    @classmethod
    def of(cls, block: Matrix) -> "_Values":
        first = dense(block[: max(_RUN_LENGTH, _MOST_VALUES // max(block.shape[1], 1))])
        if isinstance(block, np.ndarray):
            step = 1 + np.count_nonzero(first) * len(block) // len(first) // _MOST_VALUES
            thinned = block[:, ::step]
            values, genes = thinned.ravel(), np.tile(np.arange(thinned.shape[1]), len(block))
        else:
            step = 1 + block.nnz // _MOST_VALUES
            chosen = block.indices % step == 0
            values, genes = block.data[chosen], block.indices[chosen] // step
        usable = np.isfinite(values) & (values != 0)
        return cls(values[usable].astype(float), genes[usable], first, block.shape[0])

    def gene_moments(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The mean, SD and number of values of each gene that has enough, in order of mean."""
        count = np.bincount(self.genes)
        mean = np.bincount(self.genes, self.values) / np.maximum(count, 1)
        squares = np.bincount(self.genes, (self.values - mean[self.genes]) ** 2)
        order = np.flatnonzero(count >= _FEWEST_SAMPLES)
        order = order[np.argsort(mean[order], kind="stable")]
        return mean[order], np.sqrt(squares[order] / (count[order] - 1)), count[order]


def judge_scale(source: RowSource) -> Scale:
    """The kind of values that a samples-by-genes matrix holds."""
    return _judge(source.take(_spread_rows(source.shape[0])))


def is_linear(source: RowSource) -> bool:
    """Whether the values are amounts, which may be summed and need a log."""
    return judge_scale(source) is Scale.LINEAR


def _spread_rows(samples: int) -> np.ndarray:
    starts = evenly_spaced(np.arange(0, samples, _RUN_LENGTH), _RUNS)
    rows = (starts[:, None] + np.arange(_RUN_LENGTH)).ravel()
    return rows[rows < samples]


def _judge(block: Matrix) -> Scale:
    seen = _Values.of(block)
    values = seen.values
    if not len(values):
        return Scale.ADDITIVE
    low, middle, high, top = np.quantile(values, [0.01, 0.5, 0.99, 0.999], method="inverted_cdf")
    if middle <= 0 or low < -high / 4:  # amounts go below zero only by the noise of a background
        return Scale.ADDITIVE
    whole = bool(np.mean(values == np.floor(values)) > 0.99)
    if shown := _shown_exactly(seen.first, top, whole):
        return shown
    if low > 0 and _reaches_ceiling(values, high, top, whole):
        return Scale.PROPORTION
    if high > 2 * LARGEST_LOG:
        return Scale.LINEAR
    means, spreads, counts = seen.gene_moments()
    long_tail = top > 2.1 * high or top > LARGEST_LOG  # a log cuts the tail short
    if len(means) < _FEWEST_GENES:  # too little to see how the spread follows the mean
        like_logs = high < 4 * middle and middle >= 3 and not long_tail
        linear = (whole and (len(values) < 100 or not like_logs)) or (
            long_tail and high > 5 * middle
        )
    elif whole and low > 0:
        linear = long_tail or not _steadier_than_counts(means, spreads, counts, seen.samples)
    elif high > 6 * middle and low > 0 and (top > 2.4 * high or high < _STILL_LINEAR):
        linear = True  # too long a tail for logs, or too small to have been bent by one
    else:
        # Noise in proportion to the amount gives 1, and counting alone 0.5; logs level off.
        growth = _growth_of_spread(means, spreads)
        linear = top > 4 * middle and growth > (0.3 if long_tail else 0.8)
    return Scale.LINEAR if linear else Scale.ADDITIVE


def _shown_exactly(samples: np.ndarray, top: float, whole: bool) -> Scale | None:
    """The scale, if the samples' totals or the steps between their values leave no doubt."""
    totals = samples.sum(axis=1, where=np.isfinite(samples), dtype=float)
    totals = totals[totals != 0]
    if len(totals) > 1 and any(np.allclose(totals, total, rtol=2e-3) for total in (1, 100)):
        return Scale.LINEAR
    if whole or top in (1, 100):  # these, and shares of a few reads, have equal steps anyway
        return None
    levels = lowest_levels(samples)
    if are_scaled_counts(levels):
        return Scale.LINEAR
    return Scale.ADDITIVE if top < LARGEST_LOG and are_logs_of_counts(levels) else None


def _reaches_ceiling(values: np.ndarray, high: float, top: float, whole: bool) -> bool:
    """Whether values crowd under 1 or 100 and stop there, where amounts would thin out."""
    if whole and top > 1:
        return top == 100 and np.mean(values == 100) > 0.02
    return any(ceiling / 2 < high and top <= ceiling for ceiling in (1, 100))


def _steadier_than_counts(
    means: np.ndarray, spreads: np.ndarray, counts: np.ndarray, samples: int
) -> bool:
    """Whether the highest genes vary far less than counting alone would make them.

    The figures are of the values that are not zero. A count's variance is at least its mean: with
    its zeros, and from a mean of 3 on also without them.
    """
    share = counts / samples
    with_zeros = (
        spreads**2 / means + (1 - share) * means,
        means * share,
        np.full(len(means), samples),
    )
    without = (spreads**2 / means, means, counts)
    for (ratios, levels, observed), least in ((with_zeros, 0), (without, 3)):
        order = np.argsort(-levels, kind="stable")
        enough = np.searchsorted(np.cumsum(observed[order] - 1), 200)
        highest = order[: max(int(enough), len(means) // 100, 5)]
        if np.median(levels[highest]) >= least and np.minimum(ratios[highest], 2).mean() < 0.6:
            return True
    return False


def _growth_of_spread(means: np.ndarray, spreads: np.ndarray) -> float:
    """The power of the mean that the SD follows, at its weakest in the upper half of the genes."""
    count = len(means)
    bands = [(0.1, 0.3), (0.5, 0.7), (0.85, 0.95), (min(0.99, 1 - 5 / count), 1)]
    parts = [slice(int(start * count), int(stop * count)) for start, stop in bands]
    mean, spread = (np.array([np.median(x[part]) for part in parts]) for x in (means, spreads))
    if mean[1] <= spread[1] / 2 or mean[3] < 3 * mean[0] or not spread[1:].all():
        return 0.0  # the genes are centred, or too alike to show a trend
    rise, run = np.diff(np.log(spread[1:])), np.diff(np.log(mean[1:]))
    wide = run > np.log(1.5)
    return float((rise[wide] / run[wide]).min() if wide.any() else rise.sum() / max(run.sum(), 0.4))


def refuse_mixed_scales(
    source: RowSource, names: pd.Index, remedy: str, seen: Profile | None = None
) -> None:
    """Refuse data in which some samples hold amounts and others logs.

    With a profile every sample is looked at, and otherwise a few dozen.
    """
    if seen is None:
        rows = _spread_rows(source.shape[0])
        source, names = RowSource(source.take(rows)), names[rows]
        seen = profile(source)
    logged = _logged_among_amounts(source, seen)
    if logged.any():
        amounts = ~logged & (seen.sample_detected > 0)
        raise InputError(
            f"The samples are on two scales: {name_some(names[amounts])} hold counts or other "
            f"amounts, and {name_some(names[logged])} hold logs or other normalised values. Give "
            f"all samples on one scale, or, if they are, pass {remedy}."
        )


def _logged_among_amounts(source: RowSource, seen: Profile) -> np.ndarray:
    """The samples that hold logs, if the others hold amounts; else none."""
    detected = seen.sample_detected
    filled = detected > 0
    whole = seen.sample_fractions <= 0.01 * detected
    # Shallow counts are small too, but they are whole numbers, mostly 1.
    small = (seen.sample_large <= 1 + 0.001 * detected) & ~(
        whole & (seen.sample_total < 3 * detected)
    )
    for logged in (filled & ~whole & small, filled & small):
        amounts = filled & ~logged
        if not logged.any() or not amounts.any():
            continue
        large, found = (
            [np.median(figure[part]) for part in (logged, amounts)]
            for figure in (seen.sample_large / np.maximum(detected, 1), detected)
        )
        only_others_whole = whole[amounts].all() and not whole[logged].any() and found[1] >= 50
        apart = large[1] > 0.001 + 10 * large[0] or only_others_whole
        if not apart or found[0] < found[1] / 2:  # a failed library is small, and detects little
            continue
        scales = [
            _judge(source.take(typical_rows(seen, part, _RUNS * _RUN_LENGTH)))
            for part in (logged, amounts)
        ]
        if scales[0] is not Scale.LINEAR and scales[1] is Scale.LINEAR:
            return logged
    return np.zeros(len(filled), bool)
