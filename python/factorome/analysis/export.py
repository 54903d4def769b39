"""All the tables of a fit, and of the verbs that describe it, as files."""

import logging
import os
import warnings
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

import factorome as fo
from factorome.io.export import fit_tables, write_table
from factorome.model.errors import FactoromeWarning, InputError, name_some
from factorome.model.factorization import TABLES, Factorization
from factorome.model.mentions import Option, Setting
from factorome.numerics.parallel.progress import one_bar

logger = logging.getLogger(__name__)

TABLE_NAMES = (
    *("factors", "loadings", "scores", "modes", "gene_table", "sample_table"),
    *("selected_genes", "associations", "enrichment", "preservation", *TABLES),
)

TableMaker = Callable[[], pd.DataFrame | None]


@one_bar("Export")
def export(
    fit: Factorization,
    folder: str | os.PathLike[str],
    *,
    gene_sets: Any = None,
    gene_symbols: str | None = None,
    covariates: Any = None,
    formula: str | None = None,
    unit: str | None = None,
    adjust: Any = None,
    overwrite: bool = False,
) -> dict[str, Path]:
    """Write every table of a fit as CSV, with its selected genes, associations and enrichment.

    The files are the tables that the shell's ``run`` and ``export`` write.

    Parameters
    ----------
    fit
        The result of any method.
    folder
        Where to write. It is made if need be, and files with other names are left alone.
    gene_sets, gene_symbols
        As in ``enrich``. Without gene sets there is no table of enrichment.
    covariates, formula, unit, adjust
        As in ``associate``.
    overwrite
        Replace tables that are already there.

    Returns
    -------
    The file of each table, by the table's name.

    Examples
    --------
    >>> import factorome as fo
    >>> fit = fo.pca(fo.datasets.influenza(), rank=4)
    >>> files = fo.export(fit, "tables", formula="symptoms * hour")
    >>> files["associations"].name
    'associations.csv'
    """
    if not isinstance(fit, Factorization):
        raise InputError(f"{Option('fit')} must be a Factorization, not {type(fit).__name__}.")
    files = _places(folder, overwrite)
    naming = _given(gene_sets=gene_sets, gene_symbols=gene_symbols)
    associating = _given(covariates=covariates, formula=formula, unit=unit, adjust=adjust)
    made = {name: make() for name, make in table_makers(fit, naming, associating).items()}
    tables = {name: table for name, table in made.items() if table is not None}
    for name, table in tables.items():
        files[name].parent.mkdir(parents=True, exist_ok=True)
        write_table(table, files[name])
    if stale := [file.name for name, file in files.items() if name not in tables and file.exists()]:
        warnings.warn(
            f"{folder} also holds {name_some(stale)}, which this export did not write and which "
            "may be of another fit. Delete what you do not need.",
            FactoromeWarning,
            stacklevel=2,
        )
    return {name: files[name] for name in tables}


def table_makers(
    fit: Factorization, naming: Mapping[str, Any], associating: Mapping[str, Any]
) -> dict[str, TableMaker]:
    """What makes each table, given the options of ``enrich`` and of ``associate``.

    A table that nobody asked for is ``None``, with a note, where the fit cannot give it.
    """
    makers: dict[str, TableMaker] = {
        name: partial(table.copy, deep=False) for name, table in fit_tables(fit).items()
    }
    makers["selected_genes"] = partial(
        _if_possible, "selected_genes", lambda: selected_only(fo.select_genes(fit))
    )
    if associating:
        makers["associations"] = partial(fo.associate, fit, **associating)
    elif len(fit.samples.columns):
        makers["associations"] = partial(_if_possible, "associations", lambda: fo.associate(fit))
    if "gene_sets" in naming:
        makers["enrichment"] = partial(fo.enrich, fit, **naming)
    return makers


def selected_only(selection: pd.DataFrame) -> pd.DataFrame:
    """The rows of ``select_genes`` that were selected."""
    return selection[selection["selected"].to_numpy(bool)].drop(columns="selected")


def _if_possible(name: str, make: TableMaker) -> pd.DataFrame | None:
    try:
        return make()
    except InputError as refusal:
        logger.info("There is no %s.csv. %s", name, refusal.text)
        return None


def _given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _places(folder: object, overwrite: bool) -> dict[str, Path]:
    """The file for each table, unless writing there would fail or lose something unasked."""
    if not isinstance(folder, str | os.PathLike) or not os.fspath(folder):
        raise InputError(f"{Option('folder')} must be the path of one folder, not {folder!r}.")
    place = Path(folder).expanduser()
    if place.is_file():
        raise InputError(f"{place} is a file, where a folder is needed. Change {Option('folder')}.")
    files = {name: place / f"{name}.csv" for name in TABLE_NAMES}
    earlier = [file.name for file in files.values() if os.path.lexists(file)]
    if earlier and not overwrite:
        raise InputError(
            f"{place} already holds {name_some(earlier, 3)}. Set {Setting('overwrite', True)} to "
            f"replace them, or change {Option('folder')}."
        )
    return files
