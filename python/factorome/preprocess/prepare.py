"""Choose the preprocessing, fit it to the data, and replay it on new samples."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from factorome.model.errors import InputError, name_some, warn, whole_number
from factorome.model.expression import Expression, dropped_table, join_dropped
from factorome.model.mentions import Option, Phrase, Setting
from factorome.model.value_scale import Scale, judge_scale, refuse_mixed_scales
from factorome.numerics.matrix.blocks import BlockMatrix
from factorome.numerics.matrix.moments import Profile, profile
from factorome.numerics.matrix.products import held
from factorome.preprocess.amounts import unit_of, with_gene_factors
from factorome.preprocess.covariates import describe_term, design_matrix, group_codes
from factorome.preprocess.frozen_vst import LOG_MEAN, freeze, stabilised
from factorome.preprocess.gene_effects import fit_transform
from factorome.preprocess.given_sizes import GIVEN, at_fit, at_replay
from factorome.preprocess.normalize import Normalizer, fit_leveller, fit_normalizer, no_normalizer
from factorome.preprocess.protection import with_protection
from factorome.preprocess.same_scale import check_same_scale, sketch
from factorome.preprocess.screening import check_values, gene_faults, screen_samples
from factorome.preprocess.steps import NORMALIZE_STEPS, SCALE_STEPS, describe_steps
from factorome.preprocess.transform import Samples, Transform

logger = logging.getLogger(__name__)

_ALLOWED = Phrase('"auto", None or a Preprocess', '"auto", NULL or a preprocessParam()', "auto")
_AS_GIVEN = str(Setting("normalize", None))


@dataclass(frozen=True, kw_only=True)
class Preprocess:
    """What is done to the values before a fit.

    Parameters
    ----------
    normalize
        ``"log"`` divides counts by size factors and takes ``log1p``; ``"pearson"`` gives
        negative-binomial residuals; ``"vst"`` stabilises the variance as DESeq2 does; ``None``
        leaves the values. ``"auto"`` is ``"log"`` for data on a linear scale; from logs it removes
        any shifts of whole samples.
    scale
        Standardise ``"genes"`` or ``"samples"``, ``"center"`` the genes, or ``None``.
        ``"auto"`` is the method's own choice.
    within
        A column of the sample table, such as the species. Each group is normalised and centred
        by itself. ``"auto"`` is the method's own choice, and ``None`` is no column.
    remove
        Columns of the sample table to regress out. Text, and a few repeated whole numbers or dates,
        are groups. Other numbers, and those named as a quantity such as ``age``, are slopes.
    keep
        Columns whose effects ``remove`` must leave in the data, such as the condition. This is
        the ``design`` of limma's ``removeBatchEffect``.
    top_genes
        Keep this many genes, those that vary most after the steps above.

    Examples
    --------
    >>> import factorome as fo
    >>> steps = fo.Preprocess(remove="sex", keep="symptoms", top_genes=500)
    >>> fo.pca(fo.datasets.influenza(), rank=2, preprocess=steps).loadings.shape
    (500, 2)
    """

    normalize: str | None = "auto"
    scale: str | None = "auto"
    within: str | None = "auto"
    remove: str | Sequence[str] | None = None
    keep: str | Sequence[str] | None = None
    top_genes: int | None = None

    def __post_init__(self) -> None:
        for name, steps in (("normalize", NORMALIZE_STEPS), ("scale", SCALE_STEPS)):
            value, choices = getattr(self, name), ["auto", *steps, None]
            if value not in choices:
                raise InputError(f"{Option(name)} must be one of {choices}, not {value!r}.")
        if not isinstance(self.within, str | None):
            raise InputError(
                f"{Option('within')} must name one column of the sample table: {self.within!r}."
            )
        for name in ("remove", "keep"):
            value = getattr(self, name)
            if not isinstance(value, str | Iterable | None):
                raise InputError(
                    f"{Option(name)} must name columns of the sample table: {value!r}."
                )
            if not isinstance(value, str | None):
                object.__setattr__(self, name, tuple(value))
        if self.keep and not (self.remove or self.within not in (None, "auto")):
            raise InputError(
                f"{Option('keep')} protects columns from {Option('remove')}, which is not given."
            )
        if self.top_genes is not None:
            object.__setattr__(
                self, "top_genes", whole_number(self.top_genes, "top_genes", least=2)
            )


@dataclass(frozen=True)
class Prepared:
    """Preprocessed data, what was left out of it, and all that :func:`replay` needs."""

    matrix: BlockMatrix
    unscaled: BlockMatrix  # ``matrix`` before genes or samples are standardised
    genes: pd.DataFrame
    samples: pd.DataFrame
    dropped: pd.DataFrame
    record: Mapping[str, Any]
    state: pd.DataFrame
    has_missing: bool
    detected: np.ndarray  # genes: the share of the given values that were not zero

    def held(self, n_jobs: int | None) -> "Prepared":
        """The same, with a modest matrix preprocessed once for all its passes."""
        matrix = held(self.matrix, n_jobs=n_jobs)
        unscaled = matrix if self.unscaled is self.matrix else self.unscaled
        return replace(self, matrix=matrix, unscaled=unscaled)


def as_preprocess(preprocess: object) -> Preprocess:
    """Read a fitter's ``preprocess=`` option."""
    if isinstance(preprocess, Preprocess):
        return preprocess
    if preprocess is None:
        return Preprocess(normalize=None, scale=None, within=None)
    if isinstance(preprocess, str) and preprocess == "auto":
        return Preprocess()
    raise InputError(f"{Option('preprocess')} must be {_ALLOWED}, not {preprocess!r}.")


