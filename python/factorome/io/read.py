"""Read expression data from the files that users have."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from factorome.io.formats import containers, tenx
from factorome.io.formats.count_folder import read_count_folder
from factorome.io.losses import record_dropped
from factorome.io.tables.count_table import TableOptions, from_cells
from factorome.io.tables.layout import LAYOUTS
from factorome.io.tables.sample_table import SampleTable, TableSource, attach_samples
from factorome.io.tables.text import existing_path
from factorome.model.errors import InputError, whole_number
from factorome.model.mentions import Option, Setting

if TYPE_CHECKING:
    from anndata import AnnData

_R_SUFFIXES = (".rds", ".rda", ".rdata")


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
    backed: bool = False,
) -> "AnnData":
    """Read expression values, and join a sample table to them by name.

    Most files need only ``path`` and ``samples``. Where a file can be understood in several
    ways, the error names the option that settles it.

    Parameters
    ----------
    path
        A table (text, gzipped or a spreadsheet; featureCounts output too), a folder with a file
        for each sample (HTSeq), a 10x folder, ``.mtx`` or ``.h5`` file, or an ``.h5ad``,
        ``.h5mu``, ``.rds`` or ``.rda`` file.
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
        The encoding of text files, the sample table included. UTF-8 by default.
    sheet, samples_sheet
        The sheet to read, where the workbook of values or of samples has several.
    backed
        Leave the values of an ``.h5ad`` or ``.h5mu`` file on disk.

    Returns
    -------
    AnnData
        Samples x genes; sparse if the file is, and a MuData for an ``.h5mu`` file. Names are kept
        as written. ``uns["factorome_dropped"]`` lists what was left out (kind, name, reason).

    Examples
    --------
    >>> adata = fo.read("counts.csv", samples="samples.xlsx")  # doctest: +SKIP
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
    options = TableOptions(layout, id_column, notes, line, separator, decimal, encoding, sheet)
    table = None
    if samples is not None:
        table = SampleTable.of(samples, encoding=encoding, sheet=samples_sheet, decimal=decimal)
    data = read_values(source, table, options, backed=backed)
    if table is not None:
        attach_samples(data, table)
    return data


def read_values(
    path: Path, samples: SampleTable | None, options: TableOptions, *, backed: bool = False
) -> "AnnData":
    """Read any supported file. ``samples`` helps to understand a table, but is not joined."""
    data = _read_object(path, options.encoding, backed)
    if data is not None:
        unused = options._replace(decimal=None, encoding=None)._asdict()
        if given := [str(Setting(name)) for name, value in unused.items() if value]:
            raise InputError(f"{path.name} is no table, so leave out {' and '.join(given)}.")
    elif path.is_dir():
        sample_file = samples.cells.path if samples and samples.cells else None
        data = read_count_folder(path, options, sample_file)
    else:
        data = from_cells(options.read_cells(path, options.header), samples, options)
    record_dropped(data)
    return data


def _read_object(path: Path, encoding: str | None, backed: bool) -> Any:
    """Read a format that has its own structure, or give None for tables."""
    suffix = path.suffix.lower()
    if suffix in containers.SUFFIXES and path.is_file():
        return containers.read_container(path, backed=backed)
    if backed:
        raise containers.only_h5ad_is_backed(path)
    if path.is_dir():
        matrix = tenx.matrix_in(path)
        return tenx.read_matrix_market(matrix, encoding) if matrix else None
    if tenx.is_matrix_file(path):
        return tenx.read_matrix_market(path, encoding)
    if suffix in _R_SUFFIXES:
        from factorome.bridge.from_r import read_r_file

        return read_r_file(path)
    return None
