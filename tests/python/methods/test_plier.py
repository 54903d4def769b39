import numpy as np
import pandas as pd
import pytest
from anndata import AnnData
from scipy import sparse

import factorome as fo
from problems import plier as problems


@pytest.fixture(scope="module")
def problem():
    return problems.planted(80, 1500, [15, 60, 100], decoys=40)


@pytest.fixture(scope="module")
def fit(problem):
    return fo.plier(*problem[:2], rank=6)


@pytest.fixture(scope="module")
def blood(shared_data):
    return problems.blood(shared_data)


@pytest.fixture(scope="module")
def blood_fits(blood):
    return [fo.plier(*blood, rng=seed) for seed in range(10)]


def factor_of(fit, label):
    return fit.factors.index[fit.factors["label"] == label][0]


def test_planted_programmes_are_found_and_named_down_to_15_genes(problem):
    data, sets, truth = problem
    fit = fo.plier(data, sets)
    assert set(fit.factors["label"]) == {"P1", "P2", "P3", ""}
    markers = fo.select_genes(fit).query("selected")
    for name in truth:
        factor = factor_of(fit, name)
        assert fit.scores[factor].corr(truth[name]) > 0.9
        found = set(markers["gene"][markers["factor"] == factor])
        assert len(found ^ set(sets[name])) <= 0.1 * len(sets[name])
    assert markers["factor"].nunique() == 3


def test_a_small_programme_is_found_among_thousands_of_random_sets():
    data, sets, truth = problems.planted(80, 3000, [15, 60, 100], decoys=3000)
    fit = fo.plier(data, sets)
    assert fit.scores[factor_of(fit, "P1")].corr(truth["P1"]) > 0.9
    assert (fit.tables["dropped"]["reason"] == "not co-expressed").sum() > 2700


def test_a_large_vague_set_does_not_name_the_interferon_factor():
    """Which of its small sets passes, if any, depends on the few genes that the seed hides."""
    flu, sets = fo.datasets.influenza(), fo.datasets.gene_sets("blood")
    fits = [fo.plier(flu, sets, rank=12, rng=seed) for seed in range(6)]
    labels = [fit.factors.loc[fit.loadings.loc["RSAD2"].idxmax(), "label"] for fit in fits]
    assert sum(map(bool, labels)) >= 3
    assert all(len(sets[label]) < 50 and "IFIH1" in sets[label] for label in labels if label)


def test_the_result_solves_the_stated_problem(problem, fit):
    data, sets, _ = problem
    values = ((data - data.mean()) / data.std()).to_numpy(float)
    inside, loadings, scores = fit.genes["in_model"], fit.loadings.to_numpy(), fit.scores.to_numpy()
    l1, l2 = (fit.info["penalties"][name] for name in ("l1", "l2"))
    assert set(fit.genes.index[inside]) == set().union(*sets.values())
    assert l2 == 2 * l1 == pytest.approx(np.linalg.svd(values[:, inside])[1][5], rel=1e-4)
    z = loadings[inside]
    expected = values[:, inside] @ z @ np.linalg.inv(z.T @ z + l2 * np.eye(6))
    np.testing.assert_allclose(scores, expected, atol=1e-5)
    outside = values[:, ~inside].T @ scores @ np.linalg.inv(scores.T @ scores + l1 * np.eye(6))
    np.testing.assert_allclose(loadings[~inside], np.maximum(outside, 0), atol=1e-5)
    assert loadings.min() == 0
    assert fit.factors["variance"].is_monotonic_decreasing
    first = np.outer(scores[:, 0], loadings[:, 0])
    assert fit.factors["variance"].iloc[0] == pytest.approx((first**2).sum() / (values**2).sum())
    assert list(fit.tables["pathways"]) == ["factor", "gene_set", "weight", "auc", "pvalue", "padj"]


