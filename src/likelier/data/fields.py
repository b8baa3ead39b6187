"""What each metric is made of: its columns, its covariates and its filter."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

from likelier.data.columns import Columns, check_distinct, name_jobs, name_unit_and_times
from likelier.data.experiment import Note
from likelier.data.glance import Glance
from likelier.data.request import Request
from likelier.errors import count_of
from likelier.metrics import Column, Metric


class Logged(NamedTuple):
    """Which events a field is made of."""

    table: int
    name: str  # empty for all
    only: str | None  # the key of the condition that they must meet
    by_name: bool  # the metric names the event, and no column of it
    adds_values: bool = False  # and it is of their values, not of how many there are
    is_before: bool = False  # they are those from before assignment


@dataclass(frozen=True)
class Field:
    """One column, in one role for one metric."""

    key: str
    name: str  # the metric's
    role: str
    metric: Metric = field(compare=False)
    rules: Column
    column: str  # its name in the table, or that of the event
    cell: str | None = None  # its key among the columns that are read; None to count events
    only: str | None = None  # the key of the condition that a unit's rows must meet
    logged: Logged | None = None
    levels: tuple[str, ...] = field(default=(), compare=False)  # of a label that is a covariate

    @property
    def is_covariate(self) -> bool:
        return self.role == "covariate"

    @property
    def label(self) -> str:
        """What a reader would call it."""
        is_before = self.logged and self.logged.is_before
        return f"{self.column} before assignment" if is_before else self.column

    @property
    def combine(self) -> str | None:
        """How a unit's rows or events make its value, if anything says so."""
        return self.rules.combine or self.metric.combine

    def as_kind(self, kind: type[Metric], suffix: str = "") -> Self:
        """The field of a metric whose kind was not stated."""
        metric = self.metric.as_kind(kind)
        return replace(
            self, key=self.key + suffix, metric=metric, rules=metric.columns()[self.role]
        )


# Given a field and the part of its filter that is not on the table of units: the same field as
# events supply it, and any covariate that they add; or nothing, if it is not of events.
InEvents = Callable[[Field, str | None], list[Field]]


def choose_columns(
    table: Glance, request: Request, in_events: InEvents | None = None
) -> tuple[Columns, dict[str, list[Field]]]:
    """What to read of the table, and each metric's fields: its outcomes, then its covariates."""
    columns, fields = Columns(table), {}
    name_jobs(columns, request)
    jobs = [*columns.by_key.values()]
    shared, of_all_events = _divided(request.where, columns, bool(in_events))
    if shared:
        columns.add_condition(shared, "filter")

    for place, (name, metric) in enumerate(request.metrics.items()):
        condition, of_events = _divided(metric.where, columns, bool(in_events))
        only, own = columns.add_condition(condition) if condition else None, []
        rest = " and ".join(f"({x})" for x in (of_all_events, of_events) if x) or None
        for role, rules in metric.columns().items():
            wanted = Field(f"{role}{place}", name, role, metric, rules, rules.name, only=only)
            own += (in_events and in_events(wanted, rest)) or [_located(wanted, columns)]
        if of_events and not any(each.logged for each in own):
            columns.add_condition(str(metric.where))  # which names the column that is lacking
        outcomes = [each.column for each in own if not each.logged]
        for index, covariate in enumerate(map(columns.find, metric.covariates)):
            is_label = not columns.holds_numbers(covariate)
            rules = Column(covariate, is_label=is_label, combine="first", empty="allowed")
            wanted = Field(f"covariate{place}_{index}", name, "covariate", metric, rules, covariate)
            own.append(_located(wanted, columns))
            check_distinct([columns.labels["variant"], *outcomes, covariate])
        check_distinct([*jobs, *outcomes])
        fields[name] = sorted(own, key=lambda each: each.is_covariate)
    name_unit_and_times(columns, request)
    return columns, fields


def empty_notes(empty: Mapping[Field, int]) -> list[Note]:
    """What became of each field's empty cells."""
    notes = []
    for each, count in empty.items():
        if count and each.rules.empty == "asks":
            action = "Left out" if each.metric.missing == "drop" else "Counted as zero"
            rows = count_of(count, "row")
            notes.append(Note("missing_outcomes", f"{action} {rows} with no {each.column}."))
        elif count and each.is_covariate and not each.logged:
            message = (
                f"{count_of(count, 'unit')} with no {each.column} still count for {each.name}, "
                "and are adjusted as a group of their own."
            )
            notes.append(Note("covariate_empty", message))
    return [*dict.fromkeys(notes)]


def _located(wanted: Field, columns: Columns) -> Field:
    column = columns.find(wanted.column)
    return replace(wanted, column=column, cell=columns.add(column, wanted.rules))


def _divided(
    where: str | None, columns: Columns, has_events: bool
) -> tuple[str | None, str | None]:
    """A filter's conditions on the table of units, and the rest, which are on events."""
    if where is None or not has_events:
        return where, None
    from likelier.data.expressions.parsing import divided  # noqa: PLC0415 - it is slow to import

    return divided(where, columns.glance.columns)
