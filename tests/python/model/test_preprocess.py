"""Preprocessing against formulas written out in full, and its replay."""

import anndata as ad
import dask.array as da
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import factorome as fo
from factorome.model.expression import as_expression
from factorome.numerics.matrix import blocks
from factorome.numerics.matrix.products import times, transposed_times
from factorome.preprocess.prepare import prepare, replay

RECIPES = [
    fo.Preprocess(),
    fo.Preprocess(scale="samples"),
    fo.Preprocess(normalize="vst", scale=None),
    fo.Preprocess(normalize="pearson", top_genes=50),
    fo.Preprocess(within="species", remove=["batch", "age"], scale="samples"),
    fo.Preprocess(remove="batch", scale=None),
]


@pytest.fixture
def counts():
    rng = np.random.default_rng(0)
    means = np.outer(rng.uniform(0.5, 2, 24), np.exp(rng.uniform(0.5, 6, 120)))
    obs = pd.DataFrame(
        {"species": ["a", "b"] * 12, "batch": np.repeat(list("xyz"), 8), "age": rng.random(24)},
        index=[f"s{i}" for i in range(24)],
    )
    var = pd.DataFrame(index=[f"g{i}" for i in range(120)])
    return ad.AnnData(rng.negative_binomial(5, 5 / (5 + means)).astype(float), obs=obs, var=var)


def prepared(data, recipe="auto", *, allow_missing=False, **options):
    expression = as_expression(data, **options)
    return prepare(expression, recipe, scale="genes", allow_missing=allow_missing)


def values(data, recipe="auto", **options):
    return prepared(data, recipe, **options).matrix.to_dense()


def logged(x):
    logs = np.log(x[:, (x > 0).all(axis=0)])
    return np.log1p(x / np.exp(np.median(logs - logs.mean(axis=0), axis=1))[:, None])


def standardised(x, axis=0):
    return (x - np.nanmean(x, axis, keepdims=True)) / np.nanstd(x, axis, ddof=1, keepdims=True)


@pytest.mark.parametrize("fraction", [1, 0.37])
def test_counts_are_normalised_once(counts, fraction):
    counts.X *= fraction
    np.testing.assert_allclose(values(counts), standardised(logged(counts.X)), atol=1e-9)
    by_sample = values(counts, fo.Preprocess(scale="samples"))
    np.testing.assert_allclose(by_sample, standardised(logged(counts.X), 1), atol=1e-9)


def test_logs_residuals_and_marked_values_are_not_logged_again(counts):
    for x in (logged(counts.X), standardised(logged(counts.X)) * 100):
        np.testing.assert_allclose(values(pd.DataFrame(x)), standardised(x), atol=1e-9)
    counts.uns["factorome_normalized"] = "their own scale"
    np.testing.assert_allclose(values(counts), standardised(counts.X), atol=1e-9)
    with pytest.raises(fo.InputError, match="already normalised"):
        values(counts, fo.Preprocess(normalize="log"))


def test_library_size_serves_where_zeros_undo_the_median(counts):
    counts.X[np.arange(115) % 24, np.arange(115)] = 0
    totals = counts.X.sum(axis=1, keepdims=True)
    expected = np.log1p(counts.X / totals * totals.mean())
    np.testing.assert_allclose(values(counts, fo.Preprocess(scale=None)), expected)


def test_within_normalises_and_centres_each_group_and_keeps_nan(counts):
    counts.X[::2, :10] = np.nan
    got = values(counts, fo.Preprocess(within="species", scale="center"), allow_missing=True)
    for rows in (slice(0, None, 2), slice(1, None, 2)):
        own = logged(counts.X[rows])
        np.testing.assert_allclose(got[rows], own - own.mean(axis=0), atol=1e-9)


def test_remove_leaves_least_squares_residuals_around_the_mean(counts):
    x = logged(counts.X)
    design = np.column_stack([pd.get_dummies(counts.obs["batch"]), counts.obs["age"]]).astype(float)
    residuals = x - design @ np.linalg.lstsq(design, x, rcond=None)[0]
    got = values(counts, fo.Preprocess(remove=["batch", "age"], scale=None))
    np.testing.assert_allclose(got, residuals + x.mean(axis=0), atol=1e-9)


def test_top_genes_and_a_mask_do_not_change_the_size_factors(counts):
    x = logged(counts.X)
    top = np.sort(np.argsort(-x.var(axis=0))[:10])
    np.testing.assert_allclose(values(counts, fo.Preprocess(top_genes=10, scale=None)), x[:, top])
    counts.var["wanted"] = np.arange(120) < 7
    np.testing.assert_allclose(values(counts, mask_var="wanted"), standardised(x)[:, :7], atol=1e-9)


