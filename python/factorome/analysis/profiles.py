"""Describe each factor of a fit with free scores by the design: in whom, and when."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import sparse

from factorome.analysis.shares import group_shares
from factorome.model.columns import level_codes
from factorome.model.crossing import visits_of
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
    levels, codes = zip(*(level_codes(fit.samples[name]) for name in names), strict=True)
    views = [
        _terms_of_levels(fit, name, len(found)) for name, found in zip(names, levels, strict=True)
    ]
    subject = fit.design.first(Role.SUBJECT)
    units, of_subjects = _units(fit, subject, codes)
    distinct, cell_of = np.unique(np.column_stack([*codes, units]), axis=0, return_inverse=True)
    scores, sizes = fit.scores.to_numpy(float), np.bincount(cell_of).astype(float)
    cells = Cells(
        averager(cell_of) @ scores,
        sizes,
        [view[column] for view, column in zip(views, distinct.T, strict=False)],
        names.index(subject) if subject in names else None,
    )
    # A subject counts once at each time, however many cells or replicates it gave.
    counted = replace(cells, weights=np.ones(len(sizes))) if of_subjects else cells
    means = [view @ terms for view, terms in zip(views, counted.adjusted_means(), strict=True)]
    margins = jackknife_margins(counted, distinct[:, -1], views)
    modes = {
        name: pd.DataFrame(values, index, fit.factors.index)
        for name, index, values in zip(names, levels, means, strict=True)
    }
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


def _terms_of_levels(fit: Factorization, mode: str, count: int) -> sparse.csr_array:
    """Levels x terms. Times that few samples share are joined by lines between a few knots."""
    if fit.design.role(mode) == Role.TIME:
        times = fit.design.times(fit.samples, mode)
        if np.median(np.unique(times, return_counts=True)[1]) < _FEWEST_SHARING:
            visits = pd.Series(times).groupby(visits_of(fit.samples, fit.design, mode))
            knots = visits.median().to_numpy()
            if visits.size().median() < 2 or len(knots) > len(times) / 2:
                knots = np.quantile(times, np.linspace(0, 1, 1 + int(np.sqrt(len(times)))))
            return tents(np.asarray(fit.design.columns[mode].coordinates), np.unique(knots))
    return indicators(np.arange(count))


def _units(
    fit: Factorization, subject: str | None, codes: tuple[np.ndarray, ...]
) -> tuple[np.ndarray, bool]:
    """What is left out together, and whether that is subjects. Else it is samples, dealt out."""
    if subject and not fit.samples[subject].hasnans:
        return level_codes(fit.samples[subject])[1] % _MOST_UNITS, True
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
