"""The forms that create an experiment, and change its settings."""

from dataclasses import replace

import msgspec
from starlette.requests import Request
from starlette.responses import Response

from likelier.errors import InputError
from likelier.live.catalog import Live
from likelier.live.forms import KINDS, Field, as_percent
from likelier.live.service import Service
from likelier.live.settings import Key
from likelier.live.web.console import metrics
from likelier.live.web.console.fields import SETTINGS, edit_of, texts_of
from likelier.live.web.console.pages import Page, redirect, render, typed_in
from likelier.live.web.console.saving import ConflictError, Edits, attempt
from likelier.live.web.routes import key_of

_OWN = [
    Field(
        "key",
        "Name",
        "Letters, digits and hyphens, as checkout-button. Your code uses it.",
        is_required=True,
    ),
    Field("guardrail_event", "Guardrail event", "Optional: what must not get worse, as error."),
    Field("guardrail_kind", "The guardrail measures", choices=KINDS),
    Field("guardrail_better", "Guardrail's direction", choices=metrics.UNSTATED),
    Field(
        "traffic",
        "Traffic, in %",
        "The share of visitors who take part. You can raise it later.",
        is_required=True,
    ),
]
_FIELDS = {x.name: x for x in (*(own.field for own in SETTINGS.values()), *_OWN)} | metrics.FIELDS
_NEW = {"variants": "A\nB", "traffic": "100", "planned_days": "14"}
_OF_BANDITS = ("floor", "epsilon", "half_life")  # which the form lacks


async def create(service: Service, request: Request, body: None) -> Response:
    """Create an experiment."""
    typed = typed_in(request) or _NEW
    key = typed.get("key", "").strip()

    def edits_of(live: Live | None) -> Edits:
        _check_key(key)
        if live:
            raise InputError(f"There is an experiment {key} already. Use another name.")
        edits = {name: edit_of(name, typed.get(name, "")) for name in SETTINGS}
        edits["traffic"] = as_percent(typed.get("traffic", ""))
        for prefix, role in (("", "metric"), ("guardrail_", "guardrails")):
            event, kind, better = (typed.get(prefix + x, "") for x in ("event", "kind", "better"))
            if event.strip() or role == "metric":
                edits = metrics.with_metric(edits, event, kind or "rate", better, role)
        return edits

    if (tried := await attempt(service, request, key.replace("\0", ""), edits_of)).is_saved:
        return redirect(request, f"dashboard/{key}/code")
    return render(request, "new.html", tried.status, fields=_FIELDS, values=typed, tried=tried)


async def settings(service: Service, request: Request, body: None) -> Response:
    """Change the settings that were edited, and no others, unless someone else just has."""
    live = await service.read(lambda catalog: catalog.experiment(key_of(request)))
    current, typed = texts_of(live.design.settings), typed_in(request)
    seen = {name: typed.get(f"was_{name}", text) for name, text in current.items()}
    changed = {x: typed[x].strip() for x in SETTINGS if typed.get(x, seen[x]).strip() != seen[x]}

    def edits_of(now: Live | None) -> Edits:
        texts = texts_of((now or live).design.settings)
        if clashes := [x for x in changed if texts[x] not in (seen[x], changed[x])]:
            theirs = (f"“{_FIELDS[x].label}” to: {texts[x] or 'nothing'}" for x in clashes)
            raise ConflictError(
                f"Nothing was saved, as someone has just changed {'; and '.join(theirs)}. Save "
                "again to put yours in its place."
            )
        edits = {name: edit_of(name, text) for name, text in changed.items()}
        return edits | dict.fromkeys(_OF_BANDITS if edits.get("policy") == "even" else ())

    effects = [
        f"“{_FIELDS[name].label}” becomes: {'; '.join(text.splitlines()) or 'nothing'}. {effect}"
        for name, text in _as_shown(changed).items()
        if (effect := SETTINGS[name].effect)
    ]
    if (tried := await attempt(service, request, live.key, edits_of, effects, changed)).is_saved:
        return redirect(request, f"dashboard/{live.key}")
    policies = {**_FIELDS["policy"].choices}
    policies.setdefault(current["policy"], f"Shift traffic by {current['policy']}")
    # Only a clash that has just been shown may be saved over.
    before = current if tried.error else current | {name: seen[name] for name in changed}
    return render(
        request,
        "settings.html",
        tried.status,
        live=live,
        fields=_FIELDS | {"policy": replace(_FIELDS["policy"], choices=policies)},
        values=current | changed,
        before=before,
        tried=tried,
    )


def _as_shown(texts: dict[str, str]) -> dict[str, str]:
    return {name: _FIELDS[name].choices.get(text, text) for name, text in texts.items()}


def _check_key(text: str) -> None:
    try:
        msgspec.convert(text, Key)
    except msgspec.ValidationError:
        rule = "up to 100 plain letters, digits, dots, hyphens and underscores, and no spaces"
        raise InputError(f"The “Name” has {rule}.") from None


ROUTES = [
    page
    for method in ("GET", "POST")
    for page in (
        Page(method, "/new", create, "admin"),
        Page(method, "/dashboard/{key}/settings", settings, "admin"),
    )
]
