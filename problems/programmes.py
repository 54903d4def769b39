"""Data with known programmes, and the scores that gene lists earn on them."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import io, optimize, sparse

import factorome as fo

Lists = Sequence[set[str]]

SHORTEST_LIST = 5
LARGEST_REGULON = 200
MATCH = 0.5

BLOOD_MARKERS = {
    "interferon": {"RSAD2", "IFI44L", "IFIT1"},
    "NK cells": {"KLRD1", "PRF1", "GZMB"},
    "platelets": {"GNG11", "PF4", "MYL9"},
    "red cells": {"CA1", "SNCA", "FECH"},
    "neutrophils": {"IL1R2", "CREB5", "ALPL"},
    "eosinophils": {"ALOX15", "ADORA3", "SMPD3"},
    "cell cycle": {"RRM2", "CDC20", "TYMS"},
    "sex": {"RPS4Y1", "DDX3Y"},
}
SORTED_BLOOD_MARKERS = {
    "interferon": {f"ENSG00000{n}" for n in ("137959", "134321", "185745", "157601")},
    "sex": {f"ENSG00000{n}" for n in ("229807", "129824", "067048", "012817")},
}
CEREBELLUM_MARKERS = {
    "sex": {"Xist", "Ddx3y", "Eif2s3y", "Kdm5d"},
    "day 8": {"Fkbp5", "Plin4", "Plp1", "Ugt8a"},
}

# Options of `datasets.simulate`.
PLANTED = {
    "defaults": {},
    "one species": {"n_species": 1, "n_shared": 4, "n_specific": 0},
    "no time courses": {"overlap": 0, "time_courses": False},
    "8 genes": {"programme_size": 0.004},
    "a third of the genes": {"programme_size": 1 / 3, "n_shared": 2, "n_specific": 0},
    "irregular times": {
        "n_species": 1,
        "n_times": 24,
        "n_shared": 4,
        "n_specific": 0,
        "absent": 0.8,
    },
}


def read_study(folder: Path) -> AnnData:
    """One of the real data sets, with its sample table."""
    if (folder / "matrix.mtx.gz").exists():
        counts = sparse.csr_matrix(io.mmread(folder / "matrix.mtx.gz").T, dtype=np.float32)
        genes = pd.DataFrame(index=(folder / "genes.txt").read_text().split())
        return AnnData(counts, obs=pd.read_csv(folder / "cells.csv", index_col=0), var=genes)
    table = pd.read_csv(next(folder.glob("*.csv.gz")), index_col=0).T
    samples = pd.read_csv(folder / "samples.csv", index_col=0).loc[table.index]
    genes = pd.DataFrame(index=table.columns)
    return AnnData(np.ascontiguousarray(table, float), obs=samples, var=genes)


def regulons(folder: Path, genes: Iterable[str]) -> list[set[str]]:
    """The measured genes of every regulator that has 5 to 200."""
    table = pd.read_csv(folder / "regulons.csv")
    found = table[table["gene"].isin(genes)].groupby("regulator")["gene"].agg(set)
    return [genes for genes in found if SHORTEST_LIST <= len(genes) <= LARGEST_REGULON]


def influenza_halves() -> list[AnnData]:
    """The subjects, sorted by symptoms and dealt out alternately."""
    data = fo.datasets.influenza()
    subjects = data.obs.drop_duplicates("subject").sort_values(["symptoms", "subject"])["subject"]
    return [data[data.obs["subject"].isin(subjects.iloc[i::2])].copy() for i in (0, 1)]


def planted_lists(data: AnnData) -> list[set[str]]:
    """The members of each simulated programme."""
    truth = data.varm["true_loadings"]
    return [set(truth.index[column != 0]) for _, column in truth.items()]


def gene_lists(fit: fo.Factorization) -> dict[str, set[str]]:
    """The selected genes of each factor that has any."""
    table = fo.select_genes(fit)
    return {name: set(genes) for name, genes in table[table["selected"]].groupby("factor")["gene"]}


def f1_table(first: Lists, second: Lists) -> np.ndarray:
    """Twice each pair's overlap, over the sum of its sizes."""
    cells = [2 * len(a & b) / (len(a) + len(b)) for a in first for b in second]
    return np.reshape(cells, (len(first), len(second)))


def mean_best_f1(truth: Lists, lists: Lists) -> float:
    """The mean, over the first lists, of the best F1 among the second."""
    return float(f1_table(truth, lists).max(axis=1, initial=0).mean()) if truth else 0.0


def false_members(truth: Lists, lists: Lists) -> int:
    """The listed genes that lie outside the true programme to which their list is closest."""
    return sum(min(len(genes - programme) for programme in truth) for genes in lists)


def matched_pairs(first: Lists, second: Lists) -> int:
    """The pairs with an F1 of 0.5 or more in the best one-to-one pairing."""
    table = f1_table(first, second)
    return int((table[optimize.linear_sum_assignment(table, maximize=True)] >= MATCH).sum())


def long_lists(lists: Iterable[set[str]]) -> list[set[str]]:
    return [genes for genes in lists if len(genes) >= SHORTEST_LIST]


def regulon_score(truth: Lists, lists: Iterable[set[str]]) -> tuple[float, int]:
    """The harmonic mean of recovery and relevance (Saelens et al. 2018), and the matched pairs."""
    regulated = set().union(*truth)
    cut = long_lists(genes & regulated for genes in lists)
    recovery, relevance = mean_best_f1(truth, cut), mean_best_f1(cut, truth)
    return 2 * recovery * relevance / (recovery + relevance or 1), matched_pairs(truth, cut)


def separate_programmes(lists: dict[str, set[str]], markers: dict[str, set[str]]) -> dict[str, str]:
    """For each set of markers, the shortest list that holds all of them and none of another set."""
    every = set().union(*markers.values())
    by_length = sorted(lists, key=lambda name: -len(lists[name]))
    return {
        title: name
        for title, genes in markers.items()
        for name in by_length
        if lists[name] & every == genes
    }


def _table(values: np.ndarray) -> AnnData:
    return AnnData(np.asarray(values, float))


def _counts_of_unequal_depth(rng: np.random.Generator, shape: tuple[int, int]) -> AnnData:
    means = np.outer(rng.lognormal(0, 0.8, shape[0]), rng.lognormal(2.5, 2, shape[1]))
    return _table(rng.negative_binomial(10, 10 / (10 + means)))


def _one_bad_sample(rng: np.random.Generator, shape: tuple[int, int]) -> AnnData:
    values = rng.normal(size=shape)
    values[0] *= 6
    return _table(values)


NOISE: dict[str, Callable[[np.random.Generator, tuple[int, int]], AnnData]] = {
    "Gaussian": lambda rng, shape: _table(rng.normal(size=shape) * rng.lognormal(0, 0.5, shape[1])),
    "heavy-tailed": lambda rng, shape: _table(rng.standard_t(3, shape)),
    "counts of unequal depth": _counts_of_unequal_depth,
    "one bad sample": _one_bad_sample,
}


def shuffled(data: AnnData, rng: np.random.Generator) -> AnnData:
    """Each gene's values in an order of its own."""
    return _table(rng.permuted(data.X.toarray() if sparse.issparse(data.X) else data.X, axis=0))
