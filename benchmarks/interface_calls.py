"""Each public function as a user of Python, R and the shell would call it, and its inputs.

All three run in the folder that ``write_inputs`` fills. Calls come in an order in which later ones
can use what earlier ones made.
"""

from pathlib import Path
from typing import NamedTuple


class Size(NamedTuple):
    genes: int
    colonies: int  # in each of the species
    times: int
    cells: int
    features: int  # of the cells


SPECIES = 3
# A usual study is some 12,000 genes x 100 samples, or 10,000 cells.
SIZES = {"small": Size(2_700, 4, 5, 1_700, 900), "large": Size(19_000, 37, 6, 130_000, 2_600)}


class Call(NamedTuple):
    name: str
    python: str
    r: str | None
    shell: str | None


PYTHON_INPUTS = """
data, cells = fo.read("counts.h5ad"), fo.read("cells.h5ad")
species = {name: fo.read(f"{name}.h5ad") for name in ("sp1", "sp2", "sp3")}
views = {name: fo.read(f"{name}.h5ad") for name in ("rna", "atac")}
sets, modes = fo.read_gene_sets("sets.gmt"), ["colony", "time"]
symbols = open("symbols.txt").read().split()
"""
R_INPUTS = """
data <- readExpression("counts.h5ad"); cells <- readExpression("cells.h5ad")
opened <- function(names) sapply(names, function(name) readExpression(paste0(name, ".h5ad")))
species <- opened(c("sp1", "sp2", "sp3")); views <- opened(c("rna", "atac"))
sets <- readGeneSets("sets.gmt"); modes <- c("colony", "time")
symbols <- readLines("symbols.txt")
saveRDS(data, "counts.rds", compress = FALSE)
"""
_TENSOR = "counts.h5ad --modes colony,time"

