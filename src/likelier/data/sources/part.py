"""One file or in-memory frame."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import polars as pl

from likelier.data.experiment import Note


@dataclass(frozen=True)
class Part:
    """A table that can be read any number of times, a batch of rows at a time."""

    columns: list[str]
    batches: Callable[[list[str]], Iterator[pl.DataFrame]]  # with these columns, at least
    # Of these columns, about this share of the rows. It may need all batches to have been read.
    sample: Callable[[list[str], float], pl.DataFrame] | None = None
    head: Callable[[list[str], int], pl.DataFrame] | None = None  # where that is far quicker
    is_large: bool = False  # or of unknown size
    name: str = ""
    first_row: int = 1  # as a spreadsheet would number it
    is_sheet: bool = False  # laid out for people, so it may have totals
    point_is_usual: bool = True  # 1,234 is thousands unless another cell shows otherwise
    notes: list[Note] = field(default_factory=list)
