"""The public names: where each is defined, and what R and the shell call it."""

from typing import NamedTuple


class PublicName(NamedTuple):
    """``r`` and ``shell`` are empty where that front end has nothing of the kind."""

    module: str
    r: str = ""
    shell: str = ""


# In the shell, these are the values of `factorome run --method`.
METHODS = {
    "programmes": PublicName("methods.programmes.fit", "calculateProgrammes", "programmes"),
    "sparse_cp": PublicName("methods.cp.fit", "calculateSparseCP", "sparse-cp"),
    "pca": PublicName("methods.svd.pca", "calculatePCAFE", "pca"),
    "hosvd": PublicName("methods.svd.hosvd", "calculateHOSVD", "hosvd"),
    "cross_svd": PublicName("methods.svd.cross_svd", "calculateCrossSVD", "cross-svd"),
    "multiomics": PublicName("methods.svd.multiomics", "calculateMultiomics", "multiomics"),
    "plier": PublicName("methods.plier.fit", "calculatePLIER", "plier"),
}
PUBLIC_NAMES = METHODS | {
    "Factorization": PublicName("model.factorization", "Factorization"),
    "FactoromeWarning": PublicName("model.errors"),
    "InputError": PublicName("model.errors"),
    "Preprocess": PublicName("preprocess.prepare", "preprocessParam"),
    "Tuning": PublicName("model.tuning"),
    "annotate": PublicName("analysis.annotation", "addFactors", "annotate"),
    "associate": PublicName("analysis.association.associate", "associateFactors", "associate"),
    "contrasts": PublicName("analysis.association.contrasts", "contrastFactors", "contrasts"),
    "embed": PublicName("analysis.embedding", "embedFactors", "embed"),
    "enrich": PublicName("analysis.enrichment.enrich", "enrichFactors", "enrich"),
    "export": PublicName("analysis.export", "exportFactors", "export"),
    "from_r": PublicName("bridge.from_r"),
    "join_orthologs": PublicName("assemble.orthologs", "joinOrthologs", "join-orthologs"),
    "load": PublicName("io.fit.file", "readFactorization", "show"),
    "match_factors": PublicName("analysis.matching", "matchFactors", "match"),
    "preservation": PublicName("analysis.preservation", "testPreservation", "preservation"),
    "project": PublicName("analysis.projection", "predict", "project"),
    "pseudobulk": PublicName("assemble.pseudobulk", "aggregateSamples", "pseudobulk"),
    "read": PublicName("io.read", "readExpression", "convert"),
    "read_gene_sets": PublicName("io.formats.gene_set_files", "readGeneSets", "gene-sets"),
    "report": PublicName("reporting.page", "writeReport", "report"),
    "residuals": PublicName("analysis.residuals", "residuals", "residuals"),
    "save": PublicName("io.fit.file", "saveFactorization", "run"),
    "select_genes": PublicName("analysis.selection.select", "selectGenes", "select"),
    "show_progress": PublicName("numerics.parallel.progress"),
    "transfer": PublicName("analysis.transfer", "transferFactors", "transfer"),
    "translate_genes": PublicName("genes.translation", "translateGenes", "translate"),
    "tune_cp": PublicName("methods.cp.tune", "tuneSparseCP", "tune"),
}
