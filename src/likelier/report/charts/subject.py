"""The metric that a chart is of, and which of its variants to show."""

from typing import Any

from likelier.analysis.display import Display
from likelier.analysis.result import Result, VariantResult
from likelier.errors import InputError
from likelier.report.charts.style import GREY, pens
from likelier.report.page import printable
from likelier.validation import find_name, find_pair

MOST_CURVES = 7


class Subject:
    """One metric of a result: by default, the one that decides."""

    def __init__(self, result: Result, metric: str | None) -> None:
        if not (isinstance(result, Result) and result.metrics):
            raise InputError("This chart is of one experiment's result, from compare or analyze.")
        self.metric = result.metric_named(metric)
        self.variants, self.is_rate = self.metric.variants, self.metric.kind == "rate"
        self.names = [variant.name for variant in self.variants]
        self.shown = [*map(printable, self.names)]
        self.control = self.names.index(str(result.control))
        is_unnamed = self.metric.name == self.metric.kind
        self.label = f"the {self.metric.kind}" if is_unnamed else printable(self.metric.name)
        self.is_invalid = result.verdict.status == "invalid"
        # With no data, a chart would show only the prior.
        has_data = any(variant.units for variant in self.variants)
        self.posterior = self.metric.model.posterior if has_data else None
        self.display = Display(self.metric.kind, [x.interval for x in self.variants if x.interval])
        estimated = (place for place, x in enumerate(self.variants) if x.estimate is not None)
        self.known = [] if self.posterior is None else [*estimated]

    @property
    def why_not(self) -> str:
        """Why there is nothing to draw."""
        model = self.metric.model
        can_wait = (
            not all(model.has_enough) and not self.metric.periods and self.metric.kind != "category"
        )
        return "There is not enough data yet." if can_wait else "There is nothing to compare."

    def leading(self, most: int) -> list[int]:
        """The control and the likeliest to be best, in the result's order."""

        def rank(place: int) -> tuple[bool, float, float]:
            variant = self.variants[place]
            return place == self.control, variant.prob_best or 0, -(variant.expected_loss or 0)

        return sorted(sorted(self.known, key=rank, reverse=True)[:most])

    def pens(self, places: list[int]) -> dict[int, dict[str, Any]]:
        """Each variant's line and name. The control is always grey."""
        # Dealt to all that any chart names, so that a variant looks the same in each.
        others = (place for place in self.leading(MOST_CURVES) if place != self.control)
        dealt = dict(zip(others, pens(), strict=False)) | {self.control: {"color": GREY}}
        return {place: dealt[place] | {"label": self.named(place)} for place in places}

    def named(self, place: int) -> str:
        """A variant's name, which says if it is the control."""
        name = self.shown[place]
        is_unsaid = place == self.control and "control" not in name.lower()
        return f"{name} (control)" if is_unsaid else name

    def pair(self, variant: str | None, other: str | None) -> tuple[int, int] | None:
        """Two variants with posteriors: by default, the likeliest challenger and the control."""
        base = self.names[self.control] if other is None else other
        rivals = [x for x in self.variants if x.name != find_name(base, self.names, "variant")]
        pair = find_pair(variant or max(rivals, key=_chance).name, base, self.names)
        return pair if self.posterior is not None and {*pair} <= {*self.known} else None

    def caveats(self, shown: list[int] | None = None) -> str:
        """What a title adds where not every variant is shown, or the test is invalid."""
        is_all = shown is None or len(shown) == len(self.variants)
        some = "" if is_all else f"\n({len(shown or ())} of {len(self.variants):,} variants)"
        return some + "\nInvalid test: do not act on this" * self.is_invalid


def _chance(variant: VariantResult) -> float:
    return variant.prob_best or 0
