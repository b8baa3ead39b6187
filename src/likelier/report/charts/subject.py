"""The metric that a chart is of, and which of its variants to show."""

from typing import Any

from likelier.analysis.display import Display
from likelier.analysis.result import Result, VariantResult
from likelier.errors import InputError
from likelier.report.charts.style import GREY, pens, short, shortened
from likelier.validation import find_name, find_pair


class Subject:
    """One metric of a result: by default, the one that decides."""

    def __init__(self, result: Result, metric: str | None) -> None:
        if not (isinstance(result, Result) and result.metrics):
            raise InputError("This chart is of one experiment's result, from compare or analyze.")
        self.metric = result.metric_named(metric)
        self.variants, self.is_rate = self.metric.variants, self.metric.kind == "rate"
        self.names = [variant.name for variant in self.variants]
        self.shown = shortened(self.names)
        self.control = self.names.index(str(result.control))
        is_unnamed = self.metric.name == self.metric.kind
        self.label = f"the {self.metric.kind}" if is_unnamed else short(self.metric.name)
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
        others = iter(pens())
        return {
            place: ({"color": GREY} if place == self.control else next(others))
            | {"label": self.named(place)}
            for place in places
        }

    def named(self, place: int) -> str:
        """A variant's name, which says if it is the control."""
        name = self.shown[place]
        is_unsaid = place == self.control and "control" not in name.lower()
        return f"{short(name, 14)} (control)" if is_unsaid else name

    def pair(self, variant: str | None, other: str | None) -> tuple[int, int] | None:
        """Two variants with posteriors: by default, the likeliest challenger and the control."""
        base = self.names[self.control] if other is None else other
        rivals = [x for x in self.variants if x.name != find_name(base, self.names, "variant")]
        pair = find_pair(variant or max(rivals, key=_chance).name, base, self.names)
        return pair if self.posterior is not None and {*pair} <= {*self.known} else None

    def of_all(self, shown: list[int]) -> str:
        """What a title adds where not every variant is shown."""
        is_all = len(shown) == len(self.variants)
        return "" if is_all else f"\n({len(shown)} of {len(self.variants):,} variants)"


def _chance(variant: VariantResult) -> float:
    return variant.prob_best or 0
