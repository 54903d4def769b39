"""How the genes of one view follow the scores of the factors under test."""

from typing import NamedTuple, Self

import numpy as np

from factorome.analysis.selection.effects import score_gaps
from factorome.analysis.selection.gene_vectors import Test
from factorome.model.contract import ByChiSquared
from factorome.model.factorization import Factorization
from factorome.numerics.stats.unchanged import deviates
from factorome.numerics.svd.responses import uncorrelated_mix, unit_centred


class ViewResponses(NamedTuple):
    """The part of ``ByChiSquared.responses`` that a test needs."""

    factors: list[str]
    vectors: np.ndarray  # the view's samples x factors: centred scores of unit length
    slopes: np.ndarray  # genes x factors
    genes: dict[str, np.ndarray]

    @classmethod
    def of(cls, fit: Factorization, rule: ByChiSquared, test: Test) -> Self | None:
        """``None`` if the fit does not hold them, or the samples were too few to measure noise."""
        if rule.responses is None:
            return None
        factors = [name for name in test.factors if name in rule.responses]
        if not factors or (factors != test.factors and not test.pooled):
            return None
        scores = fit.fitted_scores[factors].to_numpy(float)
        if fit.views.share == "genes":
            scores = scores[(fit.samples["view"] == test.view).to_numpy()]
        vectors = unit_centred(scores)
        genes = {
            name: column.to_numpy()[test.rows].astype(float)
            for name, column in rule.responses.items()
            if name in factors or name not in fit.factors.index
        }
        if not vectors.any() or not (genes["error"] > 0).all():
            return None
        return cls(factors, vectors, np.column_stack([genes[name] for name in factors]), genes)

    def deviates(self) -> np.ndarray:
        """Uncorrelated directions x genes, each standard normal for unchanged genes."""
        errors, freedom, means = [self.genes[name] for name in ("error", "freedom", "mean")]
        detected = self.genes.get("detected", np.ones(len(self.slopes)))
        directions = self.slopes @ uncorrelated_mix(self.vectors)
        return np.array(
            [deviates(slopes, errors, freedom, means, detected) for slopes in directions.T]
        )

    def furthest(self) -> np.ndarray:
        """For each gene, the position of the factor that it follows most."""
        return np.asarray(np.abs(self.slopes).argmax(axis=1))

    def effects(self, positions: np.ndarray) -> np.ndarray:
        """Each gene's log2 effect on the factor at its position."""
        slopes = self.slopes[np.arange(len(positions)), positions]
        units = self.genes["log2_unit"]
        return np.asarray(slopes * units * score_gaps(self.vectors)[positions])
