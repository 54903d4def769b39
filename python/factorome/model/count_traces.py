"""Counts that were divided by their samples' depths still climb in equal steps.

That tells such amounts from their logs exactly, even where the two look alike.
"""

import math

import numpy as np

_MOST_STEPS = 200  # higher values have too few digits to show a step
_SLACK = 0.02  # of a step; so a level fits by chance once in 25 times
_LEAST_FITS = 20  # a few numbers prove little, since they may have been made up


def are_scaled_counts(levels: np.ndarray) -> bool:
    """Whether these :func:`lowest_levels` are of counts, times a factor for each sample.

    Rounded numbers climb in equal steps too, but in the same few steps in every sample.
    """
    steps = _even_steps(levels)
    distinct = 1 + np.count_nonzero(np.diff(np.sort(np.log(steps))) > 1e-6)
    return bool(distinct > max(1, 0.9 * len(steps)))


def are_logs_of_counts(levels: np.ndarray) -> bool:
    """Whether these :func:`lowest_levels` are of ``log(1 + counts * factor)``, in a usual base."""
    if len(_even_steps(levels)):  # values so small that undoing a log would change nothing
        return False
    return any(len(_even_steps(np.expm1(levels * math.log(base)))) for base in (math.e, 2, 10))


def lowest_levels(samples: np.ndarray) -> np.ndarray:
    """A row for each sample: its lowest distinct values above 0, then NaN."""
    levels = np.full((len(samples), _MOST_STEPS), np.nan)
    for row, sample in zip(levels, samples, strict=True):
        own = np.unique(sample[(sample > 0) & (sample < np.inf)])[:_MOST_STEPS]
        row[: len(own)] = own
    return levels


def _even_steps(levels: np.ndarray) -> np.ndarray:
    """The steps of the samples that climb evenly, if most of those that can show it do."""
    gaps = np.diff(levels, axis=1, prepend=0)
    steps = gaps.min(axis=1, where=gaps > 0, initial=np.inf)
    multiples = levels / steps[:, None]
    low = multiples <= _MOST_STEPS
    checks = low.sum(axis=1) - 1  # one level set the step
    misses = (low & (np.abs(multiples - np.round(multiples)) > _SLACK)).any(axis=1)
    even = (checks > 0) & ~misses
    shown = 2 * even.sum() > (checks > 0).sum() and checks[even].sum() >= _LEAST_FITS
    return steps[even] if shown else steps[:0]
