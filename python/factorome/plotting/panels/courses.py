"""The time courses of all factors, as a grid of small plots on one pair of axes."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from factorome.analysis.profiles import course_of
from factorome.model.columns import level_codes
from factorome.model.errors import InputError
from factorome.model.factorization import Factorization
from factorome.model.mentions import Option, Setting
from factorome.model.printout import factor_flags
from factorome.model.roles import Role
from factorome.plotting.panels import annotations
from factorome.plotting.panels.colours import GROUPS, colour_by
from factorome.plotting.panels.genes import gene_labels, strongest
from factorome.plotting.panels.panel import (
    Axis,
    Panel,
    checked_fit,
    no_factors,
    shorten,
    some_factors,
)
from factorome.plotting.panels.text import first_words

# Each small plot has a unit square. The curve takes this much of it, and its name the rest.
_CURVE_WIDTH, _CURVE_HEIGHT = 0.8, 0.72
_CELL_INCHES = (1.25, 0.95)
_NAME_WIDTH = 0.92


def courses(
    fit: Factorization,
    factors: str | Iterable[str] | None = None,
    *,
    color: str | None = None,
    time: str | None = None,
) -> Panel:
    """The time course of every factor, with 95% intervals, on one scale.

    A course is the mean of the samples' own scores, in standard deviations and adjusted for who
    was sampled when. Its interval comes from leaving out one subject at a time.

    Parameters
    ----------
    fit
        The result of any method, on samples that have times.
    factors
        Names such as ``"F1"``; all by default.
    color
        A column of the sample table, for a curve for each of its groups.
    time
        The column of the sample table that is time. By default, the one that the design names.

    Examples
    --------
    >>> import factorome as fo
    >>> fit = fo.pca(fo.datasets.influenza(), rank=4)
    >>> ax = fo.pl.courses(fit, color="symptoms")
    """
    if not checked_fit(fit).rank:
        return no_factors(fit)
    names, time = some_factors(fit, factors), time or fit.design.first(Role.TIME)
    if time is None:
        raise InputError(
            f"No column of this fit's sample table looks like a time. Name one as {Option('time')}."
        )
    times = annotations.annotation(fit, time, "time")
    groups = None if color is None else annotations.annotation(fit, color, "color")
    colouring, key = colour_by(groups)
    if groups is not None and ("group" not in colouring or groups.nunique() > len(GROUPS)):
        raise InputError(
            f"{Setting('color', color)} has {groups.nunique():,} values, and there is room for "
            f"{len(GROUPS)} curves. Choose a column of a few groups."
        )
    levels = level_codes(times)[0]
    if len(levels) < 2:
        raise InputError(f"All samples have the same {time!r}, so there is no course to draw.")
    places, axis = annotations.time_axis(levels, time)
    table = _courses(fit, names, time, colouring.get("group"))
    table["time"] = places[levels.get_indexer(table["level"])]
    table = table.astype({"level": str}).sort_values(["series", "time"], ignore_index=True)

    across = min(len(names), max(3, int(np.ceil(np.sqrt(0.6 * len(names))))))
    row, column = np.divmod(np.arange(len(names)), across)
    cell = pd.Index(names).get_indexer(table["factor"])
    values = table[["estimate", "lower", "upper"]]
    low, high = _scale(values)

    def x_at(when: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return columns + _CURVE_WIDTH * (when - places.min()) / np.ptp(places)

    def y_at(score: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return _CURVE_HEIGHT * (np.clip(score, low, high) - low) / (high - low) - rows

    y, lower, upper = y_at(values.to_numpy().T, row[cell])
    lines = table.assign(x=x_at(table["time"].to_numpy(), column[cell]), y=y)
    zero = y_at(np.zeros(1), row)
    flagged = factor_flags(fit.factors)[names] != ""
    headings = [_heading(fit, name, flagged[name]) for name in names]
    layers = {
        "frames": pd.DataFrame(
            {"x": column, "xend": column + _CURVE_WIDTH, "y": -row, "yend": _CURVE_HEIGHT - row}
        ).assign(zero=zero),
        "bands": lines.assign(y=lower, yend=upper).dropna(subset=["y", "yend"]),
        "lines": lines,
        "names": pd.DataFrame(
            {"x": column, "y": (1 + _CURVE_HEIGHT) / 2 - 0.03 - row, "text": headings}
        ).assign(align=0.0, room=_NAME_WIDTH),
    }
    when, said = _time_ticks(places, axis)
    scores = _round_numbers(low, high)
    columns, rows = np.arange(across)[:, None], np.arange(row[-1] + 1)[:, None]
    beyond = bool(np.nanmin(values) < low or np.nanmax(values) > high)
    notes = ["bands: 95% intervals" + ", cut at the frames" * beyond] * bool(len(layers["bands"]))
    notes += ["*: flagged"] * int(flagged.any())
    notes += [f"{times.isna().sum():,} samples have no {shorten(time, 24)}"] * bool(times.hasnans)
    return Panel(
        layers,
        "Time courses",
        "; ".join(notes),
        Axis(
            axis.title,
            x_at(when, columns).ravel().tolist(),
            said * across,
            (-0.04, across - 0.05),
            max(map(len, said)) > 5,
        ),
        Axis(
            "mean score (SD)",
            y_at(scores, rows).ravel().tolist(),
            [f"{score:g}" for score in scores] * len(rows),
            (0.96 - len(rows), 1.0),
        ),
        key,
        (_CELL_INCHES[0] * across, _CELL_INCHES[1] * len(rows)),
    )


def _heading(fit: Factorization, factor: str, flagged: bool) -> str:
    """The factor's name, and its label or else its strongest genes."""
    best = strongest(fit, factor, np.arange(len(fit.genes)), 2)
    about = fit.factors["label"][factor] or " ".join(gene_labels(fit, best, None))
    text = f"{factor}{'*' if flagged else ''} {shorten(about)}"
    return first_words(text, _NAME_WIDTH * _CELL_INCHES[0], Panel.text_size - 1)


