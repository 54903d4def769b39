"""Lay a problem out for the compiled iteration, and drive it to convergence."""

import numpy as np

from factorome.numerics.cp.kernels import (
    ALL_MODES,
    GROUP,
    STRIP,
    Iterates,
    Progress,
    StepOptions,
    StripedProblem,
    iterate,
)
from factorome.numerics.cp.problem import Array, CPModel, Problem, Rules
from factorome.numerics.matrix.lanes import aligned_zeros
from factorome.numerics.parallel.threads import stop_if_abandoned

MOST_ITERATIONS = 2000
NO_MODE = -2

_FLOPS_PER_CALL = 2e9  # then Python looks for an interrupt
_GENE_SWEEPS = {ALL_MODES: 3, NO_MODE: 6}  # for each pass over the data
_MODE_SWEEPS = {ALL_MODES: 4, NO_MODE: 0}
_LONE_MODE_SWEEPS = 6


def _copy_to_strips(matrix: Array, strips: Array) -> None:
    rows, (full, rest) = len(matrix), divmod(matrix.shape[1], STRIP)
    strips[:full, :rows] = matrix[:, : full * STRIP].reshape(rows, full, STRIP).transpose(1, 0, 2)
    strips[full : full + 1, :rows, :rest] = matrix[:, full * STRIP :]


def _padded(rows: int) -> int:
    return rows + -rows % 4


def _options(rules: Rules, tolerance: float, only: int) -> StepOptions:
    return StepOptions(
        gene_penalty=float(rules.penalties[0]),
        mode_penalties=rules.penalties[1:],
        nonnegative_genes=bool(rules.nonnegative[0]),
        nonnegative_modes=rules.nonnegative[1:],
        shrink=float(rules.shrink),
        only_mode=only,
        gene_sweeps=_GENE_SWEEPS.get(only, 0),
        mode_sweeps=_MODE_SWEEPS.get(only, _LONE_MODE_SWEEPS),
        tolerance=float(tolerance),
    )


class Descent:
    """Improves models of one problem, in the precision of the problem's values."""

    def __init__(self, problem: Problem) -> None:
        samples, self.genes = problem.values.shape
        shape = (-(-self.genes // STRIP), _padded(samples), STRIP)
        data = aligned_zeros(shape, problem.values.dtype)
        _copy_to_strips(problem.values, data)
        by_level = np.argsort(problem.codes, kind="stable").ravel()
        sizes = np.bincount(problem.codes.ravel(), minlength=problem.ends[-1])
        codes, members, bounds = (
            index.astype(np.uint32) for index in (problem.codes, by_level, np.cumsum([0, *sizes]))
        )
        self.striped = StripedProblem(
            data, problem.squares, problem.gaps, problem.ends, codes, members, bounds, problem.basis
        )

    def run(
        self, start: CPModel, rules: Rules, tolerance: float, *, only: int = ALL_MODES
    ) -> CPModel:
        """Descend until two steps in a row gain less than ``tolerance`` of the loss.

        What the model explains takes the place of the loss while it is smaller, so that a weak
        signal among many genes converges too.
        With ``only``, that mode is fitted, and the genes and other modes are left as they are; with
        ``NO_MODE`` for it, the genes alone are fitted.
        """
        data, rank = self.striped.data, len(start.modes)
        iterates = self._iterates(start)
        options = _options(rules, tolerance, only)
        burst = int(max(1, _FLOPS_PER_CALL / (4 * data.size * rank + 1e6)))
        at = Progress()
        while at.steps < MOST_ITERATIONS and not at.converged:
            stop_if_abandoned()
            until = min(at.steps + burst, MOST_ITERATIONS)
            at = iterate(self.striped, options, iterates, at, until)
        loadings = (
            iterates.genes[at.current, :, :rank]
            .transpose(1, 0, 2)
            .reshape(rank, -1)[:, : self.genes]
        )
        return CPModel(
            loadings * iterates.scales[at.current, :, None].astype(data.dtype),
            iterates.modes[at.current],
            at.loss,
            start.iterations + at.steps,
            at.converged,
        )

    def loss(self, model: CPModel, rules: Rules) -> float:
        """The loss of a model as it stands."""
        options = _options(rules, 0, NO_MODE)._replace(gene_sweeps=0)
        return float(iterate(self.striped, options, self._iterates(model), Progress(), 1).loss)

    def _iterates(self, start: CPModel) -> Iterates:
        data, rank = self.striped.data, len(start.modes)
        genes = aligned_zeros((3, len(data), _padded(rank), STRIP), data.dtype)
        _copy_to_strips(start.genes, genes[0])
        return Iterates(
            genes,
            np.array([start.modes] * 3),
            scales=np.ones((3, rank)),
            norms=np.zeros((3, rank)),
            target=aligned_zeros(genes.shape[2:], data.dtype),
            filled=aligned_zeros((GROUP * self.striped.gaps, *data.shape[1:]), data.dtype),
        )
