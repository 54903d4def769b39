"""Which sample annotations each factor follows. docs/association.md explains the tests."""

import logging
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from factorome.analysis.association.formula import Formula, Part, is_formula, read_formula
from factorome.analysis.association.model import Model
from factorome.analysis.association.study import Study, annotations_of, column_names
from factorome.analysis.association.variables import (
    Term,
    UntestableError,
)
from factorome.model.errors import InputError, name_some
from factorome.model.factorization import Factorization
from factorome.model.mentions import Option
from factorome.numerics.stats.fdr import benjamini_hochberg

_COLUMNS = {
    "factor": str,
    "covariate": str,
    "n": np.int64,
    "r2": float,
    "pvalue": float,
    "padj": float,
    "level": str,
    "direction": str,
    "contrast": str,
    "estimate": float,
}


def associate(
    fit: Factorization,
    covariates: str | Iterable[str] | pd.Series | pd.DataFrame | None = None,
    *,
    formula: str | None = None,
    unit: str | None = None,
    adjust: str | Iterable[str] | None = None,
) -> pd.DataFrame:
    """Test each factor against sample annotations, at the level where their replicates are.

    Categories are tested by ANOVA, numbers by regression, and continuous time as a smooth curve.
    Where samples repeat, the subjects are a random effect.

    Parameters
    ----------
    fit
        Any fit.
    covariates
        Columns to test one by one: names in ``fit.samples``, or a new table indexed by sample
        name. By default, every column that can be tested. A sample that lacks a value is left out.
        Text with operators that is no column's name is taken as ``formula``.
    formula
        Terms to test in one model, such as ``"symptoms * hour"``.
    unit
        The column that names the independent replicates, such as the donor of each cell. By
        default it is found from the design, the nesting of the columns and the scores.
        ``"samples"`` declares every sample independent.
    adjust
        Columns whose effects are taken out first.

    Returns
    -------
    DataFrame
        A row for each term and factor: ``factor``, ``covariate``, ``n`` (values tested), ``r2``
        (partial), ``pvalue``, ``padj`` (Benjamini-Hochberg over the factors) and ``level``: the
        unit's name, ``"within <unit>"`` or ``"samples"``. ``contrast`` names the term's largest
        difference from its first level, ``estimate`` is its size, and ``direction`` its sign.

    Examples
    --------
    >>> import factorome as fo
    >>> fit = fo.pca(fo.datasets.influenza(), rank=4)
    >>> tests = fo.associate(fit, "symptoms * hour")
    >>> list(tests["covariate"].unique())
    ['symptoms', 'hour', 'symptoms:hour']
    """
    if formula is not None and (covariates is not None or not isinstance(formula, str)):
        raise InputError(
            f"Give {Option('formula')} as text, such as 'a * b', without {Option('covariates')}."
        )
    if formula is not None or is_formula(covariates, list(fit.samples.columns)):
        text = str(covariates if formula is None else formula)
        parts = _test_formula(fit, read_formula(text, fit.samples.columns), unit, adjust)
    else:
        table, names = _covariate_table(fit.samples, covariates)
        study = Study(fit, table, unit, adjust)
        parts = _test_columns(study, names if fit.rank else [], required=covariates is not None)
    result = pd.concat(parts, ignore_index=True) if parts else pd.DataFrame(columns=list(_COLUMNS))
    return result.astype(_COLUMNS)


def associate_column(study: Study, name: Any) -> pd.DataFrame:
    """The rows of :func:`associate` for one column that is tested on its own."""
    covariate = study.variable(Part(name))
    model = study.model_of_one(covariate)
    return _rows(study, model, Term((covariate,)), model.terms[0])


def _test_formula(fit: Factorization, formula: Formula, unit: Any, adjust: Any) -> list[Any]:
    units = list(dict.fromkeys([*formula.units, *np.ravel([] if unit is None else unit).tolist()]))
    if len(units) > 1:
        raise InputError(
            f"A model has one column of replicates, but the formula and {Option('unit')} name "
            f"{name_some(units)}. Keep the coarsest, or put the other in {Option('adjust')}."
        )
    study = Study(fit, fit.samples, next(iter(units), None), adjust)
    if not fit.rank:
        return []
    terms = [Term(tuple(map(study.variable, parts))) for parts in formula.terms]
    model = study.model(terms)
    return [
        _rows(study, model, term, taken) for term, taken in zip(terms, model.terms, strict=True)
    ]


def _test_columns(study: Study, names: list[Any], *, required: bool) -> list[pd.DataFrame]:
    parts = []
    for name in names:
        try:
            parts.append(associate_column(study, name))
        except UntestableError as error:
            if required:
                raise
            logging.getLogger(__name__).debug("Not tested: %s", error)
    return parts


def _rows(study: Study, model: Model, term: Term, taken: Term) -> pd.DataFrame:
    """The table of a term. ``taken`` is that term on the model's own samples."""
    found = model.test(taken)
    test = study.discounted(found.test, model, term.variables)
    pvalue = test.pvalue
    direction = np.select([found.estimate > 0, found.estimate < 0], ["up", "down"], "")
    columns = (
        *(study.names, term.name, found.n, test.r2, pvalue, benjamini_hochberg(pvalue)),
        *(found.level, direction, found.contrast, found.estimate),
    )
    return pd.DataFrame(dict(zip(_COLUMNS, columns, strict=True)))


def _covariate_table(samples: pd.DataFrame, covariates: Any) -> tuple[pd.DataFrame, list[Any]]:
    """The sample table with any new covariates joined by name, and the columns to test."""
    if covariates is None:
        return samples, annotations_of(samples)
    if isinstance(covariates, pd.Series):
        covariates = covariates.to_frame(
            "covariate" if covariates.name is None else covariates.name
        )
    if not isinstance(covariates, pd.DataFrame):
        return samples, column_names(samples, covariates, "covariates")
    new = covariates.set_axis(covariates.index.astype(str))
    if not new.index.is_unique or not new.index.isin(samples.index).any():
        raise InputError(
            "A table of covariates needs one row for each sample, indexed by its name. It has "
            f"{name_some(new.index, 3)}; the fit has {name_some(samples.index, 3)}."
        )
    table = samples.drop(columns=new.columns, errors="ignore").join(new)
    return table, column_names(table, new.columns, "covariates")
