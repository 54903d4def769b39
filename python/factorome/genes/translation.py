"""Give human and mouse genes another kind of name, or the other species' name."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from factorome.genes.identity import as_name
from factorome.model.errors import InputError, name_some, warn
from factorome.model.mentions import Option
from factorome.nomenclature.recognition import recognise
from factorome.nomenclature.table import ENSEMBL_PREFIXES, GeneTable, gene_table

KINDS = ("symbol", "ensembl", "entrez")


def translate_genes(names: Any, *, to: str = "symbol", organism: str | None = None) -> pd.DataFrame:
    """Translate the names of human or mouse genes, by the bundled table.

    Parameters
    ----------
    names
        Symbols, Ensembl gene IDs (with or without versions) or Entrez IDs. Their kind and species
        are recognised.
    to
        ``"symbol"``, ``"ensembl"`` or ``"entrez"``.
    organism
        ``"human"`` or ``"mouse"``: the species whose names to give, through one-to-one orthologs.
        By default each gene's own.

    Returns
    -------
    pandas.DataFrame
        A row for each name, in order: ``name``; ``translation``, which may be missing; the name's
        own ``organism``; ``status``; and the ``candidates`` of an ambiguous name, joined by ``;``.
        ``status`` is ``"translated"``, ``"ambiguous"``, ``"no ortholog"``, ``"no such ID"`` or
        ``"unknown"``; or ``"other name"`` if it was translated but is not its gene's main name, as
        an alias is not.

    Examples
    --------
    >>> import factorome as fo
    >>> fo.translate_genes(["Trp53", "Cd8b1"], organism="human")["translation"].tolist()
    ['TP53', 'CD8B']
    """
    if to not in KINDS:
        raise InputError(f"{Option('to')} must be one of {', '.join(KINDS)}, not {to!r}.")
    if organism not in (None, *ENSEMBL_PREFIXES):
        raise InputError(
            f"{Option('organism')} must be human or mouse, not {organism!r}. The bundled table "
            "has no other species."
        )
    given = _as_names(names)
    codes, distinct = given.factorize()
    table = gene_table()
    found = recognise(distinct, vouched=True)
    if len(distinct) and found.empty:
        warn(f"These do not look like the names of human or mouse genes: {name_some(distinct)}.")
    if organism != "human":  # a mouse symbol that is known only by its human namesake has no IDs
        found = found[found["organism"] == table.organism[found["gene"]]]
    targets = _targets(found, table, organism)
    targets["text"] = table.main_names(to)[targets["target"]]

    doubtful = targets["position"].duplicated(keep=False) | ~targets["chosen"]
    sure, unsure = targets[~doubtful], targets[doubtful]
    result = pd.DataFrame(
        {
            "name": distinct,
            "translation": sure.set_index("position")["text"],
            "organism": found.drop_duplicates("position").set_index("position")["organism"],
            "status": "unknown",
            "candidates": unsure.dropna().groupby("position")["text"].agg(";".join),
        },
        index=np.arange(len(distinct)),
    )
    for status, rows in (
        ("no ortholog", found),
        ("ambiguous", unsure),
        ("other name", sure),
        ("translated", sure[sure["main"]]),
        ("no such ID", sure[sure["text"].isna()]),
    ):
        result.loc[rows["position"], "status"] = status
    result = result.iloc[codes].reset_index(drop=True).astype(object)
    return result.where(result.notna(), None)


def _as_names(names: Any) -> pd.Index:
    if pd.api.types.is_scalar(names) and names is not None:
        names = [names]
    if not isinstance(names, Iterable) or getattr(names, "ndim", 1) != 1 or hasattr(names, "obs"):
        raise InputError(
            f"{Option('names')} must be a list of gene names, not a {type(names).__name__}."
        )
    return pd.Index([as_name(name) for name in names], dtype=object)


def _targets(found: pd.DataFrame, table: GeneTable, organism: str | None) -> pd.DataFrame:
    """Each gene itself; or its one-to-one ortholog; or, failing that, all of its orthologs."""
    stays = (table.organism[found["gene"]] == organism) | (organism is None)
    pairs = table.orthologs
    pairs = pairs[pairs["chosen"] | (table.partner[pairs["gene"]] < 0)]
    own = found.assign(target=found["gene"], chosen=True)[stays]
    crossed = found[~stays].merge(pairs.rename(columns={"other": "target"}), on="gene")
    return pd.concat([own, crossed], ignore_index=True)
