"""The core inside an installed R package caches its compiled code elsewhere."""

import os
import shutil
import subprocess
import sys

import pytest

import factorome as fo

SESSION = """
import sys
sys.dont_write_bytecode = True
from factorome.bridge import caches
sys.dont_write_bytecode = False
caches.keep_in(*sys.argv[1:])

import numba, numpy
from factorome.numerics.matrix import blocks, moments
moments.profile(blocks.RowSource(numpy.ones((2, 2))))
assert not numba.config.CACHE_DIR, "other libraries' caches must stay where they are"
print(sum(moments._tally_dense.stats.cache_hits.values()))
"""


@pytest.mark.slow
def test_nothing_is_written_into_the_package(tmp_path):
    package, cache, temporary = (tmp_path / name for name in ("package", "cache", "temporary"))
    ignore = shutil.ignore_patterns("__pycache__")
    shutil.copytree(fo.__path__[0], package / "python" / "factorome", ignore=ignore)
    (package / "pyproject.toml").touch()
    before = sorted(package.rglob("*"))
    environment = {name: value for name, value in os.environ.items() if "NUMBA" not in name}
    environment["PYTHONPATH"] = str(package / "python")

    def loads_from_cache(lasting):
        command = [sys.executable, "-c", SESSION, lasting, temporary]
        return bool(int(subprocess.check_output(command, env=environment, cwd=tmp_path)))

    assert not loads_from_cache(cache)
    (first,) = cache.iterdir()
    (bytecode,) = first.glob("*.moments.*.pyc")
    written = bytecode.stat().st_mtime_ns
    assert loads_from_cache(cache)
    assert bytecode.stat().st_mtime_ns == written

    # An upgrade starts afresh, and what has long been unused goes.
    os.utime(package / "pyproject.toml", (0, 0))
    os.utime(first, (0, 0))
    assert not loads_from_cache(cache)
    assert not first.exists()

    loads_from_cache(package / "pyproject.toml" / "no folder can be made here")
    assert list(temporary.rglob("*.nbi"))
    assert sorted(package.rglob("*")) == before
