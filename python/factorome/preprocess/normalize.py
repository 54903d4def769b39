"""Make samples comparable on an additive scale, against a stored reference."""

from dataclasses import dataclass, replace

import numpy as np

from factorome.numerics.matrix.blocks import (
    Block,
    Matrix,
    RowSource,
    dense,
    scale_rows,
    take_columns,
    with_data,
)
from factorome.numerics.matrix.moments import Profile, evenly_spaced, typical_rows
from factorome.numerics.stats import counts as count_math
from factorome.numerics.stats.steady import completed, steady_genes
from factorome.preprocess.shifts import Shifts, fit_shifts
from factorome.preprocess.zeros import detection_limit, fills_for_undetected, normalised_for_depth

_TREND_GENES = 2000
_TREND_LEAST_MEAN = 5.0  # rarer genes say little about dispersion
_TOP_GENES = 100
_FEWEST_ANCHORS = 30
_PROBE_VALUES = 1 << 20
_ROWS_AT_ONCE = 32
_MOST_DEPTH_ROUNDS, _SETTLED = 12, 0.005  # the largest change of a log size factor


@dataclass(frozen=True)
class Normalizer:
    """A normalisation that treats each sample by itself, so that it can be replayed."""

    method: str | None
    means: np.ndarray  # groups x genes: the mean count
    log_means: np.ndarray  # groups x genes: NaN, but for genes that anchor the median of ratios
    trend: tuple[float, float] = (0.0, 0.0)  # dispersion = a + b / mean
    limit: float = 0.0  # of Pearson residuals
    counted: np.ndarray | None = None  # groups x genes: those in the library size; None for all
    shifts: Shifts | None = None  # for logs, which have no method
    fills: np.ndarray | None = None  # genes: the value for a 0 that means "not detected"
    steady: bool = False  # whether size factors leave out genes that programmes move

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
            counted = None if self.counted is None else self.counted[group]
            sizes[rows] = count_math.size_factors(
                part, self.means[group], self.log_means[group], counted
            )
        return sizes

    def apply(
        self, values: Matrix, groups: np.ndarray, columns: np.ndarray, sizes: np.ndarray | None
    ) -> Block:
        """Normalise a block that holds all genes, and return the given ones in float64.

        ``sizes`` are the samples' size factors, if they are not to be estimated.
        """
        if self.method is None:
            return self._levelled(values, columns)
        chosen = take_columns(values, columns)
        sizes = self.size_factors(values, groups) if sizes is None else sizes
        if self.method == "pearson":
            expected = sizes[:, None] * self.means[:, columns][groups]
            return Block.plain(
                count_math.pearson_residuals(dense(chosen), expected, self.trend[0], self.limit)
            )
        scaled = scale_rows(chosen, 1 / sizes)
        entries = scaled if isinstance(scaled, np.ndarray) else scaled.data
        if self.method == "log":
            np.log1p(entries, out=entries)
        else:
            entries[...] = count_math.stabilise_variance(entries, *self.trend)
        return Block.plain(scaled)

    def _levelled(self, values: Matrix, columns: np.ndarray) -> Block:
        """Values that need no log, less each sample's shift."""
        chosen = take_columns(values, columns)
        if isinstance(chosen, np.ndarray):
            block = Block.plain(chosen.astype(float, copy=False))
        else:
            block = Block.plain(with_data(chosen, chosen.data.astype(float, copy=False)))
        if self.shifts is not None:
            detected = values if self.fills is None else np.where(values == 0, np.nan, values)
            shifts = self.shifts.coefficients(detected)
            block = Block(block.values, shifts, self.shifts.basis[columns].T)
        if self.fills is None:
            return block
        return Block.plain(np.where(chosen == 0, self.fills[columns], block.to_dense()))


def no_normalizer(genes: int) -> Normalizer:
    """Leave the values as they are."""
    return Normalizer(None, *np.zeros((2, 0, genes)))


