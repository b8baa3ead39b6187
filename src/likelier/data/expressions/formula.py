"""An expression, bound to one table's columns."""

import re
from collections.abc import Callable
from difflib import get_close_matches
from typing import TYPE_CHECKING

import narwhals as nw
import polars as pl

from likelier.data.cells import numbers
from likelier.data.cells.times import read_times
from likelier.data.glance import Glance, Kind
from likelier.data.options import FileOptions
from likelier.data.sources import Table
from likelier.data.sources.engines import as_float, in_days, stripped, without_nan
from likelier.data.words import NO_TEXT
from likelier.errors import InputError
from likelier.metrics import LARGEST_VALUE
from likelier.validation import find_name, words_of

if TYPE_CHECKING:
    from likelier.data.expressions.translation import Translation

# The parser takes a tenth of a second to import, and most analyses have no expression.
# ruff: noqa: PLC0415

_SIGNS = re.compile(
    r"""[-+*/%<>=!('"]|::|\b(not|and|or|is|in|like|between|case)\s""", re.IGNORECASE
)

Read = Callable[[str, Kind], nw.Expr]


class Formula:
    """It gives text, or else a number. A cell that cannot be read makes that number impossible."""

    def __init__(self, text: str, glance: Glance, is_condition: bool = False) -> None:
        from likelier.data.expressions.parsing import fault, parse

        self.text, self._glance, self._tree = text, glance, parse(text)
        self._is_condition = is_condition
        self._reads: dict[tuple[str, Kind], str] = {}

        def noted(column: str, kind: Kind) -> nw.Expr:
            return nw.col(self._reads.setdefault((column, kind), f"input{len(self._reads)}"))

        try:
            translation = self._translation(noted, nw.from_native(pl.LazyFrame()))
            self.kind: Kind = "number" if is_condition else translation.kind(self._tree)
            self._translated(translation)
        except RecursionError:
            raise fault(text, "it is nested too deeply.") from None
        if not self._reads:
            raise fault(text, "it names no column.")
        if self.kind == "time":
            raise fault(text, "it gives a time. Compare it with another, or take one from it.")

    @property
    def inputs(self) -> list[str]:
        """The columns that it reads."""
        return [*dict.fromkeys(column for column, _ in self._reads)]

    @property
    def written_numbers(self) -> list[str]:
        """Those that it reads as numbers, and that are stored as text."""
        return [x for x, kind in self._reads if kind == "number" and self._glance.is_written(x)]

    def in_engine(self, table: Table) -> nw.Expr:
        """For a table that stays in its engine."""

        def read(column: str, kind: Kind) -> nw.Expr:
            if kind == "time":
                return nw.col(column).cast(nw.Datetime)
            return _text(column, table) if kind == "text" else numbers.of_column(column, table)

        written = [read(column, "number") for column in self.written_numbers]
        value = self._checked(self._translation(read, table), written)
        return value if self._is_condition or self.kind == "text" else as_float(value)

    def of_rows(
        self,
        cells: Callable[[str], pl.Series],
        as_numbers: Callable[[pl.Series], pl.Series],
        options: FileOptions,
    ) -> pl.Series:
        """For rows in memory, whose cells are as they were written."""
        inputs, written = {}, []
        for (column, kind), key in self._reads.items():
            inputs[key] = own = cells(column)
            if kind == "time":
                inputs[key] = _times(own, options)
            elif kind == "number":
                inputs[key] = as_numbers(own)
                written += [nw.col(key)] if own.dtype == pl.String else []
        table = nw.from_native(pl.LazyFrame(inputs))

        def read(column: str, kind: Kind) -> nw.Expr:
            key = self._reads[column, kind]
            if kind == "number":
                return nw.col(key).cast(nw.Float64)
            return _text(key, table) if kind == "text" else nw.col(key)

        value = self._checked(self._translation(read, table), written)
        return table.select(value.alias("value")).to_native().collect(engine="in-memory")["value"]

    def _checked(self, translation: "Translation", written: list[nw.Expr]) -> nw.Expr:
        value = self._translated(translation)
        if not written or self.kind == "text":
            return value
        is_unreadable = nw.any_horizontal(
            *(x.cast(nw.Float64).abs() > LARGEST_VALUE for x in written), ignore_nulls=True
        )
        return nw.when(is_unreadable).then(numbers.UNREADABLE).otherwise(value)

    def _translated(self, translation: "Translation") -> nw.Expr:
        if self._is_condition:
            return translation.condition(self._tree).cast(nw.Int32)
        return translation.value(self._tree, self.kind)

    def _translation(self, read: Read, table: Table) -> "Translation":
        from likelier.data.expressions.translation import Translation

        return Translation(self.text, _Inputs(self._glance, read, table))


class _Inputs:
    def __init__(self, glance: Glance, read: Read, table: Table) -> None:
        self.columns, self._table, self.read = glance.columns, table, read
        self.kind_of, self.is_written = glance.kind_of, glance.is_written

    def seconds(self, column: str) -> nw.Expr:
        seconds = in_days(self.read(column, "time"), self._table) * 86_400
        return (seconds + 1e-4).floor().cast(nw.Float64)  # what is added undoes the rounding


def may_be_expression(text: str) -> bool:
    """Whether there is more to a text than a name."""
    return bool(_SIGNS.search(str(text)))


def column_or_formula(wanted: str, glance: Glance) -> str | Formula:
    """The column of this name or, if there is none, the expression that it spells."""
    try:
        return find_name(wanted, glance.columns, "column")
    except InputError as no_column:
        if not may_be_expression(wanted):
            raise
        try:
            return Formula(wanted, glance)
        except InputError as no_formula:
            is_misspelt = get_close_matches(
                words_of(wanted), map(words_of, glance.columns), 1, 0.85
            )
            raise (no_column if is_misspelt else no_formula) from None


def _text(column: str, table: Table) -> nw.Expr:
    dtype, text = table.collect_schema()[column], stripped(column, table)
    if dtype.is_float():
        return without_nan(nw.col(column)).cast(nw.String)
    return nw.when(~text.str.to_lowercase().is_in(NO_TEXT)).then(text)


def _times(cells: pl.Series, options: FileOptions) -> pl.Series:
    if cells.dtype == pl.String:  # a header that comes again, or a word under the table, is no time
        cells = cells.set(~cells.str.contains("[0-9]").fill_null(True), None)
    (times,) = read_times([cells], options)
    if times.dtype.is_numeric() and times.count():
        raise InputError(f"The column {cells.name!r} holds plain numbers, not dates.")
    return times.cast(pl.Datetime("us"))
