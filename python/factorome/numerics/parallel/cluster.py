"""Run tasks that share one large argument, on threads or on a Dask cluster."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from types import TracebackType
from typing import Any, Self, TypeVar

from joblib.parallel import get_active_backend

from factorome.numerics.parallel.progress import progress
from factorome.numerics.parallel.threads import stream_tasks, thread_count

Shared = TypeVar("Shared")
Task = TypeVar("Task")
Result = TypeVar("Result")


class Workers:
    """Threads, or the Dask cluster of ``client`` or of the active joblib backend."""

    def __init__(self, n_jobs: int | None, client: Any = None) -> None:
        self.n_jobs = n_jobs
        self.client: Any = client or getattr(get_active_backend()[0], "client", None)
        self._sent: list[tuple[object, str]] = []
        self._cleanup = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self._cleanup.close()

    def count(self) -> int:
        """How many tasks can run at once. A cluster that has no workers yet counts as one."""
        if self.client is None:
            return thread_count(self.n_jobs)
        return max(1, int(sum(self.client.nthreads().values())))

    def map(
        self,
        function: Callable[[Shared, Task], Result],
        shared: Shared,
        tasks: Sequence[Task],
        description: str,
        share: float = 0.5,
    ) -> Iterator[tuple[Task, Result]]:
        """Yield each task with ``function(shared, task)`` as it finishes.

        The tasks fill ``share`` of what is left of the progress bar's present stage.
        """
        if self.client is None or not tasks:
            finished = stream_tasks(
                lambda task: (task, function(shared, task)),
                tasks,
                n_jobs=self.n_jobs,
                ordered=False,
            )
        else:
            finished = self._on_cluster(function, shared, tasks)
        with progress(len(tasks), description, share=share) as bar:
            for pair in finished:
                yield pair
                bar.update()

    def collect(
        self,
        function: Callable[[Shared, Task], Result],
        shared: Shared,
        tasks: Sequence[Task],
        description: str,
        share: float = 0.5,
    ) -> list[Result]:
        """The results of :meth:`map`, in the order of the tasks."""
        results = dict(self.map(function, shared, tasks, description, share))
        return [results[task] for task in tasks]

    def _on_cluster(
        self, function: Callable[[Shared, Task], Result], shared: Shared, tasks: Sequence[Task]
    ) -> Iterator[tuple[Task, Result]]:
        from distributed import as_completed

        from factorome.numerics.parallel.cluster_worker import call_with_shared

        call = partial(call_with_shared, function, self._send(shared))
        if not self.client.nthreads():
            logging.getLogger("factorome").warning(
                "The Dask cluster has no workers yet. The fits will start when one joins."
            )
        futures = self.client.map(call, tasks, key="factorome", pure=False)
        try:
            for future in as_completed(futures, loop=self.client.loop):
                yield future.result()
        finally:
            self.client.cancel([future for future in futures if not future.done()])

    def _send(self, shared: object) -> str:
        from factorome.numerics.parallel.cluster_worker import SharedData

        for sent, name in self._sent:
            if sent is shared:
                return name
        plugin = SharedData(shared)
        self.client.register_plugin(plugin)
        self._cleanup.callback(self.client.unregister_worker_plugin, plugin.name)
        self._sent.append((shared, plugin.name))
        return plugin.name
