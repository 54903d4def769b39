"""Regress every gene on the scores, and improve the scores from the genes that follow them."""

from typing import NamedTuple

import numpy as np

from factorome.numerics.programmes.local_fdr import FEWEST_GENES, local_fdr
from factorome.numerics.programmes.rank import floored
from factorome.numerics.programmes.weighted import Components, Weighted, gram, single
from factorome.numerics.stats.unchanged import moderate
from factorome.numerics.validation.match import unit_rows

_MOST_LEVERAGE = 0.9
_MOST_PRIOR_FREEDOM = 20
# The angle, in radians, by which a factor may be off: while it is being refined, and then.
_ASKEW, _ASKEW_AT_LAST = 0.1, 0.025
_ROUNDING = 1e-6  # of single precision, with room to spare
_SHORT_LIST = 50
# The chance, from simulations, that a weaker gene of a short list is another programme's.
_MISPLACED = 0.01
_TINY = 1e-30
_SHIFT_GENES = 1000
_SHIFT_STEPS = 8
_SHIFT_REACH = 3.0  # standard errors


class Regression(NamedTuple):
    """Every gene on the ``scores``. Tables of genes are genes x factors."""

    scoring: np.ndarray  # what the data were multiplied by, to give the scores
    scores: np.ndarray
    span: Components  # of the scores
    loadings: np.ndarray
    errors: np.ndarray  # the loadings' standard errors
    shift: np.ndarray  # of each factor: what all genes share, which the loadings leave out
    z: np.ndarray  # standard normal where the true loading is zero
    local_fdr: np.ndarray
    noise: np.ndarray  # each gene's residual variance

    @property
    def likely(self) -> np.ndarray:
        """Which loadings are likelier real than not."""
        return self.local_fdr < 0.5

    @property
    def short(self) -> np.ndarray:
        """Which factors have genes, but too few for the spectrum and the rotation to be trusted."""
        counts = self.likely.sum(axis=0)
        return (counts >= FEWEST_GENES) & (counts <= _SHORT_LIST)

    def sparse_loadings(self) -> np.ndarray:
        """The likely loadings, times their probability. A factor with no genes is left dense."""
        likely = self.likely
        shares = likely * (1 - self.local_fdr)
        shares[:, likely.sum(axis=0) < FEWEST_GENES] = 1
        return self.loadings * shares


def scoring_weights(loadings: np.ndarray) -> np.ndarray:
    """What to multiply the data by, for each sample's least-squares scores."""
    products = (loadings.T @ loadings).astype(float)
    ridge = np.diag(floored(_ROUNDING * np.diag(products))) if len(products) else 0
    return loadings @ single(np.linalg.inv(products + ridge))


def regress(
    weighted: Weighted, scoring: np.ndarray, missing: np.ndarray | None, *, final: bool = False
) -> Regression:
    """Regress the genes on the scores ``weighted @ scoring``.

    A gene's own noise is part of the scores, and would vouch for it, so that part is taken off its
    loadings and added to its noise. Missing values add no certainty. The ``final`` errors also hold
    where a gene is noisier in the samples that carry a factor.
    """
    scores = weighted.times(scoring)
    whitening = _whitening(scores)
    span = weighted.along(scores @ whitening)
    loadings = span.genes @ single(whitening.T)
    covariance = whitening @ whitening.T
    contrasts = span.samples @ whitening.T  # the loadings are the data times these

    squares = weighted.gene_squares - np.einsum("gk,gk->g", span.genes, span.genes)
    squares = floored(np.maximum(squares, _ROUNDING * weighted.gene_squares))
    spared = 1 - np.clip(np.einsum("gk,gk->g", loadings, scoring), 0, _MOST_LEVERAGE)
    unbiased = loadings - single(squares / spared)[:, None] * (scoring @ single(covariance))
    freedom = np.full(len(squares), float(weighted.freedom - span.rank))
    if missing is not None:
        freedom = np.maximum(freedom - missing.sum(axis=0), 0)
    weights = np.square(weighted.gene_weights)
    noise, total_freedom = _moderated(squares / spared**2 / weights, freedom)
    noise *= weights
    errors = np.outer(single(noise), single(np.diag(covariance)))
    if final:
        errors *= _unevenness(weighted.without(span), contrasts)
    if missing is not None:
        observed = 1 - missing.T @ np.square(contrasts) / np.diag(covariance)
        errors /= np.maximum(observed, 1e-12)
    errors += np.square(_leak(loadings, _ASKEW_AT_LAST if final else _ASKEW))
    errors = np.sqrt(np.maximum(errors, _TINY))
    gene_weights = single(weighted.gene_weights)
    shift = _common_shift(unbiased, errors, gene_weights)
    shared = np.outer(gene_weights, shift)
    loadings -= shared
    z = _as_normal((unbiased - shared) / errors, single(total_freedom)[:, None])
    z *= (z > 0) == (loadings > 0)
    found = Regression(scoring, scores, span, loadings, errors, shift, z, local_fdr(z), noise)
    return _allowing_for_blends(found) if final else found


