"""The rules that choose a rank and a sparsity from scores, given as splits x grid points."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from factorome.numerics.validation.scores import near_best, standard_errors
from factorome.numerics.validation.stability import STABLE_FMS

Array = np.ndarray


@dataclass(frozen=True)
class TuningRules:
    """Every constant of tuning, and why it is there. A threshold is in residual SDs."""

    # Ranks are tried a rung at a time, until the held-out error stops falling.
    ladder: tuple[tuple[int, ...], ...] = (
        (1, 2, 3, 4, 5, 6),
        (7, 8, 9, 10),
        (11, 12, 14, 16),
        (18, 20, 23, 26),
        (30, 35, 40),
        (46, 53, 60),
        (70, 85, 100),
    )
    # In real tissue the error may never turn. Past this rank, go on only while stability does.
    usual_top_rank: int = 40
    # High ranks cost the most. Stop at this one if the halves have already ceased to agree, since
    # a minimum of the error further on would not be trusted.
    hopeless_top_rank: int = 20
    # A penalty on each component's length, as a share of the noise's singular value. Without it,
    # pairs of components diverge and the error turns far too early.
    shrink: float = 0.1
    # Structure must explain this share of held-out variance, and so many standard errors of it:
    # the first rules out rounding, the second luck.
    least_gain: float = 2e-4
    least_standard_errors: float = 2
    # The error can go on falling by components that no two halves share. So its minimum, and a
    # penalty that brings no gain, are trusted only while they keep this share of the FMS.
    kept_fms: float = 0.8
    # Enough to quiet the noise, and too little to lose a component. Higher ranks are compared at
    # this threshold, and each half's fit at it is the start for every other penalty.
    moderate_threshold: float = 1.25
    # With few samples, sparse programmes can be too weak to see without a penalty. A probe so many
    # ranks up must explain so many times more with one, for all higher ranks to be worth trying. It
    # is given up if it gains nothing on the first few splits.
    probe_step: int = 4
    probe_splits: int = 3
    probe_gain: float = 1.1
    # A penalty hides one spare component, so it must show at least this many more.
    least_raise: int = 2
    # From a penalty that zeroes a third of the unrelated genes to one that zeroes them all.
    thresholds: tuple[float, ...] = tuple(np.geomspace(0.5, 4, 8))
    # A harsh penalty can raise the FMS by leaving only a few genes, so it must also keep this share
    # of the held-out variance that the best penalty explains.
    kept_variance: float = 0.95


RULES = TuningRules()


class RankChoice(NamedTuple):
    """The chosen rank, and the rule that chose it.

    ``falling``: stability chose, as the error had no minimum inside the grid. ``unstable``:
    stability chose, as the halves disagree at the error's minimum.
    """

    rank: int
    rule: Literal["noise", "error", "falling", "unstable"]


def choose_rank(ranks: Array, errors: Array, fms: Array) -> RankChoice:
    """The smallest rank near the lowest error or, if that is no guide, the largest stable one."""
    best = int(errors.mean(axis=0).argmin())
    luck = RULES.least_standard_errors * standard_errors(errors)[best]
    if 1 - errors[:, best].mean() < max(RULES.least_gain, luck):
        return RankChoice(0, "noise")
    last = int(near_best(-errors).argmax())
    turned = last < len(ranks) - 1
    ranks, fms = ranks[: last + 1], fms[:, : last + 1]
    if turned and agreement_holds(ranks, fms):
        return RankChoice(int(ranks[-1]), "error")
    stable = fms.mean(axis=0) >= STABLE_FMS
    several = ranks >= min(2, ranks[-1])
    stable[several] |= near_best(fms[:, several])
    return RankChoice(int(ranks[stable][-1]), "unstable" if turned else "falling")


def agreement_holds(ranks: Array, fms: Array) -> bool:
    """Whether the halves agree at the last rank nearly as well as at the ranks before it."""
    agreement = fms.mean(axis=0)
    # The lowest ranks nearly always agree well, so they set no standard for the others.
    usual = min(STABLE_FMS, agreement[2 * ranks >= ranks[-1]].max())
    return bool(agreement[-1] >= RULES.kept_fms * usual)


def penalty_sees_more(plain_errors: Array, penalised_errors: Array, times: float) -> bool:
    """Whether a penalised fit explains so many times the held-out variance of any plain one."""
    plain_gain = 1 - plain_errors[: len(penalised_errors)].mean(axis=0).min()
    return bool(1 - penalised_errors.mean() > times * plain_gain)


class SparsityChoice(NamedTuple):
    """The position of the chosen penalty in the grid, and the rule that chose it."""

    position: int
    rule: Literal["best", "kept"]


def choose_sparsity(errors: Array, fms: Array) -> SparsityChoice:
    """The largest penalty near the best FMS or, if the weakest is as good, near enough to it."""
    gains, agreement = 1 - errors.mean(axis=0), fms.mean(axis=0)
    fitting = np.flatnonzero(gains >= gains.max() - (1 - RULES.kept_variance) * abs(gains.max()))
    near = fitting[near_best(fms[:, fitting])]
    kept = np.flatnonzero(agreement >= RULES.kept_fms * agreement[near].max())[-1]
    if near[0] == 0 and kept > near[-1]:
        return SparsityChoice(int(kept), "kept")
    return SparsityChoice(int(near[-1]), "best")
