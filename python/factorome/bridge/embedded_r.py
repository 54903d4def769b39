"""Start R inside Python through rpy2, or say why that failed."""

import os
import re
import shutil
import subprocess
import warnings
from functools import cache
from pathlib import Path
from typing import Any

from factorome.bridge import requirements
from factorome.model.errors import InputError

# rpy2-rinterface 3.6.6 began to call R_getVar and other functions that came with R 4.5.
_NEW_R = (4, 5)
# Room for Bioconductor's classes. Growing to it, R spends a third of their loading on garbage.
_HEAP = {"R_NSIZE": "6M", "R_VSIZE": "256M"}
_OLD_LIBRARY = r"(?P<name>[^/]+): version \S+ not found \(required by (?P<user>[^)]+)"


@cache
def rinterface() -> Any:
    """rpy2's low-level interface, with R running."""
    try:
        from rpy2 import rinterface

        if not rinterface.embedded.isinitialized():
            _start(rinterface)
    except Exception as error:
        raise InputError(f"{_cause(error)} Starting rpy2 gave: {error}") from error
    return rinterface


def _start(rinterface: Any) -> None:
    """Leave no setting behind: R's library path may give a child Python the wrong libpython."""
    before = {name: os.environ.get(name) for name in ("LD_LIBRARY_PATH", *_HEAP)}
    try:
        os.environ.update({name: before[name] or size for name, size in _HEAP.items()})
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Environment variable .* redefined by R")
            rinterface.initr()
    finally:
        for name, value in before.items():
            os.environ.pop(name, None)
            if value is not None:
                os.environ[name] = value


def _cause(error: Exception) -> str:
    """The cause and the remedy. pip cannot see R's version, so it cannot choose rpy2's."""
    version = _r_version()
    if version is None:
        return (
            "Reading R objects needs R (from r-project.org), and none was found. Put R on the "
            "PATH, or set R_HOME to its folder."
        )
    r = "R {}.{}".format(*version)
    if clash := re.search(_OLD_LIBRARY, str(error)):
        own = Path(clash["user"]).parent.resolve() / clash["name"]
        return (
            f"Your {r} needs a newer {clash['name']} than this Python has loaded, as happens when "
            "only R comes from conda. Use a Python of R's conda environment, or set "
            f"LD_PRELOAD={own} before you start Python."
        )
    wanted = requirements.declared()["r"] if version < _NEW_R else ["rpy2", "rpy2-rinterface"]
    # pip's cache may hold an rpy2 that was compiled for another R.
    install = "pip install --no-cache-dir " + " ".join(
        '"{}"'.format(each.split(";")[0].strip()) for each in wanted
    )
    if isinstance(error, ModuleNotFoundError) and error.name in ("rpy2", "rpy2.rinterface"):
        return f"Reading R objects needs rpy2. For your {r}: {install}."
    install = install.replace("install", "install --upgrade", 1)
    if missing := re.search(r"symbol(?::| ') ?(\w+)", str(error)):
        age = "new" if version < _NEW_R else "old"
        return (
            f"The installed rpy2 is too {age} for your {r}, which has no function {missing[1]}. "
            f"This version fits: {install}. Then restart Python."
        )
    return f"rpy2 could not start your {r}. Check that R starts by itself, and try: {install}."


def _r_version() -> tuple[int, int] | None:
    """The version of the R that rpy2 takes: the one in R_HOME, else the one on the PATH."""
    home = os.environ.get("R_HOME")
    program = shutil.which("R", path=Path(home, "bin") if home else None)
    if program is None:
        return None
    said = subprocess.run([program, "--version"], capture_output=True, text=True, errors="replace")
    found = re.search(r"version (\d+)\.(\d+)", said.stdout + said.stderr)
    return (int(found[1]), int(found[2])) if found else None
