"""The list of experiments, with those that need a person first."""

from collections import defaultdict
from dataclasses import dataclass

import msgspec
from starlette.requests import Request
from starlette.responses import Response

from likelier.analysis.display import signed_percent
from likelier.live import counts, looks
from likelier.live.catalog import Catalog
from likelier.live.service import Service
from likelier.live.settings import Settings
from likelier.live.standing import Standing, Verdict, state_of, verdict_of
from likelier.live.web.console.needs import TONES, Need, Needs
from likelier.live.web.console.pages import Page, render

MOST_LISTED = 1000
_GROUPS = {"Running": "Running", "Paused": "Paused or off", "Off": "Paused or off"}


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
    need: Need | None = None


async def overview(service: Service, request: Request, body: None) -> Response:
    """List the experiments, or the archived ones. A search is of both."""
    search, is_archive = (
        request.query_params.get("q", "").strip(),
        "archived" in request.query_params,
    )

    def drawn(catalog: Catalog) -> Response:
        rows, groups = _rows(catalog, search.casefold().split(), is_archive), defaultdict(list)
        groups["Needs you"] = sorted(
            (x for x in rows if x.need), key=lambda x: [*TONES].index(x.need.label) if x.need else 0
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
    needs = Needs(catalog)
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
        row.need = needs.of(live, settings, summary)
        rows.append(row)
    return rows


ROUTES = [Page("GET", "/", overview, "reader")]
