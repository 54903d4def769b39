"""What the zeros among log values mean."""

import math

import numpy as np
from scipy import special

from factorome.numerics.matrix.blocks import Matrix, dense
from factorome.numerics.matrix.moments import evenly_spaced

_SAMPLES_SEEN, _GENES_SEEN = 8, 500
_BANDS = 20


def normalised_for_depth(block: Matrix) -> bool:
    """Whether these are logs of sparse counts that were divided by size factors.

    A count of 1 then has another value in each sample.
    """
    values = dense(block[:: max(block.shape[0] // _SAMPLES_SEEN, 1)])
    if np.count_nonzero(values) > values.size / 2:
        return False
    ones = _value_of_one_count(values)
    return ones is not None and bool(np.ptp(ones) > 1e-3 * ones.max())


def _value_of_one_count(values: np.ndarray) -> np.ndarray | None:
    """Each sample's least positive value, if many genes share it, as they do in counts."""
    least = np.min(values, axis=1, where=values > 0, initial=np.inf)
    ties = np.count_nonzero(values == least[:, None], axis=1) - 1
    shared = np.median(ties / np.maximum(np.count_nonzero(values > 0, axis=1), 1))
    return least[np.isfinite(least)] if shared > 0.05 else None


def detection_limit(values: np.ndarray) -> float | None:
    """The lowest level that is measured, if 0 means "not detected" and not a low value.

    It does if the typical zero lies far below the measured values of its own gene.
    """
    zeros = np.count_nonzero(values == 0, axis=0)
    if not zeros.any():
        return None
    columns = evenly_spaced(np.flatnonzero(zeros), _GENES_SEEN)
    measured = np.ma.masked_equal(np.nan_to_num(values[:, columns]), 0)
    enough = measured.count(axis=0) > 0
    if not enough.any():
        return None
    level = np.median(np.repeat(measured.mean(axis=0).data[enough], zeros[columns][enough]))
    if level < 3:
        return None
    some = values[:: max(len(values) // _SAMPLES_SEEN, 1)]
    spread = np.ma.median(measured.std(axis=0, ddof=1))
    if level < 4 * np.ma.filled(spread, 0) or _value_of_one_count(some) is not None:
        return None
    found = some[(some != 0) & ~np.isnan(some)]
    return None if _logs_of_counts(found) else float(np.quantile(found, 0.002))


def _logs_of_counts(values: np.ndarray) -> bool:
    """Whether these are ``log(counts + 1)``, in which a zero was counted."""
    lowest = evenly_spaced(np.unique(values[values < 9]), 50)
    if (lowest == np.round(lowest)).all():
        return False
    return any(
        np.abs(base**lowest - np.round(base**lowest)).mean() < 0.05 for base in (2, math.e, 10)
    )


def fills_for_undetected(values: np.ndarray, zero: np.ndarray, limit: float) -> np.ndarray:
    """What stands in for each gene's zeros, given its other values (NaN where ``zero``).

    Most zeros say only how much was loaded, and get the gene's mean, which adds to no pattern. A
    gene that is absent more often than genes of its level can explain has been switched off, and
    gets the detection ``limit``. Any other gene that is mostly absent gets NaN: it is of no use.
    """
    counts, zeros = np.count_nonzero(~np.isnan(values), axis=0), zero.sum(axis=0)
    levels = np.nansum(values, axis=0, dtype=float) / np.maximum(counts, 1)
    genes = np.flatnonzero(counts)
    usual = np.ones(len(levels))
    bands = int(np.clip(len(genes) // 40, 1, _BANDS))
    for band in np.array_split(genes[np.argsort(levels[genes])], bands):
        usual[band] = min(np.median(zeros[band]) + 0.5, zeros[band].mean()) / len(values)
    chance = special.bdtrc(zeros - 1, zeros + counts, usual)
    # Near the limit, a low level is reason enough.
    switched_off = (chance < 0.05 / len(genes)) & (levels > limit + 1)
    return np.select([switched_off, zeros > counts], [limit, np.nan], levels)
