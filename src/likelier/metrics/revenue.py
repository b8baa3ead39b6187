"""Money for each unit."""

from dataclasses import dataclass, replace

from likelier.metrics.base import Column, Sums
from likelier.metrics.mean import Mean
from likelier.stats.summaries import Moments


@dataclass(frozen=True)
class Revenue(Mean):
    """Value for each unit, with a unit's rows added up and zero for those who did not buy."""

    kind = "revenue"

    def outcomes(self) -> dict[str, Column]:
        return {"value": Column(self.column, combine="sum", can_cap=True)}

    def summary(self, sums: Sums) -> Moments:
        return replace(super().summary(sums), counts_buyers=True)
