"""Find the groups of samples that have baselines of their own, such as species and cell types.

Their differences would swamp the programmes and put markers in every gene list, so
``within="auto"`` centres each gene in each such group.
"""

import warnings
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from factorome.model.columns import level_codes
from factorome.model.design import Design
from factorome.model.errors import FactoromeWarning, InputError, name_some
from factorome.model.expression import Expression
from factorome.model.mentions import Setting
from factorome.model.roles import Role, hinted_role
from factorome.numerics.stats.baselines import levels_with_markers, typical_share
from factorome.preprocess.prepare import Preprocess, as_preprocess, prepare

_MOST_VALUES = 1 << 23  # genes are thinned to this many values before they are looked at
_FEWEST_CELL_TYPES = 3  # two levels with genes of their own may as well be a treatment


def with_baselines(
    expression: Expression, modes: Sequence[str], preprocess: object
) -> tuple[Expression, Design, Preprocess]:
    """Resolve the design, and settle ``within="auto"`` by it."""
    options = as_preprocess(preprocess)
    design = Design.resolve(expression.samples, modes)
    if options.within != "auto":
        return expression, design, options
    design = _with_roles_from_values(expression, design, options)
    removed = [options.remove] if isinstance(options.remove, str) else list(options.remove or ())
    groups = [
        *design.having(Role.SPECIES)[:1],
        *design.having(Role.BASELINE),
        *design.having(Role.CELL_TYPE, among_modes=True),
    ]
    kept = [options.keep] if isinstance(options.keep, str) else list(options.keep or ())
    groups = [name for name in groups if name not in removed + kept]
    if not groups:
        return expression, design, options
    samples = expression.samples
    samples = samples.assign(**{name: _complete(samples, name, design) for name in groups})
    options = replace(options, within=groups[0], remove=[*groups[1:], *removed])
    return replace(expression, samples=samples), design, options


def _complete(samples: pd.DataFrame, name: str, design: Design) -> pd.Series:
    """The column, with each gap filled from the subject's other samples."""
    column, subject = samples[name], design.first(Role.SUBJECT)
    if column.hasnans and subject:
        by_subject = column.groupby(samples[subject], observed=True)
        if by_subject.nunique().max() == 1:
            column = column.fillna(by_subject.transform("first"))
    remedy = f"or give {Setting('within', None)} to keep the differences in baseline."
    if column.hasnans:
        raise InputError(
            f"Genes are centred within each {name!r}, which is missing for samples "
            f"{name_some(samples.index[column.isna()])}. Fill it in, {remedy}"
        )
    if (alone := ~column.duplicated(keep=False)).any() and name not in design.modes:
        raise InputError(
            f"Genes are centred within each {name!r}, and {name_some(column[alone])} has only one "
            f"sample ({name_some(samples.index[alone])}). Correct it or leave it out, {remedy}"
        )
    return column


def _with_roles_from_values(expression: Expression, design: Design, options: Preprocess) -> Design:
    """Cell types have markers of their own, and species differ in most genes."""
    table = expression.samples
    modes = [name for name in design.modes if _could_be_cell_types(table[name], design)]
    if not modes and not _unexplained_traits(table, design):
        return design
    values, samples = _normalised(expression, options)
    marked = {name: levels_with_markers(values, level_codes(samples[name])[1]) for name in modes}
    known = {
        name: Role.CELL_TYPE
        for name, found in marked.items()
        if found.sum() >= _FEWEST_CELL_TYPES and found.mean() > 0.5
    }
    design = Design.resolve(table, design.modes, known=known)
    if traits := _unexplained_traits(table, design):
        subjects = pd.factorize(samples[design.first(Role.SUBJECT)], use_na_sentinel=False)[0]
        shares = {n: typical_share(values, level_codes(samples[n])[1], subjects) for n in traits}
        best = max(shares, key=shares.__getitem__)
        if shares[best] > 0.5:
            design = Design.resolve(table, design.modes, known=known | {best: Role.BASELINE})
    return design


def _could_be_cell_types(column: pd.Series, design: Design) -> bool:
    return (
        column.dtype.kind not in "iuf"
        and design.role(str(column.name)) != Role.TIME
        and not design.having(Role.CELL_TYPE, among_modes=True)
        and hinted_role(column) is None
        and column.nunique() >= _FEWEST_CELL_TYPES
    )


def _unexplained_traits(table: pd.DataFrame, design: Design) -> list[str]:
    """Groupings of the subjects that neither a name nor a level shows to be conditions."""
    subject = design.first(Role.SUBJECT)
    if subject not in design.modes or design.having(Role.SPECIES):
        return []
    traits = design.columns[subject].nested_in
    return [name for name in traits if not table[name].hasnans and not hinted_role(table[name])]


def _normalised(expression: Expression, options: Preprocess) -> tuple[np.ndarray, pd.DataFrame]:
    genes = np.flatnonzero(expression.mask)
    step = -(-len(genes) * len(expression.samples) // _MOST_VALUES)
    thinned = replace(expression, mask=np.isin(np.arange(len(expression.mask)), genes[::step]))
    plain = replace(options, scale="center", within=None, top_genes=None)
    with warnings.catch_warnings(
        action="ignore", category=FactoromeWarning
    ):  # the fit repeats them
        prepared = prepare(thinned, plain, scale="center", allow_missing=True)
    return np.nan_to_num(prepared.matrix.to_dense(np.float32)), prepared.samples
