"""One call from R: decode the arguments, run the function, and report how it ended as data."""

import inspect
import io
import pkgutil
import sys
import threading
import traceback
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr
from functools import partial
from typing import Any

import factorome
from factorome.bridge.decode import Node, decode
from factorome.bridge.encode import encode
from factorome.bridge.wording import in_r
from factorome.model.errors import FactoromeWarning, InputError, text_of_error
from factorome.model.mentions import Setting, spelled


def require_version(version: str) -> None:
    """Refuse a core of another version, which something else in the process imported first."""
    if version != factorome.__version__:
        raise ImportError(
            f"factorome {factorome.__version__} is already loaded from {factorome.__path__[0]}, "
            f"but the R package is version {version}. Restart R."
        )


class Call:
    """A call of the function that has the dotted `name` below the package."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._buffers: defaultdict[str, bytearray] = defaultdict(bytearray)
        self._reply: dict[str, Any] = {}

    def append(self, key: str, piece: bytearray) -> None:
        """Take the next piece of a long vector."""
        self._buffers[key] += piece

    def run(
        self, request: Node, write: Callable[[str], None], terminal: bool, progress: bool = True
    ) -> dict[str, Any]:
        """Run the function and return the packed reply, whatever happens.

        Parameters
        ----------
        request
            The positional and the keyword arguments, packed as a list of two.
        write
            Shows text in R's console.
        terminal
            Whether a person is watching that console.
        progress
            Whether to show progress there.
        """
        factorome.show_progress(progress)
        with (
            warnings.catch_warnings(record=True) as caught,
            redirect_stderr(_Console(write, terminal)),
            _sure_interrupts(),
        ):
            warnings.simplefilter("always", FactoromeWarning)
            outcome, value = self._outcome(request)
        texts = dict.fromkeys(spelled(text_of_error(w.message), in_r) for w in caught)
        outcome["warnings"] = list(texts)
        self._reply = encode({**outcome, "value": None})
        self._reply["items"][-1] = value
        return self._reply

    def clear(self) -> None:
        """Free the data now: R's garbage collector does not know their size."""
        self._buffers.clear()
        self._reply.clear()

    def _outcome(self, request: Node) -> tuple[dict[str, Any], dict[str, Any]]:
        outcome: dict[str, Any]
        try:
            return {"status": "done"}, encode(self._invoke(request))
        except KeyboardInterrupt:
            outcome = {"status": "interrupted"}
        except (InputError, OSError) as error:
            outcome = {"status": "refused", "message": spelled(text_of_error(error), in_r)}
        except Exception as error:
            outcome = {
                "status": "failed",
                "message": f"{type(error).__name__}: {error}",
                "traceback": traceback.format_exc(),
            }
        return outcome, encode(None)

    def _invoke(self, request: Node) -> Any:
        function = pkgutil.resolve_name(f"factorome.{self._name}")
        arguments, options = decode(request, self._buffers)
        _check_options(function, arguments, dict(options))
        return function(*arguments, **dict(options))


def _call_r(function: Callable[[Any], Any], argument: Any) -> Any:
    """Call an R function that can fail only by R's acting on an interrupt inside it."""
    try:
        return function(argument)
    except RuntimeError:
        raise KeyboardInterrupt from None


@contextmanager
def _sure_interrupts() -> Iterator[None]:
    """Old reticulate's signal handler asks R whether an interrupt is pending.

    Now and then R acts on it during that call, which would surface as an unknown error.
    """
    signals: Any = sys.modules.get("rpytools.signals")
    ask = getattr(signals, "_callback", None)
    if ask is None:
        yield
        return
    signals._callback = partial(_call_r, ask)
    try:
        yield
    finally:
        signals._callback = ask


def _check_options(
    function: Callable[..., Any], arguments: list[Any], options: dict[str, Any]
) -> None:
    signature = inspect.signature(function)
    try:
        signature.bind(*arguments, **options)
    except TypeError as error:
        known = [p.name for p in signature.parameters.values() if p.kind is p.KEYWORD_ONLY]
        names = ", ".join(str(Setting(name)) for name in known) or "none"
        raise InputError(
            f"The call does not fit: {error}. Give options by their full names: {names}."
        ) from None


class _Console(io.TextIOBase):
    """R's console as a stream. Only R's own thread may touch it, so other threads' text waits."""

    encoding = "ascii"

    def __init__(self, write: Callable[[str], None], terminal: bool) -> None:
        self._write, self._terminal = write, terminal
        self._owner = threading.get_ident()
        self._waiting: list[str] = []

    def write(self, text: str) -> int:
        self._waiting.append(text)
        while self._waiting and threading.get_ident() == self._owner:
            _call_r(self._write, self._waiting.pop(0))
        return len(text)

    def isatty(self) -> bool:
        return self._terminal
