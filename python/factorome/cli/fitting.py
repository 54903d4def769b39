"""The commands that fit: ``run`` and ``tune``."""

import warnings
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, TypedDict

import factorome as fo
from factorome import public
from factorome.cli import syntax
from factorome.cli.associating import check_columns
from factorome.cli.command import parameters_of, refuse_foreign
from factorome.cli.inputs import Source, gene_set_options, library_title, view_names
from factorome.cli.options import (
    Associating,
    Computing,
    Data,
    DesignOptions,
    Folder,
    Joining,
    MinSize,
    Naming,
    Overwrite,
    Pooling,
    Preprocessing,
    Reading,
    columns,
    option,
)
from factorome.cli.outputs import TUNING_PLOT, ResultFolder, put_table
from factorome.cli.results import Results, record_of
from factorome.model.mentions import Option

METHODS = tuple(method.shell for method in public.METHODS.values())
_TAKE_SEVERAL = ("cross-svd", "multiomics")
_BY_MODE = "N|MODE=N,..."

Method = Annotated[
    str | None,
    option("NAME", f"{', '.join(METHODS)}. By default the first or, with --modes, the second."),
]


class ModelOptions(TypedDict, total=False):
    """Model (each method refuses the options of the others)"""

    rank: Annotated[
        Any, option(_BY_MODE, "The number of factors; by mode for hosvd.", syntax.number_or_pairs)
    ]
    sparsity: Annotated[
        Any,
        option(_BY_MODE, "sparse-cp: the penalty on genes, or by mode.", syntax.number_or_pairs),
    ]
    starts: Annotated[int, option("N", "sparse-cp: the number of starts.")]
    resamples: Annotated[int, option("N", "Refits for stability, or shuffles for the noise test.")]
    splits: Annotated[int, option("N", "programmes: the splits into halves, for stability.")]
    species: Annotated[str, option("COLUMN", "cross-svd: the column that splits one input.")]
    pair: Annotated[Any, columns("cross-svd: the two species to compare.")]
    kinds: Annotated[
        Any,
        option(
            "VIEW=KIND,...", "multiomics: expression, methylation or accessibility.", syntax.pairs
        ),
    ]
    hold_out: Annotated[float, option("X", "plier: the share of each gene set that is held out.")]
    min_size: MinSize
    max_iter: Annotated[int, option("N", "The most iterations.")]


class Grid(TypedDict, total=False):
    """Grid"""

    ranks: Annotated[Any, option("LIST", "Such as 2,4,8 or 2:10 or 5:40:5.", syntax.numbers)]
    sparsities: Annotated[Any, option("LIST", "The penalties to try.", syntax.numbers)]
    splits: Annotated[int, option("N", "The number of splits into halves.")]


def run(
    data: Data,
    *,
    out: Folder,
    method: Method = None,
    overwrite: Overwrite = False,
    tensor: DesignOptions,
    model: ModelOptions,
    naming: Naming,
    reading: Reading,
    joining: Joining,
    pooling: Pooling,
    preprocessing: Preprocessing,
    associating: Associating,
    computing: Computing,
) -> None:
    """Fit a method; write the fit, its tables and a report.

    \b
    factorome run counts.csv --samples samples.csv --out results
    """
    method = method or ("sparse-cp" if "modes" in tensor else "programmes")
    method = method.lower().replace("_", "-")
    if method not in METHODS:
        raise fo.InputError(
            f"{Option('method')} must be one of {', '.join(METHODS)}, not {method!r}."
        )
    source = Source(data, reading, joining, pooling)
    folder = _folder(out, overwrite, source, tensor, naming.get("gene_sets", []))
    fitter = getattr(fo, method.replace("-", "_"))
    options: dict[str, Any] = {**tensor, **model, **computing}
    refuse_foreign(options, fitter, method)
    takes = parameters_of(fitter)
    if method != "programmes":  # which can do without modes
        _require({**options, **naming}, fitter, method)
    if "gene_symbols" in naming and "gene_sets" not in naming:
        raise fo.InputError(f"{Option('gene_symbols')} needs {Option('gene_sets')}.")

    sets = gene_set_options(naming)
    values, layer = source.load(several=method in _TAKE_SEVERAL)
    if "views" in takes and not view_names(values):
        raise fo.InputError(f"{method} needs a file for each view, or one .h5mu file.")
    _check_later_steps(values, sets, associating)
    options |= {name: value for name, value in sets.items() if name in takes}
    fit = fitter(values, **options, **_data_options(values, layer, preprocessing))

    results = Results(fit, folder)
    results.write(sets, associating, library=library_title(naming), **_heatmap_data(values, layer))
    print(fit)
    results.finish()


