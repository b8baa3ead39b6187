"""An experiment's result, by the analysis that files get."""

import math
from dataclasses import replace
from datetime import timedelta
from typing import NamedTuple

import msgspec
import polars as pl

from likelier.analysis.result import Check, Result
from likelier.data.faults import LIMITS
from likelier.live.analysis.cutting import cut
from likelier.live.analysis.facts import Facts, read_facts
from likelier.live.analysis.options import command, studied
from likelier.live.analysis.rewards import with_gain
from likelier.live.analysis.stopped import with_stopped
from likelier.live.catalog import as_datetime
from likelier.live.snapshot import Snapshot
from likelier.live.wording import as_settings, in_words


class Answer(NamedTuple):
    """What to send, and the time until which it holds if no fact changes."""

    body: bytes
    holds_until: float


def result_of(
    snapshot: Snapshot, facts: Facts, segments: list[str], with_history: bool = False
) -> Result:
    """What `analyze` gives, with the checks that only the service can make."""
    segments = [_grouped(facts, name) for name in segments]
    with studied(snapshot, facts, segment=segments) as study:
        result = with_stopped(study.result(with_history), snapshot, facts)
    result = with_gain(result, snapshot, facts)
    checks = [*result.checks, *_redefined(snapshot), *cut(snapshot, facts).checks]
    checks.sort(key=lambda check: ("error", "warning", "note").index(check.level))
    return replace(result, checks=checks)


def as_json(snapshot: Snapshot, segments: list[str]) -> Answer:
    """The result as the API gives it."""
    result = in_words(result_of(snapshot, facts := read_facts(snapshot), segments), as_settings)
    body = msgspec.json.encode(result.to_dict() | {"command": command(snapshot, segments)})
    return Answer(body, next_closing(snapshot, facts))


def _grouped(facts: Facts, name: str) -> str:
    """A column of segments. Clients choose its values, so the rarest may be put together."""
    most, sizes = LIMITS["segment"][0], facts.assigned[name].alias("value").value_counts()
    if len(sizes) <= most:
        return name
    commonest = sizes.sort("count", "value", descending=[True, False])["value"][: most - 1]
    is_common = pl.col(name).is_in(commonest.implode(), nulls_equal=True)
    grouped = pl.when(is_common).then(name).otherwise(pl.lit("(other)"))
    facts.assigned = facts.assigned.with_columns(grouped.alias(column := f"{name}, commonest"))
    return column


def _redefined(snapshot: Snapshot) -> list[Check]:
    if (time := snapshot.live.redefined_at) is None:
        return []
    message = (
        f"The deciding metric was changed on {as_datetime(time).date()}, after the test began. If "
        "it was chosen for its result, a proof is less sure than it seems. The history has the "
        "change."
    )
    return [Check("metric_changed", "warning", message)]


def next_closing(snapshot: Snapshot, facts: Facts) -> float:
    """When the next window closes."""
    design, since = snapshot.design, facts.assigned["assigned_at"].to_physical()
    ends = {x for x in map(design.window_of, design.metrics) if isinstance(x, timedelta)}
    closings = (
        since + end // timedelta(microseconds=1) for end in ends if snapshot.live.choice is None
    )
    coming = [x.filter(x > snapshot.now).min() for x in closings]
    return min((x for x in coming if isinstance(x, int)), default=math.inf)
