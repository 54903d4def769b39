"""Give new counts the VST that DESeq2 gave a fit's data, so that their batch does not matter.

R leaves the transform in two columns of the gene table: the log of each gene's geometric mean
count, and the value of a zero count, which is the one parameter that the curve has.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from factorome.model.expression import Expression
from factorome.numerics.matrix.blocks import BlockMatrix, RowSource
from factorome.numerics.stats import counts as count_math

LOG_MEAN, ZERO = "vst_log_mean", "vst_zero"


def with_vst(state: pd.DataFrame, expression: Expression) -> pd.DataFrame:
    """The state of the preprocessing, with the data's VST if they carry one."""
    if not expression.normalized or not {LOG_MEAN, ZERO} <= set(expression.genes):
        return state
    return state.assign(
        **{name: expression.genes[name].to_numpy(float) for name in (LOG_MEAN, ZERO)}
    )


def stabilised(expression: Expression, state: pd.DataFrame) -> Expression:
    """Counts under the VST that ``state`` holds."""
    counts = BlockMatrix.of(expression.values).to_dense()
    log_means = state[LOG_MEAN].reindex(expression.genes.index).to_numpy()
    sizes = count_math.size_factors(counts, np.nan_to_num(np.exp(log_means)), log_means)
    zero = float(state[ZERO].iloc[0])
    values = count_math.stabilise_variance(counts / sizes[:, None], 2**-zero / 4, 0.0) + zero
    values[~counts.any(axis=1)] = 0  # an empty sample stays empty
    return replace(expression, values=RowSource(values), normalized="DESeq2 VST")
