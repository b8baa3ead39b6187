"""The value that so large a share of all values is under, such as the 95th percentile."""

from dataclasses import dataclass
from numbers import Real

from likelier.errors import InputError
from likelier.metrics.base import Column, Metric, Sums
from likelier.stats.quantiles import quantile_summary
from likelier.stats.summaries import Moments


@dataclass(frozen=True)
class Quantile(Metric):
    """A quantile of all rows or events; or, with `combine`, of one value for each unit."""

    quantile: float = 0.5

    kind = "quantile"
    adds_up = False

    def __post_init__(self, covariate: str | None) -> None:
        super().__post_init__(covariate)
        if not (isinstance(self.quantile, Real) and 0 < self.quantile < 1):
            raise InputError(f"A quantile is between 0 and 1, as 0.95, not {self.quantile!r}.")

    @property
    def label(self) -> str:
        return quantile_name(self.quantile)

    def columns(self) -> dict[str, Column]:
        return {"value": Column(self.column, needs_an_event=True, quantile=self.quantile)}

    def summary(self, sums: Sums) -> Moments:
        return quantile_summary(self.quantile, sums.units, sums.ranked)


def quantile_name(quantile: float) -> str:
    """As people say it."""
    return "median" if quantile == 0.5 else f"p{100 * quantile:.10g}"
