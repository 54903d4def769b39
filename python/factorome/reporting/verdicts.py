"""Which factors can be trusted, which are uncertain, and which are artefacts."""

from collections.abc import Container
from dataclasses import dataclass
from enum import IntEnum

import pandas as pd

from factorome.methods.programmes.result import BAD_SAMPLE_LABEL, DEPTH_LABEL
from factorome.methods.svd.common import MEAN_LABEL, TREND_LABEL
from factorome.model.factorization import Factorization, rests_on_one_sample
from factorome.model.printout import factor_flags

SINGLE_SAMPLE, TWO_SAMPLES, NO_GENES = "single sample", "two samples", "no genes"
# With this many samples, two hold half of normal noise in under 0.2% of factors.
_FEWEST_TO_JUDGE_A_PAIR = 40
_MOST_SUSPECTS = 5
_ARTEFACTS = {
    BAD_SAMPLE_LABEL: "It marks a sample that is unlike the rest. Check that sample's quality.",
    SINGLE_SAMPLE: "One sample makes over half of it, so its genes and gene sets describe that "
    "sample and not the study. Check the sample's quality.",
    DEPTH_LABEL: "It follows how deeply the samples were measured, which is technical.",
    MEAN_LABEL: "It is the genes' average levels, which all samples share.",
    TREND_LABEL: "It sets high genes against low ones, as a difference in scale between samples "
    "does.",
}
FLAG_MEANINGS = {
    **_ARTEFACTS,
    TWO_SAMPLES: "Two samples make over half of it, and no annotation explains that. Check them "
    "before you build on it.",
    "unstable": "Refits on half of the samples often fail to find it. Do not build on it.",
    "cancelling": "It largely cancels another factor, so neither can be read alone.",
    "noise": "It does not rise above noise, so no genes or gene sets are reported for it.",
    NO_GENES: "No gene passes the test for belonging to it.",
}


class Standing(IntEnum):
    """The report's three groups of factors, in the order shown."""

    FINDING = 0
    UNCERTAIN = 1
    ARTEFACT = 2


@dataclass(frozen=True)
class Verdict:
    """A factor's ``flags``, the gravest first, and the few samples that it rests on.

    ``suspects`` gives each such sample's share of the factor.
    """

    flags: list[str]
    suspects: dict[str, float]

    @property
    def standing(self) -> Standing:
        if not self.flags:
            return Standing.FINDING
        return Standing.ARTEFACT if self.flags[0] in _ARTEFACTS else Standing.UNCERTAIN


def technical_label(fit: Factorization, factor: str) -> str:
    """The kind of artefact that the method itself labelled the factor as, or ``""``."""
    kind = str(fit.factors.at[factor, "label"]).partition(":")[0]
    return kind if kind in _ARTEFACTS and not fit.prior else ""


def verdicts(
    fit: Factorization, gene_counts: dict[str, int], explained: Container[str]
) -> dict[str, Verdict]:
    """By factor. ``gene_counts`` has the number of selected genes of those that were tested.

    The ``explained`` factors follow an annotation, so two samples may be a condition's replicates.
    """
    scores = fit.scores.to_numpy(float)
    # From the scores too, since fits saved by older versions lack the flag for most methods.
    lone = rests_on_one_sample(scores)
    result = {}
    for place, (name, stored) in enumerate(factor_flags(fit.factors).items()):
        factor = str(name)
        flags = [
            technical_label(fit, factor),
            SINGLE_SAMPLE * bool(lone[place]),
            *stored.split(", "),
        ]
        if factor not in explained and _rests_on_a_pair(fit, factor):
            flags.insert(0, TWO_SAMPLES)
        if gene_counts.get(factor) == 0:
            flags.append(NO_GENES)
        flags = sorted(filter(None, dict.fromkeys(flags)), key=lambda flag: flag not in _ARTEFACTS)
        if flags and flags[0] in _ARTEFACTS:  # which explains the others
            flags = flags[:1]
        result[factor] = Verdict(flags, _suspects(fit, factor, flags))
    return result


def _shares(fit: Factorization, factor: str) -> pd.Series:
    """Each sample's share of the factor's sum of squares about its typical score."""
    squares = (fit.scores[factor] - fit.scores[factor].median()) ** 2
    return squares / (squares.sum() or 1)


def _rests_on_a_pair(fit: Factorization, factor: str) -> bool:
    enough = len(fit.samples) >= _FEWEST_TO_JUDGE_A_PAIR
    return enough and bool(_shares(fit, factor).nlargest(2).sum() > 0.5)


def _suspects(fit: Factorization, factor: str, flags: list[str]) -> dict[str, float]:
    """The sample that the label names, the pair, or those half as far out as the furthest."""
    if not {SINGLE_SAMPLE, TWO_SAMPLES, BAD_SAMPLE_LABEL} & set(flags):
        return {}
    shares = _shares(fit, factor).rename(index=str)
    if BAD_SAMPLE_LABEL in flags:  # after a transfer, that sample is not among these
        named = str(fit.factors.at[factor, "label"]).partition(": ")[2]
        return {named: shares[named]} if named in shares.index else {}
    if TWO_SAMPLES in flags:
        return dict(shares.nlargest(2))
    return dict(shares[shares >= shares.max() / 4].nlargest(_MOST_SUSPECTS))
