"""The name of a library of gene sets, for the methods."""

import hashlib
import os
from collections.abc import Collection
from pathlib import Path
from typing import Any

from factorome.datasets.bundled import gene_sets as bundled_sets
from factorome.genes.sets import GeneSets
from factorome.io.formats.enrichr import names_a_library

_BUNDLED = {
    "blood": "the blood transcription modules of Li et al. (2014)",
    "go_bp": "Gene Ontology biological processes with 10 to 500 genes (2022)",
}


def library_name(sets: GeneSets, source: Any, given: str | None) -> str:
    """A bundled library's name, the ``given`` one or its ``source``'s; else what identifies it."""
    count = f"{len(sets):,} gene set{'s' * (len(sets) != 1)}"
    if name := bundled_name(sets, whole=True) or given or _source_name(source):
        return f"the {count} of {name}"
    text = repr(sorted((name, sorted(genes)) for name, genes in sets.items()))
    checksum = hashlib.sha256(text.encode(errors="replace")).hexdigest()[:8]
    return f"a custom library of {count} (the first is “{next(iter(sets))}”; checksum {checksum})"


def bundled_name(names: Collection[str], *, whole: bool = False) -> str:
    """The bundled library that has sets of all these names and, if ``whole``, no others."""
    for key, title in _BUNDLED.items():
        own = bundled_sets(key).keys()
        if own >= set(names) and (not whole or len(own) == len(names)):
            return title
    return ""


def _source_name(source: Any) -> str:
    if isinstance(source, str) and names_a_library(source):
        return f"the Enrichr library {source}"
    if isinstance(source, str | os.PathLike):
        return f"the file {Path(source).name}"
    if isinstance(source, list | tuple):
        names = [_source_name(each) for each in source]
        return " and ".join(names) if all(names) else ""
    return ""
