"""Read a folder with one file of counts for each sample, as HTSeq writes them."""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from natsort import natsorted

from factorome.io.losses import dropped_of, record_dropped
from factorome.io.tables.count_table import TableOptions, from_cells
from factorome.io.tables.header import heads_names
from factorome.io.tables.names import samples_of_files
from factorome.io.tables.values import annotated
from factorome.model.errors import InputError, name_some, warn
from factorome.model.expression import dropped_table, join_dropped
from factorome.model.limits import require_memory
from factorome.model.mentions import Setting
from factorome.numerics.parallel.threads import progress

if TYPE_CHECKING:
    from anndata import AnnData


def read_count_folder(folder: Path, options: TableOptions, sample_file: Path | None) -> "AnnData":
    """Read the folder's files of the commonest type. Each must list the same genes."""
    files, others = _count_files(folder, sample_file)
    names = samples_of_files([file.name for file in files])
    first = _read_one(files[0], names[0], options)
    require_memory(
        8 * len(files) * first.n_vars,
        f"A table of {first.n_vars:,} genes in {len(files):,} samples",
        "Read fewer files at a time.",
    )
    values = np.empty((len(files), first.n_vars))
    dropped = [dropped_table("file", others, "another type of file")]
    with progress(len(files), "Reading") as bar:
        for at, (file, name) in enumerate(zip(files, names, strict=True)):
            one = _read_one(file, name, options) if at else first
            values[at] = one.X[0, _gene_order(one.var_names, file, first.var_names, files[0])]
            dropped.append(dropped_of(one))
            bar.update()
    data = annotated(values, pd.DataFrame(index=names), first.var, folder.name)
    record_dropped(data, join_dropped(dropped).drop_duplicates())
    return data


def _type_of(file: Path) -> str:
    return Path(file.name.lower().removesuffix(".gz")).suffix


def _count_files(folder: Path, sample_file: Path | None) -> tuple[list[Path], list[str]]:
    files = [
        file
        for file in natsorted(folder.iterdir(), key=str)
        if file.is_file()
        and not file.name.startswith((".", "~$"))
        and _type_of(file) != ".summary"
        and not (sample_file and file.samefile(sample_file))
    ]
    if not files:
        raise InputError(
            f"The folder {folder} has no files. It should hold a 10x matrix, "
            "or one file of counts for each sample."
        )
    kind = Counter(map(_type_of, files)).most_common(1)[0][0]
    others = [file.name for file in files if _type_of(file) != kind]
    if others:
        warn(f"Only the {kind} files of {folder.name} are read, not {name_some(others)}.")
    return [file for file in files if _type_of(file) == kind], others


def _read_one(file: Path, sample: str, options: TableOptions) -> "AnnData":
    cells = options.read_cells(file, options.header or 0)
    if options.header is None:
        top = cells.rows(np.arange(1)).to_frame().iloc[0].tolist()
        if (not top[0] or heads_names(top[0])) and len(cells.lines) > 1:
            cells = replace(cells.rows(np.arange(1, len(cells.lines))), names=top)
    if not any(cells.names) and len(cells.names) > 1:
        between = [f"column_{j}" for j in range(2, len(cells.names))]
        cells = replace(cells, names=["gene", *between, sample])
    data = from_cells(cells, None, options._replace(layout="genes_in_rows", header=0))
    if data.n_obs != 1:
        raise InputError(
            f"{file.name} has {data.n_obs} columns of numbers ({name_some(data.obs_names)}), but "
            "each file in a folder must hold one sample. Give the file itself if it is the whole "
            f"table, or list the columns to leave out in {Setting('annotation')}."
        )
    return data


def _gene_order(genes: pd.Index, file: Path, expected: pd.Index, first: Path) -> np.ndarray | slice:
    if genes.equals(expected):
        return slice(None)
    differing = genes.symmetric_difference(expected)
    if len(differing) or not genes.is_unique or not expected.is_unique:
        examples = differing if len(differing) else genes.append(expected).value_counts().index[:1]
        raise InputError(
            f"{first.name} and {file.name} list different genes ({len(expected):,} and "
            f"{len(genes):,}; see {name_some(examples, 3)}). One may be truncated, or counted "
            "against another annotation. Count it again, or take it out of the folder."
        )
    return genes.get_indexer(expected)
