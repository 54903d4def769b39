"""Standardise new samples as the fit did, though they lack some of its genes."""

from dataclasses import replace

import numpy as np
import pandas as pd

from factorome.numerics.matrix.blocks import BlockMatrix
from factorome.numerics.matrix.least_squares import sample_scores
from factorome.preprocess.prepare import Prepared
from factorome.preprocess.transform import rescaled_samples


def standardised_over_all(prepared: Prepared, loadings: pd.DataFrame) -> Prepared:
    """Give standardised samples the mean 0 and the SD 1 over all the genes of ``loadings``.

    A sample's mean and SD over the genes that it has are not those over all, least of all if the
    absent genes are the high or the low ones. So those are predicted from the sample's factors.
    So are missing values, unless the fitted samples had some too and were standardised without.
    """
    absent = loadings[~loadings.index.isin(prepared.genes.index)]
    new_gaps = prepared.has_missing and prepared.record.get("complete", False)
    if prepared.record["scale"] != "samples" or not (len(absent) or new_gaps):
        return prepared
    matrix = prepared.matrix
    present, lacking = (
        np.column_stack([np.ones(len(part)), part.to_numpy(float)])
        for part in (loadings.reindex(prepared.genes.index, fill_value=0.0), absent)
    )
    scores = sample_scores(matrix, present, has_missing=prepared.has_missing)
    explained, predicted = (
        np.einsum("sa,ab,sb->s", scores, part.T @ part, scores) for part in (present, lacking)
    )
    total, known = scores @ lacking.sum(axis=0), np.full(len(scores), len(present))
    for rows, block in matrix if prepared.has_missing else ():
        missing = np.isnan(block.to_dense())
        guesses = np.where(missing, scores[rows] @ present.T, 0.0)
        guessed = np.square(guesses).sum(axis=1)
        explained[rows] -= guessed
        predicted[rows] += guessed
        total[rows] += guesses.sum(axis=1)
        known[rows] -= missing.sum(axis=1)
    squares, genes = np.maximum(known - 1, 1), len(present) + len(lacking)
    noise = np.maximum(squares - explained, 0) / np.maximum(known - present.shape[1], 1)
    mean = total / genes
    spread = np.sqrt((squares + predicted + (genes - known) * noise - total * mean) / (genes - 1))
    rescaled = BlockMatrix(
        matrix.shape,
        matrix.slices,
        lambda i: rescaled_samples(
            matrix.block(i), mean[matrix.slices[i]], spread[matrix.slices[i]]
        ),
        matrix.sparse,
        matrix.in_memory,
    )
    return replace(prepared, matrix=rescaled)
