"""The tables of the verbs as pictures: gene sets, covariates and matches by factor."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from natsort import natsort_keygen, natsorted

from factorome.analysis.association.associate import associate
from factorome.model.errors import InputError, name_some, whole_number
from factorome.model.factorization import Factorization
from factorome.model.mentions import Function, Option
from factorome.plotting.panels.colours import SIGNED, STRENGTH, sign_key
from factorome.plotting.panels.panel import (
    MOST_LABELS,
    MOST_NAMES,
    ROW_INCHES,
    SIGNIFICANT,
    Axis,
    Key,
    Panel,
    bar_panel,
    checked_fit,
    message,
    named_columns,
    named_rows,
    no_factors,
    shorten,
)

_MOST_SETS = 45
_MOST_ACROSS = 20  # factors side by side, before a column is hard to trace to its name
_NO_TERMS = f"No gene set is enriched at FDR < {SIGNIFICANT}."


def enrichment(
    fit: Factorization | pd.DataFrame,
    gene_sets: Any = None,
    *,
    top: int = 2,
    gene_symbols: str | None = None,
) -> Panel:
    """A heatmap of each factor's best gene sets, across all factors.

    Parameters
    ----------
    fit
        The result of ``enrich``, or a fit to run it on.
    gene_sets, gene_symbols
        For ``enrich``, where a fit is given.
    top
        The most sets for each factor and direction. Where rows run out, the best come first.

    Examples
    --------
    >>> import factorome as fo
    >>> fit = fo.pca(fo.datasets.influenza(), rank=4)
    >>> ax = fo.pl.enrichment(fit, fo.datasets.gene_sets("blood"))
    """
    table = _terms(fit, gene_sets, gene_symbols)
    sets = _best_sets(table[table["padj"] < SIGNIFICANT], whole_number(top, "top"))
    if not sets:
        return message(_NO_TERMS)
    cells = table[table["gene_set"].isin(list(sets))].drop_duplicates(["gene_set", "factor"])
    value = _strength(cells["padj"]) * np.where(cells["direction"] == "down", -1, 1)
    reach = float(np.clip(np.ceil(value.abs().max()), 2, 10))
    cells = cells.assign(value=value.clip(-reach, reach), marked=cells["padj"] < SIGNIFICANT)
    return _sets_heatmap(
        cells,
        sets,
        natsorted(table["factor"].unique()),
        Key("-log10 FDR", SIGNED, limits=(-reach, reach)),
        "Enriched gene sets",
        f"red: up; blue: down; dot: FDR < {SIGNIFICANT}",
    )


def top_terms(
    fit: Factorization | pd.DataFrame,
    gene_sets: Any = None,
    *,
    top: int = 20,
    gene_symbols: str | None = None,
) -> Panel:
    """The most enriched gene sets over all factors, each with the factor that has it most.

    Parameters
    ----------
    fit
        The result of ``enrich``, or a fit to run it on.
    gene_sets, gene_symbols
        For ``enrich``, where a fit is given.
    top
        The number of sets.

    Examples
    --------
    >>> import factorome as fo
    >>> fit = fo.pca(fo.datasets.influenza(), rank=4)
    >>> ax = fo.pl.top_terms(fit, fo.datasets.gene_sets("blood"), top=10)
    """
    table = _terms(fit, gene_sets, gene_symbols)
    best = table[table["padj"] < SIGNIFICANT].drop_duplicates("gene_set")
    best = best.head(min(whole_number(top, "top"), MOST_NAMES))
    if not len(best):
        return message(_NO_TERMS)
    bars = best[["factor", "gene_set"]].assign(x=_strength(best["padj"]), group=best["direction"])
    names = [f"{shorten(row.gene_set, 56)}  {row.factor}" for row in best.itertuples()]
    key = sign_key("genes", shown=True)
    return bar_panel(bars, names, Axis("-log10 FDR"), title="Top gene sets", key=key, width=2.6)


def pathways(fit: Factorization, *, top: int = 3) -> Panel:
    """The gene sets that a pathway-guided fit gave each factor.

    Parameters
    ----------
    fit
        A fit with the table ``pathways``, as ``plier`` gives.
    top
        The most sets for each factor. Those that held-out genes confirm come first.

    Examples
    --------
    >>> import factorome as fo
    >>> flu = fo.datasets.influenza()
    >>> ax = fo.pl.pathways(fo.plier(flu, fo.datasets.gene_sets("blood"), rank=3))
    """
    if not checked_fit(fit).rank:
        return no_factors(fit)
    if "pathways" not in fit.tables:
        raise InputError(
            f"This fit was not guided by gene sets, as those of {Function('plier')} are. Test its "
            f"factors with {Function('enrich')}, and plot that table."
        )
    table = fit.tables["pathways"]
    relative = table["weight"] / table.groupby("factor", observed=True)["weight"].transform("max")
    table = table.assign(value=relative, marked=table["padj"] < SIGNIFICANT)
    table = table.sort_values(["marked", "value"], ascending=False, kind="stable")
    sets = _best_sets(table, whole_number(top, "top"))
    if not sets:
        return message("No factor uses a gene set.")
    cells = table[table["gene_set"].isin(list(sets))]
    return _sets_heatmap(
        cells,
        sets,
        natsorted(cells["factor"].unique()),
        Key("relative\nweight", STRENGTH, limits=(0.0, 1.0)),
        "Gene sets of each factor",
        f"dot: held-out genes agree, FDR < {SIGNIFICANT}",
    )


def associations(
    fit: Factorization | pd.DataFrame,
    covariates: Any = None,
    *,
    formula: str | None = None,
    unit: str | None = None,
    adjust: Any = None,
) -> Panel:
    """How much of each factor each sample annotation explains.

    Parameters
    ----------
    fit
        The result of ``associate``, or a fit to run it on.
    covariates, formula, unit, adjust
        For ``associate``, where a fit is given.

    Examples
    --------
    >>> import factorome as fo
    >>> fit = fo.pca(fo.datasets.influenza(), rank=4)
    >>> ax = fo.pl.associations(fit, formula="symptoms * hour")
    """
    needed = ["factor", "covariate", "r2", "padj"]
    options = {"covariates": covariates, "formula": formula, "unit": unit, "adjust": adjust}
    table = table_of(fit, associate, needed, **options)
    if not len(table):
        return message("No factor was tested against a sample annotation.")
    best = table.groupby("covariate", sort=False, observed=True)["padj"].min()
    kept = best.index[best.rank(method="first", na_option="bottom") <= MOST_NAMES]
    factors = natsorted(table["factor"].unique())
    rows, columns = ("covariate", list(kept)), ("factor", factors)
    if len(factors) > max(_MOST_ACROSS, len(kept)):
        rows, columns = columns, rows
    return _heatmap(
        table.assign(value=table["r2"], marked=table["padj"] < SIGNIFICANT),
        rows,
        columns,
        Key("R squared", STRENGTH, limits=(0.0, 1.0)),
        "Associations",
        f"dot: FDR < {SIGNIFICANT}",
    )


def matches(
    fit: Factorization | pd.DataFrame,
    other: Factorization | None = None,
    *,
    gene_symbols: str | None = None,
) -> Panel:
    """How the factors of two fits correlate, with the best reciprocal matches marked.

    Parameters
    ----------
    fit
        The result of ``match_factors``, or the first fit.
    other, gene_symbols
        The second fit, and the option of ``match_factors``.

    Examples
    --------
    >>> import factorome as fo
    >>> flu = fo.datasets.influenza()
    >>> women = flu.obs["sex"] == "female"
    >>> ax = fo.pl.matches(fo.pca(flu[women], rank=3), fo.pca(flu[~women], rank=3))
    """
    from factorome.analysis.matching import match_factors

    if isinstance(fit, Factorization) and other is None:
        raise InputError(f"Matches need two fits: give the second as {Option('other')}.")
    needed = ["factor_a", "factor_b", "similarity", "reciprocal"]
    table = table_of(fit, match_factors, needed, b=other, gene_symbols=gene_symbols)
    if not len(table):
        return message("One of the fits has no factors.")
    table = table.sort_values(["factor_a", "factor_b"], key=natsort_keygen())
    named = {side: _with_labels(table, side) for side in "ab"}
    cells = table.assign(**named, value=table["similarity"], marked=table["reciprocal"])
    rows, columns = (list(named[side].unique()) for side in "ab")
    pairs = cells[cells["marked"].astype(bool)]
    if crowded := len(columns) > _MOST_ACROSS:  # the matches fall in a line, and the rows name them
        columns = list(dict.fromkeys([*pairs["b"], *columns]))
    panel = _heatmap(
        cells,
        ("a", rows),
        ("b", columns),
        Key("similarity", SIGNED, limits=(-1.0, 1.0)),
        "Matches between two fits",
        "dot: a reciprocal match",
        ("second fit", "first fit"),
    )
    if not crowded:
        return panel
    partners = dict(zip(pairs["a"], pairs["factor_b"], strict=True))
    names = [f"{row} = {partners[row]}" if row in partners else row for row in rows]
    return replace(panel, y=named_rows(names, "first fit = its match"))


def _with_labels(table: pd.DataFrame, side: str) -> pd.Series:
    names = table[f"factor_{side}"].astype(str)
    if f"label_{side}" not in table:
        return names
    labels = table[f"label_{side}"].fillna("").map(lambda label: shorten(label, 26))
    return (labels + "  " + names).str.strip()


def table_of(
    source: Any, verb: Callable[..., pd.DataFrame], needed: list[str], **options: Any
) -> pd.DataFrame:
    """The verb's table, as it was given or computed from the fit."""
    if isinstance(source, Factorization):
        return verb(source, **options)
    if not isinstance(source, pd.DataFrame) or not set(needed) <= set(source.columns):
        raise InputError(
            f"This plot needs a fit, or the table of {Function(verb.__name__)}, which has the "
            f"columns {name_some(needed)}."
        )
    if any(value is not None for value in options.values()):
        raise InputError(
            f"The table is already computed: give those options to {Function(verb.__name__)}."
        )
    return source.reset_index(drop=True)


