"""What every kind of metric says: its columns, what to aggregate of them, and its summary."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Real
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple, Self

import numpy as np

from likelier.errors import InputError
from likelier.stats.arrays import Array
from likelier.stats.counts import MOST_UNITS
from likelier.stats.summaries import Summary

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
    # Of the metric's quantities, in their order: (variants, quantities), and pairs of them.
    means: Array = field(default_factory=lambda: np.zeros(0))
    lows: Array = field(default_factory=lambda: np.zeros(0))
    highs: Array = field(default_factory=lambda: np.zeros(0))
    covariances: Array = field(default_factory=lambda: np.zeros(0))
    categories: Sequence[Mapping[Any, float]] = ()  # the units with each label


class Measured(NamedTuple):
    """One metric's kind and summary."""

    kind: str
    summary: Summary


@dataclass(frozen=True)
class Metric(ABC):
    """A column and its kind. A subclass that sets `kind` can be asked for as KIND:COLUMN."""

    column: str

    kind: ClassVar[str]
    adds_up: ClassVar[bool] = True  # so that so many units have a total

    def __init_subclass__(cls) -> None:
        if vars(cls).get("kind"):
            KINDS[cls.kind] = cls

    @classmethod
    def parse(cls, text: str) -> Self:
        """The metric, from what follows its kind and the colon."""
        return cls(text)

    @property
    def name(self) -> str:
        """What it is called, unless the user names it."""
        return self.column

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
