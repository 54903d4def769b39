"""Label a sparse CP model as a ``Factorization``."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from factorome.analysis.shares import group_shares
from factorome.methods.cp.evidence import Evidence
from factorome.methods.cp.input import CPInput
from factorome.methods.slopes import unshrunken_slopes
from factorome.model.contract import ByStability, Projection
from factorome.model.errors import warn
from factorome.model.factorization import (
    MODEL_SCORES,
    Factorization,
    build_fit,
    factor_names,
    rests_on_one_sample,
)
from factorome.model.tuning import Tuning
from factorome.numerics.cp import summary
from factorome.numerics.cp.fit import TOLERANCE
from factorome.numerics.cp.problem import CPModel, Rules
from factorome.numerics.matrix.least_squares import sample_scores
from factorome.numerics.validation.consensus import LEAST_CONSENSUS
from factorome.numerics.validation.stability import STABLE_FMS

CITATION = "Blaskowski et al. (2025). Science Advances 11:eadr4310."


def label_model(
    tensor: CPInput,
    rules: Rules,
    model: CPModel,
    found: Evidence | None,
    tuning: Tuning | None,
    seed: int,
    options: Mapping[str, Any],
) -> Factorization:
    """Attach names, flags, tables and the record of how the model was made."""
    problem, prepared, grid = tensor.problem, tensor.prepared, tensor.grid
    names, loadings = factor_names(len(model.genes)), np.ascontiguousarray(model.genes.T)
    products = problem.scores(model.modes).T
    own = sample_scores(prepared.matrix, loadings, has_missing=prepared.has_missing)
    support = {MODEL_SCORES: pd.DataFrame(products, prepared.samples.index, names)}
    frequency = (
        None if found is None else pd.DataFrame(found.frequency.T, prepared.genes.index, names)
    )
    tables = {} if tuning is None else {"tuning": tuning.table}
    if tensor.groups:
        energy = summary.sample_energy(problem, model)
        tables["shares"] = group_shares(energy, prepared.samples[tensor.groups])
    unknown = np.full(len(names), np.nan)
    stability, consensus = (found.stability, found.consensus) if found else (unknown, unknown)
    explained = 1 - (model.loss - rules.penalty(problem, model)) / problem.squares
    factors = {
        "variance": summary.variance_shares(problem, model, max(explained, 0.0)),
        "stability": stability,
        "consensus": consensus,
        "unstable": (stability < STABLE_FMS) | (consensus < LEAST_CONSENSUS),
        "cancelling": summary.cancelling(problem, model),
        "single_sample": rests_on_one_sample(products),
    }
    parts = zip(grid.names, grid.levels, problem.split(model.modes), strict=True)
    return build_fit(
        prepared,
        loadings,
        own,
        factors=factors,
        info=_info(tensor, rules, model, tuning, seed, options),
        records=[
            ByStability(frequency, unshrunken_slopes(prepared, own)),
            Projection(allows_missing=True),
        ],
        design=tensor.design,
        modes={name: (levels, part.T) for name, levels, part in parts},
        tables=tables,
        support=support,
    )


def _info(
    tensor: CPInput,
    rules: Rules,
    model: CPModel,
    tuning: Tuning | None,
    seed: int,
    options: Mapping[str, Any],
) -> dict[str, Any]:
    names = tensor.mode_names
    parameters = {
        "modes": names[1:],
        "sparsity": dict(zip(names, rules.penalties, strict=True)),
        "nonnegative": [name for name, on in zip(names, rules.nonnegative, strict=True) if on],
        **options,
    }
    if not options["rank"]:
        stop_reason = "nothing to fit"
        warn("Nothing in these data is reproducible between halves, so the fit has no factors.")
    elif model.converged:
        stop_reason = f"two steps in a row gained less than the relative tolerance, {TOLERANCE:g}"
    else:
        stop_reason = f"the loss was still falling after {model.iterations:,} iterations"
    return {
        "method": "sparse_cp",
        "title": "Sparse CP",
        "parameters": parameters,
        "seed": seed,
        "loss": max(model.loss, 0.0),
        "iterations": model.iterations,
        "converged": model.converged,
        "stop_reason": stop_reason,
        "reason": tuning.reason if tuning else "",
        "description": _description(parameters, tuned=tuning is not None),
        "citations": [CITATION],
    }


def _description(parameters: Mapping[str, Any], *, tuned: bool) -> str:
    tensor = " x ".join(["genes", *parameters["modes"]])
    if not parameters["rank"]:
        return (
            f"Split-half cross-validation of sparse CP on the {tensor} tensor found no component."
        )
    penalties = [f"{value:g} on {name}" for name, value in parameters["sparsity"].items() if value]
    text = (
        f"The {tensor} tensor was decomposed by sparse CP at rank {parameters['rank']}, with "
        + (f"an L1 penalty of {' and '.join(penalties)}" if penalties else "no penalty")
        + (
            f" and non-negative {' and '.join(parameters['nonnegative'])} modes"
            * bool(parameters["nonnegative"])
        )
        + f", keeping the best of {parameters['starts']} random starts."
    )
    if tuned:
        text += " Settings that were not given were chosen by split-half cross-validation."
    if parameters["resamples"]:
        text += (
            f" Stability is the mean factor match score with {parameters['resamples']} refits on "
            "half-samples. Genes were regressed on the consensus scores of as many fits at up to "
            "twice the rank, and selected where they passed a test, with the same sign, in 80% of "
            "half-samples."
        )
    return text