def fit_leveller(source: RowSource, seen: Profile, groups: np.ndarray) -> Normalizer:
    """For logs: the shifts of whole samples, and what stands in for "not detected"."""
    plain = no_normalizer(source.shape[1])
    rows = _probe_rows(seen, np.ones(len(groups), bool))
    block = source.take(rows)
    if normalised_for_depth(block):
        return plain
    values = dense(block)
    means = seen.total.sum(axis=0) / len(groups)
    centred = bool(np.abs(means).max() < 1e-3 * np.median(seen.highest - seen.lowest))
    limit = detection_limit(values)
    if limit is None:
        return replace(plain, shifts=fit_shifts(values, groups[rows], came_centred=centred))
    zero = values == 0
    values = np.where(zero, np.nan, values)
    shifts = fit_shifts(values, groups[rows], came_centred=centred)
    if shifts is not None:
        values -= shifts.coefficients(values) @ shifts.basis.T
    return replace(plain, shifts=shifts, fills=fills_for_undetected(values, zero, limit))


def fit_normalizer(
    method: str, source: RowSource, seen: Profile, groups: np.ndarray, unit: float = 1.0
) -> Normalizer:
    """For counts: the reference, and the dispersion trend if the method needs one.

    The reference is in multiples of ``unit``, so the size factors take values there too.
    """
    filled = seen.sample_detected > 0
    members = np.bincount(groups[filled], minlength=len(seen.total))[:, None]
    observed = np.broadcast_to(members, seen.total.shape)
    if seen.missing.any():
        observed = _sums_where_observed(source, groups, filled[None])[0]
    means = np.maximum(seen.total, 0) / np.maximum(observed, 1) / unit
    anchors = (seen.detected == observed) & _well_observed(observed) & (seen.lowest >= 0)
    # In single cells a handful of genes are never zero, and their median would be a poor guide.
    anchors[_too_few(anchors, seen) | (method == "pearson")] = False
    log_means = _log_totals(source, groups, anchors) / np.maximum(observed, 1) - np.log(unit)
    plain = Normalizer(method, means, log_means)
    normalizer = _at_one_depth(plain, plain, source, seen, groups)
    normalizer = _on_steady_genes(normalizer, source, seen, groups, _well_observed(observed))
    if normalizer.steady:
        normalizer = _at_one_depth(normalizer, plain, source, seen, groups)
    if method == "log":
        return normalizer
    means = members[:, 0] @ normalizer.means / members.sum()
    columns = _trend_genes(method, means)
    dispersions = _dispersions(normalizer, source, groups, filled, columns, unit)
    if method == "vst":
        return replace(normalizer, trend=count_math.dispersion_trend(means[columns], dispersions))
    trend = max(float(np.quantile(dispersions, 0.25)), 0.0), 0.0  # genes with little biology
    return replace(normalizer, trend=trend, limit=float(np.sqrt(filled.sum())))


def _well_observed(observed: np.ndarray) -> np.ndarray:
    """Groups x genes: those with values in over half as many samples as the typical gene."""
    typical = np.ma.median(np.ma.masked_equal(observed, 0), axis=1, keepdims=True)
    return np.asarray(2 * observed > np.ma.filled(typical, 0))


def _sums_where_observed(source: RowSource, groups: np.ndarray, figures: np.ndarray) -> np.ndarray:
    """Figures x groups x genes: the samples' figures, summed over those that have the gene."""
    indicators = np.eye(groups.max() + 1)
    sums = np.zeros((len(figures), len(indicators), source.shape[1]))
    for rows in source.slices(as_dense=True):
        observed = ~np.isnan(dense(source.read(rows)))
        sums += (figures[:, None, rows] * indicators[groups[rows]].T) @ observed.astype(float)
    return sums


def _at_one_depth(
    normalizer: Normalizer, plain: Normalizer, source: RowSource, seen: Profile, groups: np.ndarray
) -> Normalizer:
    """Bring each gene's reference from the depth of the samples that have it to that of all.

    ``plain`` holds the means of the observed values. A gene that the deep samples lack is too low
    there, and every sample that has it would seem deeper for it.
    """
    if not seen.missing.any():
        return normalizer
    filled = seen.sample_detected > 0
    members = np.eye(len(plain.means))[groups] * filled[:, None]
    shares = members / np.maximum(members.sum(axis=0), 1)
    logs = np.full(len(groups), np.inf)
    for _ in range(_MOST_DEPTH_ROUNDS):
        sizes = np.concatenate(
            [normalizer.size_factors(block, groups[rows]) for rows, block in source]
        )
        before, logs = logs, np.log(sizes)
        if np.abs(logs - before).max() < _SETTLED:
            break
        figures = [
            filled,
            sizes / (sizes @ shares)[groups].clip(1e-300),
            logs - (logs @ shares)[groups],
        ]
        count, depth, log_depth = _sums_where_observed(source, groups, filled * np.array(figures))
        log_means = plain.log_means - log_depth / np.maximum(count, 1)
        normalizer = replace(
            normalizer,
            means=plain.means * np.divide(count, depth, out=np.ones(count.shape), where=depth > 0),
            log_means=np.where(np.isnan(normalizer.log_means), np.nan, log_means),
        )
    return normalizer


