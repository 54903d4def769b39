"""Measure a case in a fresh process, and write the results to docs/benchmarks.md.

A case is a module-level function. It sets up, runs the work to be measured under ``with clock:``
and returns a JSON-able dict, or nothing::

    def ours(clock, rank):
        data = load()
        fit(data[:100], rank)      # warm: imports and the compile cache
        with clock:
            result = fit(data, rank)
        return {"loss": result.loss}

    run = measure(ours, rank=10)
    peer = measure(theirs, peer=Peer("name", ["name==1.0"]), rank=10)

Peers import this module and the suite's in their own environments, so this one needs only the
standard library, and a suite imports factorome inside its functions.
"""

import ctypes
import json
import math
import os
import platform
import re
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from importlib import import_module, metadata
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PAGE = ROOT / "docs/benchmarks.md"
_THREAD_SETTINGS = ("OMP", "OPENBLAS", "MKL", "NUMBA")
_KERNEL_OVERRIDES = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
_RUSAGE_BYTES = 1 if sys.platform == "darwin" else 1024


@dataclass(frozen=True)
class Run:
    """One measurement. If a peer could not run, the numbers are NaN and ``problem`` says why."""

    seconds: float = math.nan  # wall time: the median over the case's ``with clock`` blocks
    peak_mb: float = math.nan  # peak resident memory of the process in those blocks
    added_mb: float = math.nan  # that peak, less what was resident when the first block began
    result: dict = field(default_factory=dict)
    problem: str = ""


@dataclass(frozen=True)
class Peer:
    """A Python tool in its own environment, made on first use under build/peers.

    The variable FACTOROME_PEER_<NAME> can name a ready environment instead.
    """

    name: str
    requirements: Sequence[str]
    python: str = "3.11"

    def interpreter(self) -> Path:
        if ready := os.environ.get(f"FACTOROME_PEER_{self.name.upper()}"):
            return Path(ready) / "bin/python"
        home = ROOT / "build/peers" / self.name
        stamp, wanted = home / "requirements.txt", "\n".join(self.requirements)
        if not stamp.exists() or stamp.read_text() != wanted:
            uv = [sys.executable, "-m", "uv", "--quiet"]
            subprocess.run([*uv, "venv", "--clear", "--python", self.python, home], check=True)
            subprocess.run(
                [*uv, "pip", "install", "--python", home, *self.requirements], check=True
            )
            stamp.write_text(wanted)
        return home / "bin/python"


class Clock:
    """Times each ``with`` block, and follows the peak memory within them."""

    def __init__(self) -> None:
        self.laps: list[float] = []
        self.before = self.peak = 0.0

    def __enter__(self) -> None:
        with suppress(AttributeError):  # or what the set-up freed would be reused uncounted
            ctypes.CDLL(None).malloc_trim(0)
        with suppress(OSError):  # Linux alone can forget the peak of the set-up
            Path("/proc/self/clear_refs").write_text("5")
        self.before = self.before or _peak_mb()
        self._start = time.perf_counter()

    def __exit__(self, *_) -> None:
        self.laps.append(time.perf_counter() - self._start)
        self.peak = max(self.peak, _peak_mb())


def measure(
    case: Callable,
    /,
    *,
    peer: Peer | None = None,
    optional: bool = False,
    threads: int = 1,
    timeout: float | None = None,
    **arguments,
) -> Run:
    """Call ``case(clock, **arguments)`` in a fresh process with this many threads.

    A failure raises, unless the case is a ``peer``'s or ``optional``: then it is reported.
    """
    environment = {k: v for k, v in os.environ.items() if k not in _KERNEL_OVERRIDES}
    environment |= {f"{library}_NUM_THREADS": str(threads) for library in _THREAD_SETTINGS}
    module = Path(case.__code__.co_filename).resolve().relative_to(ROOT).with_suffix("")
    with tempfile.TemporaryDirectory() as folder:
        answer = Path(folder) / "run.json"
        request = [".".join(module.parts), case.__name__, json.dumps(arguments, default=os.fspath)]
        try:
            python = peer.interpreter() if peer else sys.executable
            command = [python, "-m", "benchmarks.harness", *request, answer]
            subprocess.run(command, cwd=ROOT, env=environment, timeout=timeout, check=True)
        except (OSError, subprocess.SubprocessError) as error:
            if not (peer or optional):
                raise
            late = isinstance(error, subprocess.TimeoutExpired)
            run = Run(problem=f"stopped after {timeout:g} s" if late else "could not be run")
        else:
            run = Run(**json.loads(answer.read_text()))
    label = " ".join([case.__name__, *(f"{k}={v}" for k, v in arguments.items())])[:150]
    print(f"{label}: {run.problem or f'{run.seconds:.3g} s, {run.peak_mb:.0f} MB'}", flush=True)
    return run


