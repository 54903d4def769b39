"""Make a plotting function of a function that lays out panels, so that options are defined once."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Any

import numpy as np

from factorome.model.errors import InputError
from factorome.plotting.drawing import draw, new_axes
from factorome.plotting.panels.panel import Panel

if TYPE_CHECKING:
    from matplotlib.axes import Axes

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


def on_axes(lay_out: Callable[..., Panel]) -> Callable[..., "Axes"]:
    """The plot of one panel."""

    @wraps(lay_out)
    def plot(*arguments: Any, ax: Any = None, **options: Any) -> "Axes":
        return _show([lay_out(*arguments, **options)], ax)[0]

    return _described(plot, _ONE)


def on_several_axes(lay_out: Callable[..., list[Panel]]) -> Callable[..., np.ndarray]:
    """The plot of as many panels as the fit calls for."""

    @wraps(lay_out)
    def plot(*arguments: Any, ax: Any = None, **options: Any) -> np.ndarray:
        return _show(lay_out(*arguments, **options), ax)

    return _described(plot, _SEVERAL)


def _described(plot: Any, ending: str) -> Any:
    ax = inspect.Parameter("ax", inspect.Parameter.KEYWORD_ONLY, default=None)
    plot.__signature__ = inspect.Signature([*inspect.signature(plot).parameters.values(), ax])
    plot.__doc__ = inspect.cleandoc(plot.__doc__ or "") + ending
    plot.__module__ = "factorome.pl"
    return plot


def _show(panels: list[Panel], ax: Any) -> np.ndarray:
    from matplotlib.axes import Axes

    if ax is None:
        from matplotlib import pyplot

        ax = new_axes(panels, pyplot.figure)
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
