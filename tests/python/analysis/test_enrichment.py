import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import factorome as fo
from factorome.model.contract import ByStability, Views
from factorome.model.factorization import build_fit, factor_names
from problems import plier as problems
from problems.svd import counts_of

GENES = [f"Gene{i}" for i in range(1000)]
SETS = {
    "first": [gene.upper() for gene in GENES[:40]] + ["NOT_MEASURED"],
    "second": GENES[40:70],
    "tiny": GENES[:3],
    **problems.random_sets(GENES, 60, np.arange(5, 200), 0),
}


def fit_of(loadings, genes=GENES, **columns):
    """A fit that selects exactly its non-zero loadings."""
    rank = loadings.shape[1]
    frequency = pd.DataFrame((loadings != 0) * 1.0, genes, factor_names(rank))
    views = [Views(tuple(dict.fromkeys(columns["view"])), "samples")] if "view" in columns else []
    return build_fit(
        None,
        loadings,
        np.ones((1, rank)),
        factors={},
        info={},
        records=[ByStability(frequency), *views],
        axes=(pd.DataFrame(columns, genes), pd.DataFrame(index=["a"])),
    )


@pytest.fixture(scope="module")
def fit():
    loadings = np.zeros((1000, 2))
    loadings[:30, 0], loadings[500:505, 0] = np.linspace(3, 2, 30), 1
    loadings[45:60, 0] = -1
    return fit_of(loadings)


def test_each_sign_is_tested_and_genes_keep_the_users_spelling(fit):
    table = fo.enrich(fit, SETS)
    up, down = (table[table["direction"] == way].iloc[0] for way in ("up", "down"))
    assert (up["gene_set"], up["set_size"], up["overlap"]) == ("first", 40, 30)
    assert up["fold_enrichment"] == pytest.approx((30 / 35) / (40 / 1000))
    assert up["genes"] == ";".join(GENES[:30])
    assert (down["gene_set"], down["overlap"]) == ("second", 15)
    assert set(table["factor"]) == {"F1"}
    assert table["pvalue"].is_monotonic_increasing
    assert "tiny" not in set(table["gene_set"])


def test_options_limit_the_lists_and_the_sets(fit):
    table = fo.enrich(fit, SETS, top_genes=10, min_size=3, max_size=40, factors="F1")
    assert table.set_index("gene_set").loc["first", "genes"] == ";".join(GENES[:10])
    assert table["set_size"].agg(["min", "max"]).tolist() == [3, 40]


@pytest.mark.skipif(not shutil.which("Rscript"), reason="R is not installed")
def test_over_representation_agrees_with_r(fit):
    chosen = set(fit.genes.index[fit.loadings["F1"] > 0].str.upper())
    sets = {n: set(map(str.upper, g)) - {"NOT_MEASURED"} for n, g in SETS.items() if n != "tiny"}
    counts = "\n".join(f"{len(genes & chosen)} {len(genes)}" for genes in sets.values())
    code = (
        "x <- read.table(file('stdin')); p <- phyper(x$V1 - 1, x$V2, 1000 - x$V2, 35, FALSE);"
        "cat(sprintf('%.17g %.17g', p, p.adjust(p, 'BH')))"
    )
    output = subprocess.check_output(["Rscript", "-e", code], input=counts, text=True)
    expected = pd.DataFrame(np.array(output.split(), float).reshape(-1, 2), list(sets))
    table = fo.enrich(fit, SETS).query("direction == 'up'").set_index("gene_set")
    assert len(table) == (expected[0] < 1).sum() < len(sets)
    np.testing.assert_allclose(table[["pvalue", "padj"]], expected.loc[table.index], rtol=1e-9)


@pytest.mark.parametrize("length", [10, 50, pytest.param(700, marks=pytest.mark.slow)])
def test_random_lists_rarely_give_a_term(length):
    sets, rng = fo.datasets.gene_sets("go_bp"), np.random.default_rng(length)
    genes = list(fo.datasets.influenza().var_names)
    strengths = np.maximum(length - np.arange(len(genes)), 0.0)
    loadings = rng.permuted(np.tile(strengths, (200, 1)), axis=1).T
    table = fo.enrich(fit_of(loadings, genes), sets)
    assert table["factor"].nunique() == 200
    assert table.query("padj < 0.05")["factor"].nunique() <= 10


def test_a_long_list_is_tested_whole_and_at_its_top():
    genes = [f"Gene{i}" for i in range(4000)]
    loadings = np.maximum(1500.0 - np.arange(4000), 0)[:, None]
    sets = {
        "sharp": genes[:6] + genes[3000:3006],
        "deep": genes[400:1500:20] + genes[3000:3005],
        **problems.random_sets(genes, 200, np.arange(10, 200), 0),
    }
    found = fo.enrich(fit_of(loadings, genes), sets).query("padj < 0.01").set_index("gene_set")
    assert found["list_size"].to_dict() == {"deep": 1500, "sharp": 30}
    assert found.loc["sharp", "genes"] == ";".join(genes[:6])
    # Half of the level goes to the whole list, and a sixth to each of its three cuts.
    expected = [2 * stats.hypergeom.sf(54, 4000, 60, 1500), 6 * stats.hypergeom.sf(5, 4000, 12, 30)]
    np.testing.assert_allclose(found["pvalue"], expected)
    whole = fo.enrich(fit_of(loadings, genes), sets, top_genes=1500)
    assert list(whole.query("padj < 0.01")["gene_set"]) == ["deep"]


