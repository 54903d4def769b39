"""Read a table of orthologs, and sort each species' genes into its groups."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike

import numpy as np
import pandas as pd
from scipy import sparse

from factorome.genes.identity import align_genes
from factorome.genes.meeting import count_in_common
from factorome.io.tables.cells import parse
from factorome.io.tables.gaps import MISSING
from factorome.io.tables.names import plain
from factorome.io.tables.sample_table import TableSource, text_of
from factorome.io.tables.source import Source
from factorome.model.errors import InputError, name_some, warn
from factorome.model.expression import dropped_table, join_dropped
from factorome.model.mentions import Option

_GROUP_HEADING = re.compile(
    r"(h?og|(ortho(log|logy)?|homology)?group|cluster|family|hid|homologene|(dbclass)?key)(id|name)?"
)
_SPECIES_HEADING = re.compile(r"(common)?(species|organism|taxon)(name)?")
_NO_GENE = (*MISSING, "-", "*", ".")


@dataclass(frozen=True)
class OrthologGroups:
    """``table`` has a row a group. ``codes[species]`` is each gene's row in it, or -1."""

    table: pd.DataFrame
    codes: dict[str, np.ndarray]
    dropped: pd.DataFrame


def ortholog_groups(
    source: TableSource, genes: Mapping[str, pd.Index], encoding: str | None
) -> OrthologGroups:
    """Group the given genes. Rows that share one of them, or a group's name, are one group."""
    from scipy.sparse.csgraph import connected_components

    table = _one_row_a_group(_as_text(source, encoding), genes)
    columns = _species_columns(table, genes)
    links, dropped = {}, []
    for species, names in genes.items():
        listed = _as_in_data(_listed_genes(table.iloc[:, columns[species]], names), names)
        found = listed.isin(names)
        _check_overlap(species, listed, found, names)
        links[species] = pd.Series(names.get_indexer(listed[found]), index=listed.index[found])
        absent = f"in the ortholog table but not in the data: {species}"
        dropped.append(dropped_table("gene", listed[~found].unique(), absent))

    notes = table.iloc[:, [j for j in range(table.shape[1]) if j not in columns.values()]]
    labels, notes = _group_labels(notes)
    if "orthogroup" in map(plain, table.columns) and all(
        table.iloc[:, j].ne("").all() for j in columns.values()
    ):
        labels = _each_row_its_own(labels)
    named = labels[labels != ""]
    shared = [*links.values(), pd.Series(pd.factorize(named)[0], index=named.index)]
    rows = sparse.hstack([_incidence(link, len(table)) for link in shared])
    _, component = connected_components(sparse.bmat([[None, rows], [rows.T, None]]))
    group_of_row, _ = pd.factorize(component[: len(table)])
    first = np.unique(group_of_row, return_index=True)[1]

    codes = {species: np.full(len(names), -1) for species, names in genes.items()}
    for species, link in links.items():
        codes[species][link.to_numpy()] = group_of_row[link.index]
    members = pd.DataFrame({s: _members(genes[s], codes[s], len(first)) for s in genes})
    names = _group_names(labels.to_numpy()[first], members)
    merged = named[named != names[group_of_row[named.index]]].drop_duplicates()
    reasons = [
        f"merged with a group that shares a gene: {names[g]}" for g in group_of_row[merged.index]
    ]
    dropped.append(dropped_table("ortholog group", merged, reasons))
    notes = notes.loc[:, ~notes.columns.duplicated() & ~notes.columns.isin(["", *genes])]
    groups = members.join(notes.iloc[first].reset_index(drop=True)).set_axis(names)
    return OrthologGroups(groups, codes, join_dropped(dropped))


def _as_text(source: TableSource, encoding: str | None) -> pd.DataFrame:
    if isinstance(source, str | PathLike):
        return parse(Source.open(source, encoding)).to_frame()
    if not isinstance(source, pd.DataFrame):
        raise InputError(
            f"{Option('orthologs')} must be a file or a DataFrame, not {type(source).__name__}."
        )
    columns = [(str(name), text_of(column)) for name, column in source.items()]
    if source.index.name is not None or not pd.api.types.is_integer_dtype(source.index):
        columns.insert(0, (str(source.index.name or ""), text_of(source.index)))
    return pd.DataFrame(dict(enumerate(text for _, text in columns))).set_axis(
        [name for name, _ in columns], axis="columns"
    )


def _one_row_a_group(table: pd.DataFrame, genes: Mapping[str, pd.Index]) -> pd.DataFrame:
    """Widen a long table, which has a row for each gene with its group and its species."""
    headings = [plain(heading) for heading in table.columns]
    columns = [table.iloc[:, j] for j in range(len(headings))]
    organisms = [j for j, heading in enumerate(headings) if _SPECIES_HEADING.fullmatch(heading)]
    if len(headings) < 3 or not organisms or {*map(plain, genes)} & {*headings}:
        return table
    if columns[organisms[0]].nunique() < 2:
        return table
    organism = columns[organisms[0]]
    others = [j for j in range(len(headings)) if j != organisms[0]]
    headed = [j for j in others if _GROUP_HEADING.fullmatch(headings[j])]
    group = (
        headed
        or [
            j
            for j in others
            if columns[j].nunique() > organism.nunique() and not columns[j].is_unique
        ]
        or others
    )[0]
    wide = {}
    for species, names in genes.items():
        named = [name for name in organism.unique() if plain(name).startswith(plain(species))]
        named = [name for name in named if plain(name) == plain(species)] or named
        found = pd.DataFrame({j: columns[j].isin(names) for j in others if j != group})
        counts = found.groupby(organism).sum().loc[named or slice(None)].stack()
        if counts.max() == 0:
            raise InputError(
                f"The ortholog table has a row for each gene of {name_some(organism.unique())}, "
                f"but none for the genes of {species} ({name_some(names, 3)}). Check that both use "
                "the same kind of name."
            )
        own, column = counts.idxmax()
        wide[species] = columns[column].where(organism == own, "")
    return pd.DataFrame({"group": columns[group], **wide})


