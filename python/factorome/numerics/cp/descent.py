"""Lay a problem out for the compiled iteration, and drive it to convergence."""

import numpy as np

from factorome.numerics.cp.kernels import ALL_MODES, CALM, Layout, Settings, State, iterate
from factorome.numerics.cp.problem import Array, Model, Problem, Rules
from factorome.numerics.parallel.threads import stop_if_abandoned

MOST_ITERATIONS = 2000

_FLOPS_PER_CALL = 2e9  # then Python looks for an interrupt
_BLOCK_PRODUCT = 1e6  # OpenBLAS multiplies without packing up to this size
_NARROWEST = 64  # genes a block
_SWEEPS = (3, 4)  # of the genes and of the modes, for each pass over the data
_SWEEPS_OF_ONE_MODE = (0, 30)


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
        self.layout = Layout(
            data, problem.squares, problem.gaps, problem.ends, problem.codes, problem.basis
        )

    def run(self, start: Model, rules: Rules, tolerance: float, *, only: int = ALL_MODES) -> Model:
        """Descend until two steps in a row gain less than ``tolerance`` of the loss.

        What the model explains takes the place of the loss while it is smaller, so that a weak
        signal among many genes converges too.
        With ``only``, that mode is fitted, and the genes and other modes are left as they are.
        """
        data, rank = self.layout.data, len(start.modes)
        genes = np.zeros((3, len(data), rank, data.shape[2]), data.dtype)
        if start.genes.size:
            genes[0] = _in_blocks(start.genes, data.shape[2], data.dtype)
        state = State(
            np.arange(3),
            genes,
            np.stack([start.modes] * 3),
            np.ones((3, rank)),
            np.zeros((3, rank)),
            np.array([np.inf, 0.0, 0.0]),
        )
        sweeps = _SWEEPS if only == ALL_MODES else _SWEEPS_OF_ONE_MODE
        settings = Settings(
            rules.penalties, rules.nonnegative, float(rules.shrink), only, *sweeps, float(tolerance)
        )
        burst = int(max(1, _FLOPS_PER_CALL / (4 * data.size * rank + 1e6)))
        done = 0
        while done < MOST_ITERATIONS and state.course[2] < CALM:
            stop_if_abandoned()
            done += iterate(self.layout, settings, state, min(burst, MOST_ITERATIONS - done))
        now = state.slots[0]
        loadings = genes[now].transpose(1, 0, 2).reshape(rank, -1)[:, : self.genes]
        return Model(
            loadings * state.scales[now, :, None].astype(data.dtype),
            state.modes[now],
            float(state.course[0]),
            start.iterations + done,
            bool(state.course[2] >= CALM),
        )