CALLS = [
    Call(
        "read (CSV)",
        'fo.read("counts.csv", samples="counts.samples.csv")',
        'readExpression("counts.csv", samples = "counts.samples.csv")',
        "convert counts.csv --samples counts.samples.csv --out out.h5ad",
    ),
    Call(
        "read (CSV of logs, with NA)",
        'fo.read("logs.csv")',
        'readExpression("logs.csv")',
        "convert logs.csv --out out.h5ad",
    ),
    Call("from_r (.rds)", 'fo.read("counts.rds")', None, "convert counts.rds --out out.h5ad"),
    Call(
        "read_gene_sets",
        'fo.read_gene_sets("sets.gmt")',
        'readGeneSets("sets.gmt")',
        "gene-sets sets.gmt --out out.gmt",
    ),
    Call(
        "translate_genes",
        'fo.translate_genes(symbols, to="ensembl", organism="mouse")',
        'translateGenes(symbols, to = "ensembl", organism = "mouse")',
        "translate symbols.txt --to ensembl --organism mouse",
    ),
    Call(
        "datasets.influenza",
        "fo.datasets.influenza()",
        "influenzaData()",
        "influenza --out out.h5ad",
    ),
    Call(
        "datasets.gene_sets",
        'fo.datasets.gene_sets("go_bp")',
        'exampleGeneSets("go_bp")',
        "gene-sets go_bp --out out.gmt",
    ),
    Call(
        "datasets.simulate",
        "fo.datasets.simulate(n_genes={genes}, n_colonies={colonies}, n_times={times})",
        "simulateData(n.genes = {genes}, n.colonies = {colonies}, n.times = {times})",
        "simulate --n-genes {genes} --n-colonies {colonies} --n-times {times} --out out.h5ad",
    ),
    Call(
        "pseudobulk",
        'fo.pseudobulk(cells, ["donor", "type"])',
        'aggregateSamples(cells, c("donor", "type"))',
        "pseudobulk cells.h5ad --by donor,type --out out.h5ad",
    ),
    Call(
        "join_orthologs",
        'fo.join_orthologs(species, "orthologs.tsv")',
        'joinOrthologs(species, "orthologs.tsv")',
        "join-orthologs sp1.h5ad sp2.h5ad sp3.h5ad --orthologs orthologs.tsv --out out.h5ad",
    ),
    Call(
        "programmes",
        "found = fo.programmes(data, modes)",
        "found <- calculateProgrammes(data, modes, seed = 0)",
        f"run {_TENSOR} --method programmes --out found",
    ),
    Call(
        "programmes (cells)",
        'fo.programmes(views["rna"])',
        "calculateProgrammes(views$rna, seed = 0)",
        "run rna.h5ad --out out",
    ),
    Call(
        "tune_cp",
        "search = fo.tune_cp(data, modes, ranks=[3, 6, 9], splits=3)",
        "search <- tuneSparseCP(data, modes, ranks = c(3, 6, 9), splits = 3, seed = 0)",
        f"tune {_TENSOR} --ranks 3,6,9 --splits 3",
    ),
    Call(
        "sparse_cp",
        "fit = fo.sparse_cp(data, modes, rank=6, sparsity=2)",
        "fit <- calculateSparseCP(data, modes, rank = 6, sparsity = 2, seed = 0)",
        f"run {_TENSOR} --rank 6 --sparsity 2 --out fit",
    ),
    Call(
        "pca",
        "pcs = fo.pca(data)",
        "pcs <- calculatePCAFE(data, seed = 0)",
        "run counts.h5ad --method pca --out pcs",
    ),
    Call(
        "pca (Preprocess with remove, keep)",
        'fo.pca(data, preprocess=fo.Preprocess(remove="colony", keep="time"))',
        'calculatePCAFE(data, preprocess = preprocessParam(remove = "colony", keep = "time"))',
        "run counts.h5ad --method pca --remove colony --keep time --out out",
    ),
    Call(
        "hosvd",
        "fo.hosvd(data, modes)",
        "calculateHOSVD(data, modes, seed = 0)",
        f"run {_TENSOR} --method hosvd --out out",
    ),
    Call(
        "cross_svd",
        'fo.cross_svd(data, pair=["sp1", "sp2"])',
        'calculateCrossSVD(data, pair = c("sp1", "sp2"), seed = 0)',
        "run counts.h5ad --method cross-svd --pair sp1,sp2 --out out",
    ),
    Call(
        "multiomics",
        "fo.multiomics(views)",
        "calculateMultiomics(views, seed = 0)",
        "run rna.h5ad atac.h5ad --method multiomics --out out",
    ),
    Call(
        "plier",
        "named = fo.plier(data, sets, rank=20)",
        "named <- calculatePLIER(data, sets, rank = 20, seed = 0)",
        "run counts.h5ad --method plier --rank 20 --gene-sets sets.gmt --out named",
    ),
    Call("save", 'fo.save(fit, "saved.h5ad")', 'saveFactorization(fit, "saved.h5ad")', None),
    Call("load", 'fo.load("saved.h5ad")', 'readFactorization("saved.h5ad")', "show fit"),
    Call("select_genes", "fo.select_genes(fit)", "selectGenes(fit)", "select fit --all"),
    Call("associate", "fo.associate(fit)", "associateFactors(fit)", "associate fit"),
    Call(
        "associate (formula)",
        'fo.associate(found, "species * time")',
        "associateFactors(found, ~ species * time)",
        "associate found --formula species*time",
    ),
    Call(
        "contrasts",
        'fo.contrasts(found, "time")',
        'contrastFactors(found, "time")',
        "contrasts found --covariate time",
    ),
    Call(
        "preservation",
        "held = fo.preservation(found, data)",
        "held <- testPreservation(found, data, seed = 0)",
        "preservation found counts.h5ad",
    ),
    Call(
        "transfer",
        "fo.transfer(found, data)",
        "transferFactors(found, data)",
        "transfer found counts.h5ad --out out",
    ),
    Call(
        "enrich",
        "fo.enrich(fit, sets)",
        "enrichFactors(fit, sets)",
        "enrich fit --gene-sets sets.gmt",
    ),
    Call("project", "fo.project(fit, data)", "predict(fit, data)", "project fit counts.h5ad"),
    Call(
        "project (markers)",
        "fo.project(found, data, markers=20)",
        "predict(found, data, markers = 20)",
        "project found counts.h5ad --markers 20",
    ),
    Call("fitted", "found.fitted()", "fitted(found)", "fitted found"),
    Call(
        "residuals",
        "fo.residuals(found, data)",
        "residuals(found, data)",
        "residuals found counts.h5ad",
    ),
    Call("match_factors", "fo.match_factors(fit, pcs)", "matchFactors(fit, pcs)", "match fit pcs"),
    Call("embed", "places = fo.embed(fit)", "places <- embedFactors(fit, seed = 0)", "embed fit"),
    Call(
        "annotate",
        "fo.annotate(data, fit)",
        "addFactors(data, fit)",
        "annotate fit counts.h5ad --out out.h5ad",
    ),
    Call(
        "report",
        'fo.report(fit, "out.html", gene_sets=sets)',
        'writeReport(fit, "out.html", gene.sets = sets)',
        "report fit --gene-sets sets.gmt --out out.html",
    ),
    Call(
        "report (programmes, with data)",
        'fo.report(found, "out.html", gene_sets=sets, data=data)',
        'writeReport(found, "out.html", gene.sets = sets, data = data)',
        "report found --gene-sets sets.gmt --data counts.h5ad --out out.html",
    ),
    Call(
        "export",
        'fo.export(found, "tables", gene_sets=sets, overwrite=True)',
        'exportFactors(found, "tables", gene.sets = sets, overwrite = TRUE)',
        "export found --gene-sets sets.gmt --out out",
    ),
]