def _each_row_its_own(labels: pd.Series) -> pd.Series:
    """In OrthoFinder's tables of pairs, one orthogroup's rows are paralogs of each other."""
    numbered = labels + "." + (labels.groupby(labels).cumcount() + 1).astype(str)
    return numbered.where(labels.duplicated(keep=False) & (labels != ""), labels)


def _listed_genes(cells: pd.Series, known: pd.Index) -> pd.Series:
    """One entry for each gene in the cells, indexed by its row."""
    whole = cells.isin(known)
    pieces = cells[~whole].str.split(r"[,;\s]+", regex=True).explode()
    listed = pd.concat([cells[whole], pieces]).sort_index(kind="stable")
    return listed[~listed.isin(_NO_GENE)]


def _as_in_data(listed: pd.Series, names: pd.Index) -> pd.Series:
    """The listed genes, under the data's names where the data have them."""
    codes, distinct = pd.factorize(listed)
    positions = align_genes(distinct, names, one_to_one=False).positions[codes]
    return listed.where(positions < 0, names.to_numpy()[positions])


def _species_columns(table: pd.DataFrame, genes: Mapping[str, pd.Index]) -> dict[str, int]:
    """Find each species' column by its heading or, failing that, by the genes in it."""
    headings = [plain(heading) for heading in table.columns]
    columns = {s: headings.index(plain(s)) for s in genes if headings.count(plain(s)) == 1}
    for species, names in genes.items():
        if species in columns:
            continue
        free = [j for j in range(len(headings)) if j not in columns.values()]
        listed = {j: _listed_genes(table.iloc[:, j], names) for j in free}
        shares = {j: listed[j].isin(names).sum() for j in free}
        if not any(shares.values()):
            shares = {j: count_in_common(pd.Index(listed[j].unique()), names) for j in free}
        holding = [j for j in free if shares[j] > 0.1 * max(shares.values())]
        headed = [j for j in holding if plain(species) in headings[j]]
        if len(headed or holding) != 1:
            fault = "several columns hold" if holding else "none holds"
            raise InputError(
                f"The ortholog table has no column {species!r}, and {fault} its genes "
                f"({name_some(names, 3)}). Name each species as its column is named: "
                f"{name_some(table.columns, 12)}."
            )
        columns[species] = (headed or holding)[0]
    if len(set(columns.values())) < len(columns):
        raise InputError(f"The species' names are too much alike: {name_some(genes)}.")
    return columns


def _check_overlap(species: str, listed: pd.Series, found: pd.Series, names: pd.Index) -> None:
    examples = (
        f"the table has {name_some(listed[~found], 3) or 'none'}, and the data have "
        f"{name_some(names[~names.isin(listed)], 3) or 'no others'}"
    )
    advice = "Check that both use the same kind of name (genes or proteins, versions or none)."
    if not found.any():
        raise InputError(f"No gene of {species} is in the ortholog table: {examples}. {advice}")
    matched = listed[found].nunique()
    if matched < 0.25 * min(listed.nunique(), len(names)):
        warn(f"Only {matched:,} genes of {species} are in the ortholog table: {examples}. {advice}")


def _group_labels(notes: pd.DataFrame) -> tuple[pd.Series, pd.DataFrame]:
    """Take out the column that names the groups; the labels are empty if there is none."""
    headed = [j for j, name in enumerate(notes.columns) if _GROUP_HEADING.fullmatch(plain(name))]
    if not headed and notes.shape[1] and plain(notes.columns[0]) in ("", "id", "name"):
        headed = [] if notes.iloc[:, 0].str.isdigit().all() else [0]
    if not headed:
        return pd.Series("", index=notes.index), notes
    labels = notes.iloc[:, headed[0]]
    rest = notes.iloc[:, [j for j in range(notes.shape[1]) if j != headed[0]]]
    return labels.mask(labels.isin(_NO_GENE), ""), rest


def _incidence(link: pd.Series, n_rows: int) -> sparse.coo_array:
    shape = (n_rows, int(link.to_numpy().max(initial=0)) + 1)
    return sparse.coo_array((np.ones(len(link)), (link.index, link.to_numpy())), shape=shape)


def _members(names: pd.Index, codes: np.ndarray, n_groups: int) -> list[str]:
    members: list[list[str]] = [[] for _ in range(n_groups)]
    for name, code in zip(names[codes >= 0], codes[codes >= 0], strict=True):
        members[code].append(name)
    return [", ".join(group) for group in members]


def _group_names(labels: np.ndarray, members: pd.DataFrame) -> np.ndarray:
    """A group with no label is named after its first gene, in the first species that has one."""
    from anndata.utils import make_index_unique

    names = [
        label or next((genes.split(", ")[0] for genes in row if genes), "")
        for label, row in zip(labels, members.itertuples(index=False), strict=True)
    ]
    return make_index_unique(pd.Index(names, dtype=object)).to_numpy()
