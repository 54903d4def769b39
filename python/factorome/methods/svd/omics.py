"""The kinds of single-cell view, how each is recognised, and how each is scaled."""

import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from factorome.model.errors import InputError, name_some
from factorome.model.expression import Expression
from factorome.model.mentions import Option, Setting
from factorome.numerics.matrix.blocks import Block, BlockMatrix, Matrix, scale_rows, with_data
from factorome.numerics.svd.responses import gene_moments
from factorome.preprocess.prepare import Prepared, Preprocess, as_preprocess, prepare

KINDS = ("expression", "methylation", "accessibility")
_NAME_HINTS = {
    "expression": re.compile(r"(?<![a-z])(sc|sn|m)?(rna|gex|expr|transcript)"),
    "methylation": re.compile(r"methyl|(?<![a-z])(meth?|dnam|cpg|[rw][rg]bs)(?![a-z])"),
    "accessibility": re.compile(r"atac|access|dnase|(?<![a-z])(acc|peaks?|gpc)(?![a-z])"),
}
_INTERVAL = re.compile(r"\w+[:_-]\d+[_-]\d+")
_SCALING_STEPS = {
    "methylation": ["2x - 1 where observed", "cells divided by their absolute sums"],
    "accessibility": ["cells divided by their absolute sums"],
}


@dataclass(frozen=True)
class Survey:
    """What the stored values of a view look like."""

    lowest: float
    highest: float
    has_nan: bool
    fractional: bool
    observed: np.ndarray  # cells: stored values that are not NaN
    non_zero: np.ndarray  # cells


@dataclass(frozen=True)
class View:
    """A view ready to be decomposed. ``prepared`` is there if ordinary preprocessing made it."""

    matrix: BlockMatrix
    genes: pd.DataFrame
    samples: pd.Index
    dropped: pd.DataFrame
    steps: list[str]
    prepared: Prepared | None = None


def _entries(values: Matrix) -> np.ndarray:
    return values if isinstance(values, np.ndarray) else values.data


def _row_sums(values: Matrix, entries: np.ndarray) -> np.ndarray:
    """Sum, for each cell, something known for each of its stored values."""
    if isinstance(values, np.ndarray):
        return entries.sum(axis=1, dtype=float)
    sums = np.zeros(values.shape[0])
    filled = np.flatnonzero(np.diff(values.indptr))
    if len(filled):
        sums[filled] = np.add.reduceat(entries, values.indptr[filled], dtype=float)
    return sums


def survey(expression: Expression) -> Survey:
    """Look at every value once, and refuse infinite ones."""
    lowest, highest, has_nan, fractional = np.inf, -np.inf, False, False
    observed, non_zero = np.zeros((2, len(expression.samples)))
    for rows, values in expression.values:
        entries = _entries(values)
        if not entries.size:
            continue
        lowest = np.fmin(lowest, np.fmin.reduce(entries, axis=None))
        highest = np.fmax(highest, np.fmax.reduce(entries, axis=None))
        if lowest == -np.inf or highest == np.inf:
            found = np.isinf(entries)
            cells, genes = (found if found.ndim == 2 else with_data(values, found)).nonzero()
            raise InputError(
                f"{expression.genes.index[genes[0]]} is infinite in cell "
                f"{expression.samples.index[rows][cells[0]]}. Correct it, or make it NaN."
            )
        known = entries == entries
        has_nan = has_nan or not known.all()
        fractional = fractional or bool((entries > np.floor(entries)).any())
        observed[rows] = _row_sums(values, known)
        non_zero[rows] = _row_sums(values, known & (entries != 0))
    return Survey(float(lowest), float(highest), has_nan, fractional, observed, non_zero)


def settle_kind(name: str, given: Any, expression: Expression, seen: Survey) -> str:
    """Check the kind that was given, or infer it from the view's name and values."""
    if given is not None and given not in KINDS:
        raise InputError(
            f"{Option('kinds')} must hold {name_some(map(repr, KINDS))}, not {given!r}."
        )
    hinted = [kind for kind, hint in _NAME_HINTS.items() if hint.search(name.lower())]
    kind = given or (hinted[0] if len(hinted) == 1 else _kind_by_values(expression, seen))
    if kind is None:
        raise InputError(
            f"Its values, from {seen.lowest:g} to {seen.highest:g}, do not tell its kind. "
            f"Pass {Setting('kinds', {name: '...'})} with one of {name_some(map(repr, KINDS))}; "
            "methylation must be a fraction, not a percentage."
        )
    return str(kind)


