"""The measured cases of the SVD suite. Each runs in a process of its own."""

import contextlib
import io
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
from scipy import sparse

import factorome as fo
from benchmarks import harness
from factorome.numerics.svd.decompose import truncated_svd
from problems import svd as svd_problems

LAPS = 3


def _timed(clock, work, laps=LAPS):
    """Run once to load the compiled loops, then on the clock."""
    work()
    for _ in range(laps):
        with clock:
            result = work()
    return result


def write_view(folder: Path) -> None:
    """A methylation view of 900 cells and 1,000,000 sites, coded -1 and 1, as raw buffers."""
    rng = np.random.default_rng(0)
    view = svd_problems.marked_view("methylation", rng.integers(6, size=900), 10**6, 0.03, rng)
    buffers = {"data": 2 * view.data - 1, "indices": view.indices, "indptr": view.indptr}
    for name, buffer in {**buffers, "shape": np.array(view.shape, np.int32)}.items():
        buffer.tofile(folder / name)


def wide_view(clock, folder, resamples):
    """The SVD alone if ``resamples`` is None, else the whole of ``pca``."""
    indices, indptr, shape = (
        np.fromfile(Path(folder, name), np.int32) for name in ("indices", "indptr", "shape")
    )
    data = np.fromfile(Path(folder, "data"), np.float32).astype(float)
    view = sparse.csr_array((data, indices, indptr), shape=tuple(shape))
    if resamples is None:
        return {"values": _timed(clock, lambda: truncated_svd(view, 10, n_jobs=1))[1]}
    adata = svd_problems.labelled(view)
    fit = _timed(clock, lambda: fo.pca(adata, preprocess=None, resamples=resamples, n_jobs=1))
    return {"values": fit.info["singular_values"]}


def hsmm(clock, folder, resamples):
    data = svd_problems.hsmm(folder)
    recipe = fo.Preprocess(normalize=None, scale="samples")

    def select():
        fit = fo.pca(data, rank=2, preprocess=recipe, resamples=resamples, n_jobs=1)
        return fo.select_genes(fit, ["F1", "F2"], sigma="sd")

    genes = _timed(clock, select, laps=7)
    return {"genes": list(genes["gene"][genes["selected"]])}


def write_cells(path: Path) -> None:
    counts = svd_problems.umi_counts(100_000, 2000, 350, np.random.default_rng(0))
    counts.data = np.log1p(counts.data)
    svd_problems.labelled(sparse.csr_matrix(counts)).write_h5ad(path)


def cells(clock, path, resamples, n_jobs):
    adata = anndata.read_h5ad(path)
    centred = fo.Preprocess(normalize=None, scale="center")
    options = {"rank": 50, "preprocess": centred, "resamples": resamples, "n_jobs": n_jobs}
    return {"values": _timed(clock, lambda: fo.pca(adata, **options), 1).info["singular_values"]}


def cells_scanpy(clock, path, solver):
    import scanpy

    adata = anndata.read_h5ad(path)
    scanpy.pp.pca(adata[:300, :100].copy(), 5, svd_solver=solver)
    with clock:
        scanpy.pp.pca(adata, 50, svd_solver=solver)
    values = np.sqrt(adata.uns["pca"]["variance"].astype(float) * (adata.n_obs - 1))
    return {"values": values, "version": f"{harness.versions('scanpy')}, {solver}"}


def _separation(scores, culture) -> dict:
    """The largest R squared of a factor with the medium, and the nearest-neighbour accuracy."""
    serum = (np.asarray(culture) == "Serum").astype(float)
    best = pd.DataFrame(scores).corrwith(pd.Series(serum)).pow(2).max()
    return {"r2": best, "accuracy": svd_problems.neighbour_accuracy(scores, culture, 5)}


def scmt(clock, resamples):
    views = svd_problems.scmt(harness.real_data())
    fit = _timed(clock, lambda: fo.multiomics(views, resamples=resamples, n_jobs=1), laps=7)
    return _separation(fit.scores.to_numpy(), fit.samples["culture"])


def scmt_mofa(clock):
    from mofapy2.run.entry_point import entry_point

    views = svd_problems.scmt(harness.real_data())
    shared = [cell for cell in views["rna"].obs_names if cell in views["promoters"].obs_names]
    values = [[np.array(view[shared].X)] for view in views.values()]
    with clock, contextlib.redirect_stdout(io.StringIO()):
        model = entry_point()
        model.set_data_matrix(values, likelihoods=["gaussian"] * len(values))
        model.set_model_options(factors=10)
        model.set_train_options(seed=0, quiet=True)
        model.build()
        model.run()
    scores = model.model.nodes["Z"].getExpectation()
    culture = views["rna"].obs.loc[shared, "culture"]
    return _separation(scores, culture) | {"version": harness.versions("mofapy2")}


def large_views(clock):
    """Three views of 1,000 cells, with 300 million stored values in all."""
    rng = np.random.default_rng(0)
    fo.multiomics(svd_problems.three_views(rng, 24, 2000))
    classes = rng.integers(6, size=1000)
    shapes = {
        "expression": (20_000, 0.5),
        "methylation": (1_450_000, 0.1),
        "accessibility": (1_450_000, 0.1),
    }
    views = {
        kind: svd_problems.labelled(svd_problems.marked_view(kind, classes, *shape, rng))
        for kind, shape in shapes.items()
    }
    size = sum(
        view.X.data.nbytes + view.X.indices.nbytes + view.var_names.memory_usage(deep=True)
        for view in views.values()
    )
    with clock:
        fit = fo.multiomics(views)
    return {
        "input_mb": size / 1e6,
        "stored": sum(view.X.nnz for view in views.values()),
        "accuracy": svd_problems.neighbour_accuracy(fit.scores, classes),
    }


def write_atlas(path: Path, cells: int = 1_000_000, step: int = 24_000) -> dict:
    """Write counts of 20,000 genes to an h5ad, a part at a time."""
    import h5py

    rng = np.random.default_rng(0)
    svd_problems.labelled(sparse.csr_array((cells, 20_000), dtype=np.float32)).write_h5ad(path)
    with h5py.File(path, "r+") as file:
        del file["X"]
        anndata.io.write_elem(file, "X", svd_problems.umi_counts(step, 20_000, 600, rng))
        matrix = anndata.io.sparse_dataset(file["X"])
        for start in range(step, cells, step):
            matrix.append(svd_problems.umi_counts(min(step, cells - start), 20_000, 600, rng))
        size = sum(part.nbytes for part in file["X"].values())
        return {"matrix_mb": size / 1e6, "stored": file["X/data"].size}


def atlas(clock, path, n_jobs=None):
    with clock:
        fit = fo.pca(anndata.read_h5ad(path, backed="r"), n_jobs=n_jobs)
        genes = fo.select_genes(fit)
    found = {int(name[1:]) for name in genes["gene"][genes["selected"]]}
    return {"markers": len(found & set(range(240))), "others": len(found - set(range(240)))}
