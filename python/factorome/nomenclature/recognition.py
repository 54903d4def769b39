"""Which human or mouse genes a list of names means.

An Ensembl ID speaks for itself. A symbol or a number does not: yeast has a CDC42 too, and most row
numbers are some gene's Entrez ID. So those count only when the list as a whole bears them out.
"""

import numpy as np
import pandas as pd

from factorome.nomenclature.styles import IDENTIFIERS, Style, style_of, without_versions
from factorome.nomenclature.table import GeneTable, gene_table

_BY_CHANCE = 1e-4
_NEIGHBOURS = np.array([-3, -2, -1, 1, 2, 3])


def recognise(names: pd.Index, *, vouched: bool = False) -> pd.DataFrame:
    """A row for each name and gene that it may mean.

    The columns are ``position``, ``gene``, ``main`` and the name's ``organism``.

    ``vouched`` says that the user calls them human or mouse genes, so that a list too short to
    prove it counts if every name is known.
    """
    table = gene_table()
    names = without_versions(names).to_series(index=np.arange(len(names)))
    names = names[names != ""]
    is_ensembl = names.str.fullmatch(Style.OTHER_ENSEMBL.value).to_numpy(bool)
    is_number = names.str.fullmatch(Style.NUMBER.value).to_numpy(bool)
    found = [_look_up(names[:0], table.symbols)]
    if is_ensembl.any():
        found.append(_look_up(names[is_ensembl], table.ensembl))
    if is_number.any():
        found.append(_entrez_ids(names[is_number].astype(np.int64), table, vouched))
    if not (is_ensembl | is_number).all():
        found.append(_symbols(names[~is_ensembl & ~is_number], table, vouched))
    return pd.concat(found).sort_values("position", kind="stable", ignore_index=True)


def _look_up(names: pd.Series, known: pd.DataFrame) -> pd.DataFrame:
    asked = names.rename("name").rename_axis("position").reset_index()
    found = asked.merge(known, left_on="name", right_index=True)
    found = found.drop(columns="name").reset_index(drop=True)
    return found.assign(organism=gene_table().organism[found["gene"]])


def _are_most(count: int, total: int, table: GeneTable) -> bool:
    """Half of the list; or of the conserved genes, since a whole genome has many unnamed ones."""
    return 2 * count >= min(total, int((table.partner >= 0).sum()) // 2)


def _entrez_ids(numbers: pd.Series, table: GeneTable, vouched: bool) -> pd.DataFrame:
    """Row and probe numbers are Entrez IDs no more often than the numbers next to them are."""
    from scipy.special import bdtrc

    found = _look_up(numbers, table.entrez)
    if vouched and len(found) == len(numbers):
        return found
    chance = np.isin(numbers.to_numpy()[:, None] + _NEIGHBOURS, table.entrez.index).mean()
    beyond_chance = bdtrc(len(found) - 1, len(numbers), chance) < _BY_CHANCE
    return found if beyond_chance and _are_most(len(found), len(numbers), table) else found[:0]


def _symbols(names: pd.Series, table: GeneTable, vouched: bool) -> pd.DataFrame:
    """Official symbols; and then aliases for human names, or human namesakes for mouse ones."""
    official = _look_up(names, table.symbols)
    is_mouse = official["organism"] == "mouse"
    mostly_mouse = 2 * is_mouse.sum() > len(official)
    spelling = names[official["position"]]
    # A symbol such as C3 or H19 is spelled alike in both species, so the list decides.
    alike = (spelling == spelling.str.capitalize()) & (spelling == spelling.str.upper())
    official = official[~alike.to_numpy() | (is_mouse == mostly_mouse)]
    others = names.drop(official["position"])
    if mostly_mouse:
        # The table lacks most non-coding mouse genes, such as Xist.
        further = _look_up(others.str.upper(), table.symbols).query("organism == 'human'")
        further = further[table.partner[further["gene"]] < 0].assign(main=False, organism="mouse")
    else:
        further = _look_up(others, table.aliases)
    all_known = vouched and len(further) == len(others)
    if all_known or _are_most(len(names) - len(others), len(names), table):
        return pd.concat([official, further])
    return official[:0]


def unambiguous(found: pd.DataFrame) -> pd.DataFrame:
    """The rows of :func:`recognise` whose name means one gene."""
    return found[~found["position"].duplicated(keep=False)]


def organism_of(names: pd.Index) -> str | None:
    """Whether these are mostly ``"human"`` or ``"mouse"`` genes; None if they are neither."""
    found = recognise(names)
    if found.empty or not _are_most(len(found), len(names), gene_table()):
        return None
    return str(found["organism"].mode()[0])


def with_symbols(names: pd.Index) -> pd.Index:
    """The names to show: in a list of IDs, each gene's symbol where it has one."""
    if style_of(names) not in IDENTIFIERS:
        return names
    found = unambiguous(recognise(names))
    symbols = gene_table().main_names("symbol")[found["gene"]]
    shown = names.to_numpy(object, copy=True)
    shown[found["position"]] = symbols
    return pd.Index(shown, dtype=object)
