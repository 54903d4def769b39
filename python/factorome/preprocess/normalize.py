"""Turn counts into values on an additive scale, against a stored reference."""

from dataclasses import dataclass, replace

import numpy as np

from factorome.numerics.matrix.blocks import (
    Matrix,
    RowSource,
    dense,
    scale_rows,
    take_columns,
    with_data,
)
from factorome.numerics.matrix.moments import Profile
from factorome.numerics.stats import counts as count_math

_TREND_GENES = 2000
_TREND_LEAST_MEAN = 5.0  # rarer genes say little about dispersion
_TOP_GENES = 100


@dataclass(frozen=True)
class Normalizer:
    """A normalisation that treats each sample by itself, so that it can be replayed."""

    method: str | None
    means: np.ndarray  # groups x genes: the mean count
    log_means: np.ndarray  # groups x genes: NaN, but for genes that anchor the median of ratios
    trend: tuple[float, float] = (0.0, 0.0)  # dispersion = a + b / mean
    limit: float = 0.0  # of Pearson residuals

    @property
    def zero(self) -> float:
        """What :meth:`apply` leaves out of every value, to keep zeros zero."""
        return count_math.stabilised_zero(*self.trend) if self.method == "vst" else 0.0

    def size_factors(self, values: Matrix, groups: np.ndarray) -> np.ndarray:
        """Each sample's depth against the reference of its group."""
        sizes = np.empty(len(groups))
        for group in np.unique(groups):
            rows = groups == group
            part = values if rows.all() else values[rows]
            sizes[rows] = count_math.size_factors(part, self.means[group], self.log_means[group])
        return sizes

    def apply(self, values: Matrix, groups: np.ndarray, columns: np.ndarray) -> Matrix:
        """Normalise a block that holds all genes, and return the given ones in float64."""
        chosen = take_columns(values, columns)
        if self.method is None:
            if isinstance(chosen, np.ndarray):
                return chosen.astype(float, copy=False)
            return with_data(chosen, chosen.data.astype(float, copy=False))
        sizes = self.size_factors(values, groups)
        if self.method == "pearson":
            expected = sizes[:, None] * self.means[:, columns][groups]
            return count_math.pearson_residuals(dense(chosen), expected, self.trend[0], self.limit)
        scaled = scale_rows(chosen, 1 / sizes)
        entries = scaled if isinstance(scaled, np.ndarray) else scaled.data
        if self.method == "log":
            np.log1p(entries, out=entries)
        else:
            entries[...] = count_math.stabilise_variance(entries, *self.trend)
        return scaled


def fit_normalizer(
    method: str | None, source: RowSource, seen: Profile, groups: np.ndarray
) -> Normalizer:
    """Take the reference, and the dispersion trend if the method needs one, from the data."""
    if method is None:
        return Normalizer(None, *np.zeros((2, 0, source.shape[1])))
    filled = seen.sample_detected > 0
    members = np.bincount(groups[filled], minlength=len(seen.total))[:, None]
    observed = np.maximum(members - seen.missing, seen.detected)
    anchors = (seen.detected == members) & (members > 0) & (method != "pearson")
    # In single cells a handful of genes are never zero, and their median would be a poor guide.
    anchors[anchors.sum(axis=1) < 0.1 * np.count_nonzero(seen.detected, axis=1)] = False
    log_means = _log_totals(source, groups, anchors) / np.maximum(members, 1)
    normalizer = Normalizer(method, seen.total / np.maximum(observed, 1), log_means)
    if method == "log":
        return normalizer
    means = members[:, 0] @ normalizer.means / members.sum()
    columns = _trend_genes(method, means)
    dispersions = _dispersions(normalizer, source, groups, filled, columns)
    if method == "vst":
        return replace(normalizer, trend=count_math.dispersion_trend(means[columns], dispersions))
    trend = max(float(np.quantile(dispersions, 0.25)), 0.0), 0.0  # genes with little biology
    return replace(normalizer, trend=trend, limit=float(np.sqrt(filled.sum())))


def _log_totals(source: RowSource, groups: np.ndarray, anchors: np.ndarray) -> np.ndarray:
    totals = np.where(anchors, 0.0, np.nan)
    columns = np.flatnonzero(anchors.any(axis=0))
    for rows, block in source if len(columns) else ():
        values = dense(take_columns(block, columns)).astype(float, copy=False)
        logs = np.log(values, out=np.zeros(values.shape), where=values > 0)
        totals[:, columns] += np.eye(len(anchors))[groups[rows]].T @ logs
    return totals


def _trend_genes(method: str, means: np.ndarray) -> np.ndarray:
    """The genes whose dispersions are estimated.

    Pearson residuals take one dispersion, from the most expressed genes. Lower down, estimates from
    single cells mostly reflect cell types, which the residuals are meant to keep.
    """
    expressed = np.flatnonzero(means > 0)
    by_mean = expressed[np.argsort(means[expressed], kind="stable")]
    if method == "pearson":
        return np.sort(by_mean[-_TOP_GENES:])
    by_mean = by_mean[means[by_mean] >= min(_TREND_LEAST_MEAN, np.median(means[expressed]))]
    return np.sort(by_mean[:: -(-len(by_mean) // _TREND_GENES)])


def _dispersions(
    normalizer: Normalizer,
    source: RowSource,
    groups: np.ndarray,
    filled: np.ndarray,
    columns: np.ndarray,
) -> np.ndarray:
    """Moment estimates of these genes' dispersions, within the groups."""
    indicators = np.eye(len(normalizer.means))
    sums = np.zeros((4, len(indicators), len(columns)))
    for rows in source.slices(as_dense=True):
        block = source.read(rows)
        sizes = normalizer.size_factors(block, groups[rows])[:, None]
        scaled = dense(take_columns(block, columns)) / sizes
        observed = ~np.isnan(scaled) & filled[rows, None]
        scaled = np.where(observed, scaled, 0.0)
        member = indicators[groups[rows]].T
        sums += [member @ part for part in (observed, scaled, scaled**2, scaled / sizes)]
    count, total, squares, poisson = sums
    mean = total / np.maximum(count, 1)
    excess = squares - total * mean - poisson * (1 - 1 / np.maximum(count, 1))
    scale = (np.maximum(count - 1, 0) * mean**2).sum(axis=0)
    return np.asarray(excess.sum(axis=0) / np.maximum(scale, 1e-12))
