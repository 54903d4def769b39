"""From transcripts' estimated counts to genes' counts, as in Soneson, Love and Robinson (2015)."""

from os import PathLike
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from factorome.io.tables.cells import parse
from factorome.io.tables.gaps import MISSING
from factorome.io.tables.names import plain
from factorome.io.tables.sample_table import TableSource, text_of
from factorome.io.tables.source import Source
from factorome.model.errors import InputError, name_some, warn
from factorome.model.mentions import Option

# Names as written, without the rest of GENCODE's FASTA header, and without the version too.
_ENDINGS = (r"$", r"\|.*", r"(\.\d+)?(\|.*)?$")


class Estimates(NamedTuple):
    """Samples x transcripts, or samples x genes: counts, TPM and effective lengths."""

    counts: np.ndarray
    abundance: np.ndarray
    length: np.ndarray


def genes_of_transcripts(names: pd.Index, source: TableSource, encoding: str | None) -> np.ndarray:
    """Each transcript's gene in a table of both, or "" if it has none."""
    columns = _columns(source, encoding)
    spelt = (
        (j, column.str.replace(ending, "", regex=True), names.str.replace(ending, "", regex=True))
        for ending in _ENDINGS
        for j, (_, column) in enumerate(columns)
    )
    at, listed, wanted = max(spelt, key=lambda found: found[2].isin(found[1]).sum())
    others = columns[at + 1 :] + columns[:at]
    others = [other for other in others if not plain(other[0]).startswith(("tx", "transcript"))]
    others = [other for other in others if not other[1].isin(MISSING).all()]
    if not others or not wanted.isin(listed).any():
        raise InputError(
            f"The table in {Option('transcripts')} needs a column of the data's transcripts "
            f"({name_some(names, 3)}) and one of genes. Its first row has "
            f"{name_some(column.iloc[0] for _, column in columns if len(column))}."
        )
    genes = min(others, key=lambda other: "gene" not in plain(other[0]))[1]
    pairs = pd.DataFrame({"transcript": listed, "gene": genes})[~genes.isin(MISSING)]
    pairs = pairs[pairs["transcript"].isin(wanted)].drop_duplicates()
    if len(twice := pairs["transcript"][pairs["transcript"].duplicated()]):
        raise InputError(
            f"These transcripts have several genes in {Option('transcripts')}: "
            f"{name_some(twice.unique())}. Keep one row for each."
        )
    found = pairs.set_index("transcript")["gene"].reindex(wanted, fill_value="").to_numpy()
    if (found == "").any():
        warn(
            f"{(found == '').sum():,} of {len(names):,} transcripts have no gene in "
            f"{Option('transcripts')}, and are left out: {name_some(names[found == ''], 3)}."
        )
    return found


def _columns(source: TableSource, encoding: str | None) -> list[tuple[str, pd.Series]]:
    if isinstance(source, str | PathLike):
        source = parse(Source.open(source, encoding), header=0).to_frame()
    if not isinstance(source, pd.DataFrame):
        raise InputError(
            f"{Option('transcripts')} must be a file or a DataFrame, not {type(source).__name__}."
        )
    if not pd.api.types.is_integer_dtype(source.index):
        source = source.reset_index(allow_duplicates=True)
    columns = [(str(heading), text_of(column)) for heading, column in source.items()]
    counts_rows = bool(columns) and len(columns) > 2 and columns[0][1][1:].str.isdigit().all()
    return columns[1:] if counts_rows and not columns[0][0] else columns


def summed(estimates: Estimates, genes: np.ndarray) -> tuple[Estimates, pd.Index]:
    """Sum each gene's transcripts. Its length is their mean, weighted by their abundance."""
    known = np.flatnonzero(genes != "")
    codes, names = pd.factorize(genes[known])
    member = sparse.csr_array((np.ones(len(known)), (known, codes)), (len(genes), len(names)))
    abundance = estimates.abundance @ member
    seen = abundance > 0
    length = np.ones_like(abundance)
    np.divide((estimates.abundance * estimates.length) @ member, abundance, length, where=seen)
    # A sample that lacks a gene takes the geometric mean of its lengths in the other samples.
    with np.errstate(divide="ignore"):
        typical = np.exp(np.log(length).sum(axis=0) / np.maximum(seen.sum(axis=0), 1))
    length = np.where(seen, length, typical)
    return Estimates(estimates.counts @ member, abundance, length), pd.Index(names)


def length_corrected(estimates: Estimates) -> np.ndarray:
    """Abundance times the mean length over samples, scaled to each sample's total count.

    Where no length differs between samples there is nothing to correct, and the counts are kept.
    """
    counts, abundance, length = estimates
    if np.allclose(length, length[0], rtol=1e-12):
        return counts
    scaled = abundance * length.mean(axis=0)
    totals = scaled.sum(axis=1, keepdims=True)
    return scaled * (counts.sum(axis=1, keepdims=True) / np.where(totals > 0, totals, 1))
