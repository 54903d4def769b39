"""Several data sets in one fit: reading them, taking some of their samples, and stacking labels."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from factorome.model.errors import InputError, name_some
from factorome.model.expression import Expression, as_expression, join_dropped
from factorome.model.factorization import factor_names
from factorome.model.mentions import Option
from factorome.numerics.matrix.blocks import Matrix, RowSource
from factorome.preprocess.amounts import with_gene_factors


@contextmanager
def naming(view: str) -> Iterator[None]:
    """Say which data set a refusal is about."""
    try:
        yield
    except InputError as error:
        raise InputError(f"In {view!r}: {error.text}") from None


def per_view(option: Any, views: Iterable[str], name: str, default: Any = None) -> dict[str, Any]:
    """An option's value for each view: one for all, or a mapping that may leave some out."""
    views = list(views)
    if not isinstance(option, Mapping):
        return dict.fromkeys(views, option)
    if unknown := [key for key in option if key not in views]:
        raise InputError(
            f"{Option(name)} names {name_some(unknown)}; the data are {name_some(views)}."
        )
    return {view: option.get(view, default) for view in views}


def read_views(data: Mapping[Any, Any], layer: Any, mask_var: Any) -> dict[str, Expression]:
    """Check each data set of a mapping."""
    named = {str(name): view for name, view in data.items()}
    if len(named) < len(data) or any(not name or ":" in name for name in named):
        raise InputError(f"Each data set needs its own name, without a colon: {list(data)}.")
    layers, masks = per_view(layer, named, "layer"), per_view(mask_var, named, "mask_var")
    views = {}
    for name, view in named.items():
        with naming(name):
            views[name] = as_expression(view, layer=layers[name], mask_var=masks[name])
    return views


class _SomeRows(RowSource):
    """Some rows of another source, in its order, without a copy of the whole."""

    def __init__(self, source: RowSource, kept: np.ndarray) -> None:
        self.source, self.kept, self.positions = source, kept, np.flatnonzero(kept)
        self.shape = (len(self.positions), source.shape[1])
        self.in_memory, self.sparse = source.in_memory, source.sparse

    def slices(self, *, as_dense: bool = False) -> list[slice]:
        stops = [rows.stop for rows in self.source.slices(as_dense=as_dense)]
        cuts = np.unique(np.searchsorted(self.positions, [0, *stops])).tolist()
        return [slice(start, stop) for start, stop in pairwise(cuts)]

    def read(self, rows: slice) -> Matrix:
        wanted = self.positions[rows]
        span = slice(int(wanted[0]), int(wanted[-1]) + 1)
        block = self.source.read(span)
        return block if len(wanted) == block.shape[0] else block[self.kept[span]]

    def take(self, rows: np.ndarray) -> Matrix:
        return self.source.take(self.positions[rows])


def some_samples(expression: Expression, kept: np.ndarray) -> Expression:
    """The samples that the mask marks."""
    if kept.all():
        return expression
    expression = with_gene_factors(expression)  # while they still match the rows
    values = _SomeRows(expression.values, kept)
    return replace(expression, values=values, samples=expression.samples[kept])


def stack_genes(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """One gene table, indexed ``view:gene``, with the columns ``view`` and ``gene`` first."""
    own = [_without(table, ("view", "gene")) for table in tables.values()]
    stacked = pd.concat(own, ignore_index=True)
    stacked.insert(0, "view", view_column(tables))
    stacked.insert(1, "gene", own[0].index.append([table.index for table in own[1:]]))
    names = [view + ":" + table.index for view, table in tables.items()]
    stacked.index = names[0].append(names[1:])
    return stacked


def stack_samples(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """One sample table with a ``view`` column. If names clash, the index is ``view:sample``."""
    stacked = pd.concat([_without(table, ("view",)) for table in tables.values()])
    stacked.insert(0, "view", view_column(tables))
    if not stacked.index.is_unique:
        names = [f"{view}:{name}" for view, table in tables.items() for name in table.index]
        stacked = _without(stacked, ("sample",)).assign(sample=stacked.index)
        stacked.index = pd.Index(names, dtype=str)
    return stacked


def view_column(tables: Mapping[str, Any]) -> pd.Categorical:
    """Each view's name, once for each of its rows."""
    codes = np.repeat(np.arange(len(tables), dtype=np.int16), [len(t) for t in tables.values()])
    return pd.Categorical.from_codes(codes, list(tables))


def _without(table: pd.DataFrame, reserved: Iterable[str]) -> pd.DataFrame:
    """Rename the user's columns that would clash with ours."""
    return table.rename(columns={name: f"{name}_given" for name in reserved})


def stack_dropped(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """What was left out, named ``view:name``."""
    return join_dropped(
        table.assign(name=view + ":" + table["name"]) for view, table in tables.items()
    )


def join_verdicts(
    verdicts: Mapping[str, Mapping[str, np.ndarray]],
) -> tuple[dict[str, Any], pd.DataFrame | None]:
    """The factor table's columns, and each view's own noise test as views x factors.

    A factor rises above noise if it does so in any view, and is then not labelled.
    """
    labels = np.array([verdict["label"] for verdict in verdicts.values()])
    label = labels[(labels != "").argmax(axis=0), np.arange(labels.shape[1])]
    if "above_noise" not in next(iter(verdicts.values())):
        return {"label": label}, None
    above = np.array([verdict["above_noise"] for verdict in verdicts.values()])
    by_view = pd.DataFrame(above, pd.Index(list(verdicts), dtype=str), factor_names(len(label)))
    anywhere = above.any(axis=0)
    columns = {"label": np.where(anywhere, "", label), "above_noise": anywhere}
    return columns, by_view


def preprocess_record(
    steps: Mapping[str, Iterable[str]], layers: Mapping[str, str | None]
) -> dict[str, Any]:
    """What was done to each view, in words, and the layer or assay that it came from."""
    return {
        "steps": [f"{view}: {', '.join(done)}" for view, done in steps.items()],
        "layer": dict(layers),
    }
