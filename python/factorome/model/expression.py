"""The one input path: whatever the user passes becomes an ``Expression``."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from factorome.model.errors import InputError, name_some
from factorome.model.mentions import LOAD_INTO_MEMORY, Function, Option, Phrase, Setting
from factorome.numerics.matrix.blocks import RowSource

NORMALIZED_KEY = "factorome_normalized"
DROPPED_KEY = "factorome_dropped"
ASSAY_KEY = "factorome_assay"
UNREAD_KEY = "factorome_unread_assays"
VST_KEY = "factorome_vst"
GENE_FACTORS_LAYER = "normalization_factors"
_DROPPED_COLUMNS = pd.Index(["kind", "name", "reason"])
_TABLES = Phrase("an AnnData or a samples-by-genes DataFrame", r="a table", shell="one table")
_TEXT = pd.Index([], dtype=str).dtype


@dataclass(frozen=True)
class Expression:
    """Samples-by-genes values, with uniquely named annotations.

    ``mask`` marks the genes asked for. The others are still in ``values``, because size factors
    need them. ``normalized`` says how the values were normalised, where their source told us.
    ``layer`` is the layer or assay that they came from. ``gene_factors`` are DESeq2's gene-wise
    normalisation factors, shaped like the stored values. Where the values are DESeq2's VST,
    ``vst`` is a table of points on its curve.
    ``log_base`` is known where scanpy took the logarithm.
    """

    values: RowSource
    genes: pd.DataFrame
    samples: pd.DataFrame
    dropped: pd.DataFrame
    mask: np.ndarray
    normalized: str | None = None
    layer: str | None = None
    gene_factors: Any = None
    vst: Any = None
    log_base: float | None = None

    @property
    def linear(self) -> bool:
        """Whether the values are counts or other amounts, which may be summed and need a log."""
        # Imported here, since it loads the compiler, which readers of a fit do not need.
        from factorome.model.value_scale import is_linear

        return not self.normalized and is_linear(self.values)


def dropped_table(
    kind: str = "gene", names: Iterable[object] = (), reason: Any = ""
) -> pd.DataFrame:
    """Rows of ``tables["dropped"]``; ``reason`` is one text, or one for each name."""
    listed = [str(name) for name in names]
    cells = np.empty((len(listed), 3), object)
    cells[:, 0], cells[:, 1], cells[:, 2] = kind, listed, reason
    return pd.DataFrame(cells, columns=_DROPPED_COLUMNS, dtype=str)


def join_dropped(tables: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """Stack several tables of what was left out."""
    filled = [table for table in tables if len(table)]
    return pd.concat(filled, ignore_index=True) if filled else dropped_table()


def as_expression(data: Any, *, layer: str | None = None, mask_var: Any = None) -> Expression:
    """Check an AnnData or a samples-by-genes DataFrame. The values are not copied.

    Duplicate samples are refused. Duplicate genes are summed if they are counts and renamed
    otherwise, and are listed in ``dropped``.
    """
    if isinstance(data, Expression):
        return data
    notes: Any = {}
    gene_factors = None
    data, layer = _with_raw_as_x(data, layer)
    if isinstance(data, pd.DataFrame):
        if layer is not None:
            raise InputError(
                f"{Option('layer')} needs an AnnData; a DataFrame has only its own values."
            )
        values, genes, samples = data, pd.DataFrame(index=data.columns), _index_table(data.index)
    elif all(hasattr(data, slot) for slot in ("obs", "var", "layers")) and not hasattr(data, "mod"):
        genes, samples, notes = data.var, data.obs, data.uns
        if layer not in data.layers and layer in ("X", notes.get(ASSAY_KEY)):
            layer = None
        values, gene_factors = _stored_values(data, layer), data.layers.get(GENE_FACTORS_LAYER)
    else:
        given = "an array" if hasattr(data, "dims") else type(data).__name__
        raise InputError(
            f"The data must be {_TABLES}, not {given}. {Function('read')} opens files."
        )
    genes, samples = _with_text_names(genes), _with_text_names(samples)
    if not len(genes) or not len(samples):
        raise InputError(f"The data hold {len(genes)} genes and {len(samples)} samples.")
    if not samples.index.is_unique:
        twice = samples.index[samples.index.duplicated()].unique()
        raise InputError(
            f"Sample names occur more than once: {name_some(twice)}. Give each sample its own name."
        )
    expression = Expression(
        RowSource(_as_numbers(values, genes.index, samples.index)),
        genes,
        samples,
        pd.DataFrame(notes[DROPPED_KEY]).astype(str) if DROPPED_KEY in notes else dropped_table(),
        _gene_mask(genes, mask_var),
        normalized_mark(notes, layer),
        layer or notes.get(ASSAY_KEY),
        gene_factors,
        notes.get(VST_KEY) if layer is None and normalized_mark(notes) else None,
        _scanpy_log_base(notes) if layer is None else None,
    )
    return expression if genes.index.is_unique else _settle_duplicate_genes(expression)


def normalized_mark(notes: Mapping[str, Any], layer: str | None = None) -> str | None:
    """How ``uns`` says that a matrix was normalised. A text speaks of X, a mapping of each."""
    marks = notes.get(NORMALIZED_KEY)
    mark = (marks if isinstance(marks, Mapping) else {"X": marks}).get(layer or "X")
    return str(mark) if mark else None


def _scanpy_log_base(notes: Mapping[str, Any]) -> float | None:
    note = notes.get("log1p")
    return float(note.get("base") or np.e) if isinstance(note, Mapping) else None


def _with_raw_as_x(data: Any, layer: str | None) -> tuple[Any, str | None]:
    """``adata.raw`` and ``layer="raw"`` bring their own genes. Notes on X do not hold for them."""
    if hasattr(data, "to_adata"):
        raw = data = data.to_adata()
    elif layer == "raw" and getattr(data, "raw", None) is not None and layer not in data.layers:
        raw, layer = data.raw, None
    else:
        return data, layer
    return SimpleNamespace(X=raw.X, var=raw.var, obs=data.obs, layers={}, uns={}), layer


def _index_table(index: pd.Index) -> pd.DataFrame:
    """The levels of a MultiIndex are the sample table."""
    if not isinstance(index, pd.MultiIndex):
        return pd.DataFrame(index=index)
    names = ["_".join(map(str, levels)) for levels in index]
    return index.to_frame(index=False).rename(columns=str).set_axis(names)


def _with_text_names(table: Any) -> pd.DataFrame:
    table = table.to_memory() if hasattr(table, "to_memory") else table
    table, names = pd.DataFrame(table), table.index
    is_text = names.dtype == _TEXT and names.inferred_type == "string" and not names.hasnans
    if is_text and names.name is None:
        return table  # its index remembers whether it is unique, which is slow to find out
    return table.set_axis(pd.Index([str(name) for name in names], dtype=str))


def _stored_values(adata: Any, layer: str | None) -> Any:
    layers = [name for name in adata.layers if name is not None]
    if layer is not None and layer not in layers:
        raise InputError(f"There is no layer {layer!r}. Layers: {name_some(layers) or 'none'}.")
    values = adata.X if layer is None else adata.layers[layer]
    if values is None:
        raise InputError(
            f"The AnnData has no X. Pass {Setting('layer')}: {name_some(layers) or 'none'}."
        )
    if getattr(values, "format", None) == "csc" and not sparse.issparse(values):
        raise InputError(
            "This file stores its values gene by gene (CSC), so it cannot be read in blocks of "
            f"samples. {LOAD_INTO_MEMORY}, or save it again with `X = X.tocsr()`."
        )
    return values


def _as_numbers(values: Any, genes: pd.Index, samples: pd.Index) -> Any:
    if not isinstance(values, pd.DataFrame):
        if values.dtype.kind in "biuf":
            return values
        values = pd.DataFrame(values)
    kinds = set(values.dtypes.unique())
    if all(isinstance(kind, pd.SparseDtype) and kind.fill_value == 0 for kind in kinds):
        return values.sparse.to_coo()
    if all(isinstance(kind, np.dtype) and kind.kind in "biuf" for kind in kinds):
        array = values.to_numpy()
        return array if array.dtype.kind in "biuf" else array.astype(float)
    cells = pd.Series(values.to_numpy(dtype=object).ravel())
    numbers = pd.to_numeric(cells, errors="coerce")
    text = np.flatnonzero(numbers.isna() & cells.notna())
    if len(text):
        sample, gene = divmod(text[0], len(genes))
        raise InputError(
            f"Gene {genes[gene]} has the text {cells[text[0]]!r} in sample {samples[sample]}, "
            "where a number is needed. Correct it, or leave it empty if it is missing."
        )
    return numbers.to_numpy(dtype=float, na_value=np.nan).reshape(values.shape)


def _gene_mask(genes: pd.DataFrame, mask_var: Any) -> np.ndarray:
    if mask_var is None:
        return np.ones(len(genes), bool)
    if isinstance(mask_var, str):
        if mask_var not in genes:
            raise InputError(
                f"The gene table has no column {mask_var!r}. "
                f"Its columns: {name_some(genes.columns, 20) or 'none'}."
            )
        mask_var = genes[mask_var]
    mask = np.asarray(mask_var)
    if mask.dtype != bool or mask.shape != (len(genes),):
        raise InputError(
            f"{Option('mask_var')} must be True or False for each of the {len(genes):,} genes."
        )
    if not mask.any():
        raise InputError(f"{Option('mask_var')} selects no gene.")
    return mask


def _settle_duplicate_genes(expression: Expression) -> Expression:
    names = expression.genes.index
    repeats = names.duplicated()
    if expression.linear:
        codes, _ = pd.factorize(names)
        merge = sparse.csr_array((np.ones(len(codes)), (np.arange(len(codes)), codes)))
        expression = replace(
            expression,
            values=RowSource(expression.values.stored, merge),
            genes=expression.genes[~repeats],
            mask=expression.mask @ merge > 0,
        )
        reason: Any = "duplicate name: counts summed"
    else:
        from anndata.utils import make_index_unique

        unique = make_index_unique(names)
        expression = replace(expression, genes=expression.genes.set_axis(unique))
        reason = [f"duplicate name: kept as {name}" for name in unique[repeats]]
    listed = dropped_table("gene", names[repeats], reason)
    return replace(expression, dropped=join_dropped([expression.dropped, listed]))
