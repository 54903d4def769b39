"""An R data frame of genes x samples, which may hold the genes' names and annotation too."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from factorome.genes.identity import as_name
from factorome.io.tables.names import gene_annotation, heads_names
from factorome.model.errors import InputError, name_some

# What read.csv and readr call a first column that has no heading.
_NO_HEADING = ("", "X", "...1")


class GeneTable(NamedTuple):
    """The genes x samples ``values``, their names, and the other columns."""

    values: np.ndarray
    gene_names: np.ndarray | None
    sample_names: np.ndarray
    genes: pd.DataFrame


def split_table(frame: pd.DataFrame, row_names: np.ndarray | None = None) -> GeneTable:
    """Tell samples from annotation, by the headings that the file readers know and by type.

    Row names that are numbers may be identifiers or only positions left by subsetting, so they
    name the genes only if the first column does not.
    """
    headings = [str(heading) for heading in frame.columns]
    notes = np.array(gene_annotation(headings), dtype=bool)
    notes |= np.array([_is_text(column) for _, column in frame.items()], dtype=bool)
    numbered = isinstance(frame.index, pd.RangeIndex)
    leads = numbered and len(headings) > 1 and (notes[0] or _heads_genes(headings[0]))
    notes[:1] |= leads
    if notes.all():
        raise InputError(f"No column of the data frame holds expression: {name_some(headings)}.")
    values, genes = frame.iloc[:, ~notes], frame.iloc[:, notes]
    if leads or (row_names is None and notes.any() and _is_text(genes.iloc[:, 0])):
        row_names = np.array([as_name(name) or None for name in genes.iloc[:, 0]], dtype=object)
        genes = genes.iloc[:, 1:]
    return GeneTable(_numbers(values), row_names, values.columns.to_numpy(dtype=object), genes)


def gene_names(frame: pd.DataFrame, row_names: np.ndarray | None) -> np.ndarray | None:
    """The names that :func:`split_table` finds."""
    return split_table(frame, row_names).gene_names


def _heads_genes(heading: str) -> bool:
    return heading in _NO_HEADING or heads_names(heading)


def _is_text(column: pd.Series) -> bool:
    """Text that is mostly numbers is a sample with a bad entry, and no annotation."""
    if pd.api.types.is_numeric_dtype(column) or column.isna().all():
        return False
    numbers = column.dropna().astype(str).str.fullmatch(r"\s*[-+]?[\d.,]+([eE][-+]?\d+)?\s*")
    return bool(numbers.mean() <= 0.5)


def _numbers(values: pd.DataFrame) -> np.ndarray:
    """Text is left in place, for the refusal that names its gene and sample."""
    try:
        return values.astype(float).to_numpy()
    except ValueError:
        return values.to_numpy(dtype=object)
