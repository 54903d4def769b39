"""Each factor's mean score over time, whatever method found it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from factorome.model.columns import coordinates_of, level_codes
from factorome.model.factorization import Factorization
from factorome.model.roles import Role


@dataclass(frozen=True)
class Course:
    """A factor's ``heights`` at the ``levels`` of the column ``time``, in order of ``places``.

    The heights are in standard deviations of its scores.
    """

    time: str
    levels: pd.Index
    places: np.ndarray
    heights: np.ndarray

    def turning_point(self) -> tuple[bool, str]:
        """Whether the course departs furthest from its start upwards, and at which level."""
        changes = self.heights - self.heights[0]
        furthest = np.abs(changes).argmax()
        level = self.levels[furthest]
        return bool(changes[furthest] > 0), f"{level:g}" if isinstance(level, float) else str(level)


def courses(fit: Factorization) -> dict[str, Course]:
    """By factor. There are none without a time, or if most times have a single sample."""
    time = fit.design.first(Role.TIME)
    if time is None:
        return {}
    if time in fit.modes and "profiles" in fit.tables:
        means = fit.modes[time]
    else:  # the weights of a tensor's mode have an arbitrary sign, and the scores do not
        levels, codes = level_codes(fit.samples[time])
        known = codes >= 0
        if len(levels) > known.sum() / 2:
            return {}
        means = fit.scores[known].groupby(codes[known]).mean()
        means.index = levels[means.index]
    if len(means) < 2:
        return {}
    means = means / fit.scores.std().replace(0, 1)
    places = coordinates_of(means.index)
    order = np.argsort(places)
    return {
        str(factor): Course(time, means.index[order], places[order], column.to_numpy(float)[order])
        for factor, column in means.items()
    }
