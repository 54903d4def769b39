"""Estimate each gene's mean, the effects of covariates on it, and its spread."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from factorome.model.errors import InputError
from factorome.numerics.matrix.moments import Profile, regress_genes
from factorome.preprocess.covariates import centres_genes, term_columns
from factorome.preprocess.normalize import Normalizer
from factorome.preprocess.transform import Samples, Transform


def fit_transform(
    normalizer: Normalizer,
    samples: Samples,
    table: pd.DataFrame,
    record: Mapping[str, Any],
    mask: np.ndarray,
    faults: np.ndarray,
    seen: Profile,
) -> tuple[Transform, np.ndarray]:
    """The whole transform, and ``faults`` with the genes that it drops."""
    scale, faults = record["scale"], faults.copy()
    columns = _usable(mask, faults)
    centred = centres_genes(record)
    if not (centred or record["remove"] or record["top_genes"] or normalizer.zero):
        return Transform(normalizer, columns, None, None, scale == "samples"), faults
    protected = [term_columns(table, t, "keep").toarray() for t in record["keep"] if t["protected"]]
    # Centred, so that what stays in a gene does not move its mean.
    protected = [sparse.csr_array(part - part[samples.kept].mean(axis=0)) for part in protected]
    full = (
        replace(samples, design=sparse.hstack([samples.design, *protected], format="csr"))
        if protected
        else samples
    )
    effects, spread = regress_genes(
        (
            (rows.design, rows.normalised(normalizer, columns))
            for rows in map(full.read, full.slices())
        ),
        has_missing=bool(seen.missing[:, columns].any()),
        protected=full.design.shape[1] - samples.design.shape[1],
    )
    if not centred:
        # The covariates' effects go, and each gene keeps its mean.
        shares = samples.design[samples.kept].mean(axis=0)
        effects[0] = -normalizer.zero - shares[1:] @ effects[1:]
    if record["top_genes"]:
        ranked = columns[np.argsort(-spread, kind="stable")]
        faults[ranked[record["top_genes"] :]] = "not among the most variable"
    faults[columns[spread == 0]] = "constant after preprocessing"
    left = faults[columns] == ""
    transform = Transform(
        normalizer,
        _usable(mask, faults),
        effects[:, left],
        spread[left] if scale == "genes" else None,
        scale == "samples",
    )
    return transform, faults


def _usable(mask: np.ndarray, faults: np.ndarray) -> np.ndarray:
    columns = np.flatnonzero(mask & (faults == ""))
    if len(columns) < 2:
        counts = pd.Series(faults[mask & (faults != "")]).value_counts()
        lost = "".join(f"; {count:,} {fault}" for fault, count in counts.items())
        raise InputError(
            f"A fit needs two or more genes that vary across samples: {len(columns)} found{lost}."
        )
    return columns
