"""The design matrix of what preprocessing takes out of each gene."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from factorome.model.columns import is_quantity, ordered_levels, sample_column
from factorome.model.errors import InputError, name_some
from factorome.model.mentions import Setting
from factorome.numerics.stats.anova import indicators

Term = Mapping[str, Any]


def describe_term(samples: pd.DataFrame, name: str, role: str) -> dict[str, Any]:
    """Record a column's levels, or its mean and SD, so that new samples are coded alike."""
    column = sample_column(samples, name, role)
    if role != "within" and is_quantity(column):
        values = _numbers(column)
        return {"name": name, "mean": float(values.mean()), "sd": float(values.std()) or 1.0}
    levels = ordered_levels(column)
    if len(levels) == len(samples):
        raise InputError(
            f"{Setting(role, name)} would leave nothing to fit: every sample has its own level."
        )
    return {"name": name, "levels": list(dict.fromkeys(map(_label, levels)))}


def _numbers(column: pd.Series) -> np.ndarray:
    """A quantity as numbers. Dates and durations count days."""
    column = column.infer_objects()
    if column.dtype.kind == "M":
        column = pd.to_datetime(column, utc=True) - pd.Timestamp(0, tz="UTC")
    if column.dtype.kind == "m":
        column = column / pd.Timedelta(days=1)
    values = pd.to_numeric(column, errors="coerce").to_numpy(float, na_value=np.nan)
    if not np.isfinite(values).all():
        raise InputError(
            f"{column.name!r} is taken as a quantity, and is not a finite number for samples "
            f"{name_some(column.index[~np.isfinite(values)])}. Correct it."
        )
    return values


def _label(level: object) -> str:
    """A level as text that does not depend on its type: 2.0 is 2, and midnight is its date."""
    return re.sub(r"(?<=\d)\.0$| 00:00:00$", "", str(level))


def group_codes(samples: pd.DataFrame, term: Term | None, role: str = "within") -> np.ndarray:
    """Each sample's position among the term's levels; all 0 where there is no term."""
    if term is None:
        return np.zeros(len(samples), np.int64)
    column = sample_column(samples, term["name"], role)
    own_codes, own_levels = pd.factorize(column)
    places = {_label(level): place for place, level in enumerate(term["levels"])}
    codes = np.array([places.get(_label(level), -1) for level in own_levels])[own_codes]
    if (codes < 0).any():
        raise InputError(
            f"The fit was not made with {term['name']} {name_some(column[codes < 0].unique())}, so "
            f"it cannot adjust those samples. It knows {name_some(term['levels'])}. "
            f"{Setting('rescale', True)} scores new batches relative to their own cohort."
        )
    return codes.astype(np.int64)


def design_matrix(
    samples: pd.DataFrame, within: Term | None, remove: Sequence[Term]
) -> sparse.csr_array:
    """Samples x terms: an indicator for each group, then the covariates.

    A categorical covariate is coded against its first level.
    """
    parts = [_indicators(samples, within, "within")]
    parts += [term_columns(samples, term, "remove") for term in remove]
    return parts[0] if len(parts) == 1 else sparse.hstack(parts, format="csr")


def term_columns(samples: pd.DataFrame, term: Term, role: str) -> sparse.csr_array:
    """One covariate's columns of a design that has a constant."""
    if "levels" in term:
        return _indicators(samples, term, role)[:, 1:]
    values = _numbers(sample_column(samples, term["name"], role))
    return sparse.csr_array((values[:, None] - term["mean"]) / term["sd"])


def _indicators(samples: pd.DataFrame, term: Term | None, role: str) -> sparse.csr_array:
    levels = 1 if term is None else len(term["levels"])
    return indicators(group_codes(samples, term, role), levels)


def removed_offsets(samples: pd.DataFrame, record: Mapping[str, Any]) -> np.ndarray:
    """Samples x terms: the patterns that the recorded preprocessing took out of every gene."""
    design = design_matrix(samples, record["within"], record["remove"]).toarray()
    if record["scale"] == "samples":  # rescaling the samples afterwards blurs them
        return design[:, :0]
    if any(term["protected"] for term in record.get("keep", ())):
        # What is kept overlaps what is removed, so only each gene's mean is wholly gone.
        return np.ones((len(design), int(centres_genes(record))))
    return design if centres_genes(record) else (design - design.mean(axis=0))[:, 1:]


def centres_genes(record: Mapping[str, Any]) -> bool:
    """Whether the recorded preprocessing takes out each gene's mean."""
    return record["scale"] in ("genes", "center") or record["within"] is not None
