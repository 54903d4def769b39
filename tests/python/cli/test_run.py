"""The shell gives what the library gives, for every method."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from anndata import AnnData
from scipy import sparse

import factorome as fo

pytestmark = pytest.mark.usefixtures("short_report")


def assert_same_fit(folder, expected):
    fit = fo.load(Path(folder) / "fit.h5ad")
    assert fit.rank == expected.rank > 0
    assert fit.info["parameters"] == expected.info["parameters"]
    for name in ("loadings", "scores"):
        written = pd.read_csv(Path(folder) / f"{name}.csv", index_col=0)
        assert list(written.index) == list(getattr(expected, name).index)
        np.testing.assert_allclose(written, getattr(expected, name), rtol=1e-5, atol=1e-6)


@pytest.fixture
def data(shell):
    return fo.read("counts.h5ad")


def test_a_run_writes_the_fit_its_tables_and_the_report(fitted, data):
    expected = fo.sparse_cp(data, ["colony", "time"], rank=2, sparsity=2, rng=3)
    assert_same_fit(fitted, expected)
    modes = pd.read_csv(fitted / "modes.csv").query("mode == 'time'")
    np.testing.assert_allclose(modes[["F1", "F2"]], expected.modes["time"], atol=1e-6)
    selected = fo.select_genes(expected).query("selected")
    assert list(pd.read_csv(fitted / "selected_genes.csv")["gene"]) == list(selected["gene"])
    assert "time" in set(pd.read_csv(fitted / "associations.csv")["covariate"])
    best = pd.read_csv(fitted / "enrichment.csv").groupby("factor").first()
    assert set(best["gene_set"]) == {"P1", "P2"}
    assert selected["gene"].iloc[0] in (fitted / "report.html").read_text()


@pytest.mark.parametrize(
    ("line", "call"),
    [
        (
            "--modes colony,time --rank 2 --sparsity genes=0.1,time=0.1 --starts 1 --resamples 0 "
            "--nonnegative genes,colony,time",
            lambda data: fo.sparse_cp(
                data,
                ["colony", "time"],
                rank=2,
                sparsity={"genes": 0.1, "time": 0.1},
                nonnegative=["genes", "colony", "time"],
                starts=1,
                resamples=0,
            ),
        ),
        (
            "--method hosvd --modes colony,time --rank genes=3,colony=4,time=2",
            lambda data: fo.hosvd(
                data, ["colony", "time"], rank={"genes": 3, "colony": 4, "time": 2}
            ),
        ),
        (
            "--method plier --gene-sets sets.gmt --rank 4 --hold-out 0",
            lambda data: fo.plier(data, "sets.gmt", rank=4, hold_out=0),
        ),
        ("--method PCA --backed", fo.pca),
        (
            "--method pca --normalize vst --scale none --remove colony --top-genes 100",
            lambda data: fo.pca(
                data,
                preprocess=fo.Preprocess(
                    normalize="vst", scale=None, remove="colony", top_genes=100
                ),
            ),
        ),
    ],
)
def test_methods_of_one_input(shell, data, line, call):
    shell(f"run counts.h5ad {line} --out out")
    assert_same_fit("out", call(data))


def test_cross_svd_takes_two_named_files(shell, data):
    halves = {"a": data[:20].copy(), "b": data[20:].copy()}
    halves["a"].write_h5ad("first.h5ad")
    halves["b"].to_df().to_csv("b.csv")
    shell("run a=first.h5ad b.csv --layout b=genes_in_columns --method cross_svd --out out")
    assert_same_fit("out", fo.cross_svd(halves))


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_multiomics_takes_files_or_mudata_with_options_by_view(shell, data):
    from mudata import MuData

    views = {"rna": data[:, :200].copy(), "atac": data[:, 200:].copy()}
    for name, view in views.items():
        view.write_h5ad(f"{name}.h5ad")
    MuData(views).write("both.h5mu")
    options = "--method multiomics --rank 3 --kinds atac=accessibility --top-genes rna=50"
    shell(f"run rna.h5ad atac.h5ad {options} --out files")
    shell(f"run both.h5mu {options} --out mudata")
    expected = fo.multiomics(
        views,
        rank=3,
        kinds={"atac": "accessibility"},
        preprocess={"rna": fo.Preprocess(top_genes=50)},
    )
    assert_same_fit("files", expected)
    assert_same_fit("mudata", expected)


def test_cells_are_pooled_before_the_fit(shell, data):
    counts = np.random.default_rng(0).multinomial(data.X, [1 / 3] * 3)
    cells = AnnData(
        obs=pd.concat([data.obs] * 3, ignore_index=True).rename(index=str),
        var=data.var,
        layers={"counts": sparse.csr_matrix(np.vstack(counts.transpose(2, 0, 1)))},
    )
    cells.write_h5ad("cells.h5ad")
    pooling = "--layer counts --min-cells 3"
    shell(f"run cells.h5ad --pseudobulk colony,time {pooling} --method pca --rank 3 --out out")
    np.testing.assert_allclose(
        fo.load("out/fit.h5ad").loadings, fo.pca(data, rank=3).loadings, atol=1e-6
    )
    shell(f"pseudobulk cells.h5ad --by colony,time {pooling} --out pooled.csv")
    np.testing.assert_array_equal(fo.read("pooled.csv").X, data.X)


@pytest.mark.parametrize("sheet", ["", "--samples sheet.csv"])
def test_cells_of_several_species_are_pooled_and_joined(shell, data, sheet):
    for name in "ab":
        cells = AnnData(sparse.csr_matrix(data.X), data.obs[["colony", "time"]], data.var)
        cells.write_h5ad(f"{name}.h5ad")
    pd.DataFrame({"a": data.var_names, "b": data.var_names}).to_csv("groups.csv", index=False)
    data.obs[["time"]].to_csv("sheet.csv")
    pooling = "--pseudobulk species,colony --min-cells 1 --normalize none --scale none"
    shell(f"run a.h5ad b.h5ad --orthologs groups.csv {sheet} {pooling} --method pca --out out")
    fit = fo.load("out/fit.h5ad")
    sums = data.to_df().groupby(data.obs["colony"], observed=True).sum()
    assert list(fit.samples["species"]) == ["a"] * len(sums) + ["b"] * len(sums)
    np.testing.assert_allclose(
        fit.scores @ fit.loadings.T, sums.loc[fit.samples["colony"], fit.genes["a"]], atol=0.05
    )


@pytest.mark.slow
def test_one_command_tells_conserved_from_species_specific_programmes(shell):
    data = fo.datasets.simulate(n_genes=1000, n_shared=2, n_specific=3)
    species = list(data.obs["species"].unique())
    for name in species:
        counts = data[data.obs["species"] == name].to_df()
        counts.add_prefix(f"{name}_").T.iloc[::-1].to_csv(f"{name}.csv")
    groups = pd.DataFrame({name: f"{name}_" + data.var_names for name in species}, data.var_names)
    groups.iloc[:50, 0] = ""
    groups.rename_axis("Orthogroup").to_csv("Orthogroups.tsv", sep="\t")
    data.obs.rename_axis("sample").to_csv("sheet.csv")
    inputs = "sp1.csv sp2.csv sp3.csv --orthologs Orthogroups.tsv --samples sheet.csv"

    shell(f"run {inputs} --modes colony,time --out out")
    loadings = pd.read_csv("out/loadings.csv", index_col=0)
    truth = data.varm["true_loadings"].loc[loadings.index]
    shares = pd.read_csv("out/shares.csv").pivot(index="factor", columns="group", values="share")
    for programme, home in data.uns["true_programmes"]["species"].items():
        share = shares.loc[loadings.corrwith(truth[programme]).abs().idxmax()]
        assert share.min() > 0.15 if home == "all" else share[home] > 0.85

    shell(f"join-orthologs {inputs} --min-species 3 --out joined.h5ad")
    joined = fo.read("joined.h5ad")
    assert joined.n_vars == 950
    np.testing.assert_array_equal(joined.X, data[joined.obs_names, joined.var_names].X)


def test_noise_gives_a_whole_set_of_results_with_no_factor(shell):
    shell("simulate --n-genes 300 --n-species 1 --n-shared 0 --n-specific 0 --out noise.h5ad")
    assert "0 factors" in shell("run noise.h5ad --modes colony,time --out out").out
    assert pd.read_csv("out/selected_genes.csv").empty
    assert pd.read_csv("out/factors.csv").empty


def test_tune_gives_the_librarys_choice_also_from_a_checkpoint(shell, data):
    expected = fo.tune_cp(data, ["colony", "time"], ranks=[1, 2, 3], sparsities=[1, 2.5], splits=3)
    line = "tune counts.h5ad --modes colony,time --ranks 1:3 --sparsities 1,2.5 --checkpoint state"
    first = shell(f"{line} --splits 3 --out out")
    assert f"--rank {expected.rank} --sparsity {expected.sparsity:g}" in first.out
    np.testing.assert_allclose(pd.read_csv("out/tuning.csv")["error"], expected.table["error"])
    assert Path("out/tuning.png").read_bytes().startswith(b"\x89PNG")
    assert shell(f"{line} --splits 3").out == first.out
    assert "checkpoint" in shell(f"{line} --splits 3 --seed 1", status=1).err


def test_a_search_runs_on_a_scheduler(shell):
    from distributed import Client, LocalCluster, get_task_stream

    line = "tune counts.h5ad --modes colony,time --ranks 1:2 --sparsities 2 --splits 2"
    with (
        LocalCluster(
            n_workers=1, processes=False, protocol="tcp", host="127.0.0.1", dashboard_address=None
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
        get_task_stream(client) as tasks,
    ):
        remote = shell(f"{line} --scheduler {cluster.scheduler_address}")
    assert tasks.data
    assert remote.out == shell(line).out


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("absent.csv --method pca --sparsity 2 --modes a,b", "pca does not take --modes, --spars"),
        ("absent.csv --method plier", "plier needs --gene-sets"),
        ("absent.csv --method nmf", "sparse-cp, pca"),
        ("absent.csv --method hosvd", "needs --modes"),
        ("absent.csv --method pca --min-cells 3", "--min-cells needs --pseudobulk"),
        ("absent.csv --method pca --paralogs sum", "--paralogs needs --orthologs"),
        ("a.csv b.csv --modes a,b", "2 inputs"),
        ("counts.h5ad --method multiomics", "a file for each view"),
        ("counts.h5ad --modes colony,time --backed", "Leave --backed out"),
        ("counts.h5ad --modes colony,tiem", "--modes names 'tiem'"),
        ("counts.h5ad --method pca --unit donor", "--unit names 'donor'"),
        ("counts.h5ad --method pca --normalize cpm", "--normalize must be"),
        ("counts.h5ad --method pca --gene-sets blood", "gene sets"),
        ("counts.h5ad --method pca --gene-sets absent.gmt", "absent.gmt"),
    ],
)
def test_a_mistake_is_refused_before_the_fit(refusal, line, words):
    assert words in refusal(f"run {line} --out out")
    assert not Path("out").exists()
