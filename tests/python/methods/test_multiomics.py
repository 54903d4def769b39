"""Multi-omics against the recipe written out, the scM&T reference and planted cell types."""

import anndata
import dask.array
import mudata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import factorome as fo
from factorome.numerics.matrix import blocks
from factorome.numerics.svd import gram as svd_gram
from problems import svd as svd_problems
from problems import svd_accuracy
from problems.svd import labelled


@pytest.fixture(scope="module")
def views():
    return svd_problems.three_views(np.random.default_rng(0), cells=48, features=4000)


@pytest.fixture(scope="module")
def fit(views):
    return fo.multiomics(views, rank=3)


def with_nan(matrix):
    """Sparse methylation as an array, with NaN where nothing is stored."""
    entries = matrix.tocoo()
    values = np.full(matrix.shape, np.nan)
    values[entries.row, entries.col] = entries.data
    return values


def assert_same_fit(a, b):
    pd.testing.assert_frame_equal(a.scores, b.scores, atol=1e-7)
    pd.testing.assert_frame_equal(a.loadings, b.loadings, atol=1e-7)
    pd.testing.assert_frame_equal(a.factors, b.factors)


def test_it_follows_the_recipe(views):
    found = fo.multiomics(views, rank=3, preprocess=fo.Preprocess(normalize=None))
    rna, atac = views["rna"].X, views["atac"].X.toarray().astype(float)
    methylation = np.nan_to_num(2 * with_nan(views["methylation"].X) - 1)
    rna = rna[:, rna.any(axis=0)]
    scaled = [(rna - rna.mean(axis=1)[:, None]) / rna.std(axis=1, ddof=1)[:, None]]
    scaled += [x / np.abs(x).sum(axis=1)[:, None] for x in (methylation, atac)]
    features = [np.linalg.svd(x, full_matrices=False)[2][:3] for x in scaled]
    cells = np.linalg.svd(np.hstack([x @ u.T for x, u in zip(scaled, features, strict=True)]))[0]
    np.testing.assert_allclose(np.abs(cells[:, :9].T @ found.scores), np.eye(9), atol=1e-7)
    for name, x, u in zip(views, scaled, features, strict=True):
        model = found.scores @ found.loadings[found.genes["view"] == name].T
        expected = (x @ u.T @ u / np.linalg.norm(x))[:, x.any(axis=0)]
        np.testing.assert_allclose(model, expected, atol=1e-6)
    assert list(found.info["kinds"].values()) == ["expression", "methylation", "accessibility"]
    assert len(found.tables["core"]) == 9 * 3 * 3


def test_three_of_forty_scmt_vectors_follow_the_medium(shared_data):
    found = fo.multiomics(svd_problems.scmt(shared_data))
    assert found.scores.shape == (77, 40)
    assert (fo.associate(found, "culture")["padj"] < 0.01).sum() == 3
    assert (found.tables["dropped"]["kind"] == "sample").sum() == 10
    assert "Zfp42" in set(fo.select_genes(found, by="culture").query("selected")["gene"])


def test_all_views_classify_better_than_any_view_or_pair():
    accuracy = svd_accuracy.view_accuracies(np.random.default_rng(0))
    joint = accuracy.pop("rna + methylation + atac")
    assert len(accuracy) == 6
    assert joint > max(accuracy.values()) + 0.2


def test_each_view_selects_its_own_features():
    rng = np.random.default_rng(0)
    state = np.arange(200) % 2
    rates = np.full((200, 1500), 0.8)
    rates[state == 1, :40] = 0.05
    sites = np.where(rng.random(rates.shape) < 0.5, rng.random(rates.shape) < rates, np.nan)
    means = rng.lognormal(2, 1, 800) * np.ones((200, 1))
    means[state == 1, 100:120] *= 4
    means[:100, 200:240] *= 8  # a stronger programme, which has nothing to do with the state
    views = {
        "rna": labelled(rng.poisson(means), state=state.astype(str)),
        "cpg": labelled(sites),
        "atac": labelled(rng.poisson(0.2, (200, 900))),
    }
    found = fo.multiomics(views, rank=4)
    chosen = fo.select_genes(found, by="state").query("selected")
    genes = chosen["gene"].str[1:].astype(int).groupby(chosen["view"]).agg(set).to_dict()
    planted = {"rna": set(range(100, 120)), "cpg": set(range(40))}
    assert genes.keys() == planted.keys()
    for view, truth in planted.items():
        assert truth <= genes[view]
        assert len(genes[view] - truth) <= 1
    assert set(fo.select_genes(found).query("selected")["view"]) == {"rna", "cpg"}


def test_noise_selects_nothing():
    for seed in range(3):
        rng = np.random.default_rng(seed)
        covered = rng.random((60, 3000)) < rng.uniform(0.03, 0.2, (60, 1))
        sites = np.where(covered, rng.random((60, 3000)) < rng.beta(0.5, 0.3, 3000), np.nan)
        counts = [labelled(svd_problems.noise("cells", 60, 1500, rng)) for _ in range(2)]
        found = fo.multiomics({"rna": counts[0], "atac": counts[1], "cpg": labelled(sites)})
        assert fo.select_genes(found, sigma="null").empty


