"""The day of each row. No one asked for it, so a cell that is no date is only empty."""

from contextlib import suppress

import narwhals as nw
import polars as pl

from likelier.data.cells.times import EPOCHS, dates_in_each_order, from_numbers, read_times
from likelier.data.column_names import suggests
from likelier.data.options import FileOptions
from likelier.data.sources.engines import Table, has_patterns, in_days, whole_part
from likelier.errors import InputError

_CLOCK = r"[ T,]*[0-9]{1,2}:[0-9]{2}.*$"
_ISO = r"^[0-9]{4}-[0-9]{2}-[0-9]{2}"
_DATELIKE = r"^[0-9]{1,4}[-/.][0-9A-Za-z]+[-/.][0-9]{2}|[A-Za-z]{3}.*[0-9]{4}$|^[0-9]{4}-?W"
_MOST_NUMBERED = 10_000


def without_clock(cells: pl.Series) -> pl.Series:
    """One batch's cells, made alike where they are of one day, and not yet parsed."""
    if cells.dtype in (pl.Date, pl.Datetime):
        return cells.dt.date()
    if cells.dtype.is_numeric():
        return _of_numbers(cells.cast(pl.Float64).fill_nan(None))
    if cells.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return _no_days(cells)
    text = cells.cast(pl.String)
    first = text.drop_nulls().head(100)
    if first.str.contains(_ISO).all():
        return text.str.head(10)
    if 2 * first.cast(pl.Float64, strict=False).count() > len(first):
        return _of_numbers(text.cast(pl.Float64, strict=False))
    return text.str.replace(_CLOCK, "")


def without_clock_in_engine(name: str, table: Table) -> nw.Expr:
    """The same, of a column that stays in its engine."""
    if (dtype := table.collect_schema()[name]) in (nw.Date, nw.Datetime):
        return nw.col(name).cast(nw.Date)
    if dtype.is_numeric():
        number = day = nw.col(name).cast(nw.Float64)
        for least, _, microseconds, _ in EPOCHS:  # a Unix time becomes a spreadsheet's day
            day = (
                nw.when(number >= least)
                .then(number * microseconds / 86_400e6 + 25_569)
                .otherwise(day)
            )
        return whole_part(day)
    text = nw.col(name).cast(nw.String)
    return text.str.replace_all(_CLOCK, "") if has_patterns(table) else text.str.slice(0, 10)


def as_days(cells: pl.Series, options: FileOptions) -> pl.Series:
    """Such cells as dates or, where they show only the order of the days, as numbers."""
    if cells.dtype != pl.String:
        return cells if cells.dtype == pl.Date else _of_numbers(cells.cast(pl.Float64))
    written = cells.unique().drop_nulls().sort()
    written = written.filter(written.str.strip_chars().str.contains(_DATELIKE))
    readings = [x for x in dates_in_each_order(written, options) if x.count()]
    if not readings:
        return _no_days(cells)
    readings = [x for x in readings if x.count() == max(each.count() for each in readings)]
    # Of 01/02, 02/02, 03/02, the reading that keeps them together gives their order.
    days = min(readings, key=lambda x: x.to_physical().std() or 0)
    if not all(days.equals(other) for other in readings):
        days = days.to_physical().cast(pl.Float64)
    return cells.replace_strict(written, days, default=None)


def as_moments(cells: pl.Series, options: FileOptions) -> pl.Series:
    """Times to five minutes, which is finer than variants take turns; or nulls."""
    with suppress(InputError):
        (times,) = read_times([cells], options)
        if times.dtype.is_temporal():
            return times.cast(pl.Datetime("us")).dt.truncate("5m").alias(cells.name)
    return _no_days(cells).cast(pl.Datetime("us"))


def as_moments_in_engine(name: str, table: Table) -> nw.Expr:
    """The same of timestamps in an engine, as numbers in their order."""
    return (in_days(nw.col(name), table) * 24 * 12 + 1e-6).floor()


def has_clock(cells: pl.Series) -> bool:
    """Whether a column tells more than the day."""
    return cells.n_unique() > without_clock(cells).n_unique()


def _of_numbers(numbers: pl.Series) -> pl.Series:
    if numbers.count() and (times := from_numbers(numbers)) is not None:
        return times.times.dt.date().alias(numbers.name)
    are_small = numbers.is_between(-_MOST_NUMBERED, _MOST_NUMBERED).all()
    is_numbered = numbers.name == "day" or suggests("numbered day", numbers.name)
    return numbers.floor() if are_small and is_numbered else _no_days(numbers)


def _no_days(cells: pl.Series) -> pl.Series:
    return pl.Series(cells.name, dtype=pl.Date).extend_constant(None, len(cells))
