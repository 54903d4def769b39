"""The commands that write data: converted, pooled, joined, annotated, bundled or simulated."""

from pathlib import Path
from typing import Annotated, Any, TypedDict

from typer import Argument, Option

import factorome as fo
from factorome.cli.inputs import Source, fit_file, open_fit, open_gene_sets
from factorome.cli.options import (
    POOL_BY,
    Data,
    DataFile,
    FitFile,
    Joining,
    Organism,
    Overwrite,
    Pools,
    Reading,
    Seed,
    columns,
    option,
)
from factorome.cli.outputs import check_data, check_file, placed, put_data
from factorome.model import mentions


class Slots(TypedDict, total=False):
    """Slots"""

    key_added: Annotated[str, option("NAME", "The name of the slots that take the fit.")]
    view: Annotated[str, option("NAME", "Which of the fit's inputs these data are.")]


class SetFiles(TypedDict, total=False):
    """Reading"""

    organism: Organism
    layout: Annotated[str, option("NAME", "sets_in_rows or sets_in_columns.")]
    separator: Annotated[str, option("CHAR", "The character between cells, or 'tab'.")]
    encoding: Annotated[str, option("NAME", "The encoding, if it is not UTF-8.")]
    sheet: Annotated[str, option("NAME", "The sheet of a workbook.")]


class Simulation(TypedDict, total=False):
    """Simulation"""

    n_genes: Annotated[int, option("N", "Genes.")]
    n_species: Annotated[int, option("N", "Species.")]
    n_colonies: Annotated[int, option("N", "Colonies in each species.")]
    n_times: Annotated[int, option("N", "Time points.")]
    n_shared: Annotated[int, option("N", "Programmes that every species has.")]
    n_specific: Annotated[int, option("N", "Programmes that one species has.")]
    programme_size: Annotated[float, option("X", "The fraction of the genes in each programme.")]
    overlap: Annotated[float, option("X", "The fraction of a programme's genes that others have.")]
    effect: Annotated[float, option("X", "The log2 fold change of a typical member.")]
    species_offset: Annotated[float, option("X", "The SD of the genes' offsets in each species.")]
    dispersion: Annotated[float, option("X", "The negative-binomial dispersion.")]
    absent: Annotated[float, option("X", "The fraction of samples left out.")]
    rng: Seed


def convert(data: Data, *, out: DataFile, overwrite: Overwrite = False, reading: Reading) -> None:
    """Read any input, and write it as .h5ad or a plain table."""
    _write(Source(data, reading), out, overwrite)


def pseudobulk(
    data: Data,
    *,
    by: Annotated[Any, columns(POOL_BY)],
    out: DataFile,
    overwrite: Overwrite = False,
    pools: Pools,
    reading: Reading,
) -> None:
    """Pool cells, by donor and cell type for instance."""
    _write(Source(data, reading, pooling={"by": by, **pools}), out, overwrite)


def join_orthologs(
    data: Data, *, out: DataFile, overwrite: Overwrite = False, joining: Joining, reading: Reading
) -> None:
    """Join one file a species by their orthologs.

    Human and mouse need no table of them.
    """
    _write(Source(data, reading, {"orthologs": None, **joining}), out, overwrite)


def _write(source: Source, out: Path, overwrite: bool) -> None:
    check_data(out, overwrite, source.files)
    put_data(_whole(source, out), out)


def _whole(source: Source, out: Path) -> Any:
    """The data as one container, of the kind that ``out`` can hold."""
    values, layer = source.load()
    if layer is not None:
        raise fo.InputError(
            f"This command writes the data as they are. Leave {mentions.Option('layer')} out."
        )
    if isinstance(values, dict) or hasattr(values, "mod") != (out.suffix.lower() == ".h5mu"):
        raise fo.InputError(
            "Only the unpooled modalities of an .h5mu file can be written as .h5mu, and only so."
        )
    return values


def annotate(
    fit: FitFile,
    data: Data,
    *,
    out: Annotated[Path, option("FILE", "A new .h5ad file, or .h5mu for several modalities.")],
    overwrite: Overwrite = False,
    slots: Slots,
    reading: Reading,
) -> None:
    """Copy the data with a fit in its slots, for scanpy."""
    source = Source(data, reading)
    check_file(out, (".h5ad", ".h5mu"), overwrite, [fit_file(fit), *source.files])
    fitted = open_fit(fit)
    put_data(fo.annotate(_whole(source, out), fitted, **slots), out)


def influenza(*, out: DataFile, overwrite: Overwrite = False) -> None:
    """Write the bundled influenza time course."""
    check_data(out, overwrite, [])
    put_data(fo.datasets.influenza(), out)


def simulate(
    *,
    out: DataFile,
    overwrite: Overwrite = False,
    timeless: Annotated[
        bool, Option("--no-time-courses", help="Give the programmes no time structure.")
    ] = False,
    simulation: Simulation,
) -> None:
    """Simulate counts with planted programmes.

    An .h5ad file holds the truth as well.
    """
    check_data(out, overwrite, [])
    put_data(
        fo.datasets.simulate(**simulation, **({"time_courses": False} if timeless else {})), out
    )


def gene_sets(
    sources: Annotated[
        list[str], Argument(metavar="SOURCE...", help="Files, blood, go_bp or Enrichr libraries.")
    ],
    *,
    out: Annotated[Path, option("FILE", "A .gmt file.")],
    overwrite: Overwrite = False,
    files: SetFiles,
) -> None:
    """Write bundled or other gene sets as GMT."""
    from factorome.io.export import write_gene_sets

    check_file(out, (".gmt",), overwrite, sources)
    sets = open_gene_sets(sources, **files)
    write_gene_sets(sets, placed(out))
    print(f"Wrote {len(sets):,} gene sets: {out}")
