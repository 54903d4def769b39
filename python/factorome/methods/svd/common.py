"""What the four SVD methods share: their options, the noise test and the record of a fit."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from factorome.analysis.selection.effects import log2_unit
from factorome.model.errors import InputError, warn, whole_number
from factorome.model.expression import Expression
from factorome.model.factorization import factor_names
from factorome.model.mentions import LOAD_INTO_MEMORY, Function, Option, Setting
from factorome.model.seeds import as_seed
from factorome.numerics.matrix.blocks import BlockMatrix
from factorome.numerics.parallel.threads import blas_threads
from factorome.numerics.svd.eigen import MOST_STEPS
from factorome.numerics.svd.noise import Factors, NoiseFloor, follows_mean, noise_floor
from factorome.numerics.svd.responses import Singular, gene_responses
from factorome.preprocess.prepare import Prepared

DEFAULT_RANK = 10
MEAN_LABEL = "mean expression"
TREND_LABEL = "trend with mean expression"
PCA_CITATION = "Taguchi (2018), doi:10.1007/978-3-319-95933-7_90"


@dataclass(frozen=True)
class SvdOptions:
    """The options that every SVD method takes, checked."""

    resamples: int
    seed: int
    n_jobs: int | None

    @classmethod
    def of(cls, resamples: int, rng: int | np.random.Generator | None, n_jobs: int | None) -> Self:
        """A generator, or ``None``, gives up a seed that the fit can record."""
        return cls(whole_number(resamples, "resamples", least=0), as_seed(rng), n_jobs)

    def generator(self) -> np.random.Generator:
        """A fresh generator, so that no step's draws depend on another's."""
        return np.random.default_rng(self.seed)

    def floor(
        self, matrix: BlockMatrix, prepared: Prepared | None, factors: Factors
    ) -> NoiseFloor | None:
        """The noise floor of this matrix, unless the test is switched off."""
        if not self.resamples:
            return None
        terms = _regressed_terms(prepared)
        return noise_floor(
            matrix, factors, self.resamples, self.generator(), terms=terms, n_jobs=self.n_jobs
        )

    def judge(
        self, matrix: BlockMatrix, prepared: Prepared, factors: Factors
    ) -> dict[str, np.ndarray]:
        """Judge factors against the floor of the matrix that they came from."""
        return judge_factors(self.floor(matrix, prepared, factors), factors)


def _regressed_terms(prepared: Prepared | None) -> int:
    if prepared is None:
        return 1
    terms = filter(None, [prepared.record["within"], *prepared.record["remove"]])
    return 1 + sum(len(term["levels"]) - 1 if "levels" in term else 1 for term in terms)


def choose_rank(rank: int | None, samples: int, genes: int, where: str = "the data") -> int:
    """The rank asked for, or the default as far as the data allow."""
    if samples < 2:
        raise InputError(f"A fit needs two or more samples: {where} have {samples}.")
    most = min(samples, genes)
    if rank is None:
        return min(DEFAULT_RANK, most)
    if whole_number(rank, "rank") > most:
        raise InputError(
            f"{Setting('rank', rank)} is more than {where} support, with {samples:,} samples and "
            f"{genes:,} usable genes. Choose {most:,} or less."
        )
    return int(rank)


def real_rank(values: np.ndarray, asked: int | None) -> int:
    """How many singular values are not zero; a warning if that is fewer than were asked for."""
    count = int(np.count_nonzero(values))
    if not count:
        raise InputError("Nothing is left to fit: every value is zero after preprocessing.")
    if asked is not None and count < len(values):
        warn(f"The data hold only {count} independent patterns, so the fit has {count} factors.")
    return count


def require_in_memory(expression: Expression, method: str) -> None:
    """Refuse backed and Dask-backed data."""
    if not expression.values.in_memory:
        raise InputError(
            f"{Function(method)} needs the data in memory. {LOAD_INTO_MEMORY}, or "
            f"reduce them with {Function('pseudobulk')}. {Function('pca')} and "
            f"{Function('multiomics')} work on data that stay on disk."
        )


def judge_factors(floor: NoiseFloor | None, factors: Factors) -> dict[str, np.ndarray]:
    """The columns ``label`` and, given a floor, ``above_noise``."""
    is_mean = follows_mean(factors.vectors)
    if floor is None:
        return {"label": np.where(is_mean, MEAN_LABEL, "")}
    above, is_trend = floor.verdicts(factors)
    return {
        "label": np.select([is_mean, is_trend], [MEAN_LABEL, TREND_LABEL], ""),
        "above_noise": above & ~is_mean,
    }


def response_table(
    data: Prepared | BlockMatrix,
    scores: np.ndarray,
    verdicts: Mapping[str, np.ndarray],
    n_jobs: int | None,
    *,
    kept: np.ndarray | None = None,
    singular: Singular | None = None,
) -> pd.DataFrame:
    """How the genes follow the ``kept`` factors, or all: see ``ByChiSquared.responses``.

    This reads the values before they are standardised, in which an unchanged gene stays level.
    """
    kept = np.ones(scores.shape[1], bool) if kept is None else kept
    real = verdicts.get("above_noise", verdicts["label"] == "") | (verdicts["label"] == TREND_LABEL)
    prepared = data if isinstance(data, Prepared) else None
    with blas_threads(1):
        found = gene_responses(
            data.unscaled if isinstance(data, Prepared) else data,
            scores if kept.all() else scores[:, kept],
            real[kept],
            terms=_regressed_terms(prepared),
            has_missing=prepared is not None and prepared.has_missing,
            singular=singular if prepared and prepared.unscaled is prepared.matrix else None,
            detected=None if prepared is None else prepared.detected,
            n_jobs=n_jobs,
        )
    columns = dict(zip(factor_names(len(kept))[kept], found.slopes.T, strict=True))
    unit = np.nan if prepared is None else log2_unit(prepared.record)
    columns |= {
        "error": found.errors,
        "freedom": found.freedom,
        "mean": found.means,
        "detected": found.detected,
        "log2_unit": unit,
    }
    return pd.DataFrame(columns, dtype=np.float32)


def fit_record(
    settings: SvdOptions,
    factors: dict[str, Any],
    parameters: dict[str, Any],
    *,
    description: str,
    converged: bool,
    unconverged_reason: str = f"the SVD reached its limit of {MOST_STEPS} steps",
) -> dict[str, Any]:
    """The entries of ``info`` that are alike for all four methods."""
    record = {
        "parameters": {**parameters, "resamples": settings.resamples},
        "seed": settings.seed,
        "converged": converged,
        "stop_reason": "solved to tolerance" if converged else unconverged_reason,
        "description": description,
    }
    if not converged:
        warn(
            f"The weakest factors may be inexact: {unconverged_reason}. Try a lower "
            f"{Option('rank')}."
        )
    if settings.resamples:
        record["description"] = (
            f"{description} A factor was taken to rise above noise if its gene-centred variance, "
            "less any smooth trend with mean expression, exceeded the largest eigenvalue of "
            "independent noise with the gene and sample variances that "
            "stronger factors left, with a margin from "
            f"{settings.resamples} simulated copies."
        )
        if not np.any(factors["above_noise"]):
            record["reason"] = "No factor rises above noise, so no genes are selected by default."
    return record


def core_table(core: np.ndarray, sides: Sequence[str]) -> pd.DataFrame:
    """A row for each entry of a core whose first axis is the factors; vectors count from 1."""
    factor, *others = np.indices(core.shape).reshape(core.ndim, -1)
    vectors = {f"{side}_vector": index + 1 for side, index in zip(sides, others, strict=True)}
    return pd.DataFrame(
        {"factor": factor_names(len(core))[factor], **vectors, "value": core.ravel()}
    )
