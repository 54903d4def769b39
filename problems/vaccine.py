"""The two influenza vaccine cohorts of the R package qusage, at days 0 and 7."""

import subprocess
from pathlib import Path

import anndata
import pandas as pd

PLASMA_CELL_GENES = {"TNFRSF17", "MZB1", "IGJ", "JCHAIN", "TXNDC5", "CD38"}
_EXPORT = """
data(fluVaccine, package = "qusage")
for (i in 1:2) {
    write.csv(t(fluVaccine$esets[[i]]), sprintf("values%d.csv", i))
    write.csv(fluVaccine$phenoData[[i]], sprintf("samples%d.csv", i), row.names = FALSE)
}
"""


def cohorts(scratch: Path) -> list[anndata.AnnData]:
    """Each with the columns ``subjectId``, ``responder`` and ``bloodDrawDay``."""
    subprocess.run(["Rscript", "-e", _EXPORT], cwd=scratch, check=True)
    found = []
    for i in (1, 2):
        values = pd.read_csv(scratch / f"values{i}.csv", index_col=0)
        samples = pd.read_csv(scratch / f"samples{i}.csv").set_axis(values.index)
        found.append(anndata.AnnData(values, samples))
    return found
