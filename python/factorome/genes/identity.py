"""The one rule for which names mean the same gene."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from factorome.genes.meeting import Meeting, meet
from factorome.model.errors import InputError, name_some, warn
from factorome.model.expression import Expression
from factorome.model.mentions import Function, Setting
from factorome.numerics.matrix.blocks import RowSource

_MOST_LISTED = 10


@dataclass(frozen=True)
class Alignment:
    """Where each ``wanted`` gene stands among the known ones; -1 if nowhere.

    ``translated`` counts the matches that spelling alone did not give. ``ambiguous`` holds the
    unmatched names, of either list, that might mean a gene of the other.
    """

    wanted: pd.Index
    positions: np.ndarray
    translated: int = 0
    ambiguous: tuple[str, ...] = ()

    @property
    def pairs(self) -> tuple[np.ndarray, np.ndarray]:
        """The positions of the matched genes among the wanted, and among the known."""
        found = np.flatnonzero(self.positions >= 0)
        return found, self.positions[found]

    @property
    def lost(self) -> pd.Index:
        """The wanted genes that have no match."""
        return self.wanted[self.positions < 0]


def align_genes(wanted: pd.Index, known: pd.Index, *, one_to_one: bool = True) -> Alignment:
    """Match two lists of distinct names: by spelling, and then by what the names mean.

    Lists of different identifiers, versions or species are translated, and a warning says so.
    With ``one_to_one`` no known gene is given to two wanted names.
    """
    spelled = _by_spelling(wanted, known, one_to_one)
    meeting = meet(wanted, known, spelled, one_to_one)
    translated = np.flatnonzero((meeting.positions >= 0) & (meeting.positions != spelled))
    if len(translated) or meeting.ambiguous or meeting.namesakes:
        warn(_account(wanted[translated], known[meeting.positions[translated]], meeting))
    return Alignment(wanted, meeting.positions, len(translated), tuple(meeting.ambiguous))


def _account(names: pd.Index, matches: pd.Index, meeting: Meeting) -> str:
    text = f"Translated the names of {len(names):,} gene{'s' * (len(names) != 1)}"
    text += f", such as {matches[0]} for {names[0]}." if len(names) else "."
    if meeting.ambiguous:
        text += (
            f" Ambiguous, and so not matched: {name_some(meeting.ambiguous, _MOST_LISTED)}. "
            f"{Function('translate_genes')} shows what each name can mean."
        )
    if meeting.namesakes:
        text += (
            " These symbols mean different genes in human and mouse, so their spelling was "
            f"ignored: {name_some(meeting.namesakes)}."
        )
    return text


def _by_spelling(wanted: pd.Index, known: pd.Index, one_to_one: bool) -> np.ndarray:
    """Each wanted name's position among the known ones, or -1.

    Exact spellings win. Otherwise case is ignored where ``known`` has just one candidate. Several
    wanted names may then claim one known gene. With ``one_to_one`` only an exact one gets it.
    Without, as in gene sets from mixed sources, all do, unless the spellings look like different
    genes (the fly's ``Dl`` and ``dl``): both are wanted, and neither is in capitals.
    """
    positions = known.get_indexer(wanted)
    absent = np.flatnonzero(positions < 0)
    if not absent.size or not len(known):
        return positions
    capitals = _capitals(known)
    single = np.flatnonzero(~capitals.duplicated(keep=False))
    hit = capitals[single].get_indexer(_capitals(wanted[absent]))
    absent, candidate = absent[hit >= 0], single[hit[hit >= 0]]
    accept = ~np.isin(candidate, positions)
    if one_to_one:
        accept &= ~pd.Index(candidate).duplicated(keep=False)
    else:
        accept |= (wanted[absent] == capitals[candidate]) | (known == capitals)[candidate]
    positions[absent[accept]] = candidate[accept]
    return positions


def _capitals(names: pd.Index) -> pd.Index:
    return pd.Index(list(map(str.upper, names.tolist())), dtype=object)


def under_names(
    expression: Expression, own_symbols: pd.Index, names: pd.Index, symbols: pd.Index, *, add: bool
) -> Expression:
    """The data, with their genes renamed to those ``names`` whose ``symbols`` match their own.

    Genes of the data that share a symbol are averaged, or with ``add`` summed. The unmatched ones
    follow under their own names, because size factors need them.
    """
    own_names = expression.genes.index
    own_codes, own_distinct = own_symbols.factorize()
    codes, distinct = symbols.factorize()
    matches = align_genes(distinct, own_distinct).positions[codes]
    found = matches >= 0
    if own_symbols.is_unique and own_names[matches[found]].tolist() == names[found].tolist():
        return expression
    weights = np.ones(len(own_codes)) if add else 1 / np.bincount(own_codes)[own_codes]
    by_symbol = sparse.csc_array((weights, (np.arange(len(own_codes)), own_codes)))
    others = np.flatnonzero(~np.isin(own_codes, matches) & ~own_names.isin(names))
    unchanged = sparse.eye_array(len(own_names), format="csc")[:, others]
    merge = sparse.hstack([by_symbol[:, matches[found]], unchanged], format="csr")
    source = expression.values
    return replace(
        expression,
        values=RowSource(source.stored, merge if source.merge is None else source.merge @ merge),
        genes=pd.DataFrame(index=names[found].append(own_names[others])),
        mask=np.ones(merge.shape[1], bool),
    )


def as_name(value: Any) -> str:
    """Spell an identifier as text: "" where missing, "7157" for an Entrez ID read as 7157.0."""
    if isinstance(value, str):
        return value.strip()
    if not pd.api.types.is_scalar(value):
        raise InputError(f"Expected the name of a gene or set, but got a {type(value).__name__}.")
    if pd.isna(value):
        return ""
    whole = isinstance(value, float | np.floating) and float(value).is_integer()
    return str(int(value) if whole else value)


def symbols_of(genes: pd.DataFrame, names: pd.Index, gene_symbols: str | None) -> pd.Index:
    """Return the name that gene sets know each gene by. A gene with no symbol keeps its own."""
    if gene_symbols is None:
        return names.astype(object)
    if gene_symbols not in genes.columns:
        raise InputError(
            f"{Setting('gene_symbols', gene_symbols)} is not a column of the gene table. Its "
            f"columns are: {name_some(list(genes.columns)) or 'none'}."
        )
    pairs = zip(genes[gene_symbols], names, strict=True)
    return pd.Index([as_name(symbol) or name for symbol, name in pairs], dtype=object)


def mean_by_symbol(values: np.ndarray, symbols: pd.Index) -> np.ndarray:
    """Average the rows of genes that share a symbol, in the order of ``symbols.unique()``."""
    if symbols.is_unique:
        return values
    return pd.DataFrame(values).groupby(pd.factorize(symbols)[0]).mean().to_numpy()


def symbols_on_both_sides(
    sides: list[tuple[pd.DataFrame, pd.Index]], gene_symbols: str | None
) -> list[pd.Index]:
    """:func:`symbols_of` each gene table and its names. One of the tables must have the column."""
    lacking = [gene_symbols not in genes for genes, _ in sides]
    return [
        symbols_of(genes, names, None if lacks and not all(lacking) else gene_symbols)
        for (genes, names), lacks in zip(sides, lacking, strict=True)
    ]
