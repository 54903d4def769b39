"""Which size factors an R object brings, of those that it holds."""

import numpy as np

# Filtering genes changes the totals of the samples about this much, relative to each other.
_FILTERING = 0.05


def own_size_factors(
    counts: np.ndarray,
    sizes: np.ndarray | None,
    norm_factors: np.ndarray | None,
    gene_factors: np.ndarray | None,
) -> np.ndarray | None:
    """A factor for each sample, or None where they are left to factorome's own estimate.

    Parameters
    ----------
    counts, gene_factors
        Genes x samples. DESeq2's normalisation factors, or edgeR's offsets as factors, come first.
    sizes
        The object's size factors or, with ``norm_factors``, edgeR's library sizes.
    """
    with np.errstate(divide="ignore", invalid="ignore"):  # unusable factors are reported later
        if gene_factors is not None:
            return np.exp(np.log(gene_factors).mean(axis=0))
        if sizes is None or norm_factors is None:
            return sizes
        if (norm_factors == 1).all() and _are_totals(sizes, counts):
            return None  # a new DGEList, which nothing has normalised
    return sizes * norm_factors


def _are_totals(sizes: np.ndarray, counts: np.ndarray) -> bool:
    ratios = np.log(sizes / np.nansum(counts, axis=0))
    ratios = ratios[np.isfinite(ratios)]
    return len(ratios) < 2 or bool(ratios.std(ddof=1) <= _FILTERING)
