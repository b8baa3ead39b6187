"""A page for a terminal. Everything is passed as `Text`, so that no name is read as markup."""

import io
import math
from collections.abc import Iterator
from itertools import zip_longest

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from likelier.analysis.result import Check
from likelier.report.page import Cell, Page, Table, printable

_STYLES = {
    "winner": "bold green",
    "leader": "bold green",
    "safe": "bold cyan",
    "continue": "bold yellow",
    "invalid": "bold red",
    "error": "bold red",
    "warning": "bold yellow",
}
_PROSE_WIDTH = 88
_LEAST_NAME_WIDTH = 14
_GAP = "  "
_SIGNS, _ASCII = "─│┼●", "-|+o"  # a line, zero, zero on the line, and the middle
_WIDEST_BAR = 1  # a lift, past which the scale is squeezed so that small ones still show


def print_page(page: Page, console: Console) -> None:
    """Print the verdict, then the checks, then the tables."""
    width = min(console.width, _PROSE_WIDTH)

    def paragraph(text: Text) -> None:
        for line in text.wrap(console, width):
            line.rstrip()
            console.print(line)

    paragraph(
        Text.assemble((page.status.upper(), _STYLES.get(page.status, "bold")), _GAP, page.lead)
    )
    for check in page.checks:
        console.print()
        paragraph(check_text(check))
    for table in page.tables:
        console.print()
        paragraph(Text(table.title, "bold"))
        console.print(_lay_out(table, console), soft_wrap=True)
    if page.footnote:
        console.print()
        paragraph(Text(page.footnote, "dim"))


def check_text(check: Check) -> Text:
    """A check, led by its level."""
    label = (f"{check.level.title()}: ", _STYLES.get(check.level, "bold"))
    return Text.assemble(label, printable(check.message))


def to_text(page: Page) -> str:
    """The terminal's view, without colour."""
    text = io.StringIO()
    print_page(page, Console(file=text, width=_PROSE_WIDTH, color_system=None, force_jupyter=False))
    return text.getvalue().rstrip()


def _lay_out(table: Table, console: Console) -> Text:
    """Long names fold to fit. Figures run past the edge instead: a cut one would mislead.

    Rich's own table takes a millisecond a row, and would cut them.
    """
    columns = zip(table.header, *table.rows, strict=True)
    widths = [max(cell_len(text) for cell in cells for text in cell[:2]) for cells in columns]
    signs = _ASCII if console.options.ascii_only else _SIGNS
    bars = [cell.bar for row in table.rows for cell in row if cell.bar]
    spare = console.width - sum(widths[table.labels :]) - len(_GAP) * (len(widths) - 1)
    # The narrowest first, so that what it leaves of its share goes to the others.
    for done, index in enumerate(sorted(range(table.labels), key=widths.__getitem__)):
        widths[index] = min(widths[index], max(spare // (table.labels - done), _LEAST_NAME_WIDTH))
        spare -= widths[index]

    def folded(text: str, width: int) -> list[str]:
        if cell_len(text) <= width:
            return [text] if text else []
        return [line.plain.rstrip() for line in Text(text).wrap(console, width)]

    reach = min([0, *(bar[0] for bar in bars)]), max([0, *(bar[2] for bar in bars)])

    def stacked(cell: Cell, width: int, style: str) -> list[tuple[str, str]]:
        """A cell's lines, each with its style."""
        own = [(line, style) for line in folded(cell.text, width) or [""]]
        own += [(line, "dim") for line in folded(cell.detail, width)]
        return own + ([(_bar(cell.bar, reach, width, signs), "cyan")] if cell.bar else [])

    def lines(row: list[Cell], style: str) -> Iterator[Text]:
        cells = (stacked(cell, width, style) for cell, width in zip(row, widths, strict=True))
        for parts in zip_longest(*cells, fillvalue=("", "")):
            line = Text()
            for index, (part, own) in enumerate(parts):
                padding = " " * (widths[index] - cell_len(part))
                padded = f"{part}{padding}" if index < table.labels else f"{padding}{part}"
                line.append(padded + _GAP, own)
            line.rstrip()
            yield line

    rule = Text(signs[0] * (sum(widths) + len(_GAP) * (len(widths) - 1)))
    body = (line for row in table.rows for line in lines(row, ""))
    return Text("\n").join([*lines(table.header, "bold"), rule, *body])


def _bar(
    bar: tuple[float, float, float], reach: tuple[float, float], width: int, signs: str
) -> str:
    """An interval on the table's common scale. It touches zero's mark only if it holds zero."""
    least, most = (math.asinh(end / _WIDEST_BAR) for end in reach)
    step = (most - least) / (width - 3) or 1
    zero = math.ceil(-least / step)

    def place(value: float) -> int:
        steps = math.asinh(value / _WIDEST_BAR) / step
        return zero + int(math.copysign(max(round(abs(steps)), value != 0), value))

    (low, middle, high), marks = map(place, bar), [" "] * width
    marks[low : high + 1] = signs[0] * (high + 1 - low)
    marks[middle], marks[zero] = signs[3], signs[2 if low <= zero <= high else 1]
    return "".join(marks)
