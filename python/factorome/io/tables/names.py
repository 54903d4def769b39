"""What the names of files and columns say about an expression table."""

import re
from collections.abc import Sequence
from pathlib import PureWindowsPath

_NAME_HEADING = re.compile(
    r"(ensembl|entrez|hgnc|mgi|external|ncbi)?"
    r"(gene|feature|probe|probeset|transcript|target|tracking|locus|otu|orthogroup|protein|peak"
    r"|sample|cell|barcode|library|run|row)?(stable)?(id|idref|name|symbol|tag)?s?(version)?"
)
_SAMPLE_HEADING = re.compile(r"(sample|cell|barcode|library|run)(id|name)?s?")
_OF_GENE = r"(ncbi|ensembl|gene|transcript|tx|exon|exonic|cds|chrom|feature|effective|eff|mean)"
_GENE_ANNOTATION = re.compile(
    rf"{_OF_GENE}*((length|width)(bp|kb)?|description|biotype|version|entrez(gene)?(id)?)"
    rf"|{_OF_GENE}+(start|end|gc)(bp)?|(percent(age)?|pct)?(gene)?gc(content|percent|pct)"
    r"|(percent(age)?|pct)gc|(start|end)position|transcriptionstartsite|transcriptcount"
    r"|chr|chrom|chromosome(scaffold)?(name)?|seqnames?|strand|taxid"
    r"|basemean|log2foldchange|logfc|logcpm|lfcse|pvalue|padj|fdr"
)
_ALIGNMENTS = "bam|sam|cram"
_FILE_ENDING = re.compile(
    rf"(\.({_ALIGNMENTS}|fastq|fq|gtf|gff3?|txt|tsv|csv|tab|out|counts?|htseq|sf|results"
    r"|xlsx?|gz))+$",
    re.I,
)
_PIPELINE_ENDING = re.compile(
    r"((^|[._-])(sorted|sortedbycoord|markdup|dedup|htseq(-?counts?)?|featurecounts|counts?|out"
    r"|quant|abundance|genes|isoforms)|[._-]?(aligned|readspergene))+$",
    re.I,
)


def plain(heading: str) -> str:
    """A heading without case, spaces or punctuation: ``Gene ID`` and ``gene_id`` are one."""
    return re.sub(r"[\W_]", "", heading.casefold())


def pattern_of(name: str) -> str:
    """How a name is built: ``WT_1`` and ``KO_12`` both give ``A_0``."""
    return re.sub(r"\d+", "0", re.sub(r"[a-z]+", "a", re.sub(r"[A-Z]+", "A", name)))


def heads_names(heading: str) -> bool:
    """Whether a heading such as ``gene_id`` or ``Sample`` announces a column of names."""
    return len(word := plain(heading)) > 1 and _NAME_HEADING.fullmatch(word) is not None


def heads_samples(heading: str) -> bool:
    """Whether a heading announces sample names."""
    return _SAMPLE_HEADING.fullmatch(plain(heading)) is not None


def heads_genes(heading: str) -> bool:
    """Whether a heading announces gene names."""
    return heads_names(heading) and not heads_samples(heading)


def gene_annotation(headings: Sequence[str]) -> list[bool]:
    """Which headings are those of gene annotation, even if their columns hold numbers."""
    words = [plain(re.sub(r"\(\D*\)", "", heading)) for heading in headings]
    located = any(word.startswith(("chr", "seqname", "strand")) for word in words)
    measured = any(word.endswith("length") for word in words)
    return [
        _GENE_ANNOTATION.fullmatch(word) is not None
        or (word.endswith(("gene", "id", "name", "symbol")) and heads_genes(word))
        or (located and word in ("start", "end", "stop"))
        or ((located or measured) and word == "gc")
        for word in words
    ]


def is_file_name(name: str) -> bool:
    """Whether a name ends as the files of a sequencing pipeline do."""
    return _FILE_ENDING.search(name) is not None


def is_alignment_file(name: str) -> bool:
    """Whether a name is that of a BAM file or its like."""
    return name.lower().endswith(tuple(f".{kind}" for kind in _ALIGNMENTS.split("|")))


def sample_of_file(file: str) -> str:
    """The sample that a file is named after: ``/data/WT1.sorted.bam`` gives ``WT1``."""
    if not is_file_name(file):
        return file
    return _PIPELINE_ENDING.sub("", _FILE_ENDING.sub("", PureWindowsPath(file).name))


def samples_of_files(files: Sequence[str]) -> list[str]:
    """Name samples after their files or else the nearest folders that tell them apart."""
    folders = [PureWindowsPath(file).parts[-2::-1] for file in files]
    for names in ([sample_of_file(file) for file in files], *zip(*folders, strict=False)):
        if all(names) and len(set(names)) == len(names):
            return list(names)
    return list(files)


def samples_of_headings(headings: Sequence[str]) -> list[str]:
    """Shorten headings that are all paths of alignment files, as featureCounts writes them."""
    return samples_of_files(headings) if all(map(is_alignment_file, headings)) else list(headings)
