"""Whether an R object's slot for log-normalised values holds such.

Seurat fills that slot with a copy of the counts until ``NormalizeData()`` has run, and conversions
keep the copy. After ``merge()`` only some cells may be copies, and the method "RC" takes no logs.
R asks in two steps, so that only a few cells of a large assay are copied.
"""

import numpy as np

from factorome.numerics.matrix.blocks import Matrix, RowSource
from factorome.numerics.matrix.moments import evenly_spaced, profile

_CELLS = 100


def telling_cells(
    count: int, totals: np.ndarray | None, count_totals: np.ndarray | None
) -> list[int]:
    """The cells to judge by, numbered from 1: some of all, and the deepest that may be copies.

    The totals are each cell's, in the slot and in the counts. Data on disk come without them.
    """
    cells = evenly_spaced(np.arange(count), _CELLS)
    if totals is not None and count_totals is not None:
        alike = np.flatnonzero(totals == count_totals)
        cells = np.union1d(cells, alike[np.argsort(totals[alike])[-_CELLS // 10 :]])
    return (cells + 1).tolist()


def holds_logs(values: Matrix, counts: Matrix | None) -> bool:
    """Judge the genes x cells values of the slot, beside the same cells' counts if it has any."""
    if 0 in values.shape:
        return False
    seen = profile(RowSource(values.T))
    if seen.whole or np.mean(seen.sample_large > 0) > 0.5:
        return False
    if counts is None:
        return True
    raw = profile(RowSource(counts.T))
    copied = np.isclose(seen.sample_total, raw.sample_total, rtol=1e-12, atol=0)
    # log2(count + 1) also leaves a cell of zeros and ones as it was.
    return not (copied & (raw.sample_total != raw.sample_detected)).any()
