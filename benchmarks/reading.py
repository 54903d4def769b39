"""Reading a large table against pandas, and pseudobulk against scanpy."""

import tempfile
from pathlib import Path

from benchmarks import harness

GENES, SAMPLES = 60_000, 1_000
CELLS, CELL_GENES, GENES_PER_CELL, DONORS, TYPES = 500_000, 20_000, 500, 50, 12
NEW_SCANPY = harness.Peer("scanpy", ["scanpy==1.12.5"], python="3.12")


# How a value is written, and the separator and decimal mark that pandas must be told.
TABLES = {
    "counts": ("{:.0f}", ",", "."),
    "log values": ("{:.4f}", ",", "."),
    "log values, 2% NA": ("{:.4f}", ",", "."),
    "log values, decimal commas": ("{:.4f}", ";", ","),
    "log values to 17 digits": ("{:.17g}", ",", "."),
}


def write_table(path, genes, kind):
    """Negative binomial counts, or their logs. Rows repeat, to write it fast."""
    import numpy as np

    rng, (form, separator, decimal) = np.random.default_rng(0), TABLES[kind]
    means = rng.lognormal(3, 2, size=(1_000, 1))
    values = rng.negative_binomial(5, 5 / (5 + means), size=(len(means), SAMPLES))
    if kind != "counts":
        values = np.log2(values + rng.uniform(1, 2, values.shape))
    if "NA" in kind:
        values[rng.random(values.shape) < 0.02] = np.nan
    rows = [separator.join(map(form.format, row)) for row in values.tolist()]
    rows = [row.replace("nan", "NA").replace(".", decimal) for row in rows]
    with path.open("w") as file:
        file.write(separator.join(["gene", *(f"sample{j}" for j in range(SAMPLES))]) + "\n")
        file.writelines(f"ENSG{i:011}{separator}{rows[i % len(rows)]}\n" for i in range(genes))


def read_ours(clock, path, small):
    import numpy as np

    import factorome as fo

    fo.read(small)
    with clock:
        data = fo.read(path)
    return {"total": float(np.nansum(data.X))}


def read_pandas(clock, path, small, kind):
    import numpy as np
    import pandas as pd

    _, separator, decimal = TABLES[kind]
    pd.read_csv(small, index_col=0, sep=separator, decimal=decimal)
    with clock:
        table = pd.read_csv(path, index_col=0, sep=separator, decimal=decimal)
    return {"total": float(np.nansum(table.to_numpy()))}


def simulate_cells():
    """Sparse float32 counts, with cells stored donor by donor and their types mixed."""
    import numpy as np
    import pandas as pd
    from anndata import AnnData
    from scipy import sparse

    rng = np.random.default_rng(0)
    distinct, step = 5_000, CELL_GENES // GENES_PER_CELL
    genes = rng.integers(step, size=(distinct, GENES_PER_CELL)) + np.arange(0, CELL_GENES, step)
    counts = rng.geometric(0.5, genes.size).astype(np.float32)
    indices = np.tile(genes.ravel().astype(np.int32), CELLS // distinct)
    indptr = np.arange(CELLS + 1, dtype=np.int32) * GENES_PER_CELL
    values = sparse.csr_matrix(
        (np.tile(counts, CELLS // distinct), indices, indptr), shape=(CELLS, CELL_GENES)
    )
    labels = {
        "donor": np.sort(rng.integers(DONORS, size=CELLS)),
        "cell_type": rng.integers(TYPES, size=CELLS),
    }
    cells = pd.DataFrame(labels).astype(str).astype("category").rename(index=str)
    return AnnData(values, obs=cells)


def _timed_thrice(clock, work):
    cells = simulate_cells()
    work(cells[:2_000].copy())
    for _ in range(3):
        with clock:
            values = work(cells)
    return {"total": float(values.sum(dtype=float))}


def pseudobulk_ours(clock):
    import factorome as fo

    return _timed_thrice(clock, lambda cells: fo.pseudobulk(cells, ["donor", "cell_type"]).X)


def pseudobulk_scanpy(clock):
    import scanpy as sc

    def work(cells):
        return sc.get.aggregate(cells, ["donor", "cell_type"], "sum").layers["sum"]

    return _timed_thrice(clock, work) | {"version": harness.versions("scanpy")}


def one_pass(clock):
    return _timed_thrice(clock, lambda cells: cells.X.sum(axis=0))


def compare(job, ours, name, peer):
    same = abs(peer.result.get("total", 0) / ours.result["total"] - 1) < 1e-9
    return {
        "Job": job,
        "factorome (s)": ours.seconds,
        "Added memory (MB)": ours.added_mb,
        "Against": name,
        "Its time (s)": peer.seconds,
        "Its added memory (MB)": peer.added_mb,
        "Its time / ours": peer.seconds / ours.seconds,
        "Same total": peer.problem or ("yes" if same else "no"),
    }


def main():
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        files = {"path": Path(folder) / "table.csv", "small": Path(folder) / "small.csv"}
        for kind in TABLES:
            write_table(files["small"], GENES // 8, kind)
            write_table(files["path"], GENES, kind)
            ours = harness.measure(read_ours, **files)
            peer = harness.measure(read_pandas, kind=kind, **files)
            rows.append(compare(f"`read`, {kind}", ours, "`pandas.read_csv`", peer))
    bulk = harness.measure(pseudobulk_ours)
    for peer in (None, NEW_SCANPY):
        run = harness.measure(pseudobulk_scanpy, peer=peer, optional=True)
        name = f"`get.aggregate` of {run.result.get('version', 'scanpy')}"
        rows.append(compare("`pseudobulk`", bulk, name, run))
    rows.append(compare("`pseudobulk`", bulk, "`X.sum(axis=0)`", harness.measure(one_pass)))
    harness.write_section(
        "reading",
        "Reading and pseudobulk",
        f"One thread. The table is a CSV file of {GENES:,} genes x {SAMPLES:,} samples, in the "
        "page cache. Each tool has first read an eighth of it, so its code is loaded. pandas "
        "is told the separator and the decimal mark, and `read` finds them. "
        f"The {CELLS:,} cells have {GENES_PER_CELL} of {CELL_GENES:,} genes each, in "
        f"a float32 CSR matrix, and fall into {DONORS} donors x {TYPES} cell types; those times "
        "are medians of three. `X.sum(axis=0)` stands for one pass over the data.",
        harness.table(rows),
        f"Versions: {harness.versions('pandas', 'pyarrow', 'clevercsv')}.",
    )
