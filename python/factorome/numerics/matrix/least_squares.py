"""Each sample's least-squares scores on given loadings."""

import numpy as np

from factorome.numerics.matrix.blocks import Block, BlockMatrix
from factorome.numerics.matrix.products import block_times
from factorome.numerics.parallel.progress import progress


def sample_scores(
    matrix: BlockMatrix,
    loadings: np.ndarray,
    *,
    ridge: float = 0.0,
    has_missing: bool = False,
    weights: np.ndarray | None = None,
) -> np.ndarray:
    """Samples x factors: ``X L (L'L + ridge I)^-1``, over the genes that each sample has.

    ``weights`` multiply each gene's values and loadings first.
    """
    weighted = loadings if weights is None else loadings * np.square(weights)[:, None]
    gram = loadings.T @ weighted + ridge * np.eye(loadings.shape[1])
    scoring = weighted @ _inverse(gram)
    scores = np.empty((matrix.shape[0], loadings.shape[1]))
    with progress(len(scores), "scoring samples", share=0.5) as bar:
        for rows, block in matrix:
            scores[rows] = block_times(block, scoring)
            if has_missing:
                _score_incomplete(block, loadings, weighted, gram, scores[rows])
            bar.update(rows.stop - rows.start)
    return scores


def _score_incomplete(
    block: Block, loadings: np.ndarray, weighted: np.ndarray, gram: np.ndarray, out: np.ndarray
) -> None:
    values = block.to_dense()
    missing = np.isnan(values)
    for sample in np.flatnonzero(missing.any(axis=1)):
        absent = loadings[missing[sample]].T @ weighted[missing[sample]]
        out[sample] = np.nan_to_num(values[sample]) @ weighted @ _inverse(gram - absent)


def _inverse(gram: np.ndarray) -> np.ndarray:
    return np.linalg.pinv(gram, rcond=1e-12, hermitian=True) if len(gram) else gram
