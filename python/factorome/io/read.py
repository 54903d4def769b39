"""Read expression data from the files that users have."""

import logging
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from factorome.io.formats import (
    containers,
    featurecounts,
    folder,
    gct,
    geo,
    quantifiers,
    star,
    tenx,
)
from factorome.io.losses import READING_KEY, record_dropped
from factorome.io.options import ReadOptions
from factorome.io.tables.expression import from_cells
from factorome.io.tables.layout import LAYOUTS
from factorome.io.tables.sample_table import SampleTable, TableSource, attach_samples
from factorome.io.tables.text import existing_path
from factorome.model.errors import InputError, whole_number
from factorome.model.mentions import Option
from factorome.numerics.parallel.progress import one_bar

if TYPE_CHECKING:
    from anndata import AnnData

_R_SUFFIXES = (".rds", ".rda", ".rdata")
_COLUMN_OPTIONS = ("layout", "id_column", "annotation", "header")
_TABLE_OPTIONS = (*_COLUMN_OPTIONS, "separator", "sheet")
logger = logging.getLogger(__name__)


@one_bar("Reading")
def read(
    path: str | PathLike[str],
    *,
    samples: TableSource | None = None,
    layout: str | None = None,
    id_column: str | None = None,
    annotation: str | Sequence[str] = (),
    header: int | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    samples_sheet: str | None = None,
    samples_column: str | None = None,
    strand: str | None = None,
    transcripts: TableSource | None = None,
    correct_length: bool = True,
    raw: bool = False,
    backed: bool = False,
) -> "AnnData":
    """Read expression values, and join a sample table to them by name.

    Most files need only ``path`` and ``samples``. Where a file can be understood in several
    ways, the error names the option that settles it.

    Parameters
    ----------
    path
        A table (text, gzipped or a spreadsheet); the output of featureCounts, HTSeq, STAR, salmon,
        kallisto, RSEM, Cell Ranger or STARsolo, as a file or a folder; a GCT or GEO file; or an
        ``.h5ad``, ``.h5mu``, ``.zarr``, ``.rds`` or ``.rda`` file.
    samples
        A file or DataFrame with a row for each sample, in any order. The names may stand in any
        column or in the index. A sample with no row is refused.
    layout
        ``"genes_in_rows"``, ``"genes_in_columns"`` or ``"long"``. By default the sample table
        tells them apart, and without one a wide table has its genes in rows.
    id_column
        The column that names the rows, or the genes of a long table. By default the first.
    annotation
        Columns that hold no expression values. Columns of words and the usual gene annotation,
        such as ``Length``, are recognised without it.
    header
        The line that holds the column names, counted from 1.
    separator
        The character between cells.
    decimal
        The decimal mark, ``"."`` or ``","``.
    encoding
        The encoding of text files that have no byte-order mark, the sample table included. UTF-8
        by default.
    sheet, samples_sheet
        The sheet to read, where the workbook of values or of samples has several.
    samples_column
        The column of the sample table that names the samples, where two could.
    strand
        Which of STAR's columns to use: ``"unstranded"``, ``"forward"`` or ``"reverse"``. By
        default it is inferred from their totals.
    transcripts
        For salmon, kallisto and RSEM: a file or DataFrame of transcripts and their genes, by which
        the counts are summed to genes.
    correct_length
        For those tools: correct the counts for the lengths that each sample's transcripts have, as
        tximport's ``lengthScaledTPM`` does. Turn it off for 3' tagged libraries.
    raw
        Take the values and genes in an AnnData's ``raw``.
    backed
        Leave the values of an ``.h5ad`` or ``.h5mu`` file on disk.

    Returns
    -------
    AnnData
        Samples x genes; sparse if the file is, and a MuData for an ``.h5mu`` file. Names are kept
        as written. ``uns["factorome_dropped"]`` lists what was left out (kind, name, reason), and
        ``uns["factorome_read"]`` says what a text file or a folder was taken for.

    Examples
    --------
    >>> import factorome as fo
    >>> fo.datasets.simulate(n_genes=50, absent=0).to_df().T.to_csv("counts.csv")
    >>> fo.read("counts.csv", layout="genes_in_rows").shape
    (120, 50)
    """
    if not isinstance(path, str | PathLike):
        raise InputError(
            f"{Option('path')} must name a file or a folder, not be a {type(path).__name__}."
        )
    source = existing_path(path)
    if layout is not None and layout not in LAYOUTS:
        raise InputError(f"{Option('layout')} must be one of {', '.join(LAYOUTS)}, not {layout!r}.")
    if decimal not in (None, ".", ","):
        raise InputError(f"{Option('decimal')} must be '.' or ',', not {decimal!r}.")
    notes = (annotation,) if isinstance(annotation, str) else tuple(annotation or ())
    line = None if header is None else whole_number(header, "header")
    options = ReadOptions(
        *(layout, id_column, notes, line, separator, decimal, encoding, sheet),
        *(strand, transcripts, bool(correct_length), bool(raw), bool(backed)),
    )
    table = None
    if samples is not None:
        table = SampleTable.of(
            samples,
            encoding=encoding,
            sheet=samples_sheet,
            decimal=decimal,
            name_column=samples_column,
        )
    data = read_values(source, table, options)
    if table is not None:
        attach_samples(data, table)
    return data


def read_values(path: Path, samples: SampleTable | None, options: ReadOptions) -> "AnnData":
    """Read any supported file. ``samples`` helps to understand a table, but is not joined."""
    if containers.is_container(path):
        _refuse_others(path, options, "raw", "backed")
        data = containers.read_container(path, backed=options.backed, raw=options.raw)
    elif options.backed:
        raise containers.only_h5ad_is_backed(path)
    elif path.suffix.lower() in _R_SUFFIXES:
        from factorome.bridge.from_r import read_r_file

        _refuse_others(path, options)
        data = read_r_file(path)
    else:
        data = _read_text(path, samples, options)
        logger.info("Read %s as %s.", path.name, data.uns[READING_KEY])
    record_dropped(data)
    return data


def _read_text(path: Path, samples: SampleTable | None, options: ReadOptions) -> "AnnData":
    """Hand the file, or a folder's files, to the reader whose signature the first lines bear."""
    matrix = tenx.matrix_in(path) if path.is_dir() else path
    if matrix and tenx.is_matrix_file(matrix):
        _refuse_others(path, options)
        return tenx.read_matrix_market(matrix, options.encoding)
    files = folder.sample_files(path, samples, options) if path.is_dir() else folder.one_file(path)
    source = options.open(files.paths[0])
    # Whoever says which columns to use wants the file read as a plain table.
    for tool in () if {*_COLUMN_OPTIONS} & {*options.given()} else (star, quantifiers):
        if tool.recognises(source):
            _refuse_others(path, options, "separator", "sheet", *tool.OPTIONS)
            return tool.read(files, options)
    _refuse_others(path, options, *_TABLE_OPTIONS)
    if path.is_dir():
        return folder.read_counts(files, options)
    for table in (featurecounts, gct, geo):
        if table.recognises(source):
            return table.read(source, samples, options)
    return from_cells(options.parse(source), samples, options)


def _refuse_others(path: Path, options: ReadOptions, *used: str) -> None:
    """Refuse options that the format has no use for. Two of them serve the sample table too."""
    if unused := [name for name in options.given() if name not in (*used, "decimal", "encoding")]:
        raise InputError(
            f"Leave out {' and '.join(str(Option(name)) for name in unused)}: {path.name} is not "
            "in a format that takes it."
        )
