"""The commands that test a saved fit against its sample table."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypedDict

import factorome as fo
from factorome.cli.inputs import open_fit
from factorome.cli.options import Adjust, Associating, FitFile, Overwrite, TableFile, Unit, option
from factorome.cli.outputs import check_table, put_table

if TYPE_CHECKING:
    import pandas as pd

MoreCovariates = Annotated[Path | None, option("FILE", "A table of further covariates.")]


class Contrasting(TypedDict, total=False):
    """Contrasts"""

    by: Annotated[str, option("COLUMN", "Compare within each level of this column.")]
    reference: Annotated[str, option("LEVEL", "The level to compare with; else the first.")]
    unit: Unit
    adjust: Adjust


def associate(
    fit: FitFile,
    *,
    samples: MoreCovariates = None,
    out: TableFile = None,
    overwrite: Overwrite = False,
    associating: Associating,
) -> None:
    """Test the factors against the sample table."""
    check_table(out, overwrite, [samples] if samples else [])
    put_table(fo.associate(_open_with(fit, samples), **associating), out)


def contrasts(
    fit: FitFile,
    *,
    covariate: Annotated[str, option("COLUMN", "The column whose levels are compared.")],
    samples: MoreCovariates = None,
    out: TableFile = None,
    overwrite: Overwrite = False,
    contrasting: Contrasting,
) -> None:
    """Estimate the differences between a covariate's levels."""
    check_table(out, overwrite, [samples] if samples else [])
    put_table(fo.contrasts(_open_with(fit, samples), covariate, **contrasting), out)


def check_columns(samples: "pd.DataFrame", associating: Associating) -> None:
    """Refuse a misspelt column or formula before there is a fit to test."""
    from factorome.analysis.association.formula import read_formula
    from factorome.analysis.association.study import column_names, unit_name

    column_names(samples, associating.get("covariates"), "covariates")
    column_names(samples, associating.get("adjust"), "adjust")
    unit_name(samples, associating.get("unit"))
    if "formula" in associating:
        read_formula(associating["formula"], samples.columns)


def _open_with(path: Path, samples: Path | None) -> "fo.Factorization":
    """The fit with further columns in its sample table. Its modes stay as they were fitted."""
    from dataclasses import replace

    from anndata import AnnData

    from factorome.io.tables.sample_table import attach_samples

    fit = open_fit(path)
    if samples is None:
        return fit
    holder = AnnData(obs=fit.samples.copy())
    attach_samples(holder, samples)
    return replace(fit, samples=holder.obs.assign(**{m: fit.samples[m] for m in fit.modes}))
