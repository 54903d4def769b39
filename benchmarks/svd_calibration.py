"""The accuracy figures of docs/feature-extraction.md: ``python -m benchmarks.svd_calibration``."""

import logging

import numpy as np
import pandas as pd

from benchmarks import harness
from problems.large_programmes import METHODS, rising_f1
from problems.svd_accuracy import paper_accuracy, planted_recovery, quiet_runs, view_accuracies

if __name__ == "__main__":
    logging.getLogger("factorome").setLevel(logging.ERROR)
    print({shift: paper_accuracy(shift, 1000) for shift in (2, 1)})
    print(pd.DataFrame(view_accuracies(np.random.default_rng(seed)) for seed in range(5)).mean())
    print(
        harness.table(
            {"planted": share} | planted_recovery(5000, share, 20)
            for share in (0.02, 0.1, 0.2, 0.4)
        )
    )
    print(
        harness.table(
            {"method": method, "counts": counts}
            | {f"{share:.0%}": rising_f1(method, share, counts, 5) for share in (0.02, 0.1, 0.4)}
            for method in METHODS
            for counts in (False, True)
        )
    )
    print(
        harness.table(
            {"noise": kind, "samples": samples, "genes": genes}
            | quiet_runs(kind, samples, genes, 40)
            for kind in ("gaussian", "arrays", "bulk", "cells")
            for samples, genes in ((20, 200), (6, 2000), (100, 2000), (20, 20_000))
        )
    )
