"""Make a plotting function of a function that lays out panels, so that options are defined once."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Any

import numpy as np

from factorome.model.errors import InputError
from factorome.model.mentions import Option
from factorome.plotting.drawing import draw, new_axes
from factorome.plotting.panels.page import Page, page_of
from factorome.plotting.panels.panel import Panel

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_WIDTH = """
width
    A new figure's width in millimetres, such as 89 or 183 for a journal's one or two columns."""
_ONE = """
ax
    The axes to draw on; by default those of a new figure.

Returns
-------
matplotlib.axes.Axes
"""
_SEVERAL = """
ax
    Axes to draw on, one for each panel; by default those of a new figure.

Returns
-------
numpy.ndarray
    The axes of the panels, in order.
"""
_EXAMPLES = "\n\nExamples\n"


def on_axes(lay_out: Callable[..., Panel]) -> Callable[..., "Axes"]:
    """The plot of one panel."""
    return _plot(lay_out, lambda axes: axes[0], _ONE)


def on_several_axes(lay_out: Callable[..., list[Panel]]) -> Callable[..., np.ndarray]:
    """The plot of as many panels as the fit calls for."""
    return _plot(lay_out, lambda axes: axes, _SEVERAL)


def _plot(lay_out: Callable[..., Any], result: Callable[[np.ndarray], Any], ending: str) -> Any:
    """The function that draws. Its attribute ``page`` only lays out, for R to draw."""

    def page(*arguments: Any, width: float | None = None, **options: Any) -> Page:
        return page_of(lay_out(*arguments, **options), width)

    @wraps(lay_out)
    def plot(*arguments: Any, ax: Any = None, **options: Any) -> Any:
        if ax is not None and options.get("width") is not None:
            raise InputError(
                f"{Option('width')} sizes a new figure, so it cannot go with {Option('ax')}."
            )
        return result(_show(page(*arguments, **options), ax))

    _add_options(page, lay_out, "width")
    _add_options(plot, lay_out, "width", "ax")
    options, heading, examples = inspect.cleandoc(lay_out.__doc__ or "").partition(_EXAMPLES)
    plot.__doc__ = options + _WIDTH + ending.rstrip() + heading + examples
    plot.__module__ = "factorome.pl"
    vars(plot)["page"] = page
    return plot


def _add_options(function: Any, lay_out: Callable[..., Any], *names: str) -> None:
    added = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None) for name in names
    ]
    own = inspect.signature(lay_out).parameters.values()
    function.__signature__ = inspect.Signature([*own, *added])


def _show(page: Page, ax: Any) -> np.ndarray:
    from matplotlib.axes import Axes

    panels = page.panels
    if ax is None:
        from matplotlib import pyplot

        ax = new_axes(page, pyplot.figure)
    axes = np.array(ax, dtype=object).ravel()
    empty = not any(panel.layers for panel in panels)
    fitting = len(axes) == len(panels) or (empty and len(axes) > 0)
    if not fitting or not all(isinstance(each, Axes) for each in axes):
        titles = "; ".join(panel.title for panel in panels)
        raise InputError(
            f"`ax` must hold {len(panels)} matplotlib axes, one for each of: {titles}."
        )
    for panel, each in zip([*panels, *[Panel({})] * len(axes)], axes, strict=False):
        draw(panel, each)
    return axes
