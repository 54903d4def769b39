"""The compiled iteration of sparse CP.

The model of the samples-by-genes matrix is ``scores.T @ genes``. A sample's score is the product of
its level's value in each mode, less the part of that product which ``basis`` explains.

A step extrapolates from the last two iterates, then minimises the loss exactly in one component's
genes, or one of its modes, at a time. ``tests/python/cp/test_kernel.py`` reaches the same minimum
in plain numpy, and is the place to start reading.

Unpenalised modes have columns of norm at most 1, and at a minimum that bound is reached. Instead of
projecting, an update pays the bound's Lagrange multiplier, which equals ``_penalty_per_mode``, as a
ridge, and ``_rebalance`` then restores the norms in closed form.

These functions share a file because numba's cache does not notice a change to a callee in another.
Shapes use R components, N samples, L levels of all modes together, and blocks of B genes.
"""

from typing import NamedTuple

import numpy as np

from factorome.numerics.parallel.compiler import inlined, inner, kernel

Array = np.ndarray

ALL_MODES = -1
_SMALL_GAINS_TO_STOP = 2


class BlockedProblem(NamedTuple):
    """A problem with its genes cut into blocks."""

    data: Array  # blocks x N x B, so that a block stays in cache for both of its products
    squares: float  # of the observed values
    gaps: bool  # whether the data hold NaN
    ends: Array  # mode m owns the levels ends[m]:ends[m + 1]
    codes: Array  # modes x N: each sample's levels
    basis: Array  # K x N, orthonormal; K may be 0


class StepOptions(NamedTuple):
    """What a step minimises, and how much work it does for each pass over the data."""

    gene_penalty: float
    mode_penalties: Array
    nonnegative_genes: bool
    nonnegative_modes: Array
    shrink: float  # a penalty on the Euclidean norm of each component's genes
    only_mode: int  # the one mode to fit, or ALL_MODES
    gene_sweeps: int
    mode_sweeps: int
    tolerance: float


class Iterates(NamedTuple):
    """Room for three models, which take turns as the current, the previous and the spare."""

    genes: Array  # 3 x blocks x R x B; the loadings are these times ``scales``
    modes: Array  # 3 x R x L
    scales: Array  # 3 x R
    norms: Array  # 3 x R, of the loadings; 0 where unknown


class Progress(NamedTuple):
    """Where a descent stands. The first three fields are positions in ``Iterates``."""

    current: int = 0
    previous: int = 1
    spare: int = 2
    loss: float = np.inf
    steps: int = 0
    successes: int = 0  # steps in a row that lowered the loss
    small_gains: int = 0  # steps in a row that gained less than the tolerance
    converged: bool = False


class GeneUpdate(NamedTuple):
    """The terms of ``genes[r] = step[r] * soft(scores[r] @ data - coupling[r] @ genes)``.

    ``soft(x)`` is how far x lies outside ``low[r]`` to ``high[r]``. All have the data's precision.
    """

    scores: Array  # R x N
    coupling: Array  # R x R: scores @ scores.T, without its diagonal
    step: Array
    low: Array
    high: Array
    of_current: Array  # R: the current iterate's weight in the extrapolated genes
    of_previous: Array


class GeneSums(NamedTuple):
    """All that the modes' updates need to know of the genes."""

    cross: Array  # R x N: genes @ data.T
    gram: Array  # R x R: genes @ genes.T
    l1: Array  # R: the L1 norm of each component's genes


class ModeWork(NamedTuple):
    """Scratch space for the least-squares fit of one mode."""

    numerators: Array  # L
    denominators: Array  # L
    others: Array  # N: the product of the other modes


@kernel
def iterate(
    problem: BlockedProblem, options: StepOptions, iterates: Iterates, at: Progress, until: int
) -> Progress:
    """Step until converged, or until ``until`` steps in all. A rise resets the momentum."""
    current, previous, spare, loss, steps, successes, small_gains, converged = at
    while steps < until and not converged:
        momentum = successes / (successes + 3)
        reached = _step(problem, options, iterates, at, momentum)
        steps += 1
        if reached <= loss or momentum == 0:
            size = min(abs(reached), abs(problem.squares - reached))
            small_gains = small_gains + 1 if loss - reached <= options.tolerance * size else 0
            current, previous, spare = spare, current, previous
            loss, successes = reached, successes + 1
        else:
            successes = 0
        converged = small_gains >= _SMALL_GAINS_TO_STOP
        at = Progress(current, previous, spare, loss, steps, successes, small_gains, converged)
    return at


