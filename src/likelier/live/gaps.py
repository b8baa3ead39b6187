"""The times in which enrolled units were shown the control. Their events then do not count.

No gap depends on a unit's variant, so every variant loses the same.
"""

import json
from collections.abc import Callable, Iterator
from itertools import groupby, pairwise
from typing import NamedTuple

from likelier.live.catalog import Catalog, Live, Period

FOREVER = 2**62


class Gap(NamedTuple):
    """A time, and the units that it is for."""

    start: int
    end: int = FOREVER
    least_position: int = 0
    assigned_before: int = FOREVER


def of_traffic(periods: list[Period]) -> list[Gap]:
    """The times of less traffic than there had been."""
    gaps, most = [], 0
    for traffic, start, end in _runs(periods, lambda period: period.traffic):
        if traffic < (most := max(most, traffic)):
            gaps.append(Gap(start, end, traffic))
    return gaps


def of_stops(periods: list[Period], variant: int) -> list[Gap]:
    """The times in which a variant was stopped, for the units that could have had it."""
    runs = _runs(periods, lambda period: variant in period.stopped)
    return [Gap(start, end, assigned_before=start) for is_stopped, start, end in runs if is_stopped]


def of_requirements(catalog: Catalog, live: Live) -> list[Gap]:
    """The times in which a required experiment may have taken its variant from earlier units."""
    since, past = json.loads(live.past_gaps)
    gaps = []
    for key, name in live.design.settings.requires.items():
        required = catalog.experiment(key)
        periods, variant = catalog.periods(required), required.design.variants.index(name)
        ended = required.concluded_at or FOREVER
        own = (
            [*of_stops(periods, variant), *of_traffic(periods)] if variant else _widenings(periods)
        )
        gaps += [Gap(x.start, min(x.end, ended), assigned_before=x.start) for x in own]
        if required.choice not in (None, name):
            gaps.append(Gap(ended))
        gaps += of_requirements(catalog, required) if variant else []
    return [
        *map(Gap._make, past),
        *(x._replace(start=max(x.start, since)) for x in gaps if x.end > since),
    ]


def close_requirements(catalog: Catalog, live: Live) -> None:
    """Keep the gaps so far, before an experiment's requirements change."""
    past = [gap._replace(end=min(gap.end, catalog.now)) for gap in of_requirements(catalog, live)]
    live.past_gaps = json.dumps([catalog.now, past])


def _widenings(periods: list[Period]) -> list[Gap]:
    """From each time on which units that had the control may have got another variant."""
    return [
        Gap(later.started_at)
        for earlier, later in pairwise(periods)
        if later.traffic > earlier.traffic or set(earlier.stopped).difference(later.stopped)
    ]


def started_again_at(periods: list[Period], variant: int) -> int:
    """When a variant was last started after a stop, or 0."""
    return max((gap.end for gap in of_stops(periods, variant) if gap.end < FOREVER), default=0)


def set_aside(periods: list[Period]) -> list[int]:
    """The variants that are stopped, while others went on after them."""
    stopped = periods[-1].stopped
    latest = next((x for x in reversed(periods) if x.has_challenger), periods[-1])
    return [variant for variant in stopped if variant in latest.stopped]


def _runs(periods: list[Period], key: Callable[[Period], int]) -> Iterator[tuple[int, int, int]]:
    """Each stretch of periods with one key, with its start and its end."""
    starts = [(own, next(run).started_at) for own, run in groupby(periods, key)]
    ends = [start for _, start in starts[1:]]
    return ((own, start, end) for (own, start), end in zip(starts, [*ends, FOREVER], strict=True))
