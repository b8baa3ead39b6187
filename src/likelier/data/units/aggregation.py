"""Running the query: in the table's engine, or here in batches, or here on all the rows."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from typing import Any, NamedTuple

import narwhals as nw
import polars as pl

from likelier.data.cells.days import as_days
from likelier.data.cells.names import folded, name_of, unit_id
from likelier.data.cells.times import MIXED_ZONES, days_to_their_ends, read_times
from likelier.data.faults import MOST_FINEST, MOST_GROUPS, check_combinations, check_limits
from likelier.data.fields import Field
from likelier.data.groups import named
from likelier.data.lines import EngineLines, Lines, LocalLines, collected
from likelier.data.sources import Table
from likelier.data.sources.engines import check_together, held, joinable, on_clock, staged
from likelier.data.units.attribution import Attribution, counted
from likelier.data.units.events import Events
from likelier.data.units.ids import Ids, with_ids
from likelier.data.units.query import Query, in_one_spelling
from likelier.data.units.windows import data_end, until_export, with_open_windows
from likelier.errors import InputError

_SHORT = 25_000  # rows: so few need no quick way, and show most repeated ids and variants
_PART, _MOST_PARTS = 600_000, 32  # rows; each part costs a scan of them all
_COPIES = "copies of this row"
_MOST_PICKED = 6  # variants, past which grouping is quicker than picking each out


class _Steps(NamedTuple):
    rows: Table
    events: list[Table]  # each beside its unit
    units: Table


class Aggregation:
    """The sums of a table of units, with as few passes over it as its rows allow."""

    def __init__(self, lines: Lines, query: Query, logs: list[Events]) -> None:
        self.lines, self.query, self.logs = lines, query, logs
        self.has_units = "unit" in lines.columns.labels
        self.tables: list[Table] = []  # all the lines, and all the events, where they were needed
        self.joined: list[list[Any]] = []  # spellings of variants, the one that was kept first
        self._ranks = any(field.rules.quantile for field in query.fields)
        # A cap and a quantile need all units at once.
        self._can_part = isinstance(lines, LocalLines) and not (query.capped or self._ranks)
        self._can_batch = self._can_part and not logs
        self._most = MOST_FINEST if lines.columns.surveyed else MOST_GROUPS
        self._other_times: list[Table] = []  # of events that no metric is of
        self._many_repeat = False
        self._alike: dict[str, list[list[Any]]] = {}
        sums = (
            self._in_batches(lines) if self._can_batch and isinstance(lines, LocalLines) else None
        )
        self.sums = self._whole() if sums is None else sums
        if "day" in self.sums:
            self.sums = self.sums.with_columns(as_days(self.sums["day"], query.request))

    def units(self) -> Table:
        """Every unit that counts, with its values. The whole table must have been read."""
        return counted(self._steps(self.tables).units)

    def values(self, field: Field) -> Table:
        """Every `value` that a quantile is of, with its keys, and its unit if that has many."""
        units, unit = counted(self._last.units), [*self.query.experiment, "unit"]
        labelled = [x.key for x in self.query.fields]
        keys = [key for key in self.query.keys if key not in (*labelled, "kept")]
        repeats = field.logged or self.sums["rows"].sum() > self.sums["units"].sum()
        if field.combine or not repeats:
            return units.select(*keys, value=field.key).drop_nulls("value")
        rows = self._last.events[field.logged.table] if field.logged else counted(self._last.rows)
        rows = rows.select(*unit, value=field.key).drop_nulls("value")
        return staged(joinable(rows).join(joinable(units.select(*{*keys, *unit})), on=unit))

    def identical_rows(self) -> dict[str, int]:
        """Each experiment's rows that are like an earlier one in every cell."""
        by = self.query.experiment
        if isinstance(self.lines, EngineLines):
            schema, columns = self.lines.table.collect_schema(), self.lines.columns
            read = [x for name in columns.by_key.values() for x in columns.inputs(name)]
            # Engines cannot compare documents and maps.
            plain = [x for x in schema if not (schema[x].is_nested() or schema[x] == nw.Unknown)]
            alike = self.lines.table.group_by([*{*plain, *read}]).agg(nw.len().alias(_COPIES))
            lines, extra = self.lines.lines(alike, extra=nw.col(_COPIES) - 1), nw.col("extra").sum()
        else:
            lines, extra = self._combined, nw.len() - nw.col("copy").n_unique()
        if "filter" in self.lines.columns.numbers:
            lines = lines.filter(nw.col("filter") == 1)
        found: Counter[str] = Counter()
        for line in collected(lines.group_by(by).agg(extra) if by else lines.select(extra)).rows():
            found[name_of(line[0]) if by else ""] += int(line[-1] or 0)
        return found

    def _in_batches(self, lines: LocalLines) -> pl.DataFrame | None:
        """Each batch's sums, unless some unit turns out to have several rows."""
        ids, sums = Ids(), list[Future[pl.DataFrame]]()
        with ThreadPoolExecutor(1) as summer:  # beside the work on ids
            for batch in lines.batches(surveys=not self.query.request.survey.may_skip_day):
                glanced = 0 if sums else _SHORT
                if self.has_units and glanced:
                    ids.add(batch["unit"][:glanced])
                    if ids.may_repeat():
                        self._many_repeat = True
                        return None
                wait(sums[-1:])  # so that batches do not pile up
                sums.append(summer.submit(self._of_batch, batch))
                if self.has_units and len(batch) > glanced:
                    ids.add(batch["unit"][glanced:])
            if ids.may_repeat():
                return None
        return pl.concat([each.result() for each in sums], how="diagonal_relaxed")

    def _of_batch(self, batch: pl.DataFrame) -> pl.DataFrame:
        """The sums of rows that are each a unit."""
        rows, sums = self.query.rows(nw.from_native(batch.lazy())), None
        is_surveyed = any(key in batch for key in self.lines.columns.surveyed)
        if (
            self.query.names == ["variant"]
            and not (is_surveyed or "filter" in batch)
            and len(batch) > _SHORT
        ):
            known = batch["variant"][:_SHORT].unique().drop_nulls().to_list()
            if 0 < len(known) <= _MOST_PICKED:
                # Each variant is best picked out before anything is derived for all of them.
                apart = pl.QueryOptFlags(comm_subplan_elim=False)
                sums = self.query.sums(rows, known).to_native().collect(optimizations=apart)
        if sums is None or sums["units"].sum() < len(batch):
            plan = self.query.sums(rows).to_native()
            sums = plan.collect(engine="in-memory" if len(batch) <= _SHORT else "auto")
        ones = pl.Series("variants", [1] * len(sums))
        return named(sums, self.query.names).hstack([sums["units"].alias("rows"), ones])

    def _whole(self) -> pl.DataFrame:
        self.tables = self._aligned(self._tables())
        lines, alone = self.tables[0], []
        if self._can_batch and not self._many_repeat and len(rows := collected(lines)) > _SHORT:
            # Often few units have several rows, and only those need combining.
            is_alone = rows["unit"].is_unique() & rows["unit"].is_not_null()
            lines = nw.from_native(rows.filter(~is_alone).lazy())
            alone = [self._of_batch(rows.filter(is_alone))]
        self._combined, request = lines, self.query.request
        if self.logs and "time" in self.lines.columns.labels:
            self._end = (
                None
                if request.as_of is not None
                else held(data_end(self.tables + self._other_times, request))
            )
        sums = self._summed(lines, {})
        # A unit with "A" in one row and "a" in the next is in one variant.
        forms = {"variant": lambda label: folded(name_of(label)), "by": name_of}
        alike = {key: _alike(sums, key, form) for key, form in forms.items() if key in sums}
        if self.has_units and (alike := {key: own for key, own in alike.items() if own}):
            sums, self.joined = self._summed(lines, alike), alike.get("variant", [])
        sums = sums.with_columns(pl.selectors.decimal().exclude(self.query.keys).cast(pl.Int64))
        if not self.has_units:
            sums = sums.with_columns(rows="units", variants=1)
        self.written = sums  # with its labels as the table has them
        return pl.concat([named(sums, self.query.names), *alone], how="diagonal_relaxed")

    def _summed(self, lines: Table, alike: dict[str, list[list[Any]]]) -> pl.DataFrame:
        parts: list[pl.DataFrame]
        tables, self._alike = [lines, *self.tables[1:]], alike
        if self._can_part:
            plans = (self._plan(part).to_native() for part in _by_unit([*map(collected, tables)]))
            parts = [plan.collect(engine="in-memory") for plan in plans]
        else:
            parts = [collected(self._plan(tables))]
        if len(longest := max(parts, key=len)) > self._most:  # and so cut short
            check_limits(
                longest, {x: y for x, y in self.lines.columns.labels.items() if x in longest}
            )
            check_combinations(len(longest))
        return pl.concat(parts)

    def _plan(self, tables: list[Table]) -> Table:
        self._last = steps = self._steps(tables)
        return self.query.sums(steps.units).head(self._most + 1)

    def _steps(self, tables: list[Table]) -> _Steps:
        query, request, attributed = self.query, self.query.request, []
        units = rows = query.rows(until_export(tables[0], request))
        if self.has_units:
            units = staged(
                query.units(staged(rows), self._alike, _are_distinct(tables[0], self._many_repeat))
            )
        for log, events in zip(self.logs, tables[1:], strict=True):
            attribution = Attribution(log, until_export(events, request), units, query)
            units = staged(attribution.units())
            attributed.append(attribution.events)
        if self.logs and "time" in self.lines.columns.labels:
            units = staged(with_open_windows(units, self._end, request))
        return _Steps(
            in_one_spelling(rows, self._alike), attributed, held(units) if self._ranks else units
        )

    def _tables(self) -> list[Table]:
        readers = [self.lines, *(log.lines for log in self.logs)]
        engines = [each for each in readers if isinstance(each, EngineLines)]
        if engines:
            if len(engines) < len(readers):
                raise InputError("The assignments and the events must be in the same engine.")
            for each in engines:
                each.check_filters()
            tables = [each.lines() for each in engines]
            for events in tables[1:]:
                check_together(tables[0], events)
            return tables
        local = [each for each in readers if isinstance(each, LocalLines)]
        frames = [each.whole(self.has_units and each is self.lines) for each in local]
        for place, log in enumerate(self.logs, 1):
            logged = nw.from_native(frames[place])
            frames[place] = logged.filter(log.is_wanted).to_native()
            if self.query.request.window_ends:
                self._note_times(
                    frames[0]["time"], logged.filter(~log.is_wanted).to_native()["time"]
                )
        if "time" in frames[0]:
            times = read_times([frame["time"] for frame in frames], self.query.request)
            times[1:] = map(days_to_their_ends, times[1:], (x["time"] for x in frames[1:]))
            frames = [x.with_columns(time=own) for x, own in zip(frames, times, strict=True)]
        elif "period" in frames[0] and self.has_units:
            with suppress(InputError):  # then a unit's rows must agree
                (starts,) = read_times([frames[0]["period"]], self.query.request)
                frames[0] = frames[0].with_columns(start=starts)
        if "day" in frames[0]:  # so that a unit's least is its earliest
            frames[0] = frames[0].with_columns(as_days(frames[0]["day"], self.query.request))
        if frames[0]["variant"].dtype == pl.String:  # it groups in half the time
            frames[0] = frames[0].with_columns(pl.col("variant").cast(pl.Categorical))
        return [nw.from_native(frame.lazy()) for frame in frames]

    def _note_times(self, assigned: pl.Series, others: pl.Series) -> None:
        """Any event shows that the log had reached its time."""
        with suppress(InputError):
            own, times = read_times([assigned, others], self.query.request)
            if len(times) and own.dtype.is_numeric() == times.dtype.is_numeric():
                self._other_times.append(nw.from_native(times.to_frame("time").lazy()))

    def _aligned(self, tables: list[Table]) -> list[Table]:
        """Tables whose units, and times, can be compared."""
        if not self.has_units:
            return tables
        schemas = [table.collect_schema() for table in tables]
        if "time" in schemas[0]:
            tables = _on_one_clock(tables, self.query.request.time_zone)
        dtypes = [schema["unit"] for schema in schemas]
        if all(dtype == dtypes[0] for dtype in dtypes):
            return list(map(with_ids, tables))
        if all(dtype.is_integer() and dtype != nw.UInt64 for dtype in dtypes):
            return [table.with_columns(nw.col("unit").cast(nw.Int64)) for table in tables]
        return [table.with_columns(unit=unit_id(table)) for table in tables]


