"""Every public function through Python, R and the shell, and the cost of starting and compiling."""

import json
import math
import os
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

from benchmarks import harness
from benchmarks.interface_calls import CALLS, PYTHON_INPUTS, R_INPUTS, SIZES, write_inputs

SHELL = [sys.executable, "-m", "factorome"]
FIRST_FITS = {
    "sparse_cp": "fo.sparse_cp(data, modes)",
    **{
        call.name: call.python
        for call in CALLS
        if call.name in ("programmes", "pca", "hosvd", "cross_svd", "multiomics", "plier")
    },
}
THREADS = 2


def rounds(root, language):
    """A round that warms the process up, then one for each size."""
    inputs = {"python": PYTHON_INPUTS, "r": R_INPUTS, "shell": None}[language]
    listed = {} if language == "shell" else {"warm-up": "small"}
    return {
        name: {
            "folder": str(Path(root, size)),
            "inputs": inputs,
            "calls": {
                call.name: code.format(**SIZES[size]._asdict())
                for call in CALLS
                if (code := getattr(call, language)) and (_has_r() or ".rds" not in code)
            },
        }
        for name, size in (listed | {size: size for size in SIZES}).items()
    }


def _has_r():
    return shutil.which("Rscript") is not None


def _seconds(work, *arguments, **options):
    start = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - start


def _session(folder):
    import factorome as fo

    warnings.simplefilter("ignore", fo.FactoromeWarning)
    os.chdir(folder)
    session = {"fo": fo}
    exec(PYTHON_INPUTS, session)
    return session


def in_python(clock, root):
    times = {}
    with clock:
        for name, work in rounds(root, "python").items():
            session = _session(work["folder"])
            times[name] = {k: _seconds(exec, code, session) for k, code in work["calls"].items()}
    return times


def in_r(root):
    library, plan = Path(root, "library"), Path(root, "rounds.json")
    library.mkdir()
    plan.write_text(json.dumps(rounds(root, "r")))
    _quietly(["R", "CMD", "INSTALL", "--no-docs", "-l", library, harness.ROOT])
    script = Path(__file__).with_suffix(".R")
    return harness.measure_command(["Rscript", script, library, plan], threads=THREADS).result


def _quietly(command, folder=None):
    ended = subprocess.run(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    if ended.returncode:
        sys.exit(f"{shlex.join(map(str, command))} failed:\n{ended.stderr.decode()}")


def in_shell(clock, root):
    def seconds(line, folder):
        overwrite = ["--overwrite"] if "--out" in line else []
        return _seconds(_quietly, [*SHELL, *shlex.split(line), *overwrite], folder)

    with clock:
        return {
            name: {call: seconds(line, work["folder"]) for call, line in work["calls"].items()}
            for name, work in rounds(root, "shell").items()
        }


def start_up(clock, root):
    """Whole processes, the interpreter's own start included."""
    libraries = "import anndata, numba"
    commands = {
        "`python -c pass`": ([sys.executable, "-c", "pass"], 7),
        '`python -c "import factorome"`': ([sys.executable, "-c", "import factorome"], 7),
        "`factorome --help`": ([*SHELL, "--help"], 7),
        f'`python -c "{libraries}"`, which a fit needs': ([sys.executable, "-c", libraries], 3),
        "`factorome demo`": ([*SHELL, "demo"], 1),
    }
    with clock:
        return {
            name: statistics.median(_seconds(_quietly, command, root) for _ in range(repeats))
            for name, (command, repeats) in commands.items()
        }


def first_fit(clock, folder, method, cache):
    """Seconds in numba's compiler, with its cache in this folder."""
    os.environ["NUMBA_CACHE_DIR"] = cache
    from numba.core import event

    spent = []
    with clock, event.install_timer("numba:compile", spent.append):
        exec(FIRST_FITS[method], _session(folder))
    return {"compiling": sum(spent)}


def compile_times(root):
    for method in FIRST_FITS:
        case = {"folder": f"{root}/small", "method": method, "cache": f"{root}/cache-{method}"}
        first, later = (harness.measure(first_fit, **case).result["compiling"] for _ in range(2))
        yield {"First fit": f"`{method}`", "Compiling": first, "In the next process": later}


def call_times(times):
    for call in CALLS:
        yield {"Function": f"`{call.name}`"} | {
            f"{language}, {size}": float(round(found.get(size, {}).get(call.name, math.nan), 3))
            for size in SIZES
            for language, found in times.items()
        }


def describe(size, made):
    shape = SIZES[size]
    return (
        f"*{size.capitalize()}* is {shape.genes:,} genes x {made['samples']} samples with "
        f"{shape.genes // 10:,} gene sets, and {shape.cells:,} cells x {shape.features:,} genes "
        f"({made['stored']:,} stored values)."
    )


def main():
    with tempfile.TemporaryDirectory() as root:
        # As after an install: bytecode is kept, and all three interfaces have their machine code.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ["RETICULATE_PYTHON"] = sys.executable
        os.environ["R_USER_CACHE_DIR"] = root
        sizes = []
        for size in SIZES:
            Path(root, size).mkdir()
            made = harness.measure(write_inputs, folder=Path(root, size), size=size).result
            sizes.append(describe(size, made))
        r_times = in_r(root) if _has_r() else {}
        times = {
            "Python": harness.measure(in_python, root=root, threads=THREADS).result,
            "R": r_times,
            "Shell": harness.measure(in_shell, root=root, threads=THREADS).result,
        }
        starts = harness.measure(start_up, root=root, threads=THREADS).result
        compiling = list(compile_times(root))
    harness.write_section(
        "interfaces",
        "Every function in Python, R and the shell",
        f"Seconds for one call on {THREADS} threads. {' '.join(sizes)} The large inputs are over "
        "ten times a usual study. `pseudobulk` takes the cells, and `multiomics` a tenth of them "
        "as two views. `tune_cp` tries three ranks on three splits, `sparse_cp` is given its "
        "rank and sparsity and `plier` its rank; other options are the defaults. The bundled data "
        "have one size. "
        "`benchmarks/interface_calls.py` lists the calls.",
        "Python and R each make all calls in one warm process, on data in memory. A shell time "
        "is a whole process: it imports the libraries, reads its input and writes its result, and "
        "for a method also the tables and the report. Plots are drawn to PNG. `embed` in the shell "
        "includes umap-learn's own compilation, which that library repeats in every process.",
        harness.table(call_times(times)),
        "### Start-up and compilation",
        harness.table({"Process": name, "Seconds": value} for name, value in starts.items()),
        "Each method starts from an empty cache here; the methods share some of their loops.",
        harness.table(compiling),
    )
