"""Report the interpreter, the libraries, and whether the numbers come out right."""

import platform
import sys
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module

import factorome
from factorome.bridge import requirements

_IMPORT_NAMES = {"python-calamine": "python_calamine"}


@dataclass(frozen=True)
class Diagnosis:
    """Whether all is well, and the report that ``str()`` gives."""

    ok: bool
    text: str

    def __str__(self) -> str:
        return self.text


def diagnose() -> Diagnosis:
    """Check that each library imports and is new enough; fit problems with known answers."""
    groups = requirements.declared()
    core, extras = groups.pop(""), [each for group in groups.values() for each in group]
    needed, optional = requirements.installed(core), requirements.installed(extras)
    lines = [
        f"factorome {factorome.__version__} ({factorome.__path__[0]})",
        f"Python {platform.python_version()} ({sys.executable})",
        "Libraries: " + _listing(needed),
        "Optional: " + _listing(optional),
        *(f"Upgrade before use: {old}" for old in _outdated(extras, optional)),
    ]
    faults = [
        f"{name} cannot be imported: {fault}"
        for name in needed
        if (fault := _fault(import_module, _IMPORT_NAMES.get(name, name)))
    ]
    faults += _outdated(core, needed)
    if not faults:
        lines.append(f"BLAS: {_blas()}")
        tests = {"Sparse CP": _test_sparse_cp, "PCA": _test_pca}
        faults = [f"{name} self-test: {f}" for name, test in tests.items() if (f := _fault(test))]
    if not faults:
        return Diagnosis(True, "\n".join([*lines, "Self-test: passed."]))
    remedy = (
        "Install factorome again in a fresh environment: in Python with pip, "
        'in R with installFactorome(python = Sys.which("python3")).'
    )
    return Diagnosis(False, "\n".join([*lines, *(f"FAILED: {fault}" for fault in faults), remedy]))


def _outdated(wanted: list[str], versions: dict[str, str | None]) -> list[str]:
    """Each library once, though a wheel lists it under several extras."""
    return list(dict.fromkeys(requirements.outdated(wanted, versions)))


def _listing(versions: dict[str, str | None]) -> str:
    return ", ".join(f"{name} {version or '(absent)'}" for name, version in versions.items())


def _fault(check: Callable[..., object], *arguments: str) -> str | None:
    try:
        check(*arguments)
    except Exception as error:
        return f"{type(error).__name__}: {error}"
    return None


def _blas() -> str:
    from threadpoolctl import threadpool_info

    found = [
        f"{pool['internal_api']} {pool['version']} (threads: {pool['num_threads']})"
        for pool in threadpool_info()
        if pool["user_api"] == "blas"
    ]
    return ", ".join(dict.fromkeys(found)) or "the system's own"


def _test_sparse_cp() -> None:
    """An exact rank-2 tensor must be reproduced."""
    import numpy as np

    random = np.random.default_rng(0)
    modes = [random.normal(size=(60, 2)), *(random.uniform(size=(n, 2)) for n in (8, 5))]
    tensor = np.einsum("gr,sr,tr->gst", *modes)
    fit = factorome.sparse_cp(tensor, rank=2, sparsity=0, resamples=0, preprocess=None)
    residual = fit.loadings.to_numpy() @ fit.scores.to_numpy().T - tensor.reshape(60, -1)
    _require_small(float(np.linalg.norm(residual) / np.linalg.norm(tensor)), 1e-2)


def _test_pca() -> None:
    """The factors of a matrix must have the singular values that were put into it."""
    import numpy as np
    import pandas as pd

    random = np.random.default_rng(0)
    left, right = (np.linalg.qr(random.normal(size=(n, 3)))[0] for n in (20, 60))
    planted = np.array([9.0, 4.0, 1.0])
    data = pd.DataFrame(left * planted @ right.T)
    fit = factorome.pca(data, rank=3, resamples=0, preprocess=None)
    _require_small(float(np.abs(np.linalg.norm(fit.scores, axis=0) / planted - 1).max()), 1e-6)


def _require_small(error: float, limit: float) -> None:
    if not error < limit:
        raise ArithmeticError(f"the relative error is {error:.2g}, and should be under {limit:g}.")
