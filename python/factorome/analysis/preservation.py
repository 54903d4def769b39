"""Whether each programme's genes still move together in other data."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from factorome.analysis.projection import fitted_layer
from factorome.analysis.selection.select import select_genes
from factorome.genes.identity import symbols_on_both_sides, under_names
from factorome.genes.sets import name_sets
from factorome.model.contract import ByStability
from factorome.model.errors import InputError, name_some, whole_number
from factorome.model.expression import Expression, as_expression
from factorome.model.factorization import Factorization
from factorome.model.mentions import Function, Option, Setting
from factorome.model.seeds import as_seed
from factorome.numerics.matrix.blocks import Block
from factorome.numerics.matrix.moments import profile
from factorome.numerics.parallel.progress import one_bar, progress
from factorome.numerics.parallel.threads import stream_tasks
from factorome.numerics.stats.fdr import benjamini_hochberg
from factorome.numerics.stats.preservation import Evidence, list_evidence
from factorome.preprocess.baselines import with_baselines
from factorome.preprocess.prepare import Preprocess, prepare

LEVEL = 0.01
LEAST_FOLLOWING = 0.5
_FEWEST_SAMPLES, _MOST_SAMPLES = 5, 2000
_FEWEST_MEMBERS, _FEWEST_OTHERS = 2, 50


@one_bar("Preservation")
def preservation(
    fit: Factorization | Mapping[str, Any],
    data: Any,
    *,
    permutations: int = 1000,
    gene_symbols: str | None = None,
    layer: str | None = None,
    preprocess: Preprocess | str | None = "auto",
    rng: int | np.random.Generator | None = 0,
    n_jobs: int | None = None,
) -> pd.DataFrame:
    """Test whether each factor's genes move together, with the same signs, in other data.

    They are compared with random genes of like expression and variance there, so that a pattern
    which moves all genes preserves nothing.

    Parameters
    ----------
    fit
        A fit, whose selected genes are tested; or a mapping of names to lists of genes that rise
        together, such as WGCNA's modules.
    data
        Another cohort, platform or species: an AnnData or a samples-by-genes DataFrame. Of more
        than 2,000 samples, a random 2,000 are used.
    permutations
        The number of random lists for each factor.
    gene_symbols, layer
        As for :func:`project`.
    preprocess
        For ``data``, which are normalised by themselves. Remove a batch here if they have one.
    rng, n_jobs
        The seed, and the number of threads, which does not change the result.

    Returns
    -------
    pandas.DataFrame
        A row for each factor: ``factor``, ``preserved``, ``z``, ``pvalue``, ``padj``, ``n_genes``,
        ``n_shared`` (those that the data have), ``coherence`` (their mean signed correlation),
        ``expected`` (that of random genes) and ``following`` (the share that move with the rest).
        ``preserved`` needs ``padj`` under 0.01 and half the genes following. Genes weigh as their
        loadings do. A factor with fewer
        than two genes in the data is not tested, and its figures are NaN.

    Examples
    --------
    >>> import factorome as fo
    >>> flu = fo.datasets.influenza()
    >>> first = flu.obs["subject"].cat.codes % 2 == 0
    >>> table = fo.preservation(fo.programmes(flu[first]), flu[~first])
    >>> bool(table["preserved"][0])
    True
    """
    permutations, seed = whole_number(permutations, "permutations", least=20), as_seed(rng)
    genes, lists = _signed_lists(fit)
    if isinstance(fit, Factorization):
        layer = layer or fitted_layer(fit, data)
    expression = _under_the_lists_names(as_expression(data, layer=layer), genes, gene_symbols)
    names, profiles, traits = _profiles(expression, preprocess, np.random.default_rng(seed))
    rows = [names.get_indexer(weights.index) for weights in lists.values()]
    if any(map(len, rows)) and not any((found >= 0).any() for found in rows):
        raise InputError(
            f"The data have none of the genes to test. Those look like {name_some(genes.index[:3])}"
            f", the data's like {name_some(names[:3])}. Name the genes alike, with samples in "
            f"rows, or give {Setting('gene_symbols')}."
        )

    def test(place: int) -> Evidence:
        shared = rows[place] >= 0
        if not _FEWEST_MEMBERS <= shared.sum() <= len(names) - _FEWEST_OTHERS:
            return Evidence(*[np.nan] * len(Evidence._fields))
        weights = list(lists.values())[place].to_numpy()[shared]
        generator = np.random.default_rng([seed, place])
        return list_evidence(
            profiles, traits, rows[place][shared], weights, permutations, generator
        )

    found = []
    with progress(len(lists), "factors", share=0.9) as bar:
        for one in stream_tasks(test, range(len(lists)), n_jobs=n_jobs):
            found.append(one)
            bar.update()
    evidence = pd.DataFrame(found, columns=list(Evidence._fields), dtype=float)
    padj = benjamini_hochberg(evidence["pvalue"])
    return pd.DataFrame(
        {
            "factor": pd.Index(list(lists), dtype=str),
            "preserved": (padj < LEVEL) & (evidence["following"] >= LEAST_FOLLOWING),
            **evidence[["z", "pvalue"]],
            "padj": padj,
            "n_genes": np.array([len(found) for found in rows], np.int64),
            "n_shared": np.array([(found >= 0).sum() for found in rows], np.int64),
            **evidence[["coherence", "expected", "following"]],
        }
    )


def _signed_lists(fit: Any) -> tuple[pd.DataFrame, dict[str, pd.Series]]:
    """The gene table, and each list as its genes' signed weights."""
    if isinstance(fit, Mapping):
        lists = {name: pd.Series(1.0, genes) for name, genes in name_sets(fit.items()).items()}
        everything = dict.fromkeys(gene for weights in lists.values() for gene in weights.index)
        return pd.DataFrame(index=list(everything)), lists
    if not isinstance(fit, Factorization):
        raise InputError(
            f"{Option('fit')} must be a Factorization or named lists of genes, not "
            f"{type(fit).__name__}."
        )
    if fit.views:
        raise InputError(
            "A fit of several inputs has genes of its own for each. Take one input's genes from "
            f"{Function('select_genes')}, and give them as named lists."
        )
    if isinstance(fit.selection, ByStability) and fit.selection.frequency is None:
        columns = fit.loadings.items()  # without refits, a sparse fit's genes are those it kept
        return fit.genes, {str(name): column[column != 0] for name, column in columns}
    chosen = select_genes(fit).query("selected")
    weights = pd.Series(chosen["loading"].to_numpy(float), chosen["gene"].to_numpy())
    factors = chosen["factor"].to_numpy()
    return fit.genes, {name: weights[factors == name] for name in fit.factors.index}