def measure_command(command: Sequence, *, optional: bool = False, threads: int = 1) -> Run:
    """Measure a whole command, such as an R script. Its peak memory includes its set-up.

    If its last line of output is a JSON object, that is the result, and a ``seconds`` entry there
    replaces the time of the whole command.
    """
    run = measure(_command, optional=optional, threads=threads, command=list(map(str, command)))
    reported = {key: run.result[key] for key in ("seconds", "peak_mb") if key in run.result}
    return replace(run, added_mb=math.nan, **reported)


def _command(clock: Clock, command: list[str]) -> dict:
    with clock:
        output = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    last = output.strip().rpartition("\n")[2]
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * _RUSAGE_BYTES / 1e6
    return {"peak_mb": peak} | (json.loads(last) if last.startswith("{") else {})


def real_data() -> Path | None:
    """The folder that FACTOROME_TEST_DATA names, if it is set."""
    folder = os.environ.get("FACTOROME_TEST_DATA")
    return Path(folder).resolve() if folder else None


def versions(*packages: str) -> str:
    """Such as "numpy 2.0.1, scipy 1.14.0". Call it inside a case for a peer's environment."""
    return ", ".join(f"{package} {metadata.version(package)}" for package in packages)


def table(rows: Iterable[Mapping[str, object]]) -> str:
    """A Markdown table. Floats get three significant digits, and NaN a dash."""
    rows = list(rows)
    columns = list(dict.fromkeys(column for row in rows for column in row))
    lines = [columns, ["---"] * len(columns)]
    lines += [[cell(row.get(column, math.nan)) for column in columns] for row in rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def cell(value: object) -> str:
    """A value as a table shows it."""
    if not isinstance(value, float):
        return str(value).replace("|", r"\|")
    if math.isnan(value):
        return "-"
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def write_section(suite: str, title: str, *paragraphs: str) -> None:
    """Replace this suite's section of the page, adding its command, hardware and versions."""
    begin, end = f"<!-- begin {suite} -->", f"<!-- end {suite} -->"
    software = versions("factorome", "numpy", "scipy", "numba")
    origin = (
        f"Command: `make bench SUITE={suite}`. Hardware: {_hardware()}. "
        f"Python {platform.python_version()}, {software}."
    )
    section = "\n\n".join([begin, f"## {title}", *filter(None, paragraphs), origin, end])
    before, found, rest = PAGE.read_text().partition(begin)
    after = rest.partition(end)[2] if found else "\n"
    PAGE.write_text(f"{before.rstrip()}\n\n{section}{after}")
    print(section, flush=True)


def _hardware() -> str:
    processor = _proc_field("cpuinfo", "model name") or platform.processor() or "unknown processor"
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    return f"{processor} ({platform.machine()}), {os.cpu_count()} cores, {memory:.0f} GiB"


def _proc_field(file: str, name: str) -> str | None:
    path = Path("/proc", file)
    match = path.exists() and re.search(rf"^{name}\s*:\s*(.+)", path.read_text(), re.MULTILINE)
    return match[1] if match else None


def _peak_mb() -> float:
    # On Linux getrusage starts from the parent's peak, so it serves only where /proc is missing.
    if peak := _proc_field("self/status", "VmHWM"):
        return int(peak.split()[0]) * 1024 / 1e6
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * _RUSAGE_BYTES / 1e6


def _run_case(module: str, case: str, arguments: str, answer: str) -> None:
    clock = Clock()
    result = getattr(import_module(module), case)(clock, **json.loads(arguments))
    run = Run(statistics.median(clock.laps), clock.peak, clock.peak - clock.before, result or {})
    Path(answer).write_text(json.dumps(vars(run), default=lambda array: array.tolist()))


if __name__ == "__main__":
    _run_case(*sys.argv[1:])