@inlined
def _step(
    problem: BlockedProblem, options: StepOptions, iterates: Iterates, at: Progress, momentum: float
) -> float:
    """One step from the extrapolated point, into the spare iterate. Returns the loss there."""
    current, previous = iterates.modes[at.current], iterates.modes[at.previous]
    modes, scales = iterates.modes[at.spare], iterates.scales[at.spare]
    ends, rank, samples = problem.ends, len(modes), problem.codes.shape[1]
    scores = np.empty((rank, samples))
    for r in range(rank):
        for m in range(len(ends) - 1):
            for j in range(ends[m], ends[m + 1]):
                x = current[r, j] + momentum * (current[r, j] - previous[r, j])
                modes[r, j] = 0.0 if options.nonnegative_modes[m] and x < 0 else x
        scales[r] = 1.0
        _fill_score(scores[r], modes[r], problem)

    sums = GeneSums(np.zeros((rank, samples)), np.zeros((rank, rank)), np.zeros(rank))
    update = _gene_update(problem, options, iterates, at, momentum, scores)
    loss = problem.squares + _pass_genes(problem, options, iterates, at, update, sums)
    for _ in range(options.mode_sweeps):
        _sweep_modes(problem, options, modes, scales, scores, sums)

    # |data - scores.T @ genes|^2 = squares - 2 <cross, scores> + <gram, scores @ scores.T>
    overlap = np.dot(scores, scores.T)
    for r in range(rank):
        for n in range(samples):
            loss -= 2 * sums.cross[r, n] * scores[r, n]
        for s in range(rank):
            loss += sums.gram[r, s] * overlap[r, s]
        iterates.norms[at.spare, r] = np.sqrt(sums.gram[r, r])
        loss += options.shrink * iterates.norms[at.spare, r]
        if sums.l1[r] > 0:
            paid = _penalty_per_mode(modes[r], ends, options, sums.l1[r])
            loss += paid if options.gene_penalty > 0 else 0.0
            for penalty in options.mode_penalties:
                loss += paid if penalty > 0 else 0.0
    return loss


@inlined
def _gene_update(
    problem: BlockedProblem,
    options: StepOptions,
    iterates: Iterates,
    at: Progress,
    momentum: float,
    scores: Array,
) -> GeneUpdate:
    """Work out what is the same for every block of genes."""
    kind = problem.data.dtype
    rank, samples = scores.shape
    overlap = np.dot(scores, scores.T)
    weights, coupling = np.empty((rank, samples), kind), np.empty((rank, rank), kind)
    step, low, high = np.empty(rank, kind), np.empty(rank, kind), np.empty(rank, kind)
    of_current, of_previous = np.empty(rank, kind), np.empty(rank, kind)
    for r in range(rank):
        for n in range(samples):  # subnormal numbers would slow the products a hundredfold
            weights[r, n] = scores[r, n] if abs(scores[r, n]) > 1e-12 else 0.0
        for s in range(rank):
            coupling[r, s] = overlap[r, s] if s != r else 0.0
        ridge = _penalty_per_mode(iterates.modes[at.spare, r], problem.ends, options, 0.0) / 2
        if iterates.norms[at.current, r] > 0:
            ridge += options.shrink / 2 / iterates.norms[at.current, r]
        step[r] = 1 / (overlap[r, r] + ridge) if overlap[r, r] > 1e-12 and ridge < 1e6 else 0.0
        low[r] = -np.inf if options.nonnegative_genes else -options.gene_penalty / 2
        high[r] = options.gene_penalty / 2
        of_current[r] = (1 + momentum) * iterates.scales[at.current, r]
        of_previous[r] = -momentum * iterates.scales[at.previous, r]
    return GeneUpdate(weights, coupling, step, low, high, of_current, of_previous)


