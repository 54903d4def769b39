"""Choose each factor's genes, by the rule that suits the fit."""

from collections.abc import Iterable

import pandas as pd

from factorome.analysis.selection.stability import select_by_stability
from factorome.model.contract import ByChiSquared, ByLocalFdr, ByMarkers
from factorome.model.errors import InputError
from factorome.model.factorization import Factorization
from factorome.model.mentions import Function, Option


def select_genes(
    fit: Factorization,
    factors: str | Iterable[str] | None = None,
    *,
    by: str | None = None,
    adjust: str | Iterable[str] | None = None,
    unit: str | None = None,
    fdr: float = 0.01,
    sigma: str = "auto",
) -> pd.DataFrame:
    """Select the genes of each factor.

    ``programmes`` selects the genes that are specific to a programme, by their local FDR.
    Sparse CP selects a gene that follows a consensus of fits, with the same sign, in at least 80%
    of half-samples. PCA, HOSVD, cross SVD and multi-omics use a chi-squared rule.
    PLIER gives each factor's marker genes.

    Parameters
    ----------
    fit
        The result of any method.
    factors
        Names such as ``"F1"``; all by default. The chi-squared rule tests several jointly, and by
        default tests each factor that rises above noise alone.
    by
        For the chi-squared rule: test the factors associated with this column of the sample table.
    adjust, unit
        For that test, as in :func:`associate`. Adjust for a batch to keep its factors out.
    fdr
        The Benjamini-Hochberg level, for the rules that give P-values; for programmes, the most
        that the mean ``local_fdr`` of a list may be.
    sigma
        For the chi-squared rule, what a gene must stand out from. ``"auto"``: the unchanged genes,
        and its own noise. ``"sd"``: the SD of all loadings, as in the papers. ``"null"``: the SD of
        the central loadings.

    Returns
    -------
    A row for each factor and tested gene: ``factor``, ``gene``, ``selected``, ``loading``,
    ``effect`` and the evidence, which is ``local_fdr`` and ``specific`` for programmes,
    ``frequency`` for sparse CP, and ``statistic``, ``pvalue`` and ``padj`` for the chi-squared
    rule, with ``log10_pvalue`` for P-values too small to store.
    ``effect`` is the log2 fold change between the factor's high and low samples, or NaN where the
    values have no such unit. A fit of several inputs adds ``view``, and cross SVD adds ``shared``.

    Examples
    --------
    >>> import factorome as fo
    >>> fit = fo.pca(fo.datasets.influenza(), rank=4)
    >>> genes = fo.select_genes(fit).query("selected")
    >>> "RSAD2" in set(genes["gene"])
    True
    """
    if not isinstance(fit, Factorization):
        raise InputError(f"{Option('fit')} must be a Factorization, not {type(fit).__name__}.")
    if not isinstance(fdr, int | float) or not 0 < fdr < 1:
        raise InputError(f"{Option('fdr')} must lie between 0 and 1, not {fdr!r}.")
    if sigma not in ("auto", "sd", "null"):
        raise InputError(f'{Option("sigma")} must be "auto", "sd" or "null", not {sigma!r}.')
    if by is None and (adjust is not None or unit is not None):
        raise InputError(
            f"{Option('adjust')} and {Option('unit')} belong to the test of {Option('by')}: give "
            "that too, or leave them out."
        )
    names = fit.resolve_factors(factors)
    rule = fit.selection
    if isinstance(rule, ByChiSquared):
        from factorome.analysis.selection.chi_squared import select_by_chi_squared
        from factorome.analysis.selection.gene_vectors import Covariate

        chosen = None if factors is None else names
        covariate = None if by is None else Covariate(by, unit, adjust)
        return select_by_chi_squared(fit, rule, chosen, by=covariate, fdr=fdr, sigma=sigma)
    if by is not None or sigma == "null":
        raise InputError(
            f"{Option('by')} and {Option('sigma')} belong to the chi-squared rule, which does not "
            "hold for sparse or non-negative loadings. Find the factors with "
            f"{Function('associate')}, and pass them as {Option('factors')}."
        )
    if isinstance(rule, ByMarkers):
        from factorome.analysis.selection.markers import select_markers

        return select_markers(fit, rule, names, fdr=fdr)
    if isinstance(rule, ByLocalFdr):
        from factorome.analysis.selection.local_fdr import select_by_local_fdr

        return select_by_local_fdr(fit, rule, names, fdr=fdr)
    return select_by_stability(fit, rule, names)
