"""Errors, warnings and notes as single lines on standard error, in the shell's own terms."""

import logging
import shlex
import sys
import traceback
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache, partial

from typer import BadParameter, Exit

import factorome as fo
from factorome.cli.signals import interruptible
from factorome.model.mentions import Function, Mention, Option, Phrase, Setting, in_python, spelled
from factorome.public import METHODS, PUBLIC_NAMES

logger = logging.getLogger("factorome")


def in_shell(mention: Mention, flags: Mapping[str, str]) -> str:
    """``Setting("rank", 5)`` reads ``--rank 5``. ``flags`` has the flag of each option."""
    match mention:
        case Option(name) | Setting(name, "" | True) if name in flags:
            return flags[name]
        case Setting(name, value) if name in flags:
            return f"{flags[name]} {shlex.quote(_argument(value))}"
        case Function(name) if name in METHODS:
            return f"--method {METHODS[name].shell}"
        case Function(name) if PUBLIC_NAMES[name].shell:
            return f"`factorome {PUBLIC_NAMES[name].shell}`"
        case Phrase():
            return mention.shell
    return in_python(mention)


def _argument(value: object) -> str:
    if isinstance(value, dict):
        return ",".join(f"{name}={_argument(item)}" for name, item in value.items())
    return "none" if value is None else str(value)


def explain(error: Exception) -> str:
    """Say what went wrong. Under ``--debug``, print the traceback first."""
    if logger.isEnabledFor(logging.DEBUG):
        traceback.print_exception(error)
    if isinstance(error, fo.InputError):
        return error.text
    if isinstance(error, ImportError):
        return str(error)
    if isinstance(error, OSError):
        return f"{error.filename}: {error.strerror}." if error.filename else str(error)
    if isinstance(error, MemoryError):
        return "Out of memory. Use fewer genes or samples, or a larger machine."
    return f"Unexpected {type(error).__name__}: {error} (`factorome --debug ...` shows where)."


class _Lines(logging.Handler):
    def __init__(self, flags: Mapping[str, str]) -> None:
        super().__init__()
        self._spell = partial(in_shell, flags=flags)

    def emit(self, record: logging.LogRecord) -> None:
        from tqdm import tqdm

        prefix = "Error: " if record.levelno >= logging.ERROR else ""
        line = " ".join(spelled(record.getMessage(), self._spell).split())
        try:
            tqdm.write(prefix + line, sys.stderr)
        except OSError:  # nobody is listening, which is no reason to lose a fit
            self.handleError(record)


@contextmanager
def reported(flags: Mapping[str, str], *, debug: bool) -> Iterator[None]:
    """Show the library's notes and warnings, and turn what ends a command into an exit status."""
    lines, level = _Lines(flags), logger.level
    logger.addHandler(lines)
    logger.setLevel(logging.DEBUG if debug else logging.INFO)
    warn_once = cache(lambda text: logger.warning("Warning: %s", text))
    try:
        with interruptible(), warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: warn_once(
                getattr(message, "text", str(message))
            )
            yield
    except (Exit, BadParameter, BrokenPipeError):
        raise
    except Exception as error:
        logger.error("%s", explain(error))
        raise Exit(1) from None
    finally:
        logger.removeHandler(lines)
        logger.setLevel(level)
