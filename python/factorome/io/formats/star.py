"""Read STAR's ``ReadsPerGene.out.tab``, which counts the reads for each kind of library."""

import re
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from factorome.io.formats.folder import SampleFiles, stacked
from factorome.io.losses import record_reading
from factorome.io.options import ReadOptions
from factorome.io.tables.expression import from_cells
from factorome.io.tables.source import Source
from factorome.model.errors import InputError, name_some
from factorome.model.mentions import Option, Setting

if TYPE_CHECKING:
    from anndata import AnnData

OPTIONS = ("strand",)
_STRANDS = ("unstranded", "forward", "reverse")
_SIGNATURE = re.compile(r"\W*N_unmapped(\W+\d+){3}\W*")
# A stranded library has nearly all its reads on one strand, and an unstranded one half of them.
_STRANDED = 0.8


def recognises(source: Source) -> bool:
    """Whether the file starts with STAR's summary and has no header."""
    content = source.content()
    return bool(content) and _SIGNATURE.fullmatch(content[0]) is not None


def read(files: SampleFiles, options: ReadOptions) -> "AnnData":
    """Take the column that suits the libraries' strand."""
    if options.strand not in (None, *_STRANDS):
        raise InputError(
            f"{Option('strand')} must be one of {', '.join(_STRANDS)}, not {options.strand!r}."
        )

    def read_one(at: int) -> "AnnData":
        source = options.open(files.paths[at])
        if not recognises(source):
            raise InputError(f"{source.path} is not STAR's table of counts, as the others are.")
        cells = replace(options.parse(source, header=0), names=["gene", *_STRANDS])
        return from_cells(cells, None, options._replace(layout="genes_in_rows"))

    data, counts = stacked(files, read_one)
    forward, reverse = np.nansum(counts[1:], axis=2)
    strand = options.strand or _inferred(forward, reverse, files.samples)
    data.X = counts[_STRANDS.index(strand)].copy()
    share = forward.sum() / max(forward.sum() + reverse.sum(), 1)
    record_reading(data, f"STAR's {strand} counts ({share:.0%} of the reads are forward)")
    return data


def _inferred(forward: np.ndarray, reverse: np.ndarray, samples: list[str]) -> str:
    found: dict[str, list[str]] = {}
    for sample, ahead, back in zip(samples, forward, reverse, strict=True):
        if ahead + back:
            stranded = max(ahead, back) >= _STRANDED * (ahead + back)
            strand = ("forward" if ahead > back else "reverse") if stranded else "unstranded"
            found.setdefault(strand, []).append(sample)
    if len(found) > 1:
        kinds = "; ".join(f"{strand}: {name_some(names, 3)}" for strand, names in found.items())
        raise InputError(
            f"The samples' libraries differ in strand ({kinds}). Give "
            f"{Setting('strand', 'unstranded')}, which counts them all alike, or leave some out."
        )
    return next(iter(found), "unstranded")
