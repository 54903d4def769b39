"""Messages name Python's functions and options; R users need R's."""

import re

_FUNCTIONS = {
    "sparse_cp": "calculateSparseCP",
    "tune_cp": "tuneSparseCP",
    "pca": "calculatePCAFE",
    "hosvd": "calculateHOSVD",
    "cross_svd": "calculateCrossSVD",
    "multiomics": "calculateMultiomics",
    "plier": "calculatePLIER",
    "select_genes": "selectGenes",
    "associate": "associateFactors",
    "enrich": "enrichFactors",
    "project": "predict",
    "match_factors": "matchFactors",
    "embed": "embedFactors",
    "read": "readExpression",
    "read_gene_sets": "readGeneSets",
    "pseudobulk": "aggregateSamples",
    "join_orthologs": "joinOrthologs",
    "save": "saveFactorization",
    "load": "readFactorization",
    "Preprocess": "preprocessParam",
}
_OPTIONS = {"rng": "seed", "mask_var": "subset.row", "layer": "assay.type"}
_CONSTANTS = {"None": "NULL", "True": "TRUE", "False": "FALSE"}
_NAMES = _FUNCTIONS | _OPTIONS | _CONSTANTS

# Only where the word is plainly code, so that a gene or a column of that name is left alone.
_CODE = re.compile(
    rf"(?<=`)(?:factorome\.|fo\.)?({'|'.join(_NAMES)})(?=[`=(])"
    rf"|(?<![\w.])(?:factorome\.|fo\.)?({'|'.join(_FUNCTIONS)})(?=\()"
    rf"|\b({'|'.join(_OPTIONS)})(?==)"
    rf"|(?<==)({'|'.join(_CONSTANTS)})\b"
)
_NUMBER_DICT = re.compile(r"(?<==)\{('[^']+': [-+.\de]+(?:, )?)+\}")
_PHRASES = {
    "None or a Preprocess": "NULL or a preprocessParam()",
    "an AnnData or a samples-by-genes DataFrame, not GenesFirstArray": "a table, not an array",
}


def in_r_terms(message: str) -> str:
    """Reword the code in a message, so that ``rng=None`` reads ``seed=NULL``."""
    for python, r in _PHRASES.items():
        message = message.replace(python, r)
    message = _NUMBER_DICT.sub(lambda match: f"c({match[0][1:-1].replace(':', ' =')})", message)
    return _CODE.sub(lambda match: _NAMES[match[match.lastindex or 0]], message)
