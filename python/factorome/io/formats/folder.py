"""Find a folder's file for each sample, and stack what they hold. HTSeq's need no more."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd
from natsort import natsorted

from factorome.io.losses import dropped_of, record_dropped, record_reading
from factorome.io.options import ReadOptions
from factorome.io.tables.expression import from_cells
from factorome.io.tables.names import sample_of_file, samples_of_files
from factorome.io.tables.sample_table import SampleTable
from factorome.io.tables.values import annotated
from factorome.model.errors import InputError, name_some, warn
from factorome.model.expression import dropped_table, join_dropped
from factorome.model.limits import require_memory
from factorome.model.mentions import Setting
from factorome.numerics.parallel.progress import progress

if TYPE_CHECKING:
    from anndata import AnnData

# How STAR, salmon, RSEM and kallisto end the names of their files.
_OF_GENES = ("ReadsPerGene.out.tab", "quant.genes.sf", "genes.results")
_OF_TRANSCRIPTS = ("quant.sf", "isoforms.results", "abundance.tsv")
_DEPTHS = ("*", "*/*", "*/*/*")


class SampleFiles(NamedTuple):
    """A file for each sample, the samples' names, and the files that were passed over."""

    paths: list[Path]
    samples: list[str]
    others: list[str]


def one_file(path: Path) -> SampleFiles:
    """A single sample. A file called just ``quant.sf`` takes the name of its folder."""
    return SampleFiles([path], [sample_of_file(path.name) or path.resolve().parent.name], [])


def sample_files(folder: Path, samples: SampleTable | None, options: ReadOptions) -> SampleFiles:
    """The files that a known tool has named, here or below; else those of the commonest type."""
    tables = [samples.cells.path if samples and samples.cells else None, options.transcripts]
    given = {Path(table).resolve() for table in tables if isinstance(table, str | Path)}
    found = [
        file
        for file in natsorted((f for depth in _DEPTHS for f in folder.glob(depth)), key=str)
        if not any(part.startswith((".", "~$")) for part in file.relative_to(folder).parts)
        and _type_of(file) != ".summary"
        and file.is_file()
        and file.resolve() not in given
    ]
    wanted = _OF_GENES if options.transcripts is None else _OF_TRANSCRIPTS
    for ending in (*wanted, *_OF_TRANSCRIPTS, *_OF_GENES):
        if files := [file for file in found if file.name.removesuffix(".gz").endswith(ending)]:
            return _named(files, folder, _unfinished(files, folder))
    if not (files := [file for file in found if file.parent == folder]):
        raise InputError(
            f"The folder {folder} has no files to read. It should hold a 10x matrix, a file of "
            "counts for each sample, or the folders that STAR, salmon, kallisto or RSEM wrote."
        )
    kind = Counter(map(_type_of, files)).most_common(1)[0][0]
    if others := [file.name for file in files if _type_of(file) != kind]:
        warn(f"Only the {kind} files of {folder.name} are read, not {name_some(others)}.")
    return _named([file for file in files if _type_of(file) == kind], folder, others)


def _type_of(file: Path) -> str:
    return Path(file.name.lower().removesuffix(".gz")).suffix


def _named(files: list[Path], folder: Path, others: list[str]) -> SampleFiles:
    if len(files) == 1:
        return one_file(files[0])._replace(others=others)
    return SampleFiles(files, samples_of_files([str(f.relative_to(folder)) for f in files]), others)


def _unfinished(files: list[Path], folder: Path) -> list[str]:
    """Where each sample has a folder, one without the file may be a run that failed."""
    tops = {folder / file.relative_to(folder).parts[0] for file in files}
    if len(tops) < max(len(files), 2) or not all(top.is_dir() for top in tops):
        return []
    others = [item.name for item in sorted(folder.glob("[!.]*")) if item.is_dir()]
    if others := [name for name in others if folder / name not in tops]:
        warn(f"These folders of {folder.name} have no {files[0].name}: {name_some(others)}.")
    return others


def stacked(
    files: SampleFiles, read_one: Callable[[int], "AnnData"]
) -> tuple["AnnData", np.ndarray]:
    """Read each sample's columns x genes. Each must list the same genes, in any order.

    Returns an AnnData of each sample's first column, and all as columns x samples x genes.
    """
    first, n_samples = read_one(0), len(files.paths)
    require_memory(
        8 * n_samples * first.n_obs * first.n_vars,
        f"A table of {first.n_vars:,} genes in {n_samples:,} samples",
        "Read fewer files at a time.",
    )
    values = np.empty((first.n_obs, n_samples, first.n_vars))
    dropped = [dropped_table("file", files.others, "no sample's file")]
    with progress(n_samples, "files", share=0.9) as bar:
        for at in range(n_samples):
            one = read_one(at) if at else first
            values[:, at] = one.X[:, _gene_order(one.var_names, first.var_names, files, at)]
            dropped.append(dropped_of(one))
            bar.update()
    data = annotated(values[0], pd.DataFrame(index=files.samples), first.var, "the files")
    record_dropped(data, join_dropped(dropped).drop_duplicates())
    return data, values


def _gene_order(genes: pd.Index, expected: pd.Index, files: SampleFiles, at: int) -> np.ndarray:
    if genes.equals(expected):
        return np.arange(len(genes))
    differing = genes.symmetric_difference(expected)
    if len(differing) or not genes.is_unique or not expected.is_unique:
        examples = differing if len(differing) else genes.append(expected).value_counts().index[:1]
        raise InputError(
            f"The samples {files.samples[0]} and {files.samples[at]} list different genes "
            f"({len(expected):,} and {len(genes):,}; see {name_some(examples, 3)}). One may be "
            "truncated, or counted against another annotation. Count it again, or leave it out."
        )
    return genes.get_indexer(expected)


def read_counts(files: SampleFiles, options: ReadOptions) -> "AnnData":
    """Read files of genes and one column of counts, with or without a header."""

    def read_one(at: int) -> "AnnData":
        cells = options.parse(options.open(files.paths[at]), header=0)
        if not any(cells.names) and len(cells.names) > 1:
            between = [f"column_{j}" for j in range(2, len(cells.names))]
            cells = replace(cells, names=["gene", *between, files.samples[at]])
        data = from_cells(cells, None, options._replace(layout="genes_in_rows", header=0))
        if data.n_obs != 1:
            raise InputError(
                f"{cells.path.name} has {data.n_obs} columns of numbers "
                f"({name_some(data.obs_names)}), but each file in a folder must hold one sample. "
                "Give the file itself if it is the whole table, or list the columns to leave out "
                f"in {Setting('annotation')}."
            )
        return data

    data, _ = stacked(files, read_one)
    record_reading(data, f"a file of counts for each of {data.n_obs:,} samples")
    return data
