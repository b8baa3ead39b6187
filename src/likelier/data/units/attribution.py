"""Events, joined to the units that were assigned before them."""

from datetime import timedelta

import narwhals as nw

from likelier.data.cells.times import Length, parse_span, parse_window
from likelier.data.fields import Field
from likelier.data.sources import Table
from likelier.data.sources.engines import joinable, stripped
from likelier.data.units.events import Events
from likelier.data.units.query import Query, combined, tally
from likelier.data.units.windows import as_moment, days_or_numbers, has_passed
from likelier.errors import InputError


class Attribution:
    """One table's events, each beside its unit and with its value for every field."""

    def __init__(self, log: Events, events: Table, units: Table, query: Query) -> None:
        self._log, self._query, self._unit = log, query, [*query.experiment, "unit"]
        self._fields = [x for x in query.fields if x.logged and x.logged.table == log.index]
        schema = events.collect_schema()
        self._is_timed = "time" in schema
        self._are_dates = self._is_timed and schema["time"].is_temporal()
        if self._is_timed:
            since = as_moment(units)
            if schema["time"] == nw.Date:  # an event with no hour counts on the day of assignment
                since = since.cast(nw.Date).cast(nw.Datetime)
            units, events = units.with_columns(since=since), events.with_columns(as_moment(events))
        self._units = units
        self._raced = [x for x in self._fields if self._is_timed and _is_raced(x)]
        self._tallies: list[str] = []
        self.events = self._valued(self._joined(events.filter(log.is_wanted), "test" in schema))

    def units(self) -> Table:
        """The units with their events' values, and tallies of the events that do not count."""
        fields, unit = self._fields, self._unit
        ways = self._query.ways(fields) | dict.fromkeys(self._tallies, "total")
        ways |= {f"first_{field.key}": "min" for field in self._raced}
        totals = combined(self.events, unit, ways)
        unordered = [x for x in totals.collect_schema() if x.startswith("unordered_")]
        units = self._units.join(totals.select(*unit, *ways, *unordered), on=unit, how="left")

        added = {f"events_again_{x.key}": tally(nw.col(f"events_of_{x.key}") > 1) for x in fields}
        for field in filter(_adds_up, fields):
            total = nw.col(field.key).fill_null(0)
            added[field.key] = nw.when(nw.col(field.only) == 1).then(total) if field.only else total
        for key in (field.key for field in self._raced):
            first, since = (days_or_numbers(nw.col(x), units) for x in (f"first_{key}", "since"))
            added |= {f"events_delay{x}_{key}": y for x, y in enumerate(_powers(first - since))}
        return units.with_columns(**added)

    def _joined(self, events: Table, names_experiments: bool) -> Table:
        starts = counted(self._units)
        conditions = {f"unit_{x.only}": nw.col(x.only) for x in self._fields if x.only}
        starts = starts.select(*self._unit, *["since"] * self._is_timed, **conditions)
        events = joinable(events).join(joinable(starts), on="unit")
        if not names_experiments:
            return events
        own, test = (stripped(x, events) for x in ("by", "test"))
        return events.filter((test.fill_null("") == "") | (test == own))

    def _valued(self, events: Table) -> Table:
        log, fields = self._log, self._fields
        in_time = {field: self._in_time(field) for field in fields}
        applies = {field: log.is_of(field) & in_time[field] for field in fields}
        for field in (field for field in fields if field.only):
            applies[field] &= (nw.col(f"unit_{field.only}") == 1).fill_null(False)
        values = {field: log.value(field) for field in fields}

        tallies = {f"events_joined{log.index}": nw.lit(1)} | self._untimely(in_time)
        tallies |= {f"events_of_{field.key}": tally(applies[field]) for field in fields}
        for field in fields:
            if field.cell and field.logged and field.logged.by_name and field.rules.events == "any":
                tallies[f"events_zero_{field.key}"] = tally(applies[field] & (values[field] == 0))
        firsts = {
            f"first_{x.key}": nw.when(applies[x] & (values[x] != 0)).then("time")
            for x in self._raced
        }
        self._tallies = [*tallies]
        return self._query.checked(events.with_columns(**tallies, **firsts), values, applies)

    def _in_time(self, field: Field) -> nw.Expr:
        if not self._is_timed:
            return ~nw.col("unit").is_null()
        start, end = parse_span(field.metric.window)
        if field.logged and field.logged.is_before:
            length = self._checked(parse_window(self._query.request.before), "--before")
            is_within = self._is_after(-length) & ~self._is_after(None)
        elif end:
            is_within = self._is_after(start) & ~self._is_after(self._checked(end, "--window"))
        else:
            is_within = self._is_after(None)
        return is_within.fill_null(False)

    def _is_after(self, length: Length | None) -> nw.Expr:
        return has_passed(length, "since", "time", self._units)

    def _untimely(self, in_time: dict[Field, nw.Expr]) -> dict[str, nw.Expr]:
        """Tallies of the events whose time lets them count for no metric."""
        if not self._is_timed:
            return {}
        time, since, log = nw.col("time"), nw.col("since"), self._log
        counts = (log.is_named(field) & holds for field, holds in in_time.items())
        is_out = ~nw.any_horizontal(*counts, ignore_nulls=True)
        starts = [start for x in self._fields if (start := parse_span(x.metric.window)[0])]
        is_early = ~self._is_after(max(starts, default=None))
        flags = {"untimed": time.is_null(), "early": is_out & is_early, "late": is_out & ~is_early}
        if not self._are_dates:
            larger, smaller = nw.max_horizontal(time, since), nw.min_horizontal(time, since)
            flags["far"] = (larger > 1e11) & smaller.is_between(1e8, larger / 100)
        return {f"events_{name}{log.index}": tally(flag) for name, flag in flags.items()}

    def _checked(self, length: Length | None, option: str) -> Length:
        if length is None or self._are_dates != isinstance(length, timedelta):
            mend = (
                "needs a unit, as 7d" if self._are_dates else "is a plain number, as the times are"
            )
            raise InputError(f"{option} {mend}.")
        return length


def counted(units: Table) -> Table:
    """The units that were in one variant, and that the filter keeps."""
    checks = [nw.col(x) == 1 for x in ("variants", "kept") if x in units.collect_schema()]
    return units.filter(*checks) if checks else units


def _adds_up(field: Field) -> bool:
    """Whether a unit with no events has a zero. A mean of no events is no value."""
    return field.combine in ("sum", "max")


def _is_raced(field: Field) -> bool:
    """Whether acting sooner could pass for acting more."""
    return _adds_up(field) and not (field.metric.window or field.is_covariate)


def _powers(value: nw.Expr) -> list[nw.Expr]:
    """What adds up to a count, a sum and a sum of squares."""
    return [tally(~value.is_null()), value, value * value]
