"""The report: one HTML file, with its charts inside it."""

import base64
import inspect
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import timedelta
from functools import cache
from importlib.metadata import version
from typing import Any, NamedTuple

from jinja2 import Environment, PackageLoader
from matplotlib.figure import Figure

from likelier.analysis.learnt import LearntPrior
from likelier.analysis.records import Call, Printable
from likelier.analysis.result import Check, Result
from likelier.report.charts.style import image
from likelier.report.page import Page, Table, printable

_WIDTH = 4.3  # inches: a chart's text stays legible on a phone, and two fit across a desktop


class Picture(NamedTuple):
    """A chart, and the words that stand for it."""

    source: str
    alternative: str


class Section(NamedTuple):
    """A heading, and the charts and tables under it."""

    title: str
    pictures: list[Picture]
    tables: list[Table]
    about: str = ""
    checks: Sequence[Check] = ()


def picture(alternative: str, chart: Callable[..., object], *given: Any, **options: Any) -> Picture:
    """A chart as an image inside the page."""
    chart(*given, **options, ax=(figure := Figure((_WIDTH, _WIDTH))))
    content = base64.b64encode(image(figure, "svg")).decode()
    return Picture(f"data:image/svg+xml;base64,{content}", printable(alternative))


@cache
def templates() -> Environment:
    """The pages' templates, in which everything is escaped."""
    found = Environment(loader=PackageLoader(__package__), autoescape=True, trim_blocks=True)
    found.filters["printable"] = printable
    return found


def to_document(
    result: Printable,
    page: Page,
    sections: list[Section],
    method: list[str],
    command: str | None,
    template: str = "report.html",
    **extra: object,
) -> str:
    """The whole file: the verdict, failed checks, the sections, notes, and last the method."""
    choice = result.verdict.choice if isinstance(result, Result) else None
    return (
        templates()
        .get_template(template)
        .render(
            page=page,
            choice=printable(choice or ""),
            is_control=isinstance(result, Result) and choice == result.control,
            sections=sections,
            method=method,
            recipe=printable(command)
            if command
            else result._call and "\n".join(_python(result._call)),
            version=version("likelier"),
            **extra,
        )
    )


def _literal(given: Any) -> str:
    """Python that gives the value again."""
    if isinstance(given, os.PathLike) or hasattr(given, "tolist"):
        return _literal(os.fspath(given) if isinstance(given, os.PathLike) else given.tolist())
    if isinstance(given, Mapping):
        return "{" + ", ".join(f"{_literal(x)}: {_literal(y)}" for x, y in given.items()) + "}"
    if isinstance(given, list | tuple):
        inside = ", ".join(map(_literal, given))
        return f"({inside})" if isinstance(given, tuple) and len(given) > 1 else f"[{inside}]"
    if isinstance(given, timedelta):
        return repr(f"{given.total_seconds():f}s")
    if isinstance(given, LearntPrior):
        return "your_learnt_prior"
    is_ours = type(given).__module__.startswith("likelier")
    return "your_table" if given is ... else f"{'lk.' * is_ours}{given!r}"


def _python(call: Call) -> Iterator[str]:
    """The call, less the arguments that were left as they are."""
    yield f"lk.{call.function.__name__}("
    for name, parameter in inspect.signature(call.function).parameters.items():
        if (given := call.arguments.get(name, parameter.default)) is not parameter.default:
            yield printable(f"    {name}={_literal(given)},")
    yield ")"