def _terms(source: Any, gene_sets: Any, gene_symbols: str | None) -> pd.DataFrame:
    from factorome.analysis.enrichment.enrich import enrich

    needed = ["factor", "direction", "gene_set", "pvalue", "padj"]
    table = table_of(source, enrich, needed, gene_sets=gene_sets, gene_symbols=gene_symbols)
    return table.sort_values(["padj", "pvalue"], kind="stable")


def _strength(padj: pd.Series) -> pd.Series:
    """-log10 FDR. A permutation test can give 0, which ranks with the smallest other value."""
    floor = padj[padj > 0].min() if (padj > 0).any() else 1e-3
    return -np.log10(padj.mask(padj == 0, min(floor, 1e-3)))


def _best_sets(ranked: pd.DataFrame, top: int) -> dict[str, str]:
    """Each factor's first sets in each direction, with that factor and in its order."""
    ranked = ranked.drop_duplicates(["factor", "gene_set"])
    lists = [name for name in ("factor", "direction") if name in ranked]
    place = ranked.groupby(lists, observed=True).cumcount()
    best = ranked.assign(place=place)[place < top].sort_values("place", kind="stable")
    best = best.iloc[np.argsort(best["factor"].duplicated().to_numpy(), kind="stable")]
    best = best.drop_duplicates("gene_set").head(_MOST_SETS)
    return dict(natsorted(best[["gene_set", "factor"]].values, key=lambda pair: pair[1]))


