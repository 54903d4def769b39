"""A factor in plain words: its genes and their direction, in whom it is high, and when."""

from typing import Any

import numpy as np

from factorome.model.columns import level_codes
from factorome.model.factorization import MODEL_SCORES
from factorome.model.roles import Role
from factorome.plotting.panels.genes import gene_labels, strongest
from factorome.reporting.findings import Findings

_GENES_NAMED = 4
_COVARIATES_NAMED = 2
# In SDs of the scores. A trait such as sex drifts a little, which a test may find, but has no peak.
_LEAST_SWING = 0.5


def describe(found: Findings, factor: str) -> str:
    """What the evidence supports and no more: a course or a group is named only if it was found."""
    claims = [*_groups(found, factor), _timing(found, factor), _reach(found, factor)]
    activity = _listed([claim for claim in claims if claim], ", and ")
    if not activity and len(found.associations):
        followed = found.followed(factor)["covariate"].tolist()
        activity = f"varies with {followed[0]}" if followed else "follows no sample annotation"
    return " ".join(filter(None, [_genes(found, factor), activity and f"It {activity}."]))


def _listed(items: list[str], last: str = " and ") -> str:
    return last.join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def _genes(found: Findings, factor: str) -> str:
    fit, selected = found.fit, found.selected.get(factor)
    listed = selected.rows if selected else np.zeros(0, int)
    among = listed if len(listed) else np.arange(len(fit.genes))
    rows = strongest(fit, factor, among, _GENES_NAMED)
    names = gene_labels(fit, rows, found.gene_symbols)
    rising = fit.loadings[factor].to_numpy()[rows] > 0
    sides = [
        (_listed(own), verb + "s" * (len(own) == 1))
        for verb, side in (("rise", rising), ("fall", ~rising))
        if (own := names[side].unique().tolist())
    ]
    if not sides:
        return ""
    (genes, verb), *others = sides
    if len(listed) > len(rows):
        rest = "".join(f", and by {other}, which {does}" for other, does in others)
        return f"Its {len(listed):,} genes are led by {genes}, which {verb} with it{rest}."
    rest = "".join(f", while {other} {does}" for other, does in others)
    return f"{genes} {verb} with it{rest}."


def _groups(found: Findings, factor: str) -> list[str]:
    tests = found.followed(factor)
    # Genes are centred within species, so the factor's pattern says more than its means there.
    centred = [
        name for role in (Role.SPECIES, Role.BASELINE) for name in found.fit.design.having(role)
    ]
    skipped = tests["design"] | tests["covariate"].isin(centred if found.pattern(factor) else [])
    tests = tests[~skipped].head(_COVARIATES_NAMED)
    return [
        f"{_difference(found, factor, test)} (R²\N{NO-BREAK SPACE}{test['r2']:.0%})"
        for test in tests.to_dict("records")
    ]


def _difference(found: Findings, factor: str, test: dict[Any, Any]) -> str:
    """A pair of groups or a slope takes its direction from the test, which may be adjusted."""
    name, contrast, samples = test["covariate"], test["contrast"], found.fit.samples
    upwards = test["direction"] == "up"
    if contrast == "slope":
        return f"{'rises' if upwards else 'falls'} with {name}"
    if name not in samples and ":" in name:
        return f"depends on {_listed(name.split(':'))} together"
    if list(samples.columns).count(name) != 1:
        return f"varies with {name}"
    levels, codes = level_codes(samples[name])
    # A tensor's subjects are tested by their weights, which means of the scores need not follow.
    by_weights = test["level"] in found.fit.modes and MODEL_SCORES in found.fit.support
    if 2 < len(levels) <= len(samples) / 2 and not by_weights:
        means = found.fit.scores[factor][codes >= 0].groupby(codes[codes >= 0]).mean()
        return f"is highest where {name} is {levels[means.idxmax()]}"
    for level in levels[1:]:
        if contrast == f"{level} - {levels[0]}":
            high, low = (level, levels[0]) if upwards else (levels[0], level)
            return f"is higher where {name} is {high} than {low}"
    return f"varies with {name}"


def _timing(found: Findings, factor: str) -> str:
    course = found.courses.get(factor)
    if course is None or course.time not in found.followed(factor)["covariate"].tolist():
        return ""
    if np.ptp(course.heights) < _LEAST_SWING:
        return ""
    upwards, level = course.turning_point()
    return f"{'peaks' if upwards else 'falls to its lowest'} at {course.time} {level}"


def _reach(found: Findings, factor: str) -> str:
    """Its pattern across species, or else the subject who holds nearly all of it."""
    fit, pattern = found.fit, found.pattern(factor)
    if pattern:
        return f"is {pattern}"
    subject = fit.design.first(Role.SUBJECT)
    if subject is None or fit.factors.loc[factor].get("n_subjects") != 1:
        return ""
    squares = np.square(fit.scores[factor] - fit.scores[factor].median())
    holder = squares.groupby(fit.samples[subject], observed=True).sum().idxmax()
    return f"is seen mainly in one {subject}, {holder}"