def test_dense_views_and_shuffled_cells_change_nothing(views, fit):
    dense = {
        "rna": views["rna"],
        "methylation": labelled(with_nan(views["methylation"].X))[::-1],
        "atac": labelled(views["atac"].X.toarray()).to_df().sample(frac=1, random_state=0),
    }
    assert_same_fit(fo.multiomics(dense, rank=3, n_jobs=2), fit)


def test_a_stored_zero_is_not_an_absent_entry(views):
    lost = views["methylation"].copy()
    lost.X.eliminate_zeros()
    with pytest.raises(fo.InputError, match="stores no zeros"):
        fo.multiomics({**views, "methylation": lost}, rank=3, resamples=0)


@pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::UserWarning")
def test_mudata(views, fit):
    container = mudata.MuData({name: view.copy() for name, view in views.items()})
    container.obs["batch"] = np.arange(48) % 2
    found = fo.multiomics(container, rank=3)
    assert_same_fit(found, fit)
    assert list(found.samples) == ["cell_type", "batch"]


@pytest.mark.slow
def test_backed_and_dask_views_give_the_result_in_memory(views, tmp_path, monkeypatch):
    views = {**views, "rna": views["rna"][3:].copy()}
    expected = fo.multiomics(views, rank=3)
    monkeypatch.setattr(blocks, "BLOCK_ENTRIES", 2500)
    monkeypatch.setattr(svd_gram, "HELD_VALUES", 2500)
    lazy = {"rna": views["rna"].copy()}
    lazy["rna"].X = dask.array.from_array(views["rna"].X, chunks=(25, -1))
    for name in ("methylation", "atac"):
        views[name].copy().write_h5ad(tmp_path / f"{name}.h5ad")
        lazy[name] = anndata.read_h5ad(tmp_path / f"{name}.h5ad", backed="r")
    assert_same_fit(fo.multiomics(lazy, rank=3), expected)


def test_cells_that_a_view_lacks_are_listed(views):
    sites = with_nan(views["methylation"].X)
    sites[5] = np.nan
    found = fo.multiomics({"rna": views["rna"][1:], "methylation": labelled(sites)}, rank=3)
    cells = found.tables["dropped"].query("kind == 'sample'").set_index("name")["reason"]
    assert cells.str.rpartition(" ")[2].to_dict() == {"s5": "methylation", "s0": "rna"}
    kept = [f"s{i}" for i in range(48) if i not in (0, 5)]
    clean = {name: views[name][kept] for name in ("rna", "methylation")}
    assert_same_fit(found, fo.multiomics(clean, rank=3))


def test_nan_in_expression_is_missing(views, fit):
    rna = views["rna"].copy()
    rna.X[[1, 2, 3], [500, 600, 700]] = np.nan
    found = fo.multiomics({**views, "rna": rna}, rank=3)
    np.testing.assert_allclose(found.scores["F2"], fit.scores["F2"], atol=0.01)


def test_kinds_are_inferred_from_values_where_that_is_safe(views):
    peaks = views["atac"].to_df().rename(columns=lambda name: f"chr1:{name[1:]}-{name[1:]}9")
    unnamed = {"a": views["rna"], "b": views["methylation"], "c": peaks}
    kinds = fo.multiomics(unnamed, rank=2, resamples=0).info["kinds"]
    assert kinds == {"a": "expression", "b": "methylation", "c": "accessibility"}
    percent = labelled(100 * with_nan(views["methylation"].X))
    binary = labelled(sparse.csr_array(views["atac"].X > 0))
    for unclear in (percent, binary):
        with pytest.raises(fo.InputError, match=r"'b'.*do not tell its kind"):
            fo.multiomics({**unnamed, "b": unclear})
    found = fo.multiomics({**unnamed, "b": binary}, rank=2, kinds={"b": "accessibility"})
    assert found.info["kinds"]["b"] == "accessibility"
    with pytest.raises(fo.InputError, match="Divide percentages by 100"):
        fo.multiomics({"rna": views["rna"], "methylation": percent})


def test_refusals(views, fit):
    infinite = views["atac"].copy()
    infinite.X.data[0] = np.inf
    cases = [
        ({"rna": views["rna"]}, {}, "two or more"),
        (
            {**views, "atac": views["atac"].to_df().add_suffix("-1", axis=0)},
            {},
            "share 0 cells.*s0-1",
        ),
        ({**views, "atac": infinite}, {}, r"'atac'.*g\d+ is infinite in cell s0"),
        (views, {"kinds": {"atc": "accessibility"}}, "atc.*rna, methylation, atac"),
        (views, {"kinds": {"atac": "peaks"}}, "'accessibility', not 'peaks'"),
        (views, {"rank": 49}, "Choose 48 or less"),
    ]
    for data, options, message in cases:
        with pytest.raises(fo.InputError, match=message):
            fo.multiomics(data, **options)
    with pytest.raises(fo.InputError, match="only the cells that it was made from"):
        fo.project(fit, views["rna"])


def test_a_saved_fit_selects_the_same_features(fit, tmp_path):
    fo.save(fit, tmp_path / "fit.h5ad")
    for options in ({}, {"by": "cell_type"}):
        genes = fo.select_genes(fit, **options)
        assert len(genes)
        pd.testing.assert_frame_equal(
            fo.select_genes(fo.load(tmp_path / "fit.h5ad"), **options), genes
        )
