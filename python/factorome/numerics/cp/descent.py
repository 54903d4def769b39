"""Lay a problem out for the compiled iteration, and drive it to convergence."""

import numpy as np

from factorome.numerics.cp.kernels import (
    ALL_MODES,
    BlockedProblem,
    Iterates,
    Progress,
    StepOptions,
    iterate,
)
from factorome.numerics.cp.problem import Array, CPModel, Problem, Rules
from factorome.numerics.parallel.threads import stop_if_abandoned

MOST_ITERATIONS = 2000
NO_MODE = -2

_FLOPS_PER_CALL = 2e9  # then Python looks for an interrupt
_BLOCK_PRODUCT = 1e6  # OpenBLAS multiplies without packing up to this size
_NARROWEST = 64  # genes a block
_GENE_SWEEPS = {ALL_MODES: 3, NO_MODE: 6}  # for each pass over the data
_MODE_SWEEPS = {ALL_MODES: 4, NO_MODE: 0}
_LONE_MODE_SWEEPS = 30


def _in_blocks(matrix: Array, width: int, dtype: np.dtype) -> Array:
    rows, columns = matrix.shape
    full, rest = divmod(columns, width)
    blocks = np.empty((full + (rest > 0), rows, width), dtype)
    blocks[:full] = matrix[:, : full * width].reshape(rows, full, width).transpose(1, 0, 2)
    if rest:
        blocks[-1, :, :rest], blocks[-1, :, rest:] = matrix[:, full * width :], 0
    return blocks


class Descent:
    """Improves models of one rank on one problem, in the precision of the problem's values."""

    def __init__(self, problem: Problem, rank: int) -> None:
        samples, self.genes = problem.values.shape
        widest = np.clip(_BLOCK_PRODUCT / (samples * rank), _NARROWEST, 512) // 32 * 32
        width = int(np.ceil(self.genes / np.ceil(self.genes / widest) / 16) * 16)
        data = _in_blocks(problem.values, width, problem.values.dtype)
        self.blocked = BlockedProblem(
            data, problem.squares, problem.gaps, problem.ends, problem.codes, problem.basis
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
        data, rank = self.blocked.data, len(start.modes)
        genes = np.zeros((3, len(data), rank, data.shape[2]), data.dtype)
        if start.genes.size:
            genes[0] = _in_blocks(start.genes, data.shape[2], data.dtype)
        iterates = Iterates(
            genes, np.stack([start.modes] * 3), scales=np.ones((3, rank)), norms=np.zeros((3, rank))
        )
        options = StepOptions(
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
        burst = int(max(1, _FLOPS_PER_CALL / (4 * data.size * rank + 1e6)))
        at = Progress()
        while at.steps < MOST_ITERATIONS and not at.converged:
            stop_if_abandoned()
            until = min(at.steps + burst, MOST_ITERATIONS)
            at = iterate(self.blocked, options, iterates, at, until)
        loadings = genes[at.current].transpose(1, 0, 2).reshape(rank, -1)[:, : self.genes]
        return CPModel(
            loadings * iterates.scales[at.current, :, None].astype(data.dtype),
            iterates.modes[at.current],
            at.loss,
            start.iterations + at.steps,
            at.converged,
        )
