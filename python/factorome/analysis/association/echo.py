"""How far a factor follows a mode only because its loadings were fitted to that mode."""

import numpy as np

from factorome.model.factorization import Factorization
from factorome.numerics.stats.anova import averager


def echo_share(fit: Factorization, cells: np.ndarray) -> np.ndarray:
    """The share of each factor's scores that noise could supply, from 0 to 1.

    Loadings L are fitted to a model's scores S, so the samples' own scores X L (L'L)^-1 echo S even
    in noise, by ``reach`` times S (S'S)^-1 (L'L)^-1. With s free loadings and n samples, the
    reach is the noise's variance times (sqrt(s) + sqrt(n))^2.
    ``cells`` codes each sample's place in the modes.
    """
    own, model = fit.scores.to_numpy(float), fit.model_scores.to_numpy(float)
    if "core" in fit.tables:  # a core is fitted to the means of replicates
        model = (averager(cells) @ own)[cells]
    if np.array_equal(own, model):
        return np.zeros(fit.rank)
    loadings = fit.loadings.to_numpy(float)
    (n, rank), overlap = model.shape, loadings.T @ loadings
    explained = np.vdot(overlap, (2 * own - model).T @ model)
    fraction = np.clip(fit.factors["variance"].sum(), np.finfo(float).eps, 1)
    total = fit.info.get("total_squares", explained / fraction)
    noise = max(total - explained, 0) / (max(n - rank, 1) * len(loadings))
    reach = noise * (np.sqrt(np.count_nonzero(loadings, axis=0)) + np.sqrt(n)) ** 2
    echo = reach * np.linalg.norm(np.linalg.pinv(overlap) @ np.linalg.pinv(model), axis=1)
    size = np.linalg.norm(own, axis=0)
    return np.divide(echo, size, out=np.ones(rank), where=size > echo)
