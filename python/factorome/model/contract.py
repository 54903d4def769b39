"""What a method tells the verbs about its fit, as small typed records.

A fit stays plain data: ``store`` files a record in its ``info`` and ``support``, and ``read`` takes
it out again whenever a fit is built or loaded. No other module knows those keys.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Protocol, Self

import numpy as np
import pandas as pd

from factorome.model.errors import InputError, name_some

if TYPE_CHECKING:
    from factorome.model.factorization import Factorization

Info = dict[str, Any]
Support = dict[str, pd.DataFrame]


class Record(Protocol):
    """Anything that a method can attach to its fit."""

    def store(self, info: Info, support: Support) -> None: ...


@dataclass(frozen=True, eq=False)
class ByStability:
    """Genes are selected by how often they recur in refits. Both tables are genes x factors."""

    name: ClassVar[str] = "stability"
    frequency: pd.DataFrame | None
    slopes: pd.DataFrame | None = None  # on the scores, with no penalty to shrink them

    def store(self, info: Info, support: Support) -> None:
        info["selection"] = self.name
        support |= _present(selection_frequency=self.frequency, slopes=self.slopes)

    @classmethod
    def read(cls, fit: "Factorization") -> Self:
        return cls(
            _by_factor(fit, "selection_frequency", len(fit.genes), optional=True),
            _by_factor(fit, "slopes", len(fit.genes), optional=True),
        )


@dataclass(frozen=True, eq=False)
class ByChiSquared:
    """Genes are selected where they lie far out on a factor."""

    name: ClassVar[str] = "chi_squared"
    above_noise: pd.DataFrame | None = None  # views x factors
    view_core: pd.DataFrame | None = None  # each view's slice of the core, if they share samples
    mode_vectors: Mapping[str, pd.DataFrame] = field(default_factory=dict)  # levels x vectors
    # Genes x some factors: slopes on the centred scores of unit length. Then each gene's standard
    # ``error``, its degrees of ``freedom``, its ``mean``, the ``log2_unit`` of its values, and
    # perhaps the share of samples in which it is ``detected``.
    responses: pd.DataFrame | None = None

    def store(self, info: Info, support: Support) -> None:
        info["selection"] = self.name
        support |= _present(
            above_noise=self.above_noise, view_core=self.view_core, responses=self.responses
        )
        support |= {f"vectors_{mode}": table for mode, table in self.mode_vectors.items()}

    @classmethod
    def read(cls, fit: "Factorization") -> Self:
        tested_by_view = bool(fit.views) and "above_noise" in fit.factors
        return cls(
            _by_factor(fit, "above_noise", len(fit.views.names)) if tested_by_view else None,
            _table(fit.support, "view_core") if fit.views.share == "samples" else None,
            {mode: _table(fit.support, f"vectors_{mode}") for mode in fit.modes if fit.is_tensor},
            _by_gene(fit, "responses", ("error", "freedom", "mean", "log2_unit")),
        )


@dataclass(frozen=True, eq=False)
class ByMarkers:
    """Genes are selected by their ``correlations`` with the scores, genes x factors."""

    name: ClassVar[str] = "markers"
    correlations: pd.DataFrame

    def store(self, info: Info, support: Support) -> None:
        info["selection"] = self.name
        support["correlations"] = self.correlations

    @classmethod
    def read(cls, fit: "Factorization") -> Self:
        return cls(_by_factor(fit, "correlations", len(fit.genes)))


@dataclass(frozen=True, eq=False)
class ByLocalFdr:
    """The genes ``specific`` to a factor are selected by ``local_fdr``; both genes x factors."""

    name: ClassVar[str] = "local_fdr"
    local_fdr: pd.DataFrame
    specific: pd.DataFrame

    def store(self, info: Info, support: Support) -> None:
        info["selection"] = self.name
        support |= {"local_fdr": self.local_fdr, "specific": self.specific}

    @classmethod
    def read(cls, fit: "Factorization") -> Self:
        return cls(*(_by_factor(fit, name, len(fit.genes)) for name in ("local_fdr", "specific")))


Selection = ByStability | ByChiSquared | ByMarkers | ByLocalFdr


def read_selection(fit: "Factorization") -> Selection:
    """The fit's rule for genes. A fit that names none has had no refits, and selects none."""
    rules = {rule.name: rule for rule in Selection.__args__}
    name = fit.info.get("selection", ByStability.name)
    if name not in rules:
        raise InputError(f"Unknown rule for genes {name!r}; expected {name_some(rules)}.")
    return rules[name].read(fit)


