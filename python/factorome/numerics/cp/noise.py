"""The size of the noise, from which the default grids take their scale."""

import numpy as np

from factorome.numerics.cp.problem import CPModel, Problem, Rules

_MOST_SAMPLES = 500


def noise_size(problem: Problem) -> float:
    """The median singular value, which a few real components hardly move."""
    values = problem.filled()
    values = values[:: -(-len(values) // _MOST_SAMPLES)].astype(float)
    gram = values @ values.T if len(values) < values.shape[1] else values.T @ values
    return float(np.sqrt(max(np.median(np.linalg.eigvalsh(gram)), 0.0)))


def residual_sd(problem: Problem, rules: Rules, model: CPModel) -> float:
    """The SD of what the model leaves, allowing for the loadings and offsets that were fitted."""
    samples, genes = problem.values.shape
    fitted = len(model.genes) * (1.0 if rules.free_genes else np.mean(model.genes != 0))
    observed = np.count_nonzero(~np.isnan(problem.values)) if problem.gaps else samples * genes
    freedom = observed * max(samples - fitted - len(problem.basis), 1) / samples
    misfit = model.loss - rules.penalty(problem, model)
    return float(np.sqrt(max(misfit / freedom, 1e-6 * problem.squares / observed)))
