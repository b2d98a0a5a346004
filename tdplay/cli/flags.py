"""Command-line flags made from the fields of `Settings` classes."""

import dataclasses
import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

from tdplay.core.settings import Settings, flag_of

Command = Callable[..., None]


def with_flags(*classes: type[Settings]) -> Callable[[Command], Command]:
    """Give a command a flag for each field. Those that were typed arrive in its `**settings`."""

    def decorate(command: Command) -> Command:
        signature = inspect.signature(command)
        own = [p for p in signature.parameters.values() if p.kind != p.VAR_KEYWORD]
        flags: dict[str, inspect.Parameter] = {}
        for field in (field for cls in classes for field in dataclasses.fields(cls)):
            flags.setdefault(field.name, _parameter(field))

        @functools.wraps(command)
        def run(**given: Any) -> None:
            command(**{k: v for k, v in given.items() if k not in flags or v is not None})

        parameters = [*own, *flags.values()]
        run.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return run

    return decorate


def _parameter(field: dataclasses.Field[Any]) -> inspect.Parameter:
    flag, help = flag_of(field.name), field.metadata["help"]
    annotation: Any = Annotated[str | None, typer.Option(flag, help=help, metavar="VALUE")]
    if field.type in (bool, bool | None):
        annotation = Annotated[bool | None, typer.Option(f"{flag}/--no-{flag[2:]}", help=help)]
    return inspect.Parameter(
        field.name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )
