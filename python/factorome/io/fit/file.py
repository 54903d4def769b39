"""Save a fit as an ordinary .h5ad, and read it back exactly. See docs/file-format.md."""

import hashlib
import io
import json
import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from factorome import __version__
from factorome.io.atomic import atomic_path
from factorome.io.fit.anndata_slots import DEFAULT_KEY, slot_names, summary, writable
from factorome.io.fit.frame_codec import FrameWriter, read_frame
from factorome.model.errors import InputError
from factorome.model.factorization import Factorization
from factorome.model.mentions import Function
from factorome.model.migration import current_fit

FORMAT = 2
_RECORD = "factorome_file"
_HEADER_SIZE = 512  # HDF5's user block, which other readers pass over
_CHECKSUM_MARK = b"factorome fit, SHA-256 "
_SCORES, _LOADINGS = slot_names(DEFAULT_KEY)
_MATRICES = {"loadings": f"varm/{_LOADINGS}", "scores": f"obsm/{_SCORES}"}
_FRAMES = ("genes", "samples", "factors")
_MAPPINGS = ("modes", "tables", "support")


def save(fit: Factorization, path: str | os.PathLike[str]) -> None:
    """Write a fit to an ``.h5ad`` file that ``load``, R and scanpy can open.

    An earlier fit at ``path`` is replaced only once the new file is whole. Any other file there,
    such as the expression data themselves, is never replaced.

    Parameters
    ----------
    fit
        Any fit.
    path
        The file to write. Its folder must exist.

    Examples
    --------
    >>> import factorome as fo
    >>> fit = fo.pca(fo.datasets.influenza(), rank=4)
    >>> fo.save(fit, "fit.h5ad")
    """
    import h5py
    from anndata import AnnData
    from anndata.io import write_elem

    if not isinstance(fit, Factorization):
        raise InputError(f"save takes a fit and then a path, not a {type(fit).__name__}.")
    _refuse_to_replace_other_data(Path(path).expanduser())
    adata = AnnData(
        obs=writable(fit.samples),
        var=writable(fit.genes),
        obsm={_SCORES: _matrix(fit.scores)},
        varm={_LOADINGS: _matrix(fit.loadings)},
        uns={DEFAULT_KEY: summary(fit), _RECORD: _record(fit)},
    )
    # HDF5 cannot recover from a write that fails, so it is kept away from the disk.
    content = io.BytesIO()
    with h5py.File(content, "w", userblock_size=_HEADER_SIZE) as file:
        write_elem(file, "/", adata)
    header = (
        _CHECKSUM_MARK + hashlib.sha256(content.getbuffer()[_HEADER_SIZE:]).hexdigest().encode()
    )
    content.seek(0)
    content.write(header)
    with atomic_path(path) as temporary:
        temporary.write_bytes(content.getbuffer())


def load(path: str | os.PathLike[str]) -> Factorization:
    """Read a fit that ``save`` or R's ``saveFactorization`` wrote.

    Parameters
    ----------
    path
        The ``.h5ad`` file.

    Returns
    -------
    Factorization
        Equal to the saved one in every field.

    Examples
    --------
    >>> import factorome as fo
    >>> fo.save(fo.pca(fo.datasets.influenza(), rank=4), "fit.h5ad")
    >>> fo.load("fit.h5ad").rank
    4
    """
    import h5py

    source = Path(path).expanduser()
    if not source.is_file():
        raise InputError(
            f"There is no file {path}. Give the .h5ad file that {Function('save')} wrote."
        )
    try:
        with h5py.File(source, "r") as file:
            _check_format(file, path)
            _check_bytes(source)
            return _read(file)
    except InputError:
        raise
    except PermissionError as error:
        raise InputError(f"You have no permission to read {path}.") from error
    except (OSError, KeyError, ValueError, TypeError, RuntimeError) as error:
        raise InputError(
            f"{path} is not a whole saved fit: it is cut short, damaged, edited or of another "
            "kind. Copy it again, or save the fit anew."
        ) from error


def _matrix(frame: pd.DataFrame) -> np.ndarray:
    return frame.to_numpy(None if frame.shape[1] else float)


def _record(fit: Factorization) -> dict[str, Any]:
    writer = FrameWriter()
    layout: dict[str, Any] = {name: writer.frame(getattr(fit, name)) for name in _FRAMES}
    for name in _MATRICES:  # the values are in obsm and varm, unless their types are mixed
        matrix = getattr(fit, name)
        layout[name] = writer.axes(matrix) if matrix.dtypes.nunique() < 2 else writer.frame(matrix)
    for name in _MAPPINGS:
        layout[name] = [[key, writer.frame(frame)] for key, frame in getattr(fit, name).items()]
    return {
        "format": FORMAT,
        "written_by": __version__,
        "layout": json.dumps(layout | {"info": fit.info}),
        "arrays": writer.arrays,
    }


def _check_bytes(source: Path) -> None:
    """HDF5 can loop for ever on a damaged file, so this comes before it reads the content.

    A file of format 1 has no checksum, nor has one that another tool has written anew.
    """
    with source.open("rb") as stream:
        header = stream.read(_HEADER_SIZE).rstrip(b"\0")
        if header.startswith(_CHECKSUM_MARK):
            found = hashlib.file_digest(stream, "sha256").hexdigest()
            if header != _CHECKSUM_MARK + found.encode():
                raise ValueError("The content is not what was saved.")


def _check_format(file: Any, path: object) -> None:
    if f"uns/{_RECORD}" not in file:
        raise InputError(
            f"{path} holds no saved fit. To open expression data use {Function('read')}; to keep a "
            f"fit, {Function('save')}."
        )
    record = file["uns"][_RECORD]
    if (found := int(record["format"][()])) > FORMAT:
        raise InputError(
            f"{path} has format {found}, and factorome {__version__} reads up to format {FORMAT}. "
            "Upgrade factorome."
        )


def _read(file: Any) -> Factorization:
    record = file["uns"][_RECORD]
    layout, arrays = json.loads(record["layout"][()]), record["arrays"]
    fields: dict[str, Any] = {name: read_frame(layout[name], arrays) for name in _FRAMES}
    for name, slot in _MATRICES.items():
        fields[name] = read_frame(layout[name], arrays, file[slot])
    for name in _MAPPINGS:
        fields[name] = {key: read_frame(spec, arrays) for key, spec in layout[name]}
    # Sorting the file's samples or genes in another tool moves obsm and varm, but not the record.
    for axis, name in (("obs", "samples"), ("var", "genes")):
        stored = file[axis][file[axis].attrs["_index"]]
        stored = stored["values"] if hasattr(stored, "keys") else stored
        if list(stored.asstr()[()]) != list(writable(fields[name].iloc[:, :0]).index):
            raise ValueError(f"The {name} were renamed or reordered.")
    return current_fit(**fields, info=layout["info"])


def _refuse_to_replace_other_data(path: Path) -> None:
    import h5py

    if not path.is_file() or not path.stat().st_size:
        return
    try:
        with h5py.File(path, "r") as file:
            if f"uns/{_RECORD}" in file:
                return
    except OSError:
        pass
    raise InputError(
        f"{path} exists and is not a saved fit, so it was left as it is. "
        "Choose another name, or delete it first."
    )