def _too_few(genes: np.ndarray, seen: Profile) -> np.ndarray:
    """The groups in which these genes are under a tenth of the detected ones."""
    return np.asarray(genes.sum(axis=1) < 0.1 * np.count_nonzero(seen.detected, axis=1))


def _probe_rows(seen: Profile, among: np.ndarray) -> np.ndarray:
    """The samples that steady genes are sought in: 256, or fewer if the genes are many."""
    return typical_rows(seen, among, int(np.clip(_PROBE_VALUES // len(seen.lowest), 64, 256)))


def _on_steady_genes(
    normalizer: Normalizer, source: RowSource, seen: Profile, groups: np.ndarray, among: np.ndarray
) -> Normalizer:
    """Take size factors from the steady genes, in each group where the others would bias them."""
    log_means = normalizer.log_means.copy()
    counted = np.ones(log_means.shape, bool)
    anchors = ~np.isnan(log_means)
    # A rising programme is overrepresented among the genes that are never zero, so others join.
    eligible = (anchors | (normalizer.means >= 0.5)) & among
    shallow = _too_few(anchors | (normalizer.means >= 1), seen)
    for group in np.flatnonzero(eligible.any(axis=1) & ~shallow):
        rows, columns = _probe_rows(seen, groups == group), np.flatnonzero(eligible[group])
        pieces = np.array_split(rows, 1 + len(rows) // _ROWS_AT_ONCE)
        logs = np.vstack(
            [_logs(normalizer, source.take(part), groups[part], columns) for part in pieces]
        )
        logs = completed(logs)
        logs -= logs.mean(axis=0)
        steady = np.zeros(len(seen.lowest), bool)
        steady[columns[_steady_if_biased(logs)]] = True
        if np.count_nonzero(steady & anchors[group]) >= _FEWEST_ANCHORS:
            log_means[group, ~steady] = np.nan
        elif steady.any():
            log_means[group], counted[group] = np.nan, steady
    if not counted.all():
        normalizer = replace(normalizer, counted=counted, steady=True)
    if not np.array_equal(log_means, normalizer.log_means, equal_nan=True):
        normalizer = replace(normalizer, log_means=log_means, steady=True)
    return normalizer


def _logs(
    normalizer: Normalizer, block: Matrix, groups: np.ndarray, columns: np.ndarray
) -> np.ndarray:
    """``log1p`` of these genes over the usual size factors, in single precision."""
    logs = np.maximum(dense(take_columns(block, columns)), 0, dtype=np.float32)
    logs /= normalizer.size_factors(block, groups).astype(np.float32)[:, None]
    return np.asarray(np.log1p(logs, out=logs))


def _steady_if_biased(centred: np.ndarray) -> np.ndarray:
    """The steady genes if the usual size factors have made them seem to move, and else none."""
    steady, patterns = steady_genes(centred)
    some = centred[:, evenly_spaced(np.flatnonzero(steady), _TREND_GENES)]
    # In standard errors of one gene's slope, against what choosing fewer genes does by chance.
    seeming = np.linalg.norm(some.mean(axis=1) @ patterns)
    by_chance = 3 * np.sqrt(patterns.shape[1] / some.shape[1])
    return np.asarray(steady & (seeming > np.median(some.std(axis=0)) * max(by_chance, 0.25)))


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
    unit: float,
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
        sums += [member @ part for part in (observed, scaled, scaled**2, scaled * unit / sizes)]
    count, total, squares, poisson = sums
    mean = total / np.maximum(count, 1)
    excess = squares - total * mean - poisson * (1 - 1 / np.maximum(count, 1))
    scale = (np.maximum(count - 1, 0) * mean**2).sum(axis=0)
    return np.asarray(excess.sum(axis=0) / np.maximum(scale, 1e-12))
