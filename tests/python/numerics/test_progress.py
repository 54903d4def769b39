"""Progress is one bar for a call, or a few plain lines in a log."""

import io
import itertools
import os
import pickle
import re
import sys
from contextlib import redirect_stderr, suppress
from types import SimpleNamespace

import pytest
from typer.testing import CliRunner

import factorome as fo
from factorome.cli.main import build_app
from factorome.numerics.parallel import progress as module
from factorome.numerics.parallel.progress import one_bar, progress, stage
from factorome.numerics.parallel.threads import run_tasks


@pytest.fixture
def slow_clock(monkeypatch):
    """A second passes whenever the progress looks at its clock."""
    monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=itertools.count().__next__))
    yield
    fo.show_progress(True)


@one_bar("Work")
def work(steps=30):
    with stage("searching", 0.6):
        for _ in range(3):
            count(steps)
    count(steps, share=1)


def count(steps, share=0.5):
    with progress(steps, "trials", share=share) as bar:
        for _ in range(steps):
            bar.update()


def percentages(text):
    return [int(number) for number in re.findall(r"(\d+)%", text)]


def test_a_quick_call_is_silent(capsys):
    work()
    assert capsys.readouterr() == ("", "")


def test_a_log_gets_a_few_plain_lines(slow_clock, capsys):
    work(1000)
    log = capsys.readouterr().err
    *lines, last = log.split("\n")[:-1]
    assert [percent // 20 for percent in percentages(log)] == [0, 1, 2, 3, 4]
    assert all(
        re.fullmatch(r"Work: \d+% after [\w ]+, (searching|trials [\d,]+/1,000)", x) for x in lines
    )
    assert re.fullmatch(r"Work: done after [\w ]+", last)


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_a_terminal_gets_one_bar_that_only_rises_and_is_erased(slow_clock):
    import termios

    reader, writer = os.openpty()
    termios.tcsetwinsize(writer, (24, 80))
    with os.fdopen(writer, "w", encoding="utf-8") as terminal, redirect_stderr(terminal):
        work(5)
    shown = b""
    with os.fdopen(reader, "rb", buffering=0) as screen, suppress(OSError):  # Linux's end of file
        while more := screen.read(4096):
            shown += more
    *frames, erased = filter(None, shown.decode().split("\r"))
    assert all(re.match(r"Work: +\d+%\|.{20}\| \d", frame) for frame in frames)
    rising = percentages("".join(frames))
    assert rising == sorted(rising)
    assert len(set(rising)) > 15
    assert not erased.strip(" ")
    assert b"\n" not in shown


def test_a_notebook_gets_the_bar(slow_clock):
    notebook = type("OutStream", (io.StringIO,), {"__module__": "ipykernel.iostream"})()
    with redirect_stderr(notebook):
        work()
    assert "%|" in notebook.getvalue()
    assert "\n" not in notebook.getvalue()


def test_tasks_on_threads_start_no_bars_of_their_own(slow_clock, capsys):
    run_tasks(count, [30, 30], n_jobs=2)
    assert not capsys.readouterr().err


def test_an_interrupted_call_is_not_done_and_the_next_starts_afresh(slow_clock, capsys):
    def results():
        with progress(50, "trials") as bar:
            while True:
                yield bar.update()

    unfinished = results()

    @one_bar("First")
    def interrupted():
        list(itertools.islice(unfinished, 10))
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert re.fullmatch(r"First: 0% .*\n", capsys.readouterr().err)
    work()
    unfinished.close()
    assert {line.split(":")[0] for line in capsys.readouterr().err.splitlines()} == {"Work"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("method", "title"), [("sparse_cp", "Sparse CP"), ("programmes", "Programmes")]
)
def test_one_bar_spans_a_fit(method, title, slow_clock, capsys):
    data = fo.datasets.simulate(n_genes=200, n_species=1, n_colonies=8)
    getattr(fo, method)(data, ["colony", "time"], rank=2)
    lines = [line for line in capsys.readouterr().err.splitlines() if " after " in line]
    assert 3 <= len(lines) <= 6
    assert all(line.startswith(f"{title}: ") for line in lines)
    assert ["done" in line for line in lines] == [False] * (len(lines) - 1) + [True]


def test_it_can_be_switched_off(slow_clock, capsys):
    fo.show_progress(False)
    work()
    assert not capsys.readouterr().err


@pytest.mark.parametrize("flags", [[], ["--no-progress"]])
def test_the_shell_can_switch_it_off(flags, slow_clock, tmp_path, monkeypatch):
    fo.datasets.simulate(n_genes=50).write_h5ad(tmp_path / "in.h5ad")
    command = ["convert", str(tmp_path / "in.h5ad"), "--out", str(tmp_path / "out.h5ad")]
    monkeypatch.setattr(module, "_SILENT_SECONDS", 0)
    result = CliRunner().invoke(build_app(), [*flags, *command])
    assert result.exit_code == 0
    assert ("Reading: done" in result.stderr) == (not flags)


def test_a_function_with_a_bar_can_be_sent_to_another_process():
    assert pickle.loads(pickle.dumps(fo.pca)) is fo.pca
