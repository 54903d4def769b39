"""Open what a command names: data, saved fits and gene sets."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import factorome as fo
from factorome.cli.outputs import FIT
from factorome.cli.syntax import for_input
from factorome.model.mentions import Option

# The reading options whose flag takes no value, and what the flag sets them to.
_SWITCHES = {"backed": True, "raw": True, "correct_length": False}


def named_paths(arguments: Sequence[str]) -> dict[str, Path]:
    """Read ``NAME=PATH`` arguments. A bare path is named after its file."""
    paths = {}
    for argument in arguments:
        name, _, path = argument.partition("=")
        if not (name and path) or "/" in name or Path(argument).exists():
            name, path = Path(argument).name.split(".")[0], argument
        if name in paths:
            raise fo.InputError(f"Two inputs are named {name!r}. Name each, as in human={path}.")
        paths[name] = Path(path).expanduser()
    return paths


@dataclass(frozen=True)
class Source:
    """The data of a command: files, how to read them, and whether to join and pool them."""

    arguments: Sequence[str]
    reading: Mapping[str, Any]
    joining: Mapping[str, Any] = field(default_factory=dict)
    pooling: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for options, lead, flag in (
            (self.joining, "orthologs", "--orthologs"),
            (self.pooling, "by", "--pseudobulk"),
        ):
            if options and lead not in options:
                raise fo.InputError(f"{Option(next(iter(options)))} needs {flag}.")

    @property
    def files(self) -> list[str | Path]:
        """Everything that is read, and so must not be written."""
        paths = named_paths(self.arguments)
        sheets = [self._options(name).get(k) for name in paths for k in ("samples", "transcripts")]
        return [p for p in (*paths.values(), *sheets, self.joining.get("orthologs")) if p]

    def load(self, *, several: bool = False) -> tuple[Any, Any]:
        """The data (a mapping, if ``several`` allows it), and the layer still to be used."""
        paths = named_paths(self.arguments)
        if self.joining:
            return self._joined(paths), None
        if len(paths) == 1:
            [(name, path)] = paths.items()
            data = fo.read(path, **self._options(name))
            layer = self._layer(view_names(data) or [name], hasattr(data, "mod"))
        elif several:
            data = {name: fo.read(path, **self._options(name)) for name, path in paths.items()}
            layer = self._layer(list(paths), True)
        else:
            raise fo.InputError(
                f"{len(paths)} inputs were given where one is needed. Species are joined with "
                f"{Option('orthologs')}, a sample table is given with {Option('samples')}, and a "
                "file for each sample by naming their folder."
            )
        return (self._pooled(data, layer), None) if self.pooling else (data, layer)

    def _options(self, name: str | None) -> dict[str, Any]:
        """What ``read`` takes for one input, or for all of them."""
        texts = {k: v for k, v in self.reading.items() if k not in ("layer", *_SWITCHES)}
        switched = {k: v for k, v in _SWITCHES.items() if k in self.reading}
        return for_input(texts, name or "", named_paths(self.arguments)) | switched

    def _layer(self, names: Sequence[str], by_name: bool) -> Any:
        option = {"layer": self.reading.get("layer", [])}
        layers = {name: for_input(option, name, names).get("layer") for name in names}
        if by_name and len(set(layers.values())) > 1:
            return layers
        return layers[names[0]]

    def _joined(self, paths: Mapping[str, Path]) -> Any:
        from factorome.io.tables.sample_table import SampleTable

        shared, options = self._options(None), dict(self.joining)
        if "encoding" in shared:
            options["encoding"] = shared["encoding"]
        if "samples" in shared:
            options["samples"] = SampleTable.of(
                shared["samples"],
                encoding=shared.get("encoding"),
                sheet=shared.get("samples_sheet"),
                decimal=shared.get("decimal"),
                name_column=shared.get("samples_column"),
            )
        if isinstance(layer := self._layer(list(paths), True), dict):
            raise fo.InputError(f"Species that are joined must all use the same {Option('layer')}.")
        if self.pooling and "samples" not in shared:  # joined cells could not stay sparse
            by = [column for column in self.pooling["by"] if column != "species"]
            pooling = {**self.pooling, "by": by, "layer": layer}
            cells = ((name, fo.read(path, **self._options(name))) for name, path in paths.items())
            return fo.join_orthologs({n: fo.pseudobulk(c, **pooling) for n, c in cells}, **options)
        species = {name: self._species(name, path) for name, path in paths.items()}
        joined = fo.join_orthologs(species, layer=layer, **options)
        return self._pooled(joined, None) if self.pooling else joined

    def _species(self, name: str, path: Path) -> Any:
        """The path where it needs no options, so that the shared sheet can settle its layout."""
        own = self._options(name)
        if own.get("samples") == self._options(None).get("samples"):
            own = {k: v for k, v in own.items() if not k.startswith("samples")}
        return fo.read(path, **own) if own else path

    def _pooled(self, data: Any, layer: Any) -> Any:
        if not (names := view_names(data)):
            return fo.pseudobulk(data, layer=layer, **self.pooling)
        layers = layer if isinstance(layer, dict) else dict.fromkeys(names, layer)
        return {
            name: fo.pseudobulk(data[name], layer=layers[name], **self.pooling) for name in names
        }


def view_names(data: Any) -> list[str]:
    """The names in a mapping or a MuData; none for a single data set."""
    return list(data if isinstance(data, dict) else getattr(data, "mod", ()))


def fit_file(path: Path) -> Path:
    """The folder of a run stands for the fit in it."""
    return path / FIT if path.is_dir() else path


def open_fit(path: Path) -> "fo.Factorization":
    """Load a saved fit, or that of a run."""
    return fo.load(fit_file(path))


def open_gene_sets(sources: Sequence[str], **options: Any) -> dict[str, list[str]]:
    """Read libraries as one. A bundled library's name stands for it, unless it names a file."""
    from factorome.datasets.bundled import LIBRARIES

    def library(source: str) -> dict[str, list[str]]:
        if source in LIBRARIES and not Path(source).is_file():
            return fo.datasets.gene_sets(source)
        return fo.read_gene_sets(source, **options)

    libraries = [library(source) for source in sources]
    return fo.read_gene_sets(libraries) if len(libraries) > 1 else libraries[0]


def library_title(naming: Mapping[str, Any]) -> str:
    """What the report's methods call the gene sets, which reach it already read."""
    return " and ".join(Path(source).name for source in naming.get("gene_sets", ()))


def gene_set_options(naming: Mapping[str, Any]) -> dict[str, Any]:
    """The group of gene-set options as the library takes it, with the sets read."""
    options = dict(naming)
    organism = {"organism": options.pop("organism")} if "organism" in options else {}
    if "gene_sets" not in options:
        if organism:
            raise fo.InputError(f"{Option('organism')} needs {Option('gene_sets')}.")
        return options
    try:
        return options | {"gene_sets": open_gene_sets(options["gene_sets"], **organism)}
    except fo.InputError as error:
        if not {"encoding", "layout", "separator", "sheet"} & {
            getattr(m, "name", "") for m in error.mentions
        }:
            raise
        hint = "For gene sets, give that to `factorome gene-sets`, which rewrites them as GMT."
        raise fo.InputError(f"{error.text} {hint}") from error
