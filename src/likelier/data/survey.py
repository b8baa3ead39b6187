"""Which columns may show an experiment's design: its dates, and what was assigned.

A sample only nominates clusters. The sums are then kept apart by each, and those decide.
"""

import math
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property

import narwhals as nw
import polars as pl

from likelier.data.cells.days import as_days, has_clock, without_clock
from likelier.data.cells.numbers import EMPTY, whole_part
from likelier.data.columns import Columns
from likelier.data.experiment import Meaning
from likelier.data.lines import collected
from likelier.data.plain import plainly, suggests
from likelier.data.request import Request
from likelier.data.sources import Source, Table, column_names
from likelier.data.sources.samples import MOST_SAMPLED, in_engine
from likelier.given import find_name, words_of

_RANKS: list[Meaning] = ["assignment", "plain", "other", "origin", "later"]
_TEXT = (nw.String, nw.Categorical, nw.Enum)
_FRACTION = r"^[^A-Za-z0-9]*[0-9][0-9, ]*[.,][0-9]*[1-9][0-9]*[^A-Za-z0-9.]*$"
_FEWEST_SAMPLED, _GLANCE = 2_000, 200  # rows
_MOST_NOMINATED = 6
_AGREEMENT = 0.6  # of rows that share a value, beyond what chance gives


def meaning_of(name: str, request: Request) -> Meaning:
    """What a column of dates is likely to tell of a unit."""
    if request.events or suggests("assignment", name):
        return "assignment"
    if suggests("later", name):
        return "later"
    if suggests("origin", name) and not request.time:
        return "origin"
    if request.time or request.trials:  # a row of totals counts units of its own
        return "assignment"
    return "plain" if plainly("time", [name]) else "other"


def named_as_dates(source: Source, request: Request) -> str | None:
    """The likeliest column of dates, before any row is read."""
    if isinstance(source, list):
        return _likeliest((x for x in _shared(source) if suggests("date", x)), source, request)
    schema = source.collect_schema()
    possible = (
        name
        for name, dtype in schema.items()
        if dtype in (nw.Date, nw.Datetime)
        or (dtype in _TEXT and (plainly("time", [name]) or "date" in words_of(name).split()))
        or (dtype.is_numeric() and suggests("numbered day", name))
    )
    return _likeliest(possible, source, request)


class Sample:
    """Some rows of a table that has been read once, and has so many."""

    def __init__(self, source: Source, request: Request, columns: Columns, rows: float) -> None:
        self._source, self._request, self._columns = source, request, columns
        self._keys = {
            x: columns.labels[x] for x in ("by", "variant", "unit") if x in columns.labels
        }
        free = {"segment", "time", "period"}
        taken = {name for key, name in columns.by_key.items() if key not in free}
        self._spare = [name for name in _shared(source) if name not in taken]
        # So many rows hold some fifty pairs, even where each cluster is of two.
        is_local = isinstance(source, list) and not request.by
        wanted = max(10 * math.sqrt(rows), _FEWEST_SAMPLED) if is_local else MOST_SAMPLED
        self._share = min(wanted / max(rows, 1), 1)

    def dates(self) -> str | None:
        """The likeliest column that does hold dates."""
        if not isinstance(self._source, list) or not self._spare:
            return named_as_dates(self._source, self._request) if self._spare else None
        return _likeliest(filter(self._holds_dates, self._spare), self._source, self._request)

    def has_clock(self, name: str) -> bool:
        """Whether a column of dates tells more than the day."""
        if isinstance(self._source, list):
            return has_clock(self._rows[name])
        return self._source.collect_schema()[name] != nw.Date

    def clusters(self, units_repeat: bool, day: str | None) -> tuple[str, ...]:
        """The columns whose repeated values stay within one variant, far beyond chance."""
        left_out = {
            self._columns.labels.get("period"),
            day if day and not self.has_clock(day) else "",
        }
        names = [x for x in self._spare if x not in left_out and not suggests("money", x)]
        if not (names and (cells := self._cells(names)) is not None):
            return ()
        by = ["by"] * ("by" in self._keys)
        if units_repeat:
            cells = cells.group_by(*by, "unit", "column").agg(nw.col("variant", "value").min())
        # With no dates, a row of totals may be a whole store's.
        may_be_rows = self._request.trials and not day
        rows = [str(x) for x, name in enumerate(names) if may_be_rows and self._is_label(name)]
        found = self._agreeing(collected(_agreement(cells.drop_nulls("value"), by)), by, rows)
        return tuple(names[int(place)] for place in found[:_MOST_NOMINATED])

    @cached_property
    def _rows(self) -> pl.DataFrame:
        assert isinstance(self._source, list)
        return drawn(self._source, [*self._keys.values(), *self._spare], self._share)

    def _holds_dates(self, name: str) -> bool:
        cells = self._rows[name].drop_nulls().head(_GLANCE)
        if cells.dtype == pl.String and not suggests("date", name):
            if not cells.str.contains(r"[0-9][-/. ]\w+[-/., ]+[0-9]{2}").any():
                return False
        elif not (cells.dtype.is_temporal() or suggests("date", name)):
            return False  # any number may look like a Unix time
        return 2 * as_days(without_clock(cells), self._request.spelling).count() > len(cells)

    def _is_label(self, name: str) -> bool:
        """Whether a column names things, and does not count them."""
        if plainly("row number", [name]):
            return False
        if plainly("key", [name]) or name == column_names(self._source)[0]:
            return True
        if isinstance(self._source, list):
            return bool(self._rows[name].cast(pl.String).str.contains("[A-Za-z]").any())
        return self._source.collect_schema()[name] in _TEXT

    def _cells(self, names: list[str]) -> Table | None:
        """A line for each row and column that could name clusters, with the column's place."""
        if isinstance(self._source, list):
            table: Table = nw.from_native(self._rows.lazy())
            values = {x: _local_value(self._rows[x]) for x in names}
        else:
            table, schema = in_engine(self._source, self._share), self._source.collect_schema()
            values = {x: _engine_value(x, schema[x]) for x in names}
        kept = {str(names.index(x)): value for x, value in values.items() if value is not None}
        if not kept:
            return None
        table = table.select(**{key: nw.col(name) for key, name in self._keys.items()}, **kept)
        if table.implementation.is_ibis():  # whose unpivot not every database can run
            return nw.concat([table.select(*self._keys, column=nw.lit(x), value=x) for x in kept])
        return table.unpivot([*kept], index=[*self._keys], variable_name="column")

    def _agreeing(self, figures: pl.DataFrame, by: list[str], rows: list[str]) -> list[str]:
        """The places of the columns that look like clusters in some experiment, coarsest first."""
        figures = figures.with_columns(
            pl.col("rows", "repeated", "agree", "values").cast(pl.Float64)
        )
        chance = pl.col("rows") / pl.col("rows").sum()
        each = figures.group_by("column", *by).agg(
            excess=(pl.col("agree") - pl.col("repeated") * chance).sum(),
            room=(pl.col("repeated") * (1 - chance)).sum(),
            spare=pl.col("values").sum() - pl.len(),  # a label for each variant has none
            repeated=pl.col("repeated").sum(),
        )
        if by:  # a sample may hold too little of each
            together = each.group_by("column").agg(pl.exclude("by").sum())
            each = pl.concat([each.drop("by"), together])
        least = 10 if self._share < 1 else 2
        agrees = (pl.col("excess") > _AGREEMENT * pl.col("room")) & (pl.col("room") >= least)
        agrees |= (pl.col("repeated") == 0) & pl.col("column").is_in(rows)
        found = each.filter(agrees & (pl.col("spare") > 0)).sort("spare", "column")
        return found["column"].unique(maintain_order=True).to_list()


