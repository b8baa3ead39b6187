"""How an option is declared: once, with its help, for Python and for the command line.

    cap: Annotated[str | None, Option("Model", "QUANTILE", "Hold amounts to this.")] = None

That is a parameter of a function, or a field of the frozen dataclass that a function `takes`.
"""

import inspect
import textwrap
from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

Keywords = ParamSpec("Keywords")
Options = TypeVar("Options")
Done = TypeVar("Done")
Function = TypeVar("Function", bound=Callable[..., Any])


@dataclass(frozen=True)
class Option:
    """An option's place and words in the help."""

    group: str | None  # None for one that only Python has
    metavar: str | None
    help: str
    typed_as: object = None  # on the command line, where that is not plain from its Python type
    flag: str | None = None  # likewise
    is_signed: bool = False  # its value may start with a minus


def option_of(parameter: inspect.Parameter) -> Option | None:
    """What a parameter declares, if it is an option."""
    return next(iter(getattr(parameter.annotation, "__metadata__", ())), None)


def documented(function: Function) -> Function:
    """Add each option's help to the function's docstring."""
    parameters = inspect.signature(function).parameters.values()
    helps = (f"{x.name}: {option.help}" for x in parameters if (option := option_of(x)))
    lines = (textwrap.fill(x, 96, initial_indent="    ", subsequent_indent=" " * 8) for x in helps)
    function.__doc__ = "\n".join([inspect.cleandoc(function.__doc__ or ""), "", "Options:", *lines])
    return function


def takes(
    declared: Callable[Keywords, Options],
    complete: Callable[[dict[str, Any]], dict[str, Any]] = dict,
) -> Callable[[Callable[[Any, Options], Done]], Callable[Concatenate[Any, Keywords], Done]]:
    """Turn `function(data, options)` into `function(data, **options)`, with their signature.

    `complete` may add to the options that were given.
    """

    def decorate(function: Callable[[Any, Options], Done]) -> Callable[..., Done]:
        own, options = inspect.signature(function), inspect.signature(declared).parameters.values()
        data = next(iter(own.parameters.values()))

        @wraps(function)
        def with_keywords(*given: Any, **keywords: Any) -> Done:
            given += (keywords.pop(data.name),) if data.name in keywords else ()
            return function(*given, declared(**complete(keywords)))  # type: ignore[call-arg]

        with_keywords.__signature__ = own.replace(parameters=[data, *options])  # type: ignore[attr-defined]
        return documented(with_keywords)

    return decorate


def values_of(options: object, declared: Any) -> dict[str, Any]:
    """Those of the options that a dataclass declares."""
    return {
        x.name: getattr(options, x.name)
        for x in fields(declared)
        if x.init and hasattr(options, x.name)
    }
