"""Score new samples on the factors of a fit."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from factorome.analysis.marker_scores import marker_scores
from factorome.genes.identity import symbols_on_both_sides, under_names
from factorome.model.errors import InputError, name_some, warn, whole_number
from factorome.model.expression import UNREAD_KEY, Expression, as_expression
from factorome.model.factorization import Factorization
from factorome.model.mentions import Option, Setting
from factorome.numerics.matrix.least_squares import sample_scores
from factorome.numerics.parallel.progress import one_bar
from factorome.preprocess.absent_genes import standardised_over_all
from factorome.preprocess.prepare import Prepared, Preprocess, prepare, replay

FEWEST_TO_RESCALE = 3
_ONE_GROUP = "factorome_cohort"


@one_bar("Projection")
def project(
    fit: Factorization,
    data: Any,
    *,
    markers: int | None = None,
    rescale: bool = False,
    min_coverage: float = 0.5,
    gene_symbols: str | None = None,
    layer: str | None = None,
) -> pd.DataFrame:
    """Score new samples, by least squares on the genes that they share with the fit.

    The fit's own preprocessing is replayed, so a sample scores the same alone or in a batch.

    Parameters
    ----------
    fit
        The result of any method with one input.
    data
        An AnnData or a samples-by-genes DataFrame, of the same kind of values as the fit's data.
        Backed and Dask-backed data are read a block at a time.
    markers
        Score each factor by the mean of this many of its strongest genes, standardised. 20 follow
        cell proportions better than the factor itself. Where the fit did not standardise its genes,
        that is done within these samples.
    rescale
        Estimate the preprocessing anew within these samples, as another platform or laboratory
        needs. Scores are then relative to this cohort.
    min_coverage
        Refuse data whose genes hold less than this share of the squared loadings, averaged over
        the factors.
    gene_symbols
        A column of the gene table of the fit, the data or both, to match their genes by. Case is
        ignored where that is unambiguous, and genes of the data that share a symbol are combined.
    layer
        The layer of an AnnData to use. By default it is the one that was fitted, if the data have
        it, and otherwise ``"X"``.

    Returns
    -------
    pandas.DataFrame
        Samples x factors. ``attrs["coverage"]`` holds ``genes``, the number that the model uses;
        ``shared``, how many of them the data have; and ``factors``, each factor's share of its
        squared loadings on those. A warning says so when genes are absent.

    Examples
    --------
    >>> import factorome as fo
    >>> flu = fo.datasets.influenza()
    >>> fit = fo.pca(flu[:200], rank=4)
    >>> fo.project(fit, flu[200:]).shape
    (52, 4)
    """
    markers = None if markers is None else whole_number(markers, "markers")
    prepared = checked_prepared(
        fit,
        data,
        layer=layer,
        gene_symbols=gene_symbols,
        rescale=rescale,
        min_coverage=min_coverage,
    )
    return scores_of(fit, prepared, markers)


def checked_prepared(
    fit: Factorization, data: Any, *, min_coverage: float, **options: Any
) -> Prepared:
    """:func:`prepared_as_in`, refused unless the usable genes cover enough of the fit."""
    if not isinstance(fit, Factorization):
        raise InputError(f"{Option('fit')} must be a Factorization, not {type(fit).__name__}.")
    if not isinstance(min_coverage, int | float) or not 0 <= min_coverage <= 1:
        raise InputError(
            f"{Option('min_coverage')} must be a fraction from 0 to 1, not {min_coverage!r}."
        )
    prepared = prepared_as_in(fit, data, min_coverage=min_coverage, **options)
    _coverage(_model(fit), prepared.genes.index, min_coverage)
    return prepared


def scores_of(fit: Factorization, prepared: Prepared, markers: int | None = None) -> pd.DataFrame:
    """Samples x factors, with the genes' coverage in ``attrs``."""
    model, genes, weights = _model(fit), prepared.genes.index, fit.projection.weights
    coverage = _coverage(model, genes, 0.0)
    if coverage["shared"] < coverage["genes"]:
        warn(_coverage_warning(coverage))
    if markers:
        values = marker_scores(fit, prepared, markers)
    else:
        values = sample_scores(
            prepared.matrix,
            model.reindex(genes, fill_value=0.0).to_numpy(float),
            ridge=fit.projection.ridge,
            has_missing=prepared.has_missing,
            weights=None if weights is None else weights.loc[genes].to_numpy(),
        )
    scores = pd.DataFrame(values, prepared.samples.index, fit.factors.index)
    scores.attrs["coverage"] = coverage
    return scores


def prepared_as_in(
    fit: Factorization,
    data: Any,
    *,
    layer: str | None = None,
    gene_symbols: str | None = None,
    rescale: bool = False,
    min_coverage: float = 0.0,
) -> Prepared:
    """The data as the fit sees them: its layer, its names for the genes, and its preprocessing."""
    if fit.projection.refusal:
        raise InputError(fit.projection.refusal)
    expression = as_expression(data, layer=layer or fitted_layer(fit, data))
    expression = named_as_in(fit, expression, gene_symbols)
    _coverage(_model(fit), expression.genes.index, min_coverage)  # before reading any values
    return _preprocessed(fit, expression, rescale)


