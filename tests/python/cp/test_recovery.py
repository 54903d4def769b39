"""Default fits find planted and known programmes, and nothing in noise."""

from itertools import permutations

import numpy as np
import pandas as pd
import pytest

import factorome as fo
from problems import large_programmes
from problems.programmes import read_study

INTERFERON = ["OAS2", "IFITM1", "STAT1", "IRF7"]


def selected(fit):
    table = fo.select_genes(fit)
    return table[table["selected"]]


def gene_f1(fit, truth, pairs):
    genes = selected(fit)
    scores = np.zeros(truth.shape[1])
    for true, found in zip(*pairs, strict=True):
        ours = set(genes.loc[genes["factor"] == fit.factors.index[found], "gene"].astype(int))
        theirs = set(np.flatnonzero(truth[:, true]))
        scores[true] = 2 * len(ours & theirs) / (len(ours) + len(theirs))
    return scores.mean()


@pytest.mark.slow
def test_planted_tensors_with_as_much_noise_as_signal(plant, fms):
    misses, matches, f1 = [], [], []
    for seed, rank in enumerate([5, 6, 7, 8, 9, 10, 11, 12, 5, 12]):
        tensor, truth = plant((2000, 30, 4), rank, seed)
        fit = fo.sparse_cp(tensor, preprocess=None)
        match, pairs = fms(fit, truth)
        misses.append(abs(fit.rank - rank))
        matches.append(match)
        f1.append(gene_f1(fit, truth[0], pairs))
    print(f"Rank errors {misses}; FMS {np.round(matches, 3)}; F1 {np.round(f1, 3)}")
    assert sum(miss <= 1 for miss in misses) >= 9
    assert np.mean(matches) >= 0.95
    assert np.mean(f1) >= 0.9


@pytest.mark.slow
def test_a_fifth_of_the_samples_absent(plant, fms):
    matches = []
    for seed, rank in enumerate([5, 8, 12]):
        tensor, truth = plant((2000, 30, 4), rank, seed)
        tensor.reshape(2000, -1)[:, np.random.default_rng(seed).permutation(120)[:24]] = np.nan
        fit = fo.sparse_cp(tensor, preprocess=None, resamples=0)
        assert len(fit.samples) == 96
        seen = fit.modes["mode1"].index
        matches.append(fms(fit, [truth[0], truth[1][seen], truth[2]])[0])
    print(f"FMS {np.round(matches, 3)}")
    assert np.mean(matches) >= 0.9


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", ["gaussian", "counts", "replicates"])
def test_noise_gives_no_factor(kind, seed):
    if kind == "gaussian":
        data, modes = np.random.default_rng(seed).normal(size=(500, 12, 4)), None
    else:
        data = fo.datasets.simulate(n_genes=500, n_shared=0, n_specific=0, rng=seed)
        modes = ["colony" if kind == "counts" else "species", "time"]
    with pytest.warns(fo.FactoromeWarning, match="reproducible"):
        fit = fo.sparse_cp(data, modes)
    assert fit.rank == 0
    assert "Nothing is reproducible" in repr(fit)
    assert fo.select_genes(fit).empty


