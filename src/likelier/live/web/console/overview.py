"""The list of experiments, with those that need a person first."""

from collections import defaultdict
from dataclasses import dataclass

import msgspec
from starlette.requests import Request
from starlette.responses import Response

from likelier.analysis.display import signed_percent
from likelier.live import counts, looks, notices
from likelier.live.catalog import Catalog, Live
from likelier.live.looks import Summary
from likelier.live.service import Service
from likelier.live.settings import Settings
from likelier.live.standing import Standing, Verdict, state_of, verdict_of
from likelier.live.web.console.pages import Page, render

MOST_LISTED = 1000
_DAY = 86_400 * 10**6
_GROUPS = {"Running": "Running", "Paused": "Paused or off", "Off": "Paused or off"}
# What needs a person, the most pressing first.
_NEEDS = {
    "Harm found": "bad",
    "Harm stopped": "bad",
    "Broken split": "bad",
    "A check failed": "bad",
    "No events arrive": "wait",
    "A question": "wait",
    "Verdict reached": "good",
    "Past its planned length": "info",
}


@dataclass
class Row:
    """One experiment."""

    key: str
    about: str
    state: str
    choice: str | None
    units: int
    age: int
    verdict: Verdict | None
    leader: str | None = None
    lifts: tuple[str, ...] = ()  # the estimate, and its interval's ends
    need: str = ""

    @property
    def tone(self) -> str:
        return _NEEDS[self.need]


async def overview(service: Service, request: Request, body: None) -> Response:
    """List the experiments, or the archived ones. A search is of both."""
    search, is_archive = (
        request.query_params.get("q", "").strip(),
        "archived" in request.query_params,
    )

    def drawn(catalog: Catalog) -> Response:
        rows, groups = _rows(catalog, search.casefold().split(), is_archive), defaultdict(list)
        groups["Needs you"] = sorted(
            (x for x in rows if x.need), key=lambda x: [*_NEEDS].index(x.need)
        )
        for title in (*dict.fromkeys(_GROUPS.values()), "Shipped", "Archived"):
            groups[title] = [
                x for x in rows if not x.need and _GROUPS.get(x.state, x.state) == title
            ]
        groups["Archived"], hidden = (
            groups["Archived"][:MOST_LISTED],
            len(groups["Archived"]) - MOST_LISTED,
        )
        listed = {title: own for title, own in groups.items() if own}
        return render(
            request,
            "overview.html",
            groups=listed,
            search=search,
            is_archive=is_archive,
            hidden=hidden,
        )

    return await service.read(drawn)


def _rows(catalog: Catalog, words: list[str], is_archive: bool) -> list[Row]:
    units, seen, rows = counts.by_name(catalog.transaction, "units"), looks.read(catalog), []
    harms = notices.unanswered_harms(catalog)
    for live in catalog.listed(archived=is_archive or bool(words)):
        settings = msgspec.json.decode(live.settings, type=Settings)
        text = " ".join([live.key, settings.hypothesis or "", settings.metric, *settings.variants])
        if not all(word in text.casefold() for word in words):
            continue
        if is_archive and not words and live.status != "archived":
            continue
        state, age = state_of(live, catalog.current(live)), catalog.now - live.created_at
        summary = seen[live.key].summary if live.key in seen and units[live.key] else None
        verdict = verdict_of(summary, Standing(state, "")) if summary else None
        row = Row(
            live.key, settings.hypothesis or "", state, live.choice, units[live.key], age, verdict
        )
        if summary and summary.lift is not None and (ends := summary.lift_interval):
            row.leader = summary.leader
            row.lifts = tuple(signed_percent(x, ends) for x in (summary.lift, *ends))
        if live.choice is None:
            row.need = need_of(live, settings, state, summary, harms.get(live.key), catalog.now)
        rows.append(row)
    return rows


def need_of(
    live: Live,
    settings: Settings,
    state: str,
    summary: Summary | None,
    harm: notices.Notice | None,
    now: int,
) -> str:
    """Why an open experiment needs a person, if it does."""
    if harm:
        return "Harm stopped" if harm["stopped"] else "Harm found"
    if not summary:
        return ""
    is_running = state == "Running"
    holding = {
        "Broken split": "split_mismatch" in summary.errors,
        "A check failed": summary.reason == "check_failed",
        "No events arrive": is_running and now > (summary.silent_at or now),
        "A question": summary.reason == "question",
        "Verdict reached": summary.choice,
        "Past its planned length": is_running
        and settings.planned_days
        and now - summary.began_at > settings.planned_days * _DAY,
    }
    return next(filter(holding.get, holding), "")


ROUTES = [Page("GET", "/", overview, "reader")]