def _model(fit: Factorization) -> pd.DataFrame:
    return fit.loadings[fit.prior.in_model] if fit.prior else fit.loadings


def fitted_layer(fit: Factorization, data: Any, view: str = "") -> str | None:
    """The layer that the fit, or its view, was made from, if the data have it."""
    layer = fit.info.get("preprocess", {}).get("layer")
    layer = layer.get(view) if isinstance(layer, Mapping) else layer
    if not layer or isinstance(data, pd.DataFrame):
        return None
    if layer in getattr(data, "layers", ()):
        return str(layer)
    if layer in list(getattr(data, "uns", {}).get(UNREAD_KEY, ())):
        raise InputError(
            f"The fit was made from the assay {layer!r}, but another was read from this R object. "
            f"Read it with {Setting('assay', layer)}, or pass {Setting('layer', 'X')} to go on."
        )
    return None


def named_as_in(fit: Factorization, expression: Expression, gene_symbols: str | None) -> Expression:
    """The data, with their genes under the fit's names."""
    names = fit.support["preprocess"].index  # with the genes that only set the size factors
    sides = [(fit.genes.reindex(names), names), (expression.genes, expression.genes.index)]
    symbols, own = symbols_on_both_sides(sides, gene_symbols)
    return under_names(expression, own, names, symbols, add=fit.info["preprocess"]["linear"])


def _preprocessed(fit: Factorization, expression: Expression, rescale: bool) -> Prepared:
    record = fit.info["preprocess"]
    allow_missing = fit.projection.allows_missing
    if not rescale:
        prepared = replay(
            record,
            fit.support["preprocess"],
            expression,
            fitted=fit.samples,
            allow_missing=allow_missing,
        )
        return standardised_over_all(prepared, fit.loadings)
    if len(expression.samples) < FEWEST_TO_RESCALE:
        raise InputError(
            f"{Option('rescale')} needs a cohort of {FEWEST_TO_RESCALE} or more samples, and the "
            f"data have {len(expression.samples)}. Leave it out to use the fit's own preprocessing."
        )
    table = expression.samples
    within, remove, keep = (
        [term["name"] for term in terms if term and _varies(table, term["name"])]
        for terms in ([record["within"]], record["remove"], record.get("keep", ()))
    )
    # Centring in one group is centring the genes.
    centred = record["within"] and not within and record["scale"] != "genes"
    options = Preprocess(
        normalize=_normalization_of_cohort(record, expression),
        scale=record["scale"],
        within=within[0] if within else _ONE_GROUP if centred else None,
        remove=remove,
        keep=keep if remove or within else None,
    )
    if centred:
        expression = replace(expression, samples=table.assign(**{_ONE_GROUP: "all"}))
    shared = replace(expression, mask=expression.genes.index.isin(fit.genes.index))
    prepared = prepare(shared, options, scale=record["scale"], allow_missing=allow_missing)
    return replace(prepared, samples=prepared.samples.drop(columns=_ONE_GROUP, errors="ignore"))


def _varies(table: pd.DataFrame, name: str) -> bool:
    return name in table and table[name].nunique() > 1


def _normalization_of_cohort(record: Mapping[str, Any], expression: Expression) -> str | None:
    """Counts are treated as the fit's counts were; a fit of normalised values logs them."""
    if expression.linear:
        return record["normalize"] if record["linear"] else "log"
    if (
        record["linear"]
        and record.get("values", "linear") != "linear"
        and not expression.normalized
    ):
        return record["normalize"]  # the user asked for it on values that looked like these
    return "auto" if record.get("requested") else None


def _coverage(model: pd.DataFrame, genes: pd.Index, least: float) -> dict[str, Any]:
    shared = model.index.isin(genes)
    squares = np.square(model.to_numpy(float))
    shares = 1 - squares[~shared].sum(axis=0) / np.maximum(squares.sum(axis=0), 1e-300)
    mean = shares.mean() if len(shares) else 1.0
    if mean < least or shared.sum() < max(2, len(shares)):
        raise InputError(
            f"The data have {shared.sum():,} of the fit's {len(model):,} genes, with {mean:.0%} of "
            f"its squared loadings. The fit's genes look like {name_some(model.index[:3])}; the "
            f"data's like {name_some(genes[:3])}. Name the genes alike, with samples in rows; for "
            f"a small panel of genes, lower {Option('min_coverage')}."
        )
    factors = dict(zip(model.columns, shares.tolist(), strict=True))
    return {"genes": len(model), "shared": int(shared.sum()), "factors": factors}


def _coverage_warning(coverage: Mapping[str, Any]) -> str:
    worst = sorted(coverage["factors"].items(), key=lambda item: item[1])[:3]
    shares = ", ".join(f"{factor} {share:.0%}" for factor, share in worst)
    return (
        f"Scores rest on {coverage['shared']:,} of the fit's {coverage['genes']:,} genes; the data "
        "lack the others." + (f" The least covered factors keep: {shares}." if worst else "")
    )
