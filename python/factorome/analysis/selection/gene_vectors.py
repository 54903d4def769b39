"""Which gene vectors the chi-squared rule tests: named, above noise, or chosen by a covariate."""

import logging
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from factorome.analysis.association.associate import associate_column
from factorome.analysis.association.study import Study
from factorome.analysis.association.variables import UntestableError
from factorome.model.contract import ByChiSquared
from factorome.model.errors import InputError, name_some, warn
from factorome.model.factorization import ONLY_VIEW, Factorization
from factorome.model.mentions import Option, Setting
from factorome.numerics.svd.noise import follows_mean

ASSOCIATION_LEVEL = 0.01
_FOLLOWING_LEVEL = 0.05
_GENES_AT_ONCE = 200

logger = logging.getLogger(__name__)


class Test(NamedTuple):
    """One joint test. Tests of the same ``group`` ask one question of different views."""

    group: str
    view: str
    factors: list[str]
    rows: np.ndarray  # positions in the fit's genes
    vectors: np.ndarray  # those genes x vectors
    pooled: bool = False  # one vector stands for all the factors


class Covariate(NamedTuple):
    """The column that chooses the factors, with the options of ``associate`` to test it by."""

    name: str
    unit: str | None = None
    adjust: Any = None

    def tests(self, fit: Factorization, values: pd.DataFrame | None = None) -> pd.DataFrame:
        """Its association with the factors, or with other ``values`` of some of the samples."""
        table = fit.samples if values is None else fit.samples.loc[values.index]
        return associate_column(Study(fit, table, self.unit, self.adjust, values), self.name)

    def followed_by(self, fit: Factorization, rows: np.ndarray) -> np.ndarray:
        """Which of these genes' values, as all the factors together model them, follow it."""
        unit = self.tests(fit)["level"].iloc[0].removeprefix("within ")
        pvalues = [
            self._replace(unit=unit).tests(fit, fit.scores @ fit.loadings.iloc[part].T)["pvalue"]
            for part in np.array_split(rows, len(rows) // _GENES_AT_ONCE + 1)
        ]
        return np.concatenate(pvalues) < _FOLLOWING_LEVEL


def _test(fit: Factorization, group: str, view: str, rows: np.ndarray, names: list) -> Test:
    vectors = np.column_stack([fit.loadings[name].to_numpy()[rows] for name in names])
    return Test(group, view, names, rows, vectors.astype(float, copy=False))


def named_tests(fit: Factorization, factors: list[str]) -> Iterator[Test]:
    """The factors jointly, in each view."""
    for view, rows in fit.view_rows().items() if factors else ():
        yield _test(fit, "", view, rows, factors)


def default_tests(fit: Factorization, rule: ByChiSquared) -> Iterator[Test]:
    """Each factor alone, in each view where it rises above noise."""
    if "above_noise" not in fit.factors:
        warn(
            "This fit skipped the noise test, so every factor is tested, and factors of noise may "
            f"yield genes. Name the factors, or fit again without {Setting('resamples', 0)}."
        )
    views = fit.view_rows()
    for factor in fit.factors.index:
        for view, rows in views.items():
            if _above_noise(fit, rule, view)[factor]:
                yield _test(fit, factor, view, rows, [factor])


def _above_noise(fit: Factorization, rule: ByChiSquared, view: str) -> pd.Series:
    if rule.above_noise is not None:
        return rule.above_noise.loc[view]
    return fit.factors.get("above_noise", pd.Series(True, fit.factors.index))


def covariate_tests(fit: Factorization, rule: ByChiSquared, by: Covariate) -> Iterator[Test]:
    """In each view, the gene vectors that belong to the sample vectors associated with ``by``."""
    if not isinstance(by.name, str) or list(fit.samples.columns).count(by.name) != 1:
        raise InputError(
            f"{Option('by')} must name one column of the sample table, not {by.name!r}. Its "
            f"columns: {name_some(fit.samples.columns, 30) or 'none'}."
        )
    if not fit.rank:
        return
    views = fit.view_rows()
    if rule.view_core is not None:
        tests = _through_view_cores(fit, rule, rule.view_core, by)
    else:
        chosen = _by_view(fit, by) if fit.views else {ONLY_VIEW: _by_all_samples(fit, rule, by)}
        tests = [
            _test(fit, "", view, views[view], names) for view, names in chosen.items() if names
        ]
    if not tests:
        logger.warning("No factor is associated with %r, so no genes are selected.", by.name)
    yield from tests


def _associated(tests: pd.DataFrame) -> list[str]:
    return list(tests["factor"][tests["padj"] < ASSOCIATION_LEVEL])


def _without_mean(fit: Factorization, names: list[str]) -> list[str]:
    """Mean expression singles out abundant genes, and in a core it outvotes every other vector."""
    means = fit.factors.index[follows_mean(fit.scores.to_numpy())]
    return [name for name in names if name not in means]


def _by_all_samples(fit: Factorization, rule: ByChiSquared, by: Covariate) -> list[str]:
    """A trait of the subjects is tested on their mode's vectors; the core names the factors."""
    tests = by.tests(fit)
    unit = tests["level"].iloc[0]
    for mode, vectors in rule.mode_vectors.items() if unit in fit.samples else ():
        levels = fit.samples[mode].to_numpy()
        if fit.samples[unit].groupby(levels).nunique().max() > 1:
            continue
        values = vectors.loc[levels].set_axis(fit.samples.index)
        found = vectors.columns.get_indexer(_associated(by._replace(unit=unit).tests(fit, values)))
        core = fit.tables["core"]
        largest = core.loc[core["value"].abs().groupby(core[f"{mode}_vector"]).idxmax()[found + 1]]
        return _without_mean(fit, [f for f in fit.factors.index if f in set(largest["factor"])])
    return _without_mean(fit, _associated(tests))


def _by_view(fit: Factorization, by: Covariate) -> dict[str, list[str]]:
    """Views with samples of their own: each has its own associated factors."""
    chosen: dict[str, list[str]] = {}
    refusals = {}
    for view in fit.views.names:
        own = (fit.samples["view"] == view).to_numpy()
        try:
            chosen[view] = _associated(by.tests(fit, fit.scores[own]))
        except UntestableError as error:
            refusals[view] = error
    for view, refusal in refusals.items():
        if not chosen:
            raise refusal
        warn(f"No genes are selected in {view}. {refusal.text}")
    return chosen


def _through_view_cores(
    fit: Factorization, rule: ByChiSquared, cores: pd.DataFrame, by: Covariate
) -> list[Test]:
    """Views that share cells: the core's weight picks one feature vector in each view."""
    names = _without_mean(fit, _associated(by.tests(fit)))
    tests = []
    for view, rows in fit.view_rows().items():
        if not _above_noise(fit, rule, view)[names].any():
            continue
        # A view's loadings are its feature vectors times its slice of the core.
        core = cores.loc[cores["view"] == view, fit.factors.index]
        heaviest = np.square(core[names].to_numpy()).sum(axis=1).argmax()
        mix = np.linalg.pinv(core.to_numpy())[:, heaviest]
        loadings = fit.loadings.to_numpy()[rows[0] : rows[-1] + 1]
        vector = (loadings @ mix.astype(loadings.dtype)).astype(float)
        strongest = core[names].iloc[heaviest]
        sign = np.sign(strongest[strongest.abs().idxmax()])
        tests.append(Test("", view, names, rows, sign * vector[:, None], pooled=True))
    return tests
