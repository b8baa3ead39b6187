"""An experiment's page, its downloads, and the code that puts it on a site."""

import msgspec
from starlette.requests import Request
from starlette.responses import Response

from likelier.analysis.display import percent
from likelier.live import history, looks, rollout, tokens
from likelier.live.audience import as_text
from likelier.live.looks import Drawn
from likelier.live.messages import Change
from likelier.live.service import Service
from likelier.live.standing import served_shares, standing_of, verdict_of
from likelier.live.web import api
from likelier.live.web.console.needs import DAY, Needs
from likelier.live.web.console.pages import Page, download, render
from likelier.live.web.console.snippets import snippets
from likelier.live.web.routes import key_of

_MOST_CHANGES, _LONGEST_VALUE = 100, 200
_ENDINGS = {"concluded": "Shipped {variant}", "archived": "Archived it, with everyone on {variant}"}
_ACTIONS = _ENDINGS | {
    "created": "Created it",
    "paused": "Paused it",
    "resumed": "Resumed it",
    "variant stopped": "Stopped {variant}",
    "variant started": "Started {variant} again",
    "harm found": "Found that {variant} changes {guardrail}",
    "unit forgotten": "Forgot a visitor",
    "event removed": "Removed an event of {metric}",
}


async def experiment(service: Service, request: Request, body: None) -> Response:
    """Show how an experiment stands, with the latest result that is at hand."""
    snapshot = await service.snapshot(key := key_of(request))
    live, design, period = snapshot.live, snapshot.design, snapshot.periods[-1]
    entries = await service.read(lambda catalog: history.entries(catalog, key))
    summary = (await service.read(lambda x: looks.read(x, key))).get(key, looks.Look()).summary
    units, drawn, is_current = snapshot.units.total(), None, True
    if units:
        kept, is_current = await service.at_hand("page:as_part", snapshot, design.settings.segments)
        drawn = msgspec.json.decode(kept, type=Drawn) if kept else None
    # The service's own look may be the later. Its words are the API's, so only its title is shown.
    if drawn and (is_current or not summary or summary.headline == drawn.summary.headline):
        summary = drawn.summary
    elif summary:
        summary, drawn = msgspec.structs.replace(summary, lead="") if units else None, None
    standing = standing_of(live, period)
    shares = served_shares(design.variants, period, live.status, live.choice)
    return render(
        request,
        "experiment.html",
        live=live,
        design=design,
        period=period,
        standing=standing,
        shares=dict(zip(design.variants, map(percent, shares), strict=True)),
        summary=summary,
        verdict=summary and verdict_of(summary, standing),
        need=await service.read(lambda x: Needs(x).of(x.experiment(key), design.settings, summary)),
        day=summary and (snapshot.now - summary.began_at) // DAY + 1,
        traffic=rollout.as_percent(period.traffic).removesuffix("%"),
        drawn=drawn,
        is_current=is_current,
        now=snapshot.now,
        units=units,
        events={name: snapshot.events[name] for name in design.events},
        changes=[(x, _told(x)) for x in entries[::-1][:_MOST_CHANGES]],
    )


async def code(service: Service, request: Request, body: None) -> Response:
    """Show the code to paste, and the first assignments and events as they arrive."""
    snapshot = await service.snapshot(key := key_of(request))
    rows = await service.read(lambda catalog: tokens.listed(catalog.transaction))
    is_admin = request.state.bearer.role == "admin"
    token = next((x.secret for x in rows if x.role == "client" and x.secret and is_admin), None)
    scheme = "https" if request.headers.get("x-forwarded-proto") == "https" else "http"
    url = f"{scheme}://{request.headers.get('x-forwarded-host') or request.url.netloc}"
    return render(
        request,
        "code.html",
        live=snapshot.live,
        units=snapshot.units.total(),
        events={name: snapshot.events[name] for name in snapshot.design.events},
        has_token=bool(token),
        snippets=snippets(key, snapshot.design, url, token or "CLIENT_TOKEN"),
    )


async def report(service: Service, request: Request, body: None) -> Response:
    """Give the report, as one file to forward."""
    segments = (await service.snapshot(key := key_of(request))).design.settings.segments
    return download(await service.result("page:as_report", key, segments), key)


def _told(change: Change) -> str:
    """An entry of the history, as a sentence."""
    details = change.details
    if change.action == "changed":
        edits = (
            f"{x.replace('_', ' ')} from {_short(y['from'])} to {_short(y['to'])}"
            for x, y in details.items()
        )
        return f"Changed {'; '.join(edits)}"
    said = _ACTIONS[change.action].format(**details)
    is_for_harm = change.action == "variant stopped" and "guardrail" in details
    return f"{said}, as it is proven to harm {details['guardrail']}" if is_for_harm else said


def _short(value: object) -> str:
    text = _in_words(value) or "nothing"
    return text if len(text) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]}…"


def _in_words(value: object) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{name} = {_in_words(own)}" for name, own in value.items())
    if isinstance(value, list):
        return ", ".join(map(_in_words, value))
    return "" if value is None else as_text(value)


ROUTES = [
    Page("GET", "/dashboard/{key}", experiment, "reader"),
    Page("GET", "/dashboard/{key}/code", code, "reader"),
    Page("GET", "/dashboard/{key}/report", report, "reader"),
    Page("GET", "/dashboard/{key}/export", api.export, "reader"),
]
