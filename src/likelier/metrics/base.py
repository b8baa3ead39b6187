"""What every kind of metric says: its columns, what to aggregate of them, and its summary."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, InitVar, dataclass, field, fields
from datetime import timedelta
from numbers import Real
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple, Self

import numpy as np

from likelier.errors import InputError
from likelier.stats.arrays import Array
from likelier.stats.counts import MOST_UNITS
from likelier.stats.quantiles import Ranked
from likelier.stats.summaries import Summary
from likelier.validation import check_choice

if TYPE_CHECKING:  # `compare` starts faster without it
    from narwhals import Expr

LARGEST_VALUE = 1e50  # so that no power that is taken of a value overflows
KINDS: dict[str, type["Metric"]] = {}

TotalsRow = Sequence[float]  # a row of totals: (total, units), or (units, mean, standard deviation)


@dataclass(frozen=True)
class Column:
    """A column that a metric reads, and what its cells may hold."""

    name: str
    holds: str = "a finite number"
    least: float = -LARGEST_VALUE
    most: float = LARGEST_VALUE
    is_whole: bool = False
    is_label: bool = False  # it holds names, not numbers
    advice: str | None = None  # for a cell that it cannot hold
    # How a unit's rows combine. None leaves that to the user.
    combine: Literal["sum", "max", "first"] | None = None
    # What a unit's events make of it: whether there is one, how many, or their values.
    events: Literal["any", "count", "sum"] | None = "sum"
    empty: Literal["asks", "allowed", "impossible"] = "asks"
    can_cap: bool = False
    needs_an_event: bool = False  # a unit with none plainly has no value
    quantile: float | None = None  # that is wanted of it, for which its values are ranked

    def is_impossible(self, value: "Expr") -> "Expr":
        """Whether a number is one that the column cannot hold. An empty cell may give null."""
        if (self.least, self.most, self.is_whole) == (0, 1, True):  # the quick way for yes and no
            return (value != 0) & (value != 1)
        possible = value.is_between(self.least, self.most)
        possible = possible & (value.floor() == value) if self.is_whole else possible
        return ~(possible.fill_null(False) if self.empty == "impossible" else possible)

    @property
    def event(self) -> tuple[str, str | None]:
        """The event that its name means, and how a unit's such events add up."""
        event = self.name.removesuffix(".value")
        return event, "sum" if self.events == "count" and event != self.name else self.events


@dataclass(frozen=True)
class Sums:
    """What a query returns for a metric. Arrays have an element for each variant."""

    variants: Sequence[str]
    units: Array  # that have a value
    nonzero: Array = field(default_factory=lambda: np.zeros(0))  # of those
    # Of the metric's quantities and then its covariates: (variants, quantities), and pairs of them.
    means: Array = field(default_factory=lambda: np.zeros(0))
    lows: Array = field(default_factory=lambda: np.zeros(0))
    highs: Array = field(default_factory=lambda: np.zeros(0))
    covariances: Array = field(default_factory=lambda: np.zeros(0))
    categories: Sequence[Mapping[Any, float]] = ()  # the units with each label
    ranked: Sequence[Ranked | None] = ()  # the values around a quantile


class Measured(NamedTuple):
    """One metric's kind and summary."""

    kind: str
    summary: Summary


@dataclass(frozen=True)
class Metric(ABC):
    """What to measure. A subclass that sets `kind` can be asked for as KIND:COLUMN.

    Args:
        value: A column, an SQL expression of columns, or the name of an event.
        event: The event that it is of. `value` is then read from those events.
        events: Its own table of events, where that is not the analysis's.
        where: An SQL condition on the rows, or on the events, that count for it.
        better: "higher" or "lower".
        covariates: Columns from before the test, of numbers or labels, which narrow its posterior.
        covariate: The same, where there is one.
        margin: As a guardrail, the harm that can be borne.
        window, cap, missing, combine: As the options of `analyze`, for this metric alone.
    """

    value: str = ""
    _: KW_ONLY
    event: str | None = None
    events: object = field(default=None, compare=False)
    where: str | None = None
    better: str | None = None
    window: timedelta | float | str | None = None
    cap: float | str | None = None
    covariates: Sequence[str] = ()
    covariate: InitVar[str | None] = None
    missing: str | None = None
    combine: str | None = None
    margin: float | str | None = None

    kind: ClassVar[str]
    adds_up: ClassVar[bool] = True  # so that so many units have a total
    takes_covariates: ClassVar[bool] = False

    def __post_init__(self, covariate: str | None) -> None:
        if not (self.column and isinstance(self.column, str)):
            raise InputError(
                "A metric needs a value, which is a column or an expression, or an event."
            )
        given = [self.covariates] if isinstance(self.covariates, str) else self.covariates
        object.__setattr__(self, "covariates", (*dict.fromkeys(filter(None, [*given, covariate])),))
        if self.covariates and not self.takes_covariates:
            raise InputError(f"A {self.kind} takes no covariates. They are for rates and means.")
        check_choice("better", self.better, "higher", "lower")
        check_choice("missing", self.missing, "zero", "drop")
        check_choice("combine", self.combine, "sum", "mean", "first")

    def __init_subclass__(cls) -> None:
        if vars(cls).get("kind"):
            KINDS[cls.kind] = cls

    @classmethod
    def parse(cls, text: str, **settings: Any) -> Self:
        """The metric, from what follows its kind and the colon."""
        return cls(text, **settings)

    @property
    def column(self) -> str:
        """The column, expression or event that it reads."""
        return self.value or self.event or ("" if self.events is None else "events")

    @property
    def name(self) -> str:
        """What it is called, unless the user names it."""
        return self.column

    @property
    def label(self) -> str:
        """Its kind, as results show it."""
        return self.kind

    def as_kind(self, kind: type["Metric"]) -> "Metric":
        """The same metric, of another kind."""
        return kind(**{each.name: getattr(self, each.name) for each in fields(Metric)})

    @abstractmethod
    def columns(self) -> dict[str, Column]:
        """The columns to read, by what each is for. The first is its "value"."""

    def quantities(self, unit: Mapping[str, "Expr"]) -> list["Expr"]:
        """Given a unit's value in each column, the numbers whose moments the summary needs."""
        return []

    @abstractmethod
    def summary(self, sums: Sums) -> Summary:
        """The few numbers that stand for each variant's units."""

    def check(self, sums: Sums) -> None:  # noqa: B027 - most kinds have nothing to refuse
        """Refuse a whole experiment's sums, if they show a fault in the columns."""

    def summary_of_totals(self, rows: Mapping[str, list[TotalsRow]]) -> Summary:
        """The summary, from any number of rows of totals for each variant."""
        raise InputError(f"A {self.kind} needs a row for each unit, not totals.")


def is_count(number: float) -> bool:
    """Whether a number can count units."""
    return isinstance(number, Real) and 0 <= float(number) <= MOST_UNITS and number % 1 == 0


def added_up(metric: Metric, name: str, rows: list[TotalsRow]) -> list[TotalsRow]:
    """A variant's rows of (total, units), and last their sum."""
    for row in rows:
        if len(row) != 2:
            raise InputError(
                f"Variant {name!r} has {row!r}. A {metric.kind} takes two numbers, or all take "
                "three."
            )
    return [*rows, (sum(row[0] for row in rows), sum(row[1] for row in rows))]
