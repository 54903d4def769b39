"""Check and preprocess the input of ``programmes``."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from factorome.model.columns import level_codes, sample_column
from factorome.model.design import Design
from factorome.model.errors import InputError
from factorome.model.expression import Expression
from factorome.model.grid import with_modes
from factorome.model.limits import require_memory
from factorome.model.mentions import Function, Option
from factorome.model.roles import Role
from factorome.numerics.matrix.moments import profile
from factorome.numerics.programmes.study import Study
from factorome.numerics.validation.splits import FEWEST_LEVELS
from factorome.preprocess.baselines import with_baselines
from factorome.preprocess.covariates import design_matrix, group_codes
from factorome.preprocess.prepare import Prepared, prepare

_LEAST_FREEDOM = 3
_FEWEST_GENES = 10


@dataclass(frozen=True)
class Input:
    """The data, and what the fit must know of their samples and genes."""

    prepared: Prepared
    design: Design
    study: Study
    strata: np.ndarray  # the groups, such as species, that each half of the subjects should hold
    levels: np.ndarray  # each gene's mean, on a log scale
    depth: np.ndarray  # of each sample, on a log scale


def read_input(
    data: Any,
    modes: str | Sequence[str] | None,
    *,
    layer: str | None,
    mask_var: Any,
    preprocess: object,
    n_jobs: int | None,
) -> Input:
    """Refuse what cannot be fitted, with the reason."""
    expression, names = with_modes(data, modes, layer=layer, mask_var=mask_var)
    for name in names:
        sample_column(expression.samples, name, "modes")
    expression, design, preprocess = with_baselines(expression, names, preprocess)
    prepared = prepare(expression, preprocess, scale="center", allow_missing=True)
    samples, record = prepared.samples, prepared.record
    if prepared.has_missing:
        require_memory(
            40.0 * len(samples) * len(prepared.genes),
            "Filling in the missing values",
            f"Keep fewer genes with {Option('top_genes')}.",
        )
    offsets = design_matrix(samples, record["within"], record["remove"]).toarray()
    subjects = _subjects(prepared, design)
    study = Study.of(
        prepared.matrix, offsets, subjects, has_missing=prepared.has_missing, n_jobs=n_jobs
    )
    _check_size(study)
    strata = group_codes(samples, record["within"])
    return Input(prepared, design, study, strata, *_levels_and_depth(expression, prepared))


def _check_size(study: Study) -> None:
    samples, genes = study.matrix.shape
    if study.freedom < _LEAST_FREEDOM:
        needed = samples - study.freedom + _LEAST_FREEDOM
        raise InputError(
            f"Telling programmes from noise needs {needed} or more samples, given the groups and "
            f"covariates that are taken out; the data have {samples}. {Function('pca')} needs two."
        )
    if genes < _FEWEST_GENES:
        raise InputError(
            f"Telling programmes from noise needs {_FEWEST_GENES} or more genes that vary; the "
            f"data have {genes}. Are the samples in rows?"
        )


def _subjects(prepared: Prepared, design: Design) -> np.ndarray:
    """A column of two or three levels, such as a strain, is a condition: its samples are split."""
    for name in design.having(Role.SUBJECT):
        column = prepared.samples[name]
        if not column.hasnans and column.nunique() >= FEWEST_LEVELS:
            return level_codes(column)[1]
    return np.arange(len(prepared.samples))


def _levels_and_depth(expression: Expression, prepared: Prepared) -> tuple[np.ndarray, np.ndarray]:
    """Each gene's mean and each sample's total: logged, unless the values are logs already."""
    seen = profile(expression.values)
    levels = seen.total[0] / np.maximum(len(expression.samples) - seen.missing[0], 1)
    genes = expression.genes.index.get_indexer(prepared.genes.index)
    depth = seen.sample_total[expression.samples.index.get_indexer(prepared.samples.index)]
    if prepared.record["linear"]:
        levels, depth = np.log1p(np.maximum(levels, 0)), np.log1p(np.maximum(depth, 0))
    return levels[genes], depth
