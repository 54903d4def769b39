"""Expression data on either side: R holds genes x samples, and AnnData their transpose.

R's matrices are column-major and its sparse ones CSC, so the transposes cost no copy.
"""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from factorome.bridge.sizes import own_size_factors
from factorome.model.errors import InputError
from factorome.model.expression import (
    ASSAY_KEY,
    DROPPED_KEY,
    GENE_FACTORS_LAYER,
    NORMALIZED_KEY,
    UNREAD_KEY,
    VST_KEY,
    dropped_table,
    join_dropped,
    normalized_mark,
)
from factorome.model.mentions import Option
from factorome.model.value_scale import is_linear
from factorome.numerics.matrix.blocks import RowSource
from factorome.preprocess.given_sizes import GIVEN


def build_anndata(
    values: Any,
    gene_names: np.ndarray | None,
    sample_names: np.ndarray | None,
    genes: pd.DataFrame | None,
    samples: pd.DataFrame | None,
    table: pd.DataFrame | str | None,
    normalized: str | None,
    dropped: pd.DataFrame | None,
    assay: str | None,
    gene_factors: np.ndarray | None,
    vst: pd.DataFrame | None,
    sizes: np.ndarray | None = None,
    norm_factors: np.ndarray | None = None,
    unread: Sequence[str] = (),
    abundance: np.ndarray | None = None,
    lengths: np.ndarray | None = None,
) -> Any:
    """An AnnData of R's parts.

    ``table`` is a further sample table, to be joined by name. ``vst`` holds points on the curve of
    DESeq2's transform, and ``unread`` names the object's other assays. ``abundance`` and
    ``lengths`` come with tximport's counts that are yet to be corrected for length. For
    ``sizes``, ``norm_factors`` and ``gene_factors``, see :func:`own_size_factors`.
    """
    from anndata import AnnData

    if abundance is not None and lengths is not None:
        from factorome.io.formats.transcripts import Estimates, length_corrected

        values = length_corrected(Estimates(values.T, abundance.T, lengths.T)).T
    if isinstance(values, pd.DataFrame):
        from factorome.bridge.gene_tables import split_table

        values, gene_names, sample_names, notes = split_table(values, gene_names)
        genes = notes if genes is None else genes
        kept = dropped_table("column", notes.columns, "not expression: kept in the gene table")
        dropped = join_dropped([kept] if dropped is None else [dropped, kept])
    sizes = own_size_factors(values, sizes, norm_factors, gene_factors)
    of_counts = gene_factors if normalized is None else None
    in_memory = isinstance(values, np.ndarray) or sparse.issparse(values)
    values = values.T if in_memory else values
    marks = {
        NORMALIZED_KEY: normalized,
        DROPPED_KEY: dropped,
        ASSAY_KEY: assay,
        VST_KEY: vst,
        UNREAD_KEY: list(unread) or None,
    }
    with warnings.catch_warnings():
        # Repeated names are settled, and reported, by the function that takes the data.
        warnings.filterwarnings("ignore", ".* names are not unique")
        data = AnnData(
            values,
            obs=_annotations(samples, _names(sample_names, values.shape[0], "sample")),
            var=_annotations(genes, _names(gene_names, values.shape[1], "gene")),
            uns={key: mark for key, mark in marks.items() if mark is not None},
            layers={} if of_counts is None else {GENE_FACTORS_LAYER: of_counts.T},
        )
        if sizes is not None:
            data.obs[GIVEN] = sizes
        if table is not None:
            _attach(data, table, by_position=sample_names is None)
    return data


def _names(names: np.ndarray | None, count: int, kind: str) -> pd.Index:
    if names is None:
        return pd.Index([f"{kind}{i + 1}" for i in range(count)], dtype=str)
    nameless = np.flatnonzero(pd.isna(names))
    if len(nameless):
        raise InputError(
            f"The name of {kind} number {nameless[0] + 1} is NA ({len(nameless):,} in all). "
            f"Give each {kind} a name, or leave those out."
        )
    return pd.Index(names, dtype=str)


def _annotations(table: pd.DataFrame | None, names: pd.Index) -> pd.DataFrame:
    return pd.DataFrame(index=names) if table is None else table.set_axis(names)


def _attach(data: Any, table: pd.DataFrame | str, *, by_position: bool) -> None:
    from factorome.io.tables.sample_table import add_annotations, attach_samples

    if not by_position:
        attach_samples(data, table)
    elif isinstance(table, pd.DataFrame) and len(table) == data.n_obs:
        add_annotations(data, table)
    else:
        raise InputError(
            f"The data's {data.n_obs:,} samples have no names, so the sample table must be a "
            "data frame with a row for each, in order. Or set the data's column names."
        )


@dataclass(frozen=True)
class GenesFirstArray:
    """A genes-first R array, with as much of xarray's interface as the tensor methods use."""

    values: np.ndarray
    axes: list[np.ndarray | None]
    names: np.ndarray | None

    @property
    def shape(self) -> tuple[int, ...]:
        return self.values.shape

    @property
    def ndim(self) -> int:
        return self.values.ndim

    @property
    def dims(self) -> list[str]:
        given = [""] * self.ndim if self.names is None else self.names
        return [name or f"mode{axis}" for axis, name in enumerate(given)]

    def get_index(self, dim: str) -> pd.Index:
        axis = self.dims.index(dim)
        labels = self.axes[axis] if self.axes else None
        if axis == 0:
            return _names(labels, self.shape[0], "gene")
        return pd.RangeIndex(1, self.shape[axis] + 1) if labels is None else pd.Index(labels)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.values, dtype=dtype, copy=copy)


def anndata_fields(data: Any) -> dict[str, Any]:
    """The parts of a SummarizedExperiment. ``obsm``, ``varm`` and ``uns`` become its metadata."""
    if data.isbacked:
        raise InputError(
            f"R cannot take a backed file from Python. Leave out {Option('backed')}, or open the "
            "file with HDF5Array::H5ADMatrix(), which stays on disk."
        )
    layers = {name: values for name, values in data.layers.items() if name is not None}
    if data.X is not None:
        counts = not normalized_mark(data.uns) and is_linear(RowSource(data.X))
        name = "counts" if counts else "exprs"
        layers = {"X" if name in layers else name: data.X, **layers}
    return {
        "assays": {name: values.T for name, values in layers.items()},
        "gene_names": data.var_names,
        "sample_names": data.obs_names,
        "genes": data.var.reset_index(drop=True),
        "samples": data.obs.reset_index(drop=True),
        "metadata": _tabled({**data.uns, **data.obsm, **data.varm}),
    }


def _tabled(value: Any) -> Any:
    """scanpy keeps some results in record arrays."""
    if isinstance(value, Mapping):
        return {key: _tabled(item) for key, item in value.items()}
    return pd.DataFrame(value) if isinstance(value, np.ndarray) and value.dtype.names else value
