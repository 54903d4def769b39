"""A tensor's modes must be crossed: group times that are nearly equal, and refuse what is left."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd

from factorome.model.columns import coordinates_of, level_codes
from factorome.model.design import Design
from factorome.model.errors import InputError
from factorome.model.expression import Expression
from factorome.model.grid import Grid
from factorome.model.mentions import Function, Option
from factorome.model.roles import Role

_WELL_FILLED = 0.75


def crossed(expression: Expression, design: Design) -> tuple[Expression, Design]:
    """The data with near-equal times grouped, and their design; or a refusal."""
    samples, design = _with_times_grouped(expression.samples, design)
    _require_crossed(Grid.of(samples, design.modes))
    return replace(expression, samples=samples), design


def _with_times_grouped(samples: pd.DataFrame, design: Design) -> tuple[pd.DataFrame, Design]:
    """Give near-equal times one value. The column as it was given is kept as ``NAME_as_given``."""
    for mode in design.having(Role.TIME, among_modes=True):
        (levels, codes), groups = level_codes(samples[mode]), visits_of(samples, design, mode)
        if groups.max() + 1 < len(levels):
            nominal = _nominal_times(samples[mode], levels, codes, groups)
            samples = samples.assign(**{f"{mode}_as_given": samples[mode], mode: nominal})
            column = replace(design.columns[mode], grouped_from=len(levels))
            design = replace(design, columns={**design.columns, mode: column})
    return samples, design


def visits_of(samples: pd.DataFrame, design: Design, mode: str) -> np.ndarray:
    """Number each sample's time, with near-equal times sharing a number."""
    levels, codes = level_codes(samples[mode])
    others = [name for name in design.modes if name != mode]
    if not others:
        return codes
    series = np.zeros(len(samples), np.int64)
    for name in others:
        series = pd.factorize(series * len(samples) + pd.factorize(samples[name])[0])[0]
    of_subjects = bool(design.having(Role.SUBJECT, among_modes=True))
    return _group_times(coordinates_of(levels), codes, series, of_subjects)[codes]


def _group_times(
    times: np.ndarray, codes: np.ndarray, series: np.ndarray, of_subjects: bool
) -> np.ndarray:
    """A group for each distinct time, so that the grid is as full as tight groups can make it.

    Gaps are closed from the smallest up. A group is tight if it is under half as wide as the gaps
    beside it. A subject's own visits stay apart however close they are. Without subjects nothing
    tells close visits from jitter, so the first grouping that fills the grid well is taken.
    """

    def cells(groups: np.ndarray) -> int:
        return len(np.unique(series * len(times) + groups[codes]))

    def fill(groups: np.ndarray) -> float:
        return cells(groups) / (groups.max() + 1) / (series.max() + 1)

    best, order = np.arange(len(times)), np.argsort(times)
    visits, gaps = cells(best), np.diff(times[order])
    for closed in np.unique(gaps)[:-1]:
        if fill(best) >= (1 if of_subjects else _WELL_FILLED):
            break
        groups = np.cumsum([0, *(gaps > closed)])
        widths = np.bincount(groups, [0, *np.where(gaps > closed, 0, gaps)])
        beside = np.pad(gaps[gaps > closed], 1, constant_values=np.inf)
        if (2 * widths >= np.minimum(beside[:-1], beside[1:])).any():
            continue
        groups = groups[np.argsort(order)]
        if of_subjects and visits - cells(groups) > series.max() / 2:
            break
        best = groups if fill(groups) > fill(best) else best
    return best


def _nominal_times(
    column: pd.Series, levels: pd.Index, codes: np.ndarray, groups: np.ndarray
) -> pd.Series:
    """Each group's middle time; a number is rounded to the digits that the group's width leaves."""
    by_group = pd.Series(codes).groupby(groups)
    nominal = levels[by_group.quantile(0.5, interpolation="lower").to_numpy(int)]
    if levels.dtype.kind == "f":
        widths = (levels[by_group.max()] - levels[by_group.min()]).to_numpy(float)
        digits = -np.floor(np.log10(np.where(widths > 0, widths, 1e-9))).astype(int)
        nominal = pd.Index([round(*pair) + 0.0 for pair in zip(nominal, digits, strict=True)])
    return pd.Series(nominal[groups], column.index)


def _require_crossed(grid: Grid) -> None:
    """Refuse two modes that meet in too few cells to tell their weights apart.

    A component has a weight for each level of both, so it needs at least twice as many cells.
    """
    for a, b in combinations(range(len(grid.names)), 2):
        filled = len(np.unique(grid.codes[:, a] * grid.shape[b] + grid.codes[:, b]))
        possible, weights = grid.shape[a] * grid.shape[b], grid.shape[a] + grid.shape[b] - 1
        if 2 * filled <= possible and filled < 2 * weights:
            raise InputError(
                f"The modes {grid.names[a]!r} and {grid.names[b]!r} are not crossed: samples fill "
                f"{filled:,} of their {grid.shape[a]:,} x {grid.shape[b]:,} combinations. Give "
                f"{Option('modes')} columns whose levels recur with each other, such as subjects "
                f"and visits, or use {Function('programmes')}, which needs no such grid."
            )
