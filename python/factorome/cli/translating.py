"""The command that translates the names of genes."""

import sys
from pathlib import Path
from typing import Annotated, TypedDict

from typer import Argument

import factorome as fo
from factorome.cli.options import Overwrite, TableFile, option
from factorome.cli.outputs import check_table, put_table

_STANDARD_INPUT = "-"


class Translation(TypedDict, total=False):
    """Translation"""

    to: Annotated[str, option("KIND", "The kind of name to give: symbol, ensembl or entrez.")]
    organism: Annotated[str, option("NAME", "The species whose names to give: human or mouse.")]


def translate(
    names: Annotated[
        list[str],
        Argument(
            metavar="NAME...", help="Genes; files with a gene on each line; - to read a pipe."
        ),
    ],
    *,
    out: TableFile = None,
    overwrite: Overwrite = False,
    translation: Translation,
) -> None:
    """Translate the names of human and mouse genes.

    \b
    factorome translate Trp53 Cd8b1 --organism human --to ensembl
    """
    check_table(out, overwrite, [name for name in names if Path(name).is_file()])
    genes = [gene for name in names for gene in _genes_in(name)]
    put_table(fo.translate_genes(genes, **translation), out)


def _genes_in(argument: str) -> list[str]:
    if argument != _STANDARD_INPUT and not Path(argument).is_file():
        if "/" in argument or Path(argument).suffix in (".txt", ".csv", ".tsv", ".gz"):
            raise fo.InputError(f"There is no file {argument}.")
        return [argument]
    content = (
        sys.stdin.buffer.read() if argument == _STANDARD_INPUT else Path(argument).read_bytes()
    )
    text = content.decode("utf-8-sig", errors="replace")
    if any(mark in text for mark in ",;\t\ufffd"):
        raise fo.InputError(
            f"{argument} is not plain text with one gene on each line. For a table, pipe in its "
            "column of genes, as in: cut -d, -f1 counts.csv | factorome translate -"
        )
    return [line.strip().strip('"') for line in text.splitlines() if line.strip()]
