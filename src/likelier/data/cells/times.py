"""Dates and times in their usual spellings."""

import re
from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import accumulate, product
from string import digits
from typing import Any, NamedTuple

import polars as pl

from likelier.data.options import FileOptions
from likelier.data.words import EMPTY
from likelier.errors import InputError

Length = timedelta | float

MIXED_ZONES = (
    "Some times have a time zone and others have none. Say where the others are from, as "
    "--time-zone UTC or --time-zone Europe/Paris."
)
_DAYS = ["%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d %B %Y", "%B %d %Y", "%d-%b-%Y", "%d-%b-%y"]
_DAY_FIRST = ["%d/%m/%Y", "%d.%m.%Y", "%d-%m-%Y", "%d/%m/%y", "%d.%m.%y"]
_MONTH_FIRST = ["%m/%d/%Y", "%m-%d-%Y", "%m/%d/%y"]
_CLOCKS = [" %H:%M:%S%.f", " %H:%M", " %I:%M:%S %p", " %I:%M %p"]
_ENDINGS = ["", *_CLOCKS, *(clock + zone for clock in _CLOCKS[:2] for zone in ("%#z", " %#z"))]
# The T between two digits is spelt out, since a pattern takes several times as long.
_RESPELLED = {",": "", "UTC": "Z"} | {f"{x}T{y}": f"{x} {y}" for x in digits for y in digits}
_UNIT = pl.Datetime("us")

# Numbers from 1954 or so to 2119, with the microseconds in one step and those at zero.
_SERIALS = (20_000, 80_000, 86_400e6, -25_569 * 86_400e6)  # a spreadsheet's days
EPOCHS = [(5e8 * size, 5e9 * size, 1e6 / size, 0) for size in (1, 1e3, 1e6, 1e9)]
_SECONDS = {"s": 1, "m": 60, "h": 3_600, "d": 86_400, "w": 604_800}
_WINDOW = re.compile(r"(\d+\.?\d*) ?(s|sec|second|min|minute|h|hr|hour|d|day|w|week)s?")


def parse_span(given: object) -> tuple[Length | None, Length | None]:
    """A window's start, if it has one as in 7d..14d, and its end."""
    first, dots, last = str(given).partition("..")
    if not dots:
        return None, parse_window(given)
    try:
        start: Any = None if re.fullmatch(r"0 ?[a-z]*", first.strip()) else parse_window(first)
        end = parse_window(last)
        if start is None or start < end:
            return start, end
    except (InputError, TypeError):  # the latter where only one has a unit
        pass
    raise InputError(f"--window with a start is like 7d..14d, the earlier first, not {given!r}.")


def parse_window(given: object, option: str = "--window") -> Length | None:
    """A length like 7d or 36 hours, or a plain number for times that are numbers."""
    if given is None or (isinstance(given, timedelta) and given > timedelta(0)):
        return given
    text = str(given).strip().lower()
    if (match := _WINDOW.fullmatch(text)) and 0 < float(match[1]) < 1e9 / _SECONDS[match[2][0]]:
        return timedelta(seconds=float(match[1]) * _SECONDS[match[2][0]])
    if re.fullmatch(r"\d+\.?\d*", text) and float(text):
        return float(text)
    raise InputError(f"{option} is a length of time, like 7d, 36h or 30min, not {given!r}.")


class AmbiguousDateError(InputError):
    """No date shows whether the day or the month comes first."""


class Way(NamedTuple):
    """What a column's cells, taken together, decided about how each of them is read."""

    dtype: pl.DataType
    notation: object = None
    zoned: frozenset[bool] = frozenset()  # whether times had a zone, in any of the columns


class _Read(NamedTuple):
    times: pl.Series  # in UTC, where they had a zone
    zoned: pl.Series
    notation: object = None  # the least number of their sort, or the order of day and month


def read_times(columns: list[pl.Series], options: FileOptions) -> list[pl.Series]:
    """Columns that are compared with one another, on one clock. Whole days become dates."""
    return readings(columns, options)[0]


def readings(
    columns: list[pl.Series], options: FileOptions
) -> tuple[list[pl.Series], list[Way | None]]:
    """The same, with the way in which each column was read, unless it is empty."""
    texts = [_filled_text(x) for x in columns if not x.dtype.is_temporal()]
    numbers = [x.cast(pl.Float64, strict=False) for x in texts]
    are_numbers = [x.count() == text.count() for x, text in zip(numbers, texts, strict=True)]
    counted = [
        from_numbers(x) if are else None for x, are in zip(numbers, are_numbers, strict=True)
    ]
    if len(texts) == len(columns) and all(are_numbers) and any(x is None for x in counted):
        return numbers, [Way(x.dtype) if x.count() else None for x in numbers]
    spelled = _from_texts([x for x, n in zip(texts, counted, strict=True) if n is None], options)
    parsed = (each or next(spelled) for each in counted)
    read = [_from_typed(x) if x.dtype.is_temporal() else next(parsed) for x in columns]
    kinds = frozenset(kind for x in read for kind in x.zoned.filter(x.times.is_not_null()).unique())
    if len(kinds) > 1 and not options.time_zone:
        raise InputError(MIXED_ZONES)
    times = [_local(x, str(options.time_zone)) if len(kinds) > 1 else x.times for x in read]
    times = [x.dt.date() if _are_days(x[:100]) and _are_days(x) else x for x in times]
    return times, [
        Way(x.dtype, own.notation, kinds) if x.count() else None
        for x, own in zip(times, read, strict=True)
    ]


