"""Whether groups of samples differ as cell types or species do, and not by a programme."""

import numpy as np
from scipy import sparse

_MARKER_MARGIN = 3  # in SDs of single samples, over every other level
_FEWEST_MARKERS, _MARKER_SHARE = 5, 1e-3


def _means(values: np.ndarray, codes: np.ndarray) -> np.ndarray:
    weights = 1 / np.bincount(codes)[codes]
    return sparse.csr_array((weights, (codes, np.arange(len(codes))))) @ values


def _variance_within(values: np.ndarray, codes: np.ndarray, means: np.ndarray) -> np.ndarray:
    return np.square(values - means[codes]).sum(axis=0) / max(len(values) - len(means), 1)


def levels_with_markers(values: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Which levels have several genes that are far higher there than in any other level."""
    means = _means(values, codes)
    variance = _variance_within(values, codes, means)
    spread = np.sqrt(np.maximum(variance, np.median(variance)))  # few samples understate some
    second, highest = np.sort(means, axis=0)[-2:]
    owners = means.argmax(axis=0)[highest - second > _MARKER_MARGIN * spread]
    least = max(_FEWEST_MARKERS, _MARKER_SHARE * values.shape[1])
    return np.bincount(owners, minlength=len(means)) >= least


def typical_share(values: np.ndarray, codes: np.ndarray, subjects: np.ndarray) -> float:
    """The share of the median gene's variance that lies between groups of whole subjects.

    What the subjects' own differences would give by chance is taken off.
    """
    by_subject = _means(values, subjects)
    groups = np.empty(len(by_subject), np.int64)
    groups[subjects] = codes
    within = _variance_within(by_subject, groups, _means(by_subject, groups))
    between = by_subject.var(axis=0, ddof=1) - within
    return float(np.median(between / np.maximum(values.var(axis=0, ddof=1), 1e-30)))
