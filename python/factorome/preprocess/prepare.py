"""Choose the preprocessing, fit it to the data, and replay it on new samples."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from factorome.model.errors import InputError, name_some, whole_number
from factorome.model.expression import Expression, dropped_table, join_dropped
from factorome.model.mentions import Option, Phrase, Setting
from factorome.numerics.matrix.blocks import BlockMatrix
from factorome.numerics.matrix.moments import Profile, profile, regress_genes
from factorome.preprocess.covariates import centres_genes, describe_term, design_matrix, group_codes
from factorome.preprocess.frozen_vst import ZERO, stabilised, with_vst
from factorome.preprocess.normalize import Normalizer, fit_normalizer
from factorome.preprocess.screening import check_values, gene_faults, screen_samples
from factorome.preprocess.transform import Samples, Transform

logger = logging.getLogger(__name__)

_ALLOWED = Phrase('"auto", None or a Preprocess', '"auto", NULL or a preprocessParam()', "auto")
_NORMALIZE_STEPS = {"log": "log1p", "pearson": "Pearson residuals", "vst": "variance stabilised"}
_SCALE_STEPS = {
    "genes": "genes standardised",
    "samples": "samples standardised",
    "center": "genes centred",
}


@dataclass(frozen=True, kw_only=True)
class Preprocess:
    """What is done to the values before a fit.

    Parameters
    ----------
    normalize
        ``"log"`` divides counts by size factors and takes ``log1p``; ``"pearson"`` gives
        negative-binomial residuals; ``"vst"`` stabilises the variance as DESeq2 does; ``None``
        leaves the values. ``"auto"`` is ``"log"`` for data on a linear scale, else ``None``.
    scale
        Standardise ``"genes"`` or ``"samples"``, ``"center"`` the genes, or ``None``.
        ``"auto"`` is the method's own choice.
    within
        A column of the sample table, such as the species. Each group is normalised and centred
        by itself. ``"auto"`` is the method's own choice, and ``None`` is no column.
    remove
        Columns of the sample table to regress out. Numbers are slopes: store a batch number as
        text or as a category.
    top_genes
        Keep this many genes, those that vary most after the steps above.
    """

    normalize: str | None = "auto"
    scale: str | None = "auto"
    within: str | None = "auto"
    remove: str | Sequence[str] | None = None
    top_genes: int | None = None

    def __post_init__(self) -> None:
        for name, steps in (("normalize", _NORMALIZE_STEPS), ("scale", _SCALE_STEPS)):
            value, choices = getattr(self, name), ["auto", *steps, None]
            if value not in choices:
                raise InputError(f"{Option(name)} must be one of {choices}, not {value!r}.")
        if not isinstance(self.within, str | None):
            raise InputError(
                f"{Option('within')} must name one column of the sample table: {self.within!r}."
            )
        if not isinstance(self.remove, str | None):
            object.__setattr__(self, "remove", tuple(self.remove))
        if self.top_genes is not None:
            object.__setattr__(
                self, "top_genes", whole_number(self.top_genes, "top_genes", least=2)
            )


@dataclass(frozen=True)
class Prepared:
    """Preprocessed data, what was left out of it, and all that :func:`replay` needs."""

    matrix: BlockMatrix
    genes: pd.DataFrame
    samples: pd.DataFrame
    dropped: pd.DataFrame
    record: Mapping[str, Any]
    state: pd.DataFrame
    has_missing: bool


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
    table = expression.samples
    removed = [options.remove] if isinstance(options.remove, str) else options.remove or ()
    grouping = None if options.within == "auto" else options.within
    within = describe_term(table, grouping, "within") if grouping else None
    groups = group_codes(table, within)
    seen = profile(expression.values, groups)
    check_values(expression, seen, allow_missing=allow_missing)
    kept, empty = screen_samples(expression, seen)
    normalizer = fit_normalizer(
        _normalization(options, expression, seen), expression.values, seen, groups
    )
    record: dict[str, Any] = {
        "normalize": normalizer.method,
        "source": expression.normalized,
        "linear": not expression.normalized and (seen.linear or normalizer.method is not None),
        "median_of_ratios": bool(np.isfinite(normalizer.log_means).any()),
        "dispersion_trend": list(normalizer.trend),
        "limit": normalizer.limit,
        "scale": scale if options.scale == "auto" else options.scale,
        "within": within,
        "remove": [describe_term(table, name, "remove") for name in removed],
        "top_genes": options.top_genes,
    }
    record["steps"] = _steps(record)
    logger.info("Preprocessing: %s.", "; ".join(record["steps"]))

    samples = _samples(expression, record, kept, seen)
    faults = gene_faults(seen, counts=normalizer.method is not None)
    transform, faults = _fit_transform(normalizer, samples, record, expression.mask, faults, seen)
    faulty = expression.mask & (faults != "")
    left_out = dropped_table("gene", expression.genes.index[faulty], faults[faulty])
    return Prepared(
        transform.matrix(samples),
        expression.genes.iloc[transform.columns],
        table[kept],
        join_dropped([expression.dropped, empty, left_out]),
        record,
        with_vst(transform.to_frame(expression.genes.index), expression),
        bool(seen.missing[:, transform.columns].any()),
    )


def replay(
    record: Mapping[str, Any],
    state: pd.DataFrame,
    expression: Expression,
    *,
    allow_missing: bool = False,
) -> Prepared:
    """Apply a fit's preprocessing to new samples, on the genes they share, in the fit's order.

    The genes must have the fit's names. Each sample's result depends on that sample alone.
    """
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
    if ZERO in state and seen.linear and not expression.normalized:
        expression = stabilised(expression, state)
        seen = profile(expression.values)
    used = positions[transform.columns]
    mask = np.isin(np.arange(len(expression.genes)), used)
    check_values(replace(expression, mask=mask), seen, allow_missing=allow_missing)
    _check_same_scale(record, expression, seen)
    kept, empty = screen_samples(expression, seen)
    unmoved = np.array_equal(positions, np.arange(len(expression.genes)))
    samples = replace(
        _samples(expression, record, kept, seen), columns=None if unmoved else positions
    )
    return Prepared(
        transform.matrix(samples),
        expression.genes.iloc[used],
        expression.samples[kept],
        join_dropped([expression.dropped, empty]),
        record,
        state,
        bool(seen.missing[:, used].any()),
    )


def _normalization(options: Preprocess, expression: Expression, seen: Profile) -> str | None:
    if options.normalize == "auto":
        return "log" if seen.linear and not expression.normalized else None
    if options.normalize and (expression.normalized or seen.lowest.min() < 0):
        evidence = expression.normalized or "they hold negative values"
        raise InputError(
            f"{Setting('normalize', options.normalize)} needs counts, and these data are already "
            f"normalised ({evidence}). Pass the counts, or leave {Option('normalize')} out."
        )
    return options.normalize


def _check_same_scale(record: Mapping[str, Any], expression: Expression, seen: Profile) -> None:
    linear = seen.linear and not expression.normalized
    if record["linear"] and not linear and (expression.normalized or not seen.whole):
        raise InputError(
            "The fit was made from counts, but the new values look already normalised. "
            "Pass their counts."
        )
    if linear and not record["linear"]:
        raise InputError(
            "The fit was made from normalised values, but the new ones look like counts. "
            "Normalise them as the fit's data were."
        )


def _samples(
    expression: Expression, record: Mapping[str, Any], kept: np.ndarray, seen: Profile
) -> Samples:
    return Samples(
        expression.values,
        kept,
        group_codes(expression.samples, record["within"]),
        design_matrix(expression.samples, record["within"], record["remove"]),
        as_dense=record["normalize"] == "pearson" or bool(seen.missing.any()),
    )


def _fit_transform(
    normalizer: Normalizer,
    samples: Samples,
    record: Mapping[str, Any],
    mask: np.ndarray,
    faults: np.ndarray,
    seen: Profile,
) -> tuple[Transform, np.ndarray]:
    """Estimate each gene's offsets and spread. Adds the genes that this drops to ``faults``."""
    scale, faults = record["scale"], faults.copy()
    columns = _usable(mask, faults)
    centred = centres_genes(record)
    if not (centred or record["remove"] or record["top_genes"] or normalizer.zero):
        return Transform(normalizer, columns, None, None, scale == "samples"), faults
    blocks = (
        (design, normalizer.apply(values, groups, columns))
        for values, groups, design in map(samples.read, samples.slices())
    )
    effects, spread = regress_genes(blocks, has_missing=bool(seen.missing[:, columns].any()))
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


def _steps(record: Mapping[str, Any]) -> list[str]:
    """What was done, in words."""
    if record["normalize"]:
        sizes = "median of ratios" if record["median_of_ratios"] else "library size"
        steps = [f"size factors by {sizes}", _NORMALIZE_STEPS[record["normalize"]]]
    else:
        steps = [record["source"] or "values taken as normalised"]
    if record["within"]:
        steps.append(f"centred within each {record['within']['name']}")
    steps += [f"{term['name']} regressed out" for term in record["remove"]]
    if record["top_genes"]:
        steps.append(f"the {record['top_genes']:,} most variable genes kept")
    return [*steps, _SCALE_STEPS[record["scale"]]] if record["scale"] else steps
