import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import factorome as fo
from factorome.numerics.matrix import blocks
from problems import plier as problems

FITTERS = {
    "plier": lambda data, sets: fo.plier(data, sets, rank=3),
    "pca": lambda data, _: fo.pca(data, rank=3, resamples=0),
    "hosvd": lambda data, _: fo.hosvd(data, ["subject", "time"], rank=3, resamples=0),
    "sparse_cp": lambda data, _: fo.sparse_cp(
        data, ["subject", "time"], rank=2, sparsity=0.5, starts=1, resamples=0
    ),
}


@pytest.fixture(scope="module")
def problem():
    values, sets, _ = problems.planted(48, 600, [60, 90], decoys=12)
    counts = np.random.default_rng(0).poisson(20 * np.exp(values.to_numpy() / 2))
    samples = pd.DataFrame(
        {"subject": np.repeat(list("abcdefgh"), 6), "time": np.tile(range(6), 8)}, values.index
    )
    return anndata.AnnData(counts, obs=samples, var=pd.DataFrame(index=values.columns)), sets


@pytest.fixture(scope="module", params=FITTERS)
def fit(request, problem):
    return FITTERS[request.param](*problem)


@pytest.fixture(scope="module")
def plier_fit(problem):
    return FITTERS["plier"](*problem)


def test_training_samples_project_to_their_own_scores(problem, fit):
    scores = fo.project(fit, problem[0])
    pd.testing.assert_frame_equal(scores, fit.scores, atol=1e-4)
    assert set(scores.attrs["coverage"]["factors"].values()) == {1.0}


def test_a_sample_scores_the_same_alone_and_in_any_order_of_genes(problem, fit):
    table = problem[0].to_df()
    alone = table.iloc[[5], ::-1].assign(unknown=7)
    np.testing.assert_allclose(fo.project(fit, alone), fo.project(fit, table)[5:6], atol=1e-9)


