"""What preprocessing did, in words."""

from collections.abc import Mapping
from typing import Any

from factorome.model.value_scale import Scale

NORMALIZE_STEPS = {"log": "log1p", "pearson": "Pearson residuals", "vst": "variance stabilised"}
SCALE_STEPS = {
    "genes": "genes standardised",
    "samples": "samples standardised",
    "center": "genes centred",
}


def describe_steps(record: Mapping[str, Any]) -> list[str]:
    """Each step of the record, in order."""
    steps = _count_steps(record) if record["normalize"] else _log_steps(record)
    if record["within"]:
        steps.append(f"centred within each {record['within']['name']}")
    for term in record["remove"]:
        reading = f"{len(term['levels']):,} groups" if "levels" in term else "a slope"
        steps.append(f"{term['name']} regressed out, as {reading}")
    for term in record["keep"]:
        name = term["name"]
        steps.append(f"{name} kept" if term["protected"] else f"no effect of {name} found to keep")
    if record["top_genes"]:
        steps.append(f"the {record['top_genes']:,} most variable genes kept")
    return [*steps, SCALE_STEPS[record["scale"]]] if record["scale"] else steps


def _count_steps(record: Mapping[str, Any]) -> list[str]:
    steps = ["negative values taken as 0"] if record["floored"] else []
    if record["unit"] != 1:
        steps.append(f"{record['unit']:.3g} taken as one count")
    if record["own_size_factors"]:
        steps.append("the data's own size factors")
    else:
        sizes = "median of ratios" if record["median_of_ratios"] else "library size"
        steps.append(f"size factors by {sizes}" + " of steady genes" * record["steady_genes"])
    return [*steps, NORMALIZE_STEPS[record["normalize"]]]


def _log_steps(record: Mapping[str, Any]) -> list[str]:
    kind = "proportions" if record["values"] == Scale.PROPORTION else "normalised"
    steps = [record["source"] or f"values taken as {kind}"]
    if record["shifts"]:
        steps.append("shifts of whole samples removed")
    if record["undetected"]:
        steps.append("0 taken as not detected, and filled in")
    return steps
