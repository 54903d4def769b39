"""What the report's terms mean. The page and its methods share these words."""

from factorome.analysis.selection.markers import LEAST_SPECIFICITY
from factorome.numerics.validation.stability import LEAST_FREQUENCY
from factorome.plotting.panels.panel import SIGNIFICANT
from factorome.reporting.findings import GENE_FDR, Findings

# Each completes "a gene is selected if it ...".
SELECTION_RULES = {
    "stability": "has a loading of the same sign in at least "
    f"{LEAST_FREQUENCY:.0%} of the refits on half of the samples",
    "chi_squared": "stands out from the unchanged genes by a chi-squared test, at a "
    f"Benjamini-Hochberg FDR of {GENE_FDR}",
    "markers": f"correlates with the factor's scores at a Benjamini-Hochberg FDR of {GENE_FDR}, "
    f"and the factor's part in it is at least {LEAST_SPECIFICITY:.0%} of the largest factor's",
    "local_fdr": "is specific to the factor, and its loading is not noise at an empirical Bayes "
    f"FDR of {GENE_FDR}",
}
PATTERN_RULE = (
    "A factor is present in a group, such as a species, if its mean square there is at least a "
    "quarter of an even share. It is conserved if present in every group, specific if in one, and "
    "otherwise shared."
)
EFFECT = "the log2 fold change between the factor's high and low samples"
VARIANCE = "share of the variation about the genes' means, after preprocessing"


def explanations(found: Findings) -> dict[str, str]:
    """By term."""
    return {
        "Factor": "A group of genes that rise and fall together. A gene's loading says how "
        "strongly it takes part, and a sample's score how active the factor is in it. Genes "
        "marked ↓ fall where the score is high.",
        "Label": _label(found),
        "Variance": f"The factor's {VARIANCE}.",
        "Stability": "How closely refits on half of the samples find the same factor, from 0 to 1.",
        "Selected genes": "The factor's members. A gene is selected if it "
        f"{SELECTION_RULES[found.fit.selection.name]}.",
        "Effect": f"A gene's effect is {EFFECT}: 1 is twofold.",
        "Pattern": PATTERN_RULE,
        "Follows": f"Sample annotations associated at FDR < {SIGNIFICANT}, with the share of the "
        "factor that each explains (R²). An association does not show a cause.",
        "Design": "The grey chips are the same tests of subject and time, which many factors "
        "follow in any study.",
        "FDR": "The false discovery rate: the share of results this strong that are expected to "
        "be chance.",
        "Carried by": "How many samples or subjects, taking equal parts, would spread the factor "
        "as evenly as it is. A small number means that a few make most of it.",
        "Scores vary with": "The share of the scores' variance that each part of the design "
        "explains. Two names joined by a colon are their product, such as a response over time in "
        "some subjects only.",
        "Overlap": "How many of the set's genes are in the factor's list, and how many times more "
        "that is than chance gives.",
        "NES": "The normalised enrichment score: how far the set's genes crowd to one end of the "
        "loadings, where about ±1 is chance.",
        "Held-out AUC": "Part of each gene set was hidden from the fit. The AUC is how well the "
        "factor ranks those hidden genes above genes outside the set: 0.5 is chance, over 0.7 is "
        "clear, and 1 is perfect.",
    }


def _label(found: Findings) -> str:
    tests = set() if found.terms is None else set(found.terms["test"])
    parts = []
    if found.fit.prior:
        parts.append(
            "A label with an AUC is the gene set that guided the factor most, of those that "
            f"held-out genes confirm at FDR < {SIGNIFICANT}."
        )
    if tests - {"held_out"}:
        parts.append(
            "A label with an arrow is the best gene set among the genes that rise (↑) or fall (↓), "
            f"at FDR < {SIGNIFICANT}{', with how many of them it holds' * ('ora' in tests)}."
        )
    if not parts:
        return "What the method took the factor to be."
    return " ".join(parts) + " It is a hint, to be checked against the genes."
