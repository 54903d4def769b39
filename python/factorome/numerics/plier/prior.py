"""PLIER's U step: explain each column of loadings by a few gene sets.

The step needs only C'C and C'Z, never a pass over the genes for each set. A prior with more sets
than ``POOL_SIZE`` is worked on through a pool of the most promising ones, so that time and memory
are linear in the number of sets.
"""

import numpy as np
from scipy import sparse

from factorome.numerics.parallel.compiler import kernel

POOL_SIZE = 1000
CANDIDATES_PER_FACTOR = 10
CANDIDATE_INTERVAL = 5
LINKED_FRACTION = 0.7
LASSO_SHARE = 0.9
PENALTIES = np.exp(np.arange(-4, -12.01, -0.125))
_DAMPING = 25.0
_MAX_SWEEPS = 1000
_TOLERANCE = 1e-9


class PriorRegression:
    """Non-negative elastic nets of loadings on gene sets, each started from the last solution.

    Attributes
    ----------
    pool : ndarray
        The sets that are being considered.
    weights : ndarray
        factors x pool: the transpose of U for those sets.
    penalty : float
        L3.
    """

    def __init__(self, prior: sparse.csc_array, rank: int) -> None:
        self._prior = prior
        self._capacity = max(POOL_SIZE, CANDIDATES_PER_FACTOR * rank)
        self._updates = 0
        self.pool = np.arange(0)
        self.weights = np.zeros((rank, 0))
        self.penalty = float("nan")

    def update(self, loadings: np.ndarray, squares: np.ndarray, *, retune: bool) -> None:
        """Refit U to Z, whose columns have these sums of squares.

        With ``retune``, which the first call needs, the pool and L3 are chosen anew. So is L3
        whenever most links are about to go: factors of equal strength all lose theirs at once.
        """
        n_genes = len(loadings)
        mean = (np.ones(n_genes, loadings.dtype) @ loadings).astype(float) / n_genes
        variance = np.maximum(squares / n_genes - mean**2, 1e-24)
        if retune:
            self._renew_pool(loadings, mean)
        if retune or self._updates % CANDIDATE_INTERVAL == 0:
            ridge_fit = self._sums(np.arange(len(self.pool)), loadings).T @ self._inverse
            self._candidates = _top_of_any_row(ridge_fit, CANDIDATES_PER_FACTOR)
        self._updates += 1
        candidates = self._candidates
        covariance = self._sums(candidates, loadings).T / n_genes - np.outer(
            mean, self._shares[candidates]
        )
        largest = covariance.max(axis=1)
        if retune or np.mean(largest > LASSO_SHARE * self.penalty) < LINKED_FRACTION / 2:
            self.penalty = choose_penalty(largest)
        # glmnet standardises the response, which divides its ridge term by the response's SD.
        ridge = (1 - LASSO_SHARE) * self.penalty / np.sqrt(variance)
        gains = np.ascontiguousarray(covariance - LASSO_SHARE * self.penalty)
        weights = np.ascontiguousarray(self.weights[:, candidates])
        _elastic_nets(self._covariance, candidates, gains, ridge, _TOLERANCE * variance, weights)
        self.weights[:] = 0
        self.weights[:, candidates] = weights

    def add_prediction(self, mixing: np.ndarray, out: np.ndarray) -> None:
        """Add ``C @ U @ mixing`` to ``out`` (genes x factors)."""
        used = np.flatnonzero(self.weights.any(axis=0))
        if used.size:
            rows = self.weights[:, used].T.astype(out.dtype) @ mixing
            _add_to_members(self._starts, self._members, used, rows, out)

    def coefficients(self) -> sparse.csc_array:
        """Return U: sets x factors."""
        factor, position = np.nonzero(self.weights)
        entries = (self.weights[factor, position], (self.pool[position], factor))
        return sparse.csc_array(entries, shape=(self._prior.shape[1], len(self.weights)))

    def _sums(self, sets: np.ndarray, loadings: np.ndarray) -> np.ndarray:
        sums = np.zeros((len(sets), loadings.shape[1]), loadings.dtype)
        _sum_members(self._starts, self._members, sets, loadings, sums)
        return sums

    def _renew_pool(self, loadings: np.ndarray, mean: np.ndarray) -> None:
        n_genes, n_sets = self._prior.shape
        pool = np.arange(n_sets)
        if n_sets > self._capacity:
            pool = self._promising_sets(loadings, mean)
        if np.array_equal(pool, self.pool):
            return
        weights = np.zeros((len(self.weights), len(pool)))
        _, old, new = np.intersect1d(self.pool, pool, return_indices=True)
        weights[:, new] = self.weights[:, old]
        self.pool, self.weights = pool, weights
        sets = self._prior[:, pool]
        self._starts, self._members = sets.indptr.astype(np.int64), sets.indices.astype(np.uint64)
        overlaps = (sets.T @ sets).toarray().astype(float)
        self._shares = np.diag(overlaps) / n_genes
        self._covariance = overlaps / n_genes - np.outer(self._shares, self._shares)
        self._inverse = damped_inverse(overlaps).astype(loadings.dtype)

    def _promising_sets(self, loadings: np.ndarray, mean: np.ndarray) -> np.ndarray:
        """The sets in use, and for each factor the sets that correlate best with it."""
        sizes = np.diff(self._prior.indptr)[:, None]
        excess = (self._prior.T @ loadings - sizes * mean) / np.sqrt(sizes)
        best = _top_of_any_row(excess.T.astype(np.float32), self._capacity // len(mean))
        return np.union1d(best, self.pool[self.weights.any(axis=0)])


def damped_inverse(overlaps: np.ndarray) -> np.ndarray:
    """Invert C'C with each eigenvalue w replaced by w / (w^2 + 25)."""
    return np.linalg.solve(overlaps @ overlaps.T + _DAMPING * np.eye(len(overlaps)), overlaps)


def choose_penalty(largest_covariances: np.ndarray) -> float:
    """Return the largest L3 at which the share of factors with a set is nearest to 70%.

    A factor has a set exactly when its largest covariance with one exceeds the lasso penalty.
    """
    linked = (largest_covariances > LASSO_SHARE * PENALTIES[:, None]).mean(axis=1)
    return float(PENALTIES[np.argmin(np.abs(linked - LINKED_FRACTION))])


def _top_of_any_row(values: np.ndarray, count: int) -> np.ndarray:
    count = min(count, values.shape[1])
    threshold = np.partition(values, -count, axis=1)[:, -count, None]
    return np.flatnonzero((values >= threshold).any(axis=0))


@kernel
def _sum_members(
    starts: np.ndarray, members: np.ndarray, sets: np.ndarray, values: np.ndarray, sums: np.ndarray
) -> None:
    """C'Z. Four genes are added at a time, since rows are too short to keep the processor busy."""
    for row, s in enumerate(sets):
        total, genes = sums[row], members[starts[s] : starts[s + 1]]
        rest = len(genes) % 4
        for i in range(rest):
            for j in range(len(total)):
                total[j] += values[genes[i], j]
        for i in range(rest, len(genes), 4):
            a, b, c, d = genes[i], genes[i + 1], genes[i + 2], genes[i + 3]
            for j in range(len(total)):
                total[j] += values[a, j] + values[b, j] + values[c, j] + values[d, j]


@kernel
def _add_to_members(
    starts: np.ndarray, members: np.ndarray, sets: np.ndarray, rows: np.ndarray, out: np.ndarray
) -> None:
    for i in range(len(sets)):
        row = rows[i]
        for entry in range(starts[sets[i]], starts[sets[i] + 1]):
            target = out[members[entry]]
            for j in range(len(row)):
                target[j] += row[j]


@kernel
def _elastic_nets(
    covariance: np.ndarray,
    candidates: np.ndarray,
    gains: np.ndarray,
    ridge: np.ndarray,
    tolerance: np.ndarray,
    weights: np.ndarray,
) -> None:
    """For each row, minimise u'Su / 2 - gain'u + ridge u'u / 2 over u >= 0, by coordinates.

    Sweeps visit only the sets that are or could become non-zero; the others are checked between
    rounds of sweeps.
    """
    for factor in range(len(weights)):
        u, gain = weights[factor], gains[factor]
        working = np.empty(len(u), dtype=np.int64)
        size = 0
        for s in range(len(u)):
            if u[s] > 0:
                working[size] = s
                size += 1
        while True:
            for _ in range(_MAX_SWEEPS):
                progress = _sweep(covariance, candidates, working[:size], gain, ridge[factor], u)
                if progress <= tolerance[factor]:
                    break
            entering = _steepest(covariance, candidates, working[:size], gain, u)
            if entering < 0:
                break
            working[size] = entering
            size += 1


@kernel
def _sweep(
    covariance: np.ndarray,
    candidates: np.ndarray,
    working: np.ndarray,
    gain: np.ndarray,
    ridge: float,
    u: np.ndarray,
) -> float:
    """Minimise along each working coordinate, and return twice the largest fall in the loss."""
    largest = 0.0
    for s in working:
        row = covariance[candidates[s]]
        slope = gain[s] - ridge * u[s]
        for t in working:
            slope -= row[candidates[t]] * u[t]
        curvature = row[candidates[s]] + ridge
        step = max(slope / curvature, -u[s])
        u[s] += step
        largest = max(largest, curvature * step * step)
    return largest


@kernel
def _steepest(
    covariance: np.ndarray,
    candidates: np.ndarray,
    working: np.ndarray,
    gain: np.ndarray,
    u: np.ndarray,
) -> int:
    """The set outside the working ones that most wants a positive weight, or -1."""
    slopes = np.empty(len(u))
    for s in range(len(u)):
        slopes[s] = gain[s]
    for t in working:
        row = covariance[candidates[t]]
        for s in range(len(u)):
            slopes[s] -= row[candidates[s]] * u[t]
        slopes[t] = -np.inf
    best, steepest = -1, 0.0
    for s in range(len(u)):
        if slopes[s] > steepest:
            best, steepest = s, slopes[s]
    return best
