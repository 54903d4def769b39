"""Studies with no effect of the tested covariates, for the calibration of ``associate``."""

import numpy as np
import pandas as pd

import factorome as fo
from factorome.model.factorization import build_fit


def fit_of(
    samples: pd.DataFrame, scores: np.ndarray, modes: dict | None = None
) -> fo.Factorization:
    """A fit that has these scores."""
    samples = samples.set_axis([f"s{i}" for i in range(len(samples))])
    rank = scores.shape[1]
    return build_fit(
        None,
        np.ones((3, rank)),
        scores,
        factors={"variance": np.full(rank, 1 / max(rank, 1))},
        info={},
        records=[],
        modes=modes,
        axes=(pd.DataFrame(index=list("abc")), samples),
    )


def visits(
    rng: np.random.Generator,
    subjects: int = 12,
    times: int = 6,
    *,
    rank: int = 5,
    autocorrelation: float = 0.0,
    slopes: float = 0.0,
    absent: float = 0.0,
) -> tuple[pd.DataFrame, np.ndarray]:
    """Two arms of subjects, seen at several times. Each subject has its own level and slope."""
    subject, time = np.divmod(np.arange(subjects * times), times)
    noise = rng.normal(size=(subjects, times, rank))
    for step in range(1, times):
        noise[:, step] *= np.sqrt(1 - autocorrelation**2)
        noise[:, step] += autocorrelation * noise[:, step - 1]
    levels, trends = rng.normal(size=(2, subjects, rank))
    scores = noise.reshape(-1, rank) + levels[subject]
    scores += slopes * trends[subject] * np.linspace(-1, 1, times)[time, None]
    samples = pd.DataFrame(
        {
            "subject": subject,
            "day": 7 * time,
            "arm": np.array(["placebo", "treated"])[subject % 2],
            "age": rng.normal(40, 10, subjects)[subject],
            "marker": rng.normal(size=len(subject)),
        }
    )
    kept = rng.random(len(subject)) >= absent
    return samples[kept], scores[kept]


def cells(
    rng: np.random.Generator,
    mice: int = 6,
    each: tuple[int, int] = (150, 150),
    *,
    rank: int = 5,
    spread: float = 0.5,
) -> tuple[pd.DataFrame, np.ndarray]:
    """Cells of ill and healthy mice, which differ by ``spread``, as do their responses to a drug.

    The mice are in a column whose name says nothing. Each gives a number of cells in ``each``.
    """
    mouse = np.repeat(np.arange(mice), rng.integers(*each, mice, endpoint=True))
    drug = rng.integers(2, size=len(mouse))
    levels, responses = spread * rng.normal(size=(2, mice, rank))
    scores = rng.normal(size=(len(mouse), rank)) + levels[mouse]
    scores += responses[mouse] * (drug[:, None] - 0.5)
    samples = pd.DataFrame(
        {
            "origin": [f"m{i}" for i in mouse],
            "disease": np.array(["healthy", "ill"])[mouse % 2],
            "drug": np.array(["no", "yes"])[drug],
        }
    )
    return samples, scores