@dataclass(frozen=True)
class Projection:
    """New samples are scored by least squares with this ``ridge``, or refused in these words.

    ``weights`` multiply each gene's values and loadings first.
    """

    ridge: float = 0.0
    allows_missing: bool = False
    refusal: str = ""
    weights: pd.Series | None = field(default=None, compare=False)

    def store(self, info: Info, support: Support) -> None:
        info["projection"] = {key: value for key, value in vars(self).items() if key != "weights"}
        if self.weights is not None:
            support["gene_weights"] = self.weights.to_frame("weight")

    @classmethod
    def read(cls, fit: "Factorization") -> Self:
        record = cls(
            **fit.info.get("projection", {"refusal": "This fit cannot score new samples."}),
            weights=fit.support.get("gene_weights", {}).get("weight"),
        )
        if not record.refusal:
            _table(fit.support, "preprocess")
        return record


@dataclass(frozen=True, eq=False)
class Prior:
    """The gene sets that guided a fit, which must not be tested on it again."""

    sets: pd.DataFrame  # the ``size`` and ``fingerprint`` of each
    links: pd.DataFrame  # held-out tests of factors against sets
    in_model: np.ndarray  # the genes that the sets cover; only they make the scores

    def store(self, info: Info, support: Support) -> None:
        """The links and the covered genes are public, in ``tables`` and ``genes``."""
        support["prior"] = self.sets

    @classmethod
    def read(cls, fit: "Factorization") -> Self | None:
        if "prior" not in fit.support:
            return None
        in_model = _table(fit.genes, "in_model").to_numpy(bool)
        return cls(fit.support["prior"], _table(fit.tables, "pathways"), in_model)


@dataclass(frozen=True)
class Views:
    """The inputs of a fit that has several, and what they have in common. Otherwise false."""

    names: tuple[str, ...] = ()
    share: Literal["genes", "samples", ""] = ""

    def __bool__(self) -> bool:
        return bool(self.names)

    def store(self, info: Info, support: Support) -> None:
        info |= {"views": self.names, "paired_genes": self.share == "genes"}

    @classmethod
    def read(cls, fit: "Factorization") -> Self:
        if "views" not in fit.info:
            return cls()
        _table(fit.genes, "gene")
        if not _table(fit.genes, "view").isin(fit.info["views"]).all():
            raise InputError(f"Each gene's view must be one of {name_some(fit.info['views'])}.")
        return cls(tuple(fit.info["views"]), "genes" if fit.info.get("paired_genes") else "samples")


@dataclass(frozen=True, eq=False)
class Transfer:
    """How a fit's samples were scored, if its factors were found in others. Otherwise false."""

    fitted_scores: pd.DataFrame | None = None  # of those others, on which the gene lists rest
    rescale: bool = False
    gene_symbols: str | None = None
    layer: str | None = None

    def __bool__(self) -> bool:
        return self.fitted_scores is not None

    def options(self, layer: str | None) -> dict[str, Any]:
        """What it takes to preprocess the samples' data in the same way again."""
        return {
            "rescale": self.rescale,
            "gene_symbols": self.gene_symbols,
            "layer": layer or self.layer,
        }

    def store(self, info: Info, support: Support) -> None:
        info["transfer"] = self.options(None)
        support |= _present(fitted_scores=self.fitted_scores)

    @classmethod
    def read(cls, fit: "Factorization") -> Self:
        if "transfer" not in fit.info:
            return cls()
        return cls(_table(fit.support, "fitted_scores"), **fit.info["transfer"])


def _present(**tables: pd.DataFrame | None) -> Support:
    return {name: table for name, table in tables.items() if table is not None}


def _table(holder: Any, name: str) -> Any:
    if name not in holder:
        raise InputError(f"The fit lacks {name!r}, which its method needs.")
    return holder[name]


def _by_gene(fit: "Factorization", name: str, columns: tuple[str, ...]) -> pd.DataFrame | None:
    table = fit.support.get(name)
    if table is not None and (len(table) != len(fit.genes) or not set(columns) <= set(table)):
        raise InputError(f"{name!r} needs a row for each gene, and {name_some(columns)}.")
    return table


def _by_factor(fit: "Factorization", name: str, rows: int, *, optional: bool = False) -> Any:
    if optional and name not in fit.support:
        return None
    table = _table(fit.support, name)
    if table.shape != (rows, fit.rank):
        raise InputError(f"{name!r} has the shape {table.shape}; expected {(rows, fit.rank)}.")
    return table
