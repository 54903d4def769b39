"""Run independent tasks on threads, with prompt interruption."""

import threading
import time
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import AbstractContextManager
from functools import cache
from numbers import Real
from typing import Any, TypeVar

import joblib
import scipy.linalg  # noqa: F401  (loads the BLAS that numba calls, so that it is limited too)
from threadpoolctl import ThreadpoolController

from factorome.numerics.parallel.progress import progress

Task = TypeVar("Task")
Result = TypeVar("Result")

_PATIENCE = 1.0  # seconds
_running = threading.local()


class Abandoned(Exception):
    """Ends a task whose caller has stopped waiting for it."""


def thread_count(n_jobs: int | None) -> int:
    """Threads to use: every core for ``None`` or -1, all but one for -2, and so on."""
    if not isinstance(n_jobs, Real | None):
        raise TypeError(f"`n_jobs` must be a number of threads, not {n_jobs!r}.")
    if n_jobs is not None and n_jobs > 0:
        return int(n_jobs)
    return max(1, joblib.cpu_count() + 1 + int(n_jobs or -1))


@cache
def _controller() -> ThreadpoolController:
    return ThreadpoolController()


def blas_threads(count: int) -> AbstractContextManager[Any]:
    """Limit BLAS to ``count`` threads inside a ``with`` block."""
    return _controller().limit(limits=count, user_api="blas")


def stop_if_abandoned() -> None:
    """Long tasks call this often, since a thread cannot be interrupted from outside."""
    abandoned = getattr(_running, "abandoned", None)
    if abandoned is not None and abandoned.is_set():
        raise Abandoned


def quietly_abandonable(results: Generator[Result, None, None]) -> Iterator[Result]:
    """Pass on joblib's results, without its warning if an interrupt leaves some unread."""
    try:
        for result in results:  # noqa: UP028  (``yield from`` would close it before the filter)
            yield result
    finally:
        with warnings.catch_warnings(action="ignore"):
            results.close()


def stream_tasks(
    function: Callable[[Task], Result],
    tasks: Iterable[Task],
    *,
    n_jobs: int | None,
    ordered: bool = True,
) -> Iterator[Result]:
    """Yield ``function(task)`` in order, or else as each finishes.

    Each task gets one BLAS thread, so that its rounding does not depend on ``n_jobs``.
    """
    tasks = list(tasks)
    threads = min(thread_count(n_jobs), len(tasks))
    abandoned, idle = threading.Event(), threading.Semaphore(threads)

    def run(task: Task) -> Result:
        _running.abandoned = abandoned
        with idle, progress(1, ""):  # untitled, so that the stages of a task start no second bar
            stop_if_abandoned()
            return function(task)

    with blas_threads(1):
        if threads <= 1:
            yield from map(function, tasks)
            return
        kind = "generator" if ordered else "generator_unordered"
        pool = joblib.Parallel(threads, backend="threading", batch_size=1, return_as=kind)
        try:
            yield from quietly_abandonable(pool(joblib.delayed(run)(task) for task in tasks))
        finally:
            abandoned.set()
            # joblib does not wait for its threads, and none should be inside BLAS when its thread
            # count is restored or the process exits. One that is compiling is not waited for.
            deadline = time.monotonic() + _PATIENCE
            for _ in range(threads):
                idle.acquire(timeout=max(deadline - time.monotonic(), 0))
            idle.release(threads)


def run_tasks(
    function: Callable[[Task], Result], tasks: Iterable[Task], *, n_jobs: int | None
) -> list[Result]:
    """Collect :func:`stream_tasks`."""
    return list(stream_tasks(function, tasks, n_jobs=n_jobs))
