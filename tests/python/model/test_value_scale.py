"""What kind of values a table holds is judged from their bulk, and one cell cannot turn it."""

import anndata as ad
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.io import mmread

import factorome as fo
from factorome.model.expression import as_expression
from factorome.model.value_scale import Scale, judge_scale
from factorome.numerics.matrix.blocks import RowSource
from factorome.preprocess.prepare import prepare
from problems.svd import labelled

RNG = np.random.default_rng(0)
MEANS = np.exp(RNG.normal(5, 1.5, 600) + RNG.normal(0, 0.3, (24, 1)))
MEANS[12:, :30] *= 6
COUNTS = RNG.negative_binomial(20, 20 / (20 + MEANS)).astype(float)
LOGS = np.log2(COUNTS + 1)
SHARES = COUNTS / COUNTS.sum(axis=1, keepdims=True)
CELLS = RNG.poisson(np.exp(RNG.normal(-1.5, 1.7, 3000) + RNG.normal(0, 0.4, (60, 1))))


def with_cell(values, value):
    changed = values.copy()
    changed[3, 100] = value
    return changed


AMOUNTS = {
    "one negative cell": with_cell(COUNTS, -1),
    "a code for missing": with_cell(COUNTS, -9999),
    "background subtracted": COUNTS + RNG.normal(0, 20, COUNTS.shape),
    "fractions": SHARES,
    "percentages": 100 * SHARES,
    "fractions of some genes": SHARES[:, :400],
}
OTHERS = {
    "rounded logs": np.round(LOGS),
    "one cell at 101": with_cell(LOGS, 101),
    "one cell at a million": with_cell(LOGS, 1e6),
    "natural logs of CPM": np.log1p(1e6 * SHARES),
    "logs of fractions": np.log(SHARES + 1e-7),
    "z-scores": (LOGS - LOGS.mean(axis=0)) / LOGS.std(axis=0),
    "logs of cells": np.log1p(1e4 * CELLS / CELLS.sum(axis=1, keepdims=True)),
}


def ready(data, **options):
    return prepare(as_expression(data, **options), "auto", scale="center")


@pytest.mark.parametrize("name", AMOUNTS)
def test_amounts_give_what_their_counts_give(name):
    fold_changes = [
        np.diff(
            ready(labelled(x)).matrix.to_dense()[:, :30].reshape(2, 12, 30).mean(axis=1), axis=0
        )
        for x in (COUNTS, AMOUNTS[name])
    ]
    assert np.median(fold_changes[0]) == pytest.approx(np.log(6), abs=0.1)
    assert np.median(fold_changes[1]) == pytest.approx(np.log(6), abs=0.2)


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("name", OTHERS)
def test_logs_are_not_logged_again(name, store):
    assert ready(labelled(store(OTHERS[name]))).record["normalize"] is None


def test_the_printout_says_that_negative_counts_were_changed():
    assert "negative values taken as 0" in ready(labelled(with_cell(COUNTS, -1))).record["steps"]


@pytest.mark.parametrize("genes", [100, 300, 3000])
def test_scaled_cells_are_told_from_their_logs_in_any_panel(genes):
    for total in (1, 1e2, 1e4):
        amounts = (total * CELLS / CELLS.sum(axis=1, keepdims=True))[:, :genes].astype("float32")
        assert judge_scale(RowSource(amounts)) is Scale.LINEAR
    for logs in (np.log1p(amounts), np.log2(amounts + 1), np.log10(amounts + 1)):
        assert judge_scale(RowSource(sparse.csr_array(logs))) is Scale.ADDITIVE


def test_rounding_is_not_taken_for_the_steps_of_counts():
    assert judge_scale(RowSource(np.round(LOGS, 1))) is Scale.ADDITIVE
    assert judge_scale(RowSource(np.round(SHARES[:, :400], 7))) is Scale.LINEAR


