"""All the lines and all the events, in shards that have no unit in common.

A shard of a file or frame is small, and only two are worked on at once, which saves memory and
cache misses. An engine's tables are a single shard.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple, TypeVar

import narwhals as nw
import polars as pl

from likelier.data.cells.days import as_days
from likelier.data.cells.times import (
    AmbiguousDateError,
    Way,
    days_to_their_ends,
    read_times,
    readings,
)
from likelier.data.lines import EngineLines, Lines, LocalLines, collected
from likelier.data.request import Request
from likelier.data.sources.engines import Table, check_together
from likelier.data.units.alignment import aligned
from likelier.data.units.events import Events
from likelier.data.units.ids import are_spread_alike
from likelier.data.units.spool import ALL_BUCKETS, BUCKETS, Fetch, Shelf, Spool
from likelier.data.units.windows import merged_spans, time_spans
from likelier.errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")

_SHARD = 32_000_000  # bytes


def sharded(
    lines: Lines, logs: list[Events], request: Request, divides: bool
) -> "InEngine | InPolars":
    """The tables, wherever they are. Unless it `divides` them, they are a single shard."""
    readers = [lines, *(log.lines for log in logs)]
    engines = [each for each in readers if isinstance(each, EngineLines)]
    if not engines:
        return InPolars([x for x in readers if isinstance(x, LocalLines)], logs, divides)
    if len(engines) < len(readers):
        raise InputError("The assignments and the events must be in the same engine.")
    return InEngine(engines, request)


class InEngine:
    """Tables that stay in their engine."""

    def __init__(self, readers: list[EngineLines], request: Request) -> None:
        for each in readers:
            each.check_filters()
        self._request = request
        tables = [each.lines() for each in readers]
        for events in tables[1:]:
            check_together(tables[0], events)
        self._tables = aligned(tables, self._request.time_zone)

    def map(self, work: Callable[[list[Table]], Result]) -> list[Result]:
        """What some work makes of the lines and each table of events."""
        return [work(self._tables)]

    def spans(self) -> list[Table]:
        """Each table's `time_spans`."""
        return [time_spans(table, self._request) for table in self._tables]


class _Shard(NamedTuple):
    tables: list[Fetch]
    spans: list[pl.DataFrame]  # of each table's times, where there are events
    ways: list[Way | None]  # in which each table's times were read, or None where it has none
    # Of each log's events that no metric is of, unless their times cannot be read.
    other_spans: list[pl.DataFrame | None]
    other_ways: list[object]


