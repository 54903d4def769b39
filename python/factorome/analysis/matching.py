"""Find the factors that two fits have in common."""

import numpy as np
import pandas as pd
from scipy.special import ndtri

from factorome.genes.identity import align_genes, mean_by_symbol, symbols_on_both_sides
from factorome.genes.sets import MIN_SHARED_GENES
from factorome.model.errors import InputError, name_some
from factorome.model.factorization import ONLY_VIEW, Factorization
from factorome.model.mentions import Setting
from factorome.model.roles import Role
from factorome.numerics.svd.responses import unit_centred

CHANCE_LEVEL = 0.05
LEAST_SIMILARITY = 0.5  # for two lists of equal length, half of their genes
_ONE_SIGNED = 0.9  # the least sum of a mode's values, as a share of their absolute sum
_LEAST_COURSE = 0.1  # the share of a course's squares that must vary about its mean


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
        ``factor_b``, ``similarity`` (Pearson's correlation), ``correlation`` (Spearman's),
        ``reciprocal``, ``label_a``, ``label_b`` and ``n_genes``. A pair is ``reciprocal`` if each
        is the other's best match, with a similarity of 0.5 or more that chance would not give. The
        sign counts where the modes, or non-negative loadings, fix it.

    Examples
    --------
    >>> import factorome as fo
    >>> flu = fo.datasets.influenza()
    >>> women = flu.obs["sex"] == "female"
    >>> pairs = fo.match_factors(fo.pca(flu[women], rank=3), fo.pca(flu[~women], rank=3))
    >>> matched = pairs.query("reciprocal")
    """
    for fit in (a, b):
        if not isinstance(fit, Factorization):
            raise InputError(f"Both fits must be Factorizations; one is {type(fit).__name__}.")
    left, right = _shared_loadings(a, b, gene_symbols, view)
    # Ranks would give the many genes outside a programme as much say as the few inside it.
    similarity = unit_centred(left).T @ unit_centred(right)
    correlation = _unit_ranks(left).T @ _unit_ranks(right)
    signs = _expected_signs(a, b)
    strength = np.where(signs == 0, np.abs(similarity), signs * similarity)
    rows = np.repeat(np.arange(a.rank), b.rank)
    columns = np.argsort(-strength, axis=1, kind="stable").ravel()
    return pd.DataFrame(
        {
            "factor_a": a.factors.index[rows],
            "factor_b": b.factors.index[columns],
            "similarity": np.clip(similarity[rows, columns], -1, 1),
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
        best[rows, columns] = mutual & (strength[rows, columns] >= max(chance, LEAST_SIMILARITY))
    return best


def _unit_ranks(loadings: np.ndarray) -> np.ndarray:
    return unit_centred(pd.DataFrame(loadings).rank().to_numpy(float))


def _expected_signs(a: Factorization, b: Factorization) -> np.ndarray:
    """For each pair, the sign that the loadings of one programme would correlate with; 0 if free.

    A factor is the same when both its loadings and its course are turned over. So where the courses
    over the shared modes are clearly alike or opposite, they decide. Otherwise a factor has a
    direction only if its modes are one-signed, or its loadings non-negative.
    """
    positive = [(fit.loadings >= 0).all().to_numpy() for fit in (a, b)]
    signs = np.outer(*positive).astype(float)
    if not (a.is_tensor and b.is_tensor):
        return signs
    directions = np.outer(*(_direction(fit, list(fit.modes)) for fit in (a, b)))
    signs = np.where(signs == 0, directions, signs)
    if shared := _shared_levels(a, b):
        alike = _courses(a, shared).T @ _courses(b, shared)
        signs = np.where(np.abs(alike) >= LEAST_SIMILARITY, np.sign(alike), signs)
    return signs


def _direction(fit: Factorization, modes: list[str]) -> np.ndarray:
    """The sign of each factor's product over these modes; 0 unless each mode is one-signed."""
    direction = np.ones(fit.rank)
    for mode in modes:
        values = fit.modes[mode].to_numpy()
        total = values.sum(axis=0)
        direction *= np.sign(total) * (np.abs(total) >= _ONE_SIGNED * np.abs(values).sum(axis=0))
    return direction


def _shared_levels(a: Factorization, b: Factorization) -> dict[str, pd.Index]:
    """The modes with two or more levels in common. Subjects of one name may be different people."""
    shared = {
        mode: a.modes[mode].index.intersection(b.modes[mode].index)
        for mode in a.modes
        if mode in b.modes and Role.SUBJECT not in (a.design.role(mode), b.design.role(mode))
    }
    return {mode: levels for mode, levels in shared.items() if len(levels) > 1}


def _courses(fit: Factorization, shared: dict[str, pd.Index]) -> np.ndarray:
    """Cells of the shared modes x factors, centred and of unit length; 0 if flat or unsigned."""
    courses = _direction(fit, [mode for mode in fit.modes if mode not in shared])[None]
    for mode, levels in shared.items():
        values = fit.modes[mode].loc[levels].to_numpy()
        courses = (courses[:, None] * values).reshape(len(courses) * len(values), fit.rank)
    varies = courses.var(axis=0) >= _LEAST_COURSE * np.square(courses).mean(axis=0)
    return np.asarray(unit_centred(courses) * varies)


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
