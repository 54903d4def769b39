"""The libraries that factorome needs, and whether an interpreter has them.

R runs this file as a script before it loads any Python, in interpreters that may be old or bare.
So it imports the standard library alone, and uses no recent syntax::

    python requirements.py check NEWEST_MINOR [libraries]
    python requirements.py install [EXTRA ...]
"""

from __future__ import annotations

import re
import subprocess
import sys
import sysconfig
from importlib import metadata
from pathlib import Path

OLDEST_MINOR = 11


def declared() -> dict[str, list[str]]:
    """The requirements of each extra, and under "" those that are always needed."""
    root = Path(__file__).resolve().parents[2]
    project = root.parent / "pyproject.toml"
    # A checkout and the R package have the project file; an installed wheel has metadata.
    if root.name == "python" and project.exists():
        import tomllib

        table = tomllib.loads(project.read_text(encoding="utf-8"))["project"]
        return {"": table["dependencies"], **table["optional-dependencies"]}
    groups: dict[str, list[str]] = {}
    for requirement in metadata.requires("factorome") or []:
        extra = re.search(r"extra == ['\"](.+?)['\"]", requirement)
        groups.setdefault(extra[1] if extra else "", []).append(requirement)
    return groups


def installed(requirements: list[str]) -> dict[str, str | None]:
    """Each required library's version, or None where it is absent."""
    return {name: _version(name) for name in map(_name, requirements) if name != "factorome"}


def outdated(requirements: list[str], versions: dict[str, str | None]) -> list[str]:
    """A phrase for each library whose version is older than its requirement allows."""
    phrases = []
    for requirement in requirements:
        name, floor = _name(requirement), re.search(r">=\s*([\d.]+)", requirement)
        version = versions.get(name)
        if floor and version and _numbers(version) < _numbers(floor[1]):
            phrases.append(f"{name} {version} is too old (factorome needs {floor[1]} or newer)")
    return phrases


def unmet() -> str | None:
    """Why this interpreter's libraries will not do. An old one may run, and give wrong numbers."""
    needed = declared()[""]
    versions = installed(needed)
    absent = [name for name, version in versions.items() if version is None]
    faults = ([f"it lacks {', '.join(absent)}"] if absent else []) + outdated(needed, versions)
    return "; ".join(faults) + "." if faults else None


def require(name: str) -> None:
    """Refuse to use a library that is older than its floor."""
    wanted = [each for group in declared().values() for each in group if _name(each) == name]
    if phrases := outdated(wanted, installed(wanted)):
        raise ImportError(f"{phrases[0]}. Upgrade it.")


def _name(requirement: str) -> str:
    return re.split(r"[^\w.-]", requirement)[0]


def _numbers(version: str) -> list[int]:
    """The release's numbers, without the trailing zeros that would put 2.0 before 2.0.0."""
    release = re.match(r"[\d.]*", version)
    numbers = [int(part) for part in re.findall(r"\d+", release[0] if release else "")]
    while numbers and numbers[-1] == 0:
        numbers.pop()
    return numbers


def _version(name: str) -> str | None:
    try:
        return metadata.version(name)
    except metadata.PackageNotFoundError:
        return None


def _check(newest: str, libraries: str = "") -> str | None:
    minor = sys.version_info.minor
    if minor < OLDEST_MINOR:
        return f"it is Python 3.{minor}, and factorome needs 3.{OLDEST_MINOR} or newer."
    if minor > int(newest):
        return f"it is Python 3.{minor}, which needs a newer version of the R package reticulate."
    if not _has_shared_library():
        return "it has no shared library (libpython), which R needs."
    return unmet() if libraries else None


def _has_shared_library() -> bool:
    if not sys.platform.startswith("linux"):
        return True
    folders = [sysconfig.get_config_var(name) for name in ("LIBDIR", "LIBPL")]
    pattern = f"libpython3.{sys.version_info.minor}*.so*"
    return any(any(Path(folder).glob(pattern)) for folder in folders if folder)


def _install(*extras: str) -> str | int:
    groups = declared()
    # "r" is for calling R from Python, and "all" would bring it too.
    offered = sorted(set(groups) - {"", "r", "all"})
    if unknown := sorted(set(extras) - set(offered)):
        return f"There is no extra {', '.join(unknown)}. The extras are {', '.join(offered)}."
    wanted = [requirement for name in ("", *extras) for requirement in groups[name]]
    pip = [sys.executable, "-m", "pip", "--disable-pip-version-check"]
    return subprocess.call([*pip, "install", *wanted])


if __name__ == "__main__":
    command, *arguments = sys.argv[1:]
    sys.exit(_install(*arguments) if command == "install" else _check(*arguments))
