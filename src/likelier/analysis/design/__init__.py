"""An experiment's design, read from its data.

Where the data allow two readings, the verdict is worked out under both. If they agree nothing is
said, and if they differ the user is asked.
"""

from dataclasses import dataclass

from likelier.analysis.design.clusters import read_clusters, uneven_sizes
from likelier.analysis.design.filters import read_filters
from likelier.analysis.design.found import Doubt, Found
from likelier.analysis.design.outcomes import read_directions, read_events, uneven_conflicts
from likelier.analysis.design.shares import before_and_after, days_of, read_shares, turns_of
from likelier.analysis.result import Check
from likelier.data.breakdown import Breakdown
from likelier.data.experiment import Experiment
from likelier.data.groups import View


@dataclass(frozen=True)
class Design:
    """The reading that is shown, with what is to be said of it, and the others."""

    view: View
    experiment: Experiment
    checks: list[Check]
    doubts: list[Doubt]
    selected: set[str]  # metrics whose filter is of an outcome

    @property
    def errors(self) -> list[Check]:
        """What stands in the way of a verdict, directions aside."""
        return [x for x in self.checks if x.level == "error" and x.code != "direction_unclear"]


def read_design(breakdown: Breakdown, split: dict[str, float] | None) -> Design:
    """What was assigned, when, and at which shares."""
    found, request, days = Found(), breakdown.request, days_of(breakdown)
    read_directions(found, request)
    found.checks += uneven_conflicts(breakdown)
    turns = turns_of(breakdown, days)
    read_clusters(found, breakdown, split, turns if turns and turns.recur else None)
    if days and not request.adds_dates:
        if turns is None:
            read_shares(found, breakdown, days, split)
        elif len(turns.variants) > 1 and not turns.recur:
            found.checks.append(before_and_after(days))
    if found.view.cluster and split is not None and not (found.view.by_day or request.period):
        found.checks += uneven_sizes(breakdown, found.view)
    if request.has_events:
        read_events(found, breakdown)
    read_filters(found, breakdown, split)
    experiment = breakdown.experiment(found.view)
    return Design(found.view, experiment, found.checks, found.doubts, found.selected)
