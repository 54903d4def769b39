import math
import os
import subprocess
import sys

import pytest

from benchmarks import harness


def report_settings(clock, name):
    with clock:
        return {name: os.environ.get(name), "kernel": os.environ.get("OPENBLAS_CORETYPE")}


def test_a_case_gets_its_threads_and_the_native_blas_kernel(monkeypatch):
    monkeypatch.setenv("OPENBLAS_CORETYPE", "Haswell")
    run = harness.measure(report_settings, threads=3, name="OPENBLAS_NUM_THREADS")
    assert run.result == {"OPENBLAS_NUM_THREADS": "3", "kernel": None}


def test_a_missing_peer_is_reported_and_our_own_failure_raises(monkeypatch, tmp_path):
    monkeypatch.setenv("FACTOROME_PEER_ABSENT", str(tmp_path))
    run = harness.measure(report_settings, peer=harness.Peer("absent", []), name="x")
    assert run.problem == "could not be run"
    assert math.isnan(run.seconds)
    with pytest.raises(subprocess.CalledProcessError):
        harness.measure_command([sys.executable, "-c", "raise SystemExit(1)"])


def test_a_command_can_report_its_own_time():
    run = harness.measure_command([sys.executable, "-c", """print('x\\n{"seconds": 42}')"""])
    assert run.seconds == 42


def test_a_suite_rewrites_only_its_own_section(monkeypatch, tmp_path):
    page = tmp_path / "page.md"
    page.write_text("# Title\n")
    monkeypatch.setattr(harness, "PAGE", page)
    harness.write_section("a", "A", "stale")
    harness.write_section("b", "B", "kept")
    harness.write_section("a", "A", harness.table([{"x": 1234.5, "y": math.nan}]))
    text = page.read_text()
    assert "stale" not in text
    assert text.index("# Title") < text.index("| 1,234 | - |") < text.index("kept")
    assert text.count("make bench SUITE=a") == 1
