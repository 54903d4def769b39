"""Which sample annotations a plot shows, and which of them is time."""

import warnings
from contextlib import suppress

import numpy as np
import pandas as pd
from pandas.api.types import is_hashable

from factorome.analysis.association.associate import associate
from factorome.model.columns import coordinates_of
from factorome.model.errors import FactoromeWarning, InputError, name_some
from factorome.model.factorization import Factorization
from factorome.model.mentions import Option
from factorome.model.roles import Role
from factorome.plotting.panels.colours import GROUPS, is_number
from factorome.plotting.panels.panel import SIGNIFICANT, Axis, apart, shorten


def annotation(fit: Factorization, name: str, option: str) -> pd.Series:
    """A column of the sample table, which may have missing values."""
    if not isinstance(name, str) or list(fit.samples.columns).count(name) != 1:
        raise InputError(
            f"{Option(option)} must name one column of the sample table, not {name!r}. Its "
            f"columns: {name_some(fit.samples.columns, 30) or 'none'}."
        )
    if fit.samples[name].isna().all():
        raise InputError(f"{Option(option)} names {name!r}, which no sample has a value for.")
    if not is_hashable(fit.samples[name].dropna().iloc[0]):
        raise InputError(f"{Option(option)} names {name!r}, which holds lists, not values.")
    return fit.samples[name]


def quiet_associations(fit: Factorization) -> pd.DataFrame:
    """Associations that only choose what to show, so that cautions on P-values do not apply."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FactoromeWarning)
        tested = associate(fit)
    return tested[tested["covariate"].isin(fit.samples.columns)]


def leading_covariate(tested: pd.DataFrame, factor: str | None, among: list[str]) -> str | None:
    """The covariate that the factor follows best or, if none, that any factor follows best."""
    tested = tested[tested["covariate"].isin(among)]
    tested = tested.sort_values(["pvalue", "r2"], ascending=[True, False])
    own = tested[(tested["factor"] == factor) & (tested["padj"] < SIGNIFICANT)]
    ranked = [*own["covariate"], *tested["covariate"]]
    return ranked[0] if ranked else None


def groupings(fit: Factorization, most: int = len(GROUPS)) -> list[str]:
    """The columns of the sample table that split the samples into a few groups."""
    names = []
    for name in fit.samples.columns.drop_duplicates(keep=False):
        column = fit.samples[name]
        most_here = 2 if is_number(column) else most
        with suppress(TypeError):  # a column of lists
            # The first rows settle most columns of a large table.
            if column.head(500).nunique() <= most_here and 2 <= column.nunique() <= most_here:
                names.append(name)
    return names


def mode_trait(fit: Factorization, mode: str, name: str) -> pd.Series | None:
    """A column's value for each level of a mode, or None if it varies within a level."""
    pairs = pd.DataFrame({"level": fit.samples[mode], "trait": fit.samples[name]})
    pairs = pairs.drop_duplicates()
    if pairs["level"].duplicated().any():
        return None
    trait = pairs["trait"].set_axis(pairs["level"].to_numpy())
    return trait.reindex(fit.modes[mode].index.to_numpy()).rename(name)


def course_modes(fit: Factorization, time: str | None = None) -> list[str]:
    """The modes to draw as curves: ``time``, or those that the design takes as times."""
    if time is not None:
        if time not in list(fit.modes):
            raise InputError(
                f"{Option('time')} must name a mode, not {time!r}. Modes: "
                f"{name_some(fit.modes) or 'none'}."
            )
        return [time]
    return [mode for mode in fit.modes if fit.design.role(mode) == Role.TIME]


def time_columns(fit: Factorization) -> list[str]:
    """The columns of the sample table that the design takes as times, modes first."""
    return [name for name in fit.design.having(Role.TIME) if name in fit.samples]


def time_axis(levels: pd.Index, title: str) -> tuple[np.ndarray, Axis]:
    """Each level's place in time, and the axis that names the places."""
    plain, places = pd.Index(levels.to_numpy()), coordinates_of(levels)
    if plain.dtype.kind in "iuf":
        few = len(places) <= 6 and _roomy(places)
        ticks, labels = (places.tolist(), [f"{p:g}" for p in places]) if few else (None, None)
        return places, Axis(shorten(title), ticks, labels)
    if plain.dtype.kind in "mM":
        return places, Axis(f"{shorten(title)} (days from the first)")
    kept = apart(places, np.ptp(places) / 20)
    labels = [shorten(plain[i], 20) for i in kept]
    upright = sum(map(len, labels)) > 30 or not _roomy(places[kept])
    return places, Axis(shorten(title), places[kept].tolist(), labels, upright=upright)


def _roomy(places: np.ndarray) -> bool:
    return bool((np.diff(np.sort(places)) > np.ptp(places) / 10).all())