def _sets_heatmap(
    cells: pd.DataFrame, sets: dict[str, str], factors: list[str], key: Key, title: str, note: str
) -> Panel:
    """Sets by factors. Of many factors, only those that a set was chosen for are shown."""
    if len(factors) <= _MOST_ACROSS:
        return _heatmap(cells, ("gene_set", list(sets)), ("factor", factors), key, title, note)
    shown = list(dict.fromkeys(sets.values()))
    across = "the factors named at left" if len(shown) < len(factors) else ""
    panel = _heatmap(
        cells, ("gene_set", list(sets)), ("factor", shown), key, title, note, (across, "")
    )
    names = [f"{shorten(name, 56)}  {factor}" for name, factor in sets.items()]
    return replace(panel, y=named_rows(names, most=64))


def _heatmap(
    cells: pd.DataFrame,
    rows: tuple[str, list[str]],
    columns: tuple[str, list[str]],
    key: Key,
    title: str,
    note: str,
    titles: tuple[str, str] = ("", ""),
) -> Panel:
    """Tiles for every pair of these rows and columns. A pair that has no cell is drawn as 0."""
    names = [rows[0], columns[0]]
    grid = pd.MultiIndex.from_product([rows[1], columns[1]], names=names)
    cells = cells.drop_duplicates(names).set_index(names)
    y, x = np.divmod(np.arange(len(grid)), len(columns[1]))
    value = cells["value"].reindex(grid, fill_value=0.0)
    tiles = value.reset_index().assign(x=x.astype(float), y=-y.astype(float))
    marked = cells["marked"].astype(bool).reindex(grid, fill_value=False).to_numpy()
    across, down = (min(len(axis[1]), MOST_LABELS) for axis in (columns, rows))
    cell = float(np.clip(3.6 / max(across, down), ROW_INCHES, 0.34))
    return Panel(
        {"tiles": tiles, "marks": tiles[marked].drop(columns="value")},
        title,
        note,
        named_columns(columns[1], titles[0]),
        named_rows(rows[1], titles[1], 60),
        key,
        (max(1.0, cell * across), max(0.6, cell * down)),
    )
