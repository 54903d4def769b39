"""PLIER against the R package (where R_LIBS finds it), with large priors and on large data.

The accuracy figures of docs/plier.md are printed at the end.
"""

import statistics
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import factorome as fo
from benchmarks.harness import Run, measure, measure_command, real_data, table, write_section
from problems import plier as problems

PEER = Path(__file__).with_name("_plier_peer.R")
LARGE = {"n_samples": 20_000, "n_genes": 15_000, "rank": 200}


def load(case):
    if case == "blood":
        return problems.blood(real_data())
    return fo.datasets.influenza().to_df(), fo.datasets.gene_sets("blood")


def warm_up():
    fo.plier(*problems.planted(30, 500, [50])[:2], rank=3)


def default_call(clock, case):
    data, sets = load(case)
    warm_up()
    for _ in range(5):
        with clock:
            fit = fo.plier(data, sets, n_jobs=1)
    return {"rank": fit.rank, "named": problems.named_factors(fit)}


def peer_call(case, folder: Path) -> Run:
    data, sets = load(case)
    data.T.to_csv(folder / "values.csv")
    pairs = pd.Series(sets).explode()
    pd.crosstab(pairs.to_numpy(), pairs.index).to_csv(folder / "prior.csv")
    command = ["Rscript", PEER, folder / "values.csv", folder / "prior.csv"]
    return measure_command(command, optional=True)


def comparison(case):
    ours = measure(default_call, case=case)
    with tempfile.TemporaryDirectory() as folder:
        theirs = peer_call(case, Path(folder))
    samples, genes = load(case)[0].shape

    def both(key):
        return f"{ours.result[key]} / {theirs.result.get(key, '-')}"

    return {
        "Data": f"{case}, {genes:,} genes x {samples}",
        "factorome (s)": ours.seconds,
        "PLIER (s)": theirs.seconds,
        "Ratio": theirs.seconds / ours.seconds,
        "Rank, ours / PLIER": both("rank"),
        "Named factors": both("named"),
        "Peak MB": f"{ours.peak_mb:.0f} / {'-' if theirs.problem else round(theirs.peak_mb)}",
        "PLIER version": theirs.result.get("version", "not installed"),
    }


def with_random_sets(data, sets, count, seed):
    sizes = [len(data.columns.intersection(genes)) for genes in sets.values()]
    return sets | problems.random_sets(data.columns, count, sizes, seed)


def large_prior(clock, case, count):
    data, sets = load(case)
    sets = with_random_sets(data, sets, count, 0)
    warm_up()
    with clock:
        fo.plier(data, sets, n_jobs=1)


