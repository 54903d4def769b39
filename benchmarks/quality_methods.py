"""Each method of the quality suite, as a case that returns its gene lists.

``choices`` holds the lists at each threshold that the method may use. Ours have one; a peer with no
rule of its own is later given the threshold that scores best.
"""

import contextlib
import io
import tempfile
import warnings
from pathlib import Path

import numpy as np

import factorome as fo
from benchmarks.harness import ROOT, Run, measure_command, real_data, versions
from problems import programmes as problems

RESTARTS = 20
MOST_MOFA_FACTORS = 50
_THRESHOLDS = (2, 2.5, 3, 3.5, 4, 5, 6, 7)  # in SDs of a factor's loadings


def load(name):
    """A real data set, or ``half 1`` or ``half 2`` of the influenza cohort; and its modes."""
    if name.startswith("half"):
        return problems.influenza_halves()[int(name[-1]) - 1], ["subject", "hour"]
    return problems.read_study(real_data() / name), None


def ours(clock, method, name):
    data, modes = load(name)
    arguments = () if method == "pca" else (modes,)
    fitter = getattr(fo, method)
    with warnings.catch_warnings(action="ignore"):
        fitter(data[:, :200].copy(), *arguments, rank=2, n_jobs=1)
    for _ in range(1 if method == "sparse_cp" else 3):
        with clock:
            fit = fitter(data, *arguments, n_jobs=1)
            fo.select_genes(fit)
    return {"choices": [[sorted(genes) for genes in problems.gene_lists(fit).values()]]}


def wgcna(name) -> Run:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "values.csv"
        load(name)[0].to_df().to_csv(path)
        return measure_command(["Rscript", ROOT / "benchmarks/_wgcna_peer.R", path], optional=True)


def robust_ica(clock, name):
    """The components that recur in half of the restarts, as for the iModulons."""
    from sklearn.cluster import DBSCAN
    from sklearn.decomposition import FastICA

    data, _ = load(name)
    genes = (data.X - data.X.mean(axis=0)).T
    with clock, warnings.catch_warnings(action="ignore"):
        runs = [
            FastICA(len(data) // 2, max_iter=1000, random_state=seed).fit_transform(genes)
            for seed in range(RESTARTS)
        ]
        sources = np.hstack(runs)
        distances = np.clip(1 - np.abs(np.corrcoef(sources.T)), 0, 1)
        clusters = DBSCAN(0.1, min_samples=RESTARTS // 2, metric="precomputed").fit_predict(
            distances
        )
        groups = [sources[:, clusters == cluster] for cluster in range(clusters.max() + 1)]
        loadings = np.column_stack([group @ np.sign(group.T @ group[:, 0]) for group in groups])
    return {"choices": _thresholded(loadings, data.var_names), "version": versions("scikit-learn")}


def mofa(clock, name):
    from mofapy2.run.entry_point import entry_point

    data, _ = load(name)
    with clock, contextlib.redirect_stdout(io.StringIO()):
        model = entry_point()
        model.set_data_matrix([[np.array(data.X, float)]], likelihoods=["gaussian"])
        factors = min(len(data) // 3, MOST_MOFA_FACTORS)
        model.set_model_options(factors=factors, spikeslab_weights=True, ard_weights=True)
        model.set_train_options(convergence_mode="fast", seed=1)
        model.build()
        model.run()
    loadings = model.model.nodes["W"].getExpectation()[0]
    return {"choices": _thresholded(loadings, data.var_names), "version": versions("mofapy2")}


def _thresholded(loadings, genes):
    sizes = np.abs(loadings) / np.maximum(loadings.std(axis=0), 1e-300)
    return [[list(genes[column > limit]) for column in sizes.T] for limit in _THRESHOLDS]
