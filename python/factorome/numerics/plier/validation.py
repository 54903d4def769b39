"""Hide some genes of each set from PLIER, and ask afterwards whether it found them.

Genes stand in one random queue, and every set hides those of its genes that come first. Were they
drawn set by set, near-copies of a set would show its hidden genes, and noise would pass the test.
"""

import numpy as np
from scipy import sparse

from factorome.numerics.stats.set_tests import rank_sum_test


def training_part(prior: sparse.csc_array, fraction: float, queue: np.ndarray) -> sparse.csc_array:
    """Return the prior without a ``fraction`` of each set, rounded down but at least one gene."""
    if fraction == 0:
        return prior
    sizes = np.diff(prior.indptr)
    hidden = np.minimum(np.maximum(np.floor(sizes * fraction + 1e-9), 1), sizes - 1)
    sets = np.repeat(np.arange(len(sizes)), sizes)
    order = np.argsort(sets * prior.shape[0] + queue[prior.indices])
    shown = order[np.arange(prior.nnz) - prior.indptr[sets] >= hidden[sets]]
    return sparse.csc_array((prior.data[shown], (prior.indices[shown], sets[shown])), prior.shape)


def held_out_tests(
    loadings: np.ndarray,
    links: sparse.csc_array,
    prior: sparse.csc_array,
    shown: sparse.csc_array,
    queue: np.ndarray,
) -> np.ndarray:
    """Return the AUC and P-value (2 x links) of each stored entry of ``links``, sets x factors.

    The cases are the set's genes that none of the factor's sets showed to the fit. The controls
    are genes in none of those sets, from the same part of the queue. Later genes would be unfair
    controls: the fit saw their sets, and took up those of the genes with high loadings.
    """
    results = np.full((2, links.nnz), np.nan)
    usually_hidden = np.quantile(queue, 1 - shown.nnz / prior.nnz)
    for factor in range(links.shape[1]):
        entries = range(links.indptr[factor], links.indptr[factor + 1])
        seen, listed = np.zeros((2, len(loadings)), bool)
        for position in links.indices[entries]:
            seen[_members(shown, position)] = listed[_members(prior, position)] = True
        for entry in entries:
            members = _members(prior, links.indices[entry])
            cases = members[~seen[members]]
            first_shown = queue[_members(shown, links.indices[entry])].min()
            controls = ~listed & (queue < max(first_shown, usually_hidden))
            results[:, entry] = rank_sum_test(loadings[cases, factor], loadings[controls, factor])
    return results


def _members(prior: sparse.csc_array, position: int) -> np.ndarray:
    return prior.indices[prior.indptr[position] : prior.indptr[position + 1]]
