"""Results, as text for people and for programs."""

from collections.abc import Callable

from likelier.analysis.result import Result, Results
from likelier.errors import find_name
from likelier.report import markup
from likelier.report.exports import to_csv, to_json
from likelier.report.tables import page_of
from likelier.report.terminal import to_text

FORMATS: dict[str, Callable[[Result | Results], str]] = {
    "table": lambda result: to_text(page_of(result)),
    "json": to_json,
    "csv": to_csv,
    "markdown": lambda result: markup.to_markdown(page_of(result)),
}


def render(result: Result | Results, format: str) -> str:
    """The result in one of the `FORMATS`."""
    return FORMATS[find_name(format, FORMATS, "format")](result)


def to_html(result: Result | Results) -> str:
    """The result for a notebook."""
    return markup.to_html(page_of(result))
