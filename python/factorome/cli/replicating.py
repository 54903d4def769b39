"""The commands that take a saved fit to data: its own, or another cohort."""

from pathlib import Path
from typing import Annotated, Any, TypedDict

from typer import Option

import factorome as fo
from factorome.cli.inputs import Source, fit_file, gene_set_options, library_title, open_fit
from factorome.cli.options import (
    Associating,
    Computing,
    Data,
    FitFile,
    Folder,
    GeneSymbols,
    Joining,
    Naming,
    Overwrite,
    Pooling,
    Reading,
    TableFile,
    columns,
    option,
)
from factorome.cli.outputs import ResultFolder, check_table, put_table
from factorome.cli.results import Results


class Scoring(TypedDict, total=False):
    """Scoring"""

    rescale: Annotated[bool, Option("--rescale", help="Rescale genes within the new cohort.")]
    min_coverage: Annotated[float, option("X", "The least share of the fit's genes to accept.")]


class Projecting(Scoring, total=False):
    """Projection"""

    gene_symbols: GeneSymbols
    markers: Annotated[int, option("N", "Score by the mean of this many strongest genes.")]


class Transferring(Scoring, total=False):
    """Transfer"""

    modes: Annotated[Any, columns("The columns of the new sample table that are the modes.")]


class Preserving(TypedDict, total=False):
    """Test"""

    permutations: Annotated[int, option("N", "The number of random lists for each factor.")]
    gene_symbols: GeneSymbols


def project(
    fit: FitFile,
    data: Data,
    *,
    out: TableFile = None,
    overwrite: Overwrite = False,
    projecting: Projecting,
    reading: Reading,
    joining: Joining,
    pooling: Pooling,
) -> None:
    """Score new samples on the factors of a fit."""
    from factorome.io.export import labelled

    fitted, values, layer = _open(fit, Source(data, reading, joining, pooling), out, overwrite)
    put_table(labelled(fo.project(fitted, values, layer=layer, **projecting), "sample"), out)


def transfer(
    fit: FitFile,
    data: Data,
    *,
    out: Folder,
    overwrite: Overwrite = False,
    transferring: Transferring,
    naming: Naming,
    associating: Associating,
    reading: Reading,
    joining: Joining,
    pooling: Pooling,
) -> None:
    """Score new samples; write them as a fit, with its tables and a report."""
    source = Source(data, reading, joining, pooling)
    inputs = [fit_file(fit), *source.files, *naming.get("gene_sets", [])]
    folder = ResultFolder(out, overwrite, inputs).check()
    fitted, sets, (values, layer) = open_fit(fit), gene_set_options(naming), source.load()
    symbols = sets.get("gene_symbols")
    moved = fo.transfer(fitted, values, layer=layer, gene_symbols=symbols, **transferring)
    if symbols not in moved.genes:  # it named the new data's genes alone
        sets.pop("gene_symbols", None)
    results = Results(moved, folder)
    held = fo.preservation(fitted, values, layer=layer, gene_symbols=symbols)
    library = library_title(naming)
    results.write(sets, associating, data=values, layer=layer, preservation=held, library=library)
    put_table(held, out / "preservation.csv")
    print(moved)
    results.finish()


def preservation(
    fit: FitFile,
    data: Data,
    *,
    out: TableFile = None,
    overwrite: Overwrite = False,
    preserving: Preserving,
    reading: Reading,
    joining: Joining,
    pooling: Pooling,
    computing: Computing,
) -> None:
    """Test whether each factor's genes move together in other data."""
    fitted, values, layer = _open(fit, Source(data, reading, joining, pooling), out, overwrite)
    put_table(fo.preservation(fitted, values, layer=layer, **preserving, **computing), out)


def fitted(fit: FitFile, *, out: TableFile = None, overwrite: Overwrite = False) -> None:
    """Write a fit's model of the preprocessed data, genes x samples."""
    from factorome.io.export import labelled

    check_table(out, overwrite, [])
    put_table(labelled(open_fit(fit).fitted().T, "gene"), out)


def residuals(
    fit: FitFile,
    data: Data,
    *,
    out: TableFile = None,
    overwrite: Overwrite = False,
    reading: Reading,
    joining: Joining,
    pooling: Pooling,
) -> None:
    """Write what a fit's model leaves of its data, genes x samples."""
    from factorome.io.export import labelled

    fitted, values, layer = _open(fit, Source(data, reading, joining, pooling), out, overwrite)
    put_table(labelled(fo.residuals(fitted, values, layer=layer).T, "gene"), out)


def _open(fit: Path, source: Source, out: Path | None, overwrite: bool) -> tuple[Any, Any, Any]:
    """The fit, the data and their layer, once the place for the table is known to be free."""
    check_table(out, overwrite, source.files)
    return open_fit(fit), *source.load()
