"""How long something took."""

from collections.abc import Mapping
from dataclasses import dataclass

from likelier.metrics.base import Column, TotalsRow
from likelier.metrics.mean import Mean
from likelier.stats.summaries import Summary


@dataclass(frozen=True)
class Duration(Mean):
    """The mean of a length of time."""

    kind = "duration"

    def outcomes(self) -> dict[str, Column]:
        value = Column(self.column, "a number from 0 up", 0, can_cap=True, needs_an_event=True)
        return {"value": value}

    def summary_of_totals(self, rows: Mapping[str, list[TotalsRow]]) -> Summary:
        if self.sd:
            return super().summary_of_totals(rows)
        return self.bare_totals(rows, are_durations=True)
