"""Walk the grids of rank and sparsity, and say what was chosen and why."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import replace
from os import PathLike

import numpy as np
import pandas as pd

from factorome import __version__
from factorome.io.fit.checkpoint import Checkpoint, Key
from factorome.model.errors import warn
from factorome.model.mentions import Option
from factorome.model.tuning import Tuning
from factorome.numerics.cp import choice
from factorome.numerics.cp.choice import RULES
from factorome.numerics.cp.fit import Solver, Start
from factorome.numerics.cp.halves import Experiment, Trial, score_trials
from factorome.numerics.cp.noise import noise_size, residual_sd
from factorome.numerics.parallel.cluster import Workers
from factorome.numerics.parallel.progress import stage
from factorome.numerics.validation.scores import near_best, standard_errors

_RANK_REASONS = {
    "noise": "Nothing is reproducible: at no rank does one half of the samples predict the other "
    "better than zero does.",
    "error": "Rank {rank} is the smallest whose held-out error is within one standard error of the "
    "lowest.",
    "falling": "The held-out error was still falling at rank {top}, the largest tried, so rank "
    "{rank} was chosen by split-half stability.",
    "unstable": "The halves disagree at the rank of lowest held-out error, so rank {rank} was "
    "chosen by split-half stability.",
    "overfitted": "Rank {rank} predicts held-out samples no better than zero does, though a lower "
    "rank does. Lower it, or leave it out.",
    "raised": "Fits without a penalty support rank {plain}, but fits with one predict better; "
    "among those, rank {rank} was chosen by split-half stability.",
}
_SPARSITY_REASONS = {
    "best": "Sparsity {sparsity:g} is the largest whose halves agree within one standard error of "
    "the best (factor match score {fms:.2f}).",
    "kept": "No penalty made the halves agree better than the weakest, so sparsity {sparsity:g} is "
    "the largest that keeps most of their agreement (factor match score {fms:.2f}).",
}


class Search:
    """Scores grid points on every split, each trial once."""

    def __init__(
        self, experiment: Experiment, workers: Workers, checkpoint: str | PathLike[str] | None
    ) -> None:
        self.experiment, self.workers = experiment, workers
        self.checkpoint = Checkpoint(checkpoint, _identity(experiment)) if checkpoint else None
        self.results: dict[Key, Key] = dict(self.checkpoint.results) if self.checkpoint else {}
        self.plain = replace(experiment, rules=experiment.rules.unpenalised()).compressed()
        self.shrink = _rounded(RULES.shrink * noise_size(self.plain.problem))

    def run(self, ranks: Sequence[int] | None, sparsities: Sequence[float] | None) -> Tuning:
        """Choose among the ranks, then among the sparsities. ``None`` takes a grid from the data.

        A grid of one value is taken as given, unless the data hold nothing reproducible.
        """
        with stage("ranks", 0.6):
            rank, reason, table = self._choose_rank(ranks)
        if not rank or (sparsities is not None and len(sparsities) == 1):
            return Tuning(rank, sparsities[0] if rank and sparsities else 0.0, reason, table)
        sparsity, why, rows = self._choose_sparsity(rank, sparsities)
        return Tuning(
            rank, sparsity, f"{reason} {why}", pd.concat([table, rows], ignore_index=True)
        )

    def _choose_rank(self, given: Sequence[int] | None) -> tuple[int, str, pd.DataFrame]:
        ranks = list(given) if given is not None else self._climb_ranks()
        errors, fms = self._rank_scores(ranks)
        rank, rule = choice.choose_rank(np.array(ranks), errors, fms)
        if 0 < rank < ranks[-1] and (raised := self._raise_rank(rank, errors, given)):
            return raised
        reason = _RANK_REASONS[rule].format(rank=rank, top=ranks[-1])
        if not rank and self._lower_rank_predicts(ranks[0]):
            rank, reason = ranks[0], _RANK_REASONS["overfitted"].format(rank=ranks[0])
            warn(reason)
        elif rank and given is not None and len(ranks) == 1:
            reason = f"Rank {rank} was given."
        elif rank == ranks[-1]:
            reason += " That is the end of the grid and no optimum: the data may hold more."
            if given is not None:
                warn(
                    f"Rank {rank} is the largest in {Option('ranks')}, not an optimum. Try larger "
                    "ranks."
                )
        return rank, reason, _table("rank", ranks, 0.0, errors, fms, np.equal(ranks, rank))

    def _lower_rank_predicts(self, rank: int) -> bool:
        """Whether a rank fails by being too high, and not for want of structure."""
        lower = [small for small in RULES.ladder[0] if small < rank]
        return bool(lower and choice.choose_rank(np.array(lower), *self._rank_scores(lower)).rank)

    def _raise_rank(
        self, rank: int, plain_errors: np.ndarray, given: Sequence[int] | None
    ) -> tuple[int, str, pd.DataFrame] | None:
        """With few samples, sparse programmes can be too weak to see without a penalty."""
        top = min(2 * rank + 6, self.experiment.largest_rank())
        ladder = given or [rung for rungs in RULES.ladder for rung in rungs]
        ranks = [rank, *(larger for larger in ladder if rank < larger <= top)]
        if len(ranks) == 1:
            return None
        penalty = self._penalties(rank, [RULES.moderate_threshold])[0]
        points = [(larger, penalty, 0.0, 0.0) for larger in ranks]
        probed = points[: RULES.probe_step + 1][-1]
        for splits, times in ((RULES.probe_splits, 1.0), (None, RULES.probe_gain)):
            probe, _ = self._scores(self.experiment, [probed], "higher ranks", splits)
            if not choice.penalty_sees_more(plain_errors, probe, times):
                return None
        errors, fms = self._scores(self.experiment, points, "higher ranks")
        # Under a penalty the error falls a little with every spare component, so it cannot choose.
        raised = int(np.array(ranks)[near_best(fms)][-1])
        if raised < rank + RULES.least_raise:
            return None
        reason = _RANK_REASONS["raised"].format(rank=raised, plain=rank)
        if raised == ranks[-1]:
            reason += " It is the largest tried."
        return raised, reason, _table("rank", ranks, penalty, errors, fms, np.equal(ranks, raised))

    def _climb_ranks(self) -> list[int]:
        most = self.experiment.largest_rank()
        ranks: list[int] = []
        for rung in RULES.ladder:
            ranks = sorted({*ranks, *(min(rank, most) for rank in rung)})
            errors, fms = self._rank_scores(ranks)
            rank, rule = choice.choose_rank(np.array(ranks), errors, fms)
            hopeless = not choice.agreement_holds(np.array(ranks), fms)
            top = RULES.hopeless_top_rank if hopeless else RULES.usual_top_rank
            settled = ranks[-1] >= top and rank < ranks[-2]
            if settled or ranks[-1] == most or near_best(-errors)[:-1].any():
                break
        if rule == "error":  # the ladder skips ranks: try those beside the choice
            at = ranks.index(rank)
            ranks = sorted({*ranks, *range(ranks[max(at - 1, 0)], ranks[at + 1])})
        return ranks

    def _rank_scores(self, ranks: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
        points = [(rank, 0.0, self.shrink, 0.0) for rank in ranks]
        return self._scores(self.plain, points, f"ranks up to {ranks[-1]}")

    def _choose_sparsity(
        self, rank: int, given: Sequence[float] | None
    ) -> tuple[float, str, pd.DataFrame]:
        moderate, *usual = self._penalties(rank, [RULES.moderate_threshold, *RULES.thresholds])
        grid = given or usual
        points = [(rank, sparsity, 0.0, moderate) for sparsity in grid]
        errors, fms = self._scores(self.experiment, points, "sparsities")
        index, rule = choice.choose_sparsity(errors, fms)
        reason = _SPARSITY_REASONS[rule].format(sparsity=grid[index], fms=fms[:, index].mean())
        if index == len(grid) - 1:
            reason += " It is the largest tried."
        chosen = np.arange(len(grid)) == index
        return grid[index], reason, _table("sparsity", rank, grid, errors, fms, chosen)

    def _penalties(self, rank: int, thresholds: Sequence[float]) -> list[float]:
        """The penalties that put the genes' threshold at so many residual SDs."""
        plain = self.plain
        start = Start(rank, (plain.seed, rank), signed_first=True)
        model = Solver(plain.problem, plain.rules).fit(start)
        unit = 2 * residual_sd(self.experiment.problem, plain.rules, model)
        return [_rounded(unit * threshold) for threshold in thresholds]

    def _scores(
        self,
        experiment: Experiment,
        points: Iterable[tuple[int, float, float, float]],
        description: str,
        most_splits: int | None = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """The held-out error and the FMS, each as splits x points."""
        splits = range(len(experiment.halves))[:most_splits]
        trials = [[Trial(split, *point) for split in splits] for point in points]
        waiting = [
            [t for t in split if t not in self.results] for split in zip(*trials, strict=True)
        ]
        # The trials of a split share their set-up, so they are parted only to keep workers busy.
        parts = -(-2 * self.workers.count() // len(splits))
        batches = [
            tuple(row[part::parts]) for part in range(parts) for row in waiting if row[part:]
        ]
        for batch, results in self.workers.map(score_trials, experiment, batches, description):
            for trial, result in zip(batch, results, strict=True):
                self.results[trial] = result
                if self.checkpoint:
                    self.checkpoint.add(trial, result)
        errors, fms = np.array([[self.results[trial] for trial in row] for row in trials]).T
        return errors, fms


def _rounded(value: float) -> float:
    """Three digits, which read well and are the same on every machine that resumes the search."""
    return float(f"{value:.3g}")


def _table(
    step: str,
    rank: object,
    sparsity: object,
    errors: np.ndarray,
    fms: np.ndarray,
    chosen: np.ndarray,
) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "step": step,
            "rank": rank,
            "sparsity": sparsity,
            "error": errors.mean(axis=0),
            "error_se": standard_errors(errors),
            "fms": fms.mean(axis=0),
            "fms_se": standard_errors(fms),
            "chosen": chosen,
        }
    )


def _identity(experiment: Experiment) -> dict[str, str]:
    def digest(*arrays: np.ndarray) -> str:
        state = hashlib.sha256()
        for array in arrays:
            state.update(repr(array.shape).encode())
            state.update(np.ascontiguousarray(array).tobytes())
        return state.hexdigest()

    problem, rules = experiment.problem, experiment.rules
    settings = rules.penalties[1:], rules.nonnegative, experiment.halves.first
    return {
        "data or preprocessing": digest(problem.values, problem.codes),
        "settings": digest(*settings, np.array(str(experiment.seed))),
        "software": __version__,
    }
