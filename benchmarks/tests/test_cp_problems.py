import numpy as np
import pytest

from benchmarks.cp_problems import objective


@pytest.mark.parametrize(("lambdas", "penalty"), [([0, 0, 0], 0), ([2, 0, 0], 14), ([7, 0, 1], 14)])
def test_the_loss_ignores_how_a_solver_scales_its_modes(lambdas, penalty):
    genes, first, second = np.array([[3.0], [-4]]), np.array([[0.6], [0.8]]), np.array([[1.0], [0]])
    tensor = np.einsum("ir,jr,kr->ijk", genes, first, second) + 0.5
    for factors in ([genes, first, second], [genes / 6, 2 * first, 3 * second]):
        assert objective(tensor, factors, lambdas) == pytest.approx(8 * 0.25 + penalty)
