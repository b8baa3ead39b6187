"""The result for a terminal. Everything is passed as `Text`, so that no name is read as markup."""

import io

from rich import box
from rich.cells import cell_len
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
_LEAST_NAME_WIDTH = 14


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
        console.print(_lay_out(table, console.width), crop=False)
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


def _lay_out(table: MetricTable, room: int) -> Table:
    """Long names fold to fit. Figures run past the edge instead: a cut one would mislead."""
    columns = zip(table.header, *table.rows, strict=True)
    name, *figures = (max(cell_len(text) for cell in cells for text in cell) for cells in columns)
    taken = sum(figures) + 2 * len(figures)
    name = min(name, max(room - taken, _LEAST_NAME_WIDTH))
    laid_out = Table(
        box=box.SIMPLE_HEAD,
        show_edge=False,
        padding=(0, 1, 0, 0),
        pad_edge=False,
        width=name + taken,
    )
    laid_out.add_column(_stacked(table.header[0]), width=name, overflow="fold")
    for heading, width in zip(table.header[1:], figures, strict=True):
        laid_out.add_column(_stacked(heading), width=width, justify="right")
    for row in table.rows:
        laid_out.add_row(*map(_stacked, row))
    return laid_out


def _stacked(cell: Cell) -> Text:
    return Text.assemble(cell.text, "\n", (cell.detail, "dim"))
