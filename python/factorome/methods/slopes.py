"""The slopes behind the effects of a method that shrinks its loadings."""

import numpy as np
import pandas as pd

from factorome.model.factorization import factor_names
from factorome.numerics.matrix.moments import regress_genes
from factorome.numerics.svd.responses import unit_centred
from factorome.preprocess.prepare import Prepared


def unshrunken_slopes(prepared: Prepared, scores: np.ndarray) -> pd.DataFrame:
    """Genes x factors: each gene regressed on all the scores, for fits that penalise loadings."""
    matrix, design = prepared.matrix, np.column_stack([np.ones(len(scores)), unit_centred(scores)])
    blocks = ((design[rows], matrix.block(i)) for i, rows in enumerate(matrix.slices))
    slopes = regress_genes(blocks, has_missing=prepared.has_missing)[0][1:].T
    lengths = np.linalg.norm(scores - scores.mean(axis=0), axis=0)
    slopes /= np.where(lengths > 0, lengths, np.inf)
    return pd.DataFrame(slopes, prepared.genes.index, factor_names(scores.shape[1]))