def drawn(source: Source, columns: list[str], share: float) -> pl.DataFrame:
    """About this share of the rows of files or frames."""
    assert isinstance(source, list)
    samples = []
    for part in source:
        assert part.sample
        own = {find_name(name, part.columns, "column"): name for name in columns}
        rows = part.sample([*own], share).rename(own)
        samples.append(rows.cast({pl.selectors.categorical() | pl.selectors.enum(): pl.String}))
    with suppress(pl.exceptions.SchemaError):
        return pl.concat(samples, how="vertical_relaxed")
    return max(samples, key=len)


def _agreement(cells: Table, by: list[str]) -> Table:
    """For each column and variant, how often another row of the same value is in that variant."""
    counts = cells.group_by("column", *by, "value", "variant").agg(rows=nw.len())
    counts = counts.with_columns(nw.col("rows").cast(nw.Float64))
    rows, others = nw.col("rows"), nw.col("others")
    counts = counts.with_columns(others=rows.sum().over("column", *by, "value") - 1)
    counts = counts.with_columns(
        repeated=nw.when(others > 0).then(rows).otherwise(0),
        agree=rows * (rows - 1) / others.clip(1),
    )
    sums = nw.col("rows", "repeated", "agree").sum()
    return counts.group_by("column", *by, "variant").agg(sums, values=nw.len())


def _local_value(cells: pl.Series) -> nw.Expr | None:
    dtype, first = cells.dtype, cells.drop_nulls().head(_GLANCE)
    if not (dtype.is_numeric() or dtype in (pl.String, pl.Date, pl.Datetime)):
        return None
    if first.cast(pl.String).str.contains(_FRACTION).any():
        return None
    return _engine_value(cells.name, nw.from_native(cells, series_only=True).dtype)


def _engine_value(name: str, dtype: nw.dtypes.DType) -> nw.Expr | None:
    column = nw.col(name)
    text = column.cast(nw.String)
    if dtype in _TEXT:
        return nw.when(~text.str.to_lowercase().is_in(EMPTY)).then(text)
    if dtype.is_float() or dtype.is_decimal():
        return nw.when(whole_part(column) == column.cast(nw.Float64)).then(text)
    return text if dtype.is_integer() or dtype in (nw.Date, nw.Datetime, nw.Unknown) else None


def _shared(source: Source) -> list[str]:
    """The columns that every file has."""
    others = source[1:] if isinstance(source, list) else []
    return [name for name in column_names(source) if all(name in x.columns for x in others)]


def _likeliest(names: Iterable[str], source: Source, request: Request) -> str | None:
    if request.time == "none" or request.totals == "running":
        return None
    if request.time:
        return find_name(request.time, column_names(source), "column")
    roles = [column for metric in request.metrics.values() for column in metric.roles().values()]
    jobs = [request.variant, request.by, request.unit, request.trials, *roles]
    taken = {words_of(name) for name in jobs if name}
    possible = [x for x in names if words_of(x) not in taken and not suggests("no arrival", x)]
    if request.events:
        possible = plainly("time", possible)

    def rank(name: str) -> tuple[int, bool, bool]:
        is_vague = words_of(name) in ("week", "time")
        return _RANKS.index(meaning_of(name, request)), not plainly("time", [name]), is_vague

    return min(possible, key=rank, default=None)
