"""The compiled iteration of sparse CP.

The model of the samples-by-genes matrix is ``scores.T @ genes``. A sample's score is the product of
its level's value in each mode, less the part of that product which ``basis`` explains.

Unpenalised modes have columns of norm at most 1, and at a minimum that bound is reached. Instead of
projecting, an update pays the bound's Lagrange multiplier (``_pressure``) as a ridge, and
``_rebalance`` then restores the norms in closed form.

These functions share a file because numba's cache does not notice a change to a callee in another.
Shapes use R components, N samples, L levels of all modes together, and blocks of B genes.
"""

from typing import NamedTuple

import numpy as np

from factorome.numerics.parallel.compiler import inlined, inner, kernel

Array = np.ndarray

CALM = 2  # steps in a row that must gain less than the tolerance
ALL_MODES = -1


class Layout(NamedTuple):
    """The problem, as the kernels read it."""

    data: Array  # blocks x N x B, so that a block stays in cache for both of its products
    squares: float  # of the observed values
    gaps: bool  # whether the data hold NaN
    ends: Array  # mode m owns the levels ends[m]:ends[m + 1]
    codes: Array  # modes x N: each sample's levels
    basis: Array  # K x N, orthonormal; K may be 0


class Settings(NamedTuple):
    """``penalties`` and ``nonnegative`` hold the genes' entry, then one for each mode."""

    penalties: Array
    nonnegative: Array
    shrink: float  # a penalty on the Euclidean norm of each component's genes
    only: int  # the one mode to fit, or ALL_MODES
    gene_sweeps: int
    mode_sweeps: int
    tolerance: float


class State(NamedTuple):
    """Three iterates. ``slots`` says which is the current one, the previous one and the spare."""

    slots: Array
    genes: Array  # 3 x blocks x R x B; the loadings are these times ``scales``
    modes: Array  # 3 x R x L
    scales: Array  # 3 x R
    norms: Array  # 3 x R, of the loadings; 0 where unknown
    course: Array  # the loss; successful steps in a row; steps in a row that gained little


class Sums(NamedTuple):
    """All that the modes' updates need to know of the genes."""

    cross: Array  # R x N: genes @ data.T
    gram: Array  # R x R: genes @ genes.T
    sizes: Array  # R: L1 norms


@kernel
def iterate(layout: Layout, settings: Settings, state: State, count: int) -> int:
    """Make up to ``count`` extrapolated steps, restarting on a rise. Returns how many."""
    slots, course = state.slots, state.course
    for done in range(count):
        if course[2] >= CALM:
            return done
        momentum = course[1] / (course[1] + 3)
        loss = _step(layout, settings, state, momentum)
        gain = course[0] - loss
        if gain >= 0 or momentum == 0:
            slots[0], slots[1], slots[2] = slots[2], slots[0], slots[1]
            course[0] = loss
            course[1] += 1
            size = min(abs(loss), abs(layout.squares - loss))
            course[2] = course[2] + 1 if gain <= settings.tolerance * size else 0
        else:
            course[1] = 0
    return count


@inlined
def _step(layout: Layout, settings: Settings, state: State, momentum: float) -> float:
    """One iteration from the extrapolated point, into the spare slot. Returns the loss there."""
    now, before, spare = state.slots[0], state.slots[1], state.slots[2]
    ends, modes = layout.ends, state.modes
    rank, samples = modes.shape[1], layout.codes.shape[1]
    scores = np.empty((rank, samples))
    for r in range(rank):
        for m in range(len(ends) - 1):
            for j in range(ends[m], ends[m + 1]):
                x = modes[now, r, j] + momentum * (modes[now, r, j] - modes[before, r, j])
                modes[spare, r, j] = 0.0 if settings.nonnegative[m + 1] and x < 0 else x
        state.scales[spare, r] = 1.0
        _fill_score(scores[r], modes[spare, r], layout)

    sums = Sums(np.zeros((rank, samples)), np.zeros((rank, rank)), np.zeros(rank))
    loss = layout.squares + _pass_genes(layout, settings, state, momentum, scores, sums)
    for _ in range(settings.mode_sweeps):
        _sweep_modes(layout, settings, modes[spare], state.scales[spare], scores, sums)

    overlap = np.dot(scores, scores.T)
    for r in range(rank):
        for n in range(samples):
            loss -= 2 * sums.cross[r, n] * scores[r, n]
        for s in range(rank):
            loss += sums.gram[r, s] * overlap[r, s]
        state.norms[spare, r] = np.sqrt(sums.gram[r, r])
        loss += settings.shrink * state.norms[spare, r]
        paid = _pressure(modes[spare, r], ends, settings.penalties, sums.sizes[r])
        for penalty in settings.penalties:
            loss += paid if penalty > 0 and sums.sizes[r] > 0 else 0.0
    return loss


