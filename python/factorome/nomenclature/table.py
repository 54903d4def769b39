"""The bundled table of human and mouse genes, which ``scripts/make_gene_names.py`` writes."""

import json
import lzma
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import numpy as np
import pandas as pd

ENSEMBL_PREFIXES = {"human": "ENSG", "mouse": "ENSMUSG"}
_FILE = Path(__file__).parents[1] / "datasets" / "data" / "genes.json.xz"


@dataclass(frozen=True)
class GeneTable:
    """The genes of both species. Elsewhere a ``gene`` is a row number of ``genes``.

    Each table of names is indexed by name, with the columns ``gene`` and ``main``. A gene has one
    main name of each kind; aliases and further Ensembl IDs are its other names.
    """

    genes: pd.DataFrame  # organism, symbol, entrez; ensembl and aliases, several to a cell
    orthologs: pd.DataFrame  # gene, other, chosen (as one-to-one); each pair in both directions

    @cached_property
    def symbols(self) -> pd.DataFrame:
        """The official symbols. A few, such as C3, name a gene in each species."""
        return _names(self.genes["symbol"], main=True)

    @cached_property
    def aliases(self) -> pd.DataFrame:
        """Other symbols, each of which names one human gene and is no gene's official symbol."""
        return _names(_spread(self.genes["aliases"]), main=False)

    @cached_property
    def entrez(self) -> pd.DataFrame:
        """The Entrez IDs, as numbers."""
        return _names(self.genes["entrez"], main=True)

    @cached_property
    def ensembl(self) -> pd.DataFrame:
        """The Ensembl IDs, without versions."""
        numbers = _spread(self.genes["ensembl"])
        prefixes = self.organism[numbers.index]
        ids = [ENSEMBL_PREFIXES[p] + n.zfill(11) for p, n in zip(prefixes, numbers, strict=True)]
        return _names(pd.Series(ids, numbers.index, object), main=~numbers.index.duplicated())

    @cached_property
    def organism(self) -> np.ndarray:
        """Each gene's species."""
        return self.genes["organism"].to_numpy(object)

    @cached_property
    def partner(self) -> np.ndarray:
        """Each gene's one-to-one ortholog in the other species, or -1."""
        pairs = self.orthologs[self.orthologs["chosen"]]
        partner = np.full(len(self.genes), -1)
        partner[pairs["gene"]] = pairs["other"]
        return partner

    def same_gene(self, genes: np.ndarray) -> np.ndarray:
        """A number for each gene, which only its one-to-one ortholog shares."""
        partners = self.partner[genes]
        return np.where(partners < 0, genes, np.minimum(genes, partners))

    def main_names(self, kind: str) -> np.ndarray:
        """Each gene's ``"symbol"``, ``"ensembl"`` ID or ``"entrez"`` ID; None if it has none."""
        if kind != "ensembl":
            return self.genes[kind].astype(str).to_numpy(object)
        main = self.ensembl[self.ensembl["main"]]
        names = np.full(len(self.genes), None, object)
        names[main["gene"]] = main.index
        return names


def _spread(cells: pd.Series) -> pd.Series:
    return cells[cells != ""].str.split().explode()


def _names(names: pd.Series, main: bool | np.ndarray) -> pd.DataFrame:
    return pd.DataFrame({"gene": names.index, "main": main}, names.to_numpy())


@cache
def gene_table() -> GeneTable:
    """Read the table, once."""
    stored = json.loads(lzma.decompress(_FILE.read_bytes()))
    human = pd.DataFrame(stored["human"]).assign(organism="human")
    mouse = pd.DataFrame(stored["mouse"]).assign(organism="mouse", aliases="")
    pairs = stored["orthologs"]
    one, other = np.cumsum(pairs["human_steps"]), len(human) + np.cumsum(pairs["mouse_steps"])
    orthologs = pd.DataFrame(
        {
            "gene": np.concatenate([one, other]),
            "other": np.concatenate([other, one]),
            "chosen": np.tile(pairs["chosen"], 2).astype(bool),
        }
    )
    return GeneTable(pd.concat([human, mouse], ignore_index=True), orthologs)
