"""Plots as files. No window opens, and pyplot's state is left alone."""

import inspect
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import factorome
from factorome.io.atomic import atomic_path
from factorome.model.errors import InputError, name_some
from factorome.model.mentions import Option
from factorome.plotting.drawing import draw, new_axes
from factorome.plotting.panels.panel import Panel

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_FORMATS = (".png", ".pdf", ".svg")
_DPI = 200


def figure_of(panels: Sequence[Panel]) -> "Figure":
    """A figure of these panels that pyplot does not know of."""
    from matplotlib.figure import Figure

    axes = new_axes(panels, Figure)
    for panel, ax in zip(panels, axes, strict=True):
        draw(panel, ax)
    figure: Any = axes[0].figure
    return figure


def save(name: str, fit: Any, path: str | os.PathLike[str], **options: Any) -> Path:
    """Draw the plot of this name into a file.

    Parameters
    ----------
    name
        One of ``PLOTS``, such as ``"factor"``.
    fit
        The plot's first argument.
    path
        A ``.png``, ``.pdf`` or ``.svg`` file, which is replaced if it exists.
    **options
        The plot's other arguments. Those that are ``None`` are left out, and ``factors`` may stand
        for ``factor``.

    Returns
    -------
    pathlib.Path
        The file.
    """
    plots = factorome.pl.PLOTS
    if name not in plots:
        raise InputError(f"There is no plot {name!r}. Plots: {name_some(plots, len(plots))}.")
    suffix = Path(path).suffix.lower()
    if suffix not in _FORMATS:
        raise InputError(f"Cannot write {path}: its name must end in {', '.join(_FORMATS)}.")
    lay_out = inspect.unwrap(plots[name])
    options = _checked_options(name, inspect.signature(lay_out), options)
    with atomic_path(path) as temporary:
        panels = lay_out(fit, **options)
        figure = figure_of([panels] if isinstance(panels, Panel) else panels)
        figure.savefig(temporary, format=suffix[1:], dpi=_DPI)
    return Path(path)


def _checked_options(
    name: str, signature: inspect.Signature, options: dict[str, Any]
) -> dict[str, Any]:
    known = dict(list(signature.parameters.items())[1:])
    given = {option: value for option, value in options.items() if value is not None}
    if "factor" in known and "factors" in given:
        given["factor"] = given.pop("factors")
    if unknown := [f"{Option(option)}" for option in given if option not in known]:
        takes = ", ".join(f"{Option(option)}" for option in known) or "no options"
        raise InputError(
            f"The plot {name!r} has no use for {name_some(unknown)}. It takes {takes}."
        )
    for option, parameter in known.items():
        if parameter.default is parameter.empty and option not in given:
            raise InputError(f"The plot {name!r} needs {Option(option)}.")
    return given
