"""One progress bar for a whole call, or a few plain lines where nothing can be redrawn.

A search does not know its length beforehand. So each stage takes a share of what is left of the
stage around it: the bar never goes back, and it promises no time of arrival.
"""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from functools import wraps
from typing import Any, ParamSpec, TypeVar

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_SILENT_SECONDS = 2.0  # before anything shows, and between the lines of a log
_REDRAW_SECONDS = 0.2
_PERCENT_PER_LINE = 20
_USUAL_SHARE = 0.2

_wanted = True
_this_thread = threading.local()


def show_progress(show: bool = True) -> None:
    """Switch the progress of long calls on or off, for the rest of the session.

    Progress goes to standard error once a call has lasted two seconds: as one bar in a terminal or
    a notebook, and as at most six plain lines in a log.

    Examples
    --------
    >>> import factorome as fo
    >>> fo.show_progress(False)
    >>> fo.show_progress(True)
    """
    global _wanted
    _wanted = bool(show)


class _Display:
    """How far one call has come, from 0 to 1, and the stages that it is in."""

    def __init__(self, title: str) -> None:
        self.title, self.position = title, 0.0
        self.stages: list[Stage] = []
        self.lock = threading.RLock()
        self._stream = sys.stderr
        self._shown = _wanted and bool(title) and self._stream is not None
        self._began = time.monotonic()
        self._due = self._began + _SILENT_SECONDS
        self._bar: Any = None
        self._next_line = 0  # the percentage that earns a log its next line

    def advance(self, position: float) -> None:
        self.position = max(self.position, position)
        if not (self._shown and self.stages) or time.monotonic() < self._due:
            return
        percent = min(int(100 * self.position), 99)
        doing = next(filter(None, map(str, reversed(self.stages[1:]))), self.stages[0].count)
        details = ", ".join(filter(None, [self._elapsed(), doing]))
        if _can_redraw(self._stream):
            self._draw(percent, details)
        elif percent >= self._next_line:
            self._next_line = percent - percent % _PERCENT_PER_LINE + _PERCENT_PER_LINE
            self._write(f"{percent}% after {details}")

    def close(self, finished: bool) -> None:
        if self._bar is not None:
            self._bar.close()
        elif self._next_line and finished:
            self._write(f"done after {self._elapsed()}")

    def _elapsed(self) -> str:
        minutes, seconds = divmod(int(time.monotonic() - self._began), 60)
        return f"{minutes} min {seconds} s" if minutes else f"{seconds} s"

    def _draw(self, percent: int, details: str) -> None:
        from tqdm import tqdm

        self._due = time.monotonic() + _REDRAW_SECONDS
        layout = "{l_bar}{bar:20}| " + details
        if self._bar is None:
            self._bar = tqdm(
                desc=self.title,
                total=100,
                initial=percent,
                file=self._stream,
                leave=False,
                bar_format=layout,
            )
        else:
            self._bar.n, self._bar.bar_format = percent, layout
            self._bar.refresh()

    def _write(self, text: str) -> None:
        self._due = time.monotonic() + _SILENT_SECONDS
        with suppress(OSError):  # nobody is listening, which is no reason to lose a fit
            print(f"{self.title}: {text}", file=self._stream, flush=True)


def _can_redraw(stream: Any) -> bool:
    """Jupyter redraws a line as a terminal does, though its stream denies being one."""
    in_notebook = type(stream).__module__.startswith("ipykernel")
    return in_notebook or (hasattr(stream, "isatty") and stream.isatty())


@dataclass(eq=False)
class Stage:
    """Equal steps that fill the bar from ``start`` to ``end``."""

    display: _Display
    description: str
    total: int
    start: float
    end: float
    done: int = 0

    def __str__(self) -> str:
        return self.description and f"{self.description} {self.count}".strip()

    @property
    def count(self) -> str:
        """Such as ``3/10``."""
        return f"{self.done:,}/{self.total:,}" if self.total > 1 else ""

    def position_after(self, steps: int) -> float:
        """Where the bar stands when so many steps are done."""
        return self.start + (self.end - self.start) * min(steps / max(self.total, 1), 1)

    def update(self, steps: int = 1) -> None:
        """Count finished steps. Any thread may."""
        with self.display.lock:
            self.done += steps
            self.display.advance(self.position_after(self.done))


@contextmanager
def progress(total: int, description: str, *, share: float = _USUAL_SHARE) -> Iterator[Stage]:
    """Count ``total`` steps, which take ``share`` of what is left of the step around them.

    With nothing around them they are the whole bar, and ``description`` is its title. A bar
    without a title is never shown.
    """
    display = getattr(_this_thread, "display", None)
    if outermost := display is None or not display.stages:
        display, end = _Display(description), 1.0
    else:
        around = display.stages[-1]
        left = around.position_after(around.done + 1) - display.position
        end = display.position + (share * left if total else 0)
    _this_thread.display = display
    inner, finished = Stage(display, description, total, display.position, end), False
    try:
        with display.lock:
            display.stages.append(inner)
            display.advance(inner.start)
        yield inner
        finished = True
    finally:
        with display.lock:
            # An interrupted generator leaves its stage open, so close all that began in this one.
            if inner in display.stages:
                del display.stages[display.stages.index(inner) :]
            display.position = max(display.position, end)
            if outermost:
                display.close(finished)


def stage(description: str, share: float) -> AbstractContextManager[Stage]:
    """A part of a call whose steps are not counted, or are counted further down."""
    return progress(1, description, share=share)


def one_bar(title: str) -> Callable[[Callable[Arguments, Result]], Callable[Arguments, Result]]:
    """Make all the stages of a public function fill one bar."""

    def decorate(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
        @wraps(function)
        def call(*arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
            with progress(1, title):
                return function(*arguments, **options)

        return call

    return decorate
