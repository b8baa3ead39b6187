"""What a table's first rows hold. They are fetched only where names and types do not settle it."""

from functools import cached_property
from typing import Literal

import narwhals as nw
import polars as pl

from likelier.data.cells.days import as_days, without_clock
from likelier.data.cells.numbers import Numbers
from likelier.data.faults import NO_ROWS
from likelier.data.options import FileOptions
from likelier.data.sources import Source, column_names
from likelier.data.sources.engines import collected
from likelier.data.words import EMPTY
from likelier.errors import InputError

Kind = Literal["number", "text", "time"]

_ROWS = 1_000
_TEXT = (nw.String, nw.Categorical, nw.Enum)


class Glance:
    """A table's columns, and the first cells of each."""

    def __init__(self, source: Source) -> None:
        self.source, self.columns = source, column_names(source)
        self._cells: dict[str, pl.Series] = {}
        self._batch: dict[str, pl.Series] = {}

    def cells(self, name: str) -> pl.Series:
        """A column's first cells that are not empty."""
        if name not in self._cells:
            if isinstance(self.source, list):
                cells = self._first_batch(name)
                cells = cells.filter(cells != "") if cells.dtype == pl.String else cells
            elif self._schema[name].is_numeric() or self._schema[name] in (nw.Boolean, *_TEXT):
                cells = collected(self.source.select(nw.col(name)).drop_nulls().head(_ROWS))[name]
            else:
                cells = pl.Series([[0]])
            self._cells[name] = cells.drop_nulls().head(_ROWS)
        return self._cells[name]

    def numbers(self, name: str) -> pl.Series | None:
        """The column's numbers, if most of its cells are."""
        cells = self.cells(name)
        if cells.dtype in (pl.Categorical, pl.Enum, pl.String):
            cells = cells.cast(pl.String)
            cells = cells.filter(~cells.str.to_lowercase().is_in(EMPTY))
            cells = cells.str.replace_all(r"[.,]|\p{Sc}", "")  # either decimal mark will do
        elif not (cells.dtype.is_numeric() or cells.dtype in (pl.Boolean, pl.Duration, pl.Null)):
            return None
        reader = Numbers(list, "point", bool, None)
        read = reader.read(cells, False, set()).cast(pl.Float64).drop_nulls()
        return read.filter(read.is_finite()) if 2 * read.is_finite().sum() >= len(read) else None

    def is_written(self, name: str) -> bool:
        """Whether a column is stored as text."""
        if isinstance(self.source, list):
            return self.cells(name).dtype in (pl.String, pl.Categorical, pl.Enum)
        return self._schema[name] in (*_TEXT, nw.Unknown)

    def kind_of(self, name: str) -> Kind:
        """What a column holds, however it is stored."""
        if not self.is_written(name):
            typed = self.cells(name).dtype if isinstance(self.source, list) else self._schema[name]
            return "time" if str(typed).startswith("Date") else "number"
        if (cells := self.cells(name)).dtype.is_nested():
            return "text"
        text = cells.cast(pl.String)
        if text.str.contains(r"[0-9][-/. ]\w+[-/., ]+[0-9]{2}").any():
            days = as_days(without_clock(text), FileOptions())
            if 2 * days.count() > len(text):
                return "time"
        if (numbers := self.numbers(name)) is None:
            return "text"
        # F may mean false, but not beside M.
        filled = (~text.str.strip_chars().str.to_lowercase().is_in(EMPTY)).sum()
        return "number" if len(numbers) >= filled or text.str.contains("[0-9]").any() else "text"

    @cached_property
    def _schema(self) -> nw.Schema:
        assert not isinstance(self.source, list)
        return self.source.collect_schema()

    def _first_batch(self, name: str) -> pl.Series:
        assert isinstance(self.source, list)
        if name not in self._batch:  # a file of text gives all its columns at once
            first = self.source[0]
            batch = (
                first.head([name], 100 * _ROWS) if first.head else next(first.batches([name]), None)
            )
            if batch is None:
                raise InputError(NO_ROWS)
            self._batch |= batch.head(100 * _ROWS).to_dict()
        return self._batch[name]
