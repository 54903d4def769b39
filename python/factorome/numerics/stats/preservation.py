"""Whether a signed list of genes moves together more than random genes like them do."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import gammaincc, ndtr

Array = np.ndarray

_GRADES = 5  # of expression, and of variance within each
_ENOUGH_EXCEEDANCES = 10  # random lists as coherent as the real one, for their count to be its P
_ENTRIES_AT_ONCE = 1 << 22


class Evidence(NamedTuple):
    """Of one list."""

    coherence: float  # the mean correlation between its genes, each with its sign and weight
    expected: float  # the same, for random genes
    following: float  # the estimated share of its squared weights that moves with the rest
    z: float
    pvalue: float


def list_evidence(
    profiles: Array,
    traits: tuple[Array, Array],
    members: Array,
    weights: Array,
    permutations: int,
    rng: np.random.Generator,
) -> Evidence:
    """``profiles`` is genes x samples, each row centred and of length 1.

    A random list replaces each member by another gene of like ``traits``, mean and variance, and
    keeps its signed weight. So it shares whatever moves all such genes together.
    """
    others = np.setdiff1d(np.arange(len(profiles)), members, assume_unique=True)
    grade_of_member, grade_of_other = _grades(traits, members, others)
    pool = others[np.argsort(grade_of_other, kind="stable")]
    sizes = np.bincount(grade_of_other, minlength=_GRADES**2)
    starts, sizes = (np.cumsum(sizes) - sizes)[grade_of_member], sizes[grade_of_member]
    parts = np.array_split(range(permutations), 1 + permutations * len(members) // _ENTRIES_AT_ONCE)
    draws = (pool[starts + rng.integers(sizes, size=(len(part), len(sizes)))] for part in parts)
    random = np.concatenate([_coherence(profiles, lists, weights) for lists in draws])
    observed = float(_coherence(profiles, members[None], weights)[0])
    z = (observed - random.mean()) / max(random.std(ddof=1), 1e-12)

    # Each member against the rest of the list, beside the typical gene of its grade.
    with_list = profiles @ (weights.astype(profiles.dtype) @ profiles[members])
    grades, place = np.unique(grade_of_member, return_inverse=True)
    typical = np.array([np.median(with_list[others[grade_of_other == g]]) for g in grades])
    above = weights * (with_list[members] - weights - typical[place]) > 0
    # Half of unrelated genes lie above by chance.
    following = max(2 * np.average(above, weights=weights**2) - 1, 0.0)
    return Evidence(observed, random.mean(), following, z, _upper_tail(observed, z, random))


def _grades(traits: tuple[Array, Array], members: Array, others: Array) -> tuple[Array, Array]:
    """Cut the other genes into equal groups by one trait and then the next; place the members."""
    of_member, of_other = np.zeros(len(members), np.int64), np.zeros(len(others), np.int64)
    for trait in traits:
        coarse_members, coarse_others = of_member.copy(), of_other.copy()
        for grade in np.unique(coarse_others):
            inside, theirs = np.flatnonzero(coarse_others == grade), coarse_members == grade
            inside = inside[np.argsort(trait[others[inside]], kind="stable")]
            finer = grade * _GRADES + np.arange(len(inside)) * _GRADES // len(inside)
            nearest = np.searchsorted(trait[others[inside]], trait[members[theirs]])
            of_other[inside], of_member[theirs] = finer, finer[np.minimum(nearest, len(finer) - 1)]
    return of_member, of_other


def _coherence(profiles: Array, lists: Array, weights: Array) -> Array:
    """For each row of genes. A gene that was drawn twice is not paired with itself."""
    count, size = lists.shape

    def by_gene(values: Array) -> sparse.csr_array:
        entries = np.tile(values, count), (np.arange(count).repeat(size), lists.ravel())
        return sparse.csr_array(entries, (count, len(profiles)))

    signed, sizes = by_gene(weights), by_gene(np.abs(weights))
    sums = signed.astype(profiles.dtype) @ profiles
    products = np.square(sums, dtype=float).sum(axis=1) - signed.power(2).sum(axis=1)
    pairs = np.abs(weights).sum() ** 2 - sizes.power(2).sum(axis=1)
    return np.divide(products, pairs, out=np.zeros(count), where=pairs > 1e-9 * weights @ weights)


def _upper_tail(observed: float, z: float, random: Array) -> float:
    """Past the reach of the random lists, a gamma curve with their mean, spread and skew."""
    exceeding = int((random >= observed).sum())
    counted = (exceeding + 1) / (len(random) + 1)
    if exceeding >= _ENOUGH_EXCEEDANCES:
        return counted
    skew = np.mean((random - random.mean()) ** 3) / max(random.std() ** 3, 1e-300)
    shape = 4 / max(skew, 1e-3) ** 2
    curve = max(gammaincc(shape, max(shape + z * np.sqrt(shape), 0)), ndtr(-z))
    return float(max(curve, exceeding / len(random)))
