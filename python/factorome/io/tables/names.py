"""What the names of files and columns say about an expression table."""

import re
from collections.abc import Sequence
from pathlib import PureWindowsPath

from factorome.io.tables.header import heads_names, plain

_FILE_ENDING = re.compile(r"\.(bam|sam|cram|txt|tsv|csv|tab|out|counts?|htseq|xlsx?|gz)$", re.I)
_PIPELINE_ENDING = re.compile(
    r"([._-](sorted|sortedbycoord|markdup|dedup|htseq(-?counts?)?|featurecounts|counts?|out)"
    r"|[._-]?aligned)+$",
    re.I,
)
_ALIGNMENT_FILE = re.compile(r".+\.(bam|sam|cram)", re.I)
_GENE_ANNOTATION = re.compile(
    r"(gene|transcript|tx|exon|cds|effective|eff|feature)?(length|width)(bp|kb)?"
    r"|chr|chrom|chromosome(name)?|seqnames?|strand|gc(content|percent)|percentagegenegccontent"
    r"|(gene|tx|transcript|chrom)(start|end)(bp)?|(start|end)position|entrez|taxid"
    r"|(gene)?(description|biotype)|basemean|log2foldchange|logfc|logcpm|lfcse|pvalue|padj|fdr"
)
_SAMPLE_HEADING = re.compile(r"(sample|cell|barcode|library|run)(id|name)?s?")


def sample_of_file(file: str) -> str:
    """The sample that a file is named after: ``/data/WT1.sorted.bam`` gives ``WT1``."""
    name = PureWindowsPath(file).name
    if not _FILE_ENDING.search(name):
        return file
    while _FILE_ENDING.search(name):
        name = _FILE_ENDING.sub("", name)
    return _PIPELINE_ENDING.sub("", name)


def samples_of_files(files: Sequence[str]) -> list[str]:
    """Name samples after their files or, where those share a name, after their folders."""
    paths = [PureWindowsPath(file) for file in files]
    for names in ([sample_of_file(file) for file in files], [path.parent.name for path in paths]):
        if all(names) and len(set(names)) == len(names):
            return names
    return list(files)


def samples_of_headings(headings: Sequence[str]) -> list[str]:
    """Shorten headings that are all paths of alignment files, as featureCounts writes them."""
    if all(_ALIGNMENT_FILE.fullmatch(heading) for heading in headings):
        return samples_of_files(headings)
    return list(headings)


def heads_samples(heading: str) -> bool:
    """Whether a heading announces sample names."""
    return _SAMPLE_HEADING.fullmatch(plain(heading)) is not None


def heads_genes(heading: str) -> bool:
    """Whether a heading announces gene names."""
    return heads_names(heading) and not heads_samples(heading)


def gene_annotation(headings: Sequence[str]) -> list[bool]:
    """Which headings are those of gene annotation, even if their columns hold numbers."""
    words = [plain(heading) for heading in headings]
    located = any(word.startswith(("chr", "seqname", "strand")) for word in words)
    return [
        _GENE_ANNOTATION.fullmatch(word) is not None
        or (heads_genes(word) and word.endswith(("gene", "id", "name", "symbol")))
        or (located and word in ("start", "end", "stop"))
        for word in words
    ]