def _by_unit(frames: list[pl.DataFrame]) -> Iterator[list[Table]]:
    """Parts that share no unit. Small ones take less memory, and stay in the cache."""
    count = min(sum(map(len, frames)) // _PART + 1, _MOST_PARTS)
    parts = [(frame["unit"].hash() % count).cast(pl.UInt8) for frame in frames]
    for each in range(count):
        yield [
            nw.from_native(x.filter(own == each).lazy())
            for x, own in zip(frames, parts, strict=True)
        ]


def _are_distinct(lines: Table, many_repeat: bool) -> bool:
    """Whether each line is plainly a unit of its own, so that none needs combining."""
    if many_repeat or not lines.implementation.is_polars():
        return False
    ids = collected(lines.select("unit"))["unit"]
    return ids.n_unique() == len(ids)


def _alike(sums: pl.DataFrame, key: str, form: Callable[[Any], str]) -> list[list[Any]]:
    """Each set of labels that have one form, the commonest first."""
    sizes: Counter[Any] = Counter()
    for label, units in sums.select(key, "units").rows():
        sizes[label] += units
    spellings = defaultdict(list)
    for label in sorted((x for x in sizes if isinstance(x, str)), key=lambda x: (-sizes[x], x)):
        spellings[form(label)].append(label)
    return [labels for labels in spellings.values() if len(labels) > 1]


def _on_one_clock(tables: list[Table], zone: str | None) -> list[Table]:
    """Tables whose times can be compared, whatever the zone of the engine's session."""
    dtypes = [table.collect_schema()["time"] for table in tables]
    if all(dtype.is_numeric() for dtype in dtypes):
        return tables
    if not all(dtype in (nw.Date, nw.Datetime) for dtype in dtypes):
        raise InputError(
            f"The times are of type {' and '.join(map(str, dtypes))}. Cast them to one type of "
            "timestamp."
        )
    are_zoned = [bool(getattr(dtype, "time_zone", None)) for dtype in dtypes]
    if len(set(are_zoned)) == 1:
        return tables
    if not zone:
        raise InputError(MIXED_ZONES)
    return [on_clock(x, zone) if zoned else x for x, zoned in zip(tables, are_zoned, strict=True)]
