"""Describe free scores by a design: each mode's adjusted means, and its share of the variance.

A mode is a sparse basis, rows x terms: an indicator for each level or, for irregular times, a tent
at each of a few knots. Either way a row sums to 1, and the terms are the mode's means.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu
from scipy.special import stdtrit

Array = np.ndarray

# Where the design cannot tell subjects from another mode, the larger ridge credits the other.
_RIDGE, _SUBJECT_RIDGE = 1e-9, 1e-5
_NOISE_COPIES = 19  # a product must beat them all, which noise does once in twenty times


def tents(times: Array, knots: Array) -> sparse.csr_array:
    """Times x knots: the weights that join the knots' values by straight lines."""
    place = np.interp(times, knots, np.arange(len(knots)))
    return sparse.csr_array(np.maximum(1 - np.abs(place[:, None] - np.arange(len(knots))), 0))


@dataclass(frozen=True)
class Cells:
    """Mean scores, cells x factors, of groups of samples that are alike in every mode."""

    means: Array
    weights: Array
    bases: Sequence[sparse.csr_array]
    subject: int | None  # which basis holds the subjects

    def effects(self, modes: Sequence[int]) -> list[Array]:
        """Terms x factors for each of these modes, by weighted least squares of their sum."""
        design = sparse.hstack([self.bases[mode] for mode in modes], format="csr")
        sizes = [self.bases[mode].shape[1] for mode in modes]
        ridges = [_SUBJECT_RIDGE if mode == self.subject else _RIDGE for mode in modes]
        weighted = design.T * self.weights
        gram = weighted @ design + sparse.diags_array(np.repeat(ridges, sizes))
        return np.split(splu(gram.tocsc()).solve(weighted @ self.means), np.cumsum(sizes)[:-1])

    def residuals(self, modes: Sequence[int]) -> Array:
        """What the sum of these modes leaves."""
        parts = zip(modes, self.effects(modes), strict=True)
        return self.means - sum(self.bases[mode] @ effect for mode, effect in parts)

    def adjusted_means(self) -> list[Array]:
        """Each mode's terms, with every other mode at its average."""
        effects = self.effects(range(len(self.bases)))
        share = self.weights / self.weights.sum()
        averages = [share @ b @ effect for b, effect in zip(self.bases, effects, strict=True)]
        return [effect - own + sum(averages) for effect, own in zip(effects, averages, strict=True)]


def jackknife_margins(cells: Cells, units: Array, views: Sequence[sparse.csr_array]) -> list[Array]:
    """Half the 95% interval of each mode's adjusted means, from leaving out one unit at a time.

    ``views`` turn each mode's terms into its levels. A level of one unit has no interval.
    """
    count = units.max() + 1
    refits = [
        replace(cells, weights=cells.weights * (units != unit)).adjusted_means()
        for unit in range(count if count > 1 else 0)
    ]
    members = sparse.csr_array((np.ones(len(units)), (units, np.arange(len(units)))))
    margins = []
    for mode, view in enumerate(views):
        if not refits or mode == cells.subject:
            margins.append(_scatter_margins(cells, mode) if refits else np.array(np.nan))
            continue
        spread = np.std([view @ refit[mode] for refit in refits], axis=0) * np.sqrt(count - 1)
        behind = ((members @ cells.bases[mode]) > 0).sum(axis=0)
        fewest = np.where(view.toarray() > 0, behind, count).min(axis=1)
        margins.append(spread * stdtrit(fewest - 1, 0.975)[:, None])
    return margins


def _scatter_margins(cells: Cells, mode: int) -> Array:
    """A subject's weight cannot be resampled by subject: its own residuals give its interval."""
    basis = cells.bases[mode]
    counts = basis.sum(axis=0)[:, None]
    squares = basis.T @ np.square(cells.residuals(range(len(cells.bases))))
    return np.sqrt(squares / np.maximum(counts - 1, 1) / counts) * stdtrit(counts - 1, 0.975)


def variance_shares(cells: Cells, within: Array, samples: int, rng: np.random.Generator) -> Array:
    """Terms x factors: the shares of each mode, of each pair's product, and of the rest.

    ``within`` is the sum of squares among the samples of the same cell. The subjects are fitted
    last, and what noise alone would give a term is taken off its share.
    """
    factors, weights, modes = cells.means.shape[1], cells.weights, range(len(cells.bases))
    noise = rng.standard_normal((len(weights), _NOISE_COPIES)) / np.sqrt(weights)[:, None]
    cells = replace(cells, means=np.hstack([cells.means, noise]))
    within = np.append(within, rng.gamma((samples - len(weights)) / 2, 2, _NOISE_COPIES))
    left = cells.means - weights @ cells.means / weights.sum()
    total = weights @ left**2 + within
    order = sorted(modes, key=lambda mode: mode == cells.subject)
    explained = np.zeros((len(order), len(total)))
    for place, mode in enumerate(order):
        before, left = left, cells.residuals(order[: place + 1])
        explained[mode] = weights @ (before**2 - left**2)
    freedom = [np.full(len(total), basis.shape[1] - 1) for basis in cells.bases]
    for a, b in combinations(modes, 2):
        product = _best_product(cells.bases[a], cells.bases[b], left, weights)
        squares = weights @ product**2
        share = squares / np.maximum(weights @ left**2 + within, 1e-300)
        real = share > share[factors:].max() + 1e-9
        explained, left = np.vstack([explained, squares * real]), left - product * real
        freedom.append(real * (cells.bases[a].shape[1] + cells.bases[b].shape[1] - 3))
    error = (weights @ left**2 + within) / np.maximum(samples - 1 - np.sum(freedom, axis=0), 1)
    shares = (np.maximum(explained - np.array(freedom) * error, 0) / np.maximum(total, 1e-300))[
        :, :factors
    ]
    return np.vstack([shares, np.maximum(1 - shares.sum(axis=0), 0)])


def _best_product(a: sparse.csr_array, b: sparse.csr_array, left: Array, weights: Array) -> Array:
    """Cells x factors: the part of ``left`` that is one mode's profile times the other's."""
    tables = np.stack([(a.T * (weights * column) @ b).toarray() for column in left.T])
    rows, _, columns = np.linalg.svd(tables, full_matrices=False)
    pattern = (a @ rows[:, :, 0].T) * (b @ columns[:, 0].T)
    return pattern * (weights @ (pattern * left)) / np.maximum(weights @ pattern**2, 1e-300)
