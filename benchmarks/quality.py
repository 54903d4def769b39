"""How good the gene lists of `programmes` are, beside those of its peers."""

import math
from functools import partial

import pandas as pd

from benchmarks import quality_methods as methods
from benchmarks.harness import measure, real_data, table, write_section
from benchmarks.quality_scaling import scaling_rows
from benchmarks.quality_truth import NOISE_SHAPES, SEEDS, noise_rows, planted_rows
from problems import programmes as problems

_OURS = "`programmes`"
_METHODS = {
    _OURS: lambda name: measure(methods.ours, method="programmes", name=name),
    "WGCNA": methods.wgcna,
    "Robust ICA": lambda name: measure(methods.robust_ica, optional=True, name=name),
    "mofapy2": lambda name: measure(methods.mofa, optional=True, name=name),
    "`pca`": lambda name: measure(methods.ours, method="pca", name=name),
    "`sparse_cp`": lambda name: measure(methods.ours, method="sparse_cp", name=name),
}
_COMPENDIA = {"ecoli": "*E. coli*", "staph": "*S. aureus*"}
_versions = set()


def _choices(run):
    _versions.update(filter(None, [run.result.get("version")]))
    return [[set(genes) for genes in lists] for lists in run.result.get("choices", [])]


def _cost(runs, ours):
    seconds = sum(run.seconds for run in runs)
    return {
        "Seconds": seconds,
        "Times ours": seconds / sum(run.seconds for run in ours),
        "Peak MB": max(run.peak_mb for run in runs),
    }


def regulon_rows(name):
    folder = real_data() / name
    score = partial(
        problems.regulon_score, problems.regulons(folder, methods.load(name)[0].var_names)
    )
    runs = {title: run(name) for title, run in _METHODS.items() if title != "`sparse_cp`"}
    for title, run in runs.items():
        best, matched = max(map(score, _choices(run)), default=(math.nan, run.problem))
        cost = _cost([run], [runs[_OURS]])
        yield {"Data": _COMPENDIA[name], "Method": title, "Score": best, "Matched": matched, **cost}
    published = pd.read_csv(folder / "imodulons.csv").groupby("imodulon")["gene"].agg(set)
    best, matched = score(published)
    yield {
        "Data": _COMPENDIA[name],
        "Method": "Published iModulons",
        "Score": best,
        "Matched": matched,
    }


def halves_rows():
    chosen = {title: run for title, run in _METHODS.items() if title != "mofapy2"}
    runs = {title: [run(f"half {i}") for i in (1, 2)] for title, run in chosen.items()}
    for title, pair in runs.items():
        choices = zip(*map(_choices, pair), strict=False)
        matched, f1, lists = max(map(_agreement, choices), default=(pair[0].problem, math.nan, ""))
        row = {"Method": title, "Matched": matched, "Mean best F1": f1, "Lists": lists}
        yield row | _cost(pair, runs[_OURS])


def _agreement(halves):
    first, second = map(problems.long_lists, halves)
    f1 = (problems.mean_best_f1(first, second) + problems.mean_best_f1(second, first)) / 2
    return problems.matched_pairs(first, second), f1, f"{len(first)} and {len(second)}"


def main():
    regulons = [row for name in _COMPENDIA for row in regulon_rows(name)] if real_data() else []
    halves = table(halves_rows())
    shapes = ", ".join(f"{samples} x {genes:,}" for samples, genes in NOISE_SHAPES)
    write_section(
        "quality",
        "Programmes",
        "A list is the selected genes of one factor. The F1 of two lists is twice their overlap "
        "over the sum of their sizes. *Matched* counts the pairs with an F1 of 0.5 or more in the "
        "best one-to-one pairing. Times are for one thread; ours are at the defaults, and include "
        "the refits for stability and `select_genes`. The rules of `programmes` were chosen with "
        "these data in view.",
        "WGCNA chooses its power, then runs `blockwiseModules` (signed hybrid, "
        "`minModuleSize = 5`, `deepSplit = 3`, `mergeCutHeight = 0.15`). Robust ICA keeps the "
        f"components that recur in half of {methods.RESTARTS} restarts of FastICA, each with half "
        "as many components as samples. mofapy2 has a third as many factors as samples, and at "
        f"most {methods.MOST_MOFA_FACTORS}. These two are given the threshold on their loadings "
        f"that scores best. Peers: {', '.join(sorted(_versions))}.",
        "### Regulons",
        "The truth is each regulator with 5 to 200 measured genes. Lists are cut to those genes "
        "and need 5. The score is the harmonic mean of the regulons' mean best F1 and the lists' "
        "(Saelens et al. 2018).",
        table(regulons) if regulons else "Not measured: `FACTOROME_TEST_DATA` is unset.",
        "### Halves of a cohort",
        "The influenza subjects are sorted by symptoms and dealt into two halves, which are fitted "
        "apart. Lists need 5 genes. mofapy2 is left out, for its time.",
        halves,
        "### Planted programmes",
        f"{SEEDS} runs of `datasets.simulate` for each setting. F1 is the mean over the planted "
        "programmes of their best list. A false gene is one outside the planted programme that its "
        "list is closest to; the claim is the mean `local_fdr` of the selected genes.",
        table(planted_rows()),
        "### Noise",
        f"Simulated noise has these samples x genes: {shapes}.",
        table(noise_rows()),
        "### Size",
        table(scaling_rows()),
    )
