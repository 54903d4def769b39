"""Options that several commands share, each declared once under the library's name for it.

A ``TypedDict`` is a group of options. A command that has a parameter of that type gets a dict of
those that the user gave, so the defaults stay in the library.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, TypedDict

from typer import Argument, Option

from factorome.cli import syntax


def option(metavar: str, text: str, parser: Callable[[str], Any] | None = None, *flags: str) -> Any:
    """An option with a value."""
    return Option(*flags, metavar=metavar, help=text, parser=parser, show_default=False)


def columns(text: str, *flags: str) -> Any:
    """An option that names columns."""
    return option("A,B", text, syntax.names, *flags)


POOL_BY = "Pool the cells that agree in these columns, the donor first."

Data = Annotated[
    list[str],
    Argument(
        metavar="DATA...",
        help="A table, a folder (HTSeq, STAR, salmon, kallisto, RSEM, 10x), or an .h5ad, .h5mu, "
        ".h5, .zarr or .rds file. Name several as NAME=PATH.",
    ),
]
FitFile = Annotated[Path, Argument(metavar="FIT", help="A saved fit, or the folder of a run.")]
Folder = Annotated[Path, option("DIR", "The folder for the results.")]
TableFile = Annotated[
    Path | None, option("FILE", "A .csv or .tsv file, which may end in .gz; else standard output.")
]
DataFile = Annotated[
    Path, option("FILE", "An .h5ad file; or NAME.csv, with the sample table in NAME.samples.csv.")
]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace earlier results.")]

Factors = Annotated[Any, option("F1,F2", "The factors to use.", syntax.names)]
Fdr = Annotated[float, option("X", "The false discovery rate at which genes are selected.")]
Sigma = Annotated[
    str, option("RULE", "What genes must stand out from: auto, sd (the papers) or null.")
]
GeneSymbols = Annotated[str, option("COLUMN", "The column of the gene table that holds symbols.")]
Seed = Annotated[int, option("N", "The seed of the random numbers.", None, "--seed")]
Jobs = Annotated[int, option("N", "Threads; all cores by default.", None, "--jobs", "-j")]
MinSize = Annotated[int, option("N", "The fewest genes that a set must have in the data.")]
Unit = Annotated[str, option("COLUMN", "The independent replicates; else they are found.")]
Adjust = Annotated[Any, columns("Take the effects of these columns out first.")]
Organism = Annotated[str, option("NAME", "Whose Enrichr libraries to use, such as mouse.")]


class Reading(TypedDict, total=False):
    """Reading (with several inputs, INPUT=VALUE sets an option for one of them)"""

    samples: Annotated[list[str], option("FILE", "The sample table, joined by name.")]
    layer: Annotated[list[str], option("NAME", "The layer of an .h5ad file to use, or raw.")]
    layout: Annotated[list[str], option("NAME", "genes_in_rows, genes_in_columns or long.")]
    id_column: Annotated[list[str], option("COLUMN", "The column that names the rows.")]
    annotation: Annotated[list[str], option("A,B", "Columns that hold no expression values.")]
    header: Annotated[list[str], option("LINE", "The line that holds the column names.")]
    separator: Annotated[list[str], option("CHAR", "The character between cells, or 'tab'.")]
    decimal: Annotated[list[str], option("CHAR", "The decimal mark.")]
    encoding: Annotated[list[str], option("NAME", "The encoding, if it is not UTF-8.")]
    sheet: Annotated[list[str], option("NAME", "The sheet of a workbook of values.")]
    samples_sheet: Annotated[list[str], option("NAME", "The sheet that holds the sample table.")]
    samples_column: Annotated[list[str], option("COLUMN", "The column that names the samples.")]
    strand: Annotated[list[str], option("NAME", "STAR: unstranded, forward or reverse.")]
    transcripts: Annotated[list[str], option("FILE", "Sum transcripts to genes by this table.")]
    correct_length: Annotated[
        bool, Option("--no-length-correction", help="Keep salmon's, kallisto's or RSEM's counts.")
    ]
    raw: Annotated[bool, Option("--raw", help="Take an .h5ad file's raw values and genes.")]
    backed: Annotated[bool, Option("--backed", help="Leave an .h5ad file's values on disk.")]


class Joining(TypedDict, total=False):
    """Joining species"""

    orthologs: Annotated[Path, option("FILE", "Join one input a species by this ortholog table.")]
    paralogs: Annotated[str, option("RULE", "What to do with paralogs: sum, mean or drop.")]
    min_species: Annotated[int, option("N", "The fewest species that a group must be in.")]


class Pools(TypedDict, total=False):
    """Pools"""

    min_cells: Annotated[int, option("N", "The fewest cells in a pool.")]
    how: Annotated[str, option("RULE", "Pool by sum or by mean.")]


class Pooling(Pools, total=False):
    """Pooling cells"""

    by: Annotated[Any, columns(POOL_BY, "--pseudobulk")]


class Preprocessing(TypedDict, total=False):
    """Preprocessing (with several inputs, INPUT=VALUE sets an option for one of them)"""

    normalize: Annotated[list[str], option("NAME", "auto, log, pearson, vst or none.")]
    scale: Annotated[list[str], option("NAME", "auto, genes, samples, center or none.")]
    within: Annotated[list[str], option("COLUMN", "Normalise and centre within these groups.")]
    remove: Annotated[list[str], option("A,B", "Regress these columns out.")]
    keep: Annotated[list[str], option("A,B", "Protect these columns' effects from --remove.")]
    top_genes: Annotated[list[str], option("N", "Keep the genes that vary most.")]
    mask_var: Annotated[list[str], option("COLUMN", "Keep the genes that are true in this column.")]


class DesignOptions(TypedDict, total=False):
    """Design and search"""

    modes: Annotated[Any, columns("The columns of the sample table that are the modes.")]
    nonnegative: Annotated[
        Any, option("A,B", "The non-negative modes, or none.", syntax.names_or_none)
    ]
    stratify: Annotated[str, option("COLUMN", "Balance this column between the halves.")]
    checkpoint: Annotated[Path, option("PATH", "Record the search here, and resume from it.")]
    scheduler: Annotated[str, option("ADDRESS", "Run the search on this Dask cluster.")]


class Computing(TypedDict, total=False):
    """Computing"""

    rng: Seed
    n_jobs: Jobs


class Naming(TypedDict, total=False):
    """Gene sets"""

    gene_sets: Annotated[
        list[str],
        option("SOURCE", "A file, blood, go_bp or an Enrichr library. Repeat it for several."),
    ]
    gene_symbols: GeneSymbols
    organism: Organism


class Associating(TypedDict, total=False):
    """Association"""

    covariates: Annotated[Any, columns("The columns of the sample table to test; else all.")]
    formula: Annotated[str, option("TERMS", "Terms to test in one model, such as 'group * day'.")]
    unit: Unit
    adjust: Adjust


class Selecting(TypedDict, total=False):
    """Selection"""

    factors: Factors
    by: Annotated[str, option("COLUMN", "Test the factors that follow this covariate.")]
    adjust: Adjust
    unit: Unit
    fdr: Fdr
    sigma: Sigma