def _courses(
    fit: Factorization, factors: list[str], time: str, groups: pd.Categorical | None
) -> pd.DataFrame:
    """The rows of ``course_of`` for each group, in SDs, with a ``series`` for each curve."""
    scores = fit.scores[factors].astype(float)
    standard = (scores - scores.mean()) / scores.std(ddof=0).replace(0, 1)
    codes = np.zeros(len(scores), int) if groups is None else groups.codes
    timed = fit.samples[time].notna().to_numpy()
    parts = {
        code: course_of(standard[rows], fit.samples[rows], fit.design, time)
        for code in np.unique(codes[timed])
        for rows in [timed & (codes == code)]
    }
    table = pd.concat(parts, names=["code"]).reset_index("code").reset_index(drop=True)
    table["series"] = table.groupby(["factor", "code"], sort=False).ngroup()
    code = table.pop("code")
    if groups is not None:
        table["group"] = pd.Categorical.from_codes(code, groups.categories)
    return table


def _scale(values: pd.DataFrame) -> tuple[float, float]:
    """Room for every estimate, and for the intervals up to half as much again on each side.

    So one very uncertain time cannot flatten every curve.
    """
    low, high = min(values["estimate"].min(), -0.5), max(values["estimate"].max(), 0.5)
    ends = np.nanmin(values), np.nanmax(values)
    return float(np.clip(ends[0], 1.5 * low, low)), float(np.clip(ends[1], high, 1.5 * high))


def _round_numbers(low: float, high: float) -> np.ndarray:
    """A few round numbers between these two, and at least two."""
    steps = 10 ** np.floor(np.log10(high - low)) * np.array([0.2, 0.5, 1, 2, 5, 10])
    roomy = np.searchsorted(steps, (high - low) / 3)
    for step in steps[[roomy, roomy - 1]]:
        numbers = step * np.arange(np.ceil(low / step), np.floor(high / step) + 1)
        if len(numbers) > 1:
            break
    return numbers + 0.0  # no minus sign before a zero


def _time_ticks(places: np.ndarray, axis: Axis) -> tuple[np.ndarray, list[str]]:
    if axis.ticks and axis.labels:
        kept = [0, -1] if len(axis.ticks) > 1 else [0]
        return np.array(axis.ticks)[kept], [axis.labels[i] for i in kept]
    numbers = _round_numbers(places.min(), places.max())
    return numbers, [f"{number:g}" for number in numbers]
