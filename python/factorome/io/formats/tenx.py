"""Read the matrices of Cell Ranger (ATAC too) and STARsolo: Matrix Market or HDF5."""

import re
import zlib
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy import sparse

from factorome.io.losses import record_dropped, record_reading
from factorome.io.tables.names import heads_names
from factorome.io.tables.source import Source
from factorome.io.tables.values import annotated
from factorome.model.errors import InputError, name_some
from factorome.model.expression import dropped_table
from factorome.model.limits import require_memory
from factorome.model.mentions import Setting

if TYPE_CHECKING:
    from anndata import AnnData

_EXPRESSION = "Gene Expression"
# Where the matrix of called cells lies, below the folders that these tools write.
_BELOW = (
    ".",
    "Solo.out/Gene*/filtered",
    "Gene*/filtered",
    "filtered",
    "outs/filtered_*_bc_matrix",
    "filtered_*_bc_matrix",
)
_TOO_LARGE = (
    f"Convert it to .h5ad on a larger machine, and read that with {Setting('backed', True)}."
)


def is_matrix_file(path: Path) -> bool:
    """Whether a file is named as Matrix Market files are."""
    return path.name.lower().endswith((".mtx", ".mtx.gz")) and not path.name.startswith(".")


def matrix_in(folder: Path) -> Path | None:
    """The Matrix Market file of a folder, or of a run's called cells, if there is one."""
    for below in _BELOW:
        found = sorted(filter(is_matrix_file, folder.glob(f"{below}/*")))
        found = [file for file in found if not file.name.startswith("UniqueAndMult")] or found
        if len({str(file).removesuffix(".gz") for file in found}) > 1:
            names = name_some(file.relative_to(folder) for file in found)
            raise InputError(
                f"The folder {folder} holds several matrices: {names}. Give the path of one."
            )
        if found:
            return found[0]
    return None


def read_matrix_market(path: Path, encoding: str | None) -> "AnnData":
    """Read a genes-by-cells matrix, with the lists of genes and barcodes that lie beside it."""
    from scipy.io import mminfo, mmread

    try:
        n_genes, n_cells, entries, *_ = mminfo(path)
        require_memory(32 * entries, f"Reading {path.name}", _TOO_LARGE)
        features = _listed(path, ("features", "genes", "peaks", "motifs"), n_genes, encoding)
        barcodes = _listed(path, ("barcodes", "cells"), n_cells, encoding)
        values = sparse.csr_matrix(mmread(path, spmatrix=False).T)
    except InputError:
        raise
    except (ValueError, OSError, EOFError, OverflowError, zlib.error) as error:
        raise InputError(
            f"{path.name} is truncated or is no Matrix Market file ({error}). "
            "Copy or download it again."
        ) from None
    if (
        features.shape[1] > 2
        and features[1].str.isdigit().all()
        and features[2].str.isdigit().all()
    ):
        features = (features[0] + ":" + features[1] + "-" + features[2]).to_frame()  # regions
    genes = features.iloc[:, :3].set_axis(
        ["gene_ids", "name", "feature_types"][: features.shape[1]], axis="columns"
    )
    return _gene_expression(values, barcodes[0], genes, path)


def _listed(matrix: Path, kinds: tuple[str, ...], count: int, encoding: str | None) -> pd.DataFrame:
    prefix = re.sub(r"(?i)(matrix)?\.mtx(\.gz)?$", "", matrix.name)
    listing = rf"[._-]?({'|'.join(kinds)})\.(tsv|txt|csv|bed)(\.gz)?"
    found = [
        file
        for start in (prefix, "")  # STARsolo's spliced.mtx and the like share one features.tsv
        for file in sorted(matrix.parent.iterdir())
        if re.fullmatch(re.escape(start) + listing, file.name, re.IGNORECASE)
    ]
    if not found:
        raise InputError(f"{matrix} needs {prefix}{kinds[0]}.tsv or .tsv.gz beside it.")
    file = found[0]
    rows = Source.open(file, encoding).rows("," if ".csv" in file.name else "\t")
    if len(rows) == count + 1 and heads_names(rows[0][0]):
        rows = rows[1:]
    if len(rows) != count:
        raise InputError(
            f"{file.name} lists {len(rows):,} {kinds[1]}, but {matrix.name} has {count:,}. One "
            "is truncated or from another run, or the matrix does not have its genes in rows."
        )
    return pd.DataFrame(rows).fillna("")


def read_hdf5(file: Any, path: Path) -> "AnnData":
    """Read an open HDF5 file of Cell Ranger 2 (a group for each genome) or later."""
    groups = [name for name, item in file.items() if hasattr(item, "keys") and "barcodes" in item]
    if len(groups) != 1:
        raise InputError(
            f"{path.name} should hold one 10x matrix or an AnnData, but holds "
            f"{name_some(file) or 'nothing'}. Save the matrix that you need as .h5ad."
        )
    group = file[groups[0]]
    require_memory(20 * len(group["data"]), f"Reading {path.name}", _TOO_LARGE)
    fields = {"gene_ids": "genes", "name": "gene_names"}
    if "features" in group:
        fields = {
            "gene_ids": "features/id",
            "name": "features/name",
            "feature_types": "features/feature_type",
        }
    genes = pd.DataFrame({name: group[key].asstr("utf-8")[:] for name, key in fields.items()})
    arrays = (group["data"][:], group["indices"][:], group["indptr"][:])
    values = sparse.csr_matrix(arrays, shape=tuple(group["shape"][:][::-1]))
    values.check_format(full_check=True)
    return _gene_expression(values, group["barcodes"].asstr("utf-8")[:], genes, path)


def _gene_expression(values: Any, barcodes: Any, genes: pd.DataFrame, path: Path) -> "AnnData":
    """Name genes by symbol, and leave out antibody tags, guides and peaks beside them."""
    genes = genes.set_index("name" if "name" in genes else "gene_ids")
    kinds = genes.get("feature_types", pd.Series(_EXPRESSION, index=genes.index))
    other = (kinds != _EXPRESSION).to_numpy() & (kinds == _EXPRESSION).any()
    reasons = [f"not gene expression: {kind}" for kind in kinds[other]]
    dropped = dropped_table("feature", genes.index[other], reasons)
    if other.any():
        values, genes = values[:, ~other], genes[~other]
    data = annotated(values, pd.DataFrame(index=np.asarray(barcodes)), genes, path.name)
    record_dropped(data, dropped)
    record_reading(data, f"the 10x matrix {Path(*path.parts[-3:])}")
    return data
