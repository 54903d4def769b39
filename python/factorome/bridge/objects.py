"""The package's own types as fields for the codec. ``R/results.R`` has the same fields."""

import json
import pkgutil
from collections.abc import Callable
from dataclasses import fields
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from factorome.bridge import experiments, on_disk
from factorome.genes.set_tables import sets_from_table
from factorome.genes.sets import GeneSets, name_sets
from factorome.model.errors import InputError, name_some
from factorome.model.factorization import Factorization, factor_names
from factorome.model.migration import current_fit
from factorome.model.tuning import Tuning
from factorome.preprocess.prepare import Preprocess


def describe(value: Any) -> tuple[str, dict[str, Any]] | None:
    """The kind and the fields of a value that R has a class for."""
    if isinstance(value, Factorization):
        return "factorization", _fit_fields(value)
    if isinstance(value, Tuning):
        return "tuning", vars(value)
    if hasattr(value, "obs") and not hasattr(value, "mod"):
        return "anndata", experiments.anndata_fields(value)
    return None


def unchanged(value: Any) -> Any:
    """Return the argument, so that R gets it back in the form that results have."""
    return value


def transposed(name: str, *arguments: Any) -> dict[str, Any]:
    """A function's samples x genes table, as R's users expect it: a matrix of genes x samples."""
    table = pkgutil.resolve_name(f"factorome.{name}")(*arguments)
    names = [table.columns.astype(str), table.index.astype(str)]
    return {"values": table.to_numpy().T, "names": names}


def _fit_fields(fit: Factorization) -> dict[str, Any]:
    return {
        "loadings": fit.loadings.to_numpy(dtype=float),
        "scores": fit.scores.to_numpy(dtype=float),
        "modes": {name: table.to_numpy(dtype=float) for name, table in fit.modes.items()},
        "levels": {name: table.index for name, table in fit.modes.items()},
        "genes": fit.genes,
        "samples": fit.samples,
        "factors": fit.factors,
        "tables": fit.tables,
        "info": fit.info,
        "json": json.dumps(fit.info),
        "support": {name: _unindexed(table) for name, table in fit.support.items()},
        "printout": repr(fit),
    }


def _unindexed(table: pd.DataFrame) -> dict[str, Any]:
    """Row names in R are unique text, so the index travels as a table of its own."""
    return {
        "values": table.reset_index(drop=True),
        "index": table.index.to_frame(index=False),
        "names": json.dumps(list(table.index.names)),
    }


def _reindexed(values: pd.DataFrame, index: pd.DataFrame, names: str) -> pd.DataFrame:
    labels = pd.MultiIndex.from_frame(index) if index.shape[1] > 1 else pd.Index(index.iloc[:, 0])
    return values.set_axis(labels.set_names(json.loads(names)))


def _fit(**parts: Any) -> Factorization:
    names = factor_names(len(parts["factors"]))
    levels = dict(parts["levels"])
    return current_fit(
        loadings=pd.DataFrame(parts["loadings"], parts["genes"].index, names, copy=False),
        scores=pd.DataFrame(parts["scores"], parts["samples"].index, names, copy=False),
        modes={
            name: pd.DataFrame(values, pd.Index(levels[name], name=name), names)
            for name, values in dict(parts["modes"]).items()
        },
        genes=parts["genes"],
        samples=parts["samples"],
        factors=parts["factors"].set_axis(names),
        tables=dict(parts["tables"]),
        info=json.loads(parts["json"]),
        support={name: _reindexed(**table) for name, table in dict(parts["support"]).items()},
    )


def _preprocess(**options: Any) -> Preprocess:
    known = [field.name for field in fields(Preprocess)]
    if unknown := [name for name in options if name not in known]:
        raise InputError(
            f"preprocessParam() has no option {name_some(unknown)}. It has {', '.join(known)}."
        )
    return Preprocess(**options)


def _gene_sets(names: np.ndarray, sizes: np.ndarray, genes: np.ndarray) -> GeneSets:
    spans = pairwise([0, *np.cumsum(sizes)])
    return name_sets((name, genes[a:b]) for name, (a, b) in zip(names, spans, strict=True))


def _membership(values: Any, genes: np.ndarray, names: np.ndarray) -> GeneSets:
    if isinstance(values, np.ndarray):
        return sets_from_table(pd.DataFrame(values, genes, names, copy=False))
    columns = {
        position: pd.arrays.SparseArray(values[:, [position]].toarray()[:, 0], fill_value=0)
        for position in range(len(names))
    }
    return sets_from_table(pd.DataFrame(columns, genes).set_axis(names, axis=1))


BUILDERS: dict[str, Callable[..., Any]] = {
    "anndata": experiments.build_anndata,
    "hdf5": on_disk.open_hdf5,
    "blocks": on_disk.open_blocks,
    "tensor": experiments.GenesFirstArray,
    "factorization": _fit,
    "tuning": Tuning,
    "preprocess": _preprocess,
    "gene_sets": _gene_sets,
    "membership": _membership,
}