@inlined
def _pass_genes(
    layout: Layout, settings: Settings, state: State, momentum: float, scores: Array, sums: Sums
) -> float:
    """Update the genes and gather their ``sums``, reading the data once.

    NaN is filled from the model, which bounds the loss on observed entries from above and meets it
    at a minimum. Returns the sum of squares of the filled values.
    """
    data, kind = layout.data, layout.data.dtype
    now, before, spare = state.slots[0], state.slots[1], state.slots[2]
    blocks, samples, width = data.shape
    rank = len(scores)
    weights, coupling, terms = _gene_terms(layout, settings, state, momentum, scores)
    target, filled = np.empty((rank, width), kind), np.empty((samples, width), kind)
    cross, gram = np.empty((rank, samples), kind), np.empty((rank, rank), kind)
    work = np.empty(width, kind)
    imputed = 0.0
    for i in range(blocks):
        genes, values = state.genes[spare, i], data[i]
        for r in range(rank):
            row, current, previous = genes[r], state.genes[now, i, r], state.genes[before, i, r]
            ahead, behind = terms[3, r], terms[4, r]
            for b in range(width):
                row[b] = ahead * current[b] + behind * previous[b]
        if layout.gaps:
            np.dot(weights.T, genes, filled)
            imputed += _fill_gaps(values, filled)
            values = filled
        if settings.gene_sweeps:
            np.dot(weights, values, target)
        for _ in range(settings.gene_sweeps):
            _sweep_genes(genes, target, coupling, terms, work)
        np.dot(genes, values.T, cross)
        np.dot(genes, genes.T, gram)
        _accumulate(sums, genes, cross, gram)
    return imputed


@inlined
def _gene_terms(
    layout: Layout, settings: Settings, state: State, momentum: float, scores: Array
) -> tuple[Array, Array, Array]:
    """In the data's precision: the scores, their Gram matrix without its diagonal, and five rows.

    The rows are each component's step, the two ends of its dead zone, and the weights of the
    current and previous iterates in its extrapolated genes.
    """
    now, before, spare = state.slots[0], state.slots[1], state.slots[2]
    kind = layout.data.dtype
    rank, samples = scores.shape
    overlap = np.dot(scores, scores.T)
    weights, coupling = np.empty((rank, samples), kind), np.empty((rank, rank), kind)
    terms = np.empty((5, rank), kind)
    for r in range(rank):
        for n in range(samples):  # subnormal numbers would slow the products a hundredfold
            weights[r, n] = scores[r, n] if abs(scores[r, n]) > 1e-12 else 0.0
        for s in range(rank):
            coupling[r, s] = overlap[r, s] if s != r else 0.0
        ridge = _pressure(state.modes[spare, r], layout.ends, settings.penalties, 0.0) / 2
        if state.norms[now, r] > 0:
            ridge += settings.shrink / 2 / state.norms[now, r]
        terms[0, r] = 1 / (overlap[r, r] + ridge) if overlap[r, r] > 1e-12 and ridge < 1e6 else 0.0
        terms[1, r] = -np.inf if settings.nonnegative[0] else -settings.penalties[0] / 2
        terms[2, r] = settings.penalties[0] / 2
        terms[3, r] = (1 + momentum) * state.scales[now, r]
        terms[4, r] = -momentum * state.scales[before, r]

    return weights, coupling, terms


@inner
def _accumulate(sums: Sums, genes: Array, cross: Array, gram: Array) -> None:
    for r in range(len(genes)):
        size = 0.0
        for b in range(genes.shape[1]):
            size += abs(genes[r, b])
        sums.sizes[r] += size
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
def _sweep_genes(genes: Array, target: Array, coupling: Array, terms: Array, work: Array) -> None:
    """Soft-threshold each component in turn, for a whole block of genes at once."""
    rank, width = genes.shape
    for r in range(rank):
        c = coupling[r]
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
        step, low, high, row = terms[0, r], terms[1, r], terms[2, r], genes[r]
        for b in range(width):
            x = work[b]
            clipped = x if x < high else high
            clipped = clipped if clipped > low else low
            row[b] = (x - clipped) * step


