"""Results, as text for people and for programs."""

import json
from collections.abc import Callable

from likelier.analysis.records import Printable
from likelier.analysis.result import Result, Results
from likelier.errors import find_name
from likelier.report import markup
from likelier.report.exports import to_csv
from likelier.report.page import Page
from likelier.report.tables import analysis_page
from likelier.report.terminal import to_text


def render(result: Printable, format: str) -> str:
    """The result as a table, or as JSON, Markdown or CSV."""
    formats: dict[str, Callable[[], str]] = {
        "table": lambda: to_text(page_of(result)),
        "json": lambda: json.dumps(result.to_dict(), indent=2, allow_nan=False),
        "markdown": lambda: markup.to_markdown(page_of(result)),
    }
    if isinstance(result, Result | Results):
        formats["csv"] = lambda: to_csv(result)
    return formats[find_name(format, formats, "format")]()


def to_html(result: Printable) -> str:
    """The result for a notebook."""
    return markup.to_html(page_of(result))


def page_of(result: Printable) -> Page:
    """What every layout shows of the result."""
    if isinstance(result, Result | Results):
        return analysis_page(result)
    from likelier.report.mcmc import mcmc_page  # noqa: PLC0415 - nothing else needs its imports

    return mcmc_page(result)  # type: ignore[arg-type]
