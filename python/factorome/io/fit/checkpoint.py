"""The finished trials of a search, kept on disk so that it can resume.

The file is JSON Lines: a header that identifies the search, then a line for each trial.
"""

import json
from collections.abc import Sequence
from os import PathLike
from pathlib import Path

from factorome.model.errors import InputError

_FORMAT = "factorome checkpoint 1"

Key = tuple[float, ...]


class Checkpoint:
    """Results by trial. ``identity`` holds a digest for each thing that must not have changed."""

    def __init__(self, path: str | PathLike[str], identity: dict[str, str]) -> None:
        self.path = Path(path).expanduser()
        self.results: dict[Key, Key] = {}
        try:
            with self.path.open("a+b") as file:
                file.seek(0)
                header = file.readline(1000)
                if header:
                    self._check(header, identity)
                    file.truncate(len(header) + self._read(file.read()))
        except OSError as error:
            raise InputError(f"Cannot use the checkpoint {self.path}: {error.strerror}.") from error
        if not header:
            self._append({"format": _FORMAT, **identity})

    def add(self, trial: Sequence[float], result: Sequence[float]) -> None:
        """Record a finished trial."""
        self._append([trial, result])

    def _append(self, entry: object) -> None:
        with self.path.open("a", encoding="ascii", newline="\n") as file:
            file.write(json.dumps(entry) + "\n")

    def _check(self, header: bytes, identity: dict[str, str]) -> None:
        try:
            stored = json.loads(header)
        except ValueError:
            stored = None
        if not isinstance(stored, dict) or stored.get("format") != _FORMAT:
            raise InputError(f"{self.path} exists and is not a checkpoint. Name another file.")
        changed = [name for name, digest in identity.items() if stored.get(name) != digest]
        if changed:
            raise InputError(
                f"The checkpoint {self.path} belongs to a search with other "
                f"{' and '.join(changed)}. Name another file, or delete it to start again."
            )

    def _read(self, body: bytes) -> int:
        """Load the whole lines, and return their length: an interruption may have cut the last."""
        whole = body[: body.rfind(b"\n") + 1]
        try:
            for line in whole.splitlines():
                trial, result = json.loads(line)
                self.results[tuple(trial)] = tuple(result)
        except (ValueError, TypeError) as error:
            raise InputError(f"The checkpoint {self.path} is damaged. Delete it.") from error
        return len(whole)
