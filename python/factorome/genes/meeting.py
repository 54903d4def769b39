"""Match the names that spelling alone cannot: other versions, identifiers and species."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from factorome.nomenclature.recognition import organism_of, recognise, unambiguous
from factorome.nomenclature.styles import ENSEMBL, Style, has_versions, style_of, without_versions
from factorome.nomenclature.table import gene_table

_UNTRANSLATABLE = (Style.OTHER, Style.OTHER_ENSEMBL)


class Meeting(NamedTuple):
    """Each wanted gene's position among the known ones, and the names left without a match."""

    positions: np.ndarray
    ambiguous: list[str]  # of either list: they might mean a gene of the other
    namesakes: list[str]  # spelled alike in the other species, but another gene there


def meet(wanted: pd.Index, known: pd.Index, spelled: np.ndarray, one_to_one: bool) -> Meeting:
    """Add to the positions that spelling gave. The table is read only for lists that differ."""
    styles = style_of(wanted), style_of(known)
    if styles[0] is styles[1] and styles[0] in ENSEMBL:
        if has_versions(wanted) or has_versions(known):
            return _across_versions(wanted, known, spelled, one_to_one)
    elif not any(style in _UNTRANSLATABLE for style in styles):
        # Entrez IDs look alike in both species, but no ID belongs to both.
        apart = styles[0] is Style.NUMBER and (spelled < 0).all()
        if styles[0] is not styles[1] or apart:
            return _through_table(wanted, known, spelled, one_to_one)
    return Meeting(spelled, [], [])


def count_in_common(names: pd.Index, others: pd.Index) -> int:
    """How many of ``names`` are among ``others``, under any name that their own species has."""
    exact = others.get_indexer(names)
    found = meet(names, others, exact, one_to_one=False).positions
    translated = (found != exact).any()
    positions = exact if translated and organism_of(names) != organism_of(others) else found
    return int((positions >= 0).sum())


def _across_versions(
    wanted: pd.Index, known: pd.Index, spelled: np.ndarray, one_to_one: bool
) -> Meeting:
    left, right = (
        pd.DataFrame({"position": range(len(names)), "key": without_versions(names), "main": True})
        for names in (wanted, known)
    )
    positions = _paired(left, right, spelled, one_to_one)
    return Meeting(positions, _left_over(wanted, known, left, right, positions), [])


def _through_table(
    wanted: pd.Index, known: pd.Index, spelled: np.ndarray, one_to_one: bool
) -> Meeting:
    table = gene_table()
    found = [recognise(wanted), recognise(known)]
    if any(side.empty for side in found):
        return Meeting(spelled, [], [])
    left, right = (side.assign(key=table.same_gene(side["gene"].to_numpy())) for side in found)

    own, other = _main_keys(left, len(wanted)), _main_keys(right, len(known))[spelled]
    mistaken = (spelled >= 0) & (own >= 0) & (other >= 0) & (own != other)
    spelled = np.where(mistaken, -1, spelled)
    positions = _paired(unambiguous(left), unambiguous(right), spelled, one_to_one)

    def with_orthologs(side: pd.DataFrame, other_side: pd.DataFrame) -> pd.DataFrame:
        pairs = side[table.partner[side["gene"]] < 0].merge(table.orthologs, on="gene")
        pairs = pairs[pairs["other"].isin(other_side["gene"])]
        return pd.concat([side, pairs.assign(key=table.same_gene(pairs["other"].to_numpy()))])

    possible = with_orthologs(left, right), with_orthologs(right, left)
    ambiguous = _left_over(wanted, known, *possible, positions)
    return Meeting(positions, ambiguous, wanted[mistaken].tolist())


def _main_keys(side: pd.DataFrame, size: int) -> np.ndarray:
    """Each name's key if it is the main name of one gene; otherwise -1."""
    sure = unambiguous(side).query("main")
    keys = np.full(size, -1)
    keys[sure["position"]] = sure["key"]
    return keys


def _paired(
    left: pd.DataFrame, right: pd.DataFrame, spelled: np.ndarray, one_to_one: bool
) -> np.ndarray:
    """Match the rest by ``key``. Tables have a row for each name: position, key and main."""
    right = _representatives(right)
    if one_to_one:
        left, right = _representatives(left), right[~right["position"].isin(spelled)]
    pairs = left[spelled[left["position"]] < 0].merge(right, on="key", suffixes=("", "_known"))
    positions = spelled.copy()
    positions[pairs["position"]] = pairs["position_known"]
    return positions


def _representatives(side: pd.DataFrame) -> pd.DataFrame:
    """The name that stands for each gene: its only one in the list, or its only main one."""
    outranked = ~side["main"] & side["key"].isin(side["key"][side["main"]])
    return side[~outranked].drop_duplicates("key", keep=False)


def _left_over(
    wanted: pd.Index,
    known: pd.Index,
    left: pd.DataFrame,
    right: pd.DataFrame,
    positions: np.ndarray,
) -> list[str]:
    """The unmatched names that have a key in common with the other list."""
    lost = left["position"][left["key"].isin(right["key"]) & (positions[left["position"]] < 0)]
    unused = right["position"][right["key"].isin(left["key"]) & ~right["position"].isin(positions)]
    return list(dict.fromkeys([*known[np.unique(unused)], *wanted[np.unique(lost)]]))