def _allowing_for_blends(found: Regression) -> Regression:
    """Add to the local FDR of a short list the chance that its scores blend two programmes.

    The test of a loading takes the scores as given. Those of a few genes can lean towards another
    programme, whose genes then pass the test. The stronger half of a list is exempt: it defines
    the programme.
    """
    chances, likely = found.local_fdr.copy(), found.likely
    for k in np.flatnonzero(found.short):
        sizes = np.abs(found.loadings[:, k])
        weaker = sizes < np.median(sizes[likely[:, k]])
        chances[weaker, k] += _MISPLACED * (1 - chances[weaker, k])
    return found._replace(local_fdr=chances)


def _whitening(scores: np.ndarray) -> np.ndarray:
    """What to multiply the scores by, to make them orthonormal."""
    lengths = np.maximum(np.linalg.norm(scores, axis=0), _TINY)
    squares, axes = np.linalg.eigh(gram(scores / lengths))
    return axes / np.sqrt(np.maximum(squares, _ROUNDING**2)) / lengths[:, None]


def _unevenness(residual: Weighted, contrasts: np.ndarray) -> np.ndarray:
    """How many times noisier each gene is in the samples that decide each loading; at least 1."""
    freedom = np.maximum(residual.sample_freedom, 1 - _MOST_LEVERAGE)[:, None]
    shares = np.square(unit_rows(contrasts.T).T)
    even = np.full((len(shares), 1), 1 / len(shares))
    variances = residual.squares_times(np.hstack([shares, even]) / freedom)
    return np.maximum(variances[:, :-1] / floored(variances[:, -1])[:, None], 1)


def _leak(loadings: np.ndarray, angle: float) -> np.ndarray:
    """The error from the factors' being a little askew, by which each shows the others' genes.

    Without it, data with little noise would put every gene in every programme.
    """
    lengths = np.sqrt(np.maximum(np.einsum("gk,gk->k", loadings, loadings), _TINY))
    return np.outer(np.abs(loadings / lengths).max(axis=1, initial=0), angle * lengths)


def _common_shift(loadings: np.ndarray, errors: np.ndarray, gene_weights: np.ndarray) -> np.ndarray:
    """The most usual unweighted loading of each factor: the mode nearest to zero.

    A large programme moves the size factors, and so every other gene a little the opposite way.
    """
    some = slice(None, None, -(-len(loadings) // _SHIFT_GENES))
    t, slopes = loadings[some] / errors[some], gene_weights[some, None] / errors[some]
    shift = np.zeros(t.shape[1], np.float32)
    for _ in range(_SHIFT_STEPS):
        rest = t - slopes * shift
        near = np.square(np.maximum(1 - np.square(rest / _SHIFT_REACH), 0)) * slopes  # biweights
        shift += np.einsum("gk,gk->k", near, rest) / (np.einsum("gk,gk->k", near, slopes) + _TINY)
    return shift


def _as_normal(t: np.ndarray, freedom: np.ndarray) -> np.ndarray:
    """Wallace's approximation to the normal deviate with the same tail as Student's t."""
    freedom = np.maximum(freedom, 0.5)
    return np.copysign(np.sqrt((freedom - 0.5) * np.log1p(t * t / freedom)), t)


def _moderated(squares: np.ndarray, freedom: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The genes' variances and degrees of freedom. A gene with none of its own gets no test."""
    freedom = np.where(freedom >= 1, freedom, 0)
    variances = np.divide(squares, freedom, out=np.zeros(len(squares)), where=freedom > 0)
    variances, total = moderate(variances, freedom, most_gained=_MOST_PRIOR_FREEDOM)
    known = (freedom > 0) & ~np.isnan(variances)
    return np.nan_to_num(variances, nan=1.0), total * known
