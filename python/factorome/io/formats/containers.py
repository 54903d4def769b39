"""Read HDF5 and Zarr containers: AnnData, MuData, and 10x matrices."""

import warnings
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

import h5py

from factorome.io.formats.tenx import read_hdf5
from factorome.model.errors import InputError
from factorome.model.expression import NORMALIZED_KEY
from factorome.model.limits import require_memory
from factorome.model.mentions import Option, Setting

_HDF5_SUFFIXES = (".h5ad", ".h5mu", ".h5", ".hdf5")


def is_container(path: Path) -> bool:
    """Whether the path is an HDF5 file or a Zarr store."""
    if path.is_dir():
        return (path / ".zgroup").exists() or (path / "zarr.json").exists()
    return path.suffix.lower() in _HDF5_SUFFIXES


def read_container(path: Path, *, backed: bool, raw: bool) -> Any:
    """Read the file as what it holds, whichever suffix it has."""
    data = _read_whole(path, backed)
    if not raw:
        return data
    if getattr(data, "raw", None) is None:
        raise InputError(f"{path.name} has no raw values. Leave out {Option('raw')}.")
    if backed:
        raise InputError(
            f"Leave out {Option('raw')}, and give {Setting('layer', 'raw')} to the analysis: "
            "the raw values then stay on disk."
        )
    data = data.raw.to_adata()
    data.uns.pop(NORMALIZED_KEY, None)  # that was said of X
    return data


def _read_whole(path: Path, backed: bool) -> Any:
    try:
        with _opened(path) as file:
            is_tenx = "obs" not in file or "var" not in file
            if backed and (is_tenx or path.is_dir()):
                raise only_h5ad_is_backed(path)
            if is_tenx:
                return read_hdf5(file, path)
            several = "mod" in file
            size = _stored_bytes(file, backed)
        require_memory(
            size,
            f"Reading {path.name}",
            "Save it again without its layers and raw values."
            if backed or path.is_dir()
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


def _opened(path: Path) -> AbstractContextManager[Any]:
    if not path.is_dir():
        return h5py.File(path, "r")
    import zarr

    return nullcontext(zarr.open_group(path, mode="r"))


def _stored_bytes(item: Any, backed: bool) -> int:
    """The size, once decompressed, of what will be loaded."""
    if not hasattr(item, "keys"):
        return (item.size or 0) * item.dtype.itemsize
    on_disk = ("X", "raw.X") if backed else ()
    return sum(_stored_bytes(item[name], backed) for name in item if name not in on_disk)


def _read_anndata(path: Path, backed: bool) -> Any:
    from anndata import read_h5ad, read_zarr

    return read_zarr(path) if path.is_dir() else read_h5ad(path, backed="r" if backed else None)


def _read_mudata(path: Path, backed: bool) -> Any:
    try:
        from mudata import read_h5mu, read_zarr
    except ImportError:
        raise InputError(f"Reading {path.name} needs mudata: pip install mudata") from None
    return read_zarr(path) if path.is_dir() else read_h5mu(path, backed="r" if backed else None)
