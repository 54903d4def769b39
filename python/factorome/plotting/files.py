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
from factorome.plotting.panels.page import page_of
from factorome.plotting.panels.panel import Panel

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_FORMATS = (".png", ".pdf", ".svg")
_DPI, _PRINT_DPI = 200, 450
# The size is kept whatever the user's style says, and journals ask for TrueType fonts.
_EXACT: Any = {"savefig.bbox": "standard", "pdf.fonttype": 42}


def figure_of(panels: Panel | Sequence[Panel], width: float | None = None) -> "Figure":
    """A figure of these panels that pyplot does not know of."""
    from matplotlib.figure import Figure

    page = page_of(panels, width)
    axes = new_axes(page, Figure)
    for panel, ax in zip(page.panels, axes, strict=True):
        draw(panel, ax)
    figure: Any = axes[0].figure
    return figure


def save(
    name: str, fit: Any, path: str | os.PathLike[str], *, width: float | None = None, **options: Any
) -> Path:
    """Draw the plot of this name into a file.

    Parameters
    ----------
    name
        One of ``PLOTS``, such as ``"factor"``.
    fit
        The plot's first argument.
    path
        A ``.png``, ``.pdf`` or ``.svg`` file, which is replaced if it exists.
    width
        The figure's width in millimetres, such as 89 or 183 for one or two columns of a journal.
        By default, whatever suits the plot.
    **options
        The plot's other arguments. Those that are ``None`` are left out, and ``factors`` may stand
        for ``factor``.

    Returns
    -------
    pathlib.Path
        The file.

    Examples
    --------
    >>> import factorome as fo
    >>> fit = fo.pca(fo.datasets.influenza(), rank=4)
    >>> path = fo.pl.save("courses", fit, "courses.pdf", width=89, color="symptoms")
    """
    import matplotlib

    plots = factorome.pl.PLOTS
    if name not in plots:
        raise InputError(f"There is no plot {name!r}. Plots: {name_some(plots, len(plots))}.")
    suffix = Path(path).suffix.lower()
    if suffix not in _FORMATS:
        raise InputError(f"Cannot write {path}: its name must end in {', '.join(_FORMATS)}.")
    lay_out = inspect.unwrap(plots[name])
    options = _checked_options(name, inspect.signature(lay_out), options)
    with atomic_path(path) as temporary:
        figure = figure_of(lay_out(fit, **options), width)
        with matplotlib.rc_context(_EXACT):
            figure.savefig(temporary, format=suffix[1:], dpi=_DPI if width is None else _PRINT_DPI)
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
