"""Proofs and forecasts where the variants are compared within periods."""

import math
from dataclasses import dataclass, field

from likelier.stats.arrays import Array
from likelier.stats.design.clusters import Clusters
from likelier.stats.evidence import Evidence
from likelier.stats.forecast import GROWTH, Forecast
from likelier.stats.periods.effects import Effects
from likelier.stats.summaries import Summary


class PeriodEvidence(Evidence):
    """The same rule of proof, on the fitted effects.

    Nothing is proven of a variant that shares no period with the control: a chain of other
    variants gives its effect only if effects never change.
    """

    def __init__(
        self,
        summary: Summary,
        eligible: list[bool],
        single_look: bool,
        segments: int,
        can_prove: bool,
        clusters: Clusters | None,
        effects: Effects,
    ) -> None:
        super().__init__(summary, eligible, single_look, segments, can_prove, clusters)
        self.effects, self.mean = effects, effects.spread_out(effects.mean).tolist()
        self.meets_control: list[bool] = effects.meets_control.tolist()

    def proves_gap(self, variant: int, other: int, gap: float) -> bool:
        met = self.meets_control[variant] and self.meets_control[other]
        return met and super().proves_gap(variant, other, gap)

    def size(self, j: int, k: int) -> float:
        return float(self.effects.sizes[j, k])

    def _plain_error(self, j: int, k: int) -> float:
        """The larger of that from each variant's own variance, and from the pair's common one."""
        pair = self.effects.whole.among([j, k])
        weights = pair.information[:, 0]
        common = weights @ pair.common_variance / weights.sum() if len(weights) else 0
        return math.sqrt(max(self.effects.gap_variances[j, k], common / self.size(j, k), 1e-300))


@dataclass(frozen=True)
class PeriodForecast(Forecast):
    """The test grows as it has so far, and so learns as much from each unit as it has."""

    effects: Effects = field(kw_only=True)

    def _size(self, j: int, k: int) -> float:
        met = self.effects.meets_control[[j, k]].all()
        return float(self.effects.sizes[j, k]) if met else 0

    def _variances(self, variant: int, others: list[int]) -> Array:
        variances: Array = self.effects.gap_variances[variant, others, None] / GROWTH
        return variances
