"""The result that every method returns."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from factorome import __version__
from factorome.model.contract import (
    ByLocalFdr,
    Prior,
    Projection,
    Record,
    Selection,
    Transfer,
    Views,
    read_selection,
)
from factorome.model.design import Design, warn_of_near_duplicates
from factorome.model.errors import InputError, name_some
from factorome.model.limits import require_memory
from factorome.model.mentions import Function
from factorome.model.printout import describe_fit

if TYPE_CHECKING:
    from factorome.preprocess.prepare import Prepared

TABLES = ("tuning", "pathways", "core", "dropped", "shares", "profiles", "design_shares")
ONLY_VIEW = ""
MODEL_SCORES = "model_scores"
_SINGLE_SAMPLE_SHARE = 0.5


def factor_names(count: int) -> pd.Index:
    """``F1``, ``F2``, ..."""
    return pd.Index([f"F{i + 1}" for i in range(count)], dtype=str)


@dataclass(frozen=True, eq=False, repr=False)
class Factorization:
    """Gene loadings and sample scores, with their annotations and how they were made.

    Attributes
    ----------
    loadings
        Genes x factors.
    scores
        Samples x factors: each sample's own, so that replicates differ and can be tested.
    modes
        For a fit with modes, each one's name and its levels x factors table, in order.
    genes, samples
        Annotations, aligned to ``loadings`` and ``scores``. With several inputs they have a
        ``view`` column, and genes are indexed as ``view:gene``.
    factors
        A row for each factor: ``variance`` (a fraction), ``stability``, ``label`` and flags.
    tables
        Those of ``tuning``, ``pathways``, ``core``, ``dropped``, ``shares``, ``profiles`` and
        ``design_shares`` that apply.
    info
        The method, parameters, seed, versions, ``loss``, ``converged`` and ``stop_reason``.
    support
        Tables that later steps need, such as the state of the preprocessing.
    design
        The role of each column of the sample table, such as subject or time.
    views, selection, projection, prior, transfer
        What the verbs need to know of the method. They are read from the fields above, and checked.
    """

    loadings: pd.DataFrame
    scores: pd.DataFrame
    modes: Mapping[str, pd.DataFrame]
    genes: pd.DataFrame
    samples: pd.DataFrame
    factors: pd.DataFrame
    tables: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    info: Mapping[str, Any] = field(default_factory=dict)
    support: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    design: Design = field(init=False)
    views: Views = field(init=False)
    selection: Selection = field(init=False)
    projection: Projection = field(init=False)
    prior: Prior | None = field(init=False)
    transfer: Transfer = field(init=False)

    def __post_init__(self) -> None:
        self._check_alignment()
        absent = [name for name in ("variance", "stability", "label") if name not in self.factors]
        if absent:
            raise InputError(f"`factors` lacks the columns {name_some(absent)}.")
        unknown = [name for name in self.tables if name not in TABLES]
        if unknown:
            raise InputError(f"Unknown tables {name_some(unknown)}; expected {name_some(TABLES)}.")
        for name in ("modes", "tables", "support"):
            object.__setattr__(self, name, dict(getattr(self, name)))
        # Through JSON, so that a fit holds the same plain values before and after it is saved.
        object.__setattr__(self, "info", json.loads(json.dumps(dict(self.info), default=_plain)))
        for name, read in (
            ("design", _read_design),
            ("views", Views.read),
            ("selection", read_selection),
            ("projection", Projection.read),
            ("prior", Prior.read),
            ("transfer", Transfer.read),
        ):
            object.__setattr__(self, name, read(self))

    def _check_alignment(self) -> None:
        names = list(factor_names(len(self.factors)))
        if list(self.factors.index) != names:
            raise InputError(f"Factors must be named F1, F2, ...: {name_some(self.factors.index)}.")
        matrices = [("loadings", self.loadings), ("scores", self.scores), *self.modes.items()]
        for name, matrix in matrices:
            if list(matrix.columns) != names:
                raise InputError(
                    f"`{name}` has the factors {name_some(matrix.columns)}; "
                    f"expected {name_some(names)}."
                )
            if not matrix.index.is_unique:
                raise InputError(f"`{name}` has duplicate row names.")
            values = matrix.to_numpy()
            if values.size and not np.isfinite([values.min(), values.max()]).all():
                raise InputError(f"`{name}` holds missing or infinite values.")
        for name, table, matrix in (
            ("genes", self.genes, self.loadings),
            ("samples", self.samples, self.scores),
        ):
            if not table.index.equals(matrix.index):
                raise InputError(f"`{name}` does not list the same {name} as the fit, in order.")

    @property
    def rank(self) -> int:
        """The number of factors."""
        return len(self.factors)

    @property
    def gene_names(self) -> pd.Index:
        """The user's own name of each row of ``loadings``, without a view's prefix."""
        if self.views:
            return pd.Index(self.genes["gene"].astype(str)).rename(None)
        return self.genes.index

    @property
    def is_tensor(self) -> bool:
        """Whether the model multiplies the modes. Otherwise they only describe the scores."""
        return bool(self.modes) and "profiles" not in self.tables

    @property
    def model_scores(self) -> pd.DataFrame:
        """The scores that the model gives: for sparse CP the products of the modes' values.

        They are equal across replicates, so test ``scores`` instead.
        """
        return self.support.get(MODEL_SCORES, self.scores)

    @property
    def fitted_scores(self) -> pd.DataFrame:
        """The scores of the samples in which the factors were found: after a transfer, others."""
        scores = self.transfer.fitted_scores
        return self.scores if scores is None else scores

    def fitted(self) -> pd.DataFrame:
        """The model of the preprocessed data, samples x genes: ``model_scores @ loadings.T``."""
        if self.views:
            raise InputError(
                "A fit of several inputs has no single model of their values. Fit one of them "
                f"with {Function('pca')}."
            )
        require_memory(
            8 * len(self.samples) * len(self.genes),
            "The model of every value",
            "Multiply the scores by the loadings of the genes that you need.",
        )
        values = self.model_scores.to_numpy(float) @ self.loadings.to_numpy(float).T
        return pd.DataFrame(values, self.samples.index, self.genes.index, copy=False)

    @property
    def gene_symbols(self) -> str | None:
        """The column of ``genes`` that the method was told holds the symbols."""
        return self.info.get("parameters", {}).get("gene_symbols")

    def prominence(self, factor: str) -> np.ndarray:
        """How far each gene deserves to be shown for a factor: the size of its loading.

        Where the method tells which genes are specific to the factor, the others count as 0.
        """
        sizes = np.abs(self.loadings[factor].to_numpy())
        if isinstance(self.selection, ByLocalFdr) and self.selection.specific[factor].any():
            return sizes * self.selection.specific[factor].to_numpy()
        return sizes

    def view_rows(self) -> dict[str, np.ndarray]:
        """The rows of ``loadings`` of each view. A fit of one input has one view, named ``""``."""
        if not self.views:
            return {ONLY_VIEW: np.arange(len(self.genes))}
        return {view: np.flatnonzero(self.genes["view"] == view) for view in self.views.names}

    def resolve_factors(self, factors: str | Iterable[str] | None) -> list[str]:
        """Check a choice of factors. ``None`` means all of them."""
        if factors is None:
            return list(self.factors.index)
        single = isinstance(factors, str) or not isinstance(factors, Iterable)
        names: list[Any] = [factors] if single else list(dict.fromkeys(factors))
        unknown = [name for name in names if name not in self.factors.index]
        if unknown:
            known = f"F1 to F{self.rank}" if self.rank else "none"
            raise InputError(f"The fit has no factor {name_some(unknown)}. Its factors: {known}.")
        return names

    def to_tensorly(self) -> Any:
        """The model as a tensorly ``CPTensor``: genes first, then the modes, or the samples.

        Only sparse CP's modes multiply to its model. Raises ``InputError`` for a fit with a core.
        """
        from tensorly.cp_tensor import CPTensor

        if not self.rank or "core" in self.tables:
            raise InputError(
                "This fit is no CP model: it has "
                + ("a core, in `tables['core']`." if self.rank else "no factors.")
            )
        sides = self.modes.values() if self.is_tensor else [self.scores]
        matrices = [self.loadings, *sides]
        return CPTensor((np.ones(self.rank), [m.to_numpy(float, copy=True) for m in matrices]))

    def __repr__(self) -> str:
        return describe_fit(self)


def _read_design(fit: Factorization) -> Design:
    if "design" in fit.info:
        return Design.read(fit.info["design"])
    return Design.resolve(fit.samples, list(fit.modes))


def rests_on_one_sample(scores: np.ndarray) -> np.ndarray:
    """Which columns of samples x factors owe most of their sum of squares to one sample."""
    largest = np.maximum(scores.max(axis=0), -scores.min(axis=0))
    return np.asarray(largest**2 > _SINGLE_SAMPLE_SHARE * np.einsum("sf,sf->f", scores, scores))


def _plain(value: object) -> object:
    if isinstance(value, np.generic | np.ndarray | pd.Index):
        return value.tolist()
    raise InputError(f"`info` holds only plain values, not {type(value).__name__}.")


@cache
def _versions() -> dict[str, str]:
    libraries = {name: version(name) for name in ("numpy", "scipy", "numba", "pandas")}
    return {"factorome": __version__, **libraries}


def build_fit(
    prepared: "Prepared | None",
    loadings: np.ndarray,
    scores: np.ndarray,
    *,
    factors: Mapping[str, Any],
    info: Mapping[str, Any],
    records: Iterable[Record] = (),
    design: Design | None = None,
    modes: Mapping[str, tuple[pd.Index, np.ndarray]] | None = None,
    tables: Mapping[str, pd.DataFrame] | None = None,
    support: Mapping[str, pd.DataFrame] | None = None,
    axes: tuple[pd.DataFrame, pd.DataFrame] | None = None,
) -> Factorization:
    """Label a method's arrays, and attach the preprocessing and the versions.

    ``factors`` holds columns of the factor table; ``stability`` and ``label`` may be left out.
    ``records`` say how the verbs are to treat the fit: see :mod:`factorome.model.contract`.
    A method with several inputs passes no ``prepared``, and its ``axes``: genes and samples.
    """
    tables, support, info = dict(tables or {}), dict(support or {}), dict(info)
    if prepared is not None:
        axes = axes or (prepared.genes, prepared.samples)
        tables.setdefault("dropped", prepared.dropped)
        support["preprocess"] = prepared.state
        info["preprocess"] = prepared.record
    if axes is None:
        raise TypeError("build_fit needs `prepared` or `axes`.")
    genes, samples = axes
    design = design.on(samples) if design else Design.resolve(samples, list(modes or ()))
    warn_of_near_duplicates(samples, design)
    for record in (design, *records):
        record.store(info, support)
    names = factor_names(loadings.shape[1])
    columns = {"variance": np.nan, "stability": np.nan, "label": "", **factors}
    columns["single_sample"] = rests_on_one_sample(scores) | factors.get("single_sample", False)
    columns["label"] = pd.Series(columns["label"], names, dtype=str)
    return Factorization(
        pd.DataFrame(loadings, genes.index, names, copy=False),
        pd.DataFrame(scores, samples.index, names, copy=False),
        {name: pd.DataFrame(m, levels, names) for name, (levels, m) in (modes or {}).items()},
        genes.copy(),
        samples.copy(),
        pd.DataFrame(columns, index=names),
        tables,
        {**info, "versions": _versions()},
        support,
    )
