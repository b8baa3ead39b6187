"""The share of units that converted."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from likelier.metrics.base import Column, Metric, Sums, TotalsRow, added_up
from likelier.stats.counts import Counts, check_counts
from likelier.stats.summaries import Moments, linearised

_ADVICE = "For an amount use mean:COLUMN, and for totals name their units with --trials."


@dataclass(frozen=True)
class Rate(Metric):
    """The share of units with a yes in this column or, for totals, of the successes it counts."""

    kind = "rate"
    takes_covariates = True

    def columns(self) -> dict[str, Column]:
        value = Column(
            self.column,
            "a yes or a no",
            0,
            1,
            is_whole=True,
            advice=_ADVICE,
            combine="max",
            events="any",
        )
        return {"value": value}

    def summary(self, sums: Sums) -> Counts | Moments:
        counts = Counts(sums.nonzero, sums.units)
        if not sums.means.size:  # there are no covariates
            return counts
        rarer = np.minimum(counts.successes, counts.failures)
        moments = linearised(sums.units, sums.means, sums.covariances, rarer, is_ratio=False)
        return replace(moments, is_rate=True)

    def summary_of_totals(self, rows: Mapping[str, list[TotalsRow]]) -> Counts:
        totals = []
        for name, own in rows.items():
            for successes, trials in added_up(self, name, own):
                check_counts(successes, trials, f"Variant {name!r}")
            totals.append((successes, trials))
        return Counts(*np.array(totals, float).reshape(-1, 2).T)