def _filled_text(cells: pl.Series) -> pl.Series:
    text = cells.cast(pl.String).str.strip_chars()
    if not (text.str.len_bytes() <= max(map(len, EMPTY))).any():
        return text
    return text.set(text.str.to_lowercase().is_in(EMPTY), None)


def _are_days(times: pl.Series) -> bool:
    return bool((times.dt.truncate("1d") == times).all())


def dates_in_each_order(text: pl.Series, options: FileOptions) -> list[pl.Series]:
    """Dates read day first and month first, or in the stated order. The unreadable are null."""
    text = text.str.strip_chars().str.replace_all(
        ",|(?i)^(mon|tue|wed|thu|fri|sat|sun)[a-z]*,? ", ""
    )
    text = text.str.replace(r"^(\d{4})-?W(\d\d)$", "$1-W$2-1")  # a week, by its Monday
    return [
        _parsed(text, [*_DAYS, "%G-W%V-%u", *order]).times.dt.date() for order in _orders(options)
    ]


def days_to_their_ends(times: pl.Series, written: pl.Series) -> pl.Series:
    """Among times with hours, a bare date stands for its last moment, so that it is never early."""
    if written.dtype != pl.String or times.dtype != pl.Datetime:
        return times
    is_bare = (
        ~written.str.contains(":", literal=True) & written.cast(pl.Float64, strict=False).is_null()
    )
    return (times + timedelta(days=1, microseconds=-1)).zip_with(is_bare, times)


def _local(read: _Read, zone: str) -> pl.Series:
    try:
        moved = read.times.dt.replace_time_zone("UTC").dt.convert_time_zone(zone)
    except pl.exceptions.ComputeError:
        raise InputError(f"There is no time zone {zone!r}. Give one like Europe/Paris.") from None
    return moved.dt.replace_time_zone(None).zip_with(read.zoned, read.times)


def _all(times: pl.Series, zoned: bool, notation: object = None) -> _Read:
    return _Read(times, pl.repeat(zoned, len(times), eager=True), notation)


def _from_typed(column: pl.Series) -> _Read:
    if column.dtype not in (pl.Date, pl.Datetime):
        raise InputError(f"The column {column.name!r} holds {column.dtype}, not dates and times.")
    return _all(column.cast(_UNIT), bool(getattr(column.dtype, "time_zone", None)))


def from_numbers(numbers: pl.Series) -> _Read | None:
    """The times that numbers stand for: a spreadsheet's days, Unix times, or 20250331."""
    for least, most, step, origin in (_SERIALS, *EPOCHS):
        if numbers.is_between(least, most).all():
            # A spreadsheet's fraction of a day is good to a millisecond.
            microseconds = (numbers * step + origin).round(0).cast(pl.Int64)
            times = microseconds.cast(_UNIT)
            return _all(times.dt.round("1ms") if origin else times, not origin, least)
    if not (numbers.is_between(19e6, 22e6) & (numbers % 1 == 0)).all():
        return None
    written = numbers.cast(pl.Int64).cast(pl.String)
    days = written.str.to_datetime("%Y%m%d", time_unit="us", strict=False)
    return _all(days, False) if days.count() == numbers.count() else None


def _orders(options: FileOptions) -> list[list[str]]:
    orders = {"day-first": _DAY_FIRST, "month-first": _MONTH_FIRST}
    return [orders[options.dates]] if options.dates else [*orders.values()]


def _from_texts(texts: list[pl.Series], options: FileOptions) -> Iterator[_Read]:
    """One column's 25/03 shows what another's 02/03 means."""
    if not texts:
        return iter([])
    written = pl.concat(texts)
    text = written.str.replace_many(_RESPELLED)
    plain = _parsed(text, _DAYS)
    tried = [plain]
    if plain.times.count() < text.count():
        tried = [_parsed(text, _DAYS + order) for order in _orders(options)]
    best, *other = sorted(tried, key=lambda read: read.times.null_count())
    if best.times.count() < text.count():
        odd = written.filter(best.times.is_null()).drop_nulls()[0]
        raise InputError(f"{odd!r} is not a date or time. Write every time like 2025-03-31 14:05.")
    for rival in (x for x in other if x.times.null_count() == best.times.null_count()):
        if len(doubtful := written.filter(best.times != rival.times)):
            raise AmbiguousDateError(
                f"The date {doubtful[0]!r} can be read in two ways. Say which with --dates "
                "day-first or --dates month-first."
            )
    ends = accumulate(map(len, texts))
    return (
        _Read(best.times[end - len(x) : end], best.zoned[end - len(x) : end], best.notation)
        for x, end in zip(texts, ends, strict=True)
    )


def _parsed(text: pl.Series, days: list[str]) -> _Read:
    """Apply the format of the first cell that is still unread, until none fits."""

    def attempt(cells: pl.Series, format: str) -> pl.Series:
        times = cells.str.to_datetime(format, time_unit="us", strict=False).cast(_UNIT)
        return times.set(times < datetime(1900, 1, 1), None)  # %Y takes two digits too

    formats = ["".join(pair) for pair in product(days, _ENDINGS)]
    times, zoned, _ = _all(pl.repeat(None, len(text), dtype=_UNIT, eager=True), False)
    while len(unread := text.filter(times.is_null()).drop_nulls()):
        format = next((x for x in formats if attempt(unread[:1], x).count()), None)
        if format is None:
            break
        zoned = zoned | (times.is_null() if "z" in format else False)
        times = times.fill_null(attempt(text, format))
        zoned &= times.is_not_null()
    return _Read(times, zoned, tuple(days))
