"""The design matrix of what preprocessing takes out of each gene."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from factorome.model.columns import ordered_levels, sample_column
from factorome.model.errors import InputError, name_some
from factorome.model.mentions import Setting

Term = Mapping[str, Any]


def describe_term(samples: pd.DataFrame, name: str, role: str) -> dict[str, Any]:
    """Record a column's levels, or its mean and SD, so that new samples are coded alike."""
    column = sample_column(samples, name, role)
    if role == "remove" and column.dtype.kind in "iuf":
        return {"name": name, "mean": float(column.mean()), "sd": float(column.std(ddof=0)) or 1.0}
    levels = ordered_levels(column)
    if len(levels) == len(samples):
        raise InputError(
            f"{Setting(role, name)} would leave nothing to fit: every sample has its own level."
        )
    return {"name": name, "levels": [str(level) for level in levels]}


def group_codes(samples: pd.DataFrame, term: Term | None, role: str = "within") -> np.ndarray:
    """Each sample's position among the term's levels; all 0 where there is no term."""
    if term is None:
        return np.zeros(len(samples), np.int64)
    column = sample_column(samples, term["name"], role).astype(str)
    codes = pd.Index(term["levels"]).get_indexer(pd.Index(column))
    if (codes < 0).any():
        raise InputError(
            f"The fit was not made with {term['name']} {name_some(column[codes < 0].unique())}, so "
            f"it cannot adjust those samples. It knows {name_some(term['levels'])}."
        )
    return codes.astype(np.int64)


def design_matrix(
    samples: pd.DataFrame, within: Term | None, remove: Sequence[Term]
) -> sparse.csr_array:
    """Samples x terms: an indicator for each group, then the covariates.

    A categorical covariate is coded against its first level.
    """

    def indicators(term: Term | None, role: str) -> sparse.csr_array:
        levels = 1 if term is None else len(term["levels"])
        codes = group_codes(samples, term, role)
        return sparse.csr_array(
            (np.ones(len(codes)), codes, np.arange(len(codes) + 1)), shape=(len(codes), levels)
        )

    parts = [indicators(within, "within")]
    for term in remove:
        if "levels" in term:
            parts.append(indicators(term, "remove")[:, 1:])
        else:
            values = sample_column(samples, term["name"], "remove").to_numpy(float)
            parts.append(sparse.csr_array((values[:, None] - term["mean"]) / term["sd"]))
    return parts[0] if len(parts) == 1 else sparse.hstack(parts, format="csr")


def removed_offsets(samples: pd.DataFrame, record: Mapping[str, Any]) -> np.ndarray:
    """Samples x terms: the patterns that the recorded preprocessing took out of every gene."""
    design = design_matrix(samples, record["within"], record["remove"]).toarray()
    if record["scale"] == "samples":  # rescaling the samples afterwards blurs them
        return design[:, :0]
    return design if centres_genes(record) else (design - design.mean(axis=0))[:, 1:]


def centres_genes(record: Mapping[str, Any]) -> bool:
    """Whether the recorded preprocessing takes out each gene's mean."""
    return record["scale"] in ("genes", "center") or record["within"] is not None
