"""Find gene programmes in expression data without labels.

Each public name is imported on first use, so ``import factorome`` loads no heavy dependency.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from factorome.public import PUBLIC_NAMES

__version__ = "0.99.1"

if TYPE_CHECKING:
    from factorome import datasets as datasets
    from factorome import pl as pl
    from factorome.analysis.annotation import annotate as annotate
    from factorome.analysis.association.associate import associate as associate
    from factorome.analysis.association.contrasts import contrasts as contrasts
    from factorome.analysis.embedding import embed as embed
    from factorome.analysis.enrichment.enrich import enrich as enrich
    from factorome.analysis.export import export as export
    from factorome.analysis.matching import match_factors as match_factors
    from factorome.analysis.preservation import preservation as preservation
    from factorome.analysis.projection import project as project
    from factorome.analysis.residuals import residuals as residuals
    from factorome.analysis.selection.select import select_genes as select_genes
    from factorome.analysis.transfer import transfer as transfer
    from factorome.assemble.orthologs import join_orthologs as join_orthologs
    from factorome.assemble.pseudobulk import pseudobulk as pseudobulk
    from factorome.bridge.from_r import from_r as from_r
    from factorome.genes.translation import translate_genes as translate_genes
    from factorome.io.fit.file import load as load
    from factorome.io.fit.file import save as save
    from factorome.io.formats.gene_set_files import read_gene_sets as read_gene_sets
    from factorome.io.read import read as read
    from factorome.methods.cp.fit import sparse_cp as sparse_cp
    from factorome.methods.cp.tune import tune_cp as tune_cp
    from factorome.methods.plier.fit import plier as plier
    from factorome.methods.programmes.fit import programmes as programmes
    from factorome.methods.svd.cross_svd import cross_svd as cross_svd
    from factorome.methods.svd.hosvd import hosvd as hosvd
    from factorome.methods.svd.multiomics import multiomics as multiomics
    from factorome.methods.svd.pca import pca as pca
    from factorome.model.errors import FactoromeWarning as FactoromeWarning
    from factorome.model.errors import InputError as InputError
    from factorome.model.factorization import Factorization as Factorization
    from factorome.model.tuning import Tuning as Tuning
    from factorome.numerics.parallel.progress import show_progress as show_progress
    from factorome.preprocess.prepare import Preprocess as Preprocess
    from factorome.reporting.page import report as report

_SUBPACKAGES = ("datasets", "pl")
__all__ = [*PUBLIC_NAMES, *_SUBPACKAGES]


def __getattr__(name: str) -> Any:
    if name in _SUBPACKAGES:
        return import_module(f"{__name__}.{name}")
    if name in PUBLIC_NAMES:
        return getattr(import_module(f"{__name__}.{PUBLIC_NAMES[name].module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(__all__)
