"""Results to standard output, and progress and stray checks to standard error."""

from collections.abc import Iterable, Sequence

from rich.console import Console
from rich.text import Text

import likelier as lk
from likelier.analysis.records import Printable
from likelier.report import page_of
from likelier.report.page import printable
from likelier.report.terminal import check_text, print_page


def with_progress(names: Sequence[str]) -> Iterable[str]:
    from rich.progress import track  # noqa: PLC0415 - only --by needs it

    console = Console(stderr=True)
    return track(
        names, "Experiments", console=console, transient=True, disable=not console.is_terminal
    )


def show(result: Printable, format: str) -> None:
    if format == "table":
        print_page(page_of(result), Console())
        return
    # Unlike print, this is quiet on a closed pipe.
    Console().out(result.render(format), highlight=False)
    if format == "csv" and isinstance(result, lk.Result | lk.Results):
        # The one format with no place for the checks.
        errors = Console(stderr=True)
        for each in result if isinstance(result, lk.Results) else [result]:
            for check in each.checks:
                name = "" if each.name is None else f"{printable(each.name)}: "
                errors.print(Text(name) + check_text(check), soft_wrap=True)
