"""Differences between the levels of a covariate, with their intervals."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from factorome.analysis.association.model import Model
from factorome.analysis.association.study import Study, column_names
from factorome.analysis.association.variables import Term, UntestableError, Variable
from factorome.model.errors import InputError, name_some, warn
from factorome.model.factorization import Factorization
from factorome.model.mentions import Function, Option
from factorome.numerics.stats.anova import FTest
from factorome.numerics.stats.fdr import benjamini_hochberg

CONFIDENCE = 0.95
_COLUMNS = {"factor": str, "contrast": str} | dict.fromkeys(
    ("estimate", "lower", "upper", "pvalue", "padj"), float
)


def contrasts(
    fit: Factorization,
    covariate: str,
    *,
    by: str | None = None,
    reference: Any = None,
    unit: str | None = None,
    adjust: str | Iterable[str] | None = None,
) -> pd.DataFrame:
    """Estimate how far each level of a covariate moves each factor from a reference level.

    The model is that of :func:`associate` for ``covariate * by``, with both read as categories.

    Parameters
    ----------
    fit
        Any fit.
    covariate
        The column whose levels are compared.
    by
        A column within each of whose levels they are compared.
    reference
        The level to compare with. By default the first.
    unit, adjust
        As in :func:`associate`.

    Returns
    -------
    DataFrame
        A row for each contrast and factor: ``factor``, ``contrast`` (such as ``7 - 0 | treated``),
        ``estimate``, the 95% interval from ``lower`` to ``upper``, ``pvalue``, and ``padj``
        (Benjamini-Hochberg over the whole table).

    Examples
    --------
    >>> import factorome as fo
    >>> fit = fo.pca(fo.datasets.influenza(), rank=4)
    >>> changes = fo.contrasts(fit, "hour", by="symptoms", reference=0)
    """
    variables = [_one_column(fit, covariate, "covariate")]
    if by is not None:
        variables.append(_one_column(fit, by, "by"))
        if variables[0].name == variables[1].name:
            raise InputError(f"{Option('by')} must name another column than {Option('covariate')}.")
    study = Study(fit, fit.samples, unit, adjust)
    if not fit.rank:
        return pd.DataFrame(columns=list(_COLUMNS)).astype(_COLUMNS)
    terms = [Term((variable,)) for variable in variables]
    model = study.model(terms if by is None else [*terms, Term(tuple(variables))])
    parts, absent = [], []
    for name, weights, rows in _differences(model, reference):
        if test := model.contrast(weights, rows):
            parts.append(_rows(fit, name, weights, study.discounted(test, model, variables)))
        else:
            absent.append(name)
    if not parts:
        model.test(model.terms[0])  # its refusal names the cause
        raise UntestableError(
            f"No level of {covariate!r} can be compared with the reference: the samples are absent "
            f"or have no replicates. For the trend of a number, use {Function('associate')}."
        )
    if absent:
        warn(f"These contrasts lack samples or replicates, and are left out: {name_some(absent)}.")
    table = pd.concat(parts, ignore_index=True)
    return table.assign(padj=benjamini_hochberg(table["pvalue"].to_numpy())).astype(_COLUMNS)


def _one_column(fit: Factorization, name: Any, option: str) -> Variable:
    names = column_names(fit.samples, name, option)
    if len(names) != 1:
        raise InputError(f"{Option(option)} must name one column of the sample table.")
    return Variable.of(fit.samples[names[0]])


def _differences(model: Model, reference: Any) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """Each contrast's name, its weights on the coefficients, and the samples of its group."""
    main, *others = model.terms
    covariate = main.variables[0]
    assert covariate.levels is not None
    base = 0 if reference is None else _place_of(reference, covariate.levels, covariate.name)
    by = others[0].variables[0] if others else None
    groups = [""] if by is None or by.levels is None else [f" | {level}" for level in by.levels]
    for group, suffix in enumerate(groups):
        rows = np.ones(len(model.scores), bool) if by is None else by.codes == group
        for level in np.delete(np.arange(covariate.n_levels), base):
            pair = np.array([level, base])
            weights = np.zeros(sum(map(len, model.places.values())))
            weights[model.places[main][pair]] = 1, -1
            if others:
                weights[model.places[others[1]][pair * len(groups) + group]] = 1, -1
            yield f"{covariate.levels[level]} - {covariate.levels[base]}{suffix}", weights, rows


def _place_of(reference: Any, levels: pd.Index, name: Any) -> int:
    """The shell gives 0 as text, and R gives it as 0.0, so levels match as text or as numbers."""
    texts, text = levels.astype(str), str(reference)
    matches = texts == text
    if not matches.any():
        numbers = pd.to_numeric(texts.append(pd.Index([text])), errors="coerce")
        matches = (numbers[:-1] == numbers[-1]) | (texts.str.lower() == text.lower())
    if matches.sum() != 1:
        raise InputError(
            f"{Option('reference')} is {reference!r}, which is no level of {name!r}. Its levels: "
            f"{name_some(levels, 30)}."
        )
    return int(matches.argmax())


def _rows(fit: Factorization, name: str, weights: np.ndarray, test: FTest) -> pd.DataFrame:
    estimate = weights @ test.coefficients
    margin = special.stdtrit(test.df_error, (1 + CONFIDENCE) / 2) * np.sqrt(test.variance)
    columns = (fit.factors.index, name, estimate, estimate - margin, estimate + margin, test.pvalue)
    return pd.DataFrame(dict(zip(_COLUMNS, columns, strict=False)))
