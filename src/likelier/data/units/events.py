"""A table of events, joined to the units that were assigned before them."""

from collections import Counter, defaultdict
from dataclasses import replace
from datetime import timedelta

import narwhals as nw

from likelier.data.cells.names import folded, name_of
from likelier.data.cells.times import parse_span
from likelier.data.column_names import plainly
from likelier.data.columns import Columns, Field, plain_unit
from likelier.data.experiment import Note
from likelier.data.lines import EngineLines, collected, lines_of
from likelier.data.request import Request
from likelier.data.sources import Source, Table, column_names
from likelier.data.sources.engines import stripped
from likelier.data.units.query import Query, combined, tally
from likelier.data.units.windows import after, as_moment, days_or_numbers, latest, stated_end
from likelier.errors import InputError, count_of, listed
from likelier.metrics import Column, Rate
from likelier.validation import find_name

MOST_NAMES = 100_000


class Events:
    """Events, and the fields of the metrics that are made of them."""

    def __init__(self, source: Source, request: Request, assigned: list[str]) -> None:
        self.source, self.request, self._assigned = source, request, assigned
        self._names = column_names(source)
        self._start, self.window = parse_span(request.window)
        self.columns = Columns()
        if name := self._column("name", plainly("event", self._names), is_needed=False):
            self.columns.labels["name"] = name
        self._notes = self._match_units()
        if own := self._shared(request.by):
            self.columns.labels["test"] = own[0]
        self._spellings: dict[str, list[object]] = defaultdict(list)
        self._sizes: Counter[str] = Counter()
        self._count_names()
        if request.time != "none":
            plain = self._shared(request.time) or plainly("time", self._names)
            self.columns.labels["time"] = self._column("time", plain)
        elif self.window or self.request.as_of is not None:
            raise InputError("--window and --as-of need the times that --time none leaves out.")
        self.fields: list[Field] = []
        self.by_value: dict[str, Field] = {}  # rates again, where a value of 0 would mean no
        self.lines = lines_of(source, self.columns, request)

    def field(self, wanted: Field) -> Field | None:
        """The field as events supply it, or None if it is a column of the assignments."""
        (name, way), metric = wanted.rules.event, wanted.metric
        if way is None:
            return None
        if folded(name) in self._spellings:
            metric = metric if metric.kind else Rate(metric.column)
            has_amounts = way == "sum"
            is_off = self.request.event_value == "none" and not has_amounts
            column = (
                "" if is_off else self._column("value", plainly("value", self._names), has_amounts)
            )
            reads = column and way != "count"
            cell = self.columns.add(column, Column(column)) if reads else None
            found = replace(wanted, metric=metric, cell=cell, event=folded(name))
            if (
                cell and way == "any" and not self.request.event_value
            ):  # a guess must not decide a rate
                self.by_value[wanted.name] = replace(found, key=f"{found.key}v")
                found = replace(found, cell=None)
        elif own := self._shared(wanted.column):
            found = replace(wanted, cell=self.columns.add(own[0], wanted.rules), event="")
        elif any(folded(wanted.column) == folded(each) for each in self._assigned):
            return None
        else:
            known = [name_of(each[0]) for each in self._spellings.values()]
            hint = (
                f"The events are {listed(sorted(known))}"
                if known
                else (f"Name the events' column with --event-name, among {listed(self._names)}")
            )
            raise InputError(f"There is no event or column {wanted.column!r}. {hint}.")
        self.fields.append(found)
        return found

    @property
    def is_wanted(self) -> nw.Expr:
        """Whether some metric is of an event."""
        return nw.any_horizontal(*map(self._is_of, self.fields), ignore_nulls=True)

    def value(self, field: Field) -> nw.Expr:
        """A field's value on each event: null on those that it is not of."""
        value = nw.col(field.cell).cast(nw.Float64) if field.cell else nw.lit(1.0)
        if field.event and field.rules.events == "any":
            value = tally(value.fill_null(1) != 0).cast(nw.Float64)
        return nw.when(self._is_of(field)).then(value) if field.event else value

    def until_export(self, table: Table) -> Table:
        """The lines up to the time of the export, if that is stated."""
        if self.request.as_of is None:
            return table
        return table.filter((as_moment(table) <= self._stated_end(table)).fill_null(True))

    def joined(self, units: Table, events: Table, clocks: list[Table], query: Query) -> Table:
        """The units with their events' values, and tallies of the events that do not count.

        The times of the `clocks`, the assignments first, show where the data end.
        """
        unit, schema = [*query.experiment, "unit"], events.collect_schema()
        if timed := "time" in schema:
            self._check_window(schema["time"].is_temporal())
            since = as_moment(units)
            if schema["time"] == nw.Date:  # an event with no hour counts on the day of assignment
                since = since.cast(nw.Date).cast(nw.Datetime)
            units, events = units.with_columns(since=since), events.with_columns(as_moment(events))
        starts = units.filter(nw.col("variants") == 1).select(*unit, *["since"] * timed)
        wanted, fields = self.is_wanted, [x for x in query.fields if x.event is not None]
        events = events.filter(wanted).join(starts, on="unit")
        if "test" in schema:  # an event that names an experiment is of that one alone
            own, test = (stripped(x, events) for x in ("by", "test"))
            events = events.filter((test.fill_null("") == "") | (test == own))
        flags = self._timing(schema["time"].is_temporal()) if timed else {}
        counts = ~nw.any_horizontal(*flags.values(), ignore_nulls=True) if timed else wanted
        tallies = {name: tally(flag) for name, flag in flags.items()} | {"events_joined": nw.lit(1)}
        values = {field: nw.when(counts).then(self.value(field)) for field in fields}
        applies = {field: counts & self._is_of(field) for field in fields}
        tallies |= {f"events_of_{field.key}": tally(applies[field]) for field in fields}
        rates = (field for field in fields if field.event and field.rules.events == "any")
        tallies |= {f"events_zero_{x.key}": tally(values[x] == 0) for x in rates if x.cell}
        raced = [x for x in fields if timed and not self.window and self._adds_up(x)]
        firsts = {
            f"first_{x.key}": nw.when(applies[x] & (values[x] != 0)).then("time") for x in raced
        }
        events = query.checked(events.with_columns(**tallies, **firsts), values, applies)
        ways = query.ways(fields) | dict.fromkeys(tallies, "total") | dict.fromkeys(firsts, "min")
        totals = combined(events, unit, ways)
        unordered = [x for x in totals.collect_schema() if x.startswith("unordered_")]
        again = {f"events_again_{x.key}": tally(nw.col(f"events_of_{x.key}") > 1) for x in fields}
        zeros = {x.key: nw.col(x.key).fill_null(0) for x in fields if self._adds_up(x)}
        units = units.join(totals.select(*unit, *ways, *unordered), on=unit, how="left")
        units = units.with_columns(**zeros, **again)
        return self._timed(units, clocks, raced) if timed else units

    def _adds_up(self, field: Field) -> bool:
        """Whether a unit with no events has a zero. A mean of no events is no value."""
        return bool(field.rules.combine or self.request.combine == "sum")

    def _timed(self, units: Table, clocks: list[Table], raced: list[Field]) -> Table:
        """Units with whether their window is open or, with none, how soon they acted."""
        if self.request.as_of is None:
            units = units.join(latest(clocks[0], clocks[1:], self.window), how="cross")
        else:
            units = units.with_columns(end=self._stated_end(units))
        since, end, added = nw.col("since"), nw.col("end"), {}
        if self.window:
            added["open"] = tally(after(since, self.window) > end).fill_null(0)
        for key in (field.key for field in raced):
            delay = days_or_numbers(nw.col(f"first_{key}"), units) - days_or_numbers(since, units)
            added |= {f"events_delay{x}_{key}": y for x, y in enumerate(_powers(delay))}
        return units.with_columns(**added, end=days_or_numbers(end, units))

    def _stated_end(self, table: Table) -> nw.Expr:
        dtype = table.collect_schema()["time"]
        return nw.lit(stated_end(self.request.as_of, dtype, self.request))

    def unassigned(self, joined: float) -> int:
        """The events of the metrics' names that no assigned unit has."""
        names = {field.event for field in self.fields}
        total = self._sizes.total() if "" in names else sum(self._sizes[str(x)] for x in names)
        return total - int(joined)

    def notes(self, early: int, late: int, unassigned: int, zeros: int) -> list[Note]:
        """What was left out."""
        too_late = "" if self.request.as_of is None else ", or from after --as-of"
        start = "the window" if self._start else "their unit's first assignment"
        reasons = {
            f"of units that were never assigned, or were in two variants{too_late}": unassigned,
            f"from before {start}": early,
            "from after the window": late,
            "of value 0, as no successes": zeros,
        }
        said = [f"{count_of(count, 'event')} {why}" for why, count in reasons.items() if count]
        left_out = [Note("events_left_out", f"Left out {'; '.join(said)}.")] if said else []
        return [*self._notes, *self.lines.notes, *left_out]

    def _is_of(self, field: Field) -> nw.Expr:
        if field.event:
            return nw.col("name").is_in(self._spellings[field.event])
        return ~nw.col("unit").is_null()

    def _timing(self, are_dates: bool) -> dict[str, nw.Expr]:
        time, since, window = nw.col("time"), nw.col("since"), self.window
        opens = after(since, self._start) if self._start else since
        flags = {"events_untimed": time.is_null(), "events_early": time < opens}
        if not are_dates:
            larger = nw.max_horizontal(time, since)
            flags["events_far"] = (larger > 1e11) & (
                nw.min_horizontal(time, since).is_between(1e8, larger / 100)
            )
        return flags | ({"events_late": time >= after(since, window)} if window else {})

    def _check_window(self, are_dates: bool) -> None:
        if self.window and are_dates != isinstance(self.window, timedelta):
            mend = "needs a unit, as 7d" if are_dates else "is a plain number, as the times are"
            raise InputError(f"--window {mend}.")

    def _match_units(self) -> list[Note]:
        """Find the events' column for the assignments' unit, and say so if it has another name."""
        if self.request.unit == "none":
            raise InputError(
                "Events are matched to assignments by their unit, so name it with --unit."
            )
        unit = self.request.unit or plain_unit(self._assigned, is_needed=True)
        same, ids = (
            self._shared(unit),
            plainly("unit", self._names) + plainly("other unit", self._names),
        )
        # An "id" beside a "user_id" is the event's own.
        candidates = (
            same if set(same) & set(ids) else same + ids or plainly("joined unit", self._names)
        )
        own = self.columns.labels["unit"] = self._column("unit", candidates)
        if self.request.event_unit or own in same or not unit:
            return []
        return [Note("columns_assumed", f"Matched the events' {own!r} to {unit!r}.")]

    def _count_names(self) -> None:
        lines = lines_of(self.source, self.columns, self.request)
        tables = (
            [lines.lines()]
            if isinstance(lines, EngineLines)
            else (nw.from_native(batch.lazy()) for batch in lines.batches())
        )
        for table in tables:
            if "name" in self.columns.labels:
                sizes = table.group_by("name").agg(nw.len()).head(MOST_NAMES + 1)
            else:
                sizes = table.select(nw.len()).with_columns(name=nw.lit(""))
            for label, size in collected(sizes).select("name", "len").rows():
                self._sizes[form := folded(name_of(label))] += size
                if form and label not in self._spellings[form]:
                    self._spellings[form].append(label)
            if len(self._sizes) > MOST_NAMES:
                raise InputError(
                    f"The events have more than {MOST_NAMES:,} names, which is the limit. Name the "
                    "right column with --event-name."
                )

    def _shared(self, name: str | None) -> list[str]:
        return [each for each in self._names if name and folded(each) == folded(name)]

    def _column(self, role: str, plain: list[str], is_needed: bool = True) -> str:
        if (given := getattr(self.request, f"event_{role}")) is not None:
            return find_name(given, self._names, "column")
        if len(plain) != 1 and is_needed:
            raise InputError(
                f"Say which column holds each event's {role}, with --event-{role}"
                f"{', or use --time none to count all events' if role == 'time' else ''}. The "
                f"events' columns are {listed(self._names)}."
            )
        return plain[0] if len(plain) == 1 else ""


def _powers(value: nw.Expr) -> list[nw.Expr]:
    """What adds up to a count, a sum and a sum of squares."""
    return [tally(~value.is_null()), value, value * value]
