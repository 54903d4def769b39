"""What only a process of its own can show: imports, compilation and signals."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import factorome as fo

HEAVY = {"anndata", "gseapy", "h5py", "jinja2", "matplotlib", "numba", "numpy", "pandas", "rich"}
HEAVY |= {"pyarrow", "scipy", "sklearn"}
COMMAND = [sys.executable, "-m", "factorome"]
MAIN = "from factorome.cli.main import main; main()"


def python(*arguments, **options):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=True, **options)


def imported(code, *arguments):
    """The modules that a process has loaded by the time it ends."""
    listing = "import atexit, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr))"
    return set(python("-c", f"{listing}; {code}", *arguments).stderr.split())


def test_importing_the_package_loads_nothing_else():
    added = imported("import factorome") - imported("pass")
    assert {m for m in added if m.split(".")[0] not in sys.stdlib_module_names} == {
        "factorome",
        "factorome.public",
    }


@pytest.mark.parametrize("arguments", [["--help"], ["run", "--help"], ["--version"]])
def test_help_loads_nothing_heavy(arguments):
    modules = imported(MAIN, *arguments)
    assert "typer" in modules
    assert not modules & HEAVY


@pytest.mark.slow
def test_reading_a_fit_loads_no_solver_and_no_plotting(fitted):
    modules = imported(MAIN, "select", fitted)
    assert "h5py" in modules
    assert not modules & {"anndata", "gseapy", "matplotlib", "numba", "scipy.stats", "sklearn"}


@pytest.mark.slow
def test_a_read_only_install_compiles_once_and_says_so(tmp_path):
    site = tmp_path / "site"
    shutil.copytree(
        fo.__path__[0], site / "factorome", ignore=shutil.ignore_patterns("__pycache__")
    )
    for module in site.rglob("__init__.py"):  # unlike permissions, this stops root as well
        module.with_name("__pycache__").touch()
    before = sorted(site.rglob("*"))
    environment = {name: value for name, value in os.environ.items() if "NUMBA" not in name}
    environment |= {"PYTHONPATH": str(site), "HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path)}
    script = """
import factorome as fo
from numba.core import event
data = fo.datasets.simulate(n_genes=200, n_species=1)
with event.install_recorder("numba:compile") as compilations:
    fit = fo.sparse_cp(data, ["colony", "time"], rank=2, sparsity=1, resamples=2)
print(fo.__path__[0], len(compilations.buffer), fit.info["loss"], sep="\\n")
"""
    first, second = (python("-c", script, env=environment, cwd=tmp_path) for _ in range(2))
    place, compiled, loss = first.stdout.splitlines()
    assert Path(place).parent == site
    assert int(compiled) > 0
    assert first.stderr.count("Compiling") == 1
    assert second.stdout.splitlines() == [place, "0", loss]
    assert "Compiling" not in second.stderr
    assert sorted(site.rglob("*")) == before


@pytest.mark.slow
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_a_long_search_cleanly(study, tmp_path, stop):
    search = [
        "tune",
        study / "counts.h5ad",
        "--modes",
        "colony,time",
        "--splits",
        "3000",
        "-j",
        "2",
    ]
    with subprocess.Popen(
        [*COMMAND, *search, "--out", tmp_path / "out"],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # off in background jobs
    ) as process:
        try:
            next(line for line in process.stderr if "% after" in line)  # progress
            process.send_signal(stop)
            rest = process.communicate(timeout=60)[1]
        finally:
            process.kill()
    assert process.returncode == 128 + stop
    assert rest.splitlines()[-1] == "Interrupted."
    assert "Traceback" not in rest
    assert "Warning" not in rest
    assert not list(tmp_path.iterdir())