@pytest.mark.slow
@pytest.mark.parametrize("form", ["sparse", "backed", "backed sparse", "dask", "layer"])
def test_every_storage_gives_the_same_scores(problem, plier_fit, form, tmp_path, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_ENTRIES", 5000)
    adata, layer = problem[0].copy(), None
    if "sparse" in form:
        adata.X = sparse.csr_matrix(adata.X)
    if "backed" in form:
        adata.write_h5ad(tmp_path / "new.h5ad")
        adata = anndata.read_h5ad(tmp_path / "new.h5ad", backed="r")
    if form == "dask":
        adata.X = pytest.importorskip("dask.array").from_array(adata.X, chunks=(10, -1))
    if form == "layer":
        adata.layers["counts"], adata.X, layer = adata.X, adata.X * 0, "counts"
    scores = fo.project(plier_fit, adata, layer=layer)
    np.testing.assert_allclose(scores, plier_fit.scores, atol=1e-9)


def test_absent_genes_are_reported_and_left_out_of_the_b_step():
    data, sets, _ = problems.planted(40, 600, [60, 90], decoys=12)
    fit = fo.plier(data, sets, rank=2)
    with pytest.warns(fo.FactoromeWarning, match="least covered"):
        scores = fo.project(fit, data.iloc[:, 30:])
    whole = fit.loadings[fit.genes["in_model"]]
    z = whole.iloc[30:]
    values = ((data - data.mean()) / data.std())[z.index].to_numpy()
    gram = (z.T @ z).to_numpy() + fit.info["penalties"]["l2"] * np.eye(2)
    np.testing.assert_allclose(scores, values @ z.to_numpy() @ np.linalg.inv(gram), atol=1e-5)
    coverage = scores.attrs["coverage"]
    assert (coverage["genes"], coverage["shared"]) == (len(whole), len(z))
    assert coverage["factors"] == pytest.approx(((z**2).sum() / (whole**2).sum()).to_dict())


def test_low_coverage_is_refused_unless_allowed(problem, plier_fit):
    panel = problem[0].to_df().iloc[:, ::5]
    with pytest.raises(fo.InputError, match=r"have \d+ of the fit's .*min_coverage"):
        fo.project(plier_fit, panel)
    with pytest.warns(fo.FactoromeWarning):
        scores = fo.project(plier_fit, panel, min_coverage=0.1)
    assert scores["F1"].corr(plier_fit.scores["F1"]) > 0.9
    with pytest.raises(fo.InputError, match=r"look like g0.*like IDg0"):
        fo.project(plier_fit, panel.add_prefix("ID"), min_coverage=0)


def test_rescaling_undoes_another_platform(problem, plier_fit):
    rng = np.random.default_rng(0)
    array = np.log2(problem[0].to_df() + 1) * rng.uniform(0.5, 2, 600) + rng.normal(0, 3, 600)
    with pytest.raises(fo.InputError, match="already normalised"):
        fo.project(plier_fit, array)
    rescaled = fo.project(plier_fit, array, rescale=True)
    assert rescaled[["F1", "F2"]].corrwith(plier_fit.scores).min() > 0.95
    same = fo.project(plier_fit, problem[0], rescale=True)
    np.testing.assert_allclose(same, plier_fit.scores, atol=1e-9)
    with pytest.raises(fo.InputError, match="cohort"):
        fo.project(plier_fit, array[:1], rescale=True)


def test_nan_is_missing_for_tensor_fits_and_refused_elsewhere(problem, fit):
    table = problem[0].to_df().astype(float)
    table.iloc[0, 100:110] = np.nan
    if not fit.modes:
        with pytest.raises(fo.InputError, match=r"missing values.*g100"):
            fo.project(fit, table)
        return
    with pytest.warns(fo.FactoromeWarning):
        expected = fo.project(fit, table[:1].dropna(axis=1))
    np.testing.assert_allclose(fo.project(fit, table)[:1], expected, atol=1e-8)


def test_fits_of_several_inputs_refuse(problem):
    table = problem[0].to_df()
    fit = fo.cross_svd({"a": table[:24], "b": table[24:]}, rank=2, resamples=0)
    with pytest.raises(fo.InputError) as refusal:
        fo.project(fit, table)
    assert str(refusal.value) == fit.info["projection"]["refusal"]


@pytest.fixture(scope="module")
def cohorts():
    """Two cohorts of log2 values. The second has its own biology and gene-wise batch effects."""
    rng = np.random.default_rng(0)
    values = problems.planted(80, 600, [60, 90])[0] / 2 + rng.normal(8, 2, 600)
    return values[:40], values[40:] * 1.05 + rng.normal(0, 0.4, 600)


@pytest.mark.parametrize("scale", ["genes", "samples"])
def test_other_units_are_refused_and_another_cohort_is_not(cohorts, scale):
    old, new = cohorts
    fit = fo.pca(old, rank=3, resamples=0, preprocess=fo.Preprocess(scale=scale))
    np.testing.assert_allclose(fo.project(fit, new[:1]), fo.project(fit, new)[:1], atol=1e-9)
    by_sample = (new.T - new.T.mean()) / new.T.std()
    for other in (new * np.log(2), new * np.log10(2), (new - new.mean()) / new.std(), by_sample.T):
        for part in (other, other[:1]):
            with pytest.raises(fo.InputError, match=r"not on the scale.*rescale=True"):
                fo.project(fit, part)
    with pytest.raises(fo.InputError, match=r"look like counts.*rescale=True"):
        fo.project(fit, 2**new)
    rescaled = [fo.project(fit, x, rescale=True) for x in (new, new * np.log(2))]
    np.testing.assert_allclose(*rescaled, atol=1e-6)


def test_a_fit_remembers_its_layer(problem):
    data = problem[0].copy()
    data.layers["spliced"], data.X = data.X, data.X[::-1]
    fit = fo.pca(data, rank=3, resamples=0, layer="spliced")
    np.testing.assert_allclose(fo.project(fit, data), fit.scores, atol=1e-6)
    np.testing.assert_allclose(fo.project(fit, problem[0]), fit.scores, atol=1e-6)
    np.testing.assert_allclose(fo.project(fit, data, layer="X"), fit.scores[::-1], atol=1e-6)


@pytest.mark.parametrize("option", ["remove", "within"])
def test_rescaling_does_not_need_the_fitted_batches(problem, option):
    recipe = fo.Preprocess(scale="center", **{option: "subject"})
    fit = fo.pca(problem[0], rank=2, resamples=0, preprocess=recipe)
    one_batch = problem[0][:6]
    scores = fo.project(fit, one_batch.to_df(), rescale=True)
    np.testing.assert_allclose(scores, fo.project(fit, one_batch, rescale=True), atol=1e-9)
    assert scores.corrwith(fit.scores[:6]).min() > 0.95


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("gene_wise", [False, True])
def test_the_data_s_own_size_factors_serve_the_fit_and_the_projection(problem, gene_wise):
    data, rng = problem[0].copy(), np.random.default_rng(0)
    factors = np.exp(rng.normal(0, 0.5, data.shape if gene_wise else (48, 1)))
    factors *= np.exp(rng.normal(0, 0.5, (48, 1)))
    factors /= np.exp(np.log(factors).mean())
    if gene_wise:
        data.layers["normalization_factors"] = factors
    else:
        data.obs["factorome_size_factor"] = factors[:, 0]
    fit = fo.pca(data, rank=2, resamples=0, preprocess=fo.Preprocess(scale="center"))
    logs = np.log1p(data.X / factors)
    expected = (logs - logs.mean(axis=0)) @ fit.loadings.to_numpy()
    np.testing.assert_allclose(fit.scores, expected, rtol=0.02, atol=0.05)
    np.testing.assert_allclose(fo.project(fit, data[7:8]), fit.scores[7:8], atol=1e-6)