def unlike_replicates(seed, rhythm=0.0, strains=6):
    """Strains x 8 hours x 2, with three programmes that vary by sample, and a rhythm's loadings."""
    rng = np.random.default_rng(seed)
    strain, hour = np.divmod(np.arange(strains * 16) // 2, 8)
    loadings = rng.normal(size=(4, 200)) * (rng.random((4, 200)) < 0.3)
    scores = np.c_[rhythm * np.cos(hour * np.pi / 4), 1.5 * rng.normal(size=(len(hour), 3))]
    values = scores @ loadings + rng.normal(size=(len(hour), 200))
    return pd.DataFrame(values).assign(strain=strain, hour=hour), loadings[0]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("strains", [2, 6])
def test_programmes_that_ignore_the_design_give_no_factor(strains, seed):
    table, _ = unlike_replicates(seed, strains=strains)
    assert fo.tune_cp(table, ["strain", "hour"]).rank == 0


@pytest.mark.parametrize("seed", range(2))
def test_a_weak_programme_is_found_where_replicates_differ_much(seed):
    table, truth = unlike_replicates(seed, rhythm=1.1)
    fit = fo.sparse_cp(table, ["strain", "hour"], resamples=0)
    assert fit.rank > 0
    assert max(abs(np.corrcoef(fit.loadings[name], truth)[0, 1]) for name in fit.loadings) > 0.8


@pytest.mark.parametrize("sparsity", [0, 0.5, 2, 4])
@pytest.mark.parametrize("shape", [(60, 6, 4), (200, 20, 6), (2000, 10, 4)])
def test_noise_gives_no_gene_at_a_forced_rank(shape, sparsity):
    noise = np.random.default_rng(1).normal(size=shape)
    fit = fo.sparse_cp(noise, rank=2, sparsity=sparsity, starts=2)
    assert selected(fit).empty
    assert fit.factors["unstable"].all()


@pytest.mark.slow
def test_influenza_has_a_stable_interferon_programme():
    fit = fo.sparse_cp(fo.datasets.influenza(), ["subject", "hour"])
    factor = fit.loadings.loc[INTERFERON].mean().idxmax()
    genes = selected(fit)
    assert set(INTERFERON) <= set(genes.loc[genes["factor"] == factor, "gene"])
    assert fit.factors.loc[factor, "stability"] > 0.8
    assert fit.modes["hour"][factor].idxmax() > 45
    test = fo.associate(fit, "symptoms").set_index("factor").loc[factor]
    assert test["n"] == 17
    assert test["pvalue"] < 0.01
    assert "stability" in fit.info["reason"]


def read_counts(folder):
    return fo.read(folder / "counts.csv.gz", samples=folder / "samples.csv")


@pytest.mark.slow
def test_real_counts_run_untouched(shared_data):
    data = read_counts(shared_data / "fission")
    fit = fo.sparse_cp(data, ["strain", "minute"])
    assert fit.info["preprocess"]["normalize"] == "log"
    assert len(fit.samples) == data.n_obs
    assert 1 < fit.rank < fit.tables["tuning"]["rank"].max()
    assert not fit.factors["unstable"].all()
    assert len(selected(fit)) > 100


@pytest.mark.slow
def test_the_circadian_atlas_has_a_stable_clock_programme(shared_data):
    fit = fo.sparse_cp(read_study(shared_data / "circadian"), ["tissue", "zt"])
    clock = fit.loadings.loc["Arntl"].abs().idxmax()
    loadings = fit.loadings[clock]
    assert {"Arntl", "Dbp", "Per3"} <= set(loadings.abs().nlargest(6).index)
    assert (loadings["Arntl"] * loadings[["Dbp", "Per3"]] < 0).all()
    assert fit.factors.at[clock, "stability"] > 0.8


def gene_lists(fit):
    return {factor: set(genes) for factor, genes in selected(fit).groupby("factor")["gene"]}


def mean_best_f1(ours, theirs):
    return np.mean([max(2 * len(a & b) / (len(a) + len(b)) for b in theirs) for a in ours])


@pytest.mark.slow
def test_coral_gives_the_same_lists_whatever_the_seed(shared_data):
    data = read_counts(shared_data / "coral")
    fits = [fo.sparse_cp(data, ["colony", "timepoint"], rng=seed) for seed in (0, 1, 2, 4)]
    lists = [gene_lists(fit) for fit in fits]
    f1 = [mean_best_f1(a.values(), b.values()) for a, b in permutations(lists, 2)]
    print(f"Ranks {[fit.rank for fit in fits]}; F1 {np.round(f1, 2)}")
    assert min(f1) >= 0.8
    assert all(len(genes["F1"]) > 400 for genes in lists)


@pytest.mark.slow
def test_a_component_that_higher_ranks_split_has_no_list_and_takes_no_genes(shared_data):
    data, modes = read_counts(shared_data / "coral"), ["colony", "timepoint"]
    low, high = (fo.sparse_cp(data, modes, rank=r, sparsity=1.5) for r in (10, 12))
    split = high.factors[high.factors["consensus"] < 0.85]
    assert len(split) > 0
    assert split["unstable"].all()
    assert not set(split.index) & set(gene_lists(high))
    assert mean_best_f1([gene_lists(low)["F1"]], [gene_lists(high)["F1"]]) >= 0.8


@pytest.mark.slow
@pytest.mark.parametrize(("share", "counts"), [(0.1, True), (0.4, True), (0.4, False)])
def test_one_large_rising_programme(share, counts):
    (data,) = large_programmes.rising(share, np.random.default_rng(1), counts=counts)
    genes = selected(fo.sparse_cp(data, ["subject", "time"]))["gene"]
    f1 = mean_best_f1([set(genes)], [set(data.var_names[data.var["rise"] > 0])])
    print(f"F1 {f1:.3f}")
    assert f1 >= 0.9


@pytest.mark.slow
@pytest.mark.parametrize("missing", [0, 0.1])
def test_ten_subjects_give_whole_lists(missing):
    data = fo.datasets.simulate(n_species=1, rng=7)
    logs = np.log1p(data.X * 1e6 / data.X.sum(axis=1, keepdims=True))
    data.X = np.where(np.random.default_rng(0).random(data.shape) < missing, np.nan, logs)
    fit = fo.sparse_cp(data, ["colony", "time"], rank=6, sparsity=2.5)
    truth = [set(data.var_names[column != 0]) for _, column in data.varm["true_loadings"].items()]
    f1 = mean_best_f1(gene_lists(fit).values(), truth)
    print(f"{len(gene_lists(fit))} lists; F1 {f1:.3f}")
    assert len(gene_lists(fit)) >= 4
    assert f1 >= 0.8


def test_shares_tell_conserved_from_specific_programmes():
    data = fo.datasets.simulate(n_genes=1000, n_shared=2, n_specific=2, effect=3)
    fit = fo.sparse_cp(data, ["colony", "time"], rank=4, sparsity=3, resamples=0)
    shares = fit.tables["shares"]
    np.testing.assert_allclose(shares.groupby("factor")["share"].sum(), 1)
    patterns = shares.groupby("factor")["pattern"].first()
    for programme, species in data.uns["true_programmes"]["species"].items():
        factor = fit.loadings.corrwith(data.varm["true_loadings"][programme]).abs().idxmax()
        assert patterns[factor] == ("conserved" if species == "all" else f"specific to {species}")


def test_an_outlying_sample_is_flagged_and_yields_no_gene(small):
    small.X[5, 100:] += 3
    fit = fo.sparse_cp(small, ["subject", "hour"], rank=3, sparsity=0.5, preprocess=None)
    outlier = fit.scores.loc["n5"].idxmax()
    assert list(fit.factors.index[fit.factors["single_sample"]]) == [outlier]
    assert outlier not in set(selected(fit)["factor"])


def test_a_degenerate_pair_is_flagged_as_cancelling():
    rng = np.random.default_rng(0)
    (a, x), (b, y), (c, z) = (rng.normal(size=(2, n)) for n in (50, 6, 5))
    # This tensor has rank 3, and is the limit of ever larger rank-2 models.
    tensor = sum(np.einsum("i,j,k->ijk", *v) for v in [(x, b, c), (a, y, c), (a, b, z)])
    options = {"sparsity": 0, "nonnegative": [], "resamples": 0, "preprocess": None, "starts": 2}
    assert fo.sparse_cp(tensor, rank=2, **options).factors["cancelling"].all()
    assert not fo.sparse_cp(tensor, rank=1, **options).factors["cancelling"].any()


@pytest.mark.slow
def test_cell_type_markers_stay_out_of_a_donor_programme():
    rng = np.random.default_rng(0)
    donor, kind = np.divmod(np.arange(64), 4)
    values = rng.normal(size=(64, 400))
    values[kind == 0, :20] += 8
    values[(kind == 0) & (donor < 8), 20:60] += 4
    table = pd.DataFrame(values).assign(donor=donor, cell_type=kind)
    genes = set(selected(fo.sparse_cp(table, ["donor", "cell_type"]))["gene"].astype(int))
    assert len(genes & set(range(20, 60))) >= 36
    assert not genes & set(range(20))
