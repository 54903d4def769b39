"""What is already on disk, and a fit that has been paid for, are never lost."""

import ctypes
import gzip
import shutil
import signal
import sys
import tempfile
import time
from functools import wraps
from pathlib import Path

import pandas as pd
import pytest

import factorome as fo

PCA = "--method pca --rank 2 --out out"

pytestmark = pytest.mark.usefixtures("short_report")


def contents(folder="."):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def failing(function, error):
    @wraps(function)
    def fail(*_, **__):
        raise error

    return fail


@pytest.fixture
def earlier(shell, fitted):
    shutil.copytree(fitted, "out")
    Path("out/notes.txt").write_text("mine")
    return contents("out")


def cut(name, transform=bytes):
    whole = transform(Path(name).read_bytes())
    return whole[: whole.index(b",", len(whole) // 2) + 1]


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("bad.csv", lambda: cut("counts.csv")),
        ("bad.csv.gz", lambda: cut("counts.csv", gzip.compress)),
        ("bad.h5ad", lambda: cut("counts.h5ad")),
        ("bad.csv", lambda: Path("counts.h5ad").read_bytes()),
        ("bad.h5ad", lambda: Path("counts.csv").read_bytes()),
        ("bad.xlsx", lambda: Path("counts.csv").read_bytes()),
        ("bad.csv", lambda: b""),
        ("bad.csv", lambda: b"<html>\n<body>Not found</body>\n</html>\n"),
    ],
)
def test_a_truncated_or_wrong_file_changes_nothing(refusal, earlier, name, damage):
    Path(name).write_bytes(damage())
    assert name in refusal(f"run {name} {PCA} --overwrite")
    assert contents("out") == earlier
    assert name in refusal(f"run {name} --method pca --out new")
    assert not Path("new").exists()


@pytest.mark.parametrize("name", ["counts.h5ad", "counts.csv", "cut.h5ad", "absent.h5ad"])
def test_what_is_no_whole_fit_changes_nothing(refusal, earlier, name):
    Path("cut.h5ad").write_bytes(cut("out/fit.h5ad"))
    assert name in refusal(f"report {name} --out out/report.html --overwrite")
    assert name in refusal(f"export {name} --out out --overwrite")
    assert contents("out") == earlier


@pytest.mark.parametrize(
    "line",
    [
        f"run absent.csv {PCA}",
        "tune absent.csv --modes a,b --out out",
        "demo --out out",
        "export absent.h5ad --out out",
        "report absent.h5ad --out out/report.html",
        "select absent.h5ad --out out/scores.csv",
        "project absent.h5ad absent.csv --out out/scores.csv",
        "pseudobulk absent.h5ad --by a --out out/fit.h5ad",
        "influenza --out out/scores.csv",
    ],
)
def test_results_are_not_overwritten_unasked_and_that_is_seen_first(refusal, earlier, line):
    assert "--overwrite" in refusal(line)
    assert contents("out") == earlier


def test_overwriting_leaves_no_stale_result_and_spares_other_files(shell, earlier):
    shell(f"run counts.csv {PCA} --overwrite")
    shell("run counts.csv --method pca --rank 2 --out fresh")
    left = {path.name for path in contents("out")}
    assert left == {path.name for path in contents("fresh")} | {"notes.txt"}
    assert {"enrichment.csv", "modes.csv"} <= {p.name for p in earlier} - left
    assert Path("out/loadings.csv").read_bytes() == Path("fresh/loadings.csv").read_bytes()


def test_inputs_and_the_users_own_files_are_safe_even_from_overwrite(refusal, earlier):
    shutil.copy("sets.gmt", "pathways.csv")
    before = contents()
    assert "pathways.csv" in refusal("run counts.csv --method pca --out . --overwrite")
    assert "is an input" in refusal(f"run out/loadings.csv {PCA} --overwrite")
    assert "is an input" in refusal("project out counts.csv --out ./counts.csv --overwrite")
    assert "is an input" in refusal("annotate out counts.h5ad --out out/fit.h5ad --overwrite")
    assert "counts.csv is a file" in refusal("run absent.csv --method pca --out counts.csv/x")
    assert contents() == before


def test_the_fit_survives_a_later_failure_and_export_completes_it(shell, earlier, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(fo, "select_genes", failing(fo.select_genes, RuntimeError("broken")))
        patch.setattr(fo, "report", failing(fo.report, OSError(28, "No space left", "report.html")))
        outcome = shell(f"run counts.h5ad {PCA} --overwrite", status=1)
    assert "selected_genes.csv, report.html could not be made" in outcome.err
    assert "Traceback" not in outcome.err
    assert fo.load("out/fit.h5ad").info["method"] == "pca"
    assert Path("out/associations.csv").exists()
    assert not Path("out/report.html").exists()

    saved = Path("out/fit.h5ad").read_bytes()
    shell("export out --out out --overwrite")
    assert Path("out/fit.h5ad").read_bytes() == saved
    assert Path("out/report.html").exists()
    assert Path("out/selected_genes.csv").exists()


def test_a_folder_taken_during_the_fit_costs_neither_result(shell, fitted, monkeypatch, tmp_path):
    pca = fo.pca

    @wraps(pca)
    def overtaken(*arguments, **options):
        shutil.copytree(fitted, "out")
        return pca(*arguments, **options)

    monkeypatch.setattr(fo, "pca", overtaken)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    message = shell(f"run counts.csv {PCA}", status=1).err
    [refuge] = tmp_path.glob("factorome-*/fit.h5ad")
    assert str(refuge) in message
    assert fo.load(refuge).info["method"] == "pca"
    assert Path("out/fit.h5ad").read_bytes() == (fitted / "fit.h5ad").read_bytes()


@pytest.mark.parametrize("step", ["pca", "save"])
def test_an_interrupt_before_the_fit_is_saved_changes_nothing(shell, earlier, monkeypatch, step):
    monkeypatch.setattr(fo, step, failing(getattr(fo, step), KeyboardInterrupt()))
    assert shell(f"run counts.csv {PCA} --overwrite", status=130).err.endswith("Interrupted.\n")
    assert contents("out") == earlier


@pytest.mark.parametrize("then_fails", [False, True])
def test_a_signal_that_lands_in_a_callback_is_not_lost(shell, monkeypatch, then_fails):
    @wraps(fo.pca)
    def compiling(*_, **__):
        ctypes.CFUNCTYPE(None)(lambda: signal.raise_signal(signal.SIGTERM))()
        if then_fails:
            raise RuntimeError("no compiled object")
        for _ in range(1000):
            time.sleep(0.01)
        print("The signal was lost.", file=sys.stderr)

    monkeypatch.setattr(fo, "pca", compiling)
    assert shell(f"run counts.csv {PCA}", status=143).err.splitlines()[1:] == ["Interrupted."]


def test_names_that_look_like_formulas_stay_text_in_every_table(shell):
    data = fo.read("counts.h5ad")
    data.var_names, data.obs_names = "=" + data.var_names, "@" + data.obs_names
    data.obs = pd.DataFrame({"=a": "=" + data.obs["colony"].astype(str), "+b": data.obs["time"]})
    data.write_h5ad("odd.h5ad")
    shell("run odd.h5ad --modes =a,+b --rank 2 --sparsity 2 --out out")
    for name in ("loadings", "scores", "modes", "selected_genes", "associations", "sample_table"):
        cells = pd.read_csv(f"out/{name}.csv", header=None, dtype=str).stack().dropna()
        assert not cells.str.match("[=@+]").any()
        assert cells.str.match("'[=@+]").any()
    assert fo.load("out/fit.h5ad").genes.index.str.startswith("=").all()
