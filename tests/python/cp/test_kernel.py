"""The compiled kernel against sparse CP in plain numpy.

``solve`` minimises ``||X - [[F_0, F_1, ...]]||^2 + sum_m penalty_m ||F_m||_1`` over the observed
values, one column at a time. It shares no code with the package, and keeps the columns of
unpenalised modes within norm 1 by projection, where the kernel rescales.
"""

import numpy as np
import pytest
import tensorly as tl

from factorome.numerics.cp.descent import Descent
from factorome.numerics.cp.problem import CPModel, Problem, Rules


def loss(tensor, factors, penalties):
    error = np.nansum((tensor - tl.cp_to_tensor((None, factors))) ** 2)
    return error + np.dot(penalties, [np.abs(factor).sum() for factor in factors])


def solve(tensor, start, penalties, nonnegative, sweeps):
    """The levels x components factor of each mode, after so many sweeps from ``start``."""
    factors = [factor.copy() for factor in start]
    for _ in range(sweeps):
        for m, factor in enumerate(factors):
            filled = np.where(np.isnan(tensor), tl.cp_to_tensor((None, factors)), tensor)
            others = tl.tenalg.khatri_rao(factors, skip_matrix=m)
            cross, gram = tl.unfold(filled, m) @ others, others.T @ others
            for r in range(factor.shape[1]):
                x = cross[:, r] - factor @ gram[r] + factor[:, r] * gram[r, r]
                size = np.maximum((x if nonnegative[m] else np.abs(x)) - penalties[m] / 2, 0)
                factor[:, r] = np.sign(x) * size / gram[r, r]
                if any(penalties) and not penalties[m]:
                    factor[:, r] /= max(np.linalg.norm(factor[:, r]), 1)
    return factors


@pytest.mark.parametrize("gaps", [False, True])
@pytest.mark.parametrize(
    ("shape", "rank", "penalties", "nonnegative"),
    [
        ((600, 7, 4), 2, [0.5, 0, 0], [False, True, True]),  # two groups of strips of genes
        ((80, 9, 6), 5, [0.3, 0, 0], [False, True, True]),  # components go four at a time
        ((80, 7, 4), 2, [0.1, 0, 0.1], [True, False, False]),
        ((80, 7, 4), 2, [0, 0.5, 0], [False, False, False]),
        ((80, 7, 4), 2, [0, 0, 0], [False, True, True]),
        ((80, 4, 3, 3), 2, [0.05, 0, 0.03, 0], [False, True, False, True]),
    ],
)
def test_the_kernel_reaches_the_plain_solvers_minimum(
    plant, shape, rank, penalties, nonnegative, gaps
):
    tensor, truth = plant(shape, rank, seed=1, noise=0.3, share=0.2)
    if gaps:
        tensor[np.random.default_rng(0).random(shape) < 0.15] = np.nan
    start = [truth[0], *(mode / np.linalg.norm(mode, axis=0) for mode in truth[1:])]
    expected = solve(tensor, start, penalties, nonnegative, sweeps=400)

    values, codes = tensor.reshape(shape[0], -1).T, np.argwhere(np.ones(shape[1:]))
    problem = Problem.of(values.astype(np.float32), codes, shape[1:], np.zeros((len(codes), 0)))
    rules = Rules(np.array(penalties, float), np.array(nonnegative))
    model = Descent(problem).run(CPModel(start[0].T, np.vstack(start[1:]).T.copy()), rules, 1e-8)
    found = [model.genes.T, *(mode.T for mode in problem.split(model.modes))]

    assert model.loss == pytest.approx(loss(tensor, found, penalties), rel=1e-5)
    assert model.loss == pytest.approx(loss(tensor, expected, penalties), rel=1e-4)
    ours, theirs = (tl.cp_to_tensor((None, factors)) for factors in (found, expected))
    assert np.linalg.norm(ours - theirs) < 0.01 * np.linalg.norm(theirs)


def test_the_loss_of_a_model_is_the_plain_one(plant):
    tensor, truth = plant((150, 7, 3), 5, seed=0)
    tensor[np.random.default_rng(0).random(tensor.shape) < 0.1] = np.nan
    values, codes = tensor.reshape(150, -1).T, np.argwhere(np.ones((7, 3)))
    problem = Problem.of(values.astype(np.float32), codes, (7, 3), np.zeros((21, 0)))
    model = CPModel(truth[0].T, np.vstack(truth[1:]).T.copy())
    found = Descent(problem).loss(model, Rules(np.zeros(3), np.zeros(3, bool)))
    assert found == pytest.approx(loss(tensor, truth, [0, 0, 0]), rel=1e-5)
