"""Which columns hold what."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

from likelier.data.column_names import plainly
from likelier.data.request import Request
from likelier.errors import InputError, listed
from likelier.metrics import Column, Metric
from likelier.validation import find_name, words_of


@dataclass
class Columns:
    """What to read of a table: each column under a key of the product's own."""

    labels: dict[str, str] = field(default_factory=dict)
    numbers: dict[str, str] = field(default_factory=dict)
    counts: set[str] = field(default_factory=set)  # the numbers that are known to be whole
    surveyed: dict[str, str] = field(default_factory=dict)  # the day, and what may be clusters

    @property
    def by_key(self) -> dict[str, str]:
        return self.labels | self.numbers

    def add(self, name: str, column: Column) -> str:
        """Read the table's column of this name as a metric's, and return its key."""
        kept = self.labels if column.is_label else self.numbers
        key = f"{'category' if column.is_label else 'number'}{len(self.by_key)}"
        key = next((x for x in kept if kept[x] == name and x[-1].isdigit()), key)
        kept[key] = name
        if column.is_whole:
            self.counts.add(key)
        return key


@dataclass(frozen=True)
class Field:
    """One column, in one role for one metric."""

    key: str
    name: str  # the metric's
    role: str
    metric: Metric = field(compare=False)
    column: str  # its name in the table, or that of the event
    cell: str | None  # its key among the columns that are read; None to count events
    event: str | None = None  # in a table of events, those that it is of; empty for all

    @cached_property
    def rules(self) -> Column:
        """What the metric says of this column."""
        return self.metric.columns()[self.role]


def choose_columns(
    names: list[str], request: Request, in_events: Callable[[Field], Field | None] = lambda _: None
) -> tuple[Columns, dict[str, list[Field]]]:
    """What to read of the table, and each metric's fields."""
    columns, fields = Columns(), {}
    for key in ("variant", "by", "segment", "period"):
        if (wanted := getattr(request, key)) is not None:
            columns.labels[key] = find_name(wanted, names, "column")
    for key in ("trials", "probability"):
        if (wanted := getattr(request, key)) is not None:
            columns.numbers[key] = find_name(wanted, names, "column")
    columns.counts.add("trials")
    jobs = [*columns.by_key.values()]

    def located(wanted: Field) -> Field:
        column = find_name(wanted.column, names, "column")
        return replace(wanted, column=column, cell=columns.add(column, wanted.rules))

    for place, (name, metric) in enumerate(request.metrics.items()):
        wanted = (
            Field(f"{x}{place}", name, x, metric, c.name, None) for x, c in metric.columns().items()
        )
        fields[name] = [in_events(each) or located(each) for each in wanted]
        _check_distinct([*jobs, *(each.column for each in fields[name] if each.event is None)])
    taken = {*columns.by_key.values()}
    spare = [name for name in names if name not in taken]
    unit = request.unit or (None if request.trials else plain_unit(spare, bool(request.has_events)))
    if unit not in (None, "none"):
        columns.labels["unit"] = find_name(unit, names, "column")
        _check_distinct([*taken, columns.labels["unit"]])
    if request.time not in (None, "none"):
        columns.labels["time"] = find_name(request.time, names, "column")
    elif not request.time and (request.trials or request.has_events):
        others = {columns.labels["variant"], columns.labels.get("by"), *columns.numbers.values()}
        possible = [name for name in names if name not in others]
        dated = plainly("time", possible)
        if request.trials:  # the finest, since running totals are told by their order
            dated = dated or plainly("other time", possible)
            dated = sorted(dated, key=lambda x: words_of(x) in ("week", "time"))[:1]
        if len(dated) == 1:
            columns.labels["time"] = dated[0]
    columns.surveyed = {f"cluster{place}": x for place, x in enumerate(request.survey.clusters)}
    columns.surveyed |= {"day": request.survey.day} if request.survey.day else {}
    columns.surveyed |= {"moment": request.survey.moment} if request.survey.moment else {}
    return columns, fields


def plain_unit(names: list[str], is_needed: bool = False) -> str | None:
    """The column that is plainly named as a unit's id."""
    plain = plainly("unit", names) or plainly("other unit", names)
    plain = plain or (plainly("joined unit", names) if is_needed else [])
    if len(plain) > 1:
        raise InputError(
            f"The columns {listed(plain)} all look like ids. Name the one that variants were "
            "assigned by with --unit, or use --unit none to count every row."
        )
    return plain[0] if plain else None


def _check_distinct(jobs: list[str]) -> None:
    if twice := [name for name in jobs if jobs.count(name) > 1]:
        raise InputError(f"The column {twice[0]!r} has two jobs. Give each its own.")
