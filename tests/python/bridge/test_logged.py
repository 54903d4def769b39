"""A slot for logs is judged from a few cells, among which are any that copy the counts."""

import numpy as np
import pytest
from scipy import sparse

from factorome.bridge.logged import holds_logs, telling_cells


def judged(values, counts):
    totals = (np.asarray(x.sum(axis=0)).ravel() for x in (values, counts))
    cells = np.array(telling_cells(values.shape[1], *totals)) - 1
    assert len(cells) < 150
    return holds_logs(values[:, cells], counts[:, cells])


@pytest.mark.parametrize("form", [np.asarray, sparse.csc_matrix])
def test_one_copied_cell_is_found_among_thousands(form):
    counts = np.random.default_rng(0).poisson(2, (40, 5000)).astype(float)
    counts[:, ::7] = counts[:, ::7] > 2  # their logs equal their counts
    logs = np.log2(counts + 1)
    assert judged(form(logs), form(counts))
    logs[:, 1234] = counts[:, 1234]
    assert not judged(form(logs), form(counts))


def test_copies_of_fractional_counts_and_amounts_are_not_logs():
    counts = np.random.default_rng(0).gamma(1, 0.1, (40, 30))
    assert not judged(counts, counts)
    assert not judged(counts / counts.sum(axis=0) * 1e4, counts)
    assert judged(np.log1p(counts / counts.sum(axis=0) * 1e4), counts)
