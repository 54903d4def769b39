"""Name each factor by the gene sets that its genes fall into."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from factorome.analysis.enrichment.over_representation import over_represented
from factorome.analysis.enrichment.ranked import ranked_enrichment
from factorome.analysis.selection.select import select_genes
from factorome.genes.identity import mean_by_symbol, symbols_of
from factorome.genes.sets import GeneSets, Membership, match_gene_sets
from factorome.io.formats.gene_set_files import read_gene_sets
from factorome.model.errors import InputError, name_some, warn, whole_number
from factorome.model.factorization import Factorization
from factorome.model.mentions import Option
from factorome.numerics.parallel.progress import one_bar

_COLUMNS = {
    "factor": str,
    "direction": str,
    "gene_set": str,
    "test": str,
    "set_size": int,
    "list_size": float,
    "overlap": float,
    "fold_enrichment": float,
    "nes": float,
    "auc": float,
    "pvalue": float,
    "padj": float,
    "genes": str,
}


@one_bar("Enrichment")
def enrich(
    fit: Factorization,
    gene_sets: Any = None,
    *,
    method: str = "ora",
    factors: str | Iterable[str] | None = None,
    gene_symbols: str | None = None,
    min_size: int = 5,
    max_size: int | None = None,
    top_genes: int | None = None,
    fdr: float = 0.01,
    rng: Any = 0,
    n_jobs: int | None = None,
) -> pd.DataFrame:
    """Test each factor against gene sets.

    Sets that a fit was given as its prior are not tested again, which would be circular: they are
    reported by their held-out AUC.

    Parameters
    ----------
    fit
        The result of any method.
    gene_sets
        Anything that :func:`read_gene_sets` takes. A PLIER fit needs none.
    method
        ``"ora"`` tests the over-representation of each factor's selected genes of each sign,
        against the genes of the fit. ``"gsea"`` is gseapy's ranked test on all loadings.
    factors
        Names such as ``"F1"``. By default all, but for factors that do not rise above noise.
    gene_symbols
        The column of the gene table that names genes as the sets do.
    min_size, max_size
        Test the sets with this many genes in the fit.
    top_genes, fdr
        For ``"ora"``: test only this many of a list's strongest genes; and the ``fdr`` of
        :func:`select_genes`. By default a list is tested whole, and a long one at its top too.
    rng, n_jobs
        For ``"gsea"``: the seed of its permutations, and the number of threads.

    Returns
    -------
    pandas.DataFrame
        A row for each factor, direction (``"up"`` or ``"down"``) and set, by factor and P-value:
        ``factor``, ``direction``, ``gene_set``, ``test`` (``"ora"``, ``"gsea"`` or
        ``"held_out"``), ``set_size``, ``list_size``, ``overlap``, ``fold_enrichment``, ``nes``,
        ``auc``, ``pvalue``, ``padj`` and ``genes`` (joined by ``;``), then ``view`` if there are
        several. A column that a test does not give is NaN. Sets that hold none of a list's
        genes count towards ``padj`` but have no row.

    Examples
    --------
    >>> import factorome as fo
    >>> fit = fo.pca(fo.datasets.influenza(), rank=4)
    >>> terms = fo.enrich(fit, fo.datasets.gene_sets("blood"))
    >>> best = terms.sort_values("pvalue").groupby("factor").head(1)
    """
    if not isinstance(fit, Factorization):
        raise InputError(f"{Option('fit')} must be a Factorization, not {type(fit).__name__}.")
    if method not in ("ora", "gsea"):
        raise InputError(f'{Option("method")} must be "ora" or "gsea", not {method!r}.')
    top_genes = None if top_genes is None else whole_number(top_genes, "top_genes")
    names = fit.resolve_factors(factors)
    if factors is None and "above_noise" in fit.factors:
        names = list(fit.factors.index[fit.factors["above_noise"].to_numpy(bool)])
    if gene_sets is None:
        return _finish([_held_out_links(fit, names, None)], fit)
    gene_symbols = gene_symbols or fit.gene_symbols
    symbols = symbols_of(fit.genes, fit.gene_names, gene_symbols)
    views = list(_match_views(fit, symbols, read_gene_sets(gene_sets), min_size, max_size))
    chosen = _selected_genes(fit, names, fdr) if method == "ora" else {}
    parts = []
    for view, rows, library in views:
        own = _own_sets(fit, library)
        if own:
            parts.append(_held_out_links(fit, names, own))
            library = library.keep_sets(~library.sets.isin(list(own)))
        if not len(library.sets):
            continue
        if method == "ora":
            lists = _gene_lists(fit, chosen, view, rows, symbols, library, top_genes)
            found = [over_represented(library, dict(lists), cut=top_genes is None)]
        else:
            loadings = mean_by_symbol(fit.loadings[names].to_numpy(float)[rows], symbols[rows])
            found = ranked_enrichment(library, loadings, names, rng=rng, n_jobs=n_jobs)
        parts += [table.assign(test=method, view=view) for table in found]
    return _finish(parts, fit)


def _match_views(
    fit: Factorization, symbols: pd.Index, sets: GeneSets, min_size: int, max_size: int | None
) -> Iterator[tuple[str, np.ndarray, Membership]]:
    """Each view's name, rows and sets. A view whose features are not genes is passed over."""
    views = fit.view_rows()
    refusals = {}
    for view, rows in views.items():
        try:
            library = match_gene_sets(
                sets, fit.genes.iloc[rows], symbols[rows], min_size=min_size, max_size=max_size
            )
        except InputError as refusal:
            refusals[view] = refusal
        else:
            yield view, rows, library
    if len(refusals) == len(views):
        raise next(iter(refusals.values()))
    if refusals:
        warn(f"Too few features are in the gene sets to test these views: {name_some(refusals)}.")


