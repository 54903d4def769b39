"""What runs on a Dask worker."""

from collections.abc import Callable
from typing import Any
from uuid import uuid4

from distributed import WorkerPlugin, get_worker

from factorome.numerics.parallel.threads import blas_threads


class SharedData(WorkerPlugin):
    """Holds the data of a search on each worker, and keeps BLAS to one thread meanwhile.

    Unlike scattered data, a plugin also reaches workers that join later, as they do under a job
    scheduler, and is not lost with a worker.
    """

    def __init__(self, shared: object) -> None:
        self.name = f"factorome-{uuid4().hex}"
        self.shared = shared

    def setup(self, worker: Any) -> None:
        self._limit = blas_threads(1)

    def teardown(self, worker: Any) -> None:
        self._limit.__exit__(None, None, None)


def call_with_shared(function: Callable[[Any, Any], Any], name: str, task: Any) -> tuple[Any, Any]:
    """The task, and its result on the data that the plugin ``name`` holds."""
    plugin: Any = get_worker().plugins[name]
    return task, function(plugin.shared, task)
