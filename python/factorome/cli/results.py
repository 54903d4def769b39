"""Write the results of a run: the fit first, so that nothing that follows can lose it."""

import shlex
import sys
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import factorome as fo
from factorome.cli.command import parameters_of
from factorome.cli.messages import explain, logger
from factorome.cli.outputs import FIT, REPORT, ResultFolder


def record_of(result: object) -> str:
    """The version, the command and the printout of what it gave."""
    return f"factorome {fo.__version__}\n$ {shlex.join(['factorome', *sys.argv[1:]])}\n\n{result}\n"


@dataclass
class Results:
    """The files of one fit, and the tables that were computed for them."""

    fit: "fo.Factorization"
    folder: ResultFolder
    tables: dict[str, Any] = field(default_factory=dict)
    failed: list[str] = field(default_factory=list)

    def write(
        self, naming: Mapping[str, Any], associating: Mapping[str, Any], **extra: Any
    ) -> None:
        """Save the fit, and then whatever else can be made. ``extra`` is for the report."""
        from factorome.analysis.export import table_makers

        self._save_fit()
        for name, make in table_makers(self.fit, naming, associating).items():
            self._step(f"{name}.csv", self._put, name, make)
        self._step(REPORT, self._report, {**naming, **associating, **extra})

    def finish(self) -> None:
        """Say where the results are, or which of them are missing."""
        path = self.folder.path
        if self.failed:
            raise fo.InputError(
                f"{', '.join(self.failed)} could not be made. The fit is safe in {path / FIT}: "
                "`factorome export` makes its tables and report without fitting again."
            )
        print(f"\nOpen {path / REPORT} to see the results. The fit and its tables are beside it.")

    def _save_fit(self) -> None:
        from factorome.io.atomic import atomic_path

        try:
            folder = self.folder.check()  # another run may have written here meanwhile
            if folder.keeps_fit:
                folder.begin(record_of(self.fit))
                return
            folder.path.mkdir(parents=True, exist_ok=True)
            with atomic_path(folder.path / FIT) as temporary:
                fo.save(self.fit, temporary)
                folder.begin(record_of(self.fit))
        except (fo.InputError, OSError) as error:
            refuge = Path(tempfile.mkdtemp(prefix="factorome-")) / FIT
            fo.save(self.fit, refuge)
            raise fo.InputError(f"{explain(error)} The fit was saved as {refuge}.") from error

    def _put(self, name: str, make: Callable[[], Any]) -> None:
        from factorome.io.export import write_table

        if (table := make()) is not None:
            self.tables[name] = table
            write_table(table, self.folder.path / f"{name}.csv")

    def _report(self, options: Mapping[str, Any]) -> None:
        taken = {name: value for name, value in options.items() if name in parameters_of(fo.report)}
        fo.report(self.fit, self.folder.path / REPORT, **taken)

    def _step(self, file: str, make: Callable[..., object], *arguments: Any) -> None:
        try:
            make(*arguments)
        except Exception as error:
            logger.error("%s: %s", file, explain(error))
            self.failed.append(file)