@pytest.mark.parametrize("recipe", RECIPES)
def test_storage_and_block_size_do_not_matter(counts, recipe, tmp_path, monkeypatch):
    expected = values(counts, recipe)
    monkeypatch.setattr(blocks, "BLOCK_ENTRIES", 500)
    thin = ad.AnnData(sparse.csr_matrix(counts.X), counts.obs, counts.var)
    thin.write_h5ad(tmp_path / "thin.h5ad")
    lazy = ad.AnnData(da.from_array(counts.X, (7, 50)), counts.obs, counts.var)
    for data in (counts, thin, ad.read_h5ad(tmp_path / "thin.h5ad", backed="r"), lazy):
        matrix = prepared(data, recipe).matrix
        np.testing.assert_allclose(matrix.to_dense(), expected, atol=1e-8)
        np.testing.assert_allclose(
            times(matrix, expected.T, n_jobs=1), expected @ expected.T, atol=1e-6
        )
        np.testing.assert_allclose(
            transposed_times(matrix, expected, n_jobs=1), expected.T @ expected, atol=1e-6
        )
    if recipe.normalize != "pearson":
        assert all(sparse.issparse(block.values) for _, block in prepared(thin, recipe).matrix)


@pytest.mark.parametrize("recipe", RECIPES)
def test_replay_gives_a_sample_alone_its_own_values(counts, recipe):
    fitted = prepared(counts, recipe)
    alone = replay(fitted.record, fitted.state, as_expression(counts[5:6, ::-1]))
    np.testing.assert_allclose(alone.matrix.to_dense()[0], fitted.matrix.to_dense()[5], atol=1e-9)


def test_replay_refuses_another_scale_and_an_unknown_group(counts):
    fitted = prepared(counts, fo.Preprocess(within="species"))
    other = counts.copy()
    other.obs["species"] = "c"
    with pytest.raises(fo.InputError, match="not made with species c"):
        replay(fitted.record, fitted.state, as_expression(other))
    counts.X = np.log1p(counts.X)
    with pytest.raises(fo.InputError, match="made from counts"):
        replay(fitted.record, fitted.state, as_expression(counts))


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_matrix])
def test_what_cannot_be_used_is_dropped_and_listed(counts, store):
    x = counts.X
    x[:, 0], x[:, 1], x[:, 2], x[:2, 2], x[3] = 0, 7, 0, 50, 0
    with pytest.warns(fo.FactoromeWarning, match="empty samples.*s3"):
        result = prepared(ad.AnnData(store(x), counts.obs, counts.var))
    assert result.dropped.set_index("name")["reason"].to_dict() == {
        "s3": "empty",
        "g0": "not expressed",
        "g1": "constant",
        "g2": "barely detected",
    }
    expected = standardised(logged(np.delete(x, 3, axis=0))[:, 3:])
    np.testing.assert_allclose(result.matrix.to_dense(), expected, atol=1e-9)


def test_duplicate_genes_are_summed_if_counts_and_renamed_otherwise(counts):
    frame = counts.to_df().rename(columns={"g9": "g1"})
    summed = prepared(frame, None)
    np.testing.assert_array_equal(summed.matrix.to_dense()[:, 1], frame["g1"].sum(axis=1))
    assert list(summed.dropped["name"]) == ["g1"]
    renamed = prepared(np.log1p(frame))
    assert list(renamed.genes.index[[1, 9]]) == ["g1", "g1-1"]
    assert "g1-1" in renamed.dropped["reason"].item()


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (np.inf, "Gene g4 is infinite in sample s2"),
        (-np.inf, "Gene g4 is infinite in sample s2"),
        (np.nan, r"missing values \(NaN\): g4"),
        ("n/a", "Gene g4 has the text 'n/a' in sample s2"),
    ],
)
def test_bad_values_are_refused_by_name(counts, value, message):
    frame = counts.to_df().astype({"g4": object})
    frame.loc["s2", "g4"] = value
    with pytest.raises(fo.InputError, match=message):
        prepared(frame)


def test_bad_inputs_and_options_are_refused(counts):
    with pytest.raises(fo.InputError, match="more than once: s1"):
        prepared(counts.to_df().rename(index={"s2": "s1"}))
    with pytest.raises(fo.InputError, match="not str"):
        prepared("counts.csv")
    with pytest.raises(fo.InputError, match="`normalize` must be one of"):
        fo.Preprocess(normalize="tpm")
    with pytest.raises(fo.InputError, match=r"'lane'.*species, batch, age"):
        prepared(counts, fo.Preprocess(remove="lane"))
