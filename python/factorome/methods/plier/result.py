"""From PLIER's solution to a Factorization."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from factorome.methods.plier.prior import LABEL_FDR, MatchedPrior, factor_labels
from factorome.model.contract import ByMarkers, Prior, Projection
from factorome.model.errors import warn
from factorome.model.expression import join_dropped
from factorome.model.factorization import Factorization, build_fit, factor_names
from factorome.numerics.matrix.blocks import BlockMatrix
from factorome.numerics.plier.finish import ScoredData, score_data
from factorome.numerics.plier.solver import PlierSolution, ridge_inverse
from factorome.preprocess.prepare import Prepared

CITATION = (
    "Mao et al. (2019). Pathway-level information extractor (PLIER) for gene expression data. "
    "Nature Methods 16:607."
)


@dataclass(frozen=True)
class PlierModel:
    """The factors on all genes, in the solver's order."""

    loadings: np.ndarray
    data: ScoredData
    l2: float

    def variance(self) -> np.ndarray:
        size = (self.loadings**2).sum(axis=0) * (self.data.scores**2).sum(axis=0)
        return size / self.data.squares.sum()


def finish_model(
    solution: PlierSolution, columns: np.ndarray, matrix: BlockMatrix, l2: float, n_jobs: int | None
) -> PlierModel:
    """A last B step in double precision, then one Z step for the genes outside the prior."""
    fitted = solution.loadings.astype(float)
    weights = np.zeros((matrix.shape[1], fitted.shape[1]))
    weights[columns] = fitted @ ridge_inverse(fitted.T @ fitted, l2)
    data = score_data(matrix, weights, n_jobs)
    loadings = np.maximum(data.products @ ridge_inverse(data.scores.T @ data.scores, l2 / 2), 0)
    loadings[columns] = fitted
    return PlierModel(loadings, data, l2)


def _loss(prior: MatchedPrior, solution: PlierSolution, model: PlierModel) -> float:
    """The objective on the genes of the fit, without the penalty on U."""
    columns, scores = prior.columns, model.data.scores
    fitted = model.loadings[columns]
    error = model.data.squares[columns].sum() - 2 * np.vdot(fitted, model.data.products[columns])
    error += np.vdot(fitted.T @ fitted, scores.T @ scores)
    departure = fitted - (prior.training_matrix() @ solution.coefficients).toarray()
    return float(error + model.l2 * (np.vdot(departure, departure) / 2 + np.vdot(scores, scores)))


def build_plier_fit(
    prepared: Prepared,
    prior: MatchedPrior,
    solution: PlierSolution,
    model: PlierModel,
    settings: dict[str, Any],
) -> Factorization:
    variance, columns = model.variance(), prior.columns
    # The ridge penalties can shrink the weakest factors to nothing.
    order = np.argsort(-variance, kind="stable")[
        : np.count_nonzero(variance > 1e-6 * variance.max())
    ]
    if len(order) < (settings["parameters"]["rank"] or 0):
        warn(f"Only {len(order)} of the {len(variance)} factors are left; the others are empty.")
    loadings = model.loadings[:, order]
    pathways = prior.pathways(loadings[columns], solution.coefficients[:, order])
    in_model = np.isin(np.arange(len(loadings)), columns)
    genes = prepared.genes.assign(in_model=in_model)
    correlations = model.data.correlations()[:, order].astype(np.float32)
    return build_fit(
        prepared,
        loadings,
        model.data.scores[:, order],
        axes=(genes, prepared.samples),
        factors={"variance": variance[order], "label": factor_labels(pathways, len(order))},
        tables={"pathways": pathways, "dropped": join_dropped([prepared.dropped, prior.dropped])},
        records=[
            Prior(prior.summary(), pathways, in_model),
            ByMarkers(pd.DataFrame(correlations, genes.index, factor_names(len(order)))),
            Projection(ridge=model.l2),
        ],
        info={
            "method": "plier",
            "title": "PLIER",
            **settings,
            "penalties": {"l1": model.l2 / 2, "l2": model.l2, "l3": solution.l3},
            "loss": _loss(prior, solution, model),
            "iterations": solution.iterations,
            "converged": solution.converged,
            "stop_reason": _stop_reason(solution),
            "description": _describe(prior, len(order), settings["parameters"]["hold_out"]),
            "citations": [CITATION],
        },
    )


def _stop_reason(solution: PlierSolution) -> str:
    if solution.converged:
        return "the scores stopped changing"
    return (
        f"stopped at {solution.iterations} iterations, the last of which moved the scores by "
        f"{np.sqrt(abs(solution.change)):.2%}"
    )


def _describe(prior: MatchedPrior, rank: int, hold_out: float) -> str:
    fitted = (
        f"{rank} factors were fitted by PLIER to the {len(prior.columns):,} genes covered by a "
        f"prior of {len(prior.whole.sets):,} gene sets; other genes got loadings afterwards. "
    )
    if not hold_out:
        return fitted + "The whole prior was used, so links to gene sets were not tested."
    return fitted + (
        f"{hold_out:.0%} of each set was held out, and each link of a factor to a set was tested "
        "by a one-sided Wilcoxon test of the held-out genes' loadings. Factors were labelled at a "
        f"Benjamini-Hochberg FDR of {LABEL_FDR}."
    )
