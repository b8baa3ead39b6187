"""How often each unit did something."""

from collections.abc import Mapping
from dataclasses import dataclass

from likelier.metrics.base import Column, TotalsRow
from likelier.metrics.mean import Mean
from likelier.stats.summaries import Summary


@dataclass(frozen=True)
class Count(Mean):
    """Events for each unit, with a unit's rows added up."""

    kind = "count"

    def outcomes(self) -> dict[str, Column]:
        value = Column(
            self.column,
            "a whole number from 0 up",
            0,
            is_whole=True,
            combine="sum",
            events="count",
            can_cap=True,
        )
        return {"value": value}

    def summary_of_totals(self, rows: Mapping[str, list[TotalsRow]]) -> Summary:
        if self.sd:
            return super().summary_of_totals(rows)
        return self.bare_totals(rows, are_durations=False)