def tune(
    data: Data,
    *,
    out: Annotated[Path | None, option("DIR", "A folder for the table and the curves.")] = None,
    overwrite: Overwrite = False,
    tensor: DesignOptions,
    grid: Grid,
    reading: Reading,
    joining: Joining,
    pooling: Pooling,
    preprocessing: Preprocessing,
    computing: Computing,
) -> None:
    """Cross-validate the rank and sparsity of sparse CP."""
    source = Source(data, reading, joining, pooling)
    folder = _folder(out, overwrite, source, tensor, []) if out else None
    _require(tensor, fo.tune_cp, "tune")
    values, layer = source.load()
    options = _data_options(values, layer, preprocessing)
    tuning = fo.tune_cp(values, **tensor, **grid, **computing, **options)
    try:
        if folder:
            folder.check().begin(record_of(tuning))
            put_table(tuning.table, folder.path / "tuning.csv")
            fo.pl.save("tuning", tuning, folder.path / TUNING_PLOT)
    finally:
        table = tuning.table.to_string(index=False, na_rep="", float_format="{:.4g}".format)
        print(f"{table}\n\n{tuning}")
    if tuning.rank:
        print(f"To fit: factorome run ... --rank {tuning.rank} --sparsity {tuning.sparsity:.6g}")


def _folder(
    out: Path, overwrite: bool, source: Source, tensor: DesignOptions, gene_sets: list[str]
) -> ResultFolder:
    checkpoint = [tensor["checkpoint"]] if "checkpoint" in tensor else []
    return ResultFolder(out, overwrite, [*source.files, *gene_sets, *checkpoint]).check()


def _require(options: Mapping[str, Any], fitter: Callable[..., Any], subject: str) -> None:
    """What a method takes by position after the data, it cannot do without in the shell."""
    for parameter in list(parameters_of(fitter).values())[1:]:
        if parameter.kind is parameter.POSITIONAL_OR_KEYWORD and parameter.name not in options:
            raise fo.InputError(f"{subject} needs {Option(parameter.name)}. See --help.")


def _data_options(values: Any, layer: Any, preprocessing: Mapping[str, Any]) -> dict[str, Any]:
    """``layer``, ``mask_var`` and ``preprocess``: by view, where the user named a view."""
    views = view_names(values)

    def options_of(view: str) -> dict[str, Any]:
        steps = syntax.for_input(preprocessing, view, views)
        mask = {"mask_var": steps.pop("mask_var")} if "mask_var" in steps else {}
        return mask | ({"preprocess": fo.Preprocess(**steps)} if steps else {})

    options, by_view = options_of(""), {view: options_of(view) for view in views}
    for name in ("mask_var", "preprocess"):
        if any(own.get(name) != options.get(name) for own in by_view.values()):
            options[name] = {view: own[name] for view, own in by_view.items() if name in own}
    return options if layer is None else options | {"layer": layer}


def _check_later_steps(values: Any, sets: Mapping[str, Any], associating: Associating) -> None:
    """A misspelt column or gene sets of the wrong kind are refused before the fit, not after."""
    from factorome.genes.identity import symbols_of
    from factorome.genes.sets import match_gene_sets

    parts = [values[name] for name in view_names(values)]
    if parts:  # which columns and genes a fit of several inputs has is the method's affair
        return
    check_columns(values.obs, associating)
    if "gene_sets" in sets:
        symbols = symbols_of(values.var, values.var_names, sets.get("gene_symbols"))
        with warnings.catch_warnings(action="ignore"):  # what is translated is said after the fit
            match_gene_sets(sets["gene_sets"], values.var, symbols, min_size=1)


def _heatmap_data(values: Any, layer: Any) -> dict[str, Any]:
    return {} if view_names(values) or values.isbacked else {"data": values, "layer": layer}
