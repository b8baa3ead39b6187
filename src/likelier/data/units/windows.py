"""Where the data end, and so whose window has closed."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from functools import lru_cache, reduce
from operator import add

import narwhals as nw
import polars as pl

from likelier.data.cells.times import Length, read_times
from likelier.data.options import FileOptions
from likelier.data.request import Request
from likelier.data.sources import Table
from likelier.data.sources.engines import database, in_days, staged
from likelier.errors import InputError

# Late rows are strays if they come after a gap of so many steps, and are at most this share.
_STRAYS = {1: 0.01, 30: 0.2}
_BUSY = 100  # events
_FEWEST_FOR_A_STRAY = 20  # rows


def has_passed(length: Length | None, since: str, until: str, table: Table) -> nw.Expr:
    """Whether one column's time is at least so long after another's. The length may be negative."""
    start, end = nw.col(since), nw.col(until)
    if not isinstance(length, timedelta):
        return end >= (start + length if length else start)
    if database(table) == "sqlite":  # in which Ibis can add no length to a time before version 3.42
        return (in_days(end, table) - in_days(start, table)) * 86_400 > length.total_seconds() - 0.5
    if table.implementation.is_polars():  # which adds far quicker than it offsets
        return end >= start + length
    seconds = length.total_seconds()
    return end >= start.dt.offset_by(
        f"{1000 * seconds:.0f}ms" if seconds % 1 else f"{seconds:.0f}s"
    )


def until_export(table: Table, request: Request) -> Table:
    """The lines up to the time of the export, if that is stated."""
    if request.as_of is None:
        return table
    end = _stated_end(request.as_of, table.collect_schema()["time"], request)
    return table.filter((as_moment(table) <= nw.lit(end)).fill_null(True))


def time_spans(table: Table, request: Request) -> Table:
    """The `rows` of each day or other `step`, with the `first` and the last `time` in it."""
    time, are_dates = nw.col("time"), not table.collect_schema()["time"].is_numeric()
    table = table.select(time=as_moment(table)).drop_nulls()
    if not (step := _step(table, request)):
        return table.select(rows=nw.len(), time=time.max())
    steps = table.with_columns(step=time.cast(nw.Date) if are_dates else (time / step).floor())
    return steps.group_by("step").agg(rows=nw.len(), first=time.min(), time=time.max())


def merged_spans(shards: Sequence[pl.DataFrame]) -> Table:
    """The spans of a table, from those of its shards."""
    spans = pl.concat([x for x in shards if x["rows"].sum()] or shards[:1]).lazy()
    if "step" in spans.collect_schema():
        spans = spans.group_by("step").agg(pl.sum("rows"), pl.min("first"), pl.max("time"))
    return nw.from_native(spans)


def with_open_windows(units: Table, seen_end: Table | None, request: Request) -> Table:
    """Units with the data's `end`, seen or else stated, and how many windows are `open` then."""
    windows, end = request.window_ends, nw.col("end")
    if seen_end is not None:
        units = units.join(seen_end, how="cross")
    else:
        stated = _stated_end(request.as_of, units.collect_schema()["time"], request)
        units = units.with_columns(end=nw.lit(stated))
    are_open = [
        (~has_passed(x, "since", "end", units)).cast(nw.Int32).fill_null(0) for x in windows
    ]
    added = {"open": reduce(add, are_open)} if windows else {}
    return units.with_columns(**added, end=days_or_numbers(end, units))


def _stated_end(given: object, dtype: nw.dtypes.DType, options: FileOptions) -> datetime | float:
    """`as_of`, on the clock of times of this type. A bare date is that day's first moment."""
    return _parsed_end(str(given), dtype, FileOptions(dates=options.dates))


@lru_cache(maxsize=8)  # each part of a large table asks again
def _parsed_end(given: str, dtype: nw.dtypes.DType, options: FileOptions) -> datetime | float:
    text = pl.Series([given])
    (moment,) = (
        [text.cast(pl.Float64, strict=False)] if dtype.is_numeric() else read_times([text], options)
    )
    if moment.has_nulls() or moment.dtype.is_numeric() != dtype.is_numeric():
        like = "a plain number, as the times are" if dtype.is_numeric() else "like 2025-03-31 14:05"
        raise InputError(f"--as-of is {like}, not {given!r}.")
    if dtype.is_numeric():
        return float(moment[0])
    end: datetime = moment.cast(pl.Datetime)[0]
    return end.replace(tzinfo=UTC) if getattr(dtype, "time_zone", None) else end


def data_end(spans: list[Table], request: Request) -> Table:
    """One row with the `end`: the latest time of any table, isolated late ones aside.

    The assignments' spans come first. A busy log that stops well before they do was exported
    earlier, and ends the data.
    """
    assigned, *logs = spans
    logged = nw.concat([_latest(x, request) for x in logs])
    logged = logged.select(logged=nw.col("end").max(), events=nw.col("rows").sum())
    ends = _latest(assigned, request).join(logged, how="cross")
    end, last_event = nw.col("end"), nw.col("logged")
    lag = days_or_numbers(end, assigned) - days_or_numbers(last_event, assigned)
    is_stale = (lag > (_step(assigned, request) or 0)) & (nw.col("events") >= _BUSY)
    return staged(
        ends.select(end=nw.when(is_stale | (last_event > end)).then(last_event).otherwise(end))
    )


def as_moment(table: Table) -> nw.Expr:
    """A table's `time`, as something that any other table's can be compared with."""
    dtype = table.collect_schema()["time"]
    if dtype.is_numeric():
        return nw.col("time").cast(nw.Float64)
    return nw.col("time").cast(nw.Datetime) if dtype == nw.Date else nw.col("time")


def days_or_numbers(time: nw.Expr, table: Table) -> nw.Expr:
    """Days since 1970; or, where the table's times are numbers, those."""
    is_numeric = table.collect_schema()["time"].is_numeric()
    return time.cast(nw.Float64) if is_numeric else in_days(time, table)


def _step(table: Table, request: Request) -> float | None:
    """What counts as a gap, if anything says so: a day or, among numbers, the window."""
    if table.collect_schema()["time"].is_numeric():
        window = next(iter(request.window_ends), None)
        return window if isinstance(window, float) else None
    return 1


def _latest(spans: Table, request: Request) -> Table:
    if not (step := _step(spans, request)):
        return spans.select(end=nw.col("time").max(), rows=nw.col("rows").sum())
    steps = spans.with_columns(
        later=nw.col("rows").cum_sum(reverse=True).over(order_by="step"),
        before=nw.col("time").shift(1).over(order_by="step"),
        everything=nw.col("rows").sum(),
    )
    later, everything = nw.col("later"), nw.col("everything")
    is_alone = (later == 1) & (everything >= _FEWEST_FOR_A_STRAY)
    gap = days_or_numbers(nw.col("first"), spans) - days_or_numbers(nw.col("before"), spans)
    begins_strays = (
        (gap > count * step) & (is_alone | (later <= everything * share))
        for count, share in _STRAYS.items()
    )
    is_stray = nw.any_horizontal(*begins_strays, ignore_nulls=True)
    ends = staged(steps).with_columns(cut=nw.when(is_stray).then("before"))
    ends = ends.select(nw.col("cut").min(), nw.col("time").max(), nw.col("rows").sum())
    return staged(ends.select(end=nw.coalesce("cut", "time"), rows="rows"))