def prepare(
    expression: Expression, preprocess: object, *, scale: str | None, allow_missing: bool = False
) -> Prepared:
    """Screen and preprocess the data. ``scale`` is what ``"auto"`` means to the calling method."""
    options = as_preprocess(preprocess)
    if options.normalize:
        expression = with_gene_factors(expression)
    table = expression.samples
    grouping = None if options.within == "auto" else options.within
    within = describe_term(table, grouping, "within") if grouping else None
    groups = group_codes(table, within)
    seen = profile(expression.values, groups)
    check_values(expression, seen, allow_missing=allow_missing)
    kept, empty = screen_samples(expression, seen)
    normalizer, record = _normalization(options, expression, seen, groups)
    record |= {
        "layer": expression.layer,
        "scale": scale if options.scale == "auto" else options.scale,
        "within": within,
        "remove": _terms(table, options.remove, "remove"),
        "keep": _terms(table, options.keep, "keep"),
        "top_genes": options.top_genes,
    }
    samples = _samples(expression, record, kept, seen, normalizer)
    if record["own_size_factors"]:
        sizes, table = at_fit(table, samples.estimated_sizes(normalizer))
        samples = replace(samples, sizes=sizes)
    faults = gene_faults(seen, counts=normalizer.method is not None, unit=record["unit"])
    if normalizer.fills is not None:
        faults[np.isnan(normalizer.fills) & (faults == "")] = "barely detected"
    record["keep"] = with_protection(table, record, samples, normalizer, faults == "")
    record["steps"] = describe_steps(record)
    logger.info("Preprocessing: %s.", "; ".join(record["steps"]))

    idle = normalizer.shifts is not None and not record["shifts"]  # they wait for new samples
    active = replace(normalizer, shifts=None) if idle else normalizer
    transform, faults = fit_transform(active, samples, table, record, expression.mask, faults, seen)
    record["complete"] = not seen.missing[:, transform.columns].any()
    sketched, record["ranges"] = (
        ({}, {})
        if record["linear"]
        else sketch(expression.values, seen, zero_is_missing=normalizer.fills is not None)
    )
    state = replace(transform, normalizer=normalizer).to_frame(expression.genes.index, sketched)
    if frozen := freeze(expression):
        record["vst"], state, table = frozen.points, state.join(frozen.state), frozen.samples
    faulty = expression.mask & (faults != "")
    left_out = dropped_table("gene", expression.genes.index[faulty], faults[faulty])
    return Prepared(
        *transform.matrices(samples),
        _rows(expression.genes, transform.columns),
        table[kept],
        join_dropped([expression.dropped, empty, left_out]),
        record,
        state,
        not record["complete"],
        seen.detected_shares[transform.columns],
    )


