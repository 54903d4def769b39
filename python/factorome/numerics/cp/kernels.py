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
Shapes use R components, N samples, L levels of all modes together, and S strips of ``STRIP`` genes.
Where they meet the genes, R and N are padded with zeros to a multiple of 4.
"""

from typing import NamedTuple

import numpy as np

from factorome.numerics.matrix.lanes import (
    REGISTERS,
    add_row_sums,
    lane_count,
    load,
    load_many,
    load_rows,
    store,
    zeros,
)
from factorome.numerics.parallel.compiler import borrowing, inlined, kernel

Array = np.ndarray

STRIP = 64  # genes that are updated together
GROUP = 4  # strips that stay in cache between the two products with their data
ALL_MODES = -1
_SMALL_GAINS_TO_STOP = 2


class StripedProblem(NamedTuple):
    """A problem with its genes cut into strips. Its indices are unsigned, which spares a check."""

    data: Array  # S x N x STRIP
    squares: float  # of the observed values
    gaps: bool  # whether the data hold NaN
    ends: Array  # mode m owns the levels ends[m]:ends[m + 1]
    codes: Array  # modes x N: each sample's levels
    members: Array  # level j holds the samples members[bounds[j]:bounds[j + 1]]
    bounds: Array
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

    genes: Array  # 3 x S x R x STRIP; the loadings are these times ``scales``
    modes: Array  # 3 x R x L
    scales: Array  # 3 x R
    norms: Array  # 3 x R, of the loadings; 0 where unknown
    target: Array  # R x STRIP: scratch space for scores @ data
    filled: Array  # GROUP x N x STRIP: scratch space for the data, with any gaps filled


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

    target: Array  # N
    others: Array  # N: the product of the other modes
    fitted: Array  # L
    sizes: Array  # of each mode


@kernel
def iterate(
    problem: StripedProblem, options: StepOptions, iterates: Iterates, at: Progress, until: int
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
    problem: StripedProblem, options: StepOptions, iterates: Iterates, at: Progress, momentum: float
) -> float:
    """One step from the extrapolated point, into the spare iterate. Returns the loss there."""
    current, previous = iterates.modes[at.current], iterates.modes[at.previous]
    modes, scales = iterates.modes[at.spare], iterates.scales[at.spare]
    ends, rank, samples = problem.ends, len(modes), problem.codes.shape[1]
    rows, columns = iterates.genes.shape[2], problem.data.shape[1]
    scores = np.zeros((rank, samples + -samples % lane_count(modes)))
    for r in range(rank):
        for m in range(len(ends) - 1):
            for j in range(ends[m], ends[m + 1]):
                x = current[r, j] + momentum * (current[r, j] - previous[r, j])
                modes[r, j] = 0.0 if options.nonnegative_modes[m] and x < 0 else x
        scales[r] = 1.0
        _fill_score(scores[r], modes[r], problem)

    sums = GeneSums(np.zeros((rows, columns)), np.zeros((rows, rows)), np.zeros(rows))
    update = _gene_update(problem, options, iterates, at, momentum, scores)
    loss = problem.squares + _pass_genes(problem, options, iterates, at, update, sums)
    work = ModeWork(
        np.empty(scores.shape[1]), np.empty(samples), np.empty(ends[-1]), np.empty(len(ends) - 1)
    )
    for _ in range(options.mode_sweeps):
        _sweep_modes(problem, options, modes, scales, scores, sums, work)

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
    problem: StripedProblem,
    options: StepOptions,
    iterates: Iterates,
    at: Progress,
    momentum: float,
    scores: Array,
) -> GeneUpdate:
    """Work out what is the same for every strip of genes."""
    kind = problem.data.dtype
    rank, samples = len(scores), problem.codes.shape[1]
    overlap = np.dot(scores, scores.T)
    weights = np.zeros((iterates.genes.shape[2], problem.data.shape[1]), kind)
    coupling = np.empty((rank, rank), kind)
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


@borrowing
def _pass_genes(
    problem: StripedProblem,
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
    imputed = 0.0
    for first in range(0, len(problem.data), GROUP):
        group = slice(first, first + GROUP)
        values, genes = problem.data[group], iterates.genes[at.spare, group]
        current, previous = iterates.genes[at.current, group], iterates.genes[at.previous, group]
        known = iterates.filled[: len(values)] if problem.gaps else values
        for i in range(len(values)):
            _extrapolate(genes[i], current[i], previous[i], update)
            if problem.gaps:
                _multiply(update.scores.T, genes[i], known[i])
                imputed += _fill_gaps(values[i], known[i])
            if options.gene_sweeps:
                _multiply(update.scores, known[i], iterates.target)
            for _ in range(options.gene_sweeps):
                _sweep_genes(genes[i], iterates.target, update)
        _add_products(genes, known, sums.cross)
        _add_products(genes, genes, sums.gram)
        _add_sizes(genes, sums.l1)
    for r in range(len(sums.gram)):
        for s in range(r):
            sums.gram[s, r] = sums.gram[r, s]
    return imputed


@borrowing
def _extrapolate(genes: Array, current: Array, previous: Array, update: GeneUpdate) -> None:
    for r in range(len(update.step)):
        ahead = load_many(current, (r, 0), STRIP) * update.of_current[r]
        store(genes, (r, 0), ahead + load_many(previous, (r, 0), STRIP) * update.of_previous[r])


@borrowing
def _multiply(weights: Array, strip: Array, product: Array) -> None:
    """``product = weights @ strip``, four rows at a time."""
    for b in range(0, STRIP, lane_count(strip)):
        for r in range(0, len(weights), 4):
            sum0 = sum1 = sum2 = sum3 = zeros(strip)
            for n in range(len(strip)):
                x = load(strip, (n, b))
                sum0 += x * weights[r, n]
                sum1 += x * weights[r + 1, n]
                sum2 += x * weights[r + 2, n]
                sum3 += x * weights[r + 3, n]
            store(product, (r, b), sum0)
            store(product, (r + 1, b), sum1)
            store(product, (r + 2, b), sum2)
            store(product, (r + 3, b), sum3)


@borrowing
def _add_products(left: Array, right: Array, total: Array) -> None:
    """``total += left[i] @ right[i].T`` for each strip i, four rows by a few columns at a time.

    Of a matrix's product with itself, only the lower triangle is sure to be added.
    """
    symmetric = left is right
    for n in range(0, right.shape[1], REGISTERS):
        for r in range(n - n % 4 if symmetric else 0, left.shape[1], 4):
            sum0 = sum1 = sum2 = sum3 = zeros(left)
            for i in range(len(left)):
                for b in range(0, STRIP, lane_count(left) // REGISTERS):
                    x = load_rows(right, (i, n, b), STRIP)
                    sum0 += x * load_rows(left, (i, r, b), 0)
                    sum1 += x * load_rows(left, (i, r + 1, b), 0)
                    sum2 += x * load_rows(left, (i, r + 2, b), 0)
                    sum3 += x * load_rows(left, (i, r + 3, b), 0)
            add_row_sums(total, (r, n), sum0)
            add_row_sums(total, (r + 1, n), sum1)
            add_row_sums(total, (r + 2, n), sum2)
            add_row_sums(total, (r + 3, n), sum3)


@borrowing
def _add_sizes(genes: Array, l1: Array) -> None:
    for r in range(0, genes.shape[1], REGISTERS):
        size = zeros(genes)
        for i in range(len(genes)):
            for b in range(0, STRIP, lane_count(genes) // REGISTERS):
                x = load_rows(genes, (i, r, b), STRIP)
                size += max(x, x * -1.0)
        add_row_sums(l1, (r,), size)


@borrowing
def _fill_gaps(values: Array, model: Array) -> float:
    """Overwrite ``model`` with the observed values; return the squares of what is left of it."""
    squares = 0.0
    for n in range(len(values)):
        for b in range(STRIP):
            x, guess = values[n, b], model[n, b]
            squares += 0.0 if x == x else guess * guess
            model[n, b] = x if x == x else guess
    return squares


@borrowing
def _sweep_genes(genes: Array, target: Array, update: GeneUpdate) -> None:
    """Soft-threshold each component in turn. A whole strip at once keeps the processor busy."""
    rank = len(update.step)
    for r in range(rank):
        x = load_many(target, (r, 0), STRIP)
        for s in range(rank):
            x -= load_many(genes, (s, 0), STRIP) * update.coupling[r, s]
        clipped = max(min(x, update.high[r]), update.low[r])
        store(genes, (r, 0), (x - clipped) * update.step[r])


@borrowing
def _sweep_modes(
    problem: StripedProblem,
    options: StepOptions,
    modes: Array,
    scales: Array,
    scores: Array,
    sums: GeneSums,
    work: ModeWork,
) -> None:
    """Update each component's modes in turn, keeping ``scores`` and ``sums`` current.

    The genes are fixed, apart from the scale that rebalancing moves into ``scales``.
    """
    rank, samples = len(scores), problem.codes.shape[1]
    ends = problem.ends
    target = work.target
    for r in range(rank):
        weight, levels = sums.gram[r, r], modes[r]
        if weight == 0:
            continue
        # The target is each sample's best score, given the genes and the other components.
        for n in range(0, samples, lane_count(scores)):
            modelled = zeros(scores)
            for s in range(rank):
                modelled += load(scores, (s, n)) * sums.gram[r, s]
            store(target, (n,), modelled)
        for n in range(samples):
            target[n] = (sums.cross[r, n] - target[n]) * (1 / weight)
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
                alive &= _update_mode(levels, m, problem, options, weight, ridge, work)
            factor = _rebalance(levels, ends, options, sums.l1[r], np.sqrt(weight), work.sizes)
            _rescale(sums, r, factor * alive)
            scales[r] *= factor * alive
        else:
            _update_mode(levels, options.only_mode, problem, options, weight, 0.0, work)
        _fill_score(scores[r], levels, problem)


@borrowing
def _update_mode(
    levels: Array,
    m: int,
    problem: StripedProblem,
    options: StepOptions,
    weight: float,
    ridge: float,
    work: ModeWork,
) -> bool:
    """Fit one component's values in mode ``m`` to a target for each sample.

    Returns False if they are all zero. The old values then stay, so that the genes can revive.
    """
    target, others, fitted, _ = work
    first, last, alive = problem.ends[m], problem.ends[m + 1], False
    _multiply_modes(others, levels, problem.codes, m)
    for j in range(first, last):
        x = squares = 0.0
        for k in range(problem.bounds[j], problem.bounds[j + 1]):
            n = problem.members[k]
            x += others[n] * target[n]
            squares += others[n] * others[n]
        x *= weight
        size = (x if options.nonnegative_modes[m] else abs(x)) - options.mode_penalties[m] / 2
        fitted[j] = np.sign(x) * size / (weight * squares + ridge) if size > 0 else 0.0
        alive |= size > 0
    if alive or options.only_mode != ALL_MODES:
        for j in range(first, last):
            levels[j] = fitted[j]
    return alive


@borrowing
def _rebalance(
    levels: Array, ends: Array, options: StepOptions, gene_l1: float, gene_l2: float, sizes: Array
) -> float:
    """Rescale one component's modes to the least penalty, and return the factor for its genes.

    Unpenalised modes get norm 1, and penalised modes get equal penalties. Without any penalty the
    genes carry the scale.
    """
    penalties = options.mode_penalties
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


@borrowing
def _rescale(sums: GeneSums, r: int, factor: float) -> None:
    sums.l1[r] *= factor
    for n in range(sums.cross.shape[1]):
        sums.cross[r, n] *= factor
    for s in range(len(sums.gram)):
        sums.gram[r, s] *= factor
        sums.gram[s, r] *= factor


@borrowing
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


@borrowing
def _multiply_modes(product: Array, levels: Array, codes: Array, skipped: int) -> None:
    for n in range(codes.shape[1]):
        product[n] = 1.0
    for m in range(len(codes)):
        if m != skipped:
            for n in range(codes.shape[1]):
                product[n] *= levels[codes[m, n]]


@borrowing
def _remove_offsets(values: Array, basis: Array) -> None:
    for k in range(len(basis)):
        along = 0.0
        for n in range(basis.shape[1]):
            along += basis[k, n] * values[n]
        for n in range(basis.shape[1]):
            values[n] -= along * basis[k, n]


@borrowing
def _fill_score(score: Array, levels: Array, problem: StripedProblem) -> None:
    _multiply_modes(score, levels, problem.codes, len(problem.codes))
    _remove_offsets(score, problem.basis)
