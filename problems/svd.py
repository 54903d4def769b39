"""Real and simulated data for the SVD methods' benchmarks, calibration and tests."""

import subprocess
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
from scipy import sparse

SCMT_VIEWS = ("rna", "promoters", "cpg_islands", "enhancers")


def labelled(values, prefix="g", **columns) -> anndata.AnnData:
    """An AnnData with samples s0, s1, ... and genes g0, g1, ..."""
    samples = pd.DataFrame(columns, index=[f"s{i}" for i in range(values.shape[0])])
    genes = pd.DataFrame(index=[f"{prefix}{j}" for j in range(values.shape[1])])
    return anndata.AnnData(values, samples, genes)


def read_table(path: Path) -> pd.DataFrame:
    """A file with genes in rows, as samples x genes."""
    return pd.read_csv(path, index_col=0, keep_default_na=False, na_values=["NA"]).T


def counts_of(folder: Path) -> anndata.AnnData:
    """A folder's counts.csv.gz and samples.csv."""
    counts = read_table(folder / "counts.csv.gz").astype(float)
    return anndata.AnnData(
        counts, pd.read_csv(folder / "samples.csv", index_col=0).loc[counts.index]
    )


def scmt(folder: Path) -> dict[str, anndata.AnnData]:
    """The four views of the scM&T cells."""
    cells = pd.read_csv(folder / "scmt/cells.csv", index_col=0)
    tables = {name: read_table(folder / f"scmt/{name}.csv.gz") for name in SCMT_VIEWS}
    return {name: anndata.AnnData(table, cells.loc[table.index]) for name, table in tables.items()}


def hsmm(scratch: Path) -> pd.DataFrame:
    """The FPKM values of the R package HSMMSingleCell, as cells x genes."""
    export = (
        'data(HSMM_expr_matrix, package = "HSMMSingleCell"); x <- HSMM_expr_matrix;'
        'writeBin(as.vector(x), "values"); writeLines(rownames(x), "genes")'
    )
    subprocess.run(["Rscript", "-e", export], cwd=scratch, check=True)
    genes = (Path(scratch) / "genes").read_text().split()
    values = np.fromfile(Path(scratch) / "values").reshape(-1, len(genes))
    return pd.DataFrame(values, columns=genes, copy=False)


def paper_synthetic(shift: float, rng: np.random.Generator) -> pd.DataFrame:
    """Taguchi's test: the first 10 of 100 genes tell 10 + 10 samples apart."""
    high = rng.random((20, 100)) < 0.5
    high[:, :10] = (np.arange(20) >= 10)[:, None]
    return pd.DataFrame(rng.normal(shift * high, 0.5))


def noise(kind: str, samples: int, genes: int, rng: np.random.Generator) -> np.ndarray:
    """Independent genes: "gaussian", log-scale "arrays", "bulk" counts or sparse "cells"."""
    if kind == "gaussian":
        return rng.normal(size=(samples, genes))
    if kind == "arrays":
        return rng.normal(rng.normal(8, 2, genes), rng.lognormal(-1, 0.5, genes), (samples, genes))
    level, spread = {"bulk": (3.5, 2.0), "cells": (-1.0, 1.5)}[kind]
    means = rng.lognormal(level, spread, genes) * rng.lognormal(0, 0.7, (samples, 1))
    dispersions = rng.lognormal(-2, 0.8, genes)
    return rng.negative_binomial(1 / dispersions, 1 / (1 + dispersions * means)).astype(float)


def planted(genes: int, share: float, rng: np.random.Generator, samples: int = 100):
    """Gaussian data whose first genes lie 5 SD out, on average, on the vector of two groups."""
    values = rng.normal(size=(samples, genes))
    count = round(share * genes)
    values[:, :count] += 5 * np.resize([1, -1], (samples, 1)) / np.sqrt(samples)
    return labelled(values, group=np.resize(["a", "b"], samples)), count


def _observed_sites(cells: int, features: int, density: float, rng, values) -> sparse.csr_array:
    """Sparse float32 rows; ``values(cell, sites)`` gives the entries of one."""
    count = round(features * density)
    starts = np.linspace(0, features, count + 1).astype(int)
    indices = np.empty((cells, count), np.int32)
    data = np.empty((cells, count), np.float32)
    for cell in range(cells):
        indices[cell] = starts[:-1] + (rng.random(count) * np.diff(starts)).astype(int)
        data[cell] = values(cell, indices[cell])
    indptr = np.arange(cells + 1, dtype=np.int32) * count
    return sparse.csr_array((data.ravel(), indices.ravel(), indptr), shape=(cells, features))


def marked_view(kind: str, classes, features: int, density: float, rng, marked: float = 0.1):
    """A view in which each class of cells has its own share ``marked`` of the features."""
    owner = rng.integers(round(1 / marked), size=features)
    level = rng.lognormal(0, 0.5, features)

    def values(cell, sites):
        own = owner[sites] == classes[cell]
        if kind == "methylation":
            return rng.random(len(sites)) < np.where(own, 0.1, 0.85)
        return 1 + rng.poisson(level[sites] * np.where(own, 6, 0.5))

    return _observed_sites(len(classes), features, density, rng, values)


def three_views(rng: np.random.Generator, cells: int = 240, features: int = 20_000):
    """Eight cell types, of which each view tells apart only two halves of its own."""
    types = np.arange(cells) % 8
    halves = [(types >> bit) & 1 for bit in range(3)]
    rates = rng.lognormal(0.5, 1, 1000) * np.where(
        np.arange(1000) // 30 == halves[0][:, None], 5, 1
    )
    values = {
        "rna": rng.poisson(rates * rng.lognormal(0, 0.3, (cells, 1))).astype(float),
        "methylation": marked_view("methylation", halves[1], features, 0.03, rng),
        "atac": marked_view("accessibility", halves[2], features, 0.03, rng),
    }
    return {name: labelled(view, cell_type=types.astype(str)) for name, view in values.items()}


def neighbour_accuracy(scores, classes, neighbours: int = 10) -> float:
    """How often the vote of a sample's nearest neighbours gives its class."""
    scores, codes = np.asarray(scores), pd.factorize(np.asarray(classes))[0]
    distances = np.square(scores).sum(axis=1) - 2 * scores @ scores.T
    np.fill_diagonal(distances, np.inf)
    nearest = codes[np.argsort(distances, axis=1)[:, :neighbours]]
    return float(np.mean([np.bincount(votes).argmax() for votes in nearest] == codes))


def umi_counts(cells: int, genes: int, depth: int, rng, types: int = 12) -> sparse.csr_array:
    """Counts of cell types that each raise 20 markers, the first ``20 * types`` genes."""
    level = np.random.default_rng(0).lognormal(0, 1.3, genes)
    level[: 20 * types] = 2
    drawn = np.empty((cells, depth), np.int32)
    for kind in range(types):
        rates = level * np.where(np.arange(genes) // 20 == kind, genes / 100 + 5 * kind, 1)
        pool = rng.choice(genes, 1 << 18, p=rates / rates.sum())
        drawn[kind::types] = pool[rng.integers(len(pool), size=drawn[kind::types].shape)]
    drawn.sort(axis=1)
    indptr = np.arange(cells + 1, dtype=np.int32) * depth
    counts = sparse.csr_array(
        (np.ones(drawn.size, np.float32), drawn.ravel(), indptr), shape=(cells, genes)
    )
    counts.sum_duplicates()
    return counts