@pytest.mark.slow
def test_the_long_list_of_the_cerebellum_holds_protein_folding(shared_data):
    adata = counts_of(shared_data / "cerebellum")
    table = fo.enrich(fo.sparse_cp(adata, ["sex", "time"], rank=1), fo.datasets.gene_sets("go_bp"))
    folding = table[table["gene_set"].str.startswith("protein folding (")].iloc[0]
    assert folding["padj"] < 1e-4
    assert folding["list_size"] > 300


@pytest.mark.slow
def test_probes_of_one_gene_count_once(fit):
    doubled = np.repeat(fit.loadings.to_numpy(), 2, axis=0)
    probes = fit_of(doubled, [f"p{i}" for i in range(2000)], symbol=np.repeat(GENES, 2))
    with pytest.raises(fo.InputError, match="gene_symbols='symbol'"):
        fo.enrich(probes, SETS)
    for method in ("ora", "gsea"):
        found = fo.enrich(probes, SETS, gene_symbols="symbol", method=method)
        pd.testing.assert_frame_equal(found, fo.enrich(fit, SETS, method=method))


@pytest.mark.slow
def test_each_view_is_tested_against_its_own_genes(fit):
    views, names = np.repeat(["rna", "protein", "peaks"], [1000, 500, 50]), GENES + GENES[:500]
    names += [f"chr1:{i}" for i in range(50)]
    loadings = fit.loadings.to_numpy()[np.r_[:1000, :500, :50]]
    several = fit_of(loadings, list(map(str, range(1550))), view=views, gene=names)
    with pytest.warns(fo.FactoromeWarning, match="peaks"):
        table = fo.enrich(several, SETS, method="gsea")
    assert set(table.query("gene_set == 'first' and padj < 0.01")["view"]) == {"rna", "protein"}


@pytest.mark.slow
def test_fits_of_the_chi_squared_rule():
    data, sets, _ = problems.planted(60, 1500, [50, 30], decoys=20)
    table = fo.enrich(fo.pca(data, rank=5), sets)
    assert table.groupby("factor")["gene_set"].first().to_dict() == {"F1": "P1", "F2": "P2"}
    paired = fo.enrich(fo.cross_svd({"a": data[:30], "b": data[30:]}, rank=3), sets)
    assert set(paired.query("gene_set == 'P1' and padj < 1e-6")["view"]) == {"a", "b"}


@pytest.mark.slow
def test_gsea_is_gseapys_test_and_does_not_depend_on_threads():
    import gseapy

    loadings = np.random.default_rng(0).normal(size=(1000, 1))
    loadings[:40] += 1.5
    loadings[40:70] -= 1.5
    fit = fit_of(loadings)
    table = fo.enrich(fit, SETS, method="gsea", n_jobs=1)
    pd.testing.assert_frame_equal(table, fo.enrich(fit, SETS, method="gsea", n_jobs=2))
    found = table.query("padj < 0.001").set_index("gene_set")
    assert found["direction"].to_dict() == {"first": "up", "second": "down"}
    direct = gseapy.prerank(fit.loadings["F1"], {"second": SETS["second"]}, threads=1).res2d.iloc[0]
    assert found.loc["second", "nes"] == pytest.approx(direct["NES"], rel=0.05)
    assert set(found.loc["second", "genes"].split(";")) == set(direct["Lead_genes"].split(";"))


@pytest.mark.slow
def test_gsea_takes_no_evidence_from_the_order_of_tied_genes():
    loadings = np.zeros((1000, 1))
    loadings[900:960, 0] = np.linspace(1, 2, 60)
    table = fo.enrich(fit_of(loadings), {**SETS, "true": GENES[900:940]}, method="gsea")
    assert table.query("padj < 0.05")["gene_set"].tolist() == ["true"]
    assert set(table["direction"]) == {"up"}


def test_sets_of_pliers_own_prior_are_reported_by_held_out_auc():
    data, sets, _ = problems.planted(60, 800, [60, 90], decoys=20)
    fit = fo.plier(data, sets, rank=4)
    links = fit.tables["pathways"].set_index("gene_set")
    assert len(fo.enrich(fit)) == len(links)
    library = {"P1": sets["P1"], "renamed": sets["P2"][::-1], "new": sets["P2"][:50]}
    table = fo.enrich(fit, library).drop_duplicates("gene_set").set_index("gene_set")
    assert table["test"].to_dict() == {"P1": "held_out", "renamed": "held_out", "new": "ora"}
    columns = ["auc", "pvalue", "padj"]
    assert table.loc["renamed", columns].tolist() == links.loc["P2", columns].tolist()


@pytest.mark.parametrize("method", ["ora", "gsea"])
def test_a_fit_with_no_factors_gives_an_empty_table(fit, method):
    table = fo.enrich(fit_of(np.zeros((1000, 0))), SETS, method=method)
    assert table.empty
    assert table.dtypes.equals(fo.enrich(fit, SETS).dtypes)


def test_refusals(fit):
    with pytest.raises(fo.InputError, match="Pass `gene_sets`"):
        fo.enrich(fit)
    with pytest.raises(fo.InputError, match='"ora" or "gsea"'):
        fo.enrich(fit, SETS, method="fisher")
    with pytest.raises(fo.InputError, match="no factor F9"):
        fo.enrich(fit, SETS, factors="F9")
