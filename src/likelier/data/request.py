"""How a table is to be read: the user's options, checked, with the metrics settled."""

import codecs
from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import timedelta
from functools import cached_property
from typing import Any, Self

from likelier.data.cells.times import Length, parse_span, parse_window
from likelier.data.options import DesignOptions, TableOptions
from likelier.errors import InputError
from likelier.metrics import Metric
from likelier.options import values_of
from likelier.validation import Amount, check_choice


@dataclass(frozen=True)
class Survey:
    """The columns that may show the design, by which the sums are kept apart too."""

    day: str | None = None
    clusters: tuple[str, ...] = ()
    moment: str | None = None  # the day's column again, where variants may take turns within days
    may_skip_day: bool = False  # where each row is a unit, and the day would double the work


@dataclass(frozen=True)
class Declared:
    """What is known of an experiment apart from its rows, of which there may be none yet."""

    variants: list[str]  # in their order
    events: list[str]


@dataclass(frozen=True, kw_only=True)
class Request(DesignOptions):
    """Columns are as the user named them."""

    metrics: dict[str, Metric] = field(default_factory=dict)
    guardrails: Collection[str] = ()
    lower_is_better: Collection[str] = ()
    higher_is_better: Collection[str] = ()
    has_events: bool = False
    adds_dates: bool = False  # even where shares changed
    survey: Survey = Survey()
    declared: Declared | None = None

    @classmethod
    def of(cls, options: TableOptions, has_events: bool) -> Self:
        """The request, before its metrics are known."""
        given = values_of(options, DesignOptions)
        if given.get("period") == "none":
            given |= {"period": None, "adds_dates": True}
        return cls(**given, has_events=has_events)

    @property
    def segments(self) -> list[str]:
        given = [self.segment] if isinstance(self.segment, str) else self.segment or []
        return [*dict.fromkeys(given)]

    @cached_property
    def window_ends(self) -> list[Length]:
        """Each length of the metrics' windows, the longest first."""
        ends = {end for x in self.metrics.values() if (end := parse_span(x.window)[1])}
        return sorted(ends, key=lambda x: (isinstance(x, timedelta), x), reverse=True)

    def most_open(self, metric: Metric) -> int | None:
        """How many of those may be open, and the metric's own be closed. None if it has none."""
        end = parse_span(metric.window)[1]
        return self.window_ends.index(end) if end else None

    def __post_init__(self) -> None:
        self._check_file_options()
        of_events = [self.event_name, self.event_value, self.event_unit, self.event_time]
        times = [self.window, self.before, self.as_of]
        if not self.has_events and (
            self.window_ends or any(x is not None for x in (*of_events, *times))
        ):
            raise InputError(
                "--window, --before, --as-of and the --event options are for a table of --events."
            )
        parse_window(self.before, "--before")
        check_choice("--missing", self.missing, "zero", "drop")
        check_choice("--combine", self.combine, "sum", "mean", "first")
        check_choice("--totals", self.totals, "separate", "running")
        settings: list[Any] = [self, *self.metrics.values()]
        of_units = any([*(cap_quantile(x.cap) for x in settings), *(x.combine for x in settings)])
        of_units = of_units or self.unit not in (None, "none") or self.has_events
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

    def _check_file_options(self) -> None:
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


def cap_quantile(cap: float | str | None) -> float | None:
    """The quantile that a cap is at, if there is one."""
    if cap in (None, "none"):
        return None
    if not 0.5 < (quantile := Amount.parse(str(cap), "--cap").value) < 1:
        raise InputError("--cap is a quantile between 50% and 100%, such as 99.9%.")
    return quantile
