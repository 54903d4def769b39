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
        from factorome.io.export import fit_tables

        self._save_fit()
        fit = self.fit
        for name, table in fit_tables(fit).items():
            self._step(f"{name}.csv", self._put, name, table)
        self._table("selected_genes", lambda: selected_only(fo.select_genes(fit)), asked=False)
        if len(fit.samples.columns):
            self._table("associations", lambda: fo.associate(fit, **associating), bool(associating))
        if "gene_sets" in naming:
            self._table("enrichment", lambda: fo.enrich(fit, **naming), asked=True)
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

    def _table(self, name: str, compute: Callable[[], Any], asked: bool) -> None:
        """A table that nobody asked for is left out, with a note, where the fit cannot give it."""

        def make() -> None:
            try:
                table = compute()
            except fo.InputError as refusal:
                if asked:
                    raise
                logger.info("There is no %s.csv. %s", name, refusal.text)
            else:
                self._put(name, table)

        self._step(f"{name}.csv", make)

    def _put(self, name: str, table: Any) -> None:
        from factorome.io.export import write_table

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


def selected_only(selection: Any) -> Any:
    """The rows of ``select_genes`` that were selected."""
    return selection[selection["selected"].to_numpy(bool)].drop(columns="selected")
