"""The report: one HTML file, with its charts inside it."""

import base64
from collections.abc import Callable, Sequence
from functools import cache
from importlib.metadata import version
from typing import Any, NamedTuple

from jinja2 import Environment, PackageLoader
from matplotlib.figure import Figure

from likelier.analysis.records import Record
from likelier.analysis.result import Check
from likelier.report.charts.dark import themed
from likelier.report.charts.style import image
from likelier.report.cover import cover_of
from likelier.report.page import Cover, Page, Table, printable

_WIDTH = 4.3  # inches: a chart's text stays legible on a phone, and two fit across a desktop


class Picture(NamedTuple):
    """A chart, and the words that stand for it."""

    source: str
    alternative: str
    caption: str = ""  # how to read it


class Section(NamedTuple):
    """A heading, and the charts and tables under it."""

    title: str
    pictures: list[Picture]
    tables: list[Table]
    about: str = ""
    checks: Sequence[Check] = ()
    facts: Sequence[tuple[str, str]] = ()  # each after its label


def picture(alternative: str, chart: Callable[..., object], *given: Any, **options: Any) -> Picture:
    """A chart as an image inside the page."""
    chart(*given, **options, ax=(figure := Figure((_WIDTH, _WIDTH))))
    content = base64.b64encode(themed(image(figure, "svg"))).decode()
    return Picture(f"data:image/svg+xml;base64,{content}", printable(alternative))


@cache
def templates() -> Environment:
    """The pages' templates, in which everything is escaped."""
    found = Environment(loader=PackageLoader(__package__), autoescape=True, trim_blocks=True)
    found.filters["printable"] = printable
    return found


def to_document(
    result: Record,
    page: Page,
    sections: list[Section],
    method: list[str],
    command: str | None,
    cover: Cover | None = None,
) -> str:
    """The whole file: the verdict, failed checks, the sections, notes, and last the method."""
    return (
        templates()
        .get_template("report.html")
        .render(
            page=page,
            cover=cover or cover_of(result, page),
            sections=sections,
            method=method,
            recipe=command and "\n".join(map(printable, command.split("\n"))),
            version=version("likelier"),
        )
    )
