"""A fit's factors on new samples, as a fit."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from factorome.analysis.profiles import with_profiles
from factorome.analysis.projection import checked_prepared, scores_of
from factorome.model.columns import sample_column
from factorome.model.contract import Transfer
from factorome.model.design import Design
from factorome.model.errors import InputError
from factorome.model.factorization import MODEL_SCORES, Factorization, rests_on_one_sample
from factorome.model.mentions import Setting
from factorome.numerics.matrix.squares import total_squares
from factorome.numerics.parallel.progress import one_bar
from factorome.preprocess.prepare import Prepared


@one_bar("Transfer")
def transfer(
    fit: Factorization,
    data: Any,
    modes: str | Sequence[str] | None = None,
    *,
    rescale: bool | None = None,
    min_coverage: float = 0.5,
    gene_symbols: str | None = None,
    layer: str | None = None,
) -> Factorization:
    """Score new samples, and return them as a fit that every verb, plot and the report take.

    Parameters
    ----------
    fit, data, min_coverage, gene_symbols, layer
        As for :func:`project`.
    modes
        Columns of the new sample table to describe the factors by, such as subject and time. By
        default, those of the fit's modes that it has.
    rescale
        Whether to estimate the preprocessing anew within these samples. By default that is done
        only where the fit's own does not apply: on another scale, or in new batches. The printout
        says which.

    Returns
    -------
    Factorization
        The same loadings, gene lists, labels and stability, with the new samples' scores,
        sample table and shares of variance.

    Examples
    --------
    >>> import factorome as fo
    >>> flu = fo.datasets.influenza()
    >>> first = flu.obs["subject"].cat.codes % 2 == 0
    >>> there = fo.transfer(fo.programmes(flu[first], ["subject", "hour"]), flu[~first])
    >>> len(there.modes["subject"])
    8
    """
    options: dict[str, Any] = {
        "min_coverage": min_coverage,
        "gene_symbols": gene_symbols,
        "layer": layer,
    }
    try:
        prepared = checked_prepared(fit, data, rescale=bool(rescale), **options)
    except InputError as refusal:
        if rescale is not None or Setting("rescale", True) not in refusal.mentions:
            raise
        prepared, rescale = checked_prepared(fit, data, rescale=True, **options), True
    scores = scores_of(fit, prepared)
    info, support = dict(fit.info), dict(fit.support)
    support.pop(MODEL_SCORES, None)
    record = Transfer(fit.fitted_scores, bool(rescale), gene_symbols, layer)
    for part in (record, _design(fit, prepared.samples, modes)):
        part.store(info, support)
    info["reason"] = _summary(fit, scores.attrs["coverage"], bool(rescale))
    factors = fit.factors.drop(columns=["n_samples", "n_subjects"], errors="ignore").assign(
        variance=_variance(fit, prepared, scores), single_sample=rests_on_one_sample(scores.values)
    )
    tables = {"dropped": prepared.dropped} | ({"pathways": fit.prior.links} if fit.prior else {})
    moved = replace(
        fit,
        scores=pd.DataFrame(scores.to_numpy(), scores.index, scores.columns),
        samples=prepared.samples.copy(),
        modes={},
        factors=factors,
        tables=tables,
        info=info,
        support=support,
    )
    return with_profiles(moved)


def _design(fit: Factorization, samples: pd.DataFrame, modes: str | Sequence[str] | None) -> Design:
    if modes is not None:
        names = [modes] if isinstance(modes, str) else list(modes)
        for name in names:
            sample_column(samples, name, "modes")
        return Design.resolve(samples, names)
    whole = samples.columns[samples.notna().all()]
    names = [name for name in fit.design.modes if name in whole and samples[name].nunique() > 1]
    return Design.resolve(samples, names, {name: fit.design.columns[name].role for name in names})


def _variance(fit: Factorization, prepared: Prepared, scores: pd.DataFrame) -> np.ndarray:
    """Each factor's sum of squares on the shared genes, as a share of the new data's."""
    if prepared.has_missing:
        total = sum(np.nansum(np.square(block.to_dense())) for _, block in prepared.matrix)
    else:
        total = total_squares(prepared.matrix, n_jobs=None)
    lengths = np.square(fit.loadings.loc[prepared.genes.index].to_numpy(float)).sum(axis=0)
    squares = lengths * np.square(scores.to_numpy()).sum(axis=0)
    return np.asarray(squares / max(total, squares.sum(), 1e-300))


def _summary(fit: Factorization, coverage: dict[str, Any], rescale: bool) -> str:
    how = (
        "with the preprocessing estimated anew, so their scores are relative to their own cohort"
        if rescale
        else "with the preprocessing of that fit"
    )
    return (
        f"The factors and their genes come from a fit of {len(fit.fitted_scores):,} other samples. "
        f"These samples were scored on {coverage['shared']:,} of its {coverage['genes']:,} genes, "
        f"{how}."
    )
