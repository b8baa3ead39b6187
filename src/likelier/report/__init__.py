"""Results, as text for people and for programs."""

import json
from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any

from likelier.analysis.records import Record
from likelier.files import AnyPath, check_writable, write_whole
from likelier.report import markup
from likelier.report.page import Page
from likelier.report.terminal import to_text
from likelier.validation import find_name

# By the result's type, and by name, so that none waits for another's imports.
_PAGES = {
    "Result": "tables:analysis_page",
    "Results": "overview:overview_page",
    **dict.fromkeys(["Simulation", "Simulations"], "simulation:simulation_page"),
    "McmcResult": "mcmc:mcmc_page",
    "Plan": "plan:plan_page",
}
_SHEETS = {
    **dict.fromkeys(["Result", "Results"], "exports:to_csv"),
    **dict.fromkeys(["Simulation", "Simulations"], "simulation:simulation_csv"),
}


def render(result: Record, format: str) -> str:
    """The result as a table, or as JSON, Markdown or CSV."""
    formats: dict[str, Callable[[], str]] = {
        "table": lambda: to_text(page_of(result)),
        "json": lambda: _indented(json.dumps(result.to_dict(), allow_nan=False)),
        "markdown": lambda: markup.to_markdown(page_of(result)),
    }
    if type(result).__name__ in _SHEETS:
        formats["csv"] = lambda: _late(_SHEETS, result)
    return formats[find_name(format, formats, "format")]()


def to_html(result: Record) -> str:
    """The result for a notebook."""
    return markup.to_html(page_of(result))


def write_report(result: Record, path: AnyPath, command: str | None) -> None:
    """The result as one HTML file."""
    check_writable(path, ".html", ".htm")
    # Late, since Matplotlib takes half a second.
    from likelier.report.document import to_document  # noqa: PLC0415
    from likelier.report.sections import sections_of  # noqa: PLC0415

    page = page_of(result)
    write_whole(path, to_document(result, page, *sections_of(result, page), command).encode())


def page_of(result: Record) -> Page:
    """What every layout shows of the result."""
    page: Page = _late(_PAGES, result)
    return page


def _late(functions: dict[str, str], result: Record) -> Any:
    return resolve_name(f"likelier.report.{functions[type(result).__name__]}")(result)


def _indented(text: str) -> str:
    import msgspec  # noqa: PLC0415 - only JSON needs it; Python's own indenting takes seconds

    return msgspec.json.format(text, indent=2)
