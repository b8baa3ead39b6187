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
from likelier.live.harms import Harm
from likelier.live.looks import Summary
from likelier.live.snapshot import Snapshot
from likelier.live.wording import as_settings, in_words
from likelier.report import page_of
from likelier.report.cover import cover_of
from likelier.report.overview import challenger
from likelier.report.page import printable

# Events have ceased after so many of their usual gaps, and after over twice their longest.
_USUAL_GAPS, _FEWEST_EVENTS, _LEAST_SILENCE = 20, 20, 3600 * 10**6
_MANY_UNITS = 500  # of whom some should have acted after a day


def look(snapshot: Snapshot) -> tuple[Summary, list[Harm]]:
    """The result in brief, and the harm that is proven."""
    result = in_words(result_of(snapshot, facts := read_facts(snapshot), []), as_settings)
    return summary_of(snapshot, facts, result), harms(snapshot, facts)


def summary_of(snapshot: Snapshot, facts: Facts, result: Result) -> Summary:
    """A result in brief. It gives a lift only where a report would put it first."""
    cover, rival = cover_of(result, page_of(result)), challenger(result)
    errors = [check for check in result.checks if check.level == "error"]
    is_over = snapshot.live.choice is not None
    began_at = facts.assigned["assigned_at"].to_physical().min()
    return Summary(
        time=snapshot.now,
        status=result.verdict.status,
        reason=result.verdict.reason,
        choice=result.verdict.choice,
        headline=cover.headline,
        lead=printable(errors[0].message) if errors else cover.lead,
        tone=cover.tone,
        highlights=[
            x._replace(detail="") if is_over and x.detail.endswith("to go") else x
            for x in cover.highlights
        ],
        errors=[check.code for check in errors],
        leader=rival.name,
        lift=rival.lift if cover.highlights else None,
        lift_interval=rival.lift_interval,
        began_at=began_at if isinstance(began_at, int) else snapshot.now,
        holds_until=int(min(next_closing(snapshot, facts), gaps.FOREVER)),
        silent_at=_silent_at(snapshot, facts),
    )


def harms(snapshot: Snapshot, facts: Facts) -> list[Harm]:
    """The served variants' harm. One that was started again answers only for what came since."""
    design, period = snapshot.design, snapshot.periods[-1]
    if not design.guardrails or snapshot.live.choice:
        return []
    by_start = defaultdict(list)
    for variant in set(range(1, len(design.variants))).difference(period.stopped):
        by_start[gaps.started_again_at(snapshot.periods, variant)].append(variant)
    found = []
    for start, variants in by_start.items():
        # A required experiment's gaps also hold units that are still exposed, so they are not cut.
        since = replace(snapshot, other_gaps=[Gap(0, start)] if start else [])
        with studied(since, facts) as study:
            found += [Harm(x, y, z, start) for x, y, z in study.harms() if x in variants]
    return found


def _silent_at(snapshot: Snapshot, facts: Facts) -> int | None:
    """The time by which another event of the deciding metric must have come."""
    events = facts.events.filter(pl.col("event") == snapshot.design.events[0])
    times = events["time"].to_physical().sort().to_numpy()
    if not len(times) and len(facts.assigned) >= _MANY_UNITS:
        return int(
            facts.assigned["assigned_at"].to_physical().to_numpy().min() + 24 * _LEAST_SILENCE
        )
    if len(times) < _FEWEST_EVENTS:
        return None
    between = times[1:] - times[:-1]
    return int(times[-1] + max(_USUAL_GAPS * between.mean(), 2 * between.max(), _LEAST_SILENCE))
