"""Sparse CP: single fits against Barnacle and tensorly, the default call, a search and the loop."""

import math
import statistics
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks import cp_default, cp_problems, cp_solvers
from benchmarks.harness import Peer, Run, cell, measure, table, versions, write_section

BARNACLE = Peer("barnacle", ["barnacle==0.1.0"])
OUR_SEEDS = 7
FULL_SEARCH = {
    "ranks": list(range(5, 41, 5)),
    "sparsities": [0.5, 1, 1.5, 2, 3, 4, 6, 8],
    "splits": 10,
}
SMALL_SEARCH = {"ranks": [5, 10], "sparsities": [2, 4], "splits": 2}


@dataclass(frozen=True)
class Case:
    name: str
    data: str
    rank: int
    lambdas: tuple[float, ...]
    peer_seeds: int
    nonnegative: tuple[int, ...] = (1, 2)


PENALISED = [
    Case("Influenza", "influenza", 15, (2, 0, 0), peer_seeds=3),
    Case("Coral", "coral", 10, (2, 0, 0), peer_seeds=3),
    Case("Simulated", "simulated", 35, (2, 0, 0), peer_seeds=2),
]
EASY = [
    Case("Easy, many samples", "easy, many samples", 7, (2, 0, 0), peer_seeds=5),
    Case("Easy, many genes", "easy, many genes", 5, (2, 0, 0), peer_seeds=5),
]
FREE = Case("Coral, no penalty", "coral", 10, (0, 0, 0), peer_seeds=1)
STUDY = Case("Coral, non-negative genes", "coral", 10, (0.1, 0, 0.1), 1, nonnegative=(0,))


def compare(case: Case, path: Path) -> dict[str, Run]:
    problem = {"path": path, "rank": case.rank, "lambdas": case.lambdas}
    problem["nonnegative"] = case.nonnegative
    runs = {
        "factorome": measure(cp_solvers.ours, seeds=OUR_SEEDS, **problem),
        "factorome, default starts": measure(
            cp_solvers.ours, seeds=3, default_starts=True, **problem
        ),
        "Barnacle": measure(cp_solvers.barnacle, peer=BARNACLE, seeds=case.peer_seeds, **problem),
    }
    if not any(case.lambdas):
        runs["tensorly"] = measure(cp_solvers.tensorly, optional=True, seeds=1, **problem)
    return runs


def speed_up(runs: dict[str, Run], peer: str = "Barnacle") -> float:
    return runs[peer].seconds / runs["factorome"].seconds


def geometric_mean(ratios: list[float]) -> float:
    return math.exp(statistics.fmean(map(math.log, ratios)))  # NaN if the peer could not be run


def fit_rows(case: Case, shape: tuple[int, ...], runs: dict[str, Run]) -> list[dict]:
    size = " x ".join(f"{n:,}" for n in shape)
    title = f"{case.name}: {size}, rank {case.rank}, lambdas {', '.join(map(str, case.lambdas))}"
    reference = runs["Barnacle"].result.get("loss", math.nan)
    rows = []
    for solver, run in runs.items():
        loss, is_peer = run.result.get("loss", math.nan), not solver.startswith("factorome")
        excess = loss / reference - 1
        rows.append(
            {
                "Case": "" if rows else title,
                "Solver": f"{solver} ({run.problem})" if run.problem else solver,
                "Seconds": run.seconds,
                "Times factorome's": speed_up(runs, solver) if is_peer else "",
                "Peak MB": run.peak_mb,
                "Added MB": run.added_mb,
                "Loss": loss,
                "Against Barnacle's": f"{excess:+.2%}" if excess and not math.isnan(excess) else "",
            }
        )
    return rows


def search_table(path: Path) -> str:
    full = measure(cp_solvers.our_search, threads=2, path=path, n_jobs=2, **FULL_SEARCH)
    small = measure(cp_solvers.our_search, path=path, **SMALL_SEARCH)
    peer = measure(
        cp_solvers.barnacle_search,
        peer=BARNACLE,
        path=path,
        chosen_rank=small.result["rank"],
        **SMALL_SEARCH,
    )
    return table(
        {
            "Search": "Ranks {ranks}, sparsities {sparsities}, {splits} splits".format(**grid),
            "Solver": solver,
            "Threads": threads,
            "Seconds": run.seconds,
            "Times factorome's": run.seconds / small.seconds if run is peer else "",
            "Peak MB": run.peak_mb,
        }
        for grid, solver, threads, run in (
            (FULL_SEARCH, "factorome", 2, full),
            (SMALL_SEARCH, "factorome", 1, small),
            (SMALL_SEARCH, "Barnacle", 1, peer),
        )
    )


