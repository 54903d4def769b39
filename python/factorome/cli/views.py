"""The commands that present a saved fit: its printout, report, plots and tables."""

from pathlib import Path
from typing import Annotated, Any, TypedDict

from typer import Argument

import factorome as fo
from factorome.cli.command import refuse_foreign
from factorome.cli.inputs import Source, fit_file, gene_set_options, library_title, open_fit
from factorome.cli.options import (
    Associating,
    Factors,
    Fdr,
    FitFile,
    Folder,
    Naming,
    Overwrite,
    Reading,
    Sigma,
    columns,
    option,
)
from factorome.cli.outputs import FIT, REPORT, ResultFolder, check_file, placed
from factorome.cli.results import Results
from factorome.model.mentions import Option

Values = Annotated[
    str | None,
    option("PATH", "The data that were fitted, for heatmaps; for preservation, other data."),
]


class Page(TypedDict, total=False):
    """Page"""

    title: Annotated[str, option("TEXT", "The heading of the report.")]


class Drawing(TypedDict, total=False):
    """Drawing (each plot refuses the options of the others)"""

    factors: Factors
    color: Annotated[str, option("COLUMN", "Colour the samples by this column.")]
    by: Annotated[str, option("COLUMN", "Group the samples, or choose factors, by this column.")]
    annotate: Annotated[Any, columns("heatmap: show these columns as coloured bars.")]
    time: Annotated[str, option("COLUMN", "The mode or column that is time.")]
    width: Annotated[float, option("MM", "The figure's width, such as 89 or 183 for a journal.")]
    top: Annotated[int, option("N", "The number of genes or terms to show.")]
    values: Annotated[str, option("NAME", "heatmap: zscore or raw.")]
    other: Annotated[Path, option("FIT", "matches: the fit to compare with.")]
    fdr: Fdr
    sigma: Sigma


def show(fit: FitFile) -> None:
    """Print a saved fit."""
    print(open_fit(fit))


def report(
    fit: FitFile,
    *,
    out: Annotated[Path, option("FILE", f"The page; {REPORT} by default.")] = Path(REPORT),
    overwrite: Overwrite = False,
    data: Values = None,
    preservation: Annotated[
        str | None, option("PATH", "Other data to test the factors in.")
    ] = None,
    page: Page,
    naming: Naming,
    associating: Associating,
    reading: Reading,
) -> None:
    """Write the report of a fit as one HTML file."""
    check_file(out, (".html", ".htm"), overwrite, [])
    refuse_foreign(associating, fo.report, "The report")
    fitted = open_fit(fit)
    options = {**page, **gene_set_options(naming), **associating, **_values(data, reading)}
    options["library"] = library_title(naming)
    if preservation:
        options["preservation"] = fo.read(preservation)
    fo.report(fitted, placed(out), **options)
    print(f"Wrote {out}")


def plot(
    name: Annotated[
        str, Argument(metavar="PLOT", help="The name of a plot; 'list' describes them all.")
    ],
    fit: Annotated[Path | None, Argument(metavar="FIT", help="A saved fit, or a run.")] = None,
    *,
    out: Annotated[
        Path | None, option("FILE", "A .png, .pdf or .svg file; PLOT.png by default.")
    ] = None,
    overwrite: Overwrite = False,
    data: Values = None,
    drawing: Drawing,
    naming: Naming,
    associating: Associating,
    reading: Reading,
) -> None:
    """Draw a plot of a fit."""
    if name == "list":
        for known, function in fo.pl.PLOTS.items():
            print(f"{known.replace('_', '-'):16}{(function.__doc__ or '').splitlines()[0]}")
        return
    if fit is None:
        raise fo.InputError("Name a plot and then a fit, as in: factorome plot factor results")
    out = out or Path(f"{name}.png")
    check_file(out, (".png", ".pdf", ".svg"), overwrite, [])
    fitted = open_fit(fit)
    options = {**drawing, **gene_set_options(naming), **associating, **_values(data, reading)}
    if "other" in drawing:
        options["other"] = open_fit(drawing["other"])
    fo.pl.save(name.replace("-", "_"), fitted, placed(out), **options)
    print(f"Wrote {out}")


def export(
    fit: FitFile,
    *,
    out: Folder,
    overwrite: Overwrite = False,
    data: Values = None,
    naming: Naming,
    associating: Associating,
    reading: Reading,
) -> None:
    """Write the tables and report of a saved fit, as run does."""
    inputs = [*naming.get("gene_sets", []), *(Source([data], reading).files if data else [])]
    in_place = fit_file(fit).resolve() == (out / FIT).resolve()
    folder = ResultFolder(out, overwrite, inputs, keeps_fit=in_place).check()
    results = Results(open_fit(fit), folder)
    results.write(
        gene_set_options(naming),
        associating,
        library=library_title(naming),
        **_values(data, reading),
    )
    results.finish()


def _values(data: str | None, reading: Reading) -> dict[str, Any]:
    if data is None:
        if reading:
            raise fo.InputError(f"{Option(next(iter(reading)))} needs --data.")
        return {}
    values, layer = Source([data], reading).load()
    return {"data": values, "layer": layer}