class InPolars:
    """Files and frames. What is read from large files waits in a temporary one."""

    def __init__(self, readers: list[LocalLines], logs: list[Events], divides: bool) -> None:
        lines, self._request = readers[0], readers[0].request
        is_held = all(part.is_held for each in readers for part in each.parts)
        self._shelf = Shelf(may_spill=divides and not is_held)
        self._spools = [Spool(self._shelf, divides) for _ in readers]
        self._others = [Spool(self._shelf, divides) for _ in logs if self._request.window_ends]
        self._distinct = self._spool_lines(lines)
        for place, log in enumerate(logs):
            self._spool_events(readers[place + 1], log, place)
        size = sum(spool.bytes for spool in (*self._spools, *self._others))
        divides &= are_spread_alike(x for spool in self._spools for x in spool.id_types)
        self._shards = self._divided(min(size // _SHARD + 1, BUCKETS) if divides else 1)
        del self._spools, self._others

    def map(self, work: Callable[[list[Table]], Result]) -> list[Result]:
        """What some work makes of each shard's lines and tables of events."""
        by_table = zip(*(shard.ways for shard in self._shards), strict=True)
        ways = [next(filter(None, own), None) for own in by_table]

        def on_shard(shard: _Shard) -> Result:
            frames = [fetch() for fetch in shard.tables]
            for place, way in enumerate(ways):
                if way and not shard.ways[place]:  # with no times, it could not tell their type
                    frames[place] = frames[place].cast({"time": way.dtype})
            return work([nw.from_native(frame.lazy()) for frame in frames])

        return _two_at_a_time(on_shard, self._shards)

    def spans(self) -> list[Table]:
        """Each table's `time_spans`, and then those of the events that no metric is of."""
        own = zip(*(shard.spans for shard in self._shards), strict=True)
        others = zip(*(shard.other_spans for shard in self._shards), strict=True)
        readable = [spans for spans in others if all(x is not None for x in spans)]
        logged = [spans for spans in readable if any(x["rows"].sum() for x in spans)]
        return [merged_spans(spans) for spans in (*own, *logged)]

    def _spool_lines(self, lines: LocalLines) -> pl.DataFrame:
        """Returns the distinct days and periods, since how one is read depends on all."""
        distinct: list[pl.DataFrame] = []

        def add(batch: pl.DataFrame) -> None:
            self._spools[0].add(batch)
            distinct.extend(batch[x].unique().to_frame() for x in ("day", "period") if x in batch)

        _while_reading(add, lines.plain_batches(fingerprints="unit" in lines.columns.labels))
        return pl.concat(distinct or [pl.DataFrame()], how="diagonal_relaxed")

    def _spool_events(self, lines: LocalLines, log: Events, place: int) -> None:
        def add(batch: pl.DataFrame) -> None:
            is_wanted = nw.from_native(batch).select(log.is_wanted).to_native().to_series()
            self._spools[place + 1].add(batch.filter(is_wanted))
            if self._others:
                self._others[place].add(batch["time"].filter(~is_wanted).to_frame())

        _while_reading(add, lines.plain_batches())

    def _divided(self, count: int) -> list[_Shard]:
        """So many shards, or else one if a few rare cells decide how all the times are read."""
        if count > 1:
            for spool in (*self._spools, *self._others):
                spool.divide()
            edges = [place * BUCKETS // count for place in range(count + 1)]
            with suppress(AmbiguousDateError):
                shards = _two_at_a_time(self._shard, [range(*x) for x in pairwise(edges)])
                ways = zip(*(x.ways + x.other_ways for x in shards), strict=True)
                if all(len({*own} - {None}) <= 1 for own in ways):
                    return shards
        return [self._shard(ALL_BUCKETS)]

    def _shard(self, buckets: range) -> _Shard:
        frames = [spool.read(buckets).with_row_index("order") for spool in self._spools]
        ways: list[Way | None] = []
        others = []
        if "time" in frames[0]:
            written = [frame["time"] for frame in frames]
            others = [self._other_times(written[0], x.read(buckets)["time"]) for x in self._others]
            times, ways = readings(written, self._request)
            times[1:] = map(days_to_their_ends, times[1:], written[1:])
            frames = [x.with_columns(time=own) for x, own in zip(frames, times, strict=True)]
        frames[0] = self._with_labels_read(frames[0])
        lazy = [nw.from_native(frame.lazy()) for frame in frames]
        frames = [*map(collected, aligned(lazy, self._request.time_zone))]
        spans = [self._spans(x) for x in frames] if ways and len(frames) > 1 else []
        return _Shard(
            [*map(self._shelf.put, frames)],
            spans,
            ways,
            [spans for spans, _ in others],
            [way for _, way in others],
        )

    def _with_labels_read(self, lines: pl.DataFrame) -> pl.DataFrame:
        known = len(self._distinct)

        def among_all(key: str) -> pl.Series:
            return self._distinct[key].cast(lines[key].dtype).append(lines[key])

        if "period" in lines and "unit" in lines and "time" not in lines:
            with suppress(InputError):  # then a unit's rows must agree
                (starts,) = read_times([among_all("period")], self._request)
                lines = lines.with_columns(start=starts[known:])
        if "day" in lines:  # so that a unit's least is its earliest
            lines = lines.with_columns(as_days(among_all("day"), self._request)[known:])
        return lines

    def _other_times(
        self, assigned: pl.Series, others: pl.Series
    ) -> tuple[pl.DataFrame | None, object]:
        """Any event shows that the log had reached its time."""
        try:
            (_, times), (_, way) = readings([assigned, others], self._request)
        except InputError as error:
            return None, "ambiguous" if isinstance(error, AmbiguousDateError) else None
        return self._spans(times.to_frame("time")), way

    def _spans(self, lines: pl.DataFrame) -> pl.DataFrame:
        return collected(time_spans(nw.from_native(lines.lazy()), self._request))


def _while_reading(work: Callable[[Item], None], batches: Iterator[Item]) -> None:
    """Work on each batch in turn, while the caller's thread reads the next."""
    with ThreadPoolExecutor(1) as worker:
        last: Future[None] | None = None
        for batch in batches:
            if last:
                last.result()
            last = worker.submit(work, batch)
        if last:
            last.result()


def _two_at_a_time(work: Callable[[Item], Result], items: list[Item]) -> list[Result]:
    """While Polars runs one shard's query, Python builds the next."""
    if len(items) == 1:
        return [work(items[0])]
    with ThreadPoolExecutor(2) as workers:
        return [*workers.map(work, items)]
