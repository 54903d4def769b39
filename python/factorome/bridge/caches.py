"""Keep compiled code out of the installed R package, which must stay as it was installed.

Python and numba both cache beside the source. Their own settings (``PYTHONPYCACHEPREFIX``,
``NUMBA_CACHE_DIR``) would move the caches of every library in the session, so only ours are moved.
"""

import hashlib
import os
import shutil
import sys
import tempfile
import time
from contextlib import suppress
from functools import partial
from importlib.machinery import SOURCE_SUFFIXES, FileFinder, SourceFileLoader
from pathlib import Path
from typing import Any

import factorome

_UNUSED_SECONDS = 30 * 24 * 3600


def keep_in(lasting: str, temporary: str) -> None:
    """Cache below the folder ``lasting`` or, if that cannot be written, below ``temporary``."""
    try:
        folder = _own_folder(Path(lasting))
    except OSError:
        folder = _own_folder(Path(temporary))
    loader: Any = partial(_Loader, folder=folder)
    for source, _, _ in os.walk(factorome.__path__[0]):
        sys.path_importer_cache[source] = FileFinder(source, (loader, SOURCE_SUFFIXES))

    from factorome.numerics.parallel import compiler

    compiler.cache_folder = str(folder / "numba")


def _own_folder(parent: Path) -> Path:
    """A folder for this installation. Those that nothing has used for a month are removed.

    An upgrade must start afresh, because numba notices a change in a kernel's own file only.
    """
    project = Path(factorome.__path__[0]).parents[1] / "pyproject.toml"  # copied at each install
    installation = f"{project} {project.stat().st_mtime_ns}"
    folder = parent / f"compiled-{hashlib.sha256(os.fsencode(installation)).hexdigest()[:16]}"
    folder.mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=folder).close()
    folder.touch()
    for other in parent.glob("compiled-*"):
        with suppress(OSError):  # another session may be removing it too
            if time.time() - other.stat().st_mtime > _UNUSED_SECONDS:
                shutil.rmtree(other)
    return folder


class _Loader(SourceFileLoader):
    """Reads and writes a module's bytecode in another folder."""

    def __init__(self, name: str, path: str, folder: Path) -> None:
        super().__init__(name, path)
        self._bytecode = str(folder / f"{name}.{sys.implementation.cache_tag}")

    def _moved(self, path: str) -> str:
        # The name that Python chose ends in its level of optimisation.
        tag = f".{sys.implementation.cache_tag}"
        return self._bytecode + path.rpartition(tag)[2] if path.endswith(".pyc") else path

    def get_data(self, path: str) -> bytes:
        return super().get_data(self._moved(path))

    def set_data(self, path: str, data: Any, *, _mode: int = 0o666) -> None:
        super().set_data(self._moved(path), data, _mode=_mode)
