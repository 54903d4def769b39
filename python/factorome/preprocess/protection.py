"""Which of the covariates in ``keep`` to protect while others are removed.

Protection has a price. In an unbalanced design it leaves every gene more noise along the kept
covariate than in any other direction. A decomposition finds that direction, and a test then finds
the covariate in it, with no effect there at all. So a covariate is protected only if the genes
show that there is something to protect.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import linalg, special

from factorome.model.errors import InputError, name_some
from factorome.model.mentions import Option
from factorome.numerics.matrix.moments import evenly_spaced
from factorome.preprocess.covariates import design_matrix, term_columns
from factorome.preprocess.normalize import Normalizer
from factorome.preprocess.transform import Samples

_LEVEL = 0.005  # of each of two tests
_DRAWS = 2000
_MOST_SAMPLES, _MOST_VALUES = 500, 1 << 23


def with_protection(
    table: pd.DataFrame,
    record: Mapping[str, Any],
    samples: Samples,
    normalizer: Normalizer,
    usable: np.ndarray,
) -> list[dict[str, Any]]:
    """The record's kept terms, each with whether it is ``protected``."""
    if not record["keep"] or usable.sum() < 2:
        return [{**term, "protected": True} for term in record["keep"]]
    _refuse_confounded(table[samples.kept], record)
    kept = [term_columns(table, term, "keep") for term in record["keep"]]
    # Samples in order of their design, so that every batch and group has its share of them.
    candidates = np.flatnonzero(samples.kept)
    keys = [part[candidates] @ np.arange(1, part.shape[1] + 1) for part in (samples.design, *kept)]
    rows = np.sort(evenly_spaced(candidates[np.lexsort(keys)], _MOST_SAMPLES))
    some = replace(samples, kept=np.isin(np.arange(len(table)), rows))
    columns = evenly_spaced(np.flatnonzero(usable), _MOST_VALUES // len(rows))
    blocks = (some.read(part).normalised(normalizer, columns) for part in some.slices())
    values = np.vstack([block.to_dense() for block in blocks])
    verdicts = _worth_protecting(
        values, samples.design[rows].toarray(), [part[rows].toarray() for part in kept]
    )
    return [
        {**term, "protected": verdict}
        for term, verdict in zip(record["keep"], verdicts, strict=True)
    ]


def _refuse_confounded(samples: pd.DataFrame, record: Mapping[str, Any]) -> None:
    """Refuse a kept covariate that cannot be told from what is removed."""
    design = design_matrix(samples, record["within"], record["remove"]).toarray()
    taken = [term["name"] for term in filter(None, [record["within"], *record["remove"]])]
    gram_rank = _rank(design)
    for term in record["keep"]:
        columns = term_columns(samples, term, "keep").toarray()
        own = _rank(np.column_stack([np.ones(len(columns)), columns])) - 1
        if _rank(np.hstack([design, columns])) < gram_rank + own:
            raise InputError(
                f"{term['name']} is confounded with {name_some(taken)}: no sample shows whether a "
                f"difference comes from one or the other, so it cannot be both removed and kept. "
                f"Take one of them out of {Option('keep')} or {Option('remove')}, or use only the "
                "batches that hold several groups."
            )


def _rank(design: np.ndarray) -> int:
    return int(np.linalg.matrix_rank(design.T @ design, hermitian=True, rtol=1e-11))


def _worth_protecting(
    values: np.ndarray, design: np.ndarray, kept: Sequence[np.ndarray]
) -> list[bool]:
    """Whether the genes follow each kept term, beyond the design and the other terms."""
    values = np.ma.masked_invalid(values).anom(axis=0).filled(0)
    everything = linalg.orth(np.hstack([design, *kept]), rcond=1e-8)
    residuals = values - everything @ (everything.T @ values)
    return [
        _followed(
            values,
            residuals,
            len(values) - everything.shape[1],
            _beyond(columns, np.hstack([design, *kept[:place], *kept[place + 1 :]])),
        )
        for place, columns in enumerate(kept)
    ]


def _beyond(columns: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Orthonormal axes of what the columns add to the others."""
    axes = linalg.orth(others, rcond=1e-8)
    left, sizes, _ = np.linalg.svd(columns - axes @ (axes.T @ columns), full_matrices=False)
    return left[:, sizes > 1e-6]


def _followed(values: np.ndarray, residuals: np.ndarray, df: int, axes: np.ndarray) -> bool:
    """Two tests: Simes's for a few genes, and one by rotation for many, which may be correlated."""
    count = axes.shape[1]
    if not count or df < 2:
        return True  # the data cannot tell, so do as asked
    along = axes.T @ values
    explained, noise = np.square(along).sum(axis=0), np.square(residuals).sum(axis=0)
    varied = np.flatnonzero(explained + noise > 1e-12)
    shares = explained[varied] / (explained + noise)[varied]
    p = np.sort(special.betainc(df / 2, count / 2, 1 - shares))
    if (p <= _LEVEL * np.arange(1, len(p) + 1) / len(p)).any():
        return True
    # Without an effect, the term's axes hold no more of the standardised genes than random ones.
    scaled = (residuals + axes @ along)[:, varied] / np.sqrt((explained + noise)[varied])
    energies = np.linalg.eigvalsh(scaled @ scaled.T)[-(df + count) :]
    normal = np.random.default_rng(0).standard_normal((_DRAWS, len(energies), min(count, 20)))
    random = np.einsum("dsk,s->d", np.square(np.linalg.qr(normal)[0]), energies) / normal.shape[2]
    return bool(np.mean(random >= shares.sum() / count) <= _LEVEL)
