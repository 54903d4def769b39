"""Compile inner loops once, and say so when that is about to take a while."""

import logging
from collections.abc import Callable
from functools import cache
from typing import Any

import numba
from numba.core import event
from numba.extending import register_jitable

_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "nsz"},
    "no_cfunc_wrapper": True,
    # Otherwise the compiling process calls a callee's own machine code, and later ones the copy
    # cached with its caller, whose sums may be ordered differently.
    "forceinline": True,
}

# The R package sets this before any kernel is defined, to keep its installed files untouched.
cache_folder = ""


@cache
def _announce() -> None:
    logging.getLogger("factorome").warning(
        "Compiling factorome's inner loops; this takes a few seconds, once."
    )


class _Announcer(event.Listener):
    def on_start(self, started: event.Event) -> None:
        if started.data["dispatcher"].py_func.__module__.startswith("factorome."):
            _announce()

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _Announcer())


def kernel(function: Callable[..., Any]) -> Any:
    """``numba.njit`` that frees the GIL and may reorder sums, but still honours NaN.

    The machine code is cached in ``NUMBA_CACHE_DIR``, else in ``cache_folder``, else beside the
    source or, in a read-only install, in the user's cache folder. Where none can be written, each
    process compiles for itself.
    """
    config: Any = numba.config
    chosen = config.CACHE_DIR
    config.CACHE_DIR = chosen or cache_folder  # numba reads it now, and not again
    try:
        return numba.njit(function, cache=True, **_OPTIONS)
    except RuntimeError:
        return numba.njit(function, **_OPTIONS)
    finally:
        config.CACHE_DIR = chosen


def inner(function: Callable[..., Any]) -> Any:
    """A function that only kernels call. With no entry from Python, it compiles sooner."""
    return register_jitable(**_OPTIONS)(function)


def borrowing(function: Callable[..., Any]) -> Any:
    """An :func:`inner` function that makes no array, and so need not count references to any.

    Each count is an atomic operation, which costs more than a short loop does.
    """
    return register_jitable(**_OPTIONS, _nrt=False)(function)


def inlined(function: Callable[..., Any]) -> Any:
    """A step that is copied into its caller. Each level of calls would optimise it over again."""
    return numba.njit(function, inline="always", **_OPTIONS)
