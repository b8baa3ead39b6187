"""The steps that move visitors. Each says what it will do, and is taken only as it was said."""

from collections.abc import Callable
from typing import NamedTuple

from starlette.requests import Request
from starlette.responses import Response

from likelier.errors import InputError, listed
from likelier.live import experiments, history, looks, relations, rollout
from likelier.live.catalog import Catalog, Live
from likelier.live.forms import Values, as_percent
from likelier.live.messages import RefusalError
from likelier.live.service import Service
from likelier.live.web.console.pages import Page, redirect, render
from likelier.live.web.routes import key_of
from likelier.validation import find_name


class Step(NamedTuple):
    """What a button will do."""

    action: str
    effects: list[str]
    take: Callable[[str], object]  # given the token's name
    caution: str = ""


def _ramp(catalog: Catalog, live: Live, values: Values) -> Step:
    traffic = as_percent(values.get("traffic", ""))
    new, old, control = rollout.slots_of(traffic), live.design.traffic, live.design.variants[0]
    change = (
        f"The share of visitors who take part goes from {rollout.as_percent(old)} to {traffic}."
    )
    if new > old:
        effects = ["Returning visitors come in too. Nobody who is in changes variant."]
    else:
        effects = [
            f"Those who are taken out get {control}, and what they do meanwhile is not counted."
        ]
    effects.append("You can undo this, and each visitor gets back the variant that they had.")
    if live.status == "paused":
        effects.append("It stays paused, so no new visitor comes in until you resume it.")
    turned_off = relations.turned_off_by_control(catalog, live) if new < old else []
    return Step(
        f"Set traffic to {traffic}" if new else "Turn it off",
        [change, *effects] if new != old else ["That is its traffic already, so nothing changes."],
        lambda token: experiments.put(catalog, live.key, {"traffic": traffic}, token),
        f"Those who are taken out also lose {listed(turned_off)}." if turned_off else "",
    )


def _pause(catalog: Catalog, live: Live, values: Values) -> Step:
    effects = [
        f"New visitors get {live.design.variants[0]}, and are not counted.",
        "Visitors who are in keep their variants. To take them out too, turn it off instead.",
    ]
    return Step("Pause", effects, lambda x: experiments.move(catalog, live.key, "paused", None, x))


def _resume(catalog: Catalog, live: Live, values: Values) -> Step:
    effects = [f"{rollout.as_percent(live.design.traffic)} of new visitors take part again."]
    return Step(
        "Resume", effects, lambda x: experiments.move(catalog, live.key, "running", None, x)
    )


def _stop(catalog: Catalog, live: Live, values: Values) -> Step:
    name = _variant(live, values)
    effects = [
        f"Everyone who has {name} gets {live.design.variants[0]} at once. No new visitor gets it.",
        f"{name} is compared only up to now. You can start it again.",
    ]
    return Step(
        f"Stop {name}", effects, lambda x: experiments.switch(catalog, live.key, name, False, x)
    )


def _start(catalog: Catalog, live: Live, values: Values) -> Step:
    name = _variant(live, values)
    return Step(
        f"Start {name} again",
        [f"Visitors who had {name} get it back, and new visitors can get it."],
        lambda token: experiments.switch(catalog, live.key, name, True, token),
        _harm(catalog, live, name),
    )


def _ship(catalog: Catalog, live: Live, values: Values) -> Step:
    name, settings = _variant(live, values), live.design.settings
    who = "Everyone whom it is for" if settings.audience or settings.requires else "Everyone"
    effects = [
        f"{who} gets {name} from now on, whatever the traffic was.",
        "The test ends, and cannot be resumed. You can still switch everyone to another variant.",
    ]
    summary = looks.read(catalog, live.key).get(live.key, looks.Look()).summary
    caution = _harm(catalog, live, name)
    if not caution and name not in (summary and summary.choice, live.design.variants[0]):
        caution = f"The result does not support {name}."
        caution += f" Its verdict is: {summary.headline}." if summary else ""
    return Step(
        f"Ship {name}",
        effects,
        lambda token: experiments.move(catalog, live.key, "concluded", name, token),
        caution,
    )


def _archive(catalog: Catalog, live: Live, values: Values) -> Step:
    effect = f"Visitors go on getting {live.choice}."
    if live.choice is None:
        effect = f"The test ends and cannot be resumed. Everyone gets {live.design.variants[0]}."
    effects = [effect, "It moves from the list to the archive, with its result."]
    return Step(
        "Archive", effects, lambda x: experiments.move(catalog, live.key, "archived", None, x)
    )


def _variant(live: Live, values: Values) -> str:
    return find_name(values.get("variant", ""), live.design.variants, "variant")


def _harm(catalog: Catalog, live: Live, name: str) -> str:
    for entry in history.entries(catalog, live.key):
        if entry.details.get("variant") == name and "guardrail" in entry.details:
            return f"{name} was found to harm {entry.details['guardrail']}."
    return ""


_STEPS = {x.__name__[1:]: x for x in (_ramp, _pause, _resume, _stop, _start, _ship, _archive)}


async def step(service: Service, request: Request, body: None) -> Response:
    """Say what a step will do or, once that is confirmed, take it."""
    key, is_confirmed = key_of(request), request.method == "POST"
    values = request.state.form if is_confirmed else dict(request.query_params)
    if (describe := _STEPS.get(request.path_params["step"])) is None:
        raise RefusalError(404, "An experiment has no such page.")

    def page(catalog: Catalog, error: str = "") -> Response:
        live, found = catalog.experiment(key), None
        try:
            found = describe(catalog, live, values)
        except InputError as refusal:
            error = str(refusal)
        given = {x: values[x] for x in ("traffic", "variant") if x in values}
        given["seen"] = str(history.last_move(catalog, key))
        return render(
            request,
            "step.html",
            409 if error else 200,
            live=live,
            step=found,
            given=given,
            error=error,
        )

    def take(catalog: Catalog) -> None:
        if values.get("seen") != str(history.last_move(catalog, key)):
            raise RefusalError(
                409, "The experiment was changed meanwhile. This is what the step would do now."
            )
        describe(catalog, catalog.experiment(key), values).take(request.user)

    if not is_confirmed:
        return await service.read(page)
    try:
        await service.committer.alone(take)
    except (RefusalError, InputError) as refusal:
        reason = str(refusal)
        return await service.read(lambda catalog: page(catalog, reason))
    return redirect(request, f"dashboard/{key}")


ROUTES = [Page(method, "/dashboard/{key}/{step}", step, "admin") for method in ("GET", "POST")]