@inlined
def _pass_genes(
    problem: BlockedProblem,
    options: StepOptions,
    iterates: Iterates,
    at: Progress,
    update: GeneUpdate,
    sums: GeneSums,
) -> float:
    """Update the genes and gather their ``sums``, reading the data once.

    NaN is filled from the model, which bounds the loss on observed entries from above and meets it
    at a minimum. Returns the sum of squares of the filled values.
    """
    blocks, samples, width = problem.data.shape
    rank, kind = len(update.scores), problem.data.dtype
    target, filled = np.empty((rank, width), kind), np.empty((samples, width), kind)
    cross, gram = np.empty((rank, samples), kind), np.empty((rank, rank), kind)
    work = np.empty(width, kind)
    imputed = 0.0
    for i in range(blocks):
        genes, values = iterates.genes[at.spare, i], problem.data[i]
        for r in range(rank):
            current, previous = iterates.genes[at.current, i, r], iterates.genes[at.previous, i, r]
            row, of_current, of_previous = genes[r], update.of_current[r], update.of_previous[r]
            for b in range(width):
                row[b] = of_current * current[b] + of_previous * previous[b]
        if problem.gaps:
            np.dot(update.scores.T, genes, filled)
            imputed += _fill_gaps(values, filled)
            values = filled
        if options.gene_sweeps:
            np.dot(update.scores, values, target)
        for _ in range(options.gene_sweeps):
            _sweep_genes(genes, target, update, work)
        np.dot(genes, values.T, cross)
        np.dot(genes, genes.T, gram)
        _accumulate(sums, genes, cross, gram)
    return imputed


@inner
def _accumulate(sums: GeneSums, genes: Array, cross: Array, gram: Array) -> None:
    for r in range(len(genes)):
        size = 0.0
        for b in range(genes.shape[1]):
            size += abs(genes[r, b])
        sums.l1[r] += size
        for n in range(cross.shape[1]):
            sums.cross[r, n] += cross[r, n]
        for s in range(len(genes)):
            sums.gram[r, s] += gram[r, s]


@inner
def _fill_gaps(values: Array, model: Array) -> float:
    """Overwrite ``model`` with the observed values; return the squares of what is left of it."""
    squares = 0.0
    for n in range(values.shape[0]):
        for b in range(values.shape[1]):
            x, guess = values[n, b], model[n, b]
            squares += 0.0 if x == x else guess * guess
            model[n, b] = x if x == x else guess
    return squares


@inner
def _sweep_genes(genes: Array, target: Array, update: GeneUpdate, work: Array) -> None:
    """Soft-threshold each component in turn, for a whole block of genes at once."""
    rank, width = genes.shape
    for r in range(rank):
        c = update.coupling[r]
        for b in range(width):
            work[b] = target[r, b]
        for s in range(0, rank - 3, 4):  # four at a time, to store ``work`` less often
            c0, c1, c2, c3 = c[s], c[s + 1], c[s + 2], c[s + 3]
            g0, g1, g2, g3 = genes[s], genes[s + 1], genes[s + 2], genes[s + 3]
            for b in range(width):
                work[b] -= c0 * g0[b] + c1 * g1[b] + c2 * g2[b] + c3 * g3[b]
        for s in range(rank - rank % 4, rank):
            c0, g0 = c[s], genes[s]
            for b in range(width):
                work[b] -= c0 * g0[b]
        step, low, high, row = update.step[r], update.low[r], update.high[r], genes[r]
        for b in range(width):
            x = work[b]
            clipped = x if x < high else high
            clipped = clipped if clipped > low else low
            row[b] = (x - clipped) * step


@inlined
def _sweep_modes(
    problem: BlockedProblem,
    options: StepOptions,
    modes: Array,
    scales: Array,
    scores: Array,
    sums: GeneSums,
) -> None:
    """Update each component's modes in turn, keeping ``scores`` and ``sums`` current.

    The genes are fixed, apart from the scale that rebalancing moves into ``scales``.
    """
    rank, samples = scores.shape
    ends = problem.ends
    target = np.empty(samples)
    work = ModeWork(np.empty(modes.shape[1]), np.empty(modes.shape[1]), np.empty(samples))
    for r in range(rank):
        weight, levels = sums.gram[r, r], modes[r]
        if weight == 0:
            continue
        # The target is each sample's best score, given the genes and the other components.
        np.dot(sums.gram[r], scores, target)
        for n in range(samples):
            target[n] = (sums.cross[r, n] - target[n]) / weight
        _remove_offsets(target, problem.basis)
        _multiply_modes(scores[r], levels, problem.codes, len(problem.codes))
        for n in range(samples):
            target[n] += scores[r, n]
        if options.only_mode == ALL_MODES:
            paid = _penalty_per_mode(levels, ends, options, sums.l1[r])
            multiplier = (paid + options.shrink * np.sqrt(weight)) / 2
            alive = True
            for m in range(len(ends) - 1):
                ridge = 0.0 if options.mode_penalties[m] > 0 else multiplier
                alive &= _update_mode(levels, m, problem, options, target, weight, ridge, work)
            factor = _rebalance(levels, ends, options, sums.l1[r], np.sqrt(weight))
            _rescale(sums, r, factor * alive)
            scales[r] *= factor * alive
        else:
            _update_mode(levels, options.only_mode, problem, options, target, weight, 0.0, work)
        _fill_score(scores[r], levels, problem)


