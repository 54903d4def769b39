"""`programmes` where the truth is known: planted programmes, and noise."""

import warnings

import numpy as np

import factorome as fo
from benchmarks.harness import real_data
from problems import programmes as problems

SEEDS = 10
NOISE_RUNS = 20
NOISE_SHAPES = ((12, 5000), (40, 2000), (150, 1000))
_MODES = ["colony", "time"]


def planted_rows():
    """Sparse CP is slow, and is fitted to the first simulation of each setting."""
    for setting, options in problems.PLANTED.items():
        sets = [fo.datasets.simulate(rng=seed, **options) for seed in range(SEEDS)]
        f1, spare, false, claimed, selected = np.array([_scores(data) for data in sets]).T
        yield {
            "Setting": setting,
            "Mean F1": f1.mean(),
            "Least F1": f1.min(),
            "Most spare lists": int(max(spare.max(), 0)),
            "False share": f"{false.sum() / selected.sum():.1%}",
            "Claimed": f"{claimed.sum() / selected.sum():.1%}",
            "First: F1": f1[0],
            "First: sparse CP": _f1_of_cp(sets[0]),
        }


def _f1_of_cp(data):
    try:
        with warnings.catch_warnings(action="ignore"):
            lists = problems.gene_lists(fo.sparse_cp(data, _MODES))
    except fo.InputError:
        return "needs a grid"
    return problems.mean_best_f1(problems.planted_lists(data), list(lists.values()))


def _scores(data):
    fit = fo.programmes(data, _MODES, splits=0)
    truth, lists = problems.planted_lists(data), list(problems.gene_lists(fit).values())
    members = fo.select_genes(fit).query("selected")
    return (
        problems.mean_best_f1(truth, lists),
        len(lists) - len(truth),
        problems.false_members(truth, lists),
        members["local_fdr"].sum(),
        len(members),
    )


def noise_rows():
    generators = [np.random.default_rng(seed) for seed in range(NOISE_RUNS)]
    for kind, make in problems.NOISE.items():
        yield _noise_row(kind, (make(rng, shape) for shape in NOISE_SHAPES for rng in generators))
    studies = [fo.datasets.influenza()]
    if folder := real_data():
        studies += [
            problems.read_study(folder / name) for name in ("staph", "fission", "cerebellum")
        ]
    copies = (problems.shuffled(data, rng) for data in studies for rng in generators[:10])
    yield _noise_row("real data, each gene shuffled", copies)


def _noise_row(kind, tables):
    with warnings.catch_warnings(action="ignore", category=fo.FactoromeWarning):
        listed = [fo.programmes(data, splits=0).factors["n_genes"].any() for data in tables]
    return {"Noise": kind, "Runs": len(listed), "Runs with a gene list": int(sum(listed))}
