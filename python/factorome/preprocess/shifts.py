"""Shifts of whole samples in log values: what depth or loading does to every gene at once.

In plain logs a shift is the same for all genes. Near a floor, as in ``log2(counts + 1)``, it bends
with the gene's level. So a sample's shift is a smooth curve over the genes' levels, fitted by
weighted least squares to the steady genes of that sample alone.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from factorome.numerics.matrix.blocks import Matrix
from factorome.numerics.stats.steady import steady_genes

_MOST_TERMS = 8
_GENES_A_TERM = 50
_FEWEST_GENES = 40
_GENES_TO_DECIDE = 3000  # whether there are shifts at all, which saves most data the full fit
_END_SHARE, _FEWEST_AT_AN_END = 0.05, 10  # a programme in fewer genes may show as no pattern
_LEAST_SHARED = 0.9  # of the steady genes' response to a shift, the share that is on the curve


@dataclass(frozen=True)
class Shifts:
    """A sample ``x`` is shifted by ``basis @ c``, where ``c`` best explains ``x - levels``."""

    levels: np.ndarray  # genes
    weights: np.ndarray  # genes; 0 for those that a programme moves
    basis: np.ndarray  # genes x terms
    least: float = 0.0  # where the fitted samples had no shifts, what a new one's must exceed

    def coefficients(self, values: Matrix) -> np.ndarray:
        """Samples x terms, from the genes that each sample has."""
        found = self._least_squares(values)
        return np.where(np.abs(found) > self.least, found, 0.0)

    def _least_squares(self, values: Matrix) -> np.ndarray:
        weighted = self.basis * self.weights[:, None]
        if isinstance(values, np.ndarray) and np.isnan(values).any():
            observed = ~np.isnan(values)
            pairs = (weighted[:, :, None] * self.basis[:, None, :]).reshape(len(weighted), -1)
            grams = (observed @ pairs).reshape(len(values), *2 * [self.basis.shape[1]])
            cross = np.where(observed, values - self.levels, 0.0) @ weighted
            return np.asarray(np.einsum("sab,sb->sa", _inverse(grams), cross))
        cross = values @ weighted - self.levels @ weighted
        return np.asarray(cross @ _inverse(self.basis.T @ weighted))

    def to_columns(self) -> dict[str, np.ndarray]:
        """Its part of the per-gene state."""
        curves = {f"shift_basis_{i}": column for i, column in enumerate(self.basis.T)}
        return {"shift_level": self.levels, "shift_weight": self.weights, **curves}

    @classmethod
    def from_frame(cls, state: pd.DataFrame, least: float) -> "Shifts | None":
        """The shifts that a fit stored, if any, on the genes in the rows of ``state``."""
        if "shift_weight" not in state:
            return None
        levels, weights = state[["shift_level", "shift_weight"]].to_numpy(float).T
        basis = state.filter(regex=r"^shift_basis_\d+$").to_numpy(float)
        # The weights had a sum of 1. Fewer genes give a noisier estimate.
        return cls(levels, weights, basis, least / np.sqrt(max(weights.sum(), 1e-12)))


def _inverse(gram: np.ndarray) -> np.ndarray:
    return np.linalg.pinv(gram, rcond=1e-6, hermitian=True)


def fit_shifts(values: np.ndarray, groups: np.ndarray, *, came_centred: bool) -> Shifts | None:
    """The shifts of these samples (NaN where missing), or None if they are too few to tell.

    Differences between the ``groups`` are left out of the evidence, since they are centred anyway.
    ``came_centred`` says that every gene of the whole data has the mean 0.
    """
    some = slice(None, None, 1 + values.shape[1] // _GENES_TO_DECIDE)
    trial = _fit(values[:, some], groups, came_centred)
    if some.step == 1:
        return trial
    if trial is None or not trial.least:
        return _fit(values, groups, came_centred)
    levels, weights = np.zeros((2, values.shape[1]))
    levels[some], weights[some] = trial.levels, trial.weights
    return Shifts(levels, weights, np.ones((len(levels), 1)), trial.least)


def _fit(values: np.ndarray, groups: np.ndarray, came_centred: bool) -> Shifts | None:
    levels, centred = _centred(values, groups)
    variances = np.einsum("ij,ij->j", centred, centred) / max(len(values) - 1, 1)
    varied = np.flatnonzero(variances > 0)
    if len(varied) < _FEWEST_GENES or len(values) < 3:
        return None
    if len(varied) < len(levels):
        centred, variances = centred[:, varied], variances[varied]
    if not came_centred:
        usable = ~_moved_to_an_end(centred, levels[varied])
        varied, centred, variances = varied[usable], centred[:, usable], variances[usable]
    steady, _ = steady_genes(centred)
    # Levels that only a programme has set apart are no reason for a curve.
    levels_differ = levels[varied[steady]].var() > np.median(variances) / 4 * (1 + 8 / len(values))
    terms = int(np.clip(len(varied) // _GENES_A_TERM, 1, _MOST_TERMS)) if levels_differ else 1
    if terms > 1 and not steady.all():
        curves = _curves(levels[varied], levels[varied], terms)
        bends = _bends(centred, centred[:, steady].mean(axis=1), curves)
        steady = max(steady_genes(centred - bends)[0], steady, key=np.count_nonzero)

    basis = _curves(levels, levels[varied[steady]], min(terms, 1 + steady.sum() // _GENES_A_TERM))
    weights = np.zeros(len(levels))
    # Half of the weight's variance is the typical one, since few samples estimate it poorly.
    weights[varied[steady]] = 1 / (variances[steady] + np.median(variances[steady]))
    weights /= weights.sum()
    needed = _terms_needed(centred[:, steady], basis[varied[steady]], weights[varied[steady]])
    shifts = Shifts(levels, weights, basis[:, : max(needed, 1)])
    if needed and came_centred:
        # Centring has hidden the levels that the shift bends with.
        basis = np.zeros((len(levels), 1))
        basis[varied, 0] = _own_slopes(centred, shifts.coefficients(values)[:, 0])
        return replace(shifts, basis=basis)
    if needed:
        return shifts
    return replace(shifts, least=2 * float(np.abs(shifts.coefficients(values)).max()))


def _moved_to_an_end(centred: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """The genes of the most extreme levels that vary far more than the genes next to them.

    A programme raises or lowers its genes' means. Where baselines are alike, those genes then have
    the ends of the curve to themselves, and it would follow them and take the programme away.
    What follows the neighbours' own shift does not count, however steeply a gene follows it.
    """
    moved = np.zeros(len(levels), bool)
    count = max(int(_END_SHARE * len(levels)), _FEWEST_AT_AN_END)
    rising = np.argsort(levels, kind="stable")
    for order in (rising, rising[::-1]):
        for start in range(0, len(order) // 2 - count + 1, count):
            end, both = order[start : start + count], centred[:, order[start : start + 2 * count]]
            shift = np.median(both[:, count:], axis=1, keepdims=True)
            left = np.square(both - shift @ np.linalg.lstsq(shift, both)[0]).sum(axis=0)
            moved[end] = left[:count] > 2 * np.median(left[count:])
            if moved[end].mean() < 1 / 2:  # otherwise the next genes have become the end
                break
    return moved


def _bends(centred: np.ndarray, sizes: np.ndarray, curves: np.ndarray) -> np.ndarray:
    """What shifts of these sizes do to the genes of each level, to the second order.

    Genes near a floor seem to move against the others, and this takes that away. Free curves for
    each sample would take a programme too, whose genes are high because it has raised them.
    """
    powers = np.column_stack([sizes, sizes**2 - np.mean(sizes**2)]).astype(float)
    axes, triangle = np.linalg.qr(powers)
    axes *= np.sign(np.diag(triangle))
    responses = curves @ np.linalg.lstsq(curves, centred.T @ axes.astype(centred.dtype))[0]
    responses[:, 0] = np.maximum(responses[:, 0], 0)  # more depth lowers no gene
    return np.asarray(axes.astype(centred.dtype) @ responses.T.astype(centred.dtype))


def _own_slopes(centred: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Each gene's response to shifts of these sizes, shrunk to leave it its share of noise."""
    squares = sizes @ sizes
    slopes = sizes @ centred / squares
    noise = np.maximum(np.square(centred).sum(axis=0) / squares - slopes**2, 0) / (len(centred) - 2)
    left = np.sqrt(np.minimum(noise / max(slopes.var(), 1e-100), 1))
    return np.asarray(slopes - left * (slopes - slopes.mean()))


