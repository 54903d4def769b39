"""Gather the evidence for each component of a fitted model, and for each of its genes."""

from collections.abc import Callable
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
from factorome.numerics.validation.stability import gene_frequency, pool_refits

# Testing genes costs far less than a refit. With the default refits, this takes in all 126 splits
# of ten subjects, so that a small study's lists owe nothing to the luck of the draw.
_GENE_SPLITS_PER_REFIT = 6.5


class Evidence(NamedTuple):
    """Of each component."""

    stability: Array
    consensus: Array
    frequency: Array  # components x genes


def gather_evidence(
    experiment: Experiment, model: CPModel, draw: Callable[[int], Halves], workers: Workers
) -> Evidence:
    """``draw`` gives so many more splits, on which to test the genes."""
    problem, refitting = experiment.problem, Refitting(experiment, model)
    splits = range(len(experiment.halves))
    recurrence = pool_refits(workers.collect(Refitting.on_halves, refitting, splits, "refits"))
    consensus = _consensus(refitting, 2 * len(splits), workers)
    shared = consensus.support >= LEAST_CONSENSUS
    real = recurrence.beyond_chance(problem.values.shape[1])
    frequency = np.zeros(model.genes.shape)
    if (shared & real).any():
        test = GeneTest.of(problem, experiment.rules, consensus.scores[shared])
        count = round(_GENE_SPLITS_PER_REFIT * 2 * len(splits))
        pairs = draw(10 * count).distinct(count)
        halves = [half for split in range(len(pairs)) for half in pairs[split]]
        lots = stream_tasks(test.loadings, test.batches(halves), n_jobs=workers.n_jobs)
        frequency[shared] = gene_frequency(model.genes[shared], chain.from_iterable(lots))
        frequency[~real] = 0
    return Evidence(recurrence.stability, consensus.support, frequency)


def _consensus(refitting: Refitting, fits: int, workers: Workers) -> Consensus:
    """Among fits from the model's rank to twice that. A lower rank would lose components."""
    problem, model = refitting.experiment.problem, refitting.model
    rank = len(model.genes)
    most = min(len(cell_sizes(problem.codes)) - len(problem.basis), problem.values.shape[1])
    ranks = np.linspace(rank, max(rank, min(2 * rank, most)), fits).round().astype(int)
    tasks = list(enumerate(ranks.tolist()))
    partners = workers.collect(Refitting.at_rank, refitting, tasks, "consensus", 0.9)
    return pool_partners(problem.scores(model.modes), partners)
