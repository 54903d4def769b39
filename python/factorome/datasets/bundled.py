"""The real data that ship with the package. NOTICE.md gives their sources and terms."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from factorome.model.errors import InputError

if TYPE_CHECKING:
    from anndata import AnnData

LIBRARIES = ("blood", "go_bp")


def influenza() -> AnnData:
    """Blood of 17 volunteers given influenza, sampled 15 times over 108 hours.

    Microarray data of Huang et al. 2011 (GEO GSE30550). Three samples are absent.

    Returns
    -------
    AnnData
        252 samples x 4,147 genes (symbols), normalised, on the log2 scale. ``obs`` holds
        ``subject``, ``hour`` (a number), ``symptoms`` (asymptomatic or symptomatic), ``sex``
        and ``age``.

    Examples
    --------
    >>> import factorome as fo
    >>> fo.datasets.influenza().shape
    (252, 4147)
    """
    from anndata import AnnData

    stored = _read("influenza")
    samples = pd.DataFrame(
        {
            "subject": pd.Categorical(stored["subject"]),
            "hour": stored["hour"].astype(np.int64),
            "symptoms": pd.Categorical(stored["symptoms"]),
            "sex": pd.Categorical(stored["sex"]),
            "age": stored["age"].astype(np.int64),
        },
        index=stored["sample"],
    )
    values = (stored["baseline"] + stored["deviation"]) / 1000
    return AnnData(values, obs=samples, var=pd.DataFrame(index=stored["gene"]))


def gene_sets(name: str = "blood") -> dict[str, list[str]]:
    """A bundled library of human gene sets.

    Parameters
    ----------
    name
        ``"blood"``: the 346 blood transcription modules of Li et al. 2014.
        ``"go_bp"``: the 6,482 Gene Ontology biological processes with 10 to 500 genes.

    Returns
    -------
    dict
        Each set's name and its gene symbols.

    Examples
    --------
    >>> import factorome as fo
    >>> "RSAD2" in fo.datasets.gene_sets("blood")["antiviral IFN signature (M75)"]
    True
    """
    if name not in LIBRARIES:
        raise InputError(
            f"No bundled gene sets are named {name!r}. Choose {' or '.join(map(repr, LIBRARIES))}, "
            "or read your own file with read_gene_sets."
        )
    stored = _read(name)
    steps = np.split(stored["step"], np.cumsum(stored["size"])[:-1])
    return {
        title: stored["gene"][np.cumsum(step)].tolist()
        for title, step in zip(stored["name"], steps, strict=True)
    }


def _read(name: str) -> dict[str, np.ndarray]:
    import h5py

    with h5py.File(Path(__file__).parent / "data" / f"{name}.h5", "r") as file:
        return {
            key: array.asstr("utf-8")[()] if array.dtype.kind == "S" else array[()]
            for key, array in file.items()
        }
