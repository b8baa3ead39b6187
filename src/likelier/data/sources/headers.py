"""Where a sheet's table begins, under any title, and what its columns are called."""

import re
from collections import Counter
from collections.abc import Sequence
from statistics import median_high
from typing import NamedTuple

from likelier.data.column_names import plainly
from likelier.data.experiment import Note
from likelier.data.words import WORDS
from likelier.errors import InputError, count_of
from likelier.validation import words_of

HEAD_ROWS = 200  # in which the header is looked for
_FIGURE = re.compile(r"\W*\d[\d\W]*")


class Header(NamedTuple):
    """A row of column names."""

    place: int
    columns: list[str]
    notes: list[Note]


def find_header(rows: Sequence[Sequence[str]], name: str, variant: str | None) -> Header:
    """The row that heads the first rows of data. One that names the `variant` is preferred."""
    cells = [[cell.strip() for cell in row] for row in rows[:HEAD_ROWS]]
    sizes = (sum(map(bool, row)) for row in cells)
    filled = {place: size for place, size in enumerate(sizes) if size > 1}
    first, *values = [row[0] for row in cells if row and row[0]] or [""]
    is_list = values and all(_FIGURE.fullmatch(x) or x.lower() in WORDS for x in values[:20])
    if (
        not filled
        and is_list
        and re.fullmatch(r"[^\W\d][\w ]*", first)
        and not any(" " in x for x in values)
    ):
        # One variant's values.
        return Header([row[:1] for row in cells].index([first]), [first], [])
    if not filled and is_list and _FIGURE.fullmatch(first):
        raise InputError(f"{name} has no row of column names. Put a name above its values.")
    if not filled:
        raise InputError(
            f"{name} has no row of column names. A table needs two columns or more; if they are "
            "not separated by commas, semicolons, tabs or bars, use --separator."
        )
    usual = median_high([*filled.values()][-5:])
    # A header is as full as the data, but may leave an index unnamed.
    full = [x for x in filled if filled[x] + (not cells[x][0]) >= usual]
    wordy = [x for x in filled if not any(map(_FIGURE.fullmatch, cells[x]))]
    possible = [x for x in wordy if x in full and not _recurs(cells[x], cells)]
    plain = [x for x in possible if cells[x][0][:1] != "#"]
    narrow = [x for x in wordy if x == full[0] - 1]
    named = [x for x in wordy if _names_a_job(cells[x], variant) and filled[x] >= usual - 1]
    # A title may have a word for a job too, but the table's header does not follow its data.
    named = [x for x in named if x in full or not set(named) & set(full)]
    place = (named or plain or possible[-1:] or narrow or full)[0]
    # Names of groups may stand over the columns' own.
    if place + 1 in (named or possible) and filled[place + 1] > filled[place]:
        place += 1
    above = [row for row in cells[:place] if any(row) and not row[0].startswith("sep=")]
    message = f"Skipped {count_of(len(above), 'line')} above the header of {name}."
    return Header(place, _names(cells[place]), [Note("rows_skipped", message)] if above else [])


def _names_a_job(row: list[str], variant: str | None) -> bool:
    return bool(plainly("unit", row) or plainly("variant", row)) or (
        variant is not None and words_of(variant) in map(words_of, row)
    )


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
