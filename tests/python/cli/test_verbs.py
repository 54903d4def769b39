"""The commands that start from a saved fit, and those that write data."""

import inspect
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.main import get_command

import factorome as fo
from factorome.cli.main import build_app


@pytest.fixture
def fit(fitted):
    return fo.load(fitted / "fit.h5ad")


@pytest.mark.parametrize(
    ("line", "call"),
    [
        ("select {} --factors F2 --all", lambda fit: fo.select_genes(fit, "F2")),
        ("associate {} --covariates time", lambda fit: fo.associate(fit, "time")),
        ("associate {} --formula colony+time", lambda fit: fo.associate(fit, "colony + time")),
        (
            "contrasts {} --covariate time --unit colony",
            lambda fit: fo.contrasts(fit, "time", unit="colony"),
        ),
        (
            "enrich {} --gene-sets sets.gmt --top-genes 20",
            lambda fit: fo.enrich(fit, "sets.gmt", top_genes=20),
        ),
        ("match {0} {0}/fit.h5ad", lambda fit: fo.match_factors(fit, fit)),
        (
            "project {} counts.csv --rescale",
            lambda fit: fo.project(fit, fo.read("counts.csv"), rescale=True).reset_index(
                names="sample"
            ),
        ),
    ],
)
def test_a_verb_prints_the_librarys_table(shell, fitted, fit, line, call):
    printed, expected = shell(line.format(fitted)).table(), call(fit)
    assert len(expected)
    assert list(printed) == list(expected)
    numbers = expected.select_dtypes("number").columns
    np.testing.assert_allclose(printed[numbers], expected[numbers].astype(float))
    assert list(printed.iloc[:, 0]) == list(expected.iloc[:, 0])


def test_embed_passes_its_options_on_and_names_the_samples(shell, fitted, fit, monkeypatch):
    calls = []
    monkeypatch.setattr(fo, "embed", lambda fit, **options: calls.append(options) or fit.scores)
    printed = shell(f"embed {fitted} --neighbors 5 --seed 0 --min-dist 0").table()
    assert calls == [{"n_neighbors": 5, "min_dist": 0, "rng": 0}]
    assert list(printed["sample"]) == list(fit.scores.index)


def test_covariates_measured_after_the_fit_can_be_tested(shell, fitted, fit):
    weight = fit.modes["colony"]["F2"][fit.samples["colony"]].to_numpy()
    pd.DataFrame({"weight": weight}, fit.samples.index).iloc[::-1].to_csv("later.csv")
    tests = shell(f"associate {fitted} --samples later.csv --covariates weight").table()
    assert tests.set_index("factor").at["F2", "r2"] == pytest.approx(1)


def test_annotate_writes_a_copy(shell, fitted, fit):
    shell(f"annotate {fitted} counts.h5ad --key-added cp --out new/annotated.h5ad")
    np.testing.assert_array_equal(fo.read("new/annotated.h5ad").obsm["X_cp"], fit.scores)
    assert "X_cp" not in fo.read("counts.h5ad").obsm


@pytest.mark.slow
def test_show_report_and_plot(shell, refusal, fitted, fit):
    assert shell(f"show {fitted}").out == f"{fit}\n"
    shell(f"report {fitted} --title 'Heat stress' --gene-sets sets.gmt")
    assert "Heat stress" in Path("report.html").read_text()
    assert "gene sets of sets.gmt" in Path("report.html").read_text()
    shell(f"plot heatmap {fitted} --data counts.csv --factors F2 --top 3 --out heat.pdf")
    assert Path("heat.pdf").read_bytes().startswith(b"%PDF")
    shell(f"plot matches {fitted} --other {fitted}")
    assert Path("matches.png").read_bytes().startswith(b"\x89PNG")
    assert len(shell("plot list").out.splitlines()) == len(fo.pl.PLOTS)
    assert "--data" in refusal(f"plot heatmap {fitted}")
    assert "--sigma" in refusal(f"plot variance {fitted} --sigma null")


def test_bundled_data_are_written_whole(shell):
    shell("influenza --out flu.tsv")
    shell("convert flu.tsv --samples flu.samples.tsv --out flu.h5ad")
    written, bundled = fo.read("flu.h5ad"), fo.datasets.influenza()
    np.testing.assert_array_equal(written.X, bundled.X)
    assert list(written.obs["hour"]) == list(bundled.obs["hour"])
    shell("gene-sets blood sets.gmt --out all.gmt")
    expected = fo.datasets.gene_sets("blood") | fo.read_gene_sets("sets.gmt")
    assert fo.read_gene_sets("all.gmt") == expected


def test_doctor_fails_when_the_diagnosis_does(shell, monkeypatch):
    class Diagnosis(str):
        ok = False

    assert fo.__version__ in shell("doctor").out
    monkeypatch.setattr("factorome.doctor.diagnose", lambda: Diagnosis("numba is missing"))
    assert shell("doctor", status=1).out == "numba is missing\n"


COMMANDS = get_command(build_app()).commands


@pytest.mark.parametrize(
    ("command", "functions"),
    [
        ("run", "programmes sparse_cp pca hosvd cross_svd multiomics plier read Preprocess"),
        ("run", "join_orthologs pseudobulk"),
        ("tune", "tune_cp"),
        ("select", "select_genes"),
        ("associate", "associate"),
        ("contrasts", "contrasts"),
        ("preservation", "preservation"),
        ("transfer", "transfer"),
        ("translate", "translate_genes"),
        ("enrich", "enrich"),
        ("project", "project"),
        ("match", "match_factors"),
        ("embed", "embed"),
        ("annotate", "annotate"),
        ("report", "report"),
        ("gene-sets", "read_gene_sets"),
    ],
)
def test_every_option_of_the_library_has_a_flag_with_no_default(command, functions):
    defaults = {option.name: option.default for option in COMMANDS[command].params}
    for name in functions.split():
        parameters = inspect.signature(getattr(fo, name)).parameters.values()
        options = {p.name for p in parameters if p.kind is p.KEYWORD_ONLY}
        options -= {"preprocess", "library"}  # the shell makes these from other flags
        assert options <= set(defaults), name
        assert {defaults[option] for option in options} <= {None, False}, name


def test_the_manual_names_every_command_and_only_real_flags():
    manual = (Path(__file__).parents[3] / "docs/shell.md").read_text()
    flags = {flag for command in COMMANDS.values() for p in command.params for flag in p.opts}
    assert set(re.findall(r"--[a-z-]*[a-z]", manual)) <= flags | {
        "--help",
        "--debug",
        "--no-progress",
    }
    assert [name for name in COMMANDS if not re.search(rf"(`|factorome ){name}\b", manual)] == []
