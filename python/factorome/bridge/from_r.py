"""R objects to AnnData through rpy2, by running the R package's own input code."""

import atexit
import os
import pkgutil
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from factorome.bridge.decode import decode
from factorome.bridge.embedded_r import rinterface
from factorome.model.errors import InputError, warn

if TYPE_CHECKING:
    from anndata import AnnData

R_SOURCES = (
    "codec.R",
    "input.R",
    "input-containers.R",
    "input-seurat.R",
    "input-tables.R",
    "input-disk.R",
)


def from_r(obj: Any, *, assay: str | None = None) -> "AnnData":
    """Convert an R object that holds expression data.

    The values are those that the R package would fit: a DESeqDataSet's VST, a Seurat object's
    SCT residuals, a SingleCellExperiment's ``logcounts``. This needs R and rpy2.

    Parameters
    ----------
    obj
        An rpy2 object: a matrix, dgCMatrix or data frame with genes in rows, a
        SummarizedExperiment or one of its subclasses, an ExpressionSet, a DGEList, a Seurat
        object, a MultiAssayExperiment, or the result of ``sctransform::vst``.
    assay
        The assay to take instead, such as ``"counts"``. Of a MultiAssayExperiment, the
        experiment; its samples take their primary names, so that the views match.

    Returns
    -------
    AnnData
        Samples x genes, with the sample table in ``obs`` and the gene table in ``var``. Sparse
        values stay sparse. ``uns["factorome_normalized"]`` names any normalisation.

    Examples
    --------
    >>> import factorome as fo
    >>> from rpy2.robjects import r  # doctest: +SKIP
    >>> adata = fo.from_r(r("factorome::influenzaData()"))  # doctest: +SKIP
    """
    if not isinstance(obj, rinterface().Sexp):
        raise InputError(
            f"from_r() takes an R object from rpy2, not a {type(obj).__name__}. "
            "For an .rds file, use read()."
        )
    return _convert("convertObject", obj, assay)


def read_r_file(path: Path, *, assay: str | None = None) -> "AnnData":
    """Read the expression data in an ``.rds`` file, or the one data set in an ``.rda`` file."""
    return _convert("convertFile", rinterface().StrSexpVector([os.fspath(path)]), assay)


def _convert(function: str, source: Any, assay: str | None) -> "AnnData":
    r = rinterface()
    choice = r.NULL if assay is None else r.StrSexpVector([assay])
    reply = decode(_as_node(_r_code()[function](source, choice)))
    for note in reply["notes"]:
        warn(note.replace("assay.type", "assay"))
    if reply["error"] is not None:
        raise InputError(reply["error"].replace("assay.type", "assay"))
    return reply["value"]


def _answer(name: Any, arguments: Any) -> Any:
    """Run a function for R's input code: one that returns a truth value or whole numbers.

    An error cannot pass through R's frames, so it goes back as text.
    """
    r = rinterface()
    try:
        value = pkgutil.resolve_name(f"factorome.{name[0]}")(*decode(_as_node(arguments)))
    except BaseException as error:
        return r.StrSexpVector([f"{type(error).__name__}: {error}"])
    return r.BoolSexpVector([value]) if isinstance(value, bool) else r.IntSexpVector(value)


def _as_node(value: Any) -> Any:
    """Turn a packed value into the dicts, lists, strings and buffers that reticulate gives."""
    r = rinterface()
    if isinstance(value, r.StrSexpVector):
        return value[0]
    if not isinstance(value, r.ListSexpVector):
        return np.array(value.memoryview()).ravel(order="F") if len(value) else np.empty(0)
    items = [_as_node(item) for item in value]
    if value.names is r.NULL:
        return items
    node = dict(zip(value.names, items, strict=True))
    return node["octets"].astype(np.uint8) if "octets" in node else node


@cache
def _answer_in_r() -> Any:
    """R's handle on ``_answer``. It is kept here, because R's reference does not keep it alive."""
    handle = rinterface().rternalize(_answer)
    atexit.register(_answer_in_r.cache_clear)  # freed any later, it makes rpy2 print a traceback
    return handle


@cache
def _r_code() -> Any:
    """An R environment that holds the input code, apart from the user's workspace."""
    r = rinterface()
    here = Path(__file__).resolve().parent
    # A wheel ships the files; a checkout has them in the R package.
    folder = here / "r" if (here / "r").is_dir() else here.parents[2] / "R"
    environment = r.baseenv["new.env"](parent=r.baseenv)
    for path in [*(folder / name for name in R_SOURCES), here / "from_r.R"]:
        r.baseenv["sys.source"](r.StrSexpVector([str(path)]), environment)
    environment["answer"] = _answer_in_r()
    return environment
