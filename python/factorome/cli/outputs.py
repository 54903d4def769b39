"""Where results go. Every place is checked before the work begins."""

import os
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import factorome as fo
from factorome.model.mentions import Option

FIT, REPORT, RECORD = "fit.h5ad", "report.html", "factorome.txt"
TUNING_PLOT = "tuning.png"
_HDF5_OVERHEAD = 1 << 20
_TABLE_SUFFIXES = (".csv", ".tsv", ".csv.gz", ".tsv.gz")

Sources = Iterable[str | Path]


def _refuse_input(path: Path, inputs: Sources) -> None:
    for source in (Path(source).expanduser() for source in inputs):
        if path.resolve() == source.resolve():
            raise fo.InputError(
                f"{path} is an input, so it cannot take results. Change {Option('out')}."
            )


def _require_writable(folder: Path) -> None:
    nearest = next(place for place in (folder, *folder.parents) if os.path.lexists(place))
    if not nearest.is_dir():
        raise fo.InputError(
            f"{nearest} is a file, where a folder is needed. Change {Option('out')}."
        )
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise fo.InputError(
            f"You have no permission to write in {nearest}. Change {Option('out')}."
        )


@dataclass(frozen=True)
class ResultFolder:
    """A folder that holds the files of one run. Files with other names are left alone."""

    path: Path
    overwrite: bool
    inputs: Sequence[str | Path] = ()
    keeps_fit: bool = False  # the fit in it is the one whose tables are being written

    def earlier(self) -> list[Path]:
        """The files here that have the name of a result."""
        from factorome.analysis.export import TABLE_NAMES

        tables = [f"{name}.csv" for name in TABLE_NAMES]
        names = [*([] if self.keeps_fit else [FIT]), REPORT, RECORD, TUNING_PLOT, *tables]
        return [self.path / name for name in names if os.path.lexists(self.path / name)]

    def check(self) -> "ResultFolder":
        """Refuse a folder where writing would fail, or would lose something unasked."""
        from factorome.model.errors import name_some

        _require_writable(self.path)
        earlier = self.earlier()
        for path in earlier:
            _refuse_input(path, self.inputs)
        listed = name_some((path.name for path in earlier), 3)
        if earlier and not (self.path / RECORD).is_file():
            raise fo.InputError(
                f"{self.path} holds {listed}, which no run of factorome put there. Results need "
                f"these names: move the files, or change {Option('out')}."
            )
        if earlier and not self.overwrite:
            raise fo.InputError(
                f"{self.path} already holds results ({listed}). Add {Option('overwrite')} to "
                f"replace them, or change {Option('out')}."
            )
        return self

    def begin(self, record: str) -> None:
        """Remove every earlier result but the fit, and record what this run is."""
        from factorome.io.atomic import atomic_path

        self.path.mkdir(parents=True, exist_ok=True)
        with atomic_path(self.path / RECORD) as temporary:
            temporary.write_text(record, encoding="utf-8", errors="replace")
            for path in self.earlier():
                if path.name not in (FIT, RECORD):
                    path.unlink()


def check_file(path: Path, suffixes: Sequence[str], overwrite: bool, inputs: Sources) -> None:
    """Refuse a file that cannot be written, or whose writing would lose something unasked."""
    if not path.name.lower().endswith(tuple(suffixes)) or path.is_dir():
        raise fo.InputError(
            f"{Option('out')} must be a file that ends in {', '.join(suffixes)}: {path}."
        )
    _refuse_input(path, inputs)
    if path.exists() and not overwrite:
        raise fo.InputError(
            f"{path} exists. Add {Option('overwrite')} to replace it, or change {Option('out')}."
        )
    _require_writable(path.parent)


def placed(path: Path) -> Path:
    """The path, once its folder exists. Folders are not made until there is a result."""
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def check_table(path: Path | None, overwrite: bool, inputs: Sources) -> None:
    """Check the place for :func:`put_table`."""
    if path is not None:
        check_file(path, _TABLE_SUFFIXES, overwrite, inputs)


def put_table(table: Any, path: Path | None) -> None:
    """Write a table to a file, or to standard output."""
    from factorome.io.export import stream_table, write_table

    if path is None:
        stream_table(table, sys.stdout.buffer)
        sys.stdout.buffer.flush()
    else:
        write_table(table, placed(path))


def _is_table(path: Path) -> bool:
    return path.name.lower().endswith(_TABLE_SUFFIXES)


def _sample_file(path: Path) -> Path:
    suffix = "".join(path.suffixes[-2:]) if path.suffix.lower() == ".gz" else path.suffix
    return path.with_name(f"{path.name.removesuffix(suffix)}.samples{suffix}")


def check_data(path: Path, overwrite: bool, inputs: Sources) -> None:
    """Check the place for :func:`put_data`."""
    inputs = list(inputs)
    check_file(path, (".h5ad", ".h5mu", *_TABLE_SUFFIXES), overwrite, inputs)
    if _is_table(path):
        check_table(_sample_file(path), overwrite, inputs)


def put_data(data: Any, path: Path) -> None:
    """Write an AnnData, or its values and its sample table, and say what was written."""
    from factorome.io.atomic import atomic_path

    written = [path]
    if _is_table(path):
        from factorome.io.export import labelled, values_table

        put_table(values_table(data), path)
        put_table(labelled(data.obs, "sample"), _sample_file(path))
        written.append(_sample_file(path))
    else:
        # HDF5 cannot recover from a full disk, so the room is checked first.
        parts = data.mod.values() if hasattr(data, "mod") else [data]
        size = sum(part.__sizeof__(with_disk=True) for part in parts) + _HDF5_OVERHEAD
        with atomic_path(placed(path), size=size) as temporary:
            data.write(temporary)
    print(f"Wrote {data.n_vars:,} genes x {data.n_obs:,} samples: {', '.join(map(str, written))}")