def _under_the_lists_names(
    expression: Expression, genes: pd.DataFrame, gene_symbols: str | None
) -> Expression:
    sides = [(genes, genes.index), (expression.genes, expression.genes.index)]
    symbols, own = symbols_on_both_sides(sides, gene_symbols)
    return under_names(expression, own, genes.index, symbols, add=expression.linear)


def _profiles(
    expression: Expression, preprocess: object, rng: np.random.Generator
) -> tuple[pd.Index, np.ndarray, tuple[np.ndarray, np.ndarray]]:
    """The usable genes, their centred values at length 1, and their means and variances."""
    expression, _, options = with_baselines(expression, (), preprocess)
    ready = prepare(expression, replace(options, scale="center"), scale=None, allow_missing=True)
    samples = len(ready.samples)
    if samples < _FEWEST_SAMPLES:
        raise InputError(
            f"Correlations need {_FEWEST_SAMPLES} or more samples, and the data have {samples}."
        )
    used = rng.permutation(samples) < _MOST_SAMPLES
    parts = [
        Block(values[used[rows]], left[used[rows]], right).to_dense().astype(np.float32)
        for rows, (values, left, right) in ready.matrix
    ]
    values = np.concatenate(parts)
    values = np.nan_to_num(values - np.ma.masked_invalid(values).mean(axis=0).filled(0))
    lengths = np.linalg.norm(values, axis=0)
    varies = lengths > 1e-6 * lengths.max()
    seen, names = profile(expression.values), ready.genes.index[varies]
    means = seen.total[0] / np.maximum(len(expression.samples) - seen.missing[0], 1)
    traits = means[expression.genes.index.get_indexer(names)], lengths[varies]
    return names, np.ascontiguousarray((values[:, varies] / lengths[varies]).T), traits
