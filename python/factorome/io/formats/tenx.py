"""Read Cell Ranger's matrices: a Matrix Market folder or an HDF5 file."""

import re
import zlib
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy import sparse

from factorome.io.losses import record_dropped
from factorome.io.tables.header import heads_names
from factorome.io.tables.rows import read_rows
from factorome.io.tables.values import annotated
from factorome.model.errors import InputError, name_some
from factorome.model.expression import dropped_table
from factorome.model.limits import require_memory
from factorome.model.mentions import Setting

if TYPE_CHECKING:
    from anndata import AnnData

_EXPRESSION = "Gene Expression"
_TOO_LARGE = (
    f"Convert it to .h5ad on a larger machine, and read that with {Setting('backed', True)}."
)


def is_matrix_file(path: Path) -> bool:
    """Whether a file is named as Matrix Market files are."""
    return path.name.lower().endswith((".mtx", ".mtx.gz")) and not path.name.startswith(".")


def matrix_in(folder: Path) -> Path | None:
    """The folder's Matrix Market file, if it has one."""
    found = sorted(filter(is_matrix_file, folder.iterdir()))
    if len({file.name.removesuffix(".gz") for file in found}) > 1:
        raise InputError(
            f"The folder {folder} holds several matrices: {name_some(f.name for f in found)}. "
            "Give the path of one."
        )
    return found[0] if found else None


def read_matrix_market(path: Path, encoding: str | None) -> "AnnData":
    """Read a genes-by-cells matrix, with the lists of genes and barcodes that lie beside it."""
    from scipy.io import mminfo, mmread

    try:
        n_genes, n_cells, entries, *_ = mminfo(path)
        require_memory(32 * entries, f"Reading {path.name}", _TOO_LARGE)
        features = _listed(path, ("features", "genes"), n_genes, encoding)
        barcodes = _listed(path, ("barcodes", "cells"), n_cells, encoding)
        values = sparse.csr_matrix(mmread(path, spmatrix=False).T)
    except InputError:
        raise
    except (ValueError, OSError, EOFError, OverflowError, zlib.error) as error:
        raise InputError(
            f"{path.name} is truncated or is no Matrix Market file ({error}). "
            "Copy or download it again."
        ) from None
    genes = features.iloc[:, :3].set_axis(
        ["gene_ids", "name", "feature_types"][: features.shape[1]], axis="columns"
    )
    return _gene_expression(values, barcodes[0], genes, path)


def _listed(matrix: Path, kinds: tuple[str, str], count: int, encoding: str | None) -> pd.DataFrame:
    prefix = re.sub(r"(?i)(matrix)?\.mtx(\.gz)?$", "", matrix.name)
    pattern = re.compile(rf"(?i){re.escape(prefix)}[._-]?({'|'.join(kinds)})\.(tsv|txt|csv)(\.gz)?")
    found = [file for file in sorted(matrix.parent.iterdir()) if pattern.fullmatch(file.name)]
    if not found:
        raise InputError(f"{matrix} needs {prefix}{kinds[0]}.tsv or .tsv.gz beside it.")
    file = found[0]
    rows = read_rows(file, separator="," if ".csv" in file.name else "\t", encoding=encoding)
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
    return data
