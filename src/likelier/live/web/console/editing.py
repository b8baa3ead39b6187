"""The forms that create an experiment, and change its settings and its metrics."""

import re
from dataclasses import replace
from typing import Any

import msgspec
from starlette.requests import Request
from starlette.responses import Response

from likelier.errors import InputError
from likelier.live import tokens
from likelier.live.catalog import Live
from likelier.live.forms import DIRECTIONS, KINDS, Field, as_percent
from likelier.live.messages import RefusalError
from likelier.live.service import Service
from likelier.live.settings import Key
from likelier.live.web.console.fields import SETTINGS, edit_of, texts_of
from likelier.live.web.console.pages import Page, redirect, render
from likelier.live.web.routes import key_of
from likelier.live.wording import reworded

Edits = dict[str, Any]

_REFUSALS = (RefusalError, InputError, msgspec.ValidationError)
_FIELDS = {name: setting.field for name, setting in SETTINGS.items()}
_UNSTATED = {"": "Choose…"} | DIRECTIONS
_ROLES = {
    "other_metrics": "Is also measured",
    "guardrails": "Is a guardrail: it must not get worse",
    "metric": "Decides the verdict",
}
_OWN = [
    Field(
        "key",
        "Name",
        "Letters, digits and hyphens, as checkout-button. Your code uses it.",
        is_required=True,
    ),
    Field("event", "Event", "The name that your site sends, as order.", is_required=True),
    Field("kind", "It measures", choices=KINDS),
    Field("better", "Direction", choices=_UNSTATED, is_required=True),
    Field("role", "Its part", choices=_ROLES),
    Field("guardrail", "Guardrail event", "Optional: what must not get worse, as error."),
    Field("guardrail_better", "Guardrail's direction", choices=_UNSTATED),
    Field(
        "traffic",
        "Traffic, in %",
        "The share of visitors who take part. You can raise it later.",
        is_required=True,
    ),
]
_FIELDS |= {each.name: each for each in _OWN}
_NEW = {"variants": "A\nB", "traffic": "100", "planned_days": "14"}


async def create(service: Service, request: Request, body: None) -> Response:
    """Create an experiment."""
    values, error = getattr(request.state, "form", _NEW), ""

    def edits_of(live: Live | None) -> Edits:
        if live:
            raise RefusalError(409, f"There is an experiment {live.key} already. Use another name.")
        edits = {name: edit_of(name, values.get(name, "")) for name in SETTINGS}
        edits["traffic"] = as_percent(values.get("traffic", ""))
        edits |= _with_metric(
            edits,
            values.get("event", ""),
            values.get("kind", ""),
            values.get("better", ""),
            "metric",
        )
        if guardrail := values.get("guardrail", "").strip():
            edits |= _with_metric(
                edits, guardrail, "rate", values.get("guardrail_better", ""), "guardrails"
            )
        return edits

    if request.method == "POST":
        try:
            key = _key(values.get("key", "").strip())
            await service.edit(key, edits_of, request.user)
            return redirect(request, f"dashboard/{key}/code")
        except _REFUSALS as refusal:
            error = _plainly(refusal)
    return render(
        request, "new.html", 422 if error else 200, fields=_FIELDS, values=values, error=error
    )


async def settings(service: Service, request: Request, body: None) -> Response:
    """Change the settings that were edited, and no others, unless someone else just has."""
    live = await service.read(lambda catalog: catalog.experiment(key_of(request)))
    current = texts_of(live.design.settings)
    form = getattr(request.state, "form", {})
    before = {name: form.get(f"was_{name}", text) for name, text in current.items()}
    changed = {x: form[x].strip() for x in SETTINGS if form.get(x, before[x]).strip() != before[x]}
    effects = [*dict.fromkeys(SETTINGS[name].effect for name in changed if SETTINGS[name].effect)]
    seal, error = tokens.digest(msgspec.json.encode(changed)), ""

    def edits_of(live: Live | None) -> Edits:
        assert live
        current.update(texts_of(live.design.settings))
        for name in (x for x in changed if current[x] not in (before[x], changed[x])):
            raise RefusalError(
                409,
                f"Nothing was saved, as someone has just changed “{_FIELDS[name].label}” to: "
                f"{current[name] or 'nothing'}. Save again to put yours in its place.",
            )
        return {name: edit_of(name, text) for name, text in changed.items()}

    if request.method == "POST":
        is_confirmed = not effects or form.get("confirmed") == seal
        try:
            await service.edit(live.key, edits_of, request.user, is_trial=not is_confirmed)
            if is_confirmed:
                return redirect(request, f"dashboard/{live.key}")
        except _REFUSALS as refusal:
            error = _plainly(refusal)
    policies = {**_FIELDS["policy"].choices}
    policies.setdefault(current["policy"], f"Shift traffic by {current['policy']}")
    return render(
        request,
        "settings.html",
        422 if error else 200,
        live=live,
        fields=_FIELDS | {"policy": replace(_FIELDS["policy"], choices=policies)},
        values=current | changed,
        before=current,
        effects=[] if error else effects,
        seal=seal,
        error=error,
    )