def _kind_by_values(expression: Expression, seen: Survey) -> str | None:
    """``None`` where the values could be of two kinds that are scaled differently."""
    if seen.lowest >= 0 and seen.highest <= 1:
        if expression.values.sparse:
            return "methylation" if seen.lowest == 0 else None
        return "methylation" if seen.has_nan or seen.fractional else None
    if seen.lowest == 0 and seen.highest == 100 and (seen.has_nan or expression.values.sparse):
        return None
    intervals = all(_INTERVAL.fullmatch(name) for name in expression.genes.index[:100])
    if intervals:
        return "accessibility" if seen.lowest >= 0 and not seen.has_nan else None
    return "expression"


def choose_scaling(kind: str, preprocess: Any, *, own: bool) -> Preprocess | str | None:
    """Ordinary preprocessing, the kind whose recipe applies, or ``None`` for values as given.

    ``own`` says that ``preprocess`` was given for this very view, and not for all.
    """
    if preprocess is None:
        return None
    options = as_preprocess(preprocess)
    return options if kind == "expression" or (own and isinstance(preprocess, Preprocess)) else kind


def scale_view(
    name: str, expression: Expression, seen: Survey, scaling: Preprocess | str | None
) -> View:
    """Apply what :func:`choose_scaling` chose."""
    if isinstance(scaling, Preprocess):
        prepared = prepare(expression, scaling, scale="samples", allow_missing=True)
        matrix = prepared.matrix
        if prepared.has_missing:
            matrix = _filled_with_means(matrix)
        steps = list(prepared.record["steps"])
        return View(
            matrix, prepared.genes, prepared.samples.index, prepared.dropped, steps, prepared
        )
    if scaling == "methylation":
        _check_methylation(name, expression, seen)
    raw = BlockMatrix.of(expression.values)
    columns = None if expression.mask.all() else np.flatnonzero(expression.mask)

    def block(i: int) -> Block:
        values = raw.block(i).values
        return _scaled(values if columns is None else values[:, columns], scaling, seen.has_nan)

    genes = expression.genes if columns is None else expression.genes.iloc[columns]
    return View(
        replace(raw, shape=(raw.shape[0], len(genes)), block=block),
        genes,
        expression.samples.index,
        expression.dropped,
        _SCALING_STEPS[scaling] if scaling else ["values taken as given"],
    )


def _check_methylation(name: str, expression: Expression, seen: Survey) -> None:
    if seen.lowest < 0 or seen.highest > 1:
        raise InputError(
            f"Methylation must lie between 0 and 1, and these values run from {seen.lowest:g} to "
            f"{seen.highest:g}. Divide percentages by 100. For values that are already scaled, "
            f"pass {Setting('preprocess', {name: None})}; for another kind of data, "
            f"{Setting('kinds')}."
        )
    # Calls that reach 1 reach 0 too, so the zeros must have been dropped.
    if expression.values.sparse and seen.lowest > 0 and seen.highest == 1:
        raise InputError(
            "This sparse methylation view stores no zeros, so unmethylated sites cannot be told "
            "from those not measured. Store the measured zeros, pass a dense matrix with NaN for "
            "what is missing, or take the values as given with "
            f"{Setting('preprocess', {name: None})}."
        )


def _filled_with_means(matrix: BlockMatrix) -> BlockMatrix:
    """NaN as the gene's mean, which adds nothing to any pattern."""
    none = np.zeros((matrix.shape[0], 0))
    means = gene_moments(matrix, none, has_missing=True, n_jobs=1).means

    def block(i: int) -> Block:
        values = matrix.block(i).to_dense()
        return Block.plain(np.where(np.isnan(values), means, values))

    return replace(matrix, block=block)


def _scaled(values: Matrix, kind: str | None, has_nan: bool) -> Block:
    """A missing value becomes 0, which adds nothing to any product."""
    entries = _entries(values)
    if kind == "methylation":
        entries = np.multiply(entries, 2, dtype=float)
        entries -= 1
    if has_nan:
        entries = np.where(np.isnan(entries), 0, entries)
    values = entries if isinstance(values, np.ndarray) else with_data(values, entries)
    if kind is None:
        return Block.plain(values)
    sums = _row_sums(values, np.abs(entries))
    return Block.plain(scale_rows(values, 1 / np.where(sums > 0, sums, 1)))