@inlined
def _sweep_modes(
    layout: Layout, settings: Settings, modes: Array, scales: Array, scores: Array, sums: Sums
) -> None:
    """Update each component's modes in turn, keeping ``scores`` and ``sums`` current.

    The genes are fixed, apart from the scale that rebalancing moves into ``scales``.
    """
    rank, samples = scores.shape
    ends, penalties = layout.ends, settings.penalties
    target, work = np.empty(samples), np.empty((3, max(samples, modes.shape[1])))
    for r in range(rank):
        weight, levels = sums.gram[r, r], modes[r]
        if weight == 0:
            continue
        np.dot(sums.gram[r], scores, target)
        for n in range(samples):
            target[n] = (sums.cross[r, n] - target[n]) / weight
        _remove_offsets(target, layout.basis)
        _multiply_modes(scores[r], levels, layout.codes, len(layout.codes))
        for n in range(samples):
            target[n] += scores[r, n]
        if settings.only == ALL_MODES:
            pull = _pressure(levels, ends, penalties, sums.sizes[r])
            pull = (pull + settings.shrink * np.sqrt(weight)) / 2
            alive = True
            for m in range(len(ends) - 1):
                ridge = 0.0 if penalties[m + 1] > 0 else pull
                alive &= _update_mode(levels, m, layout, settings, target, weight, ridge, work)
            factor = _rebalance(levels, ends, penalties, sums.sizes[r], np.sqrt(weight))
            _rescale(sums, r, factor * alive)
            scales[r] *= factor * alive
        else:
            _update_mode(levels, settings.only, layout, settings, target, weight, 0.0, work)
        _fill_score(scores[r], levels, layout)


@inner
def _update_mode(
    levels: Array,
    m: int,
    layout: Layout,
    settings: Settings,
    target: Array,
    weight: float,
    ridge: float,
    work: Array,
) -> bool:
    """Fit one component's values in mode ``m`` to a target for each sample.

    Returns False if they are all zero. The old values then stay, so that the genes can revive.
    """
    tops, bottoms, others = work[0], work[1], work[2, : len(target)]
    first, last, codes = layout.ends[m], layout.ends[m + 1], layout.codes[m]
    _multiply_modes(others, levels, layout.codes, m)
    for j in range(first, last):
        tops[j] = bottoms[j] = 0.0
    for n in range(len(target)):
        tops[codes[n]] += others[n] * target[n]
        bottoms[codes[n]] += others[n] * others[n]
    alive = False
    for j in range(first, last):
        top = weight * tops[j]
        size = (top if settings.nonnegative[m + 1] else abs(top)) - settings.penalties[m + 1] / 2
        tops[j] = np.sign(top) * size / (weight * bottoms[j] + ridge) if size > 0 else 0.0
        alive |= size > 0
    if alive or settings.only != ALL_MODES:
        for j in range(first, last):
            levels[j] = tops[j]
    return alive


@inner
def _rebalance(
    levels: Array, ends: Array, penalties: Array, gene_l1: float, gene_l2: float
) -> float:
    """Rescale one component's modes to the least penalty, and return the factor for its genes.

    Unpenalised modes get norm 1, and penalised modes get equal penalties. Without any penalty the
    genes carry the scale.
    """
    sizes = np.empty(len(ends) - 1)
    product, penalised = 1.0, 0
    for m in range(len(sizes)):
        size = 0.0
        for j in range(ends[m], ends[m + 1]):
            size += abs(levels[j]) if penalties[m + 1] > 0 else levels[j] * levels[j]
        sizes[m] = penalties[m + 1] * size if penalties[m + 1] > 0 else np.sqrt(size)
        product *= sizes[m]
        penalised += penalties[m + 1] > 0
    if product == 0:
        return 0.0
    share = 1.0
    if penalised and penalties[0] > 0:
        share = (product * penalties[0] * gene_l1) ** (1 / (penalised + 1))
    elif penalised:
        share = (product * gene_l2) ** (1 / penalised)
    for m in range(len(sizes)):
        wanted = share if penalties[m + 1] > 0 else 1.0
        product /= wanted
        for j in range(ends[m], ends[m + 1]):
            levels[j] *= wanted / sizes[m]
    return product


@inner
def _rescale(sums: Sums, r: int, factor: float) -> None:
    sums.sizes[r] *= factor
    for n in range(sums.cross.shape[1]):
        sums.cross[r, n] *= factor
    for s in range(len(sums.gram)):
        sums.gram[r, s] *= factor
        sums.gram[s, r] *= factor


@inner
def _pressure(levels: Array, ends: Array, penalties: Array, gene_l1: float) -> float:
    """The penalty that each penalised mode of a balanced component pays."""
    if penalties[0] > 0:
        return penalties[0] * gene_l1
    for m in range(len(ends) - 1):
        if penalties[m + 1] > 0:
            size = 0.0
            for j in range(ends[m], ends[m + 1]):
                size += abs(levels[j])
            return penalties[m + 1] * size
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
def _fill_score(score: Array, levels: Array, layout: Layout) -> None:
    _multiply_modes(score, levels, layout.codes, len(layout.codes))
    _remove_offsets(score, layout.basis)
