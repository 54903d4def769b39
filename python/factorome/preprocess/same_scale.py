"""Refuse new samples whose values are on another scale than a fit's.

A fit of normalised values keeps a sketch of them: each gene's level and variance, and the range of
its samples' means and SDs over the genes. Biology barely moves those, and a change of units does.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from factorome.model.errors import InputError
from factorome.model.expression import Expression
from factorome.model.mentions import Setting
from factorome.model.value_scale import Scale
from factorome.numerics.matrix.blocks import RowSource, dense
from factorome.numerics.matrix.moments import Profile, evenly_spaced, typical_rows

_SAMPLES, _MOST_GENES, _FEWEST_GENES = 32, 1500, 20
_BASES = np.array([np.log(2), 1, np.log(10)])
_REMEDY = f"or pass {Setting('rescale', True)} to score them relative to their own cohort."


class _Look(NamedTuple):
    """How each sample compares with the sketch, over the genes that it has."""

    spread: np.ndarray  # its SD over the one expected
    offset: np.ndarray  # its mean less the one expected, in expected SDs
    correlation: np.ndarray  # with the genes' levels


def sketch(
    source: RowSource, seen: Profile, *, zero_is_missing: bool
) -> tuple[dict[str, np.ndarray], dict[str, list[float]]]:
    """Columns for the per-gene state, and the least, median and greatest of each figure."""
    columns = evenly_spaced(np.flatnonzero(seen.highest > seen.lowest), _MOST_GENES)
    if len(columns) < _FEWEST_GENES:
        return {}, {}
    values, known = _some_values(source, seen, columns, zero_is_missing)
    counts = np.maximum(known.sum(axis=0), 1)
    levels = values.sum(axis=0) / counts
    variances = np.square((values - levels) * known).sum(axis=0) / counts
    state = np.full((2, source.shape[1]), np.nan)
    state[:, columns] = np.where(known.any(axis=0), [levels, variances], np.nan)
    look = _look(values, known, levels, variances)
    ranges = {name: np.quantile(x, [0, 0.5, 1]).tolist() for name, x in look._asdict().items()}
    return {"level": state[0], "variance": state[1]}, ranges


def _some_values(
    source: RowSource, seen: Profile, columns: np.ndarray, zero_is_missing: bool
) -> tuple[np.ndarray, np.ndarray]:
    """A few samples' values, with 0 where they are missing, and where they are not."""
    block = source.take(typical_rows(seen, seen.sample_detected > 0, _SAMPLES))
    values = dense(block[:, columns]).astype(float)
    known = ~np.isnan(values) & ((values != 0) | (not zero_is_missing))
    return np.where(known, values, 0.0), known


def _look(
    values: np.ndarray, known: np.ndarray, levels: np.ndarray, variances: np.ndarray
) -> _Look:
    shares = known / np.maximum(known.sum(axis=1, keepdims=True), 1)
    mean, expected = (shares * values).sum(axis=1), shares @ levels
    deviations = shares * (values - mean[:, None])
    spread = np.sqrt(np.maximum((deviations * values).sum(axis=1), 1e-100))
    between = np.maximum(shares @ levels**2 - expected**2, 1e-100)
    usual = np.sqrt(between + shares @ variances)
    correlation = np.clip(deviations @ levels / (spread * np.sqrt(between)), -1, 1)
    return _Look(spread / usual, (mean - expected) / usual, correlation)


def check_same_scale(
    record: Mapping[str, Any], state: pd.DataFrame, expression: Expression, seen: Profile
) -> None:
    """Refuse the new values unless they are of the fit's kind, and in its units."""
    if record["linear"]:
        # The user may have asked for a log of values that did not look like counts.
        looked_linear = record.get("values", Scale.LINEAR) == Scale.LINEAR
        if expression.normalized or (looked_linear and not _may_be_amounts(expression, seen)):
            raise InputError(
                "The fit was made from counts, but the new values look already normalised. "
                f"Pass their counts, {_REMEDY}"
            )
        return
    positions = expression.genes.index.get_indexer(state.index)
    sketched = state.reindex(columns=["level", "variance"]).assign(at=positions).dropna()
    sketched = sketched[sketched["at"] >= 0]
    fault = None
    if len(sketched) >= _FEWEST_GENES:
        values, known = _some_values(
            expression.values, seen, sketched["at"].to_numpy(), "fill" in state
        )
        levels, variances = sketched["level"].to_numpy(), sketched["variance"].to_numpy()
        fault = _fault(
            record,
            _look(values, known, levels, variances),
            levels,
            variances,
            shifts_removed="shift_weight" in state,
        )
    doubtful = fault or len(sketched) < _FEWEST_GENES or (seen.whole and not record["whole"])
    if doubtful and expression.linear:
        raise InputError(
            "The fit was made from normalised values, but the new ones look like counts. "
            f"Normalise them as the fit's data were, {_REMEDY}"
        )
    if fault:
        raise InputError(
            f"The new values are not on the scale of the fit's: {fault}. Give them in the units of "
            f"the fit's data, {_REMEDY}"
        )


def _may_be_amounts(expression: Expression, seen: Profile) -> bool:
    """One or two samples cannot show how spread follows the mean, so their range must serve."""
    if expression.linear:
        return True
    few = len(expression.samples) < 3
    large = seen.sample_large.sum() > 0.002 * seen.sample_detected.sum()
    return bool(
        seen.lowest.min() >= 0 and (large or (few and (seen.whole or seen.highest.max() <= 1)))
    )


def _fault(
    record: Mapping[str, Any],
    look: _Look,
    levels: np.ndarray,
    variances: np.ndarray,
    *,
    shifts_removed: bool,
) -> str | None:
    """What sets the typical new sample apart from all of the fit's, in words."""
    spread, offset, correlation = (float(np.median(figure)) for figure in look)
    ranges = record["ranges"]
    least, usual, most = ranges["spread"]
    # Where the genes were centred, a sample's spread is its biology, and tells little of its units.
    levels_differ = levels.var() > variances.mean() / 2 or levels.mean() ** 2 > variances.mean()
    if (
        levels_differ
        and correlation < ranges["correlation"][0] / 3
        and ranges["correlation"][0] > 0.45
    ):
        return (
            f"they do not follow the genes' levels (a correlation of {correlation:.2f}, where the "
            f"fit's samples have {ranges['correlation'][1]:.2f}), as if genes were standardised"
        )
    wider, narrower = (1.25, 1.25) if levels_differ else (3.0, np.inf)
    beyond = spread < min(least / 1.1, usual / narrower) or spread > max(most * 1.1, usual * wider)
    total = np.sqrt(levels.var() + variances.mean())
    mean_ratio = 1 + offset * total / levels.mean() if levels.mean() else 1.0
    factors = np.divide.outer(_BASES, _BASES)[~np.eye(3, dtype=bool)]
    other_base = (
        (np.abs(np.array([[spread / usual], [mean_ratio]]) / factors - 1) < 0.07).all(axis=0).any()
    )
    if beyond or (levels_differ and other_base and len(look.spread) >= 3):
        return f"they spread {spread / usual:.2g} times as widely, like other logs or z-scores"
    margin = 3.0 if shifts_removed else 1.0
    if not ranges["offset"][0] - margin <= offset <= ranges["offset"][2] + margin:
        return (
            f"they lie {abs(offset * total):.2g} {'higher' if offset > 0 else 'lower'} on average"
        )
    return None
