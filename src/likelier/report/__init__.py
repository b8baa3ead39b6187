"""Results, as text for people and for programs."""

from collections.abc import Callable

from likelier.analysis.result import Result
from likelier.errors import find_name
from likelier.report.exports import to_csv, to_json
from likelier.report.markup import to_html, to_markdown
from likelier.report.terminal import to_text

__all__ = ["FORMATS", "render", "to_html"]

FORMATS: dict[str, Callable[[Result], str]] = {
    "table": to_text,
    "json": to_json,
    "csv": to_csv,
    "markdown": to_markdown,
}


def render(result: Result, format: str) -> str:
    """The result in one of the `FORMATS`."""
    return FORMATS[find_name(format, FORMATS, "format")](result)
