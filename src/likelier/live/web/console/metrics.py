"""The form that adds an experiment's metrics, corrects their directions, and removes them."""

from starlette.requests import Request
from starlette.responses import Response

from likelier.errors import InputError
from likelier.live.catalog import Live
from likelier.live.forms import DIRECTIONS, KINDS, Field, Values
from likelier.live.service import Service
from likelier.live.web.console.pages import Page, redirect, render, typed_in
from likelier.live.web.console.saving import Edits, attempt
from likelier.live.web.routes import key_of

UNSTATED = {"": "Choose…"} | DIRECTIONS
_ROLES = {
    "other_metrics": "Is also measured",
    "guardrails": "Is a guardrail: it must not get worse",
    "metric": "Decides the verdict",
}
_LISTS = ("other_metrics", "guardrails", "lower_is_better", "higher_is_better")
FIELDS = {
    "event": Field("event", "Event", "The name that your site sends, as order.", is_required=True),
    "kind": Field("kind", "It measures", choices=KINDS),
    "better": Field("better", "Direction", choices=UNSTATED, is_required=True),
    "role": Field("role", "Its part", choices=_ROLES),
}


async def metrics(service: Service, request: Request, body: None) -> Response:
    """Make one change to the metrics, as they stand when it is saved."""
    live = await service.read(lambda catalog: catalog.experiment(key_of(request)))
    typed = {x: y for x, y in typed_in(request).items() if x != "confirmed"}
    try:
        effects = _effects(live, _edited(live, typed))
    except InputError:
        effects = []  # the attempt tells of it
    tried = await attempt(
        service, request, live.key, lambda now: _edited(now or live, typed), effects, typed
    )
    if tried.is_saved:
        return redirect(request, f"dashboard/{live.key}/metrics")
    stated, design = _stated(live), live.design
    rows = [
        {
            "text": text,
            "name": design.names[text],
            "kind": KINDS.get(kind := design.metrics[design.names[text]].kind, kind.title()),
            "role": _ROLES[role],
            "better": _direction(stated, text) or design.metrics[design.names[text]].better,
        }
        for text, role in _roles(stated).items()
    ]
    return render(
        request,
        "metrics.html",
        tried.status,
        live=live,
        rows=rows,
        fields=FIELDS,
        values=typed,
        tried=tried,
    )


def with_metric(stated: Edits, event: str, kind: str, better: str, role: str) -> Edits:
    """The settings of metrics, with one in this part. A former deciding one is still measured."""
    if not (event := event.strip()) or kind not in KINDS or role not in _ROLES:
        raise InputError("Give the name of the “Event”.")
    if better not in DIRECTIONS:
        raise InputError(f"Say whether higher or lower is better for {event}.")
    text = event if kind == "rate" and ":" not in event else f"{kind}:{event}"
    edits = _directed(_without(stated, text, _LISTS), text, better)
    if role != "metric":
        return edits | {role: [*edits[role], text]}
    former = [stated["metric"]] if stated.get("metric") not in (None, text) else []
    return edits | {"metric": text, "other_metrics": [*former, *edits["other_metrics"]]}


def _edited(live: Live, typed: Values) -> Edits:
    stated = _stated(live)
    if text := typed.get("remove"):
        return _without(stated, text, _LISTS)
    for better in filter(typed.get, DIRECTIONS):
        return _directed(stated, typed[better], better)
    event, kind, better, role = (typed.get(name, "") for name in FIELDS)
    return with_metric(stated, event, kind, better, role)


def _effects(live: Live, edits: Edits) -> list[str]:
    """A guardrail can stop a variant, and the deciding metric steers a bandit."""
    if live.choice is not None:
        return []
    stated, effects = _stated(live), []
    before, after = (
        {x: (y, _direction(own, x)) for x, y in _roles(own).items()} for own in (stated, edits)
    )
    fate = "stopped at once" if live.design.settings.on_harm == "stop" else "reported"
    for text in (x for x in before | after if before.get(x) != after.get(x)):
        (was, _), (role, better) = (own.get(text, ("", "")) for own in (before, after))
        if role == "guardrails":
            worse = "higher" if better == "lower" else "lower"
            effects.append(
                f"A variant whose {text} is proven {worse} is {fate}, even on events so far."
            )
        elif was == "guardrails":
            effects.append(f"{text} stops being a guardrail, so harm to it stops no variant.")
        if role == "metric":
            steers = " Traffic shifts by it from now on." if live.design.is_adaptive else ""
            effects.append(
                f"The verdict goes by {text}, where {better or 'higher'} is better.{steers}"
            )
    return effects


def _stated(live: Live) -> Edits:
    """The settings of metrics, in which each is named as it was given."""
    design = live.design
    texts = {name: text for text, name in design.names.items()}
    directed = {x: [texts[name] for name in getattr(design, x)] for x in _LISTS[2:]}
    return {role: getattr(design.settings, role) for role in _ROLES} | directed


def _roles(stated: Edits) -> dict[str, str]:
    others = {text: role for role in ("guardrails", "other_metrics") for text in stated[role]}
    return {stated["metric"]: "metric"} | others


def _direction(stated: Edits, text: str) -> str:
    return next((way for way in DIRECTIONS if text in stated[f"{way}_is_better"]), "")


def _without(stated: Edits, text: str, lists: tuple[str, ...]) -> Edits:
    return stated | {name: [x for x in stated.get(name, []) if x != text] for name in lists}


def _directed(stated: Edits, text: str, better: str) -> Edits:
    edits, chosen = _without(stated, text, _LISTS[2:]), f"{better}_is_better"
    return edits | {chosen: [*edits[chosen], text]}


ROUTES = [Page(method, "/dashboard/{key}/metrics", metrics, "admin") for method in ("GET", "POST")]