@inner
def _update_mode(
    levels: Array,
    m: int,
    problem: BlockedProblem,
    options: StepOptions,
    target: Array,
    weight: float,
    ridge: float,
    work: ModeWork,
) -> bool:
    """Fit one component's values in mode ``m`` to a target for each sample.

    Returns False if they are all zero. The old values then stay, so that the genes can revive.
    """
    numerators, denominators, others = work
    first, last, codes = problem.ends[m], problem.ends[m + 1], problem.codes[m]
    _multiply_modes(others, levels, problem.codes, m)
    for j in range(first, last):
        numerators[j] = denominators[j] = 0.0
    for n in range(len(target)):
        numerators[codes[n]] += others[n] * target[n]
        denominators[codes[n]] += others[n] * others[n]
    alive, fitted = False, numerators
    for j in range(first, last):
        x = weight * numerators[j]
        size = (x if options.nonnegative_modes[m] else abs(x)) - options.mode_penalties[m] / 2
        fitted[j] = np.sign(x) * size / (weight * denominators[j] + ridge) if size > 0 else 0.0
        alive |= size > 0
    if alive or options.only_mode != ALL_MODES:
        for j in range(first, last):
            levels[j] = fitted[j]
    return alive


@inner
def _rebalance(
    levels: Array, ends: Array, options: StepOptions, gene_l1: float, gene_l2: float
) -> float:
    """Rescale one component's modes to the least penalty, and return the factor for its genes.

    Unpenalised modes get norm 1, and penalised modes get equal penalties. Without any penalty the
    genes carry the scale.
    """
    penalties, sizes = options.mode_penalties, np.empty(len(ends) - 1)
    product, penalised = 1.0, 0
    for m in range(len(sizes)):
        size = 0.0
        for j in range(ends[m], ends[m + 1]):
            size += abs(levels[j]) if penalties[m] > 0 else levels[j] * levels[j]
        sizes[m] = penalties[m] * size if penalties[m] > 0 else np.sqrt(size)
        product *= sizes[m]
        penalised += penalties[m] > 0
    if product == 0:
        return 0.0
    share = 1.0
    if penalised and options.gene_penalty > 0:
        share = (product * options.gene_penalty * gene_l1) ** (1 / (penalised + 1))
    elif penalised:
        share = (product * gene_l2) ** (1 / penalised)
    for m in range(len(sizes)):
        wanted = share if penalties[m] > 0 else 1.0
        product /= wanted
        for j in range(ends[m], ends[m + 1]):
            levels[j] *= wanted / sizes[m]
    return product


@inner
def _rescale(sums: GeneSums, r: int, factor: float) -> None:
    sums.l1[r] *= factor
    for n in range(sums.cross.shape[1]):
        sums.cross[r, n] *= factor
    for s in range(len(sums.gram)):
        sums.gram[r, s] *= factor
        sums.gram[s, r] *= factor


@inner
def _penalty_per_mode(levels: Array, ends: Array, options: StepOptions, gene_l1: float) -> float:
    """The L1 penalty that each penalised mode of a balanced component pays, the genes included."""
    if options.gene_penalty > 0:
        return options.gene_penalty * gene_l1
    for m in range(len(ends) - 1):
        if options.mode_penalties[m] > 0:
            size = 0.0
            for j in range(ends[m], ends[m + 1]):
                size += abs(levels[j])
            return options.mode_penalties[m] * size
    return 0.0


@inner
def _multiply_modes(product: Array, levels: Array, codes: Array, skipped: int) -> None:
    for n in range(len(product)):
        product[n] = 1.0
    for m in range(len(codes)):
        if m != skipped:
            for n in range(len(product)):
                product[n] *= levels[codes[m, n]]


@inner
def _remove_offsets(values: Array, basis: Array) -> None:
    for k in range(len(basis)):
        along = 0.0
        for n in range(len(values)):
            along += basis[k, n] * values[n]
        for n in range(len(values)):
            values[n] -= along * basis[k, n]


@inner
def _fill_score(score: Array, levels: Array, problem: BlockedProblem) -> None:
    _multiply_modes(score, levels, problem.codes, len(problem.codes))
    _remove_offsets(score, problem.basis)
