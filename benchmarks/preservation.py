"""``preservation`` of WGCNA's own modules, beside WGCNA's ``modulePreservation``."""

import tempfile
from pathlib import Path

import pandas as pd

import factorome as fo
from benchmarks.harness import ROOT, measure, measure_command, table, write_section

PERMUTATIONS = 20


def write_halves(folder: Path) -> None:
    flu = fo.datasets.influenza()
    first = (flu.obs["subject"].cat.codes % 2 == 0).to_numpy()
    flu[first].to_df().to_csv(folder / "first.csv")
    flu[~first].to_df().to_csv(folder / "second.csv")


def ours(clock, folder, permutations):
    modules = pd.read_csv(Path(folder, "modules.csv"), index_col=0)["module"]
    lists = {name: list(part.index) for name, part in modules.groupby(modules) if name != "grey"}
    second = pd.read_csv(Path(folder, "second.csv"), index_col=0)
    for _ in range(3):
        with clock:
            found = fo.preservation(lists, second, permutations=permutations, n_jobs=1)
    theirs = pd.read_csv(Path(folder, "zsummary.csv"), index_col=0).iloc[:, 0]
    agreement = found.set_index("factor")["z"].corr(theirs, method="spearman")
    return {"agreement": agreement, "modules": len(lists)}


def main():
    with tempfile.TemporaryDirectory() as folder:
        write_halves(Path(folder))
        script = ROOT / "benchmarks/_preservation_peer.R"
        peer = measure_command(["Rscript", script, folder, PERMUTATIONS])
        runs = {count: measure(ours, folder=folder, permutations=count) for count in (20, 1000)}
    rows = [{"Tool": "WGCNA", "Permutations": PERMUTATIONS, "Seconds": peer.seconds}]
    rows += [
        {
            "Tool": "factorome",
            "Permutations": count,
            "Seconds": run.seconds,
            "WGCNA's time over it": peer.seconds / run.seconds,
            "Spearman with Zsummary": run.result["agreement"],
        }
        for count, run in runs.items()
    ]
    write_section(
        "preservation",
        "Preservation",
        f"The {runs[PERMUTATIONS].result['modules']} modules of a signed WGCNA network of "
        "alternate influenza subjects (4,147 genes), tested in the others, on one thread. "
        "`modulePreservation` also computes statistics of connectivity, which need the first data.",
        table(rows),
    )