def _selected_genes(fit: Factorization, names: list[str], fdr: float) -> dict[str, pd.DataFrame]:
    # One factor at a time, since the chi-squared rule would test several jointly.
    tables = ((name, select_genes(fit, name, fdr=fdr)) for name in names)
    return {name: table[table["selected"].to_numpy(bool)] for name, table in tables}


def _gene_lists(
    fit: Factorization,
    chosen: dict[str, pd.DataFrame],
    view: str,
    rows: np.ndarray,
    symbols: pd.Index,
    library: Membership,
    most: int | None,
) -> Iterator[tuple[tuple[str, str], np.ndarray]]:
    """Each factor's selected genes of each sign, strongest first, as positions in the library."""
    own_names = fit.gene_names[rows]
    codes = library.genes.get_indexer(symbols[rows])
    for factor, table in chosen.items():
        if fit.views:
            table = table[table["view"] == view]
        signs = np.sign(table.get("effect", table["loading"]).fillna(table["loading"]).to_numpy())
        genes = codes[own_names.get_indexer(table["gene"])]
        for direction, sign in (("up", 1), ("down", -1)):
            strongest = pd.unique(genes[signs == sign])[:most]
            if len(strongest):
                yield (factor, direction), strongest


def _own_sets(fit: Factorization, library: Membership) -> dict[str, str]:
    """The sets that are in the prior, by name or by content, and their names there."""
    if fit.prior is None:
        return {}
    prior = fit.prior.sets["fingerprint"]
    pairs = pd.DataFrame({"name": library.sets, "fingerprint": library.fingerprints()})
    pairs["named"] = pairs["name"].isin(prior.index)
    renamed = pairs[~pairs["named"]].merge(prior.rename_axis("own").reset_index(), on="fingerprint")
    return {name: name for name in pairs["name"][pairs["named"]]} | dict(
        zip(renamed["name"], renamed["own"], strict=True)
    )


def _held_out_links(
    fit: Factorization, names: list[str], own: dict[str, str] | None
) -> pd.DataFrame:
    if fit.prior is None:
        raise InputError(f"This fit has no gene sets of its own. Pass {Option('gene_sets')}.")
    links = fit.prior.links
    links = links[links["factor"].isin(names)]
    sizes = fit.prior.sets["size"]
    links = links.assign(
        direction="up", test="held_out", set_size=sizes[links["gene_set"]].to_numpy(), genes=""
    )
    if own is None:
        return links
    renaming = pd.DataFrame({"name": list(own), "gene_set": list(own.values())})
    return links.merge(renaming, on="gene_set").assign(gene_set=lambda table: table["name"])


def _finish(parts: list[pd.DataFrame], fit: Factorization) -> pd.DataFrame:
    columns = {**_COLUMNS, "view": str} if fit.views else _COLUMNS
    filled = [part for part in parts if len(part)]
    table = pd.concat(filled, ignore_index=True) if filled else pd.DataFrame()
    table = table.reindex(columns=list(columns)).astype(columns)
    order = np.lexsort((table["pvalue"], fit.factors.index.get_indexer(table["factor"])))
    return table.iloc[order].reset_index(drop=True)
