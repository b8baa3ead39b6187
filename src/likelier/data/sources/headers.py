"""Where a sheet's table begins, under any title, and what its columns are called."""

import re
from collections import Counter
from collections.abc import Sequence
from statistics import median_high
from typing import NamedTuple

from likelier.data.experiment import Note
from likelier.errors import InputError, count_of

HEAD_ROWS = 200  # in which the header is looked for
_FIGURE = re.compile(r"\W*\d[\d\W]*")


class Header(NamedTuple):
    """A row of column names."""

    place: int
    columns: list[str]
    notes: list[Note]


def find_header(rows: Sequence[Sequence[str]], name: str) -> Header:
    """The row that heads the first rows of data."""
    cells = [[cell.strip() for cell in row] for row in rows[:HEAD_ROWS]]
    sizes = (sum(map(bool, row)) for row in cells)
    filled = {place: size for place, size in enumerate(sizes) if size > 1}
    if not filled:
        raise InputError(
            f"{name} has no row of column names. A table needs two columns or more; if they are "
            "not separated by commas, semicolons, tabs or bars, use --separator."
        )
    usual = median_high([*filled.values()][-5:])
    # A header is as full as the data, but may leave an index unnamed.
    full = [x for x in filled if filled[x] + (not cells[x][0]) >= usual]
    wordy = [x for x in filled if not any(map(_FIGURE.fullmatch, cells[x]))]
    named = [x for x in wordy if x in full and not _recurs(cells[x], cells)]
    plain = [x for x in named if cells[x][0][:1] != "#"]
    place, *later = plain or named[-1:] or [x for x in wordy if x == full[0] - 1] or full
    for other in later if named else []:
        # Names of groups may stand over the columns' own, and details of the export over a gap.
        is_fuller = other == place + 1 and filled[other] > filled[place]
        if is_fuller or (not any(cells[other - 1]) and other < len(cells) / 2):
            place = other
    above = [row for row in cells[:place] if any(row) and not row[0].startswith("sep=")]
    message = f"Skipped {count_of(len(above), 'line')} above the header of {name}."
    return Header(place, _names(cells[place]), [Note("rows_skipped", message)] if above else [])


def _recurs(row: list[str], rows: list[list[str]]) -> bool:
    """Whether another row has one of its cells, as rows of data share their variants."""
    pairs = (zip(row, other, strict=False) for other in rows if other != row)
    return any(cell and cell == twin for pair in pairs for cell, twin in pair)


def _names(cells: list[str]) -> list[str]:
    names = [" ".join(cell.split()) for cell in cells]
    counts = Counter(names)
    return [
        name if name and counts[name] == 1 else f"{name} ({place})" if name else f"column {place}"
        for place, name in enumerate(names, 1)
    ]
