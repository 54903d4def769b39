"""Find the factors that two fits have in common."""

import numpy as np
import pandas as pd
from scipy.special import ndtri

from factorome.genes.identity import align_genes, mean_by_symbol, symbols_on_both_sides
from factorome.genes.sets import MIN_SHARED_GENES
from factorome.model.errors import InputError, name_some
from factorome.model.factorization import ONLY_VIEW, Factorization
from factorome.model.mentions import Setting

CHANCE_LEVEL = 0.05


def match_factors(
    a: Factorization, b: Factorization, *, gene_symbols: str | None = None, view: str | None = None
) -> pd.DataFrame:
    """Correlate the loadings of two fits, of any methods, on the genes that they share.

    Parameters
    ----------
    a, b
        The fits. Their genes are matched by name, without regard to case where that is unambiguous.
    gene_symbols
        A column of the gene table of either fit or both, to name their genes by.
    view
        The view to use of a fit that has several. By default, the one that shares most genes; or
        all that the two fits have in common.

    Returns
    -------
    pandas.DataFrame
        A row for every pair, each ``factor_a`` with its best match first: ``factor_a``,
        ``factor_b``, ``correlation`` (Spearman's), ``reciprocal``, ``label_a``, ``label_b`` and
        ``n_genes``. A pair is ``reciprocal`` if each is the other's best match, and a better one
        than unrelated loadings would give. Signs are ignored unless both factors are non-negative.
    """
    for fit in (a, b):
        if not isinstance(fit, Factorization):
            raise InputError(f"Both fits must be Factorizations; one is {type(fit).__name__}.")
    left, right = _shared_loadings(a, b, gene_symbols, view)
    correlation = _unit_ranks(left).T @ _unit_ranks(right)
    signed = np.logical_or.outer(
        (a.loadings < 0).any().to_numpy(), (b.loadings < 0).any().to_numpy()
    )
    strength = np.where(signed, np.abs(correlation), correlation)
    rows = np.repeat(np.arange(a.rank), b.rank)
    columns = np.argsort(-strength, axis=1, kind="stable").ravel()
    return pd.DataFrame(
        {
            "factor_a": a.factors.index[rows],
            "factor_b": b.factors.index[columns],
            "correlation": np.clip(correlation[rows, columns], -1, 1),
            "reciprocal": _reciprocal(strength, len(left))[rows, columns],
            "label_a": a.factors["label"].array[rows],
            "label_b": b.factors["label"].array[columns],
            "n_genes": len(left),
        }
    )


def _reciprocal(strength: np.ndarray, n_genes: int) -> np.ndarray:
    best = np.zeros(strength.shape, bool)
    if strength.size:
        rows, columns = np.arange(len(strength)), strength.argmax(axis=1)
        chance = -ndtri(CHANCE_LEVEL / 2 / strength.size) / np.sqrt(n_genes - 1)
        mutual = strength.argmax(axis=0)[columns] == rows
        best[rows, columns] = mutual & (strength[rows, columns] > chance)
    return best


def _unit_ranks(loadings: np.ndarray) -> np.ndarray:
    ranks = pd.DataFrame(loadings).rank().to_numpy() - (len(loadings) + 1) / 2
    lengths = np.linalg.norm(ranks, axis=0)
    return ranks / np.where(lengths > 0, lengths, 1)


def _shared_loadings(
    a: Factorization, b: Factorization, gene_symbols: str | None, view: str | None
) -> tuple[np.ndarray, np.ndarray]:
    symbols = symbols_on_both_sides([(fit.genes, fit.gene_names) for fit in (a, b)], gene_symbols)
    left, right = _views(a, symbols[0]), _views(b, symbols[1])
    known = [name for name in {**left, **right} if name != ONLY_VIEW]
    if view is not None and view not in known:
        raise InputError(f"There is no view {view!r}. The views: {name_some(known) or 'none'}.")
    left, right = ({view: side[view]} if view and view in side else side for side in (left, right))
    common = [_align(left[name], right[name]) for name in left if name in right]
    if not common:
        pairs = (_align(one, other) for one in left.values() for other in right.values())
        common = [max(pairs, key=lambda pair: len(pair[0]))]
    first, second = (np.concatenate(parts) for parts in zip(*common, strict=True))
    if len(first) < MIN_SHARED_GENES:
        raise InputError(
            f"The fits share only {len(first)} genes: one names them like "
            f"{name_some(a.gene_names[:3])}, the other like {name_some(b.gene_names[:3])}. Pass a "
            f"column of the gene table that names them alike as {Setting('gene_symbols')}."
        )
    return first, second


def _views(fit: Factorization, symbols: pd.Index) -> dict[str, pd.DataFrame]:
    """The loadings of each view, with a row for each distinct name."""
    loadings = fit.loadings.to_numpy()
    return {
        name: pd.DataFrame(mean_by_symbol(loadings[rows], symbols[rows]), symbols[rows].unique())
        for name, rows in fit.view_rows().items()
    }


def _align(one: pd.DataFrame, other: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    rows, other_rows = align_genes(one.index, other.index).pairs
    return one.to_numpy()[rows], other.to_numpy()[other_rows]
