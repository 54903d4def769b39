"""Removing a batch, and keeping the biology that overlaps it."""

import subprocess

import anndata as ad
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import sparse

import factorome as fo
from factorome.model.columns import is_quantity
from factorome.model.expression import as_expression
from factorome.preprocess.prepare import prepare
from problems.svd import labelled

BATCH = np.repeat([1, 2, 3], 10)
GROUP = np.array(list("aaaaaaaabb" + "aaaaabbbbb" + "abbbbbbbbb"))
KEEP = fo.Preprocess(remove="batch", keep="group", scale="center")


def study(seed=0, effect=0.0, batch=BATCH, group=GROUP):
    rng = np.random.default_rng(seed)
    values = rng.normal(8, 2, 300) + rng.normal(0, 1, (4, 300))[BATCH]
    values += rng.normal(0, 0.5, values.shape) + np.outer(GROUP == "b", rng.normal(0, effect, 300))
    return labelled(values, batch=batch, group=group)


def ready(data, recipe):
    return prepare(as_expression(data), recipe, scale=None, allow_missing=True)


@pytest.mark.parametrize(
    "batch",
    [
        BATCH,
        BATCH.astype(float),
        pd.to_datetime(["2024-01-05", "2024-02-01", "2024-06-09"])[BATCH - 1],
        pd.to_datetime(["2024-01-05 09:30", "2024-02-01 00:00", "2024-06-09 00:00"], utc=True)[
            BATCH - 1
        ],
    ],
)
def test_numbered_and_dated_batches_are_groups(batch):
    data = study(batch=batch)
    fit = fo.pca(
        data, rank=3, resamples=0, preprocess=fo.Preprocess(remove="batch", scale="center")
    )
    np.testing.assert_allclose(fit.scores.groupby(BATCH).mean(), 0, atol=1e-6)
    assert "batch regressed out, as 3 groups" in fit.info["preprocess"]["steps"]
    np.testing.assert_allclose(fo.project(fit, data[12:13]), fit.scores[12:13], atol=1e-6)


def test_dates_that_do_not_repeat_are_a_drift():
    data = study(batch=pd.date_range("2024-01-01", periods=30, freq="3D"))
    result = ready(data, fo.Preprocess(remove="batch", scale="center"))
    assert "batch regressed out, as a slope" in result.record["steps"]
    np.testing.assert_allclose(np.arange(30) @ result.matrix.to_dense(), 0, atol=1e-6)


def test_which_numbers_are_quantities():
    def reading(name, values):
        return is_quantity(pd.Series(values, name=name))

    assert all(reading(name, BATCH) for name in ("age", "dose_mg", "timePoint", "n_cells"))
    assert not any(reading(name, BATCH) for name in ("batch", "x", "passage", "RunID"))
    assert reading("x", BATCH / 2)
    assert reading("x", np.arange(30) // 2)
    assert not reading("plate", np.arange(30) // 2)


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
def test_keep_takes_out_only_the_batch_of_a_joint_model(store):
    data = study(effect=0.5)
    design = np.column_stack([pd.get_dummies(BATCH), GROUP == "b"]).astype(float)
    expected = data.X - design[:, :3] @ np.linalg.lstsq(design, data.X)[0][:3]
    expected = (expected - expected.mean(axis=0)) / expected.std(axis=0, ddof=1)
    data.X = store(data.X)
    recipe = fo.Preprocess(normalize=None, remove="batch", keep="group", scale="genes")
    np.testing.assert_allclose(ready(data, recipe).matrix.to_dense(), expected, atol=1e-8)


def test_new_samples_need_their_batch_but_not_what_was_kept():
    data = study(effect=0.5)
    fit = fo.pca(data, rank=2, resamples=0, preprocess=KEEP)
    del data.obs["group"]
    np.testing.assert_allclose(fo.project(fit, data[:1]), fit.scores[:1], atol=1e-6)
    data.obs["batch"] = 4
    with pytest.raises(fo.InputError, match=r"not made with batch 4.*rescale=True"):
        fo.project(fit, data)


@pytest.mark.parametrize("group", [BATCH == 3, np.array(list("xxy"))[BATCH - 1], BATCH * 1.5])
def test_a_confounded_batch_is_refused(group):
    with pytest.raises(fo.InputError, match="group is confounded with batch"):
        ready(study(group=group), KEEP)


def test_keep_needs_something_to_remove():
    with pytest.raises(fo.InputError, match="`remove`, which is not given"):
        fo.Preprocess(keep="group")


@pytest.mark.slow
def test_a_kept_covariate_without_an_effect_is_not_found_in_unbalanced_batches():
    design = np.column_stack([pd.get_dummies(BATCH), GROUP == "b"]).astype(float)
    pvalues = np.array(
        [
            [sm.OLS(scores, design).fit().pvalues[-1] for scores in fit.scores.to_numpy().T]
            for fit in (
                fo.pca(study(seed), rank=4, resamples=0, preprocess=KEEP) for seed in range(100)
            )
        ]
    )
    assert 0.025 < np.mean(pvalues < 0.05) < 0.08
    assert np.mean(pvalues[:, 0] < 0.05) < 0.12


@pytest.mark.slow
def test_bladderbatch_agrees_with_limma(tmp_path):
    script = (
        "data(bladderdata, package = 'bladderbatch'); s <- Biobase::pData(bladderEset);"
        "x <- Biobase::exprs(bladderEset); write.csv(s, 'samples.csv'); writeBin(c(x), 'raw');"
        "design <- model.matrix(~ cancer, s);"
        "writeBin(c(limma::removeBatchEffect(x, s$batch, design = design)), 'limma')"
    )
    subprocess.run(["Rscript", "-e", script], cwd=tmp_path, check=True)
    samples = pd.read_csv(tmp_path / "samples.csv", index_col=0)
    raw, limma = (
        np.fromfile(tmp_path / name).reshape(len(samples), -1) for name in ("raw", "limma")
    )
    recipe = fo.Preprocess(remove="batch", keep="cancer", scale="center")
    ours = ready(ad.AnnData(raw, samples), recipe).matrix.to_dense()
    np.testing.assert_allclose(ours, limma - limma.mean(axis=0), atol=1e-8)
