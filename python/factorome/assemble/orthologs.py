"""Join several species' expression data on their ortholog groups."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import combinations
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy import sparse

from factorome.genes.identity import align_genes
from factorome.io.formats.ortholog_table import OrthologGroups, ortholog_groups
from factorome.io.losses import record_dropped
from factorome.io.options import ReadOptions
from factorome.io.read import read_values
from factorome.io.tables.names import plain
from factorome.io.tables.sample_table import SampleTable, TableSource, add_annotations, text_of
from factorome.io.tables.text import existing_path
from factorome.io.tables.values import annotated
from factorome.model.errors import InputError, name_some, warn, whole_number
from factorome.model.expression import NORMALIZED_KEY, Expression, as_expression, dropped_table
from factorome.model.limits import require_memory
from factorome.model.mentions import Option, Setting
from factorome.nomenclature.recognition import organism_of
from factorome.numerics.matrix.blocks import BLOCK_ENTRIES, dense
from factorome.preprocess.given_sizes import with_centred_factors

if TYPE_CHECKING:
    from anndata import AnnData

_RULES = ("auto", "sum", "mean", "drop")


def join_orthologs(
    data: Mapping[str, Any],
    orthologs: TableSource | None = None,
    *,
    samples: TableSource | None = None,
    paralogs: str = "auto",
    min_species: int = 2,
    layer: str | None = None,
    encoding: str | None = None,
) -> "AnnData":
    """Join several species into one data set whose genes are ortholog groups.

    Parameters
    ----------
    data
        For each species' name: an AnnData, a samples-by-genes DataFrame, or a file or folder
        that :func:`read` takes.
    orthologs
        A file or DataFrame with a column for each species, and perhaps one that names the groups.
        A cell may hold several genes, as in OrthoFinder's ``Orthogroups.tsv``. Rows that share a
        gene, as in a BioMart export, are one group. A table with a row for each gene, and columns
        of groups and species, works too. Human and mouse need no table: without one, they are
        joined on their one-to-one orthologs.
    samples
        One sample table for all species, joined by name. Where species use the same sample
        names, a ``species`` column tells their rows apart.
    paralogs
        How a species' genes in one group are combined: ``"sum"``, ``"mean"``, or ``"drop"`` to
        leave such groups out. ``"auto"`` sums counts and averages normalised values.
    min_species
        Leave out groups that are measured in fewer species than this.
    layer
        The layer of each AnnData to use instead of ``X``.
    encoding
        The encoding of text files. UTF-8 by default.

    Returns
    -------
    AnnData
        Samples x groups, with NaN where a species lacks a group; sparse if every input is and no
        group is lacking. ``obs["species"]`` gives each sample's species, and ``var`` each species'
        genes. Sample names get their species as a prefix if any occurs in two species.
        ``uns["factorome_dropped"]`` lists the genes and groups left out.

    Examples
    --------
    >>> import factorome as fo
    >>> import pandas as pd
    >>> apul = pd.DataFrame({"a1": [5, 9], "a2": [7, 0]}, index=["A1", "A2"])
    >>> peve = pd.DataFrame({"p1": [3, 4], "p2": [8, 2]}, index=["P1", "P2"])
    >>> pairs = pd.DataFrame({"Apul": ["a1", "a2"], "Peve": ["p2", "p1"]})
    >>> fo.join_orthologs({"Apul": apul, "Peve": peve}, pairs).shape
    (4, 2)
    """
    if not isinstance(data, Mapping) or len(data) < 2:
        raise InputError(
            f"{Option('data')} must map the names of two or more species to their data."
        )
    if paralogs not in _RULES:
        raise InputError(
            f"{Option('paralogs')} must be one of {', '.join(_RULES)}, not {paralogs!r}."
        )
    if (min_species := whole_number(min_species, "min_species")) > len(data):
        raise InputError(
            f"{Option('min_species')} is {min_species}, but there are {len(data)} species."
        )
    names = [str(name) for name in data]
    sheet = None if samples is None else SampleTable.of(samples, encoding=encoding)
    sheets = _rows_by_species(sheet, names) if sheet else {}
    species = {
        name: _load(name, source, sheets.get(name), layer, encoding)
        for name, source in zip(names, data.values(), strict=True)
    }
    own = {name: expression.genes.index for name, expression in species.items()}
    groups = ortholog_groups(_bundled_pairs(own) if orthologs is None else orthologs, own, encoding)
    sizes = np.array(
        [np.bincount(c[c >= 0], minlength=len(groups.table)) for c in groups.codes.values()]
    )
    reasons = _reasons_to_leave_out(sizes, paralogs, min_species)
    rules = _paralog_rules(species, paralogs)
    values = _joined_values(species, groups, sizes, reasons == "", rules)

    genes = groups.table.assign(n_species=(sizes > 0).sum(axis=0))[reasons == ""]
    result = annotated(values, _samples(species), genes, "the species")
    result.uns["factorome_orthologs"] = {"paralogs": rules, "min_species": min_species}
    if all(normalized := [expression.normalized for expression in species.values()]):
        result.uns[NORMALIZED_KEY] = "; ".join(dict.fromkeys(map(str, normalized)))
    for name, expression in species.items():
        record_dropped(result, *_losses(name, expression, groups, reasons))
    record_dropped(result, groups.dropped)
    if sheet:
        _attach_sheet(result, sheet, sheets, species)
    return result


def _bundled_pairs(genes: Mapping[str, pd.Index]) -> pd.DataFrame:
    """An ortholog table with a row for each gene that two of the data sets have in common."""
    for name, names in genes.items():
        if organism_of(names) is None:
            raise InputError(
                f"The genes of {name} ({name_some(names, 3)}) do not look like human or mouse "
                f"genes, so a table of orthologs is needed. Give it as {Option('orthologs')}."
            )
    tables = []
    for one, other in combinations(genes, 2):
        rows, other_rows = align_genes(genes[one], genes[other]).pairs
        tables.append(pd.DataFrame({one: genes[one][rows], other: genes[other][other_rows]}))
    return pd.concat(tables, ignore_index=True)


def _rows_by_species(sheet: SampleTable, names: list[str]) -> dict[str, SampleTable]:
    """Keep each species from the rows that the sheet gives to another."""
    column = next((c for h, c in sheet.frame.items() if plain(str(h)) == "species"), None)
    if column is None:
        return dict.fromkeys(names, sheet)
    listed = text_of(column).map(plain)
    others = {name: {plain(other) for other in names} - {plain(name)} for name in names}
    return {name: replace(sheet, among=~listed.isin(others[name]).to_numpy()) for name in names}


def _load(
    name: str, source: Any, sheet: SampleTable | None, layer: str | None, encoding: str | None
) -> Expression:
    try:
        if isinstance(source, str | PathLike):
            source = read_values(existing_path(source), sheet, ReadOptions(encoding=encoding))
        expression = as_expression(source, layer=layer)
        if sheet:
            sheet.require(sheet.match(expression.samples.index), expression.samples.index)
    except InputError as error:
        raise InputError(f"Species {name}: {error.text}") from None
    return expression


def _reasons_to_leave_out(sizes: np.ndarray, paralogs: str, min_species: int) -> np.ndarray:
    """For each group of a species x groups table of gene counts: why it goes, or ''."""
    reasons = np.full(sizes.shape[1], "", dtype=object)
    if paralogs == "drop":
        reasons[sizes.max(axis=0) > 1] = "has paralogs"
    reasons[(sizes > 0).sum(axis=0) < min_species] = f"is in fewer than {min_species} species"
    if not (reasons == "").any():
        raise InputError(
            f"No ortholog group is left: each {' or '.join(sorted(set(reasons)))}. "
            "Check the ortholog table, lower min_species, or combine paralogs."
        )
    return reasons


def _paralog_rules(species: Mapping[str, Expression], paralogs: str) -> dict[str, str]:
    counts = [n for n, e in species.items() if e.linear]
    if 0 < len(counts) < len(species):
        warn(
            f"The values of {name_some(counts)} look like counts, and those of "
            f"{name_some(n for n in species if n not in counts)} like normalised values. "
            "Give all species on one scale before a joint fit."
        )
    if paralogs != "auto":
        return dict.fromkeys(species, paralogs)
    return {name: "sum" if name in counts else "mean" for name in species}


def _joined_values(
    species: Mapping[str, Expression],
    groups: OrthologGroups,
    sizes: np.ndarray,
    kept: np.ndarray,
    rules: Mapping[str, str],
) -> Any:
    sources = [expression.values for expression in species.values()]
    shape = (sum(source.shape[0] for source in sources), int(kept.sum()))
    stays_sparse = all(source.sparse for source in sources) and sizes[:, kept].all()
    stored = sum(len(source.slices()) for source in sources) * BLOCK_ENTRIES
    require_memory(
        24 * stored if stays_sparse else 8 * shape[0] * shape[1],
        f"Joining {shape[0]:,} samples on {shape[1]:,} ortholog groups",
        "Combine cells with pseudobulk first. Sparse data stay so with "
        f"{Setting('min_species', len(sizes))}.",
    )
    blocks, values, start = [], np.empty((0 if stays_sparse else shape[0], shape[1])), 0
    for name, source, size in zip(species, sources, sizes, strict=True):
        merge = _merging_matrix(groups.codes[name], size, rules[name])[:, kept]
        for rows in source.slices(as_dense=not stays_sparse):
            block = source.read(rows) @ merge
            if stays_sparse:
                blocks.append(block)
            else:
                values[start + rows.start : start + rows.stop] = dense(block)
        values[start : start + source.shape[0], size[kept] == 0] = np.nan
        start += source.shape[0]
    return sparse.csr_matrix(sparse.vstack(blocks)) if stays_sparse else values


def _merging_matrix(codes: np.ndarray, size: np.ndarray, rule: str) -> sparse.csr_array:
    """Genes x groups weights that sum or average each group's genes."""
    genes = np.flatnonzero(codes >= 0)
    weights = 1 / size[codes[genes]] if rule == "mean" else np.ones(len(genes))
    return sparse.csr_array((weights, (genes, codes[genes])), shape=(len(codes), len(size)))


