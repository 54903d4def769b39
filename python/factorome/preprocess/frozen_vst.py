"""Give new counts the VST that DESeq2 gave a fit's data, so that their batch does not matter.

R sends points on the transform's curve with the values. The fit keeps the curve in its record, and
in its state each gene's log geometric mean count, against which a new sample's depth is measured.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from factorome.model.expression import Expression
from factorome.numerics.matrix.blocks import BlockMatrix, RowSource
from factorome.numerics.stats import counts as count_math
from factorome.preprocess import given_sizes

LOG_MEAN, ZERO, LOG_LENGTH = "vst_log_mean", "vst_zero", "factorome_log_length"


@dataclass(frozen=True)
class Curve:
    """A rising function from normalised counts to values, known at some points."""

    count: np.ndarray
    value: np.ndarray

    @classmethod
    def through(cls, points: Any) -> "Curve":
        """The curve through a table of ``count`` and ``value``."""
        return cls(*(np.array(points[name], float, ndmin=1) for name in ("count", "value")))

    @property
    def zero(self) -> float | None:
        """The value at 0, if the trend is parametric: that is then the curve's one parameter."""
        root = 2 ** (self.value / 2)
        powers = root * (root - np.sqrt(self.count))
        return float(np.log2(powers[0])) if np.ptp(powers) < 1e-5 * powers[0] else None

    def __call__(self, counts: np.ndarray) -> np.ndarray:
        if (zero := self.zero) is not None:
            return count_math.stabilise_variance(counts, 2**-zero / 4, 0.0) + zero
        return _interpolate(_position(counts), _position(self.count), self.value)

    def inverse(self, values: np.ndarray) -> np.ndarray:
        """The normalised counts that have these values."""
        if (zero := self.zero) is not None:
            roots = 2 ** (zero / 2 + 1) * np.sinh((values - zero) * np.log(2) / 2)
        else:
            roots = np.sinh(_interpolate(values, self.value, _position(self.count)))
        return np.where(roots > 1e-4, roots**2, 0.0)  # a zero stays one, despite rounding


def _position(counts: np.ndarray) -> np.ndarray:
    """A scale on which any VST is nearly straight: a root at first, and then a log."""
    return np.asarray(np.arcsinh(np.sqrt(counts)))


def _interpolate(at: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """A cubic that keeps rising, continued beyond its ends in straight lines."""
    from scipy.interpolate import PchipInterpolator

    rising = np.r_[True, x[1:] > np.maximum.accumulate(x)[:-1]]
    x, y = x[rising], y[rising]
    slopes = np.diff(y) / np.diff(x)
    inside = np.clip(at, x[0], x[-1])
    beyond = (at - inside) * np.where(at < x[0], slopes[0], slopes[-1])
    return np.asarray(PchipInterpolator(x, y)(inside) + beyond)


@dataclass(frozen=True)
class Frozen:
    """What a fit keeps of its data's VST: in its record, its state and its sample table."""

    points: dict[str, list[float]]
    state: pd.DataFrame
    samples: pd.DataFrame


def freeze(expression: Expression) -> Frozen | None:
    """What :func:`stabilised` will need, if the values are a VST whose curve is known."""
    counts = _counts_behind(expression)
    if counts is None:
        return None
    seen = counts > 0
    # DESeq2's reference is the genes with no zero. Failing those, "poscounts" skips the zeros.
    anchors = seen.all(axis=0) if seen.all(axis=0).any() else seen.any(axis=0)
    log_means = np.where(anchors, np.log(np.where(seen, counts, 1.0)).mean(axis=0), np.nan)
    state = expression.genes.filter([LOG_LENGTH]).assign(**{LOG_MEAN: log_means})
    _, samples = given_sizes.at_fit(expression.samples, _depths(counts, log_means))
    return Frozen(pd.DataFrame(expression.vst).to_dict("list"), state, samples)


def stabilised(
    expression: Expression, record: Mapping[str, Any], state: pd.DataFrame, fitted: pd.DataFrame
) -> Expression:
    """The data under the fit's VST, if they are counts or have a VST of their own."""
    counts = _counts(expression)
    if counts is None:
        return expression
    reference = state.reindex(expression.genes.index)
    counts = counts * _length_ratios(reference, expression.genes)
    depths = _depths(counts, reference[LOG_MEAN].to_numpy(float))
    if ZERO in state:
        curve, fitted = _from_first_format(state, fitted, expression.samples, depths)
    else:
        curve = Curve.through(record["vst"])
    sizes = given_sizes.at_replay(expression.samples, depths, fitted) * given_sizes.unit(fitted)
    values = curve(counts / sizes[:, None])
    values[~counts.any(axis=1)] = 0  # an empty sample stays empty
    return replace(expression, values=RowSource(values), normalized="DESeq2 VST", vst=None)


def _from_first_format(
    state: pd.DataFrame, fitted: pd.DataFrame, samples: pd.DataFrame, depths: np.ndarray
) -> tuple[Curve, pd.DataFrame]:
    """Such a fit kept no depths, so its samples are known by their names and size factors."""
    sizes = samples.reindex(columns=[given_sizes.GIVEN])
    before = fitted.reindex(index=samples.index, columns=["sizeFactor"])
    same = sizes.to_numpy(float)[:, 0] == before.to_numpy(float)[:, 0]
    curve = Curve(np.zeros(1), state[ZERO].to_numpy(float)[:1])
    return curve, sizes.assign(**{given_sizes.ESTIMATED: depths})[same]


def _counts(expression: Expression) -> np.ndarray | None:
    if expression.normalized:
        return _counts_behind(expression)
    values = _dense(expression)
    # A sample or two are too few to tell counts by their spread.
    whole = (values >= 0).all() and (values == values.round()).all()
    return values if whole or expression.linear else None


def _counts_behind(expression: Expression) -> np.ndarray | None:
    """The counts of a VST, less any gene-wise part of their factors."""
    if expression.vst is None or given_sizes.GIVEN not in expression.samples:
        return None
    curve, values = Curve.through(expression.vst), _dense(expression)
    if not values.min() >= curve(np.zeros(1))[0] - 1e-4:
        return None  # changed since, as by centring: no count has such a value
    sizes = expression.samples[given_sizes.GIVEN].to_numpy(float)
    return np.asarray(curve.inverse(values) * sizes[:, None])


def _length_ratios(reference: pd.DataFrame, genes: pd.DataFrame) -> np.ndarray | float:
    """DESeq2 corrects counts to each gene's mean transcript length in their own object."""
    if LOG_LENGTH not in reference or LOG_LENGTH not in genes:
        return 1.0
    logs = reference[LOG_LENGTH] - genes[LOG_LENGTH]
    return np.asarray(np.exp((logs - logs.mean()).fillna(0.0).to_numpy(float)))


def _depths(counts: np.ndarray, log_means: np.ndarray) -> np.ndarray:
    # R's NA is a signalling NaN, which NumPy would warn of.
    log_means = np.where(np.isnan(log_means), np.nan, log_means)
    return count_math.size_factors(counts, np.nan_to_num(np.exp(log_means)), log_means)


def _dense(expression: Expression) -> np.ndarray:
    return BlockMatrix.of(expression.values).to_dense()
