"""Gene sets held in a table: a row for each membership, a column for each set, or a 0/1 matrix."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from factorome.genes.identity import as_name
from factorome.genes.sets import GeneSets, name_sets
from factorome.model.errors import InputError, name_some, warn

# Column names in order of preference, in lower case and without punctuation.
_SET_COLUMNS = (
    "geneset", "gsname", "set", "setname", "term", "termname", "termid", "pathway", "pathwayname",
    "goid", "go", "goterm", "goterms", "gos", "module", "signature", "celltype", "source",
    "cluster", "group",
)  # fmt: skip
_GENE_COLUMNS = (
    "gene", "genesymbol", "symbol", "target", "genename", "geneid", "genes", "ensemblgeneid",
    "ensemblgene", "entrezgene", "entrezid", "transcriptid", "query", "names", "feature",
)  # fmt: skip
# The statistics in the marker tables of Seurat, scanpy and presto.
_FOLD_CHANGES = ("avglog2fc", "avglogfc", "avgdiff", "logfoldchanges", "logfc")
_ADJUSTED = ("pvaladj", "pvalsadj", "padj")
_MARKER_FDR = 0.05
_GO_TERM = re.compile(r"GO:\d{7}")
_NO_TERM = ("-", "NA")


def names_a_column(cells: Iterable[Any]) -> bool:
    """Whether any of these is a usual heading for a column of genes or of sets."""
    return any(_plain(cell) in _SET_COLUMNS + _GENE_COLUMNS for cell in cells)


def names_both_columns(cells: Iterable[Any]) -> bool:
    """Whether these hold a usual heading for a column of genes and one for a column of sets."""
    headings = {_plain(cell) for cell in cells}
    return not (headings.isdisjoint(_SET_COLUMNS) or headings.isdisjoint(_GENE_COLUMNS))


def sets_from_table(table: pd.DataFrame) -> GeneSets:
    """Read gene sets from a binary genes x sets matrix, (set, gene) rows, or a column a set."""
    if table.empty:
        raise InputError("The table of gene sets is empty.")
    numeric = [pd.api.types.is_numeric_dtype(dtype) for dtype in table.dtypes]
    if all(numeric):
        return _from_matrix(table)
    if len(numeric) > 1 and all(numeric[1:]) and not names_both_columns(table.columns):
        values = table.iloc[:, 1:]
        if len(numeric) > 2 or values.iloc[:, 0].isin([0, 1]).all():
            return _from_matrix(values.set_axis(table.iloc[:, 0], axis=0))
    if not names_a_column(table.columns) and lists_sets_in_columns(table):
        return name_sets((name, column.to_numpy()) for name, column in table.items())
    return _from_pairs(*_pair_columns(_markers_only(table)))


def lists_sets_in_columns(table: pd.DataFrame) -> bool:
    """Whether each column could be a set. In (set, gene) rows, the sets would repeat."""
    columns = [column.map(as_name) for _, column in table.items()]
    filled = [column[column != ""] for column in columns]
    distinct = all(column.nunique() > 0.9 * len(column) for column in filled if len(column))
    terms = any(column.str.contains(_GO_TERM).any() for column in filled)
    # Of two columns, one could still name sets of one gene each; two lists of genes look alike.
    cases = [{*column[1:].str.isupper()} for column in filled if len(column) > 1]
    alike = len(cases) != 2 or bool(cases[0] & cases[1])
    return min(table.shape) > 1 and distinct and alike and not terms


def _markers_only(table: pd.DataFrame) -> pd.DataFrame:
    """A table of markers also lists genes that are lower in a cluster, or no different."""
    change, adjusted = _find(table, _FOLD_CHANGES), _find(table, _ADJUSTED)
    if change is None or _find(table, ("cluster", "group")) is None:
        return table

    def numbers(column: int) -> pd.Series:
        return pd.to_numeric(table.iloc[:, column].astype(str).str.replace(",", "."), "coerce")

    kept, rule = numbers(change) > 0, "are higher in their cluster"
    if adjusted is not None:
        kept &= numbers(adjusted) < _MARKER_FDR
        rule += f" with an adjusted P-value below {_MARKER_FDR}"
    if not kept.all():
        warn(
            f"Of the table's {len(kept):,} markers, the {kept.sum():,} that {rule} make the gene "
            f"sets. To use them all, remove the column {table.columns[change]!r}."
        )
    return table[kept.to_numpy()]


def _from_matrix(table: pd.DataFrame) -> GeneSets:
    if isinstance(table.index, pd.RangeIndex):
        raise InputError("The binary matrix of gene sets has no gene names. Name its rows by gene.")
    genes = table.index.to_numpy()
    entries = []
    for name, column in table.items():
        values = column.to_numpy(dtype=float, na_value=np.nan)
        wrong = np.flatnonzero((values != 0) & (values != 1))
        if wrong.size:
            raise InputError(
                f"A matrix of gene sets holds only 0 and 1, but the gene {genes[wrong[0]]} has "
                f"{values[wrong[0]]:g} in the set {name}. Mark members with 1 and others with 0."
            )
        entries.append((name, genes[values == 1]))
    return name_sets(entries)


def _plain(name: Any) -> str:
    return re.sub(r"[^a-z0-9]", "", str(name).lower())


def _find(table: pd.DataFrame, headings: tuple[str, ...]) -> int | None:
    plain = [_plain(column) for column in table.columns]
    return next((plain.index(heading) for heading in headings if heading in plain), None)


def _pair_columns(table: pd.DataFrame) -> tuple[pd.Series, pd.Series]:
    """Return the column of set names and the column of genes."""
    sets, genes = _find(table, _SET_COLUMNS), _find(table, _GENE_COLUMNS)
    if sets is not None and genes is not None:
        return table.iloc[:, sets], table.iloc[:, genes]
    if table.shape[1] != 2:
        raise InputError(
            "Cannot tell which columns hold the sets and the genes among "
            f"{name_some([str(column) for column in table.columns])}. "
            "Name them gene_set and gene, or keep only those two."
        )
    if sets is None:
        sets = _likely_set_column(table) if genes is None else 1 - genes
    return table.iloc[:, sets], table.iloc[:, 1 - sets]


def _likely_set_column(table: pd.DataFrame) -> int:
    """Without headings: the column of GO terms, else the one with fewer distinct values."""
    for position in (0, 1):
        if table.iloc[:, position].astype(str).str.contains(_GO_TERM).any():
            return position
    return int(table.iloc[:, 1].nunique() < table.iloc[:, 0].nunique())


def _from_pairs(names: pd.Series, genes: pd.Series) -> GeneSets:
    members: dict[str, list[Any]] = {}
    for cell, gene in zip(names.tolist(), genes.tolist(), strict=True):
        for name in _terms(as_name(cell)):
            members.setdefault(name, []).append(gene)
    return name_sets(members.items())


def _terms(cell: str) -> list[str]:
    """Annotation tools list all of a gene's GO terms in one cell, and mark genes with none."""
    if not cell or cell in _NO_TERM:
        return []
    terms = _GO_TERM.findall(cell)
    return terms if len(terms) > 1 else [cell.rstrip(";,")]