def test_rounded_logs_of_cells_are_not_counts():
    assert judge_scale(RowSource(np.round(np.log2(CELLS + 1)))) is Scale.ADDITIVE
    assert judge_scale(RowSource(CELLS)) is Scale.LINEAR


@pytest.mark.parametrize("ceiling", [1, 100])
def test_methylation_is_left_as_it_is(ceiling):
    rng = np.random.default_rng(0)
    values = ceiling * rng.beta(0.4, 0.6, 300) * rng.uniform(0.6, 1, (20, 1))
    np.testing.assert_allclose(
        ready(labelled(values)).matrix.to_dense(), values - values.mean(axis=0), atol=1e-9
    )


@pytest.mark.parametrize("logged", [1, 12, 23])
@pytest.mark.parametrize("amounts", [COUNTS, 1e6 * SHARES])
def test_mixed_scales_are_refused_by_name(amounts, logged):
    data = labelled(np.vstack([LOGS[:logged], amounts[logged:]]), donor=["a", "b"] * 12)
    names = rf"two scales: s{logged}\b.* hold counts.* and s0\b"
    with pytest.raises(fo.InputError, match=names):
        fo.pca(data)
    with pytest.raises(fo.InputError, match=names):
        fo.pseudobulk(data, "donor")
    assert fo.pca(data, preprocess=None, resamples=0).rank


def test_a_failed_library_is_not_another_scale():
    values = COUNTS * 0.37
    values[0] = np.random.default_rng(0).poisson(COUNTS[0] / 2000) * 0.37
    assert ready(labelled(values)).record["normalize"] == "log"


def test_pseudobulk_and_duplicate_genes_follow_the_judgement():
    for values, how in ((with_cell(COUNTS, -1), "sum"), (SHARES, "sum"), (np.round(LOGS), "mean")):
        bulk = fo.pseudobulk(labelled(sparse.csr_array(values), donor=["a", "b"] * 12), "donor")
        np.testing.assert_allclose(bulk.X[0], getattr(values[::2], how)(axis=0))
        merged = as_expression(pd.DataFrame(values).rename(columns={1: 0}))
        assert len(merged.genes) == 600 - (how == "sum")


def test_the_mark_of_normalisation_belongs_to_one_matrix():
    data = ad.AnnData(LOGS, layers={"counts": COUNTS, "vst": LOGS})
    data.uns["factorome_normalized"] = "VST"
    assert ready(data).record["steps"][0] == "VST"
    assert ready(data, layer="counts").record["normalize"] == "log"
    data.uns["factorome_normalized"] = {"vst": "VST"}
    assert [ready(data, layer=layer).record["source"] for layer in (None, "vst")] == [None, "VST"]


REAL = {
    Scale.LINEAR: "cerebellum/counts coral/counts fission/counts midbrain/mouse",
    Scale.ADDITIVE: "blood/expression circadian/expression ecoli/expression staph/expression "
    "scmt/rna",
    Scale.PROPORTION: "scmt/cpg_islands scmt/enhancers",
}


@pytest.mark.slow
def test_real_data_and_their_logs(shared_data):
    cells = mmread(shared_data / "pbmc3k/matrix.mtx.gz", spmatrix=False).T.tocsr()
    tables = [(Scale.LINEAR, cells[:200].toarray())]
    for scale, names in REAL.items():
        files = [shared_data / f"{name}.csv.gz" for name in names.split()]
        tables += [(scale, pd.read_csv(file, index_col=0).to_numpy(float).T) for file in files]
    for scale, values in tables:
        assert judge_scale(RowSource(values)) is scale
        if scale is Scale.LINEAR:
            shares = values / values.sum(axis=1, keepdims=True)
            assert judge_scale(RowSource(shares[:, ::2])) is Scale.LINEAR
            for logs in (np.log2(values + 1), np.log1p(1e4 * shares)):
                assert judge_scale(RowSource(logs)) is Scale.ADDITIVE
