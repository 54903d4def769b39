"""Describe each factor of a fit with free scores by the design: in whom, and when."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import sparse

from factorome.analysis.shares import group_shares
from factorome.model.columns import level_codes
from factorome.model.crossing import visits_of
from factorome.model.design import Column, Design
from factorome.model.factorization import Factorization
from factorome.model.roles import Role
from factorome.numerics.stats.anova import averager, indicators
from factorome.numerics.stats.profiles import Cells, jackknife_margins, tents, variance_shares

REST = "rest"
_MOST_UNITS = 50  # more are left out in groups
_FEWEST_SHARING = 3  # samples at the typical time, for each time to have a mean of its own


def with_profiles(fit: Factorization) -> Factorization:
    """Add ``modes``, and the tables ``profiles``, ``design_shares`` and ``shares``."""
    tables, within = dict(fit.tables), fit.info["preprocess"]["within"]
    groups = within["name"] if within else fit.design.first(Role.SPECIES)
    if groups in fit.samples and not fit.samples[groups].hasnans:
        tables["shares"] = group_shares(np.square(fit.scores.to_numpy().T), fit.samples[groups])
    names = fit.design.modes
    if not names:
        return replace(fit, tables=tables)
    scores = fit.scores.to_numpy(float)
    modes, margins, cells, cell_of = _profiles(fit.scores, fit.samples, fit.design)
    tables["profiles"] = _profile_table(modes, margins)
    within_cells = np.square(scores - cells.means[cell_of]).sum(axis=0)
    shares = variance_shares(cells, within_cells, len(scores), np.random.default_rng(0))
    terms = [*names, *(":".join(pair) for pair in combinations(names, 2)), REST]
    tables["design_shares"] = pd.DataFrame(
        {
            "factor": fit.factors.index.repeat(len(terms)),
            "term": pd.Index(terms * fit.rank, dtype=str),
            "share": shares.T.ravel(),
        }
    )
    return replace(fit, modes=modes, tables=tables)


def course_of(
    scores: pd.DataFrame, samples: pd.DataFrame, design: Design, time: str
) -> pd.DataFrame:
    """The rows of ``profiles`` for one column, from any fit's scores in some of its samples.

    ``level`` holds the column's own values.
    """
    subject = design.first(Role.SUBJECT)
    others = [name for name in (*design.modes, subject) if name and not samples[name].hasnans]
    names = tuple(dict.fromkeys([*others, time]))
    own = Design(names, {**design.columns, time: Column(Role.TIME)}).on(samples)
    modes, margins, _, _ = _profiles(scores, samples, own)
    table = _profile_table({time: modes[time]}, [margins[names.index(time)]])
    return table.assign(level=np.tile(modes[time].index, scores.shape[1]))


def _profiles(
    scores: pd.DataFrame, samples: pd.DataFrame, design: Design
) -> tuple[dict[str, pd.DataFrame], list[np.ndarray], Cells, np.ndarray]:
    """Each mode's adjusted means and their margins; then the cells, and each sample's cell."""
    names = design.modes
    levels, codes = zip(*(level_codes(samples[name]) for name in names), strict=True)
    views = [
        _terms_of_levels(samples, design, name, len(found))
        for name, found in zip(names, levels, strict=True)
    ]
    subject = design.first(Role.SUBJECT)
    units, of_subjects = _units(samples, subject, codes)
    distinct, cell_of = np.unique(np.column_stack([*codes, units]), axis=0, return_inverse=True)
    sizes = np.bincount(cell_of).astype(float)
    cells = Cells(
        averager(cell_of) @ scores.to_numpy(float),
        sizes,
        [view[column] for view, column in zip(views, distinct.T, strict=False)],
        names.index(subject) if subject in names else None,
    )
    # A subject counts once at each time, however many cells or replicates it gave.
    counted = replace(cells, weights=np.ones(len(sizes))) if of_subjects else cells
    means = [view @ terms for view, terms in zip(views, counted.adjusted_means(), strict=True)]
    modes = {
        name: pd.DataFrame(values, index, scores.columns)
        for name, index, values in zip(names, levels, means, strict=True)
    }
    return modes, jackknife_margins(counted, distinct[:, -1], views), cells, cell_of


def _terms_of_levels(
    samples: pd.DataFrame, design: Design, mode: str, count: int
) -> sparse.csr_array:
    """Levels x terms. Times that few samples share are joined by lines between a few knots."""
    if design.role(mode) == Role.TIME and count > 1:
        times = design.times(samples, mode)
        if np.median(np.unique(times, return_counts=True)[1]) < _FEWEST_SHARING:
            visits = pd.Series(times).groupby(visits_of(samples, design, mode))
            knots = visits.median().to_numpy()
            if visits.size().median() < 2 or len(knots) > len(times) / 2:
                knots = np.quantile(times, np.linspace(0, 1, 1 + int(np.sqrt(len(times)))))
            return tents(np.asarray(design.columns[mode].coordinates), np.unique(knots))
    return indicators(np.arange(count))


def _units(
    samples: pd.DataFrame, subject: str | None, codes: tuple[np.ndarray, ...]
) -> tuple[np.ndarray, bool]:
    """What is left out together, and whether that is subjects. Else it is samples, dealt out."""
    if subject and not samples[subject].hasnans:
        return level_codes(samples[subject])[1] % _MOST_UNITS, True
    return np.argsort(np.lexsort(codes)) % _MOST_UNITS, False


def _profile_table(modes: dict[str, pd.DataFrame], margins: list[np.ndarray]) -> pd.DataFrame:
    parts = [
        pd.DataFrame(
            {
                "factor": table.columns.repeat(len(table)),
                "mode": mode,
                "level": np.tile(table.index.astype(str), table.shape[1]),
                "estimate": table.to_numpy().T.ravel(),
                "lower": (table - margin).to_numpy().T.ravel(),
                "upper": (table + margin).to_numpy().T.ravel(),
            }
        )
        for (mode, table), margin in zip(modes.items(), margins, strict=True)
    ]
    return pd.concat(parts, ignore_index=True).astype({"mode": str, "level": str})
