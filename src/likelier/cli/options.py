"""The options that a Python function declares, as a command's."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any, Literal, get_args

from cyclopts import Group, Parameter

from likelier.options import Function, Option, option_of

_ORDER = "Test Variants Policies Runs Data Verdict Model Chains Events Files"
_GROUPS = {name: Group.create_ordered(name) for name in _ORDER.split()}
_GROUPS["Output"] = Group("Output")  # with no order, so that it comes last in every command


def described(option: Option) -> Parameter:
    """An option's place and words in the help."""
    return Parameter(
        option.flag,
        group=_GROUPS[str(option.group)],
        metavar=option.metavar,
        help=option.help,
        allow_leading_hyphen=option.is_signed,
    )


_FORMAT = described(Option("Output", "FORMAT", "How to print the result."))
Format = Annotated[Literal["table", "json", "csv", "markdown"], _FORMAT]
OptionalFormat = Annotated[Literal["table", "json", "csv", "markdown"] | None, _FORMAT]
TextFormat = Annotated[Literal["table", "json", "markdown"], _FORMAT]


def with_options_of(function: Callable[..., object]) -> Callable[[Function], Function]:
    """Give a command that takes `**options` those of the function."""

    def decorate(command: Function) -> Function:
        own = inspect.signature(command).parameters.values()
        added = [
            each.replace(
                kind=each.KEYWORD_ONLY,
                annotation=Annotated[_typed_as(each, option), described(option)],
            )
            for each in inspect.signature(function).parameters.values()
            if (option := option_of(each)) and option.group
        ]
        parameters = [
            *(x for x in own if x.kind == x.VAR_POSITIONAL),
            *added,
            *(x for x in own if x.kind == x.KEYWORD_ONLY),
        ]
        command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        command.__annotations__ = {each.name: each.annotation for each in parameters}
        return command

    return decorate


def _typed_as(parameter: inspect.Parameter, option: Option) -> Any:
    """Flags and plain numbers keep their type. All else is text, which the function reads."""
    declared = get_args(parameter.annotation)[0]
    is_plain = declared in (bool, int, int | None, float | None)
    return option.typed_as or (declared if is_plain else str)
