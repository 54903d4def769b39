"""Decide which genes and samples can enter a fit, and refuse values that cannot."""

import numpy as np
import pandas as pd

from factorome.model.errors import InputError, name_some, warn
from factorome.model.expression import Expression, dropped_table
from factorome.numerics.matrix.blocks import dense
from factorome.numerics.matrix.moments import Profile

LEAST_TOTAL_COUNT = 10


def check_values(expression: Expression, seen: Profile, *, allow_missing: bool) -> None:
    """Refuse infinite values, and NaN in the genes asked for unless it is allowed."""
    infinite = np.flatnonzero((seen.lowest == -np.inf) | (seen.highest == np.inf))
    if len(infinite):
        gene = infinite[:1]
        column = np.concatenate([dense(block[:, gene])[:, 0] for _, block in expression.values])
        raise InputError(
            f"Gene {expression.genes.index[gene[0]]} is infinite in sample "
            f"{name_some(expression.samples.index[np.isinf(column)])} "
            f"({len(infinite):,} such genes). If this is the log of zero, pass the counts instead."
        )
    gaps = seen.missing.any(axis=0) & expression.mask
    if gaps.any() and not allow_missing:
        raise InputError(
            f"These genes have missing values (NaN): {name_some(expression.genes.index[gaps])}. "
            "Leave them out, or use sparse CP or HOSVD, which handle missing values."
        )


def screen_samples(expression: Expression, seen: Profile) -> tuple[np.ndarray, pd.DataFrame]:
    """The mask of samples that hold a value other than 0 or NaN, and a list of the rest."""
    kept = seen.sample_detected > 0
    if not kept.any():
        raise InputError("Every sample is empty: all values are zero or missing.")
    empty = expression.samples.index[~kept]
    if len(empty):
        warn(f"Left out empty samples (all zero or missing): {name_some(empty)}.")
    return kept, dropped_table("sample", empty, "empty")


def gene_faults(seen: Profile, *, counts: bool, unit: float = 1.0) -> np.ndarray:
    """Why each gene cannot be used, or ``""``.

    Counts must be detected in a tenth of the samples, which is held between 3 and 10 samples so
    that the markers of rare cell types survive. ``unit`` is the value of one count.
    """
    faults = np.full(len(seen.lowest), "", dtype=object)
    detected = seen.detected.sum(axis=0)
    if counts:
        samples = np.count_nonzero(seen.sample_detected)
        least = min(int(np.clip(np.ceil(samples / 10), 3, 10)), max(samples // 2, 1))
        faults[(detected < least) | (seen.total.sum(axis=0) < LEAST_TOTAL_COUNT * unit)] = (
            "barely detected"
        )
    faults[seen.lowest == seen.highest] = "constant"
    faults[detected == 0] = "not expressed"
    return faults
