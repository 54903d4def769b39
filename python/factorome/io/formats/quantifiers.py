"""Read the estimated counts of salmon, kallisto and RSEM."""

import re
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from factorome.io.formats.folder import SampleFiles, stacked
from factorome.io.formats.transcripts import (
    Estimates,
    genes_of_transcripts,
    length_corrected,
    summed,
)
from factorome.io.losses import dropped_of, record_dropped, record_reading
from factorome.io.options import ReadOptions
from factorome.io.tables.expression import from_cells
from factorome.io.tables.names import heads_samples, plain
from factorome.io.tables.numbers import decimal_mark
from factorome.io.tables.source import Source
from factorome.io.tables.values import annotated
from factorome.model.errors import InputError
from factorome.model.expression import dropped_table
from factorome.model.mentions import Option

if TYPE_CHECKING:
    from anndata import AnnData

OPTIONS = ("transcripts", "correct_length")
_HEADER_WITHIN = 5
_PARTS = ("counts", "abundance", "lengths")


class _Tool(NamedTuple):
    """A tool's headings of names, counts, abundances and effective lengths."""

    name: str
    headings: tuple[str, str, str, str]


_TOOLS = (
    _Tool("salmon", ("Name", "NumReads", "TPM", "EffectiveLength")),
    _Tool("kallisto", ("target_id", "est_counts", "tpm", "eff_length")),
    _Tool("RSEM", ("transcript_id", "expected_count", "TPM", "effective_length")),
    _Tool("RSEM", ("gene_id", "expected_count", "TPM", "effective_length")),
)


def _tool_of(source: Source) -> _Tool | None:
    """A table of several samples, pasted or stacked, is not one tool's file."""
    for text in source.content()[:_HEADER_WITHIN]:
        words = [plain(cell) for cell in re.split(r"[\t,;|]", text)]
        for tool in (tool for tool in _TOOLS if {*map(plain, tool.headings)} <= {*words}):
            once = sum(plain(tool.headings[1]) in word for word in words) == 1
            return tool if once and not any(map(heads_samples, words)) else None
    return None


def recognises(source: Source) -> bool:
    """Whether the header is that of one of the tools."""
    return _tool_of(source) is not None


def read(files: SampleFiles, options: ReadOptions) -> "AnnData":
    """Sum the counts to genes, if their genes are known, and correct them for length."""
    tool = _tool_of(options.open(files.paths[0]))
    assert tool is not None
    stack, values = stacked(files, lambda at: _read_one(files, at, tool, options))
    estimates, names, how = Estimates(*values), stack.var_names, f"{tool.name}'s counts"
    genes = stack.var["geneid"].to_numpy() if "geneid" in stack.var else None
    if options.transcripts is not None:
        if tool.headings[0] == "gene_id":
            raise InputError(f"RSEM has summed these to genes. Leave out {Option('transcripts')}.")
        genes = genes_of_transcripts(names, options.transcripts, options.encoding)
    if genes is not None:
        lost = dropped_table("transcript", names[genes == ""], "not in the transcript table")
        record_dropped(stack, lost)
        estimates, names = summed(estimates, genes)
        how += ", summed to genes"
    counts = length_corrected(estimates) if options.correct_length else estimates.counts
    how += "" if counts is estimates.counts else ", corrected for length"
    data = annotated(counts.copy(), stack.obs, pd.DataFrame(index=names), "the files")
    record_dropped(data, dropped_of(stack).query("kind != 'column'"))
    record_reading(data, how)
    return data


def _read_one(files: SampleFiles, at: int, tool: _Tool, options: ReadOptions) -> "AnnData":
    cells = options.parse(options.open(files.paths[at]))
    parts = dict(zip(map(plain, tool.headings), ("name", *_PARTS), strict=True))
    names = [parts.get(plain(name), plain(name)) for name in cells.names]
    if not {*parts.values()} <= {*names}:
        raise InputError(
            f"{cells.path} does not have the columns that {tool.name} writes "
            f"({', '.join(tool.headings)}). Give each sample's file as it was written."
        )
    others = [name for name in names if name not in parts.values()]
    mark = options.decimal or decimal_mark(cells, map(names.index, _PARTS), otherwise=".")
    table = ReadOptions("genes_in_rows", "name", others, decimal=mark)
    data = from_cells(replace(cells, names=names), None, table)[list(_PARTS)]
    for name in data.var_names[~np.isfinite(data.X).all(axis=0)][:1]:
        raise InputError(f"{name} lacks a number in {cells.path}. Run {tool.name} again.")
    return data