def blas_table(paths: dict[str, Path]) -> str:
    peak = measure(cp_solvers.blas_peak)
    best = peak.result["flops"] / peak.seconds
    rows = []
    for case in (case for case in PENALISED if case.data in paths):
        run = measure(cp_solvers.our_loop, path=paths[case.data], rank=case.rank)
        rate = run.result["flops"] / run.seconds
        rows.append(
            {
                "Case": case.name,
                "Loop, GFLOP/s": rate / 1e9,
                "BLAS peak, GFLOP/s": best / 1e9,
                "Share": f"{rate / best:.0%}",
            }
        )
    return table(rows)


def main() -> None:
    tensors = {
        "influenza": cp_problems.influenza(),
        "coral": cp_problems.coral(),
        "simulated": cp_problems.simulated(),
        "easy, many samples": cp_problems.simulated((7_000, 26, 9), rank=7),
        "easy, many genes": cp_problems.simulated((18_000, 14, 6), rank=5),
        "search": cp_problems.simulated((10_223, 28, 4), rank=10),
    }
    with tempfile.TemporaryDirectory() as folder:
        paths = {name: Path(folder, f"{name}.npy") for name, t in tensors.items() if t is not None}
        for name, path in paths.items():
            np.save(path, tensors[name])
        cases = [case for case in (*PENALISED, *EASY, FREE, STUDY) if case.data in paths]
        runs = {case: compare(case, paths[case.data]) for case in cases}
        search, blas = search_table(paths["search"]), blas_table(paths)

    ratios = [speed_up(runs[case]) for case in PENALISED if case in runs]
    with_easy = [*ratios, *(speed_up(runs[case]) for case in EASY)]
    peer = runs[cases[0]]["Barnacle"].result.get("versions", "Barnacle could not be run")
    write_section(
        "cp",
        "Sparse CP",
        f"One start against one start, on one thread. Over the first {len(ratios)} cases the "
        f"geometric mean is **{cell(geometric_mean(ratios))}x** Barnacle's speed, and with the two "
        f"easy cases {cell(geometric_mean(with_easy))}x.",
        table(row for c in cases for row in fit_rows(c, tensors[c.data].shape, runs[c])),
        "" if "coral" in paths else "The coral cases were left out: FACTOROME_TEST_DATA is unset.",
        FIT_METHOD.format(
            seeds=OUR_SEEDS,
            peer_seeds=", ".join(str(case.peer_seeds) for case in cases),
            peers=f"{peer}; {versions('tensorly')}",
        ),
        "### The default call",
        cp_default.METHOD,
        cp_default.default_table(),
        "### Searching for the rank and the sparsity",
        SEARCH_METHOD,
        search,
        "### Share of the BLAS peak",
        BLAS_METHOD,
        blas,
    )


FIT_METHOD = """\
- factorome's time is the whole call `sparse_cp(tensor, starts=1, resamples=0, preprocess=None)`.
  Times and losses are medians over {seeds} seeds (3 with default starts); Barnacle's over
  {peer_seeds} seeds, case by case. Added MB is the peak less the memory in use before the call.
- All solvers get the same tensor, and one formula of the suite's own gives every loss. Real data
  have standardised genes. Barnacle cannot leave samples out, so influenza's three absent samples
  are zero for both. The simulations have as much noise as signal. The easy ones have few
  components, so Barnacle converges soon, and checking and labelling weigh most in our time.
- Lambdas are for genes, subjects and time. Genes are signed and the other modes non-negative, but
  for the last case, which is the coral study's setting.
- The peers stop at a relative change in loss of 1e-5, ten times looser than Barnacle's default, or
  after 1,000 iterations. tensorly's solver is its HALS. Peers: {peers}."""

SEARCH_METHOD = """\
A simulated 10,223 x 28 x 4 tensor of rank 10. factorome's time is all of `tune_cp`. Barnacle has no
search of its own, so its time is one fit to each half of each split: at each rank with no penalty,
then at each sparsity at the chosen rank. Scoring its fits is not counted."""

BLAS_METHOD = """\
Iterations of the descent in single precision on one thread, against the rate of a large square
product. Only the two products with the data count as work; the coordinate updates count as time."""
