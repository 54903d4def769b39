"""Enrichr's libraries by name: the only use of the network in factorome."""

import logging
import os
import re
import sys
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
    from difflib import get_close_matches

    import gseapy

    logger.info("Downloading the %s library %s from Enrichr.", organism, name)
    try:
        known = gseapy.get_library_name(organism)
        if name in known:
            return gseapy.get_library(name, organism, max_size=sys.maxsize)
    except Exception as error:  # gseapy raises plain Exception for a failed request
        raise InputError(
            f"There is no file {name!r}, and it could not be downloaded as an Enrichr library "
            f"({type(error).__name__}). Check the name and the connection, or pass a GMT file."
        ) from error
    similar = get_close_matches(name, known)
    raise InputError(
        f"{name!r} is neither a file nor one of Enrichr's {organism} libraries. "
        + (f"Similar libraries: {name_some(similar)}." if similar else "Check the spelling.")
    )
