"""Enrichr's libraries by name: the only use of the network in factorome."""

import json
import logging
import os
import re
from difflib import get_close_matches
from pathlib import Path

from factorome.io.atomic import atomic_path
from factorome.model.errors import InputError, name_some
from factorome.model.mentions import Option

logger = logging.getLogger(__name__)

ORGANISMS = ("human", "mouse", "fly", "yeast", "worm", "fish")


def names_a_library(text: str) -> bool:
    """Whether this could name a library: it has no folder or extension, and is no file."""
    return re.fullmatch(r"[A-Za-z0-9][\w-]*", text) is not None and not Path(text).is_file()


def cached_library(name: str, organism: str) -> Path:
    """Return the library's GMT file in the user's cache, downloading it if it is not there."""
    if organism not in ORGANISMS:
        raise InputError(
            f"{Option('organism')} must be one of {name_some(ORGANISMS, 6)}, not {organism!r}."
        )
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    path = cache / "factorome" / "enrichr" / organism / f"{name}.gmt"
    if not path.exists():
        sets = _download(name, organism)
        path.parent.mkdir(parents=True, exist_ok=True)
        lines = ("\t".join([title, "", *genes]) + "\n" for title, genes in sets.items())
        with atomic_path(path) as temporary:
            temporary.write_text("".join(lines), encoding="utf-8")
    return path


def _download(name: str, organism: str) -> dict[str, list[str]]:
    """gseapy knows the addresses. Its own download would wait for ever on a silent server."""
    from gseapy.enrichr import EnrichrAPI

    from factorome.io.download import StalledError, download

    site = EnrichrAPI(organism).base_url
    logger.info("Downloading the %s library %s from Enrichr.", organism, name)
    try:
        listing = json.loads(download(f"{site}/datasetStatistics"))
        known = [library["libraryName"] for library in listing["statistics"]]
        if name in known:
            return _sets(download(f"{site}/geneSetLibrary?mode=text&libraryName={name}").decode())
    except (OSError, ValueError, LookupError, TypeError) as error:
        cause = error if isinstance(error, StalledError) else type(error).__name__
        raise InputError(
            f"There is no file {name!r}, and it could not be downloaded as an Enrichr library "
            f"({cause}). Check the name and the connection and try again, or pass a GMT file."
        ) from error
    similar = get_close_matches(name, known)
    raise InputError(
        f"{name!r} is neither a file nor one of Enrichr's {organism} libraries. "
        + (f"Similar libraries: {name_some(similar)}." if similar else "Check the spelling.")
    )


def _sets(text: str) -> dict[str, list[str]]:
    """Each line holds a name, a description, and genes that may carry a weight after a comma."""
    rows = (line.strip().split("\t") for line in text.split("\n"))
    sets = {row[0]: [cell.split(",")[0] for cell in row[2:] if cell] for row in rows if row[2:]}
    if not sets:
        raise ValueError("The reply holds no gene set.")
    return sets