async def metrics(service: Service, request: Request, body: None) -> Response:
    """Add a metric, correct its direction, or remove it."""
    key, values, error = key_of(request), getattr(request.state, "form", {}), ""

    def edits_of(live: Live | None) -> Edits:
        if live is None:
            raise RefusalError(404, f"There is no experiment {key!r}.")
        stated = _with_plain_directions(live)
        for action in ("remove", *DIRECTIONS):
            if text := values.get(action):
                return (
                    _without(stated, text)
                    if action == "remove"
                    else _directed(stated, text, action)
                )
        return _with_metric(
            stated, *(values.get(x, "") for x in ("event", "kind", "better", "role"))
        )

    if request.method == "POST":
        try:
            await service.edit(key, edits_of, request.user)
            return redirect(request, f"dashboard/{key}/metrics")
        except _REFUSALS as refusal:
            error = _plainly(refusal)
    live = await service.read(lambda catalog: catalog.experiment(key))
    stated = _with_plain_directions(live)
    rows = [
        {
            "text": text,
            "name": (name := live.design.names[text]),
            "kind": KINDS.get(kind := live.design.metrics[name].kind, kind.title()),
            "role": label,
            "better": next(
                (x for x in DIRECTIONS if text in stated[f"{x}_is_better"]),
                live.design.metrics[name].better,
            ),
        }
        for role, label in reversed(_ROLES.items())
        for text in ([stated[role]] if role == "metric" else stated[role])
    ]
    given = {"live": live, "rows": rows, "fields": _FIELDS, "values": values, "error": error}
    return render(request, "metrics.html", 422 if error else 200, **given)


def _with_plain_directions(live: Live) -> Edits:
    """The settings of metrics, in which each is named as it was given."""
    design, settings = live.design, live.design.settings
    texts = {name: text for text, name in design.names.items()}
    stated = {x: getattr(settings, x) for x in _ROLES}
    return stated | {
        f"{x}_is_better": [texts[y] for y in getattr(design, f"{x}_is_better")] for x in DIRECTIONS
    }


def _with_metric(stated: Edits, event: str, kind: str, better: str, role: str) -> Edits:
    if not (event := event.strip()) or kind not in KINDS or role not in _ROLES:
        raise InputError("Give the name of the “Event”.")
    if better not in DIRECTIONS:
        raise InputError(f"Say whether higher or lower is better for {event}.")
    text = event if kind == "rate" and ":" not in event else f"{kind}:{event}"
    edits = _directed(_without(stated, text), text, better)
    if role != "metric":
        return edits | {role: [*edits[role], text]}
    former = [stated["metric"]] if stated.get("metric") not in (None, text) else []
    return edits | {"metric": text, "other_metrics": [*former, *edits["other_metrics"]]}


def _without(stated: Edits, text: str) -> Edits:
    lists = ("other_metrics", "guardrails", "lower_is_better", "higher_is_better")
    return {name: [x for x in stated.get(name, []) if x != text] for name in lists}


def _directed(stated: Edits, text: str, better: str) -> Edits:
    ways, chosen = [f"{way}_is_better" for way in DIRECTIONS], f"{better}_is_better"
    kept = _without(stated, text)
    return stated | {name: kept[name] for name in ways} | {chosen: [*kept[chosen], text]}


def _key(text: str) -> str:
    try:
        return msgspec.convert(text, Key)
    except msgspec.ValidationError:
        rule = "up to 100 plain letters, digits, dots, hyphens and underscores, and no spaces"
        raise InputError(f"The “Name” has {rule}.") from None


def _plainly(refusal: Exception) -> str:
    """A refusal in the form's own words."""
    if isinstance(refusal, msgspec.ValidationError):
        name = next(iter(re.findall(r"`\$\.(\w+)|field `(\w+)", str(refusal))), ("",))
        label = _FIELDS[own].label if (own := "".join(name)) in _FIELDS else "Event"
        return f"“{label}” is missing, or has too few or too many characters, lines or units."
    message = (
        str(refusal)
        .replace("Set it to null.", "Empty it.")
        .replace("a new key", "a new experiment")
    )
    return reworded(message, {"--window": "“Window”"})


ROUTES = [
    page
    for method in ("GET", "POST")
    for page in (
        Page(method, "/new", create, "admin"),
        Page(method, "/dashboard/{key}/settings", settings, "admin"),
        Page(method, "/dashboard/{key}/metrics", metrics, "admin"),
    )
]
