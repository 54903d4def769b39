"""Each factor's mean score over time, whatever method found it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from factorome.analysis.profiles import course_of
from factorome.model.columns import coordinates_of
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
        return bool(changes[furthest] > 0), _written(self.levels[furthest])


def _written(level: object) -> str:
    if isinstance(level, float):
        return f"{float(f'{level:.4g}'):g}"
    return str(level).removesuffix(" 00:00:00")


def courses(fit: Factorization) -> dict[str, Course]:
    """By factor; none without a time. A tensor's own mode would not do: its sign is arbitrary."""
    time = fit.design.first(Role.TIME)
    if time is None or not fit.rank or fit.samples[time].nunique() < 2:
        return {}
    timed = fit.samples[time].notna().to_numpy()
    table = course_of(fit.scores[timed], fit.samples[timed], fit.design, time)
    estimates = table["estimate"].to_numpy().reshape(fit.rank, -1).T
    means = pd.DataFrame(estimates, pd.Index(table["level"][: len(estimates)]), fit.factors.index)
    means = means / fit.scores.std().replace(0, 1)
    places = coordinates_of(means.index)
    order = np.argsort(places)
    return {
        str(factor): Course(time, means.index[order], places[order], column.to_numpy(float)[order])
        for factor, column in means.items()
    }
