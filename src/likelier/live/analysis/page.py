"""An experiment's result, as a part of its page in the console and as a report to forward."""

import shlex
from typing import Any

import msgspec
import numpy as np
import sqlalchemy as sa

from likelier.analysis.display import percent
from likelier.analysis.result import Result
from likelier.live.analysis.facts import Facts, read_facts
from likelier.live.analysis.options import command
from likelier.live.analysis.results import Answer, next_closing, result_of
from likelier.live.analysis.watching import summary_of
from likelier.live.catalog import as_datetime
from likelier.live.forms import DIRECTIONS
from likelier.live.looks import Drawn
from likelier.live.snapshot import Snapshot
from likelier.live.standing import served_shares, standing_of, verdict_of
from likelier.live.store import Store
from likelier.live.store.schema import changes
from likelier.live.wording import in_words, reworded
from likelier.report import page_of
from likelier.report.charts.bandits import traffic
from likelier.report.document import Section, picture, templates, to_document
from likelier.report.page import Cover
from likelier.report.sections import sections_of

_MOVES = {
    "paused": "paused",
    "resumed": "running",
    "concluded": "concluded",
    "archived": "archived",
}


def as_part(snapshot: Snapshot, segments: list[str]) -> Answer:
    """The result in brief, and its sections."""
    result = _result(snapshot, facts := read_facts(snapshot), segments)
    page = page_of(result)
    (_, *sections), method = sections_of(result, page)
    body = templates().get_template("body.html")
    html = body.render(page=page, sections=[*sections, _traffic(snapshot)], method=method)
    summary = summary_of(snapshot, facts, result)
    cautions = [x for x in page.checks if x.level != "note"][bool(summary.errors) :]
    drawn = Drawn(summary, cautions, html)
    return Answer(msgspec.json.encode(drawn), next_closing(snapshot, facts))


def as_report(snapshot: Snapshot, segments: list[str]) -> Answer:
    """One file, which says how the experiment stands as well as what it has shown."""
    result = _result(snapshot, facts := read_facts(snapshot), segments)
    page, live = page_of(result), snapshot.live
    (asked, *sections), method = sections_of(result, page)
    standing = standing_of(live, snapshot.periods[-1])
    verdict = verdict_of(summary := summary_of(snapshot, facts, result), standing)
    stated = [("Hypothesis", x) for x in [snapshot.design.settings.hypothesis] if x]
    stated.append((f"On {as_datetime(snapshot.now).date()}", f"{standing.headline}."))
    sections = [asked._replace(facts=[*stated, *asked.facts]), *sections, _traffic(snapshot)]
    cover = Cover(
        f"A/B test result: {live.key}",
        verdict.title,
        verdict.lead,
        summary.highlights,
        verdict.tone,
    )
    html = to_document(result, page, sections, method, command(snapshot, segments), cover)
    return Answer(html.encode(), next_closing(snapshot, facts))


def _result(snapshot: Snapshot, facts: Facts, segments: list[str]) -> Result:
    words = {"--window": "a “Window” of"} | {
        f"--{way}-is-better {shlex.quote(name)}": f"“{choice}” for {name}"
        for way, choice in DIRECTIONS.items()
        for name in snapshot.design.metrics
    }
    result = result_of(snapshot, facts, segments, with_history=True)
    found: Result = in_words(result, lambda message: reworded(message, words))
    return found


def _traffic(snapshot: Snapshot) -> Section:
    """What new visitors were served, through every period, pause and conclusion."""
    names, steps = snapshot.design.variants, list[tuple[int, list[float]]]()
    begun: list[tuple[int, str, Any]] = [(x.started_at, "period", x) for x in snapshot.periods]
    period, status, choice = snapshot.periods[0], "running", None
    for time, action, given in sorted([*begun, *_moves(snapshot)], key=lambda each: each[0]):
        if action == "period":
            period = given
        else:
            status, choice = _MOVES[action], given.get("variant")
        steps.append((min(time, snapshot.now), served_shares(names, period, status, choice)))
    starts = [time for time, _ in steps]
    least = max((snapshot.now - starts[0]) // 50, 10**6)  # so that the latest change shows at once
    times = [*map(as_datetime, [*starts, max(snapshot.now, starts[-1] + least)])]
    spoken = "; ".join(f"{x} {percent(y)}" for x, y in zip(names, steps[-1][1], strict=True))
    chart = picture(
        f"What new visitors were served over time. Now: {spoken}.",
        traffic,
        times,
        names,
        np.array([shares for _, shares in steps]).T,
    )
    caption = "Each variant's share of new visitors. Those who take no part get the control."
    return Section("Traffic", [chart._replace(caption=caption)], [])


def _moves(snapshot: Snapshot) -> list[tuple[int, str, Any]]:
    own = changes.c
    query = sa.select(own.time, own.action, own.details).order_by(own.number)
    query = query.where(own.experiment == snapshot.live.key, own.action.in_(_MOVES))
    rows = (row for batch in Store(str(snapshot.location)).batches(query) for row in batch.rows())
    return [(time, action, msgspec.json.decode(details)) for time, action, details in rows]
