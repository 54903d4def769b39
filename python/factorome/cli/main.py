"""The ``factorome`` command. Nothing heavy is imported until a command runs."""

import atexit
import gc
from collections.abc import Callable
from typing import Annotated

from typer import Exit, Option, Typer

import factorome as fo
from factorome.cli import associating, data, demo, fitting, replicating, translating, verbs, views
from factorome.cli.command import add_command


def doctor() -> None:
    """Check the installation."""
    from factorome.doctor import diagnose

    diagnosis = diagnose()
    print(diagnosis)
    if not diagnosis.ok:
        raise Exit(1)


COMMANDS: tuple[Callable[..., None], ...] = (
    *(demo.demo, fitting.run, fitting.tune),
    *(views.show, views.report, views.plot, views.export),
    *(verbs.select, associating.associate, associating.contrasts),
    *(verbs.enrich, verbs.match, verbs.embed),
    *(replicating.project, replicating.transfer, replicating.preservation),
    *(replicating.fitted, replicating.residuals),
    *(data.annotate, data.convert, data.pseudobulk, data.join_orthologs),
    *(translating.translate, data.gene_sets, data.influenza, data.simulate, doctor),
)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"factorome {fo.__version__}")
        raise Exit


def _before_any_command(
    version: Annotated[
        bool, Option("--version", help="Print the version.", callback=_print_version, is_eager=True)
    ] = False,
    debug: Annotated[bool, Option("--debug", help="Show the traceback of an error.")] = False,
    progress: Annotated[bool, Option(help="Show how far a long command has come.")] = True,
) -> None:
    """Find gene programmes in expression data without labels. Start with: factorome demo"""
    fo.show_progress(progress)


def build_app() -> Typer:
    """The command and all its subcommands."""
    app = Typer(
        callback=_before_any_command,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    for command in COMMANDS:
        add_command(app, command, command.__name__.replace("_", "-"))
    return app


def main() -> None:
    """Run the command line, and exit with its status."""
    # A third of a short command would go to searching the imported libraries for garbage.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
    build_app()(prog_name="factorome")