def test_without_hold_out_nothing_is_claimed_and_the_loss_is_the_objective(problem):
    data, sets, _ = problem
    fit = fo.plier(data, sets, rank=4, hold_out=0)
    links = fit.tables["pathways"]
    assert {"P2", "P3"} <= set(links["gene_set"])
    assert links[["auc", "pvalue", "padj"]].isna().all(axis=None)
    assert not any(fit.factors["label"])
    z = fit.loadings[fit.genes["in_model"]]
    predicted = z * 0
    for link in links.itertuples():
        predicted.loc[sets[link.gene_set], link.factor] += link.weight
    residual = ((data - data.mean()) / data.std())[z.index] - fit.scores @ z.T
    parts = [(part.to_numpy() ** 2).sum() for part in (residual, z - predicted, fit.scores)]
    l1, l2 = (fit.info["penalties"][name] for name in ("l1", "l2"))
    assert fit.info["loss"] == pytest.approx(np.dot(parts, [1, l1, l2]), rel=1e-5)


def test_genes_outside_the_prior_get_loadings(problem):
    data, sets, _ = problem
    unlisted = sets["P3"][:30]
    reduced = {name: [g for g in genes if g not in unlisted] for name, genes in sets.items()}
    fit = fo.plier(data, reduced, rank=6)
    assert not fit.genes.loc[unlisted, "in_model"].any()
    assert set(unlisted) <= set(fit.loadings[factor_of(fit, "P3")].nlargest(100).index)


@pytest.mark.parametrize(("n_samples", "n_genes"), [(60, 600), (900, 300)])
def test_sparse_counts_give_the_dense_result(n_samples, n_genes):
    data, sets, _ = problems.planted(n_samples, n_genes, [40, 60], decoys=20)
    counts = np.random.default_rng(0).poisson(np.exp(data.to_numpy() / 2))
    counts[:, -1] = 0
    genes = pd.DataFrame(index=data.columns)
    stored = AnnData(sparse.csr_matrix(counts), var=genes)
    fits = [fo.plier(adata, sets, rank=3) for adata in (AnnData(counts, var=genes), stored)]
    pd.testing.assert_frame_equal(fits[0].loadings, fits[1].loadings, atol=1e-3)
    pd.testing.assert_frame_equal(*(fit.support["correlations"] for fit in fits), atol=1e-3)
    assert "P2" in set(fits[1].factors["label"])
    assert data.columns[-1] in set(fits[1].tables["dropped"]["name"])
    np.testing.assert_array_equal(stored.X.toarray(), counts)


def test_several_libraries_case_and_symbols_give_the_same_fit(problem, fit):
    data, sets, _ = problem
    items = [(name, [gene.upper() for gene in genes]) for name, genes in sets.items()]
    genes = pd.DataFrame({"symbol": data.columns}, [f"ENSG{i}" for i in range(data.shape[1])])
    adata = AnnData(data.to_numpy(), obs=data[[]], var=genes)
    libraries = [dict(items[:10]), dict(items[10:])]
    with pytest.raises(fo.InputError, match="gene_symbols='symbol'"):
        fo.plier(adata, libraries)
    other = fo.plier(adata, libraries, rank=6, gene_symbols="symbol", n_jobs=2)
    np.testing.assert_allclose(other.loadings, fit.loadings, atol=1e-4)
    assert list(other.loadings.index) == list(genes.index)
    assert set(fo.enrich(other, libraries)["test"]) == {"held_out"}


def test_probes_of_one_gene_count_once(problem):
    data, sets, _ = problem
    genes = pd.DataFrame({"symbol": np.tile(data.columns, 2)}, map(str, range(2 * data.shape[1])))
    adata = AnnData(np.tile(data.to_numpy(), 2), var=genes)
    fit = fo.plier(adata, sets, rank=6, gene_symbols="symbol")
    assert fit.support["prior"].loc["P1", "size"] == 15
    link = fit.tables["pathways"].query("gene_set == 'P1'").iloc[0]
    assert 1e-7 < link["pvalue"] < 1e-3  # three genes were held out, not six probes


