"""Turn a function into a command: spread its groups of options, and list them by heading."""

import inspect
from collections.abc import Callable, Iterator, Mapping
from copy import copy
from itertools import groupby
from typing import Annotated, Any, get_args, is_typeddict

from typer import Context, Typer
from typer.core import TyperCommand

import factorome as fo
from factorome.cli.messages import reported
from factorome.model.mentions import Option


class _Sectioned(TyperCommand):
    """Typer shows headings only through rich, which takes longer to import than all the rest."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        def heading(parameter: Any) -> str:
            kind = f"{parameter.param_type_name.capitalize()}s"
            return getattr(parameter, "rich_help_panel", None) or kind

        parameters = self.get_params(ctx)
        order = list(dict.fromkeys(map(heading, parameters)))
        for title, group in groupby(
            sorted(parameters, key=lambda p: order.index(heading(p))), heading
        ):
            with formatter.section(title):
                formatter.write_dl([row for p in group if (row := p.get_help_record(ctx))])


def add_command(app: Typer, function: Callable[..., None], name: str) -> None:
    """Register ``function``. Each of its ``TypedDict`` parameters gets the options given."""
    parameters = inspect.signature(function).parameters
    groups = {key: p.annotation for key, p in parameters.items() if is_typeddict(p.annotation)}

    def call(context: Context, **values: Any) -> None:
        for key, group in groups.items():
            taken = {option: values.pop(option) for option in group.__annotations__}
            values[key] = {k: v for k, v in taken.items() if v is not None and v is not False}
        with reported(_flags(context), debug=context.find_root().params["debug"]):
            function(**values)

    spread = [inspect.Parameter("context", inspect.Parameter.KEYWORD_ONLY, annotation=Context)]
    for key, parameter in parameters.items():
        if key in groups:
            spread += _options_of(groups[key])
        else:
            spread.append(parameter.replace(kind=parameter.KEYWORD_ONLY))
    vars(call)["__signature__"] = inspect.Signature(spread)
    call.__annotations__ = {parameter.name: parameter.annotation for parameter in spread}
    needs_any = any(parameter.default is parameter.empty for parameter in spread[1:])
    app.command(name, cls=_Sectioned, help=function.__doc__, no_args_is_help=needs_any)(call)


def _flags(context: Any) -> dict[str, str]:
    """The flag of each option, by its name in the library. The running command's spelling wins."""
    commands = [*context.find_root().command.commands.values(), context.command]
    options = (p for command in commands for p in command.params if p.param_type_name == "option")
    return {option.name: option.opts[0] for option in options}


def _options_of(group: Any) -> Iterator[inspect.Parameter]:
    for name, annotation in group.__annotations__.items():
        kind, option = get_args(annotation)
        option = copy(option)
        option.rich_help_panel = group.__doc__
        yield inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=False if kind is bool else None,
            annotation=Annotated[kind, option],
        )


def parameters_of(function: Callable[..., Any]) -> Mapping[str, inspect.Parameter]:
    """What a function of the library takes."""
    return inspect.signature(function).parameters


def refuse_foreign(options: Mapping[str, Any], function: Callable[..., Any], subject: str) -> None:
    """Refuse the options that ``function`` does not take, rather than ignore them."""
    if foreign := [f"{Option(name)}" for name in options if name not in parameters_of(function)]:
        them = "them" if len(foreign) > 1 else "it"
        raise fo.InputError(f"{subject} does not take {', '.join(foreign)}. Leave {them} out.")
