"""Judge, order and label the factors of a solution."""

from typing import Any

import numpy as np
import pandas as pd

from factorome.methods.programmes.input import Input
from factorome.model.contract import ByLocalFdr, Projection
from factorome.model.errors import warn
from factorome.model.factorization import (
    Factorization,
    build_fit,
    factor_names,
)
from factorome.numerics.matrix.least_squares import sample_scores
from factorome.numerics.programmes.artefacts import (
    carriers,
    follows_depth,
    noisy_samples,
    shifts_all_genes,
)
from factorome.numerics.programmes.fit import Solution
from factorome.numerics.programmes.local_fdr import DEFAULT_FDR, list_fdr
from factorome.numerics.programmes.membership import is_specific
from factorome.numerics.validation.stability import STABLE_FMS

DEPTH_LABEL = "depth"
DIFFUSE_LABEL = "no genes of its own"
BAD_SAMPLE_LABEL = "bad sample"
# Of a factor's variance. A replicate, or other samples that show the programme, leave one less.
_LONE_SHARE = 0.8
NOTHING = "No programme rises above noise in these data."
CITATIONS = [
    "Hyvarinen (1999), doi:10.1109/72.761722",
    "Smyth (2004), doi:10.2202/1544-6115.1027",
]


def as_factorization(
    given: Input,
    solution: Solution,
    noise: np.ndarray,
    stability: np.ndarray,
    parameters: dict[str, Any],
    seed: int,
) -> Factorization:
    """``noise`` is each sample's noise SD, against the typical sample's."""
    prepared, gene_weights = given.prepared, solution.weighted.gene_weights
    bad = noisy_samples(noise)[: 0 if parameters["rank"] else None]
    weighted = np.hstack([solution.regression.sparse_loadings(), solution.residuals(bad)])
    loadings = weighted / gene_weights[:, None]
    scores = sample_scores(
        prepared.matrix, loadings, weights=gene_weights, has_missing=prepared.has_missing
    )
    # Most of a programme goes up with its score, whose SD is 1.
    scale = np.where((weighted**3).sum(axis=0) < 0, -1, 1) * scores.std(axis=0, ddof=1)
    scale[scale == 0] = 1
    loadings, scores = loadings * scale + 0.0, scores / scale

    def padded(values: np.ndarray, fill: object) -> np.ndarray:
        """With a column for each bad sample."""
        return np.concatenate([values, np.full((*values.shape[:-1], len(bad)), fill)], axis=-1)

    depth = padded(follows_depth(solution, given.levels, given.depth), False)
    labels = _labels(scores, depth, bad, prepared.samples.index)
    above_noise = padded(solution.above_noise, False) & (labels == "")
    chances = padded(solution.regression.local_fdr, 1.0).astype(np.float32)
    specific = padded(is_specific(solution.regression), False) & above_noise
    total = solution.study.unweighted().gene_squares.sum()
    variance = np.minimum((len(scores) - 1) * np.square(loadings).sum(axis=0) / total, 1)
    n_genes = (list_fdr(chances, specific) <= DEFAULT_FDR).sum(axis=0)
    labels[above_noise & (n_genes == 0)] = DIFFUSE_LABEL
    shifts = (labels == DIFFUSE_LABEL) & padded(shifts_all_genes(solution), False)
    labels[shifts], above_noise[shifts] = DEPTH_LABEL, False
    stability = padded(stability, np.nan)
    factors = {
        "variance": variance,
        "stability": stability,
        "label": labels,
        "above_noise": above_noise,
        "unstable": stability < STABLE_FMS,
        "n_genes": n_genes,
        "n_samples": carriers(scores, np.arange(len(scores))),
        "n_subjects": carriers(scores, given.study.subjects),
    }
    order = np.lexsort((-variance, ~above_noise, n_genes == 0))

    def by_gene(values: np.ndarray) -> pd.DataFrame:
        return pd.DataFrame(values[:, order], prepared.genes.index, factor_names(len(order)))

    records = (
        ByLocalFdr(by_gene(chances), by_gene(specific)),
        Projection(allows_missing=True, weights=pd.Series(gene_weights, prepared.genes.index)),
    )
    return build_fit(
        prepared,
        loadings[:, order],
        scores[:, order],
        factors={name: values[order] for name, values in factors.items()},
        info=_info(solution, int(np.count_nonzero(n_genes)), parameters, seed),
        records=records,
        design=given.design,
    )


def _labels(scores: np.ndarray, depth: np.ndarray, bad: np.ndarray, names: pd.Index) -> np.ndarray:
    """The last factors are those of the ``bad`` samples."""
    squares = np.square(scores - np.median(scores, axis=0))
    lone = squares.max(axis=0) > _LONE_SHARE * squares.sum(axis=0)
    culprits = squares.argmax(axis=0)
    first_bad = len(depth) - len(bad)
    lone[first_bad:], culprits[first_bad:] = True, bad
    labels = np.where(depth, DEPTH_LABEL, "").astype(object)
    labels[lone] = [f"{BAD_SAMPLE_LABEL}: {name}" for name in names[culprits[lone]]]
    return labels


def _info(solution: Solution, found: int, parameters: dict[str, Any], seed: int) -> dict[str, Any]:
    if not found:
        warn(NOTHING)
    description = (
        "Genes and samples were weighted by their noise. "
        + (
            f"The leading {parameters['rank']} components were"
            if parameters["rank"]
            else "The components above the largest singular value of noise were"
        )
        + " rotated to sparse gene loadings, joined by small groups of correlated genes, and "
        f"refined by alternating regression, which gave {found} programmes. A gene was a member if "
        "it was specific to the programme and passed a false discovery rate, by empirical Bayes."
    )
    if parameters["splits"]:
        description += (
            " Stability is the cosine of a programme's loadings with their best match in a refit "
            "on half the subjects."
        )
    weighted, span = solution.weighted, solution.regression.span
    return {
        "method": "programmes",
        "title": "Programmes",
        "parameters": parameters,
        "seed": seed,
        "loss": max(float(weighted.gene_squares.sum() - np.square(span.genes).sum()), 0.0),
        "converged": True,
        "stop_reason": "a fixed number of refinements",
        "reason": "" if found else NOTHING,
        "description": description,
        "citations": CITATIONS,
    }
