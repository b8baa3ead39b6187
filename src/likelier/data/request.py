"""How a table is to be read."""

import codecs
from collections.abc import Callable, Collection
from dataclasses import dataclass, field

from likelier.errors import InputError
from likelier.given import check_choice
from likelier.metrics import Metric


@dataclass(frozen=True)
class Spelling:
    """What settles a file that can be read in more than one way."""

    sheet: str | None = None
    encoding: str | None = None
    separator: str | None = None
    decimal: str | None = None
    dates: str | None = None
    time_zone: str | None = None
    heading: str | None = None  # a column that the user named, which marks the header

    def __post_init__(self) -> None:
        check_choice("--decimal", self.decimal, "point", "comma")
        check_choice("--dates", self.dates, "day-first", "month-first")
        separator = self.separator
        if separator not in (None, "tab") and len(str(separator).encode()) != 1:
            raise InputError(f"--separator is one character, or the word tab, not {separator!r}.")
        try:
            "".encode(codecs.lookup(self.encoding or "utf-8").name)
        except LookupError:
            raise InputError(
                f"There is no encoding {self.encoding!r}. Give a name like utf-8 or windows-1250."
            ) from None


@dataclass(frozen=True)
class EventColumns:
    """The columns of a table of events, where their names are not plain, and the window."""

    name: str | None = None
    value: str | None = None
    unit: str | None = None
    time: str | None = None
    window: object = None
    as_of: object = None


@dataclass(frozen=True)
class Survey:
    """The columns that may show the design, by which the sums are kept apart too."""

    day: str | None = None
    clusters: tuple[str, ...] = ()
    moment: str | None = None  # the day's column again, where variants may take turns within days
    may_skip_day: bool = False  # where each row is a unit, and the day would double the work


@dataclass(frozen=True, kw_only=True)
class Request:
    """The options of `analyze` that concern the rows, with columns as the user named them."""

    variant: str | None
    metrics: dict[str, Metric] = field(default_factory=dict)
    trials: str | None = None
    totals: str | None = None
    unit: str | None = None
    by: str | None = None
    segment: str | None = None
    period: str | None = None
    probability: str | None = None
    cluster: str | None = None
    adds_dates: bool = False  # even where shares changed
    time: str | None = None
    missing: str | None = None
    combine: str | None = None
    cap: float | None = None  # a quantile
    guardrails: Collection[str] = ()
    lower_is_better: Collection[str] = ()
    higher_is_better: Collection[str] = ()
    events: EventColumns | None = None
    survey: Survey = Survey()
    spelling: Spelling = field(default_factory=Spelling)
    on_read: Callable[[int], object] | None = None

    def __post_init__(self) -> None:
        check_choice("--missing", self.missing, "zero", "drop")
        check_choice("--combine", self.combine, "sum", "mean", "first")
        check_choice("--totals", self.totals, "separate", "running")
        if self.cap is not None and not 0.5 < self.cap < 1:
            raise InputError("--cap is a quantile between 50% and 100%, such as 99.9%.")
        of_units = self.unit not in (None, "none") or self.combine or self.cap or self.events
        if self.trials and of_units:
            raise InputError(
                "--trials is for rows of totals, and --unit, --combine, --cap and --events are for "
                "rows of units. Give only one sort."
            )
        if self.totals and not self.trials:
            raise InputError("--totals is for rows of totals. Name their units with --trials.")
        if self.totals == "running" and self.period:
            raise InputError("--period needs each period's own totals, not running ones.")
        if self.probability and not self.period:
            raise InputError("--probability needs --period, to say when each share applied.")