def large_data(clock, n_samples, n_genes, rank):
    data, sets, _ = problems.planted(n_samples, n_genes, [n_genes // rank] * rank, decoys=400)
    warm_up()
    with clock:
        fit = fo.plier(data, sets, rank=rank, n_jobs=2)
    return {
        "input_mb": data.to_numpy().nbytes / 1e6,
        "iterations": fit.info["iterations"],
        "found": sum(label.startswith("P") for label in set(fit.factors["label"])),
    }


def loop_rate(clock, n_samples, n_genes, rank, iterations):
    """The rate of the loop's products with the data and with Z, and of a large square product."""
    from factorome.methods.plier.prior import match_prior
    from factorome.numerics.matrix.blocks import BlockMatrix
    from factorome.numerics.plier.data import ByGene, load_data
    from factorome.numerics.plier.solver import solve_plier

    warm_up()
    rng = np.random.default_rng(0)
    data, sets, _ = problems.planted(n_samples, n_genes, [n_genes // rank] * rank, decoys=400)
    genes = pd.DataFrame(index=data.columns)
    prior = match_prior(sets, genes, gene_symbols=None, min_size=10, hold_out=0.2, rng=rng)
    scores = load_data(BlockMatrix.of(data.to_numpy()), prior.columns, 1)
    vectors, values = scores.spectrum(rank, rng)
    scores.start(vectors)
    with clock:
        solution = solve_plier(
            scores, prior.training_matrix(), l1=values[-1] / 2, l2=values[-1], max_iter=iterations
        )
    length = 2 * n_genes + 7 * rank if isinstance(scores, ByGene) else 4 * n_samples + rank
    square = rng.standard_normal((3000, 3000), dtype=np.float32)
    laps = []
    for _ in range(5):
        start = time.perf_counter()
        square @ square
        laps.append(time.perf_counter() - start)
    flops = solution.iterations * len(prior.columns) * rank * length
    return {"flops": flops, "peak": 2 * len(square) ** 3 / min(laps)}


def loop_row(n_samples, n_genes, rank, iterations):
    run = measure(loop_rate, n_samples=n_samples, n_genes=n_genes, rank=rank, iterations=iterations)
    rate = run.result["flops"] / run.seconds
    return {
        "Genes x samples, rank": f"{n_genes:,} x {n_samples:,}, {rank}",
        "Loop (GFLOP/s)": rate / 1e9,
        "BLAS peak (GFLOP/s)": run.result["peak"] / 1e9,
        "Share": f"{rate / run.result['peak']:.0%}",
    }


def print_accuracy(folder: Path, seeds=range(10)):
    data, sets = problems.blood(folder)
    theirs = problems.read_frame(folder / "blood/plier/loadings.csv.gz")
    rows = []
    for seed in seeds:
        fit = fo.plier(data, sets, rng=seed)
        padded = fo.plier(data, with_random_sets(data, sets, 10_000, seed), rng=seed)
        links = padded.tables["pathways"].query("padj < 0.05")["gene_set"]
        nulls = [fo.plier(data, problems.shuffled(sets, 4 * seed + i), rng=seed) for i in range(4)]
        rows.append(
            {
                "rank": fit.rank,
                "median match": np.median(problems.matched_correlations(fit.loadings, theirs)),
                "cell score": problems.cell_fraction_score(fit.scores, folder),
                "cell score, markers": problems.cell_fraction_score(
                    fo.project(fit, data, markers=20), folder
                ),
                "named factors": problems.named_factors(fit),
                "cell score, padded": problems.cell_fraction_score(padded.scores, folder),
                "random links, padded": links.str.startswith("random").mean(),
                "shuffled, labelled": statistics.mean(any(n.factors["label"]) for n in nulls),
            }
        )
    print(pd.DataFrame(rows).agg(["mean", "min", "max"]).T.round(3).to_string())


def main():
    cases = ["blood", "influenza"] if real_data() else ["influenza"]
    peers = table(map(comparison, cases))
    priors = {n: measure(large_prior, case=cases[0], count=n) for n in (0, 2500, 10_000, 40_000)}
    large = measure(large_data, threads=2, **LARGE)
    shapes = [(36, 6000, 30, 350), (250, 3000, 100, 350), (5000, 6000, 200, 60)]
    write_section(
        "plier",
        "PLIER",
        "One whole default call on one thread each, from a matrix and a prior in memory to the "
        "validated result; ours is the median of five calls after compilation. The blood data have "
        "a prior of 606 sets and influenza has the 346 blood modules. Named factors have a set "
        "with AUC above 0.7 at an FDR under 0.05. The R package is used where R_LIBS finds it.",
        peers,
        f"The {cases[0]} case with random sets added to the prior:",
        table(
            {"Random sets": f"{count:,}", "Seconds": run.seconds, "Added MB": run.added_mb}
            for count, run in priors.items()
        ),
        f"{LARGE['n_genes']:,} genes, all in the prior, x {LARGE['n_samples']:,} samples, with "
        f"{LARGE['rank']} planted programmes, at that rank on two threads: {large.seconds:.0f} s "
        f"for {large.result['iterations']} iterations, with {large.result['found']} programmes "
        f"labelled. The single-precision input is {large.result['input_mb']:,.0f} MB; the fit adds "
        f"{large.added_mb:,.0f} MB, and the whole process peaks at {large.peak_mb:,.0f} MB.",
        "The solver's loop on one thread against the best of five 3,000 x 3,000 single-precision "
        "products. The time is the whole loop's; only its products with the data and with the "
        "loadings count as work.",
        table(loop_row(*shape) for shape in shapes),
    )
    if real_data():
        print_accuracy(real_data())
