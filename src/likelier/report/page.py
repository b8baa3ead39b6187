"""What every layout shows: a lead, the checks, and tables of printable text."""

import re
from typing import NamedTuple

from likelier.analysis.result import Check

# Control characters, and those that reverse the direction of the text after them.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


class Cell(NamedTuple):
    """A figure, and a lesser one that goes under or beside it."""

    text: str = ""
    detail: str = ""
    bar: tuple[float, float, float] | None = None  # an interval's ends and middle, for a terminal


class Table(NamedTuple):
    """Rows under a title, with the sentences that explain them."""

    title: str
    header: list[Cell]
    rows: list[list[Cell]]
    notes: list[str]
    labels: int = 1  # the leading columns that hold names, not figures


class Page(NamedTuple):
    """One word and a few sentences, and what stands behind them."""

    status: str
    lead: str
    checks: list[Check]
    tables: list[Table]

    @property
    def footnote(self) -> str:
        """The tables' notes, each once."""
        return " ".join(dict.fromkeys(note for table in self.tables for note in table.notes))


class Highlight(NamedTuple):
    """A figure to take in at a glance."""

    label: str
    figure: str
    detail: str = ""
    section: int | None = None  # the number of the one that it links to


class Cover(NamedTuple):
    """The first box of a report."""

    subject: str
    headline: str
    lead: str
    highlights: list[Highlight]
    tone: str = "info"


def printable(text: str) -> str:
    """Text in which nothing can act on a terminal or break a line."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)
