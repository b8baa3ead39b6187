"""The result for a terminal. Everything is passed as `Text`, so that no name is read as markup."""

import io

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from likelier.analysis.result import Check, Result
from likelier.report.tables import Cell, MetricTable, metric_tables, printable

_STYLES = {
    "winner": "bold green",
    "leader": "bold green",
    "safe": "bold cyan",
    "continue": "bold yellow",
    "invalid": "bold red",
    "error": "bold red",
    "warning": "bold yellow",
    "note": "bold",
}
_PROSE_WIDTH = 88
_NAME_WIDTH = 28


def print_result(result: Result, console: Console) -> None:
    """Print the verdict, then the checks, then each metric's table."""
    width = min(console.width, _PROSE_WIDTH)

    def paragraph(text: Text) -> None:
        for line in text.wrap(console, width):
            line.rstrip()
            console.print(line)

    status = result.verdict.status
    paragraph(
        Text.assemble((status.upper(), _STYLES[status]), "  ", printable(result.verdict.summary))
    )
    for check in result.checks:
        console.print()
        paragraph(check_text(check))
    tables = metric_tables(result)
    for table in tables:
        console.print()
        paragraph(Text(table.title, "bold"))
        # A table too wide for the window runs past its edge: a cut figure would mislead.
        laid_out = _lay_out(table)
        laid_out.width = console.measure(
            laid_out, options=console.options.update_width(1000)
        ).maximum
        console.print(laid_out, crop=False)
    for footnote in dict.fromkeys(table.footnote for table in tables):
        console.print()
        paragraph(Text(footnote, "dim"))


def check_text(check: Check) -> Text:
    """A check, led by its level."""
    return Text.assemble(
        (f"{check.level.title()}: ", _STYLES[check.level]), printable(check.message)
    )


def to_text(result: Result) -> str:
    """The terminal's view, without colour."""
    page = io.StringIO()
    print_result(
        result, Console(file=page, width=_PROSE_WIDTH, color_system=None, force_jupyter=False)
    )
    return "\n".join(line.rstrip() for line in page.getvalue().splitlines())


def _lay_out(table: MetricTable) -> Table:
    laid_out = Table(box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 1, 0, 0), pad_edge=False)
    laid_out.add_column(_stacked(table.header[0]), max_width=_NAME_WIDTH, overflow="fold")
    for heading in table.header[1:]:
        laid_out.add_column(_stacked(heading), justify="right", no_wrap=True)
    for row in table.rows:
        laid_out.add_row(*map(_stacked, row))
    return laid_out


def _stacked(cell: Cell) -> Text:
    return Text.assemble(cell.text, "\n", (cell.detail, "dim"))
