"""The commands that turn a saved fit into a table."""

from pathlib import Path
from typing import Annotated, TypedDict

from typer import Argument, Option

import factorome as fo
from factorome.cli.inputs import gene_set_options, open_fit
from factorome.cli.options import (
    Computing,
    Factors,
    Fdr,
    FitFile,
    GeneSymbols,
    MinSize,
    Naming,
    Overwrite,
    Seed,
    Selecting,
    TableFile,
    option,
)
from factorome.cli.outputs import check_table, put_table


class Enriching(TypedDict, total=False):
    """Test"""

    method: Annotated[str, option("NAME", "Over-representation (ora) or the ranked test (gsea).")]
    factors: Factors
    min_size: MinSize
    max_size: Annotated[int, option("N", "The most genes that a set may have in the data.")]
    top_genes: Annotated[int, option("N", "Test only this many of a list's strongest genes.")]
    fdr: Fdr


class Matching(TypedDict, total=False):
    """Matching"""

    gene_symbols: GeneSymbols
    view: Annotated[str, option("NAME", "The input to compare, of a fit that has several.")]


class Embedding(TypedDict, total=False):
    """UMAP"""

    factors: Factors
    n_neighbors: Annotated[int, option("N", "The size of a neighbourhood.", None, "--neighbors")]
    min_dist: Annotated[float, option("X", "How closely points may be packed.")]
    n_components: Annotated[int, option("N", "The number of dimensions.", None, "--components")]
    rng: Seed


def select(
    fit: FitFile,
    *,
    out: TableFile = None,
    overwrite: Overwrite = False,
    every: Annotated[bool, Option("--all", help="List every tested gene.")] = False,
    selecting: Selecting,
) -> None:
    """List the selected genes of each factor."""
    from factorome.analysis.export import selected_only

    check_table(out, overwrite, [])
    table = fo.select_genes(open_fit(fit), **selecting)
    put_table(table if every else selected_only(table), out)


def enrich(
    fit: FitFile,
    *,
    out: TableFile = None,
    overwrite: Overwrite = False,
    naming: Naming,
    enriching: Enriching,
    computing: Computing,
) -> None:
    """Test the factors against gene sets."""
    check_table(out, overwrite, naming.get("gene_sets", []))
    put_table(fo.enrich(open_fit(fit), **gene_set_options(naming), **enriching, **computing), out)


def match(
    fit: FitFile,
    other: Annotated[Path, Argument(metavar="OTHER", help="The fit to compare it with.")],
    *,
    out: TableFile = None,
    overwrite: Overwrite = False,
    matching: Matching,
) -> None:
    """Match the factors of two fits."""
    check_table(out, overwrite, [])
    put_table(fo.match_factors(open_fit(fit), open_fit(other), **matching), out)


def embed(
    fit: FitFile, *, out: TableFile = None, overwrite: Overwrite = False, embedding: Embedding
) -> None:
    """Place the samples of a fit by UMAP."""
    from factorome.io.export import labelled

    check_table(out, overwrite, [])
    put_table(labelled(fo.embed(open_fit(fit), **embedding), "sample"), out)
