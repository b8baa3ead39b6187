"""The day of each row. No one asked for it, so a cell that is no date is only empty."""

import narwhals as nw
import polars as pl

from likelier.data.cells.numbers import whole_part
from likelier.data.cells.times import dates_in_each_order, from_numbers
from likelier.data.plain import suggests
from likelier.data.request import Spelling

_CLOCK = r"[ T,]*[0-9]{1,2}:[0-9]{2}.*$"
_ISO = r"^[0-9]{4}-[0-9]{2}-[0-9]{2}"
_DATELIKE = r"^[0-9]{1,4}[-/.][0-9A-Za-z]+[-/.][0-9]{2}|[A-Za-z]{3}.*[0-9]{4}$"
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


def without_clock_in_engine(name: str, dtype: nw.dtypes.DType) -> nw.Expr:
    """The same, of a column that stays in its engine."""
    if dtype in (nw.Date, nw.Datetime):
        return nw.col(name).cast(nw.Date)
    if dtype.is_numeric():
        return whole_part(nw.col(name))
    return nw.col(name).cast(nw.String).str.replace_all(_CLOCK, "")


def as_days(cells: pl.Series, spelling: Spelling) -> pl.Series:
    """Such cells as dates or, where they show only the order of the days, as numbers."""
    if cells.dtype != pl.String:
        return cells if cells.dtype == pl.Date else _of_numbers(cells.cast(pl.Float64))
    written = cells.unique().drop_nulls().sort()
    written = written.filter(written.str.strip_chars().str.contains(_DATELIKE))
    readings = [x for x in dates_in_each_order(written, spelling) if x.count()]
    if not readings:
        return _no_days(cells)
    readings = [x for x in readings if x.count() == max(each.count() for each in readings)]
    # Of 01/02, 02/02, 03/02, the reading that keeps them together gives their order.
    days = min(readings, key=lambda x: x.to_physical().std() or 0)
    if not all(days.equals(other) for other in readings):
        days = days.to_physical().cast(pl.Float64)
    return cells.replace_strict(written, days, default=None)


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