def _centred(values: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each gene's mean, and its values less its group's mean, with 0 where they are missing."""
    missing = np.isnan(values)
    known = np.where(missing, 0, values) if missing.any() else values
    codes = np.unique(groups, return_inverse=True)[1]
    members = np.eye(codes.max() + 1)[codes].T
    totals, counts = members @ known, members.sum(axis=1, keepdims=True)
    if missing.any():
        counts = counts - members @ missing
    means = totals / np.maximum(counts, 1)
    centred = np.empty(values.shape, np.float32)
    np.subtract(known, means[codes] if len(means) > 1 else means, out=centred, casting="same_kind")
    centred[missing | (np.abs(centred) < 1e-9)] = 0
    return totals.sum(axis=0) / np.maximum(counts.sum(axis=0), 1), centred


def _curves(levels: np.ndarray, among: np.ndarray, terms: int) -> np.ndarray:
    """Polynomials of each gene's place among these levels, flat beyond their range.

    The place is half by rank, to resolve crowded levels, and half by value, to resolve the tails.
    """
    shares = np.linspace(0, 1, 21)
    knots = np.quantile(among, shares)
    places = shares + (knots - knots[0]) / (np.ptp(knots) or 1.0) - 1
    return np.asarray(np.polynomial.legendre.legvander(np.interp(levels, knots, places), terms - 1))


def _terms_needed(centred: np.ndarray, basis: np.ndarray, weights: np.ndarray) -> int:
    """How many of the curves, from the constant on, the steady genes call for."""
    samples, genes = centred.shape
    roots = np.sqrt(weights)
    scaled = centred * roots.astype(centred.dtype)
    axes = np.linalg.qr(basis * roots[:, None])[0].astype(centred.dtype)
    shifts = scaled @ axes
    explained = np.square(shifts).sum(axis=0, dtype=float)
    total = float(np.einsum("ij,ij->j", scaled, scaled).sum(dtype=float))
    noise = (total - explained.sum()) / (genes - len(explained))
    real = explained > noise * (1.5 + 6 * np.sqrt(2 / (samples - 1)))
    if not real.any():
        return 0
    terms = int(np.flatnonzero(real).max()) + 1
    # Biology can move the mean of the genes too, but then each gene follows it in its own way.
    slopes = np.linalg.svd(shifts[:, :terms], full_matrices=False)[0][:, 0] @ scaled
    shared = float(np.square(slopes @ axes).sum())
    own = float(slopes @ slopes) - shared
    by_chance = (total - explained.sum() - own) / (samples - 2) * (1 + 4 * np.sqrt(2 / genes))
    return terms if shared >= _LEAST_SHARED * (shared + own - by_chance) else 0
