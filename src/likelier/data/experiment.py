"""An experiment's summaries: all that the rest of the product sees of its rows."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import Any, Literal, NamedTuple, Self

from likelier.errors import InputError, listed
from likelier.metrics import Measured
from likelier.metrics.typed import from_typed
from likelier.stats.arrays import Array
from likelier.stats.design.clusters import Clusters

MOST_VARIANTS = 1_000


class Note(NamedTuple):
    """Something that was taken for granted, or passed over, in reading the rows."""

    code: str
    message: str
    blocks_a_choice: bool = False  # as a wrong guess would make a wrong one


Meaning = Literal[
    "assignment", "plain", "other", "origin", "later"
]  # the likeliest to be arrival first


class Dating(NamedTuple):
    """The column that dates the units."""

    column: str
    meaning: Meaning  # as far as its name tells
    has_clock: bool


@dataclass(frozen=True)
class Days:
    """The units that came in on each day. Tables are (days, variants)."""

    dating: Dating
    numbers: Array  # in order; for dates, the days since 1970
    are_dates: bool
    units: Array
    waiting: Array  # of those, the units whose window is open
    counted: Array  # the units that count for the first metric
    totals: Array  # of their values
    undated: float  # units

    def label(self, number: float) -> str:
        """A day, as a date if it is one."""
        return str(date(1970, 1, 1) + timedelta(number)) if self.are_dates else f"day {number:g}"


@dataclass(frozen=True)
class Experiment:
    """Each variant's units and each metric's summary, with what reading the rows turned up."""

    variants: list[str]
    units: Array
    metrics: dict[str, Measured]
    segments: dict[str, dict[str, "Experiment"]] = field(default_factory=dict)  # by column
    periods: dict[str, "Experiment"] = field(default_factory=dict)  # by when units came in
    probabilities: Array | None = None  # in a period: each variant's recorded chance, NaN if unseen
    clusters: dict[str, Clusters] = field(default_factory=dict)  # by metric
    assigned: Array | None = (
        None  # what the split is of, if not the units: all of them, or clusters
    )
    with_open: "Experiment | None" = None  # the same, with the units whose window is still open
    # The same again, for each metric whose window closes at another time than the first's.
    by_window: dict[str, "Experiment"] = field(default_factory=dict)
    window_days: float | None = None
    end_is_stated: bool = False  # and not taken from the latest time
    days: Days | None = None
    repeated_rows: int = 0  # beyond each unit's first
    identical_rows: int = 0
    conflicts: int = 0  # units seen in two variants, and left out
    filtered_out: list[str] = field(default_factory=list)  # variants
    caps: dict[str, float] = field(default_factory=dict)  # by metric
    covariates: dict[str, list[str]] = field(default_factory=dict)  # by metric
    notes: list[Note] = field(default_factory=list)

    def __post_init__(self) -> None:
        if len(self.variants) < 2:
            found = f"only one, {listed(self.variants)}" if self.variants else "none"
            raise InputError(f"A comparison needs at least two variants, and there is {found}.")
        if len(self.variants) > MOST_VARIANTS:
            raise InputError(f"There are more than {MOST_VARIANTS:,} variants, which is the limit.")
        if not all(name.strip() for name in self.variants):
            raise InputError("A variant has no name. Give it one.")

    def for_metric(self, name: str) -> "Experiment":
        """The units whose window for a metric has closed."""
        return self.by_window.get(name, self)

    @classmethod
    def of_one_metric(
        cls,
        given: Mapping[Any, Any],
        kind: str | None,
        precision: float | None,
        scores: Mapping[str, float] | None,
    ) -> Self:
        """An experiment from each variant's own figures."""
        if not isinstance(given, Mapping):
            raise InputError('Give the counts as a dictionary: {"A": (27, 1055), "B": (45, 1057)}.')
        named = {}
        for name, figures in given.items():
            if str(name) in named:
                raise InputError(f"Two variants are named {str(name)!r}. Give each its own name.")
            named[str(name)] = figures
        measured = from_typed(named, kind, precision, scores)
        return cls(list(named), measured.summary.units, {measured.kind: measured})
