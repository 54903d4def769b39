"""Cross SVD against the tensor formed in full, the midbrain reference and planted programmes."""

import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import factorome as fo
from problems import svd as svd_problems
from problems.svd import labelled

RECIPE = fo.Preprocess(normalize=None, scale="samples")


def species(samples, seed, raised=slice(0, 20), genes=600):
    """Counts in which half of the samples raise some genes."""
    rng = np.random.default_rng(seed)
    means = np.random.default_rng(0).lognormal(4, 0.7, genes) * rng.lognormal(0, 0.3, (samples, 1))
    means[::2, raised] *= 8
    return labelled(rng.poisson(means).astype(float), state=np.resize(["on", "off"], samples))


@pytest.fixture(scope="module")
def pair():
    return {"human": species(20, 1), "mouse": species(14, 2, slice(10, 30))}


@pytest.fixture(scope="module")
def fit(pair):
    return fo.cross_svd(pair, rank=4)


@pytest.mark.parametrize("sizes", [(7, 9), (9, 7), (130, 150)])
def test_it_agrees_with_the_tensor_formed_in_full(sizes):
    rng = np.random.default_rng(0)
    a, b = (rng.normal(size=(size, 40)) for size in sizes)
    shuffled = labelled(b)[:, rng.permutation(40)]
    found = fo.cross_svd({"a": labelled(a), "b": shuffled}, rank=3, preprocess=None, resamples=0)
    u, s, vt = np.linalg.svd(np.einsum("jg,kg->gjk", a, b).sum(axis=0))
    np.testing.assert_allclose(found.info["singular_values"], s[:3])
    first, second = (found.scores[found.samples["view"] == view].to_numpy() for view in "ab")
    np.testing.assert_allclose(first @ second.T, u[:, :3] * s[:3] @ vt[:3], atol=1e-4)
    for view, values, cells in (("a", a, first), ("b", b, second)):
        loadings = found.loadings.loc[[f"{view}:g{j}" for j in range(40)]]
        expected = values.T @ cells
        np.testing.assert_allclose(loadings, expected / np.linalg.norm(expected, axis=0), atol=1e-8)


def test_the_midbrain_reference(shared_data):
    data = {
        name: svd_problems.read_table(shared_data / f"midbrain/{name}.csv.gz")
        for name in ("human", "mouse")
    }
    # The paper matches by capitals alone. Lists that are spelled alike are not translated.
    data["mouse"] = data["mouse"].rename(columns=str.upper)
    found = fo.cross_svd(data, rank=5, preprocess=RECIPE, resamples=0)
    genes = len(set.intersection(*(set(table.columns.str.upper()) for table in data.values())))
    assert len(found.genes) == 2 * genes
    # The reference has 12,837 genes, two fewer than these files share, and sums over genes.
    scaled = np.array(found.info["singular_values"][:3]) * (12_837 - 1) / (genes - 1)
    np.testing.assert_allclose(scaled, [262_492.8, 6_203.7, 4_984.3], rtol=1e-5)
    chosen = fo.select_genes(found, list(found.factors.index), sigma="sd").query("selected")
    assert chosen["view"].value_counts().to_dict() == {"human": 284, "mouse": 255}
    assert chosen.groupby("view")["shared"].sum().to_dict() == {"human": 122, "mouse": 122}


@pytest.mark.parametrize("options", [{}, {"by": "state"}])
def test_each_species_has_its_own_genes_and_the_overlap_is_marked(fit, options):
    chosen = fo.select_genes(fit, **options).query("selected")
    numbers = chosen["gene"].str[1:].astype(int)
    assert set(range(20)) <= set(numbers[chosen["view"] == "human"]) <= set(range(30))
    assert set(range(10, 30)) <= set(numbers[chosen["view"] == "mouse"])
    assert set(range(10, 20)) <= set(numbers[chosen["shared"]]) <= set(range(30))


def test_a_species_without_the_programme_gives_no_genes(pair):
    found = fo.cross_svd({"human": pair["human"], "mouse": species(14, 2, slice(0))})
    for options in ({}, {"by": "state"}):
        assert set(fo.select_genes(found, **options)["view"]) == {"human"}


