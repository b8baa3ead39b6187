"""One file or in-memory frame."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import TypeVar

import polars as pl

from likelier.data.experiment import Note

Item = TypeVar("Item")


@dataclass(frozen=True)
class Part:
    """A table that can be read any number of times, a batch of rows at a time."""

    columns: list[str]
    batches: Callable[[list[str]], Iterator[pl.DataFrame]]  # with these columns, at least
    # Of these columns, about this share of the rows. It may need all batches to have been read.
    sample: Callable[[list[str], float], pl.DataFrame] | None = None
    head: Callable[[list[str], int], pl.DataFrame] | None = None  # where that is far quicker
    is_large: bool = False  # or of unknown size
    is_held: bool = False  # in memory
    name: str = ""
    path: str = ""
    sheet: str = ""  # its title, where a workbook has several tables
    first_row: int = 1  # as a spreadsheet would number it
    is_sheet: bool = False  # laid out for people, so it may have totals
    point_is_usual: bool = True  # 1,234 is thousands unless another cell shows otherwise
    notes: list[Note] = field(default_factory=list)


def prefetched(items: Iterator[Item]) -> Iterator[Item]:
    """The items, of which the next is made while this one is worked on."""
    with ThreadPoolExecutor(1) as maker:
        coming = maker.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = maker.submit(next, items, None)
            yield item


def with_plain_names(part: Part) -> Part:
    """Polars takes ^name$ and * for patterns. A space after them stops that, and still matches."""
    plain = {x: f"{x} " for x in part.columns if x == "*" or (x[:1], x[-1:]) == ("^", "$")}
    if not plain:
        return part
    written = {new: old for old, new in plain.items()}

    def own(columns: list[str]) -> list[str]:
        return [written.get(name, name) for name in columns]

    def renamed(rows: pl.DataFrame) -> pl.DataFrame:
        return pl.DataFrame({plain.get(column.name, column.name): column for column in rows})

    sample, head = part.sample, part.head
    return replace(
        part,
        columns=[plain.get(name, name) for name in part.columns],
        batches=lambda columns: map(renamed, part.batches(own(columns))),
        sample=sample and (lambda columns, share: renamed(sample(own(columns), share))),
        head=head and (lambda columns, rows: renamed(head(own(columns), rows))),
    )
