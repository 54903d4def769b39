"""Size factors that come with the data, and how those of new samples get the scale of a fit's.

An object's factors compare its own samples only: all of them may be multiplied by any number. To
find that number, each is set against the sample's depth as its counts show it, which is measured
against the fit's reference and so is the same in any object. The log of that ratio is here called
the sample's *correction*.
"""

import numpy as np
import pandas as pd

from factorome.model.errors import name_some, warn

GIVEN, ESTIMATED = "factorome_size_factor", "factorome_depth"

# Two estimates from the same counts, against different references, agree within about this.
_AGREEMENT = 0.05
# A sample whose depth agrees this closely with its namesake's in the fit has the same counts.
_ROUNDING = 1e-4


def at_fit(samples: pd.DataFrame, estimated: np.ndarray) -> tuple[np.ndarray, pd.DataFrame]:
    """The factors to divide by, and the sample table with what :func:`at_replay` needs."""
    given = _given(samples)
    if given is None:
        return estimated, samples
    samples = samples.assign(**{GIVEN: given, ESTIMATED: estimated})
    sizes = given / unit(samples)
    return np.where(np.isnan(sizes), estimated, sizes), samples


def at_replay(samples: pd.DataFrame, estimated: np.ndarray, fitted: pd.DataFrame) -> np.ndarray:
    """The factors to divide new samples by, given the sample table of the fit."""
    given, known = _given(samples), _with_factors(fitted)
    if given is None and known.empty:
        return estimated
    new = pd.DataFrame({GIVEN: np.nan if given is None else given, ESTIMATED: estimated})
    new = new.set_axis(samples.index)
    sizes = _recalled(known, new) if given is None else _on_scale_of(known, new.dropna())
    return (sizes.reindex(new.index) / unit(fitted)).fillna(new[ESTIMATED]).to_numpy(float)


def unit(fitted: pd.DataFrame) -> float:
    """The given factor of a typical sample at the reference's depth; edgeR's are in reads."""
    return float(np.exp(_corrections(_with_factors(fitted)).mean()))


def with_centred_factors(samples: pd.DataFrame) -> pd.DataFrame:
    """The table with its factors' geometric mean at 1, to stand beside another object's."""
    if GIVEN not in samples:
        return samples
    given = samples[GIVEN].astype(float)
    return samples.assign(**{GIVEN: given / np.exp(np.log(given[given > 0]).mean())})


def _recalled(fitted: pd.DataFrame, new: pd.DataFrame) -> pd.Series:
    """For samples that bring no factors, those that they had in the fit."""
    shared = _same_samples(fitted, new)
    if len(shared) < len(new) and _matter(_corrections(fitted)):
        warn(
            "The fit's samples came with size factors that differ from what their counts show. "
            "These samples have none, so theirs are estimated from the counts. For scores that "
            "compare, give them factors that were made in the same way."
        )
    return fitted.loc[shared, GIVEN]


def _on_scale_of(fitted: pd.DataFrame, new: pd.DataFrame) -> pd.Series:
    """The new factors in the units of the fit's."""
    shared = _same_samples(fitted, new)
    if len(shared):
        return new[GIVEN] * (fitted.loc[shared, GIVEN] / new.loc[shared, GIVEN]).median()
    theirs, own = _corrections(fitted), _corrections(new)
    if max(np.ptp(theirs), np.ptp(own)) < 2 * _AGREEMENT:
        # Neither set says more than the counts do, and the counts do not depend on the batch.
        return new[ESTIMATED] * np.exp(theirs.mean())
    in_range = theirs.min() - _AGREEMENT <= own.mean() <= theirs.max() + _AGREEMENT
    if in_range and not _centred(new[GIVEN].to_numpy()):
        return new[GIVEN]  # samples held out from the object that was fitted
    if _matter(theirs):
        warn(
            "The size factors of the fit and of these samples come from separate objects, and "
            "differ from what the counts show. The two sets are taken to be alike on average. To "
            "measure that, estimate the factors in one object that holds both."
        )
    return new[GIVEN] * np.exp(theirs.mean() - own.mean())


def _same_samples(fitted: pd.DataFrame, new: pd.DataFrame) -> pd.Index:
    """The fit's samples among the new ones. Names such as "sample1" recur, so depths must too."""
    shared = new.index.intersection(fitted.index)
    depths = new.loc[shared, ESTIMATED], fitted.loc[shared, ESTIMATED]
    return shared if np.allclose(*depths, rtol=_ROUNDING, atol=0) else shared[:0]


def _matter(corrections: np.ndarray) -> bool:
    """Whether the counts alone would put a typical sample's factor out by a quarter or more."""
    return bool(np.abs(corrections - corrections.mean()).mean() > np.log(1.25))


def _centred(factors: np.ndarray) -> bool:
    """Factors that were estimated among themselves have a mean, or a geometric mean, of 1."""
    return bool(abs(np.log(factors).mean()) < _AGREEMENT or np.isclose(factors.mean(), 1))


def _corrections(table: pd.DataFrame) -> np.ndarray:
    """A fit without factors of its own has the one correction 0."""
    return np.log((table[GIVEN] / table[ESTIMATED]).to_numpy(float)) if len(table) else np.zeros(1)


def _with_factors(fitted: pd.DataFrame) -> pd.DataFrame:
    return fitted.reindex(columns=[GIVEN, ESTIMATED]).astype(float).dropna()


def _given(samples: pd.DataFrame) -> np.ndarray | None:
    """The data's own factors, NaN where one cannot be used."""
    if GIVEN not in samples:
        return None
    given = pd.to_numeric(samples[GIVEN], errors="coerce").to_numpy(float, na_value=np.nan)
    usable = np.isfinite(given) & (given > 0)
    if not usable.all():
        warn(
            f"The size factors of {name_some(samples.index[~usable])} are missing or not "
            "positive, so they are estimated from the counts."
        )
    return np.where(usable, given, np.nan) if usable.any() else None
