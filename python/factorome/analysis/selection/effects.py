"""A gene's effect: its log2 fold change between a factor's high and low samples."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from factorome.model.factorization import Factorization
from factorome.preprocess.stored import stored_spread

_NATURAL_LOGS = ("Seurat normalised data",)
_RESIDUALS = ("sctransform residuals", "Seurat SCT residuals")


def score_gaps(scores: np.ndarray) -> np.ndarray:
    """For each column, the mean of the high samples less the mean of the low ones.

    High and low are the split that leaves the least variance within the two. For two groups of any
    sizes that is the groups themselves.
    """
    count = len(scores)
    if count < 2:
        return np.zeros(scores.shape[1])
    low = np.arange(1, count)[:, None]
    sums = np.cumsum(np.sort(scores - scores.mean(axis=0), axis=0), axis=0)[:-1]
    gaps = -sums * count / (low * (count - low))
    return np.take_along_axis(gaps, (-sums * gaps).argmax(axis=0)[None], axis=0)[0]


def log2_unit(record: Mapping[str, Any]) -> float:
    """How many log2 units one unit of the normalised values is; NaN if they are no logarithms.

    Values that were logged before they reached us are log2, unless their source says otherwise.
    """
    if record["normalize"]:
        return {"log": 1 / np.log(2), "vst": 1.0}.get(record["normalize"], np.nan)
    if record["linear"] or record["source"] in _RESIDUALS:
        return np.nan
    base = np.e if record["source"] in _NATURAL_LOGS else record.get("log_base") or 2
    return float(np.log2(base))


def log2_effects(
    fit: Factorization, factors: list[str], slopes: np.ndarray | None = None
) -> np.ndarray:
    """Genes x factors, from the ``slopes`` of the preprocessed values on the factors' scores.

    The slopes are the loadings by default. The effects are NaN where samples were standardised,
    since each sample then has a unit of its own.
    """
    slopes = fit.loadings[factors].to_numpy(float) if slopes is None else slopes
    record = fit.info.get("preprocess", {})
    if "preprocess" not in fit.support or record["scale"] == "samples":
        return np.full(slopes.shape, np.nan)
    spread = stored_spread(fit.support["preprocess"])
    units = log2_unit(record) * (1.0 if spread is None else spread[:, None])
    return np.asarray(slopes * units * score_gaps(fit.fitted_scores[factors].to_numpy(float)))