def _samples(species: Mapping[str, Expression]) -> pd.DataFrame:
    tables = [with_centred_factors(expression.samples) for expression in species.values()]
    joined = pd.concat(tables)
    for name in joined:
        columns = [table[name] for table in tables if name in table]
        if all(isinstance(column.dtype, pd.CategoricalDtype) for column in columns):
            levels = dict.fromkeys(level for column in columns for level in column.cat.categories)
            if not isinstance(joined[name].dtype, pd.CategoricalDtype):
                joined[name] = pd.Categorical(joined[name], list(levels))
    labels = pd.Categorical(np.repeat(list(species), list(map(len, tables))), list(species))
    if not joined.index.is_unique:
        joined.index = pd.Index([f"{s}_{n}" for s, n in zip(labels, joined.index, strict=True)])
    joined = _without_species(joined, labels)
    joined.insert(0, "species", labels)
    return joined


def _without_species(table: pd.DataFrame, labels: Any) -> pd.DataFrame:
    """Make room for the species column, and keep the user's own if it says something else."""
    if "species" in table and table["species"].astype(str).tolist() == list(labels):
        return table.drop(columns="species")
    return table.rename(columns={"species": "species_as_given"})


def _losses(
    name: str, expression: Expression, groups: OrthologGroups, reasons: np.ndarray
) -> list[pd.DataFrame]:
    codes = groups.codes[name]
    lost = np.append(reasons != "", True)[codes]
    labels = groups.table.index.to_numpy()
    why = [
        f"its group {reasons[code]}: {labels[code]}, {name}"
        if code >= 0
        else f"not in the ortholog table: {name}"
        for code in codes[lost]
    ]
    earlier = expression.dropped.assign(reason=expression.dropped["reason"] + f": {name}")
    return [earlier, dropped_table("gene", expression.genes.index[lost], why)]


def _attach_sheet(
    result: "AnnData",
    sheet: SampleTable,
    sheets: Mapping[str, SampleTable],
    species: Mapping[str, Expression],
) -> None:
    """Take all species' rows at once, so that a column has one type."""
    matches = [sheets[name].match(expression.samples.index) for name, expression in species.items()]
    columns, dropped = sheet.annotations(matches)
    add_annotations(result, _without_species(columns, result.obs["species"]))
    record_dropped(result, dropped)
