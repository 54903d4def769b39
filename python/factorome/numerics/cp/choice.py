"""The rules that choose a rank and a sparsity from cross-validated scores."""

from typing import Literal, NamedTuple

import numpy as np

from factorome.numerics.validation.scores import near_best, standard_errors
from factorome.numerics.validation.stability import STABLE_FMS

Array = np.ndarray

LEAST_GAIN = 2e-4  # the share of held-out variance that counts as structure
KEPT_FMS = 0.8  # of the best, where no penalty improves on the weakest


class RankChoice(NamedTuple):
    """The chosen rank, and the rule that chose it.

    ``falling``: stability chose, as the error had no minimum inside the grid. ``unstable``:
    stability chose, as the halves disagree at the error's minimum.
    """

    rank: int
    rule: Literal["noise", "error", "falling", "unstable"]


def error_has_turned(errors: Array, margin: int = 1) -> bool:
    """Whether the last ``margin`` ranks of the grid bring the held-out error no lower."""
    return bool(near_best(-errors).argmax() < errors.shape[1] - margin)


def choose_rank(ranks: Array, errors: Array, fms: Array) -> RankChoice:
    """The smallest rank near the lowest error or, if that is no guide, the largest stable one."""
    best = int(errors.mean(axis=0).argmin())
    if 1 - errors[:, best].mean() < max(LEAST_GAIN, 2 * standard_errors(errors)[best]):
        return RankChoice(0, "noise")
    last = int(near_best(-errors).argmax())
    ranks, fms = ranks[: last + 1], fms[:, : last + 1]
    agreement = fms.mean(axis=0)
    turned = error_has_turned(errors)
    # Rank 1 nearly always agrees well, so the comparison is with the upper half of the ranks.
    usual = min(STABLE_FMS, agreement[2 * ranks >= ranks[-1]].max())
    if turned and agreement[-1] >= 0.8 * usual:
        return RankChoice(int(ranks[-1]), "error")
    stable = agreement >= STABLE_FMS
    several = ranks >= min(2, ranks[-1])
    stable[several] |= near_best(fms[:, several])
    return RankChoice(int(ranks[stable][-1]), "unstable" if turned else "falling")


def penalty_sees_more(plain_errors: Array, penalised_errors: Array) -> bool:
    """Whether a penalised fit explains clearly more held-out variance than any unpenalised one."""
    return bool(1 - penalised_errors.mean() > 1.1 * (1 - plain_errors.mean(axis=0).min()))


def choose_penalised_rank(ranks: Array, errors: Array, fms: Array) -> int:
    """The largest rank near the best FMS, among those that explain most of what can be explained.

    Under a penalty the error falls a little with every spare component, so it cannot choose alone.
    The first rank is the one chosen without a penalty, and stays if it is as good.
    """
    fitting = _keeping(errors, 0.85)
    near = fitting[near_best(fms[:, fitting])]
    return int(ranks[near[-1] if near[0] else 0])


def _keeping(errors: Array, share: float) -> Array:
    """The grid points that explain this share of the most held-out variance that any does."""
    gains = 1 - errors.mean(axis=0)
    return np.flatnonzero(gains >= gains.max() - (1 - share) * abs(gains.max()))


class SparsityChoice(NamedTuple):
    """The position of the chosen penalty in the grid, and the rule that chose it."""

    position: int
    rule: Literal["best", "kept"]


def choose_sparsity(errors: Array, fms: Array) -> SparsityChoice:
    """The largest penalty near the best FMS or, if the weakest is as good, that keeps most of it.

    A harsh penalty can raise the FMS by leaving only a few genes, so it must also keep most of the
    held-out variance that the best penalty explains.
    """
    agreement = fms.mean(axis=0)
    fitting = _keeping(errors, 0.95)
    near = fitting[near_best(fms[:, fitting])]
    if near[0] > 0:
        return SparsityChoice(int(near[-1]), "best")
    fitting = _keeping(errors, 0.75)
    kept = fitting[agreement[fitting] >= KEPT_FMS * agreement[near].max()]
    return SparsityChoice(int(max(near[-1], kept[-1])), "kept" if kept[-1] > near[-1] else "best")
