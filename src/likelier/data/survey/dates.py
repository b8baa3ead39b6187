"""The column that dates the units, and what its name says of it."""

from collections.abc import Iterable, Iterator
from typing import get_args

import narwhals as nw
import polars as pl

from likelier.data.cells.days import as_days, has_clock, without_clock
from likelier.data.column_names import plainly, suggests
from likelier.data.columns import finest_times
from likelier.data.experiment import Dating, Meaning
from likelier.data.request import Request
from likelier.data.sources import Source, column_names
from likelier.data.survey.sample import Sample, shared_columns
from likelier.validation import find_name, words_of

_DATELIKE = r"[0-9][-/. ]\w+[-/., ]+[0-9]{2}|[0-9]{4}-?W[0-9]{2}"
_LOOKED_AT = 200  # cells


def named_as_dates(source: Source, request: Request) -> str | None:
    """The likeliest column of dates, before any row is read."""
    if isinstance(source, list):
        names = [name for name in shared_columns(source) if suggests("date", name)]
    else:
        names = [name for name, dtype in source.collect_schema().items() if _may_date(name, dtype)]
    return next(iter(_ranked(names, source, request)), None)


def datings(sample: Sample, request: Request) -> Iterator[Dating]:
    """The columns that do hold dates, the likeliest to be of arrival first."""
    source = sample.source
    if not isinstance(source, list):
        schema = source.collect_schema()
        for name in _ranked((x for x in sample.spare if _may_date(x, schema[x])), source, request):
            yield Dating(name, _meaning(name, request), schema[name] != nw.Date)
        return
    for name in _ranked(sample.spare, source, request) if sample.spare else []:
        cells = sample.glance.get_column(name, default=pl.Series()).drop_nulls().head(_LOOKED_AT)
        if _holds_dates(cells, request):
            yield Dating(name, _meaning(name, request), has_clock(cells))


def _may_date(name: str, dtype: nw.dtypes.DType) -> bool:
    is_named = suggests("date", name) and (dtype.is_numeric() or dtype == nw.String)
    return is_named or dtype in (nw.Date, nw.Datetime)


def _holds_dates(cells: pl.Series, request: Request) -> bool:
    if cells.dtype in (pl.Date, pl.Datetime):
        return True
    # Any number may look like a Unix time.
    is_written = cells.dtype == pl.String and cells.str.contains(_DATELIKE).any()
    if not (is_written or suggests("date", cells.name) or request.time):
        return False
    return 2 * as_days(without_clock(cells), request).count() > len(cells)


def _meaning(name: str, request: Request) -> Meaning:
    if request.has_events or suggests("assignment", name):
        return "assignment"
    if suggests("later", name):
        return "later"
    if suggests("origin", name) and not request.time:
        return "origin"
    if request.time or request.trials:  # a row of totals counts units of its own
        return "assignment"
    return "plain" if plainly("time", [name]) else "other"


def _ranked(names: Iterable[str], source: Source, request: Request) -> list[str]:
    if request.time == "none" or request.totals == "running":
        return []
    if request.time:
        return [find_name(request.time, column_names(source), "column")]
    roles = [x.name for metric in request.metrics.values() for x in metric.columns().values()]
    jobs = [request.variant, request.by, request.unit, request.trials, *roles]
    taken = {words_of(name) for name in jobs if name}
    possible = [x for x in names if words_of(x) not in taken and not suggests("no arrival", x)]

    def rank(name: str) -> tuple[int, bool, bool]:
        is_vague = words_of(name) in ("week", "time")
        return (
            get_args(Meaning).index(_meaning(name, request)),
            not plainly("time", [name]),
            is_vague,
        )

    return sorted(finest_times(possible) if request.has_events else possible, key=rank)
