"""The time and memory of `programmes` on large data, and how they grow."""

import numpy as np
from anndata import AnnData
from scipy import sparse

import factorome as fo
from benchmarks.harness import measure

_PROGRAMMES = 20
_CELL_GENES = 20_000
_CELL_DEPTH = 1500


def _loadings(genes, rng):
    return rng.normal(1, 0.3, (_PROGRAMMES, genes)) * (rng.random((_PROGRAMMES, genes)) < 0.02)


def _cohort(samples, genes):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(samples, _PROGRAMMES)) @ _loadings(genes, rng)
    return AnnData(values + rng.normal(0, 0.5, values.shape) + rng.normal(8, 1.5, genes))


def _cells(count):
    """Counts of cells that each run one programme."""
    rng = np.random.default_rng(0)
    shares = rng.lognormal(0, 1.5, _CELL_GENES) * np.exp(1.5 * _loadings(_CELL_GENES, rng))
    blocks = []
    for weights in shares:
        depths = rng.lognormal(np.log(_CELL_DEPTH), 0.3, count // _PROGRAMMES).astype(int)
        genes = rng.choice(_CELL_GENES, depths.sum(), p=weights / weights.sum()).astype(np.int32)
        cells = np.repeat(np.arange(len(depths), dtype=np.int32), depths)
        reads = np.ones(len(genes), np.float32), (cells, genes)
        blocks.append(sparse.csr_matrix(reads, shape=(len(depths), _CELL_GENES)))
    return AnnData(sparse.vstack(blocks, format="csr"))


def fit_case(clock, samples, genes=None, rank=None):
    """Sparse cells if no number of genes is given."""
    data = _cohort(samples, genes) if genes else _cells(samples)
    fo.programmes(data[::10, :300][:100].copy(), rank=2, n_jobs=1)
    with clock:
        fit = fo.programmes(data, rank=rank, n_jobs=1)
    return {"genes": data.n_vars, "programmes": np.count_nonzero(fit.factors["n_genes"])}


def scaling_rows():
    """Rows at a given rank come in steps of tenfold, in genes or in samples."""
    sizes = [{"samples": 1000, "genes": 20_000}, {"samples": 100_000}]
    sizes += [
        {"samples": samples, "genes": genes, "rank": _PROGRAMMES}
        for samples, genes in ((200, 40_000), (200, 4000), (2000, 4000), (20_000, 4000))
    ]
    for size in sizes:
        run = measure(fit_case, **size)
        yield {
            "Data": "dense" if "genes" in size else "sparse cells",
            "Samples": f"{size['samples']:,}",
            "Genes": f"{run.result['genes']:,}",
            "Rank": size.get("rank", "chosen"),
            f"Programmes, of {_PROGRAMMES}": run.result["programmes"],
            "Seconds": run.seconds,
            "MB beyond the data": run.added_mb,
        }
