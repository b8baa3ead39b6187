"""A table of events: its columns, its names, and the fields that metrics make of them."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from difflib import get_close_matches

import narwhals as nw

from likelier.data.cells.names import folded, name_of
from likelier.data.column_names import plainly
from likelier.data.columns import Columns, finest_times, plain_unit
from likelier.data.experiment import Note
from likelier.data.expressions.formula import column_or_formula, may_be_expression
from likelier.data.fields import Field, Logged
from likelier.data.glance import Glance
from likelier.data.lines import EngineLines, collected, lines_of
from likelier.data.request import Request
from likelier.data.sources import Source, Table
from likelier.data.sources.engines import as_float
from likelier.errors import InputError, count_of, listed
from likelier.metrics import Column, Rate, Revenue
from likelier.validation import find_name, words_of

Logs = Mapping[str, Source]  # each metric's table of events, where it has one

MOST_NAMES = 100_000


class Events:
    """Events, and the fields of the metrics that are made of them."""

    def __init__(self, source: Source, index: int, request: Request, assigned: Glance) -> None:
        self.source, self.index, self.request, self._assigned = source, index, request, assigned
        self.columns = Columns(Glance(source))
        self._names = self.columns.glance.columns
        plain = plainly("event name", self._names) or plainly("event", self._names)
        if name := self._column("name", plain, is_needed=False):
            self.columns.labels["name"] = name
        self._notes = self._match_units()
        if own := self._shared(request.by):
            self.columns.labels["test"] = own[0]
        self._spellings: dict[str, list[object]] = defaultdict(list)
        self._sizes: Counter[str] = Counter()
        self._filled: set[tuple[str, str]] = set()  # events, with the columns that they fill
        self._count_names()
        for name in request.declared.events if request.declared else []:
            self._spellings.setdefault(folded(name), [name])
        if request.time != "none":
            plain = self._shared(request.time) or finest_times(self._names)
            self.columns.labels["time"] = self._column("time", plain)
        elif request.window_ends or request.before or request.as_of is not None:
            raise InputError(
                "--window, --before and --as-of need the times that --time none leaves out."
            )
        self.fields: list[Field] = []
        self.by_value: dict[str, Field] = {}  # rates again, where a value of 0 would mean no
        self.lines = lines_of(source, self.columns, request)

    def fields_for(self, wanted: Field, condition: str | None) -> list[Field]:
        """The field as events supply it, and any covariate; none if the assignments hold it."""
        if not (found := self._found(wanted)):
            return []
        logged = found.logged
        assert logged
        if condition:
            self._check_names(condition)
            found = replace(
                found, logged=logged._replace(only=self.columns.add_condition(condition))
            )
        is_guessed = found.cell and logged.by_name and not self.request.event_value
        if is_guessed and found.rules.events == "any":  # a guess must not decide a rate
            self.by_value[found.name] = replace(found, key=f"{found.key}v")
            found = replace(found, cell=None)
        self.fields.append(found)
        return [found, *self._before(found)]

    @property
    def is_wanted(self) -> nw.Expr:
        """Whether some metric is of an event."""
        return nw.any_horizontal(*map(self.is_named, self.fields), ignore_nulls=True)

    def is_named(self, field: Field) -> nw.Expr:
        """Whether an event has the name that a field is of."""
        if field.logged and field.logged.name:
            return nw.col("name").is_in(self._spellings[field.logged.name])
        return ~nw.col("unit").is_null()

    def is_of(self, field: Field) -> nw.Expr:
        """Whether it also meets the field's filter."""
        only = field.logged and field.logged.only
        return (
            self.is_named(field) & (nw.col(only) == 1).fill_null(False)
            if only
            else self.is_named(field)
        )

    def value(self, field: Field) -> nw.Expr:
        """A field's value on each of its events."""
        value = nw.col(field.cell).cast(nw.Float64) if field.cell else as_float(nw.lit(1.0))
        if not (field.cell and field.logged and field.logged.by_name) or field.logged.adds_values:
            return value
        # A negative value is a refund, which is no success and no further order.
        counts = value.fill_null(1) > 0 if field.rules.events == "any" else value.fill_null(1) >= 0
        return counts.cast(nw.Int32).cast(nw.Float64)

    def unassigned(self, joined: float) -> int:
        """The events of the metrics' names that no assigned unit has."""
        names = {field.logged.name for field in self.fields if field.logged}
        total = self._sizes.total() if "" in names else sum(self._sizes[x] for x in names)
        return total - int(joined)

    def notes(self, early: int, late: int, unassigned: int, zeros: int) -> list[Note]:
        """What was left out."""
        request = self.request
        gone = ", or were filtered out" * bool(request.where)
        gone += ", or from after --as-of" * (request.as_of is not None)
        has_start = request.before or any(".." in str(x.metric.window) for x in self.fields)
        start = "the window" if has_start else "their unit's first assignment"
        reasons = {
            f"of units that were never assigned, or were in two variants{gone}": unassigned,
            f"from before {start}": early,
            "from after the window": late,
            "of value 0 or less, as no successes": zeros,
        }
        said = [f"{count_of(count, 'event')} {why}" for why, count in reasons.items() if count]
        left_out = [Note("events_left_out", f"Left out {'; '.join(said)}.")] if said else []
        return [*dict.fromkeys(self._notes), *self.lines.notes, *left_out]

    def _found(self, wanted: Field) -> Field | None:
        (name, way), metric = wanted.rules.event, wanted.metric
        is_stated = wanted.role == "value" and (metric.event or not metric.value)
        if way is None and is_stated:
            raise InputError(f"A {metric.kind} is a column of the assignments, not of events.")
        if way is None:
            return None
        if is_stated:
            event = self._event(metric.event) if metric.event else ""
            if metric.value:
                return self._of_column(wanted, self.columns.find(metric.value), event)
            return self._of_event(wanted, event, way)
        if folded(name) in self._spellings:
            return self._of_event(wanted, folded(name), way)
        with suppress(InputError):
            return self._of_column(wanted, self.columns.find(wanted.column), "")
        with suppress(InputError):
            column_or_formula(wanted.column, self._assigned)
            return None
        raise self._unknown(wanted.column)

    def _of_event(self, wanted: Field, event: str, way: str) -> Field:
        wanted = wanted if wanted.metric.kind else wanted.as_kind(Rate)
        if wanted.role == "denominator":  # from which a refund may be taken
            wanted = replace(
                wanted, rules=replace(wanted.rules, least=Column.least, holds=Column.holds)
            )
        stated = self.request.event_value
        is_off = (stated == "none" and way != "sum") or (stated is None and way == "count")
        column = "" if is_off else self._value_column(wanted, event, is_needed=way == "sum")
        cell = self.columns.add(column, Column(column)) if column else None
        return replace(
            wanted,
            cell=cell,
            logged=Logged(self.index, event, None, by_name=True, adds_values=way == "sum"),
        )

    def _of_column(self, wanted: Field, column: str, event: str) -> Field:
        cell = self.columns.add(column, wanted.rules)
        return replace(wanted, cell=cell, logged=Logged(self.index, event, None, by_name=False))

    def _before(self, field: Field) -> Iterator[Field]:
        """The same measure of the time before assignment, as a covariate."""
        assert field.logged
        if self.request.before and field.metric.takes_covariates:
            way = field.combine if field.combine in ("sum", "max") else "mean"
            rules = Column(field.column, combine=way, events=field.rules.events, empty="allowed")  # type: ignore[arg-type]
            logged = field.logged._replace(is_before=True)
            yield replace(
                field, key=f"before_{field.key}", role="covariate", rules=rules, logged=logged
            )

    def _value_column(self, wanted: Field, event: str, is_needed: bool) -> str:
        """Vendors export a revenue beside a value, and each event fills the one that it needs."""
        plain = plainly("value", self._names)
        if len(plain) < 2 or self.request.event_value:
            return self._column("value", plain, is_needed)
        filled = [x for x in plain if (event, x) in self._filled] or plain
        usual = "revenue" if isinstance(wanted.metric, Revenue) else "value"
        named = [x for x in filled if words_of(x).endswith(usual)]
        column = self._column("value", named or filled, is_needed)
        if is_needed:
            message = (
                f"Took {wanted.name} from the events' {column!r}. For another, use --event-value."
            )
            self._notes.append(Note("columns_assumed", message))
        return column

    def _event(self, wanted: str) -> str:
        if folded(wanted) in self._spellings:
            return folded(wanted)
        return folded(find_name(wanted, self._known, "event"))

    @property
    def _known(self) -> list[str]:
        return sorted(name_of(each[0]) for each in self._spellings.values())

    def _unknown(self, wanted: str) -> InputError:
        names = [*self._known, *self._names, *self._assigned.columns]
        is_misspelt = get_close_matches(wanted, names, 1, 0.85)
        if may_be_expression(wanted) and not is_misspelt:
            self._check_names(wanted)
            self.columns.find(wanted)
        hint = "".join(f" Did you mean {x!r}?" for x in get_close_matches(wanted, names, 1))
        known = f"The events are {listed(self._known)}"
        if not self._known:
            known = f"Name the events' column with --event-name, among {listed(self._names)}"
        return InputError(f"There is no event or column {wanted!r}.{hint} {known}.")

    def _check_names(self, expression: str) -> None:
        """A name that is wrong may be meant for either table."""
        from likelier.data.expressions.parsing import check_names  # noqa: PLC0415 - it is slow

        check_names(expression, [*dict.fromkeys([*self._names, *self._assigned.columns])])
        try:
            check_names(expression, self._names)
        except InputError:
            raise InputError(
                f'"{expression}" names columns of both the assignments and the events. Only "and" '
                "can join conditions on the two."
            ) from None

    def _match_units(self) -> list[Note]:
        """Find the events' column for the assignments' unit, and say so if it has another name."""
        if self.request.unit == "none":
            raise InputError(
                "Events are matched to assignments by their unit, so name it with --unit."
            )
        unit = self.request.unit or plain_unit(self._assigned.columns, is_needed=True)
        same = self._shared(unit)
        ids = plainly("unit", self._names) + plainly("other unit", self._names)
        # An "id" beside a "user_id" is the event's own.
        candidates = (
            same if set(same) & set(ids) else same + ids or plainly("joined unit", self._names)
        )
        own = self.columns.labels["unit"] = self._column("unit", candidates)
        if self.request.event_unit or own in same or not unit:
            return []
        return [Note("columns_assumed", f"Matched the events' {own!r} to {unit!r}.")]

    def _count_names(self) -> None:
        rivals = plainly("value", self._names)
        rivals = rivals if len(rivals) > 1 and not self.request.event_value else []
        columns = replace(self.columns, numbers={f"number{i}": x for i, x in enumerate(rivals)})
        lines = lines_of(self.source, columns, self.request)
        tables: Iterator[Table] = (
            iter([lines.lines()])
            if isinstance(lines, EngineLines)
            else (nw.from_native(batch.lazy()) for batch in lines.batches())
        )
        fills = {x: (nw.col(x).cast(nw.Float64) != 0).cast(nw.Int32) for x in columns.numbers}
        figures = [nw.len(), *(nw.col(key).max() for key in fills)]
        for table in (each.with_columns(**fills) if fills else each for each in tables):
            if "name" in self.columns.labels:
                sizes = table.group_by("name").agg(figures).head(MOST_NAMES + 1)
            else:
                sizes = table.select(figures).with_columns(name=nw.lit(""))
            for label, size, *filled in collected(sizes).select("name", "len", *fills).rows():
                self._sizes[form := folded(name_of(label))] += size
                self._filled |= {(form, x) for x, has in zip(rivals, filled, strict=True) if has}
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