def test_the_seed_decides_the_result(problem, fit):
    again, other = (fo.plier(*problem[:2], rank=6, rng=seed) for seed in (0, 1))
    pd.testing.assert_frame_equal(again.loadings, fit.loadings, check_exact=True)
    assert not other.loadings.equals(fit.loadings)


def test_a_saved_fit_serves_every_verb(problem, fit, tmp_path):
    fo.save(fit, tmp_path / "fit.h5ad")
    loaded = fo.load(tmp_path / "fit.h5ad")
    for verb in (fo.select_genes, fo.enrich, lambda f: fo.project(f, problem[0])):
        pd.testing.assert_frame_equal(verb(loaded), verb(fit))


@pytest.mark.slow
@pytest.mark.parametrize(("n_samples", "n_genes"), [(30, 800), (600, 300)])
def test_noise_gives_no_labels_and_no_markers_even_with_repeated_sets(n_samples, n_genes):
    labelled = marked = 0
    for seed in range(20):
        data, sets, _ = problems.planted(n_samples, n_genes, [], decoys=30, seed=seed)
        fit = fo.plier(data, [sets] * 3, rank=6, rng=seed, max_iter=80)
        labelled += any(fit.factors["label"])
        marked += fo.select_genes(fit)["selected"].any()
    assert labelled <= 2
    assert marked <= 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rank": 81}, "80 samples"),
        ({"rank": 80}, "only 79 independent"),
        ({"rank": 2.5}, "whole number"),
        ({"hold_out": 0.9}, "hold_out"),
        ({"max_iter": 5}, "at least 20"),
        ({"min_size": 200}, "Only 0 of the 43 gene sets"),
    ],
)
def test_refused_options(problem, options, message):
    with pytest.raises(fo.InputError, match=message):
        fo.plier(*problem[:2], **options)


def test_refused_data(problem):
    data, sets, _ = problem
    with pytest.raises(fo.InputError, match="at least 4 samples"):
        fo.plier(data[:3], sets)
    with pytest.raises(fo.InputError, match=r"missing values.*g7"):
        fo.plier(data.assign(g7=data["g7"].where(data["g7"] > 0)), sets)
    assert fo.plier(data[:4], sets).rank == 3


def test_defaults_agree_with_plier_and_with_measured_cell_fractions(blood_fits, shared_data):
    theirs = problems.read_frame(shared_data / "blood/plier/loadings.csv.gz")
    for fit in blood_fits:
        assert 24 <= fit.rank <= 36
        assert np.median(problems.matched_correlations(fit.loadings, theirs)) >= 0.95
        assert problems.named_factors(fit) >= 11
    assert (
        np.mean([problems.cell_fraction_score(f.scores, shared_data) for f in blood_fits]) >= 0.69
    )


@pytest.mark.slow
def test_a_shuffled_prior_labels_nothing(blood):
    data, sets = blood
    fits = (fo.plier(data, problems.shuffled(sets, i), rng=i, max_iter=40) for i in range(60))
    assert sum(any(fit.factors["label"]) for fit in fits) <= 6


@pytest.mark.slow
def test_ten_thousand_random_sets_do_little_harm(blood, blood_fits, shared_data):
    data, sets = blood
    noise = problems.random_sets(data.columns, 10_000, blood_fits[0].support["prior"]["size"], 0)
    padded = [fo.plier(data, [sets, noise], rng=seed) for seed in range(len(blood_fits))]
    before, after = (
        np.mean([problems.cell_fraction_score(fit.scores, shared_data) for fit in fits])
        for fits in (blood_fits, padded)
    )
    assert after >= before - 0.02
    links = pd.concat([fit.tables["pathways"] for fit in padded]).query("padj < 0.05")
    assert links["gene_set"].str.startswith("random").mean() < 0.05