def replay(
    record: Mapping[str, Any],
    state: pd.DataFrame,
    expression: Expression,
    *,
    fitted: pd.DataFrame | None = None,
    allow_missing: bool = False,
) -> Prepared:
    """Apply a fit's preprocessing to new samples, on the genes they share, in the fit's order.

    The genes must have the fit's names. Each sample's result depends on that sample alone.
    ``fitted`` is the fit's sample table, which puts the data's own size factors on its scale.
    """
    if record["normalize"] or LOG_MEAN in state:
        expression = with_gene_factors(expression)
    positions = expression.genes.index.get_indexer(state.index)
    shared, positions = state[positions >= 0], positions[positions >= 0]
    transform = Transform.from_frame(record, shared)
    if len(transform.columns) < 2:
        raise InputError(
            f"The data share {len(transform.columns)} genes with the fit. The fit's genes are "
            f"named like {name_some(state.index[:3])}, the data's like "
            f"{name_some(expression.genes.index[:3])}."
        )
    seen = profile(expression.values)
    if not expression.normalized and record.get("requested"):
        refuse_mixed_scales(expression.values, expression.samples.index, "each kind alone", seen)
    fitted = pd.DataFrame() if fitted is None else fitted
    if LOG_MEAN in state:
        expression = stabilised(expression, record, state, fitted)
        seen = profile(expression.values)
    elif record["source"] == "DESeq2 VST" and not expression.samples.index.equals(fitted.index):
        warn(
            "This fit did not keep its VST, so the scores depend on which samples were transformed "
            "together. Fit the DESeqDataSet again."
        )
    used = positions[transform.columns]
    mask = np.isin(np.arange(len(expression.genes)), used)
    check_values(replace(expression, mask=mask), seen, allow_missing=allow_missing)
    kept, empty = screen_samples(expression, seen)
    check_same_scale(record, state, expression, seen)
    unmoved = np.array_equal(positions, np.arange(len(expression.genes)))
    samples = _samples(expression, record, kept, seen, transform.normalizer)
    samples = replace(samples, columns=None if unmoved else positions)
    if record["normalize"] and (GIVEN in expression.samples or record.get("own_size_factors")):
        estimated = samples.estimated_sizes(transform.normalizer)
        samples = replace(samples, sizes=at_replay(expression.samples, estimated, fitted))
    return Prepared(
        *transform.matrices(samples),
        _rows(expression.genes, used),
        expression.samples[kept],
        join_dropped([expression.dropped, empty]),
        record,
        state,
        bool(seen.missing[:, used].any()),
        seen.detected_shares[used],
    )


def _rows(table: pd.DataFrame, positions: np.ndarray) -> pd.DataFrame:
    """A table that loses nothing keeps its index, whose names need not be checked again."""
    whole = np.array_equal(positions, np.arange(len(table)))
    return table.copy() if whole else table.iloc[positions]


def _terms(table: pd.DataFrame, names: str | Sequence[str] | None, role: str) -> list[Any]:
    listed = [names] if isinstance(names, str) else names or ()
    return [describe_term(table, name, role) for name in listed]


def _normalization(
    options: Preprocess, expression: Expression, seen: Profile, groups: np.ndarray
) -> tuple[Normalizer, dict[str, Any]]:
    """The first step, which suits the scale of the values, and its part of the record."""
    source, method = expression.values, options.normalize
    values = Scale.ADDITIVE if expression.normalized else judge_scale(source)
    linear, negative = values is Scale.LINEAR, bool(seen.lowest.min() < 0)
    if method and not expression.normalized:
        refuse_mixed_scales(source, expression.samples.index, _AS_GIVEN, seen)
    if method == "auto":
        method = "log" if linear else None
    elif method and (expression.normalized or (negative and not linear)):
        evidence = expression.normalized or "they hold negative values"
        raise InputError(
            f"{Setting('normalize', method)} needs counts, and these data are already "
            f"normalised ({evidence}). Pass the counts, or leave {Option('normalize')} out."
        )
    unit = unit_of(source, seen) if method and linear else 1.0
    if method:
        normalizer = fit_normalizer(method, source, seen, groups, unit)
    elif options.normalize and values is Scale.ADDITIVE and not expression.normalized:
        normalizer = fit_leveller(source, seen, groups)
    else:
        normalizer = no_normalizer(source.shape[1])
    least_shift = normalizer.shifts.least if normalizer.shifts else 0.0
    return normalizer, {
        "requested": options.normalize,
        "normalize": method,
        "source": expression.normalized,
        "log_base": expression.log_base,
        "values": str(values),
        "whole": seen.whole,
        "linear": linear or method is not None,
        "unit": unit,
        "floored": bool(method) and negative,
        "own_size_factors": bool(method) and GIVEN in expression.samples,
        "median_of_ratios": bool(np.isfinite(normalizer.log_means).any()),
        "steady_genes": normalizer.steady,
        "shifts": normalizer.shifts is not None and not least_shift,
        "least_shift": least_shift,
        "undetected": normalizer.fills is not None,
        "dispersion_trend": list(normalizer.trend),
        "limit": normalizer.limit,
    }


def _samples(
    expression: Expression,
    record: Mapping[str, Any],
    kept: np.ndarray,
    seen: Profile,
    normalizer: Normalizer,
) -> Samples:
    needs_dense = normalizer.method == "pearson" or normalizer.fills is not None
    return Samples(
        expression.values,
        kept,
        group_codes(expression.samples, record["within"]),
        design_matrix(expression.samples, record["within"], record["remove"]),
        as_dense=needs_dense or bool(seen.missing.any()),
        floored=normalizer.method is not None and bool(seen.lowest.min() < 0),
    )