def test_noise_selects_nothing():
    for seed in range(4):
        values = svd_problems.noise("bulk", 40, 1000, np.random.default_rng(seed))
        found = fo.cross_svd({"a": labelled(values[:25]), "b": labelled(values[25:])})
        genes = fo.select_genes(found, sigma="null")
        assert genes.empty
        assert {"view", "shared"} <= set(genes)


def test_sparse_input_and_another_spelling_change_nothing(pair, fit):
    mouse = pair["mouse"][:, ::-1].copy()
    mouse.X, mouse.var_names = sparse.csr_array(mouse.X), mouse.var_names.str.upper()
    found = fo.cross_svd({"human": pair["human"], "mouse": mouse}, rank=4, n_jobs=2)
    np.testing.assert_allclose(found.loadings, fit.loadings, atol=1e-7)
    assert found.loadings.index[600] == "mouse:G0"
    assert found.samples.loc["mouse:s3", "sample"] == "s3"


def test_genes_that_either_cannot_use_are_listed(pair):
    human, mouse = pair["human"].copy(), pair["mouse"][:, :-1].copy()
    human.X[:, 50], mouse.X[:, 60] = 0, 0
    found = fo.cross_svd({"human": human, "mouse": mouse}, rank=3, preprocess=RECIPE)
    lost = ["human:g50", "human:g599", "human:g60", "mouse:g50", "mouse:g60"]
    assert sorted(found.tables["dropped"]["name"]) == lost
    kept = ~mouse.var_names.isin(["g50", "g60"])
    clean = {"human": human[:, :-1][:, kept], "mouse": mouse[:, kept]}
    np.testing.assert_allclose(
        found.loadings, fo.cross_svd(clean, rank=3, preprocess=RECIPE).loadings
    )


def test_joined_orthologs(pair):
    tables = {name: adata.to_df().add_prefix(f"{name}_", axis=0) for name, adata in pair.items()}
    tables["rat"] = tables["mouse"].add_prefix("r", axis=0)
    groups = pd.DataFrame(dict.fromkeys(tables, pair["human"].var_names))
    groups.loc[590:, "mouse"] = None
    joined = fo.join_orthologs(tables, groups)
    with pytest.raises(fo.InputError, match=r"human, mouse, rat.*`pair=`"):
        fo.cross_svd(joined)
    found = fo.cross_svd(joined, pair=["human", "mouse"], rank=3)
    direct = fo.cross_svd({name: adata[:, :590] for name, adata in pair.items()}, rank=3)
    assert len(found.genes) == 2 * 590
    np.testing.assert_allclose(found.scores["F2"], direct.scores["F2"], rtol=0.05)
    reasons = found.tables["dropped"]["reason"].value_counts()
    assert (reasons["no ortholog"], reasons["not in `pair`"]) == (10, 14)


def test_refusals(pair, fit, tmp_path):
    human, mouse = pair["human"], pair["mouse"].copy()
    with pytest.raises(fo.InputError, match="compares two data sets"):
        fo.cross_svd({"human": human})
    with pytest.raises(fo.InputError, match=r"'mouse'.*Choose 14 or less"):
        fo.cross_svd(pair, rank=15)
    with pytest.raises(fo.InputError, match=r"share 0 usable genes.*ENSg0.*join_orthologs"):
        fo.cross_svd({"human": human, "mouse": mouse.to_df().add_prefix("ENS")})
    with pytest.raises(fo.InputError, match="no single projection"):
        fo.project(fit, human)
    mouse.X[0, 7] = np.nan
    with pytest.raises(fo.InputError, match=r"'mouse'.*g7"):
        fo.cross_svd({"human": human, "mouse": mouse})
    human.write_h5ad(tmp_path / "human.h5ad")
    with pytest.raises(fo.InputError, match="needs the data in memory"):
        fo.cross_svd({**pair, "human": anndata.read_h5ad(tmp_path / "human.h5ad", backed="r")})
