"""PLIER's prior, matched to the genes of the data, and the table of its links to factors."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import sparse

from factorome.genes.identity import mean_by_symbol, symbols_of
from factorome.genes.sets import GeneSets, Membership, match_gene_sets
from factorome.model.errors import InputError
from factorome.model.expression import dropped_table, join_dropped
from factorome.model.factorization import factor_names
from factorome.numerics.plier.validation import held_out_tests, training_part
from factorome.numerics.stats.fdr import benjamini_hochberg

FEWEST_SETS = 3
FEWEST_GENES = 50
LABEL_FDR = 0.05
CLEAR_AUC = 0.7


@dataclass(frozen=True)
class MatchedPrior:
    """The sets in use, whole and as the fit is shown them.

    Both have a row for each distinct symbol, so that probes of one gene are hidden together.
    """

    whole: Membership
    shown: sparse.csc_array
    queue: np.ndarray  # the order in which those are hidden
    symbols: pd.Index  # of each gene of the data
    columns: np.ndarray  # the positions of the data's genes that are fitted
    dropped: pd.DataFrame

    def training_matrix(self) -> sparse.csc_array:
        """C: a row for each gene in ``columns``."""
        return sparse.csc_array(
            self.shown.tocsr()[self.whole.genes.get_indexer(self.symbols[self.columns])]
        )

    def keep_sets(self, keep: np.ndarray, reason: str) -> "MatchedPrior":
        """Leave out the other sets, and the genes that only they cover."""
        whole = self.whole.keep_sets(keep)
        lost = dropped_table("gene set", self.whole.sets[~keep], reason)
        return replace(
            self,
            whole=whole,
            columns=_covered(whole, self.symbols),
            shown=self.shown[:, np.flatnonzero(keep)],
            dropped=join_dropped([self.dropped, lost]),
        )

    def summary(self) -> pd.DataFrame:
        """Each set's size, and a fingerprint by which ``enrich`` knows it under another name."""
        columns = {"size": self.whole.sizes, "fingerprint": self.whole.fingerprints()}
        return pd.DataFrame(columns, self.whole.sets.astype(str)).astype({"fingerprint": str})

    def pathways(self, loadings: np.ndarray, links: sparse.csc_array) -> pd.DataFrame:
        """Validate U (sets x factors) against the loadings of the genes in ``columns``."""
        symbols = self.symbols[self.columns]
        rows = self.whole.genes.get_indexer(symbols.unique())
        whole, shown = (m.tocsr()[rows].tocsc() for m in (self.whole.matrix, self.shown))
        loadings = mean_by_symbol(loadings, symbols)
        auc, pvalues = held_out_tests(loadings, links, whole, shown, self.queue[rows])
        factors = np.repeat(np.arange(links.shape[1]), np.diff(links.indptr))
        table = pd.DataFrame(
            {
                "factor": factor_names(links.shape[1])[factors],
                "gene_set": self.whole.sets[links.indices].astype(str),
                "weight": links.data,
                "auc": auc,
                "pvalue": pvalues,
                "padj": benjamini_hochberg(pvalues),
            }
        )
        return table.iloc[np.lexsort((-links.data, factors))].reset_index(drop=True)


def match_prior(
    sets: GeneSets,
    genes: pd.DataFrame,
    *,
    gene_symbols: str | None,
    min_size: int,
    hold_out: float,
    rng: np.random.Generator,
) -> MatchedPrior:
    """Match the sets to the genes, refuse too little overlap, and hide part of each set."""
    symbols = symbols_of(genes, genes.index, gene_symbols)
    present = match_gene_sets(sets, genes, symbols, min_size=1)
    whole = present.keep_sets(present.sizes >= min_size)
    usable = len(_covered(whole, symbols))
    if len(whole.sets) < FEWEST_SETS or usable < FEWEST_GENES:
        raise InputError(
            f"Only {len(whole.sets)} of the {len(sets):,} gene sets have at least {min_size} genes "
            f"in the data, and they cover {usable:,} of its {len(genes):,} genes. PLIER needs "
            f"{FEWEST_SETS} sets and {FEWEST_GENES} genes: add a broader library."
        )
    small = pd.Index(list(sets)).difference(whole.sets, sort=False)
    dropped = dropped_table("gene set", small, f"fewer than {min_size} genes in the data")
    queue = rng.permutation(len(whole.genes))
    shown = training_part(whole.matrix, hold_out, queue)
    return MatchedPrior(whole, shown, queue, symbols, _covered(present, symbols), dropped)


def _covered(sets: Membership, symbols: pd.Index) -> np.ndarray:
    return np.flatnonzero(sets.matrix.sum(axis=1)[sets.genes.get_indexer(symbols)])


def factor_labels(pathways: pd.DataFrame, rank: int) -> np.ndarray:
    """Each factor's heaviest significant set, of those with a high AUC if it has any; or "".

    The lowest P-value would favour large, vague sets.
    """
    significant = pathways.assign(clear=pathways["auc"] > CLEAR_AUC)[pathways["padj"] < LABEL_FDR]
    best = significant.sort_values(["clear", "weight"], ascending=False).drop_duplicates("factor")
    return (
        best.set_index("factor")["gene_set"].reindex(factor_names(rank), fill_value="").to_numpy()
    )
