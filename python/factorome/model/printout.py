"""A fit in a few readable lines."""

import textwrap
from typing import Any

import numpy as np
import pandas as pd

from factorome.model.gene_labels import labels_of

_MOST_FACTORS = 20
_TOP_GENES = 4


def factor_flags(factors: pd.DataFrame) -> pd.Series:
    """Each factor's cautions as one text, such as ``unstable, single sample``."""
    flags = factors.select_dtypes(bool)
    if "above_noise" in flags:
        # A labelled factor, such as mean expression, is set aside without being noise.
        noise = ~flags["above_noise"] & (factors["label"] == "")
        flags = flags.assign(noise=noise).drop(columns="above_noise")
    words = np.array([str(name).replace("_", " ") for name in flags.columns], dtype=object)
    return pd.Series([", ".join(words[row]) for row in flags.to_numpy(bool)], factors.index, str)


def describe_fit(fit: Any) -> str:
    """The size of the fit, what was done and left out, and a line for each factor."""
    info = fit.info
    shape = " x ".join(f"{len(table)} {name}" for name, table in fit.modes.items())
    lines = [
        f"{info.get('title', 'Factorization')}: {fit.rank} factor{'s' * (fit.rank != 1)}, "
        f"{len(fit.genes):,} genes, {len(fit.samples):,} samples" + (f" ({shape})" if shape else "")
    ]
    if fit.design.columns:
        lines.append(f"Design: {fit.design.describe()}.")
    steps = (info.get("preprocess") or {}).get("steps")
    if steps:
        lines.append(f"Preprocessing: {'; '.join(steps)}.")
    if len(fit.tables.get("dropped", ())):
        lines.append(f"Listed in the table 'dropped': {_count_dropped(fit.tables['dropped'])}.")
    if info.get("reason"):
        lines.append(info["reason"])
    if info.get("converged") is False:
        lines.append(f"Not converged: {info.get('stop_reason')}.")
    text = "\n".join(textwrap.fill(line, 78, subsequent_indent="  ") for line in lines)
    return f"{text}\n{_factor_lines(fit)}" if fit.rank else text


def _count_dropped(dropped: pd.DataFrame) -> str:
    causes = dropped["reason"].astype(str).str.partition(":")[0]
    counts = dropped.groupby([dropped["kind"].astype(str), causes], sort=False).size()
    return "; ".join(
        f"{count:,} {kind}{'s' * (count != 1)} ({cause})"
        for (kind, cause), count in zip(counts.index, counts, strict=True)
    )


def _factor_lines(fit: Any) -> str:
    shown = fit.factors.head(_MOST_FACTORS)
    labels = labels_of(fit)
    given = fit.genes.get(fit.gene_symbols)

    def name(row: int) -> str:
        symbol = None if given is None else given.iloc[row]
        return (symbol if isinstance(symbol, str) and symbol.strip() else labels[row])[:20]

    def top_genes(factor: str) -> str:
        strongest = pd.Series(fit.prominence(factor)).nlargest(_TOP_GENES)
        return " ".join(map(name, strongest.index[strongest > 0]))

    columns = {
        "": list(shown.index),
        "variance": [f"{value:.1%}" if np.isfinite(value) else "" for value in shown["variance"]],
        "stability": [f"{value:.2f}" if np.isfinite(value) else "" for value in shown["stability"]],
        "top genes": [top_genes(factor) for factor in shown.index],
        "label": [str(label)[:40] for label in shown["label"]],
        "flags": list(factor_flags(shown)),
    }
    padded = [
        [cell.ljust(max(map(len, [title, *cells]))) for cell in [title, *cells]]
        for title, cells in columns.items()
        if any(cells)
    ]
    lines = ["  ".join(row).rstrip() for row in zip(*padded, strict=True)]
    if fit.rank > len(shown):
        lines.append(f"... and {fit.rank - len(shown)} more factors")
    return "\n".join(lines)
