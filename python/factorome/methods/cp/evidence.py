"""Gather the evidence for each component of a fitted model, and for each of its genes."""

from collections.abc import Callable, Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np

from factorome.numerics.cp.gene_test import GeneTest
from factorome.numerics.cp.halves import Experiment
from factorome.numerics.cp.problem import Array, CPModel
from factorome.numerics.cp.refit import Refitting
from factorome.numerics.parallel.cluster import Workers
from factorome.numerics.parallel.threads import stream_tasks
from factorome.numerics.validation.consensus import LEAST_CONSENSUS, Consensus, pool_partners
from factorome.numerics.validation.splits import Halves, cell_sizes
from factorome.numerics.validation.stability import beyond_chance, gene_frequency

# Testing genes costs far less than a refit. With the default refits, this takes in all 126 splits
# of ten subjects, so that a small study's lists owe nothing to the luck of the draw.
_GENE_SPLITS_PER_REFIT = 6.5
_AGREEMENTS_AT_ONCE, _MOST_AGREEMENTS = 10, 40  # splits


class Evidence(NamedTuple):
    """Of each component."""

    stability: Array
    consensus: Array
    frequency: Array  # components x genes


def gather_evidence(
    experiment: Experiment, model: CPModel, draw: Callable[[int], Halves], workers: Workers
) -> Evidence:
    """``draw`` gives so many more splits, on which to test the genes."""
    problem, splits = experiment.problem, range(len(experiment.halves))
    count = round(_GENE_SPLITS_PER_REFIT * 2 * len(splits))
    pairs = draw(10 * count).distinct(count)
    refitting = Refitting(experiment, model, pairs)
    stability = workers.collect(Refitting.stability, refitting, splits, "refits", 0.3)
    consensus = _consensus(refitting, 2 * len(splits), workers)
    shared = consensus.support >= LEAST_CONSENSUS
    real = beyond_chance(_agreements(refitting, shared, workers), problem.values.shape[1])
    frequency = np.zeros(model.genes.shape)
    if real.any():
        test = GeneTest.of(problem, experiment.rules, consensus.scores[shared])
        halves = [half for split in range(len(pairs)) for half in pairs[split]]
        lots = stream_tasks(test.loadings, test.batches(halves), n_jobs=workers.n_jobs)
        frequency[shared] = gene_frequency(model.genes[shared], chain.from_iterable(lots))
        frequency[~real] = 0
    return Evidence(np.mean(stability, axis=0), consensus.support, frequency)


def _agreements(refitting: Refitting, shared: Array, workers: Workers) -> Iterator[list[Array]]:
    """A lot of splits at a time. Components that are not ``shared`` get 0, as they have no list."""
    splits = range(len(refitting.further))[:_MOST_AGREEMENTS]
    for first in splits[::_AGREEMENTS_AT_ONCE]:
        lot = splits[first : first + _AGREEMENTS_AT_ONCE]
        found = workers.collect(Refitting.agreement, refitting, lot, "agreement", 0.2)
        yield [agreement * shared for agreement in found]


def _consensus(refitting: Refitting, fits: int, workers: Workers) -> Consensus:
    """Among fits from the model's rank to twice that. A lower rank would lose components."""
    problem, model = refitting.experiment.problem, refitting.model
    rank = len(model.genes)
    most = min(len(cell_sizes(problem.codes)) - len(problem.basis), problem.values.shape[1])
    ranks = np.linspace(rank, max(rank, min(2 * rank, most)), fits).round().astype(int)
    tasks = list(enumerate(ranks.tolist()))
    partners = workers.collect(Refitting.at_rank, refitting, tasks, "consensus", 0.6)
    return pool_partners(problem.scores(model.modes), partners)
