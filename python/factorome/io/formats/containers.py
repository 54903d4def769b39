"""Read HDF5 containers: AnnData, MuData, and 10x matrices."""

import warnings
from pathlib import Path
from typing import Any

import h5py

from factorome.io.formats.tenx import read_hdf5
from factorome.model.errors import InputError
from factorome.model.limits import require_memory
from factorome.model.mentions import Setting

SUFFIXES = (".h5ad", ".h5mu", ".h5", ".hdf5")


def read_container(path: Path, *, backed: bool) -> Any:
    """Read the file as what it holds, whichever of the HDF5 suffixes it has."""
    try:
        with h5py.File(path, "r") as file:
            if "obs" not in file or "var" not in file:
                if backed:
                    raise only_h5ad_is_backed(path)
                return read_hdf5(file, path)
            several = "mod" in file
            size = _stored_bytes(file, backed)
        require_memory(
            size,
            f"Reading {path.name}",
            "Save it again without its layers and raw values."
            if backed
            else f"Give {Setting('backed', True)} to leave the values on disk.",
        )
        with warnings.catch_warnings():
            # Notes on old formats and duplicate genes: nothing that a user need act on.
            warnings.simplefilter("ignore", FutureWarning)
            warnings.simplefilter("ignore", PendingDeprecationWarning)
            warnings.filterwarnings("ignore", "Variable names are not unique")
            return _read_mudata(path, backed) if several else _read_anndata(path, backed)
    except InputError:
        raise
    except (OSError, KeyError, ValueError, TypeError) as error:
        cause = str(error).splitlines()[0]
        raise InputError(
            f"{path.name} is truncated, open in another program, or no {path.suffix} file "
            f"({cause}). Copy or save it again."
        ) from None


def only_h5ad_is_backed(path: Path) -> InputError:
    """The refusal of ``backed=True`` for other formats."""
    return InputError(
        f"{Setting('backed', True)} needs an .h5ad or .h5mu file, which {path.name} is not."
    )


def _stored_bytes(file: h5py.File, backed: bool) -> int:
    """The size, once decompressed, of what will be loaded."""
    sizes = []

    def add(name: str, item: Any) -> None:
        on_disk = backed and {"X", "raw.X"} & set(name.split("/"))
        if isinstance(item, h5py.Dataset) and not on_disk:
            sizes.append((item.size or 0) * item.dtype.itemsize)

    file.visititems(add)
    return sum(sizes)


def _read_anndata(path: Path, backed: bool) -> Any:
    from anndata import read_h5ad

    return read_h5ad(path, backed="r" if backed else None)


def _read_mudata(path: Path, backed: bool) -> Any:
    try:
        from mudata import read_h5mu
    except ImportError:
        raise InputError(f"Reading {path.name} needs mudata: pip install mudata") from None
    return read_h5mu(path, backed="r" if backed else None)
