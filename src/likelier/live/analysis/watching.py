"""What the service looks for by itself: harm, and a result that needs a person."""

from collections import defaultdict
from dataclasses import replace

import polars as pl

from likelier.analysis.result import Result
from likelier.live import gaps
from likelier.live.analysis.facts import Facts, read_facts
from likelier.live.analysis.options import studied
from likelier.live.analysis.results import next_closing, result_of
from likelier.live.gaps import Gap
from likelier.live.looks import Harm, Summary
from likelier.live.snapshot import Snapshot
from likelier.report.headlines import headline

# Events have ceased after so many of their usual gaps, and after over twice their longest.
_USUAL_GAPS, _FEWEST_EVENTS, _LEAST_SILENCE = 20, 20, 3600 * 10**6


def look(snapshot: Snapshot) -> tuple[Summary, list[Harm]]:
    """The result in brief, and the harm that is proven."""
    facts = read_facts(snapshot)
    result = result_of(snapshot, facts, [])
    challengers = [x for x in result.metrics[0].variants[1:] if x.lift_interval]
    leader = max(
        challengers,
        key=lambda x: (x.name == result.verdict.choice, x.prob_best or 0),
        default=None,
    )
    closing = next_closing(snapshot, facts)
    summary = Summary(
        snapshot.now,
        result.verdict.status,
        result.verdict.reason,
        result.verdict.choice,
        headline(result),
        _explanation(result),
        [check.code for check in result.checks if check.level == "error"],
        leader.name if leader else None,
        leader.lift if leader else None,
        leader.lift_interval if leader else None,
        int(min(closing, gaps.FOREVER)),
        _silent_at(snapshot, facts),
    )
    return summary, harms(snapshot, facts)


def harms(snapshot: Snapshot, facts: Facts) -> list[Harm]:
    """The served variants' harm. One that was started again answers only for what came since."""
    design, period = snapshot.design, snapshot.periods[-1]
    if not design.guardrails or snapshot.live.choice:
        return []
    by_start = defaultdict(list)
    for variant in set(range(1, len(design.variants))).difference(period.stopped):
        by_start[snapshot.started_again_at(variant)].append(variant)
    found = []
    for start, variants in by_start.items():
        since = replace(snapshot, other_gaps=[*snapshot.other_gaps, *[Gap(0, start)] * bool(start)])
        with studied(since, facts) as study:
            found += [Harm(x, y, z, start) for x, y, z in study.harms() if x in variants]
    return found


def _explanation(result: Result) -> str:
    errors = [check.message for check in result.checks if check.level == "error"]
    return errors[0] if errors else result.verdict.summary


def _silent_at(snapshot: Snapshot, facts: Facts) -> int | None:
    """The time by which another event of the deciding metric must have come."""
    events = facts.events.filter(pl.col("event") == snapshot.design.events[0])
    times = events["time"].to_physical().sort().to_numpy()
    if len(times) < _FEWEST_EVENTS:
        return None
    between = times[1:] - times[:-1]
    return int(times[-1] + max(_USUAL_GAPS * between.mean(), 2 * between.max(), _LEAST_SILENCE))
