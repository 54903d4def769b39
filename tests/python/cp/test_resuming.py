"""A search on a Dask cluster, and one that is stopped and resumed."""

import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import joblib
import pytest
from distributed import Client, LocalCluster

import factorome as fo
from factorome.methods.cp import search as cp_search

MODES = ["subject", "hour"]
GRID = {"ranks": range(1, 9), "sparsities": [0.5, 1, 2], "splits": 20}
LOCAL = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}


@pytest.fixture(scope="module")
def client():
    with LocalCluster(n_workers=2, **LOCAL) as cluster, Client(cluster) as connected:
        yield connected


@pytest.fixture
def local_trials(monkeypatch):
    """The trials that this process fits."""
    trials, fit = [], cp_search.score_trials

    def counting(experiment, batch):
        trials.extend(batch)
        return fit(experiment, batch)

    monkeypatch.setattr(cp_search, "score_trials", counting)
    return trials


def finished(path):
    return max(path.read_bytes().count(b"\n") - 1, 0) if path.exists() else 0


def wait_for_trials(path, count):
    deadline = time.monotonic() + 300
    while finished(path) < count and time.monotonic() < deadline:
        time.sleep(0.005)


@pytest.mark.slow
def test_a_cluster_gives_the_result_of_threads_and_gets_the_data_once(small, client, monkeypatch):
    expected = fo.sparse_cp(small, MODES)
    sent, register = [], client.register_plugin
    monkeypatch.setattr(client, "register_plugin", lambda p: register(p) and sent.append(p))
    with joblib.parallel_config("dask"):
        fit = fo.sparse_cp(small, MODES)
    assert fit.tables["tuning"].equals(expected.tables["tuning"])
    assert fit.factors.equals(expected.factors)
    assert fo.select_genes(fit).equals(fo.select_genes(expected))
    assert len(sent) == 3  # for the ranks, sparsities and refits: not for each trial
    left = client.run(lambda dask_worker: [n for n in dask_worker.plugins if "factorome" in n])
    assert not any(left.values())


@pytest.mark.slow
@pytest.mark.parametrize("queued", [False, True])
def test_one_thread_in_all_is_enough_even_if_it_comes_late(small, queued, caplog):
    grid = {"ranks": [1, 2, 3], "sparsities": [0.5, 1], "splits": 3}
    with (
        LocalCluster(n_workers=0 if queued else 1, **LOCAL) as cluster,
        ThreadPoolExecutor(1) as pool,
    ):
        search = pool.submit(fo.tune_cp, small, MODES, **grid, scheduler=cluster.scheduler_address)
        if queued:
            while not (cluster.scheduler.tasks or search.done()):
                time.sleep(0.01)
            cluster.scale(1)
        assert search.result().table.equals(fo.tune_cp(small, MODES, **grid).table)
    assert ("no workers yet" in caplog.text) == queued


@pytest.mark.slow
def test_the_search_survives_the_loss_of_a_worker(small, client, tmp_path):
    path, undisturbed, at_death = tmp_path / "search.jsonl", tmp_path / "threads.jsonl", []
    victim = next(iter(client.run(os.getpid).values()))

    def stop_a_worker():
        wait_for_trials(path, 5)
        os.kill(victim, signal.SIGKILL)
        at_death.append(finished(path))

    stopper = threading.Thread(target=stop_a_worker)
    stopper.start()
    tuning = fo.tune_cp(small, MODES, **GRID, checkpoint=path, scheduler=client.scheduler.address)
    stopper.join()
    assert tuning.table.equals(fo.tune_cp(small, MODES, **GRID, checkpoint=undisturbed).table)
    assert at_death[0] < finished(path) == finished(undisturbed)


@pytest.mark.slow
def test_a_killed_search_resumes_and_refits_nothing(small, client, tmp_path, local_trials):
    path = tmp_path / "search.jsonl"
    small.write_h5ad(tmp_path / "data.h5ad")
    script = (
        "import sys, factorome as fo; data, path, address = sys.argv[1:]; "
        f"fo.tune_cp(fo.read(data), {MODES}, **{GRID}, checkpoint=path, scheduler=address)"
    )
    arguments = [tmp_path / "data.h5ad", path, client.scheduler.address]
    with subprocess.Popen([sys.executable, "-c", script, *arguments]) as process:
        wait_for_trials(path, 20)
        process.kill()
    done = finished(path)
    with path.open("a") as file:
        file.write("[[3, 2, 0.")  # a line cut short
    resumed = fo.tune_cp(small, MODES, **GRID, checkpoint=path)
    refitted = len(local_trials)
    assert resumed.table.equals(fo.tune_cp(small, MODES, **GRID).table)
    whole_search = len(local_trials) - refitted
    assert 20 <= done < whole_search == done + refitted == finished(path)


def test_a_checkpoint_of_another_search_is_refused_and_kept(small, tmp_path, local_trials):
    path, grid = tmp_path / "search.jsonl", {"sparsities": 1, "splits": 3}
    fo.tune_cp(small, MODES, **grid, checkpoint=path)
    before = path.read_bytes()
    for options, cause in [
        ({"rng": 1}, "settings"),
        ({"nonnegative": []}, "settings"),
        ({"preprocess": None}, "preprocessing"),
    ]:
        with pytest.raises(fo.InputError, match=f"other .*{cause}"):
            fo.tune_cp(small, MODES, **grid, **options, checkpoint=path)
    small.X[0, 0] += 1
    with pytest.raises(fo.InputError, match="other data"):
        fo.tune_cp(small, MODES, **grid, checkpoint=path)
    assert path.read_bytes() == before
    assert len(local_trials) == finished(path)


def test_another_file_is_never_taken_for_a_checkpoint(small, tmp_path):
    path = tmp_path / "counts.csv"
    path.write_text("gene,a\ng1,3")
    with pytest.raises(fo.InputError, match="not a checkpoint"):
        fo.tune_cp(small, MODES, checkpoint=path)
    assert path.read_text() == "gene,a\ng1,3"
