"""How a table is to be read: the user's options, checked, with the metrics settled."""

import codecs
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Self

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

    @classmethod
    def of(cls, options: TableOptions, has_events: bool) -> Self:
        """The request, before its metrics are known."""
        given = values_of(options, DesignOptions)
        if given.get("period") == "none":
            given |= {"period": None, "adds_dates": True}
        return cls(**given, has_events=has_events)

    @property
    def cap_quantile(self) -> float | None:
        return None if self.cap is None else Amount.parse(self.cap, "--cap").value

    def __post_init__(self) -> None:
        self._check_file_options()
        of_events = (self.event_name, self.event_value, self.event_unit, self.event_time)
        if not self.has_events and any(
            x is not None for x in (self.window, self.as_of, *of_events)
        ):
            raise InputError(
                "--window, --as-of and the --event options are for a table of --events."
            )
        check_choice("--missing", self.missing, "zero", "drop")
        check_choice("--combine", self.combine, "sum", "mean", "first")
        check_choice("--totals", self.totals, "separate", "running")
        if self.cap_quantile is not None and not 0.5 < self.cap_quantile < 1:
            raise InputError("--cap is a quantile between 50% and 100%, such as 99.9%.")
        of_units = self.unit not in (None, "none") or self.combine or self.cap or self.has_events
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