# The name in Python and R, the fit, and the further argument in each of the three.
_SETS = (", gene_sets=sets", ", sets", " --gene-sets sets.gmt")
_PLOTS = [
    ("factor", "plotFactor", "fit"),
    ("scores", "plotFactorScores", "fit"),
    ("heatmap", "plotFactorHeatmap", "fit", ", data=data", ", data", " --data counts.h5ad"),
    ("courses", "plotFactorCourses", "found"),
    ("scatter", "plotFactorScatter", "found"),
    ("top_genes", "plotTopGenes", "found"),
    ("variance", "plotVariance", "fit"),
    ("stability", "plotStability", "fit"),
    ("shares", "plotShares", "fit"),
    ("pathways", "plotPathways", "named"),
    ("pvalues", "plotPValues", "pcs"),
    ("gene_embedding", "plotGeneEmbedding", "pcs"),
    ("enrichment", "plotEnrichmentHeatmap", "fit", *_SETS),
    ("top_terms", "plotTopTerms", "fit", *_SETS),
    ("associations", "plotAssociations", "fit"),
    ("matches", "plotMatches", "fit", ", other=pcs", ", pcs", " --other pcs"),
    ("preservation", "plotPreservation", "held", "", "", None),
    ("tuning", "plotTuning", "search", "", "", None),
    ("umap", "plotFactorUMAP", "fit", ", embedding=places", ", places", None),
]


def _plot(name, r_name, fit, python="", r="", shell="") -> Call:
    return Call(
        f"pl.{name}",
        f'fo.pl.save("{name}", {fit}, "out.png"{python})',
        f'ggplot2::ggsave("out.png", {r_name}({fit}{r}), width = 8, height = 5, dpi = 150)',
        None if shell is None else f"plot {name} {fit}{shell} --out out.png",
    )


CALLS += [_plot(*plot) for plot in _PLOTS]


def write_inputs(clock, folder, size):
    """Simulated counts in each form that the calls read."""
    import numpy as np
    import pandas as pd

    import factorome as fo
    from factorome.io.export import labelled, values_table, write_gene_sets, write_table

    folder, size = Path(folder), SIZES[size]
    with clock:
        data = fo.datasets.simulate(
            n_genes=size.genes, n_species=SPECIES, n_colonies=size.colonies, n_times=size.times
        )
        write_gene_sets(_gene_sets(data.varm["true_loadings"]), folder / "sets.gmt")
        data = type(data)(data.X, data.obs, data.var)
        data.write_h5ad(folder / "counts.h5ad")
        write_table(values_table(data), folder / "counts.csv")
        write_table(labelled(data.obs, "sample"), folder / "counts.samples.csv")
        logs = np.log2(data.to_df().T + 0.5).round(5)
        gaps = np.random.default_rng(0).random(logs.shape) < 0.02
        logs.mask(gaps).to_csv(folder / "logs.csv", na_rep="NA")
        symbols = sorted(set().union(*fo.datasets.gene_sets("go_bp").values()))
        (folder / "symbols.txt").write_text("\n".join([*symbols[: size.genes], ""]))
        names = list(data.obs["species"].unique())
        for name in names:
            data[data.obs["species"] == name].copy().write_h5ad(folder / f"{name}.h5ad")
        groups = pd.DataFrame(dict.fromkeys(names, data.var_names))
        write_table(groups, folder / "orthologs.tsv")
        cells = _cells(size)
        cells.write_h5ad(folder / "cells.h5ad")
        for name, genes in (("rna", slice(0, None, 2)), ("atac", slice(1, None, 2))):
            cells[: size.cells // 10, genes].copy().write_h5ad(folder / f"{name}.h5ad")
    return {"samples": data.n_obs, "stored": cells.X.nnz}


def _gene_sets(truth):
    """The planted programmes, and a random set for every tenth gene."""
    import numpy as np

    rng, genes = np.random.default_rng(0), truth.index
    sets = {name: genes[truth[name] > 0] for name in truth}
    sizes = rng.integers(10, 150, len(genes) // 10)
    return sets | {f"set{i}": genes[rng.choice(len(genes), n, False)] for i, n in enumerate(sizes)}


def _cells(size):
    """Sparse counts of 9 donors and 5 types."""
    import numpy as np
    import pandas as pd
    from anndata import AnnData
    from scipy import sparse

    rng = np.random.default_rng(0)
    labels = pd.DataFrame({"donor": rng.integers(9, size=size.cells), "type": 0})
    labels["type"] = rng.integers(5, size=size.cells)
    rates = rng.lognormal(-3.5, 1.3, size.features) * rng.lognormal(0, 0.7, (5, size.features))
    kinds = np.array_split(labels["type"].to_numpy(), 20)
    counts = sparse.vstack([sparse.csr_matrix(rng.poisson(rates[k]), dtype="f4") for k in kinds])
    genes = pd.DataFrame(index=[f"feature{i}" for i in range(size.features)])
    return AnnData(counts, labels.astype(str).astype("category").rename(index=str), genes)
